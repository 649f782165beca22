import type { WrittenCondition } from "../conditions.ts";
import { defineKind, type Ref } from "../object.ts";
import type { LabelSelector } from "../selector.ts";

/** Which objects of the target's kind a rule covers. All that is given must hold. */
export interface TargetScope {
  selector?: LabelSelector;
  namespaceSelector?: LabelSelector;
  names?: string[];
}

/** How a dependent points at a target. Each text can have placeholders: `$(name)`, `$(namespace)`, `$(uid)`, `$(.a.b)`. */
export interface DependentMatch {
  /** Default: the target's namespace (for a Namespace, itself), else all. `*` is all. */
  namespace?: string;
  name?: string;
  /** Key to value. `*` is any value. */
  labels?: Record<string, string>;
  /** Path in the dependent to value. `""` matches an absent field. */
  fields?: Record<string, string>;
}

export interface DependentSpec {
  apiVersion: string;
  kind: string;
  selector?: LabelSelector;
  match?: DependentMatch;
  matchAny?: DependentMatch[];
  /** Default: `Wait`. */
  onDelete?: "Wait" | "Cascade" | "Refuse";
}

export interface RuleSpec {
  target: { apiVersion: string; kind: string } & TargetScope;
  /** In order: an entry starts when those above it have no objects left. */
  dependents?: DependentSpec[];
  /** The target is also held until one of these is terminating or gone. */
  awaitDeletionOf?: { apiVersion: string; kind: string; name: string; namespace?: string }[];
  /** Default: `lastrites.dev/<name>`. */
  finalizer?: string;
  /** Hold as usual, and delete nothing. */
  suspend?: boolean;
}

/** A terminating target, and what holds it. */
export interface HeldTarget {
  object: Ref;
  since: string;
  reason: string;
  message: string;
  /** A sample. */
  heldBy: Ref[];
}

export interface DeletionRuleStatus {
  observedGeneration?: number;
  conditions?: WrittenCondition[];
  targets?: number;
  heldTargets?: number;
  held?: HeldTarget[];
  /** The scopes under which objects may carry the finalizer, stored before the first one does. */
  covered?: TargetScope[];
  /** The kinds in `awaitDeletionOf` that the cluster has been seen to serve. */
  awaitedKinds?: string[];
}

export interface DeletionRule {
  spec: RuleSpec;
  status?: DeletionRuleStatus;
}

export const DELETION_RULE = defineKind<DeletionRule>("lastrites.dev/v1alpha1", "DeletionRule");

/** On a rule itself, which stays until it has withdrawn from every target. */
export const RULE_FINALIZER = "operator.lastrites.dev/withdraw";
export const FINALIZER_PREFIX = "lastrites.dev/";
export const IN_USE_PREFIX = "in-use.lastrites.dev/";
/** On a rule's admission policy and binding, with the rule's name as its value. */
export const RULE_LABEL = "lastrites.dev/rule";

export function finalizerOf(name: string, spec: RuleSpec): string {
  return spec.finalizer ?? `${FINALIZER_PREFIX}${name}`;
}
