import { groupKind, hasFinalizer, type Kind, type KubeObject } from "./object.ts";

export type Propagation = "Background" | "Foreground" | "Orphan";
/** The policy of a DELETE request. With `Unset` the request names none, and `defaultPropagation` applies. */
export type RequestedPropagation = Propagation | "Unset";

/** The field manager of the operator's writes. */
export const FIELD_MANAGER = "lastrites";
export const KEEP = "lastrites.dev/keep";
export const ORPHAN = "lastrites.dev/orphan";
export const RELEASE = "lastrites.dev/release";
/** On a target: the rules that may cascade for its deletion, though they cannot show that they were in force for it. */
export const CASCADE = "lastrites.dev/cascade";
/** A label on a child that the library made. */
export const OWNER_UID = "lastrites.dev/owner-uid";
/** An annotation on such a child: `Kind.group/namespace/name`. */
export const OWNER = "lastrites.dev/owner";

/** Annotations or labels by which a user tells a tool not to delete an object. */
const KEEP_MARKS: { key: string; keeps: (value: string) => boolean }[] = [
  { key: KEEP, keeps: (value) => value === "true" },
  { key: "helm.sh/resource-policy", keeps: (value) => value.trim().toLowerCase() === "keep" },
  { key: "kustomize.toolkit.fluxcd.io/prune", keeps: (value) => value.toLowerCase() === "disabled" },
  { key: "kustomize.toolkit.fluxcd.io/reconcile", keeps: (value) => value.toLowerCase() === "disabled" },
  // `confirm` asks for a person's approval in Argo CD, which no other tool can get.
  {
    key: "argocd.argoproj.io/sync-options",
    keeps: (value) => value.split(",").some((option) => /^(Delete|Prune)=(false|confirm)$/.test(option.trim())),
  },
];

/** The annotations that deletion reads. Others can hold a copy of a Secret, so caches drop them. */
export const DELETION_ANNOTATIONS: readonly string[] = [
  ...new Set([ORPHAN, RELEASE, CASCADE, ...KEEP_MARKS.map((m) => m.key)]),
];

/** The mark, as `key=value`, that asks for this object to be kept. */
export function keepMark({ metadata }: { metadata?: Pick<KubeObject["metadata"], "labels" | "annotations"> }) {
  for (const { key, keeps } of KEEP_MARKS) {
    for (const value of [metadata?.annotations?.[key], metadata?.labels?.[key]]) {
      if (value !== undefined && keeps(value)) return `${key}=${value}`;
    }
  }
  return undefined;
}

/** Kubernetes copies a workload's annotations to these kinds, and leaves them there when the workload loses them. */
const INHERITS_MARKS = ["ReplicaSet.apps", "ControllerRevision.apps"];

/** The keep mark, unless the object only inherited it from its workload. */
export function ownKeepMark(object: KubeObject): string | undefined {
  return INHERITS_MARKS.includes(groupKind(object)) && object.metadata.ownerReferences ? undefined : keepMark(object);
}

/** Whether this object's deletion is to leave its dependents alone. */
export function isOrphaning(object: KubeObject): boolean {
  return object.metadata.annotations?.[ORPHAN] === "true" || hasFinalizer(object, "orphan");
}

/** Whether a DELETE with no policy orphans this kind's dependents. */
export function orphansByDefault(kind: Kind): boolean {
  return ["Job.batch", "ReplicationController"].includes(groupKind(kind));
}

/** The resources of those kinds. */
export const ORPHANING_RESOURCES = ["jobs.batch", "replicationcontrollers"];

export const ORPHAN_FINALIZER = "orphan";
export const FOREGROUND_FINALIZER = "foregroundDeletion";

/** The propagation policy that an `orphan` or `foregroundDeletion` finalizer on the object stands for. */
export function policyOfFinalizers(object: KubeObject): Propagation | undefined {
  if (hasFinalizer(object, ORPHAN_FINALIZER)) return "Orphan";
  return hasFinalizer(object, FOREGROUND_FINALIZER) ? "Foreground" : undefined;
}

/** The policy that the garbage collector would use: it honours a choice that the object carries in advance. */
export function propagationFor(object: KubeObject): Propagation {
  return policyOfFinalizers(object) ?? "Background";
}

/** The policy that takes effect when this one is requested. */
export function effectivePropagation(object: KubeObject, requested: RequestedPropagation): Propagation {
  return requested === "Unset" ? defaultPropagation(object) : requested;
}

/** The policy that the server uses for a DELETE that names none. */
export function defaultPropagation(object: KubeObject): Propagation {
  const carried = propagationFor(object);
  return carried === "Background" && orphansByDefault(object) ? "Orphan" : carried;
}

/** The name of the monitor's Deployment and ServiceAccount, and the source of its Events. */
export const MONITOR = "lastrites-monitor";
/** The labels of the monitor's objects, and of its Pods. */
export const MONITOR_LABELS = { "app.kubernetes.io/name": "lastrites", "app.kubernetes.io/component": "monitor" };
