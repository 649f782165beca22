import { cyclesIn } from "../../model/cycles.ts";
import { append, type Graph } from "../../model/graph.ts";
import { describeSome, groupKind, refOf } from "../../model/object.ts";
import type { DependentEntry } from "../../model/rules/rule.ts";
import { labelOf } from "../../model/selector.ts";
import { sample } from "../../model/words.ts";
import { enforcedIn, type EnforcedRule } from "../rules.ts";
import type { Hazard } from "./hazard.ts";
import { deadlocksIn } from "./rule-deadlock.ts";

/** Rules whose kinds wait for each other in a circle. One kind that waits for itself is a tree, and is left alone. */
export function* ruleCycle(graph: Graph): Generator<Hazard> {
  const byTarget = new Map<string, EnforcedRule[]>();
  for (const enforced of enforcedIn(graph)) append(byTarget, groupKind(enforced.rule.target), enforced);
  const awaitedBy = ({ rule }: EnforcedRule) =>
    rule.entries
      .filter((entry) => groupKind(entry) !== groupKind(rule.target) && !excludesAllTargets(entry, byTarget))
      .map(groupKind);
  const deadlocked = new Set(deadlocksIn(graph).flatMap(({ rules }) => rules));
  for (const cycle of cyclesIn(byTarget.keys(), (kind) => byTarget.get(kind)?.flatMap(awaitedBy) ?? [])) {
    const kinds = new Set(cycle);
    const members = cycle
      .flatMap((kind) => byTarget.get(kind)!)
      .filter((one) => awaitedBy(one).some((kind) => kinds.has(kind)));
    const [first, ...others] = members;
    if (!first || members.some((one) => deadlocked.has(one))) continue;
    yield {
      code: "RuleCycle",
      object: first.object,
      related: others.map(({ object }) => refOf(object)),
      confidence: "likely",
      message: `it and ${describeSome(others.map(({ object }) => object))} make ${sample([...new Set(members.map(({ rule }) => rule.target.kind))])} wait for each other, so objects that point at each other can never be deleted`,
      remedy: "Decide which kind goes first, and take out the entry by which it waits for the other.",
    };
  }
}

/** Whether the entry's selector rules out every object that a rule on its kind covers. */
function excludesAllTargets(entry: DependentEntry, byTarget: Map<string, EnforcedRule[]>): boolean {
  const wanted = Object.entries(entry.selector?.matchLabels ?? {});
  return (byTarget.get(groupKind(entry)) ?? []).every(({ rule }) =>
    wanted.some(([key, value]) => (labelOf(rule.spec.target.selector?.matchLabels, key) ?? value) !== value),
  );
}
