import type { Kind, Ref } from "./object.ts";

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

/** A part of the cluster that could not be read. Blind is not clean. */
export interface Unread {
  resource: string;
  reason: string;
}

export const NAMESPACE: Kind = { apiVersion: "v1", kind: "Namespace" };
export const SECRET: Kind = { apiVersion: "v1", kind: "Secret" };
export const CRD: Kind = { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition" };

/** The API server refuses to delete these. */
export const IMMORTAL_NAMESPACES = ["default", "kube-system", "kube-public"];

export function isNamespace({ apiVersion, kind }: Kind): boolean {
  return kind === "Namespace" && apiVersion === "v1";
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

/** Whether Kubernetes puts this in every namespace. */
export function isFurniture({ apiVersion, kind, name }: Ref): boolean {
  return apiVersion === "v1" && ["ServiceAccount/default", "ConfigMap/kube-root-ca.crt"].includes(`${kind}/${name}`);
}

/** As kubectl and RBAC errors spell a resource: `deployments.apps`, `pods`. */
export function resourceName({ apiVersion, plural }: ApiResource): string {
  const slash = apiVersion.indexOf("/");
  return slash < 0 ? plural : `${plural}.${apiVersion.slice(0, slash)}`;
}

const BUILT_IN_GROUP = new RegExp(
  "^(admissionregistration|apiextensions|apiregistration|authentication|authorization|certificates|coordination|discovery|" +
    "events|flowcontrol.apiserver|internal.apiserver|networking|node|rbac.authorization|resource|scheduling|storage).k8s.io$",
);

/** Whether a CRD could define kinds in this group. Elsewhere an unknown kind is a typing mistake, not an uninstall. */
export function isCustomGroup(group: string): boolean {
  return group.includes(".") && !BUILT_IN_GROUP.test(group);
}
