import type { WrittenCondition } from "../conditions.ts";
import { defineKind, type Ref } from "../object.ts";
import type { LabelSelector } from "../selector.ts";
import type { ConditionSpec } from "./condition.ts";

/** Which objects of the target's kind a rule covers. All that is given must hold. */
export interface TargetScope {
  selector?: LabelSelector;
  namespaceSelector?: LabelSelector;
  names?: string[];
  /** Only objects with these field values. */
  when?: ConditionSpec;
  /** No objects with these field values. */
  unless?: ConditionSpec;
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
  /** Only objects with these field values count. */
  when?: ConditionSpec;
  /** Objects with these field values do not count. */
  unless?: ConditionSpec;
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
  /** Never add `finalizer`, only remove it. With no dependents it is removed at once, from live targets too. */
  removeOnly?: boolean;
  /** What happens to a target that is still held this long (`90m`, `1h30m`) after its deletion. Default: `Report`. */
  deadline?: { after: string; then?: "Report" | "Release" };
  /** Change nothing, and show in the status what the rule would cover, hold and delete. */
  dryRun?: boolean;
}

/** A terminating target, and what holds it. */
export interface HeldTarget {
  object: Ref;
  since: string;
  reason: string;
  message: string;
  /** Up to three of the objects that hold it. */
  heldBy: Ref[];
}

/** What a rule under `dryRun` would do if it were enforced, and each target were deleted now. */
export interface RulePreview {
  /** Objects that the rule would cover. */
  targets: number;
  /** Targets whose deletion would wait, or be refused. */
  wouldHold: number;
  /** Distinct dependents that `Cascade` would delete, if every target were deleted. */
  wouldDelete: number;
  /** Up to ten targets, first those with something to delete, each with up to ten of those dependents. */
  sample: { object: Ref; message: string; wouldDelete: Ref[] }[];
}

/** The facts from which a rule shows that it was in force for a delete. Times are the API server's. */
export interface CascadeRecord {
  /** The generation of the rule that this record describes. */
  generation: number;
  /** The uids and generations of the admission policy and its binding, which were in force from the first scope on. */
  policy: string;
  /** The present scope, and the earlier ones that recent deletes may fall under. Oldest first. */
  scopes: { scope: TargetScope; since: string }[];
  /** A hash of each `Cascade` entry, and since when the rule has had that entry. */
  entries: { hash: string; since: string }[];
  /** Uids of terminating targets whose delete was shown to be in force. Later changes do not affect these targets. */
  confirmed: string[];
  /** The rule's resource version when it was deleted, which orders deletes that were made in the same second. */
  deletedAtVersion?: string;
}

interface DeletionRuleStatus {
  observedGeneration?: number;
  conditions?: WrittenCondition[];
  targets?: number;
  heldTargets?: number;
  held?: HeldTarget[];
  /** Held targets that are past the rule's deadline. */
  overdueTargets?: number;
  /** How many targets the deadline has released, and the last ten with what still held them. */
  released?: { count: number; latest: HeldTarget[] };
  preview?: RulePreview;
  /** Parts of the rule that cannot mean what they seem to, each with how to write it. */
  warnings?: string[];
  /** The scopes under which objects may carry the finalizer, stored before the first one does. */
  covered?: TargetScope[];
  /** The kinds in `dependents` and `awaitDeletionOf` that the cluster has been seen to serve. */
  servedKinds?: string[];
  /** The same for `awaitDeletionOf` alone. Operators that do not know `servedKinds` read this. */
  awaitedKinds?: string[];
  cascade?: CascadeRecord;
  /** Written by an operator that understands `LATER_FIELDS`. The definition lets no other operator start such a rule. */
  supportedFields?: string[];
}

/** Fields of a rule that the first release of the operator ignores. */
export const LATER_FIELDS = ["deadline", "dryRun", "removeOnly", "unless", "when"];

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

/** The scope of a target as it is stored: without the kind, and without fields that are undefined. */
export function scopeOf({ selector, namespaceSelector, names, when, unless }: TargetScope): TargetScope {
  return JSON.parse(JSON.stringify({ selector, namespaceSelector, names, when, unless })) as TargetScope;
}
