// Reads a DeletionRule as it is stored, with what the operator recorded in its status.
import { conditionOf } from "../conditions.ts";
import { groupKind, isTerminating, type Kind, type KubeObject, type Stored } from "../object.ts";
import { extendRecord, specGeneration } from "./in-force.ts";
import { policyVersion } from "./policy.ts";
import type { Rule, RuleSource } from "./rule.ts";
import { DELETION_RULE, type CascadeRecord, type DeletionRule, type RuleSpec } from "./spec.ts";

export type StoredRule = Stored<DeletionRule>;

export function isDeletionRule(object: Kind): object is StoredRule {
  return groupKind(object) === groupKind(DELETION_RULE);
}

/** A new admission policy is in force within this time. */
const POLICY_DELAY_MS = 2000;

export function sourceOf(object: StoredRule): Required<RuleSource> {
  const { metadata, spec, status } = object;
  // The first release kept no list of served kinds, but its rules were ready only while every kind was served.
  const wasReady =
    status?.observedGeneration === specGeneration(metadata) && conditionOf(object, "Ready")?.status === "True";
  const inferred = wasReady ? otherKinds(spec) : (status?.awaitedKinds ?? []);
  return {
    name: metadata.name,
    spec,
    withdrawing: isTerminating(object),
    covered: status?.covered ?? [],
    servedKinds: status?.servedKinds ?? inferred,
    convertedKinds: [],
  };
}

/** The kinds in `dependents` and `awaitDeletionOf`. */
export function otherKinds({ dependents = [], awaitDeletionOf = [] }: RuleSpec): string[] {
  return [...new Set([...dependents, ...awaitDeletionOf].map(groupKind))];
}

/**
 * The first release kept no record of when a rule was in force. This works one out from the rule's last status and the
 * ages of its policy and binding, where those prove it.
 */
export function inferRecord(
  rule: Rule,
  object: StoredRule,
  [policy, binding]: (KubeObject | undefined)[],
): CascadeRecord | undefined {
  const { metadata, status } = object;
  const ready = conditionOf(object, "Ready");
  const current = (status?.observedGeneration ?? 0) >= specGeneration(metadata);
  const enforced = ready?.status === "True" || ready?.reason === "Withdrawing";
  if (status?.supportedFields || !current || !enforced || !policy || !binding) return undefined;
  const reported = lastWrite(object, "status") || Date.parse(ready.lastTransitionTime);
  const installed = Math.max(lastWrite(policy), lastWrite(binding));
  if (!(reported >= installed)) return undefined;
  const since = specGeneration(metadata) === 1 ? Math.min(installed + POLICY_DELAY_MS, reported) : reported;
  return extendRecord(rule, { metadata, record: undefined, policy: policyVersion(policy, binding) }, since);
}

/** When the object, or this subresource of it, was last written. 0 if that is not known. */
function lastWrite({ metadata }: KubeObject, subresource?: string): number {
  const times = (metadata.managedFields ?? []).map((entry) => entry.subresource === subresource && entry.time);
  return Math.max(
    0,
    ...[...times, !subresource && metadata.creationTimestamp].map((time) => (time ? Date.parse(time) : 0)),
  );
}
