import { isCrd, isNamespace } from "./kinds.ts";
import { orphansByDefault, policyOfFinalizers, type Propagation } from "./marks.ts";
import { hasFinalizer, isTerminating, type KubeObject } from "./object.ts";
import { isCollectable } from "./ownership.ts";
import { isPod } from "./volumes.ts";

/** The part of a DELETE request that decides about dependents. The server refuses a request that sets both. */
interface PropagationOptions {
  propagationPolicy?: Propagation;
  orphanDependents?: boolean;
}

/** In a Namespace's `spec.finalizers`, until its contents are gone. */
export const SWEEP_FINALIZER = "kubernetes";
export const CRD_FINALIZER = "customresourcecleanup.apiextensions.k8s.io";

/** A Namespace's `spec.finalizers`. A Namespace that was given without its spec is taken to have the usual one. */
export function namespaceFinalizers(namespace: KubeObject): string[] {
  const { spec } = namespace as { spec?: { finalizers?: string[] } };
  return spec ? (spec.finalizers ?? []) : [SWEEP_FINALIZER];
}

/** Whether the server leaves `orphan` and `foregroundDeletion` as they are, whatever a DELETE asks for. */
function ignoresPolicy(object: KubeObject): boolean {
  if (!isTerminating(object)) return isCrd(object);
  if (isNamespace(object)) return namespaceFinalizers(object).length > 0;
  return isPod(object) && (object.metadata.deletionGracePeriodSeconds ?? 0) > 0;
}

/**
 * The policy that is in force after a DELETE, which the object then carries as `orphan`, `foregroundDeletion` or
 * neither. Explicit options beat existing finalizers, which beat the kind's default. A repeated DELETE counts too.
 */
export function policyAfterDelete(object: KubeObject, options: PropagationOptions = {}): Propagation {
  const { propagationPolicy, orphanDependents } = options;
  if (!isCollectable(object)) return "Background";
  if (ignoresPolicy(object)) return policyOfFinalizers(object) ?? "Background";
  if (orphanDependents !== undefined) {
    if (orphanDependents) return "Orphan";
    return isNamespace(object) && !isTerminating(object) ? "Foreground" : "Background";
  }
  return propagationPolicy ?? policyOfFinalizers(object) ?? (orphansByDefault(object) ? "Orphan" : "Background");
}

/** Whether Kubernetes is to empty this object and then let it go, by a write that admission sees as `FINALIZE`. */
export function isEmptiedFirst(object: KubeObject): boolean {
  if (isNamespace(object)) return namespaceFinalizers(object).includes(SWEEP_FINALIZER);
  return isCrd(object) && (!isTerminating(object) || hasFinalizer(object, CRD_FINALIZER));
}

/** The finalizers that come off by an update of the object itself. */
export function updatedFinalizers({ metadata }: KubeObject): string[] {
  return (metadata.finalizers ?? []).filter((name) => name !== CRD_FINALIZER);
}
