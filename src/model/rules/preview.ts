// What a rule under `dryRun` would do.
import { describe, hasFinalizer, isTerminating, keyOf, refOf, type KubeObject } from "../object.ts";
import { count } from "../words.ts";
import { covers } from "./coverage.ts";
import { cascadeMatches } from "./dependents.ts";
import { refusingDependent } from "./guard.ts";
import { judge, sparesDependents } from "./judge.ts";
import type { Rule } from "./rule.ts";
import type { RulePreview } from "./spec.ts";
import { Unknown, type View } from "./view.ts";

const SAMPLE = 10;
const BLOCKERS_COUNTED = 100;

/** `objects` are all objects of the target's kind. */
export function previewOf(rule: Rule, objects: Iterable<KubeObject>, view: View): RulePreview {
  // An object that is already terminating cannot be given the finalizer.
  const targets = [...objects].filter(
    (object) => covers(rule, object, view) === true && (!isTerminating(object) || hasFinalizer(object, rule.finalizer)),
  );
  const allDeleted = new Set<string>();
  const rows = targets.map((target) => {
    const deleted = sparesDependents(target, view) ? [] : cascadeMatches(rule.entries, target, view);
    for (const { metadata } of deleted) allDeleted.add(metadata.uid);
    return { target, deleted, ...outcome(rule, target, view, deleted.length) };
  });
  const rank = (row: (typeof rows)[number]) =>
    `${row.deleted.length > 0 ? 0 : row.held ? 1 : 2} ${keyOf(row.target.metadata)}`;
  return {
    targets: targets.length,
    wouldHold: rows.filter(({ held }) => held).length,
    wouldDelete: allDeleted.size,
    sample: firstBy(rows, rank).map(({ target, message, deleted }) => ({
      object: refOf(target),
      message,
      wouldDelete: firstBy(deleted, describe).map(refOf),
    })),
  };
}

function outcome(rule: Rule, target: KubeObject, view: View, deletions: number): { held: boolean; message: string } {
  if (rule.retires) return { held: false, message: `would lose the finalizer ${rule.finalizer} at once` };
  const refusing = !isTerminating(target) && refusingDependent(rule, target, view);
  if (refusing && !(refusing instanceof Unknown)) {
    return { held: true, message: `its delete would be refused for ${describe(refusing)}` };
  }
  const verdict = judge(rule, target, view, BLOCKERS_COUNTED);
  const shared = deletions > 0 ? `, and leave ${count(deletions, "dependent")} to the targets that share them` : "";
  if (!verdict.holds) return { held: false, message: `if deleted, it would go at once${shared}` };
  return { held: true, message: `if deleted, it ${verdict.message}` };
}

function firstBy<T>(items: T[], key: (item: T) => string): T[] {
  const keyed = items.map((item) => ({ item, key: key(item) }));
  return keyed
    .sort((a, b) => (a.key < b.key ? -1 : 1))
    .slice(0, SAMPLE)
    .map(({ item }) => item);
}
