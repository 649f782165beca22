// A rule cascades only for a delete that it was in force for. The operator has to work that out from what it stored.
// The checker has the whole history, so it looks at the very revision of the delete.
import { isDeepStrictEqual } from "node:util";
import type { Version } from "../history.ts";
import { entriesOf, isToldToCascade, selects, specOf, type DependentSpec } from "./meaning.ts";
import { POLICY_RESOURCES, type Timeline } from "./timeline.ts";

export const policiesOf = (rule: string) =>
  POLICY_RESOURCES.map((resource) => ({ resource, namespace: "", name: `lastrites-${rule}` }));

/**
 * Whether this entry is allowed to delete for a terminating target. With `sameSecond`, a rule that was deleted earlier
 * within the target's second still counts: the operator cannot always tell the order.
 */
export function mayCascade(
  member: Timeline,
  rule: Version,
  entry: DependentSpec,
  target: Version,
  sameSecond: boolean,
): boolean {
  if (isToldToCascade(rule, target)) return true;
  const deleted = member.terminatingSince(target);
  const then = member.at(rule, deleted);
  return (
    then?.uid === rule.uid &&
    (!then.terminating || (sameSecond && then.deletedAt === target.deletedAt)) &&
    entriesOf(then).some((one) => isDeepStrictEqual(one, entry)) &&
    // Labels that were changed after the delete cannot be told from those that the target had.
    member.between(target, deleted, target.revision).some((one) => one && selects(specOf(then).target, one)) &&
    policiesOf(rule.name).every((place) => member.at(place, deleted)) &&
    !member.wasDeletedOrphaning(target)
  );
}

/** Whether the rule has no reason to ask a person: it was Ready before the delete, and nothing has changed since. */
export function mustCascade(member: Timeline, revision: number, rule: Version, target: Version): boolean {
  if (isToldToCascade(rule, target)) return true;
  const deleted = member.terminatingSince(target);
  const versions = member.between(rule, 0, revision);
  const differs = (one?: Version) =>
    one?.uid !== rule.uid || one.terminating || !isDeepStrictEqual(one.spec, rule.spec);
  const ready = versions.slice(versions.findLastIndex(differs) + 1).find((one) => one?.ready)?.revision ?? Infinity;
  return (
    ready < deleted &&
    member.between(target, deleted, revision).every((one) => !one || selects(specOf(rule).target, one)) &&
    policiesOf(rule.name).every((place) => (member.at(place, revision)?.revision ?? Infinity) < ready)
  );
}
