// What is kept of a Helm release: which objects it has, and which hooks. Never its values, nor any object's content.
import type { Graph } from "./graph.ts";
import { SECRET } from "./kinds.ts";
import { groupKind, keyOf, type Kind, type KubeObject, type Ref } from "./object.ts";

export const RESOURCE_POLICY = "helm.sh/resource-policy";
export const HOOK = "helm.sh/hook";
export const RELEASE_NAME = "meta.helm.sh/release-name";
export const RELEASE_NAMESPACE = "meta.helm.sh/release-namespace";
export const MANAGED_BY = "app.kubernetes.io/managed-by";
export const INSTANCE = "app.kubernetes.io/instance";

/** Where Helm's storage drivers keep a release: one object for each revision. The default driver comes first. */
export const RECORD_KINDS: readonly Kind[] = [SECRET, { apiVersion: "v1", kind: "ConfigMap" }];

/** An object in a release's manifest. */
export interface HelmMember extends Ref {
  /** Its `helm.sh/resource-policy` in the manifest: `keep`, or any other value. */
  policy?: "keep" | "other";
}

/** An object that Helm creates at certain events, and that is not part of the release. */
export interface HelmHook {
  object: Ref;
  /** Such as `pre-delete`. */
  events: string[];
  weight: number;
  /** Such as `before-hook-creation`. */
  deletePolicies: string[];
}

/** The newest revision of a Helm release. */
export interface HelmRelease {
  name: string;
  /** Where it is installed. Flux can keep the record in another namespace. */
  namespace: string;
  /** The Secret or ConfigMap of this revision. */
  record: Ref;
  revision: number;
  /** Such as `deployed`, `failed` or `uninstalling`. */
  status: string;
  members: HelmMember[];
  /** The members of the last revision that was deployed, if that is an earlier one. An upgrade starts from these. */
  lastDeployed?: HelmMember[];
  hooks: HelmHook[];
  /** The CRDs in the chart's `crds` folder. */
  crds: Ref[];
}

/** A release as `helm` is told of it: the namespace is that of its record. */
export interface ReleaseName {
  namespace: string;
  name: string;
}

/** The release of which this object records a revision, if it does. */
export function releaseRecordedBy(object: KubeObject): ReleaseName | undefined {
  const { name, namespace, labels } = object.metadata;
  if (labels?.owner !== "helm" || !labels.name || !namespace || !name.startsWith("sh.helm.release.v1."))
    return undefined;
  return RECORD_KINDS.some(({ kind }) => kind === groupKind(object)) ? { namespace, name: labels.name } : undefined;
}

export const nameOfRelease = ({ name, record }: HelmRelease): ReleaseName => ({ namespace: record.namespace!, name });

export const describeRelease = (release: ReleaseName) => `Helm release ${keyOf(release)}`;

export function findRelease(releases: readonly HelmRelease[] = [], wanted: ReleaseName): HelmRelease | undefined {
  return releases.find(({ name, record }) => name === wanted.name && record.namespace === wanted.namespace);
}

/** The records of all revisions. */
export function historyOf(graph: Graph, { name, record }: HelmRelease): KubeObject[] {
  return graph.ofKind(record, record.namespace).filter((object) => releaseRecordedBy(object)?.name === name);
}

/** The release that Helm has marked this object with. */
export function releaseMarkedOn({ metadata: { annotations } }: KubeObject): ReleaseName | undefined {
  const name = annotations?.[RELEASE_NAME];
  return name ? { name, namespace: annotations[RELEASE_NAMESPACE] ?? "" } : undefined;
}

/** The hooks of these events, in the order in which Helm runs those of one event. */
export function hooksAt(hooks: readonly HelmHook[], ...events: string[]): HelmHook[] {
  return hooks
    .filter((hook) => hook.events.some((event) => events.includes(event)))
    .sort(
      (a, b) => a.weight - b.weight || Number(a.object.name > b.object.name) - Number(a.object.name < b.object.name),
    );
}

const EVENTS = /^((pre|post)-(install|delete|upgrade|rollback)|test)$/;
const DELETE_POLICIES = /^(before-hook-creation|hook-succeeded|hook-failed)$/;

/** The hook that a manifest's annotations declare, if they do. */
export function hookDeclaredBy(object: Ref, annotations: Record<string, string> = {}): HelmHook | undefined {
  if (annotations[HOOK] === undefined) return undefined;
  const words = (key: string) => annotations[key]?.split(",").map((word) => word.trim().toLowerCase());
  const weight = annotations["helm.sh/hook-weight"] ?? "";
  return {
    object,
    events: words(HOOK)!.filter((word) => EVENTS.test(word)),
    weight: /^[+-]?\d{1,15}$/.test(weight) ? Number(weight) : 0,
    deletePolicies: (words("helm.sh/hook-delete-policy") ?? ["before-hook-creation"]).filter((word) =>
      DELETE_POLICIES.test(word),
    ),
  };
}

/** All that has to be read in order to tell what an uninstall or an upgrade does. */
export function focusOf({ record, members, lastDeployed = [], hooks, crds }: HelmRelease): Ref[] {
  return [record, ...members, ...lastDeployed, ...hooks.map(({ object }) => object), ...crds].filter(
    ({ name }) => name,
  );
}
