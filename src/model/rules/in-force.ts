// A rule cascades only for a delete that it was in force for: the rule covered the target, had the Cascade entry, and
// had an admission policy that would have refused an orphaning delete. The operator may have been down at that time,
// so the proof is a record in the rule's status, which is compared with the rule and its policy as they are now.
// The operator confirms each delete by listing the target in that record. After that, only a change to the Cascade entry
// itself can hold the target. An unconfirmed delete is also held if the policy was edited or removed, if the rule was
// edited twice before an operator saw it, or if the target has left the rule's scope.
import { isDeepStrictEqual } from "node:util";
import { CASCADE } from "../marks.ts";
import { isTerminating, type KubeObject, type ObjectMeta } from "../object.ts";
import { annotationNames, inScope } from "./coverage.ts";
import { deleteTime, formatTime } from "./deadline.ts";
import type { DependentEntry, Rule } from "./rule.ts";
import { scopeOf, type CascadeRecord } from "./spec.ts";
import { anyOf, Unknown, type View } from "./view.ts";

/** What is stored in the cluster about one rule. */
export interface RuleHistory {
  /** Of the rule. Undefined if the rule was removed before it could withdraw. */
  metadata: ObjectMeta | undefined;
  record: CascadeRecord | undefined;
  /** The present `policyVersion`. Undefined in a snapshot that has no policies, where the record is believed. */
  policy: string | Unknown | undefined;
  /** No operator has seen the rule yet. A preview assumes that it is enforced before a live target is deleted. */
  isNew?: boolean;
}

/** Why a rule cannot show that it was in force for a delete. */
export interface NotInForce {
  /** Completes "it cannot show that it was in force for this delete: …". */
  cause: string;
  /** Whether the annotation `lastrites.dev/cascade` overrides it. */
  overridable: boolean;
}

/** The most targets in `CascadeRecord.confirmed`. */
export const MAX_CONFIRMED = 1000;
const MAX_SCOPES = 4;

/** Whether the rule can ever have covered this object. Anyone can write a finalizer, but names never change. */
export function isNamedByRule(rule: Rule, { metadata }: KubeObject): boolean {
  return [rule.spec.target, ...rule.covered].some(({ names }) => !names || names.includes(metadata.name));
}

/** Undefined if this Cascade entry may delete for the target. A live target stands for a delete that is made now. */
export function whyNotInForce(
  rule: Rule,
  entry: DependentEntry,
  target: KubeObject,
  view: View,
): NotInForce | Unknown | undefined {
  const history = historyFor(target, view);
  const confirmed = history?.record?.confirmed.includes(target.metadata.uid);
  // Whoever creates a target can annotate it too, so the annotation works only in namespaces that the rule covers.
  const inNamespace =
    confirmed ||
    anyOf([rule.spec.target, ...rule.covered], ({ namespaceSelector }) => inScope({ namespaceSelector }, target, view));
  if (inNamespace instanceof Unknown) return inNamespace;
  if (!inNamespace) return { cause: "the rule's namespaceSelector does not select its namespace", overridable: false };
  if (annotationNames(rule, target, CASCADE)) return undefined;
  const cause =
    (confirmed ? undefined : gapAtDelete(rule, target, view)) ?? (history && entryGap(entry, target, history));
  return typeof cause === "string" ? { cause, overridable: true } : cause;
}

function historyFor(target: KubeObject, view: View): RuleHistory | undefined {
  const history = view.history?.();
  return history?.isNew && !isTerminating(target) ? undefined : history;
}

/** Why the rule as a whole may not have been in force when the target was deleted. */
function gapAtDelete(rule: Rule, target: KubeObject, view: View): string | Unknown | undefined {
  const outside = "the rule does not select it, and may not have when it was deleted";
  const history = historyFor(target, view);
  if (!history) {
    const covered = anyOf([rule.spec.target, ...rule.covered], (scope) => inScope(scope, target, view));
    return covered instanceof Unknown ? covered : covered ? undefined : outside;
  }
  const { metadata, record, policy } = history;
  if (!metadata) return "the rule has been removed";
  if (wasDeletedFirst(metadata, record, target)) return "the rule was deleted first";
  if (!record) return "the rule's admission policy had not come into force";
  if (hasUnseenVersions(metadata, record)) return "the rule was edited more than once while no operator saw it";
  if (policy instanceof Unknown) return policy;
  if (policy !== undefined && policy !== record.policy) return "the rule's admission policy was removed or changed";
  const first = record.scopes.findLastIndex(({ since }) => Date.parse(since) <= deleteTime(target));
  if (first < 0)
    return `the rule and its admission policy are known to be in force only since ${record.scopes[0]?.since}`;
  // The time of an edit is not stored, so the target must be in every scope that may have applied.
  for (const scope of [...record.scopes.slice(first).map((period) => period.scope), rule.spec.target]) {
    const covered = inScope(scope, target, view);
    if (covered !== true) return covered || outside;
  }
  return undefined;
}

function entryGap(entry: DependentEntry, target: KubeObject, { record }: RuleHistory): string | undefined {
  const since = record?.entries.find(({ hash }) => hash === entry.hash)?.since;
  if (since !== undefined && Date.parse(since) <= deleteTime(target)) return undefined;
  const when = isTerminating(target) ? "and may not have applied then" : "and no operator has seen it yet";
  return `the Cascade entry for ${entry.kind} is new or changed, ${when}`;
}

function wasDeletedFirst(rule: ObjectMeta, record: CascadeRecord | undefined, target: KubeObject): boolean {
  if (!rule.deletionTimestamp) return false;
  const ruleTime = Date.parse(rule.deletionTimestamp);
  if (ruleTime !== deleteTime(target)) return ruleTime < deleteTime(target);
  // Uninstalling a chart deletes both within one second. Only their resource versions show the order then.
  return !(Number(target.metadata.resourceVersion) < Number(record?.deletedAtVersion ?? rule.resourceVersion));
}

/** The generation of the rule's spec: deleting a rule adds one to its generation, too. */
export function specGeneration({ generation = 1, deletionTimestamp }: ObjectMeta): number {
  return deletionTimestamp ? generation - 1 : generation;
}

/** Whether the rule had a version between the recorded one and the present one. Nothing is known about that version. */
function hasUnseenVersions(metadata: ObjectMeta, record: CascadeRecord): boolean {
  return specGeneration(metadata) > record.generation + 1;
}

/** The uids of those terminating targets for whose delete the rule was in force, the already confirmed ones first. */
export function confirmTargets(rule: Rule, terminating: KubeObject[], view: View): string[] {
  const before = new Set(view.history?.()?.record?.confirmed);
  const kept = terminating.filter(({ metadata }) => before.has(metadata.uid));
  const added = terminating.filter((target) => !before.has(target.metadata.uid) && !gapAtDelete(rule, target, view));
  return [...kept, ...added]
    .slice(0, MAX_CONFIRMED)
    .map(({ metadata }) => metadata.uid)
    .sort();
}

/** The record for the present version of the rule, whose policy is in force. Whatever is new counts from `now`. */
export function extendRecord(
  rule: Rule,
  { metadata, record, policy }: { metadata: ObjectMeta; record: CascadeRecord | undefined; policy: string },
  now: number,
): CascadeRecord {
  const since = formatTime(now);
  const scope = scopeOf(rule.spec.target);
  const earlier = record?.policy === policy && !hasUnseenVersions(metadata, record) ? record.scopes : [];
  const sinceOf = (hash: string) => record?.entries.find((entry) => entry.hash === hash)?.since ?? since;
  return {
    generation: specGeneration(metadata),
    policy,
    scopes: isDeepStrictEqual(earlier.at(-1)?.scope, scope)
      ? earlier
      : [...earlier, { scope, since }].slice(-MAX_SCOPES),
    entries: rule.entries.flatMap(({ onDelete, hash }) =>
      onDelete === "Cascade" ? { hash, since: sinceOf(hash) } : [],
    ),
    confirmed: record?.confirmed ?? [],
  };
}
