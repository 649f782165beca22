// Whether a write of the operator's was right, going by what it can have seen.
import type { Version } from "../history.ts";
import { mayCascade, mustCascade } from "./in-force.ts";
import * as meaning from "./meaning.ts";
import type { Sight } from "./sight.ts";
import { pluralOf } from "./timeline.ts";

function versionsOf(sight: Sight, name: string): Version[] {
  const place = meaning.rulePlace(name);
  const versions = sight
    .gets(meaning.RULES, name)
    .flatMap((revision) => sight.timeline.lastKnown(place, revision) ?? []);
  // Most differ only in their status.
  return [...new Map(versions.map((rule) => [JSON.stringify([rule.terminating, rule.spec]), rule])).values()];
}

/** The revisions, none before `since`, of the lists that would have shown the entry's objects for this target. */
function listsOf(sight: Sight, entry: meaning.DependentSpec, target: Version, since: number): number[] {
  const [label] = Object.values(entry.match.labels ?? {});
  return sight.lists(pluralOf(entry), target.namespace, label && meaning.fill(label, target), since);
}

/** For each list that the operator can have gone by, whether the entry had objects for this terminating target. */
function remaining(sight: Sight, entry: meaning.DependentSpec, target: Version): boolean[] {
  const lists = listsOf(sight, entry, target, sight.timeline.terminatingSince(target));
  return lists.map((listed) => meaning.dependentsAt(sight.timeline, listed, entry, target).length > 0);
}

function isClear(sight: Sight, rule: Version, entry: meaning.DependentSpec, target: Version, since: number): boolean {
  const { timeline } = sight;
  const { resource, namespace, name } = target;
  if (timeline.wasNeverDefined(pluralOf(entry))) return false;
  const cascade = entry.onDelete === "Cascade";
  if (cascade && (meaning.isOrphaning(target) || timeline.wasDeletedOrphaning(target))) return true;
  // A sharer that the rule may have to hold for a person keeps the dependent too.
  const mayNeed = (sharer: Version) =>
    meaning.stillNeeds(rule, entry, sharer, (earlier) => remaining(sight, earlier, sharer).includes(true)) ||
    timeline.wasDeletedOrphaning(sharer) ||
    (sharer.finalizers.includes(meaning.FINALIZER + rule.name) && !mustCascade(timeline, sight.now, rule, sharer));
  return listsOf(sight, entry, target, since).some((listed) => {
    const all = meaning.dependentsAt(timeline, listed, entry, target);
    if (!cascade) return all.length === 0;
    const left = all.filter((dependent) => !meaning.isKept(dependent));
    return sight.lists(resource, namespace, name, listed).some((revision) => {
      const others = left.length > 0 ? timeline.list(resource, revision, namespace) : [];
      return left.every((dependent) => meaning.sharersOf(rule, entry, dependent, target, others).some(mayNeed));
    });
  });
}

/** Whether the rule has got past its first `count` entries. A read from before the target's deletion proves nothing. */
function hasPassed(sight: Sight, rule: Version, target: Version, count?: number): boolean {
  const since = sight.timeline.terminatingSince(target);
  const { awaitDeletionOf = [] } = meaning.specOf(rule);
  const begun = awaitDeletionOf.some((awaited) => {
    const name = meaning.fill(awaited.name, target);
    return sight
      .lists(pluralOf(awaited), target.namespace, name, since)
      .some((revision) => !meaning.isStillThere(sight.timeline, revision, awaited, target.namespace, name));
  });
  const entries = meaning.entriesOf(rule).slice(0, count);
  return (begun || awaitDeletionOf.length === 0) && entries.every((one) => isClear(sight, rule, one, target, since));
}

/** The rule's finalizer came off this version of a target. */
export function mayRelease(sight: Sight, ruleName: string, target: Version): boolean {
  return versionsOf(sight, ruleName).some((rule) =>
    target.terminating
      ? meaning.isReleased(rule, target) || hasPassed(sight, rule, target)
      : !meaning.covers(rule, target),
  );
}

/** The mark of `Refuse` came off this version of a target, and the rule's finalizer stayed. */
export function mayUnmark(sight: Sight, ruleName: string, target: Version): boolean {
  return versionsOf(sight, ruleName).some(
    (rule) =>
      meaning.isReleased(rule, target) ||
      meaning.entriesOf(rule).every((entry) => entry.onDelete !== "Refuse" || isClear(sight, rule, entry, target, 0)),
  );
}

/** This version of an object was deleted. Some target of some rule must have called for it. */
export function mayDelete(sight: Sight, dependent: Version): boolean {
  if (meaning.isKept(dependent)) return false;
  const rules = sight.timeline.places(meaning.RULES).flatMap(({ name }) => versionsOf(sight, name));
  return rules.some(
    (rule) =>
      !meaning.specOf(rule).suspend &&
      meaning.entriesOf(rule).some((entry, index) => {
        const cascades = entry.onDelete === "Cascade" && pluralOf(entry) === dependent.resource;
        return cascades && isDoomed(sight, rule, index, dependent);
      }),
  );
}

function isDoomed(sight: Sight, rule: Version, index: number, dependent: Version): boolean {
  const { timeline } = sight;
  const entry = meaning.entriesOf(rule)[index]!;
  const resource = pluralOf(meaning.specOf(rule).target);
  return timeline.places(resource, dependent.namespace || undefined).some((place) => {
    // Targets are read after their dependents, so not before this version of it was written.
    const revisions = sight.lists(resource, place.namespace, place.name, dependent.revision);
    const claims = revisions.flatMap((revision) => {
      const target = timeline.at(place, revision);
      if (!target?.terminating || !target.finalizers.includes(meaning.FINALIZER + rule.name)) return [];
      if (!meaning.pointsAt(entry, dependent, target)) return [];
      if (meaning.isOrphaning(target) || meaning.isReleased(rule, target)) return [];
      if (!mayCascade(timeline, rule, entry, target, sight.age > 0)) return [];
      const others = timeline.list(resource, revision, place.namespace);
      const needs = (sharer: Version) =>
        meaning.stillNeeds(rule, entry, sharer, (earlier) => !remaining(sight, earlier, sharer).includes(false));
      return meaning.sharersOf(rule, entry, dependent, target, others).some(needs) ? [] : [target];
    });
    return [...new Set(claims)].some((target) => hasPassed(sight, rule, target, index));
  });
}
