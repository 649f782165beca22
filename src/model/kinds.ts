import { defineKind, groupOf, type Kind, type Ref } from "./object.ts";

/** A kind as one version of the API serves it. */
export interface ApiResource extends Kind {
  /** The name in URLs and in RBAC rules. */
  plural: string;
  singular: string;
  shortNames: string[];
  categories: string[];
  namespaced: boolean;
  verbs: string[];
  subresources: string[];
  /** Whether this is the version that kubectl picks for the kind. */
  preferred: boolean;
}

/** A part of the cluster that could not be read. Reports list it, and it changes the exit code. */
export interface Unread {
  resource: string;
  reason: string;
}

export const NAMESPACE: Kind = { apiVersion: "v1", kind: "Namespace" };
export const SECRET: Kind = { apiVersion: "v1", kind: "Secret" };
export const CONFIG_MAP = defineKind<{ data?: Record<string, string> }>("v1", "ConfigMap");
export const CRD: Kind = { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition" };

/** The label that the API server gives every Namespace. Its value is the Namespace's name. */
export const NAMESPACE_NAME_LABEL = "kubernetes.io/metadata.name";

/** The API server refuses to delete these namespaces. */
export const IMMORTAL_NAMESPACES = ["default", "kube-system", "kube-public"];

export function isNamespace({ apiVersion, kind }: Kind): boolean {
  return kind === "Namespace" && apiVersion === "v1";
}

export function namespaceRef(name: string): Ref {
  return { ...NAMESPACE, name };
}

/** The namespace that an object is in. For a Namespace, that is its own name. */
export function homeNamespace(ref: Ref): string | undefined {
  return isNamespace(ref) ? ref.name : ref.namespace;
}

export function isSecret({ apiVersion, kind }: Kind): boolean {
  return kind === "Secret" && apiVersion === "v1";
}

export function isCrd({ apiVersion, kind }: Kind): boolean {
  return kind === CRD.kind && apiVersion.startsWith("apiextensions.k8s.io/");
}

/** Whether deleting an object of this kind deletes everything in it. */
export function isContainer(kind: Kind): boolean {
  return isNamespace(kind) || isCrd(kind);
}

/** Whether Kubernetes creates this object in every namespace. */
export function isAutoCreated({ apiVersion, kind, name }: Ref): boolean {
  return apiVersion === "v1" && ["ServiceAccount/default", "ConfigMap/kube-root-ca.crt"].includes(`${kind}/${name}`);
}

/** Kubernetes' own guess at the resource name of a kind, for when discovery does not give it. */
export function guessPlural(kind: string): string {
  const singular = kind.toLowerCase();
  if (singular === "endpoints") return singular;
  return `${singular.replace(/(?<![aeiou])y$/, "ie").replace(/(s|x|ch|sh)$/, "$1e")}s`;
}

/** As kubectl and RBAC errors spell a resource: `deployments.apps`, `pods`. */
export function resourceName({ apiVersion, plural }: ApiResource): string {
  const slash = apiVersion.indexOf("/");
  return slash < 0 ? plural : `${plural}.${apiVersion.slice(0, slash)}`;
}

/** Kubernetes' own API groups that end in `.k8s.io`. Many CRDs use that suffix too, such as the Gateway API's. */
const BUILT_IN_GROUPS = new Set(
  `admissionregistration apiextensions apiregistration authentication authorization certificates coordination discovery
  events flowcontrol.apiserver internal.apiserver networking node rbac.authorization resource scheduling storage
  storagemigration`
    .split(/\s+/)
    .map((name) => `${name}.k8s.io`),
);

/** Whether the kind is in one of Kubernetes' own API groups, and so comes from no CRD and no aggregated API. */
export function isBuiltIn({ apiVersion }: { apiVersion: string }): boolean {
  const group = groupOf(apiVersion);
  return !group.includes(".") || BUILT_IN_GROUPS.has(group);
}
