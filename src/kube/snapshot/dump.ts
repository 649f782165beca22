import { isCrd, isNamespace, type ApiResource, type Unread } from "../../model/kinds.ts";
import { groupKind, groupOf, keyOf, type Kind, type KubeObject } from "../../model/object.ts";
import { childAt, elementsOf, textOf } from "../../model/path.ts";
import type { DeletionProfile } from "../../model/profile/spec.ts";
import { SWEEP_FINALIZER } from "../../model/propagation.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { faultAt } from "../manifests/document.ts";
import type { LoadedManifest } from "../manifests/read.ts";
import { assumedResource, builtInResources } from "./built-in.ts";
import { FIELDS } from "./fields.ts";
import { fieldProblem, kindProblem, metadataProblem } from "./problems.ts";
import { ProfileNeeds } from "./profile-needs.ts";
import { awaitsUsers, redact } from "./redact.ts";
import { declaresFields, ruleNeeds } from "./rule-fields.ts";

interface FilesContext {
  namespace: string;
  takenAt: string;
  profiles?: DeletionProfile[];
  /** DeletionRules from elsewhere, whose fields are kept too. */
  rules?: readonly KubeObject[];
  /** Kinds that are known from elsewhere. Default: Kubernetes' own. */
  resources?: readonly ApiResource[];
}

/**
 * A snapshot of objects that another tool saved, or that were never applied. Nothing counts as listed in full, since
 * files do not say what was left out of them.
 */
export function snapshotOfFiles(loaded: readonly LoadedManifest[], context: FilesContext): Snapshot {
  const profiles = new ProfileNeeds(context.profiles);
  // Which fields the profiles read shows only once the objects are known, and those fields can lead to more objects.
  for (;;) {
    const snapshot = redactedSnapshot(loaded, context, profiles);
    if (!profiles.learn(snapshot.objects, () => snapshot)?.stale.length) return snapshot;
  }
}

function redactedSnapshot(loaded: readonly LoadedManifest[], context: FilesContext, profiles: ProfileNeeds): Snapshot {
  const all = loaded.map(({ manifest }) => manifest as KubeObject);
  const origin = all.some(({ metadata }) => metadata.uid) ? "dump" : "manifests";
  const resources = resourcesOf(all, origin, context.resources ?? builtInResources());
  const namespaced = new Map(resources.map((resource) => [groupKind(resource), resource.namespaced]));
  const needs = ruleNeeds([...all.filter(declaresFields), ...(context.rules ?? [])]);
  const guarded = all.filter((object) => !metadataProblem(object) && awaitsUsers(object));
  const users = new Set(guarded.map(({ apiVersion }) => groupOf(apiVersion)));
  const objects = new Map<string, KubeObject>();
  const names = new Map<string, string>();
  for (const [index, { file, line }] of loaded.entries()) {
    const given = all[index]!;
    const kind = groupKind(given);
    // `events.k8s.io` repeats the core Events, of which only warnings are kept.
    if (kind === "Event.events.k8s.io" || (kind === "Event" && childAt(given, "type") !== "Warning")) continue;
    const prefix = textOf(childAt(given.metadata, "generateName"));
    const name = given.metadata.name || (prefix && `${prefix}${index}`);
    if (!name) throw faultAt(file, line, `this ${given.kind} has no metadata.name`);
    const namespace = namespaced.get(kind) ? given.metadata.namespace || context.namespace : undefined;
    const key = `${kind}/${keyOf({ namespace, name })}`;
    const uid = textOf(given.metadata.uid) || `unapplied:${key}`;
    const problem = kindProblem(given) ?? metadataProblem(given);
    if (problem) throw faultAt(file, line, problem);
    const metadata = {
      ...given.metadata,
      name,
      namespace,
      uid,
      resourceVersion: textOf(given.metadata.resourceVersion) ?? "",
    };
    const placed = { ...given, metadata };
    const object = redact(
      placed,
      [needs.fields.get(kind), profiles.shapeFor(placed)],
      users.has(groupOf(given.apiVersion)),
    );
    const misshapen = Object.hasOwn(FIELDS, kind) && fieldProblem(object);
    if (misshapen) throw faultAt(file, line, misshapen);
    // The server gives every Namespace this finalizer.
    if (isNamespace(object) && !given.metadata.uid) Object.assign(object, { spec: { finalizers: [SWEEP_FINALIZER] } });
    // Of two objects with one name, the later wins, as it would if the files were applied.
    objects.delete(names.get(key) ?? "");
    objects.set(uid, object);
    names.set(key, uid);
  }
  const kept = [...objects.values()];
  const unread = [...(origin === "dump" ? gapsOfDump(kept) : []), ...needs.withheld, ...profiles.withheld];
  return {
    origin,
    takenAt: context.takenAt,
    resources,
    unavailable: [],
    objects: kept,
    listed: {},
    profiles: context.profiles ?? [],
    unread,
    probes: [],
  };
}

function gapsOfDump(objects: readonly KubeObject[]): Unread[] {
  const gaps = [
    {
      resource: "objects outside the dump",
      reason: "a dump does not say what it left out, nor which APIs are down; `lastrites snapshot` does",
    },
  ];
  const held = objects.filter(({ metadata }) => metadata.finalizers);
  if (held.length > 0 && !objects.some(({ metadata }) => metadata.managedFields)) {
    gaps.push({
      resource: "managedFields",
      reason: "they show who added a finalizer; dump with --show-managed-fields",
    });
  }
  return gaps;
}

function resourcesOf(
  objects: readonly KubeObject[],
  origin: Snapshot["origin"],
  given: readonly ApiResource[],
): ApiResource[] {
  const resources = new Map([...given, ...resourcesDefinedIn(objects)].map((r) => [`${r.apiVersion}/${r.kind}`, r]));
  const byKind = new Map([...resources.values()].map((resource) => [groupKind(resource), resource]));
  const certain = new Set(byKind.keys());
  const assume = ({ apiVersion, kind }: Kind, namespaced: boolean) => {
    if (resources.has(`${apiVersion}/${kind}`)) return;
    const known = byKind.get(groupKind({ apiVersion, kind }));
    const resource = known ? { ...known, apiVersion, preferred: false } : assumedResource(apiVersion, kind, namespaced);
    resources.set(`${apiVersion}/${kind}`, resource);
    if (!known) byKind.set(groupKind(resource), resource);
  };
  for (const object of objects) if (object.metadata.namespace) assume(object, true);
  for (const object of objects) {
    // A manifest often leaves its namespace to whoever applies it, so there the name is the only hint.
    const clusterWide = /^Cluster.|Class$/.test(object.kind) || object.apiVersion.startsWith("lastrites.dev/");
    assume(object, origin === "manifests" && !clusterWide);
  }
  // That an owner's kind is not in the files does not show that it is not served.
  for (const { metadata } of objects) {
    for (const owner of metadata.ownerReferences ?? []) {
      const named = typeof owner.apiVersion === "string" && typeof owner.kind === "string";
      if (named && !certain.has(groupKind(owner))) assume(owner, Boolean(metadata.namespace));
    }
  }
  return [...resources.values()];
}

/** The kinds that the CRDs among these objects define. */
export function resourcesDefinedIn(objects: readonly KubeObject[]): ApiResource[] {
  return objects.filter(isCrd).flatMap(definedBy);
}

function definedBy(crd: KubeObject): ApiResource[] {
  const spec = childAt(crd, "spec");
  const names = childAt(spec, "names");
  const texts = (field: string) => elementsOf(childAt(names, field)).filter((name) => typeof name === "string");
  const [group, kind] = [textOf(childAt(spec, "group")), textOf(childAt(names, "kind"))];
  if (!group || !kind) return [];
  const served = elementsOf(childAt(spec, "versions")).filter((version) => childAt(version, "served") !== false);
  const preferred = served.find((version) => childAt(version, "storage")) ?? served[0];
  return served.map((version) => {
    const resource = assumedResource(
      `${group}/${textOf(childAt(version, "name"))}`,
      kind,
      childAt(spec, "scope") !== "Cluster",
    );
    return {
      ...resource,
      plural: textOf(childAt(names, "plural")) || resource.plural,
      singular: textOf(childAt(names, "singular")) || resource.singular,
      shortNames: texts("shortNames"),
      categories: texts("categories"),
      subresources: Object.keys(childAt(version, "subresources") ?? {}),
      preferred: version === preferred,
    };
  });
}
