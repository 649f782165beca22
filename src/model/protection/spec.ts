// The Protection resource, as users write it and as the operator reports on it.
import type { WrittenCondition } from "../conditions.ts";
import { defineKind, groupKind, type Kind, type Stored } from "../object.ts";
import type { TargetScope } from "../rules/spec.ts";

export interface ProtectionSpec {
  target: { apiVersion: string; kind: string } & TargetScope;
  /** Default: `Refuse`. */
  onDelete?: "Refuse" | "Retain";
  /** Under `Retain`: how long the disk of a deleted claim is kept, such as `168h`. */
  retainFor?: string;
  /** Under `Refuse`: `Cluster` also covers owners and deployers outside a target's namespace. Default: `Namespace`. */
  reach?: "Namespace" | "Cluster";
  /** Under `Refuse`: added to each refusal. */
  message?: string;
}

/** The counts in a Protection's status. */
export interface ProtectionCounts {
  /** Objects that the Protection protects. */
  targets?: number;
  /** Under `Refuse`: the targets, and the objects whose deletion would take a target. */
  covered?: number;
  /** Under `Retain`: the volumes that it has set to `Retain`, and whose claims are still there. */
  retainedVolumes?: number;
  /** Under `Retain`: the volumes that it keeps after their claims have gone. */
  releasedVolumes?: number;
}

interface ProtectionResource {
  spec: ProtectionSpec;
  status?: ProtectionCounts & { observedGeneration?: number; conditions?: WrittenCondition[] };
}

export type StoredProtection = Stored<ProtectionResource>;

export const PROTECTION = defineKind<ProtectionResource>("lastrites.dev/v1alpha1", "Protection");

/** On a Protection with `onDelete: Retain`, which stays until it has withdrawn from its volumes. */
export const PROTECTION_FINALIZER = "operator.lastrites.dev/withdraw";

/** On a Protection's admission policy and binding, with the Protection's name as its value. */
export const PROTECTION_LABEL = "lastrites.dev/protection";

/** The ClusterRole that `rbac` prints for a Protection. */
export const protectionRoleName = (name: string) => `lastrites-protection-${name}`;

export function isProtection(object: Kind): object is StoredProtection {
  return groupKind(object) === groupKind(PROTECTION);
}
