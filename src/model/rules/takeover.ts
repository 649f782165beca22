import { groupKind, type Stored } from "../object.ts";
import type { DeletionRule } from "./spec.ts";

/** The rule that took over the same finalizer on the same kind first, if any. Only that rule is enforced. */
export function displacedBy(
  rule: Stored<DeletionRule>,
  rules: Iterable<Stored<DeletionRule>>,
): Stored<DeletionRule> | undefined {
  if (rule.spec.finalizer === undefined || rule.spec.dryRun) return undefined;
  // Creation times are whole seconds, so a rule that is already at work comes before one of the same age.
  const seniority = ({ metadata, status }: Stored<DeletionRule>) =>
    `${status?.covered?.length ? 0 : 1} ${metadata.creationTimestamp} ${metadata.name}`;
  return [...rules].find(
    (other) =>
      other.spec.finalizer === rule.spec.finalizer &&
      !other.spec.dryRun &&
      groupKind(other.spec.target) === groupKind(rule.spec.target) &&
      seniority(other) < seniority(rule),
  );
}
