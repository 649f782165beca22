import { EACH, type Path } from "../../model/path.ts";
import type { Entry, Rule } from "../../model/rules/rule.ts";

const MANAGED = ["metadata", "managedFields", EACH];

/** The fields of a target that a rule reads. One that takes a finalizer over must also see who wrote it. */
export function targetReads(rule: Rule): Path[] {
  const writers = [
    [...MANAGED, "manager"],
    [...MANAGED, "fieldsV1", "f:metadata", "f:finalizers"],
  ];
  return [...rule.targetPaths, ...(rule.spec.finalizer === undefined ? [] : writers)];
}

export function entryReads(entry: Entry): Path[] {
  return entry.clauses.flatMap(({ fields }) => fields.map(({ path }) => path));
}
