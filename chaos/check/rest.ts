// What is still the operator's to do. Once faults and users have stopped, it must come to nothing.
import { isDeepStrictEqual } from "node:util";
import type { Revisions, Side, Version } from "../history.ts";
import { mustCascade } from "./in-force.ts";
import * as meaning from "./meaning.ts";
import { GUARD_POLICY, isListed, ownersAt, PROTECTIONS } from "./refuse.ts";
import { dueFor, VOLUMES } from "./retain.ts";
import { describe, pluralOf, type Timeline } from "./timeline.ts";

export interface Undone {
  side: Side;
  object: string;
  message: string;
}

export function undone(clusters: Record<Side, Timeline>, at: Revisions): Undone[] {
  return [
    ...ofRules(clusters.member, at.member),
    ...ofMirror(clusters, at),
    ...ofProtections(clusters.member, at.member),
  ];
}

const about = (object: Version, message: string, side: Side = "member") => ({
  side,
  object: describe(object),
  message,
});

function* ofProtections(member: Timeline, revision: number): Generator<Undone> {
  for (const protection of member.list(PROTECTIONS, revision)) {
    if (protection.terminating) yield about(protection, "is still there");
    else if (!protection.ready)
      yield about(protection, `is not Ready: ${protection.readyMessage ?? "it has no status"}`);
  }
  for (const owner of ownersAt(member, revision)) {
    if (!isListed(member.at(GUARD_POLICY, revision), owner)) yield about(owner, "owns a target, and is not covered");
  }
  for (const volume of member.list(VOLUMES, revision)) {
    const due = dueFor(member, revision, volume);
    if (due) yield about(volume, due);
  }
}

function* ofRules(member: Timeline, revision: number): Generator<Undone> {
  const rules = member.list(meaning.RULES, revision);
  const targets = member.list("apps", revision);
  const known = rules.flatMap(({ name }) => [meaning.FINALIZER + name, meaning.MARK + name]);
  for (const target of targets) {
    for (const finalizer of target.finalizers) {
      if (finalizer.includes("lastrites.dev/") && !known.includes(finalizer))
        yield about(target, `carries ${finalizer}, whose rule is gone`);
    }
  }
  for (const rule of rules) {
    const [finalizer, mark] = [meaning.FINALIZER + rule.name, meaning.MARK + rule.name];
    const misspelt = meaning.entriesOf(rule).some((entry) => member.wasNeverDefined(pluralOf(entry)));
    if (misspelt && rule.ready) yield about(rule, "is Ready, though one of its kinds was never defined");
    if (!rule.terminating && !rule.ready && !misspelt)
      yield about(rule, `is not Ready${rule.readyMessage ? `: ${rule.readyMessage}` : ""}`);
    if (rule.terminating && !targets.some(({ finalizers }) => finalizers.includes(finalizer)))
      yield about(rule, "is still there, though no target has its finalizer");
    for (const target of targets) {
      const has = (name: string) => target.finalizers.includes(name);
      if (target.terminating) {
        const next = (has(finalizer) || has(mark)) && nextStep(member, revision, rule, target, targets);
        if (next) yield about(target, `waits for rule ${rule.name} to ${next}`);
        continue;
      }
      const covered = meaning.covers(rule, target);
      const marked = covered && isInUse(member, revision, rule, target);
      if (has(finalizer) !== covered) yield about(target, `${covered ? "lacks" : "still has"} ${finalizer}`);
      if (has(mark) !== marked) yield about(target, `${marked ? "lacks" : "still has"} ${mark}`);
    }
  }
}

export function isInUse(member: Timeline, revision: number, rule: Version, target: Version): boolean {
  const refuses = (entry: meaning.DependentSpec) =>
    entry.onDelete === "Refuse" && meaning.dependentsAt(member, revision, entry, target).length > 0;
  return !meaning.isReleased(rule, target) && meaning.entriesOf(rule).some(refuses);
}

/** Undefined while the target is rightly held by something that is not the operator's to change. */
function nextStep(member: Timeline, revision: number, rule: Version, target: Version, targets: Version[]) {
  if (meaning.isReleased(rule, target)) return "let it go";
  const { awaitDeletionOf, suspend } = meaning.specOf(rule);
  const isThere = (awaited: { kind: string; name: string }) =>
    meaning.isStillThere(member, revision, awaited, target.namespace, meaning.fill(awaited.name, target));
  if (awaitDeletionOf?.every(isThere)) return undefined;
  for (const entry of meaning.entriesOf(rule)) {
    if (member.wasNeverDefined(pluralOf(entry))) return undefined;
    const all = meaning.dependentsAt(member, revision, entry, target);
    if (entry.onDelete !== "Cascade") {
      if (all.length > 0) return undefined;
    } else if (!meaning.isOrphaning(target)) {
      const needs = (sharer: Version) =>
        meaning.stillNeeds(
          rule,
          entry,
          sharer,
          (earlier) => meaning.dependentsAt(member, revision, earlier, sharer).length > 0,
        );
      const left = all.filter(
        (one) => !meaning.isKept(one) && !meaning.sharersOf(rule, entry, one, target, targets).some(needs),
      );
      if (left.length > 0 && !mustCascade(member, revision, rule, target)) return undefined;
      if (!suspend && left.some(({ terminating }) => !terminating)) return `delete its ${pluralOf(entry)}`;
      if (left.length > 0) return undefined;
    }
  }
  return "let it go";
}

/** Users take their own finalizers off before a rest, so nothing here has a reason to wait. */
function* ofMirror({ hub, member }: Record<Side, Timeline>, at: Revisions): Generator<Undone> {
  const mirror = member.at(meaning.MIRROR, at.member);
  if (mirror?.terminating) yield about(mirror, "is still there");
  const originals = new Map<string, Version>();
  for (const source of hub.list(meaning.SOURCES, at.hub)) {
    const local = member.at(source, at.member);
    const wanted = meaning.isWanted(mirror, source);
    // A user's own object is in the copy's place.
    if (wanted && local && !meaning.originOf(local)) continue;
    if (meaning.isHeldByMirror(source) !== wanted)
      yield about(source, `${wanted ? "lacks" : "still has"} the Mirror's finalizer`, "hub");
    if (!wanted) continue;
    const companions = meaning
      .companionsOf(source)
      .flatMap((name) => hub.at({ ...source, resource: meaning.COMPANIONS, name }, at.hub) ?? []);
    for (const original of [source, ...companions]) originals.set(describe(original), original);
  }
  for (const original of originals.values()) {
    const local = member.at(original, at.member);
    if (local && !meaning.originOf(local)) continue;
    const same = local && meaning.originOf(local) === original.uid && isDeepStrictEqual(local.spec, original.spec);
    if (!same || local.terminating) yield about(original, "is missing, or differs from the hub's");
  }
  // A source whose place is taken may or may not have brought its companions.
  const named = (local: Version) =>
    local.resource === meaning.COMPANIONS &&
    hub
      .list(meaning.SOURCES, at.hub, local.namespace)
      .some((source) => meaning.isWanted(mirror, source) && meaning.companionsOf(source).includes(local.name));
  for (const local of [meaning.SOURCES, meaning.COMPANIONS].flatMap((resource) => member.list(resource, at.member))) {
    if (meaning.originOf(local) && !originals.has(describe(local)) && !named(local))
      yield about(local, "is still there, though no source needs it");
  }
}
