// The fields that caches and consistent reads keep for a rule.
import { groupKind } from "../../model/object.ts";
import { EACH, type Path } from "../../model/path.ts";
import { conditionOfScope } from "../../model/rules/coverage.ts";
import type { DependentEntry, Rule } from "../../model/rules/rule.ts";
import { Unknown } from "../../model/rules/view.ts";
import { isEmptySelector } from "../../model/selector.ts";

/**
 * A target with more combinations of placeholder values than this is not indexed by them, and is compared with each
 * dependent instead. That keeps the operator's memory in proportion to the size of the objects.
 */
export const TERM_LIMIT = 32;

const MANAGED = ["metadata", "managedFields", EACH];
const FINALIZER_WRITERS = [
  [...MANAGED, "manager"],
  [...MANAGED, "fieldsV1", "f:metadata", "f:finalizers"],
];

export function targetReads(rule: Rule): Path[] {
  const conditions = [rule.spec.target, ...rule.covered].map(conditionOfScope);
  return [
    ...rule.targetPaths,
    ...conditions.flatMap((condition) => (condition instanceof Unknown ? [] : condition.paths)),
    ...(rule.spec.finalizer === undefined ? [] : FINALIZER_WRITERS),
    ...(groupKind(rule.target) === "Pod" ? [["metadata", "deletionGracePeriodSeconds"]] : []),
  ];
}

export function entryReads({ clauses, condition }: DependentEntry): Path[] {
  return [...clauses.flatMap(({ fields }) => fields.map(({ path }) => path)), ...condition.paths];
}

/** Whether the labels of Namespaces decide what the rule covers. */
export function readsNamespaces(rule: Rule): boolean {
  return [rule.spec.target, ...rule.covered].some(({ namespaceSelector }) => !isEmptySelector(namespaceSelector));
}

/** Whether the verdict on one target can depend on other targets. */
export function sharesDependents({ entries }: Rule): boolean {
  return entries.some(({ onDelete, shared }) => onDelete === "Cascade" && shared);
}
