// The verdict of a rule on a terminating target. rule.ts compiles a spec, view.ts is what a rule can see, guard.ts
// decides the finalizers of live targets, in-force.ts when a Cascade may delete, and hold.ts has the wording.
import { isOrphaning, keepMark } from "../marks.ts";
import {
  describe,
  describeSome,
  groupKind,
  hasFinalizer,
  isTerminating,
  type Kind,
  type KubeObject,
  type Ref,
} from "../object.ts";
import { render } from "../template.ts";
import { count, sample } from "../words.ts";
import { matches, mayMatch } from "./clause.ts";
import type { FieldTest } from "./condition.ts";
import { conditionOfScope, covers, isReleased } from "./coverage.ts";
import { dueTime, formatTime } from "./deadline.ts";
import { cascadeMatches, dependentsOf, entryQueries, shareAmongTargets } from "./dependents.ts";
import { hold, notInForce, unknown, type RuleHold } from "./hold.ts";
import { isNamedByRule, whyNotInForce } from "./in-force.ts";
import type { AwaitedObject, DependentEntry, Rule } from "./rule.ts";
import { ANY_TERM, anyOf, attempt, entryTerms, Unknown, unserved, type View } from "./view.ts";

export type Verdict =
  | RuleHold
  /** `annotation`: a user released the target. `orphaned`: nothing holds it, since its delete spares the dependents. */
  | { holds: false; because: "clear" | "orphaned" | "annotation" }
  /** The rule's deadline has passed. `left` is what would still hold the target. */
  | { holds: false; because: "deadline"; left: RuleHold };

/** What the functions below share during one call of `judge`. */
interface Judgement {
  rule: Rule;
  view: View;
  /** Whether other targets have reached an entry, by uid and the entry's position. */
  reached: Map<string, boolean | Unknown>;
}

/**
 * Whether the rule holds this target once it is being deleted, and what is to be deleted for it now.
 * The operator, `plan` and `why` all ask this function. `limit` bounds the blockers that are only waited for.
 */
export function judge(rule: Rule, target: KubeObject, view: View, limit = Infinity): Verdict {
  if (isReleased(rule, target)) return { holds: false, because: "annotation" };
  if (rule.problem) return hold("InvalidRule", `is held because the rule is invalid: ${rule.problem}`);
  const held = firstHold({ rule, view, reached: new Map() }, target, rule.entries, limit);
  if (held) return applyDeadline(rule, target, view, held);
  return { holds: false, because: rule.cascades && sparesDependents(target, view) ? "orphaned" : "clear" };
}

/** A suspended rule keeps holding, so its deadline only reports. */
export function releasesAtDeadline({ deadline, spec }: Rule): boolean {
  return Boolean(deadline?.releases && !spec.suspend);
}

/** Releases a held target whose deadline has passed, or notes the deadline in the hold. */
export function applyDeadline(rule: Rule, target: KubeObject, view: View, held: RuleHold): Verdict {
  if (!rule.deadline) return held;
  const due = dueTime(rule.deadline, target);
  const overdue = due <= (view.time?.() ?? 0);
  const releases = releasesAtDeadline(rule);
  // Dependents that are ready to be deleted come first, since the operator may have been down for the whole time.
  if (overdue && releases && held.doomed.length === 0) return { holds: false, because: "deadline", left: held };
  const when = due < Infinity ? `at ${formatTime(due)}` : `after ${rule.spec.deadline?.after}`;
  const note = overdue
    ? `; the rule's deadline passed ${when}`
    : releases
      ? `; the rule's deadline releases it ${when}`
      : "";
  return { ...held, message: held.message + note, overdue };
}

function firstHold(
  judgement: Judgement,
  target: KubeObject,
  entries: DependentEntry[],
  limit: number,
): RuleHold | undefined {
  const { rule, view } = judgement;
  let held = judgeAwaited(rule, target, view);
  for (const entry of entries) {
    held ??=
      entry.onDelete === "Cascade"
        ? judgeCascade(judgement, entry, target)
        : shareAmongTargets(`wait ${limit}`, entry, target, view, () => judgeWait(entry, target, view, limit));
  }
  return held;
}

/** The objects that an `awaitDeletionOf` names for this target. */
export function awaitedRefs(awaited: AwaitedObject, target: KubeObject): Ref[] | Unknown {
  const { apiVersion, kind } = awaited;
  const bindings = attempt(() => awaited.bind(target));
  if (bindings instanceof Unknown) return bindings;
  const refs = bindings.flatMap((binding) => {
    const name = render(awaited.name, binding);
    const namespace = awaited.namespace && render(awaited.namespace, binding);
    return name && (namespace || !awaited.namespace) ? { apiVersion, kind, namespace, name } : [];
  });
  if (refs.length > 0) return refs;
  return new Unknown(`the ${kind} in awaitDeletionOf cannot be resolved, since a placeholder is empty`);
}

function judgeAwaited(rule: Rule, target: KubeObject, view: View): RuleHold | undefined {
  if (rule.awaited.length === 0) return undefined;
  const found = rule.awaited.flatMap((awaited) => {
    const refs = unserved(rule, awaited) ?? awaitedRefs(awaited, target);
    return refs instanceof Unknown ? [refs] : refs.map((ref) => view.find(ref));
  });
  const live: KubeObject[] = [];
  let doubt: Unknown | undefined;
  for (const object of found) {
    if (object instanceof Unknown) doubt = object;
    else if (!object || isTerminating(object)) return undefined;
    else live.push(object);
  }
  if (doubt) return unknown(doubt, live);
  const names = live.length > 3 ? `one of ${describeSome(live)}` : live.map(describe).join(" or ");
  return hold("AwaitingDeletion", `waits until ${names} is deleted`, live);
}

function judgeWait(entry: DependentEntry, target: KubeObject, view: View, limit: number): RuleHold | undefined {
  const blockers: KubeObject[] = [];
  for (const dependent of dependentsOf(entry, target, view)) {
    if (dependent instanceof Unknown) return unknown(dependent, blockers);
    if (isCollectedAfter(dependent, target)) continue;
    if (blockers.length === limit) {
      return hold("DependentsRemain", `waits for more than ${count(limit, `${entry.kind} object`)}`, blockers);
    }
    blockers.push(dependent);
  }
  return blockers.length > 0 ? hold("DependentsRemain", `waits for ${named(blockers)}`, blockers) : undefined;
}

/** Whether the collector removes the dependent only after the target is gone. Waiting for it would never end. */
function isCollectedAfter({ metadata }: KubeObject, target: KubeObject): boolean {
  const { uid, namespace = metadata.namespace } = target.metadata;
  if (!metadata.ownerReferences?.length || namespace !== metadata.namespace || hasFinalizer(target, "orphan"))
    return false;
  return metadata.ownerReferences.every((owner) => owner.uid === uid);
}

/** Whether the target's delete is to leave the dependents of Cascade entries alone. */
export function sparesDependents(target: KubeObject, view: View): boolean {
  return isOrphaning(target) || (view.wasOrphaning?.(target) ?? false);
}

function judgeCascade(judgement: Judgement, entry: DependentEntry, target: KubeObject): RuleHold | undefined {
  const { rule, view } = judgement;
  if (sparesDependents(target, view) || !isNamedByRule(rule, target)) return undefined;
  const gap = whyNotInForce(rule, entry, target, view);
  const blockers: KubeObject[] = [];
  for (const dependent of dependentsOf(entry, target, view)) {
    if (dependent instanceof Unknown) return unknown(dependent, blockers);
    const spared = keepMark(dependent) !== undefined || (entry.shared && isNeeded(judgement, dependent, target, !gap));
    if (spared instanceof Unknown) return unknown(spared, [dependent]);
    if (!spared) blockers.push(dependent);
  }
  if (blockers.length === 0) return undefined;
  const doomed = blockers.filter((dependent) => !isTerminating(dependent));
  if (doomed.length === 0) return hold("DependentsRemain", `waits for ${named(blockers)}`, blockers);
  if (gap instanceof Unknown) return unknown(gap, blockers);
  const doubt = doubtOfConditions(rule, entry);
  if (doubt) return unknown(doubt, blockers);
  if (gap) {
    // The annotation lets the later entries delete too, so the person who decides is told of their dependents.
    const later = cascadeMatches(rule.entries.slice(rule.entries.indexOf(entry) + 1), target, view);
    return notInForce(rule, gap, named([...new Set([...doomed, ...later])]), blockers);
  }
  if (rule.spec.suspend)
    return hold("Suspended", `waits for ${named(blockers)}; the rule is suspended and deletes nothing`, blockers);
  return { ...hold("DeletingDependents", `waits for the deletion of ${named(blockers)}`, blockers), doomed };
}

/** In another version a field may have moved, and an `unless` that finds no field spares nothing. Metadata never moves. */
function doubtOfConditions(rule: Rule, entry: DependentEntry): Unknown | undefined {
  const isDoubtful = (kind: Kind, condition: FieldTest | Unknown) =>
    rule.convertedKinds.includes(groupKind(kind)) &&
    (condition instanceof Unknown || condition.paths.some(([root]) => root !== "metadata"));
  const doubtful = isDoubtful(entry, entry.condition)
    ? entry
    : isDoubtful(rule.target, conditionOfScope(rule.spec.target)) && rule.target;
  if (!doubtful) return undefined;
  return new Unknown(
    `the rule's version of ${doubtful.kind} is no longer served, so its when and unless may read the wrong fields: write a served version in the rule`,
  );
}

/** Whether another target of the rule matches this dependent too, and still needs it. */
export function isWantedByAnother(
  rule: Rule,
  dependent: KubeObject,
  target: KubeObject,
  view: View,
): boolean | Unknown {
  return isNeeded({ rule, view, reached: new Map() }, dependent, target, true);
}

/** `inForce` says whether the rule may cascade for `target`. */
function isNeeded(
  judgement: Judgement,
  dependent: KubeObject,
  target: KubeObject,
  inForce: boolean,
): boolean | Unknown {
  const { rule, view } = judgement;

  function needs(other: KubeObject, entry: DependentEntry): boolean | Unknown {
    if (!isTerminating(other) || sparesDependents(other, view)) return true;
    if (isReleased(rule, other)) return false;
    // Two targets that both wait for a person must not leave the dependent to each other, or neither would be held.
    const gap = inForce && entry.onDelete === "Cascade" && hasFinalizer(other, rule.finalizer);
    const cause = gap && whyNotInForce(rule, entry, other, view);
    if (cause) return cause instanceof Unknown ? cause : true;
    const reached = hasReached(judgement, other, entry);
    return reached instanceof Unknown ? reached : !reached;
  }

  function sharesAndNeeds(other: KubeObject, entry: DependentEntry): boolean | Unknown {
    if ([target, dependent].some(({ metadata }) => metadata.uid === other.metadata.uid)) return false;
    // A terminating target that has left the scope is still seen through.
    const covered = (isTerminating(other) && hasFinalizer(other, rule.finalizer)) || covers(rule, other, view);
    const needed = covered && needs(other, entry);
    if (!needed) return false;
    const queries = entryQueries(entry, other);
    if (!(queries instanceof Unknown) && !queries.some((query) => matches(query, dependent))) return false;
    const doubt = [covered, needed, queries].find((answer) => answer instanceof Unknown);
    return doubt ? new Unknown(`${describe(other)} may share ${describe(dependent)}: ${doubt.reason}`) : true;
  }

  return anyOf(rule.entries, (entry) => {
    const terms = groupKind(entry) === groupKind(dependent) ? entryTerms(entry, dependent) : [];
    return anyOf(terms.length > 0 ? [...terms, ANY_TERM] : [], (term) => {
      const others = view.targets(term);
      if (others instanceof Unknown) return others;
      const mayShare = (other: KubeObject) =>
        term !== ANY_TERM || entry.clauses.some((clause) => mayMatch(clause, other, dependent));
      return anyOf(others, (other) => mayShare(other) && sharesAndNeeds(other, entry));
    });
  });
}

/** Whether nothing above this entry holds the terminating target. */
function hasReached(judgement: Judgement, target: KubeObject, entry: DependentEntry): boolean | Unknown {
  const { rule, view, reached } = judgement;
  const above = rule.entries.slice(0, rule.entries.indexOf(entry));
  if (above.length === 0 && rule.awaited.length === 0) return true;
  if (view.hasReadFor?.(target) === false) return new Unknown("it has only just been deleted");
  const key = `${target.metadata.uid} ${above.length}`;
  if (!reached.has(key)) {
    // Targets can share dependents in a circle. Within the circle each counts as having reached the entry.
    reached.set(key, true);
    const held = firstHold(judgement, target, above, 1);
    reached.set(key, held?.reason === "Unknown" ? new Unknown(`it ${held.message}`) : !held);
  }
  return reached.get(key)!;
}

/** In order of name, so that the same hold reads the same after a restart. */
function named(objects: KubeObject[]): string {
  return sample(objects.map(describe).sort());
}
