// DeletionRules, put to the operator's own `judge` one entry at a time.
import { append, type Graph } from "../../model/graph.ts";
import { isOrphaning, RELEASE, type Propagation } from "../../model/marks.ts";
import { perGraph } from "../../model/memo.ts";
import { describe, groupKind, hasFinalizer, refOf, type KubeObject } from "../../model/object.ts";
import { finalizersOwned, isReleased } from "../../model/rules/coverage.ts";
import { dependentsOf } from "../../model/rules/dependents.ts";
import { guard } from "../../model/rules/guard.ts";
import { rulesIn, viewOfGraph } from "../../model/rules/in-graph.ts";
import { isWantedByAnother, judge } from "../../model/rules/judge.ts";
import { refusal } from "../../model/rules/policy.ts";
import type { Rule } from "../../model/rules/rule.ts";
import { DELETION_RULE, RULE_FINALIZER } from "../../model/rules/spec.ts";
import { entryTerms, Unknown, type View } from "../../model/rules/view.ts";
import { sample } from "../../model/words.ts";
import type { Ask, Effects, Hold, Obstacle, Surroundings } from "./types.ts";

interface Enforced {
  rule: Rule;
  object: KubeObject;
  view: View;
  /** The rule cut into steps: what it awaits, then each entry as if no other target shared its dependents. */
  steps: Rule[];
  /** For a dependent, the hold that lets go when every target that wants it is deleted. */
  wanted: Map<KubeObject, Hold>;
}

const byTargetKind = perGraph((graph) => {
  const index = new Map<string, Enforced[]>();
  for (const { rule, object } of rulesIn(graph)) {
    const entries = rule.entries.map((entry) => ({ ...rule, awaited: [], entries: [{ ...entry, shared: false }] }));
    const steps = [{ ...rule, entries: [] }, ...entries];
    append(index, groupKind(rule.target), { rule, object, view: viewOfGraph(rule, graph), steps, wanted: new Map() });
  }
  return index;
});

function rulesOn(graph: Graph, object: KubeObject): Enforced[] {
  const index = byTargetKind(graph);
  return (index.size > 0 && index.get(groupKind(object))) || [];
}

const withFinalizers = (object: KubeObject, finalizers: string[]) => ({
  ...object,
  metadata: { ...object.metadata, finalizers },
});

/** In manifests, a target has yet to get the finalizers that the operator will give it. */
function asGuarded(graph: Graph, { rule, view }: Enforced, target: KubeObject): KubeObject {
  if (graph.snapshot.origin !== "manifests") return target;
  return withFinalizers(target, [...(target.metadata.finalizers ?? []), ...guard(rule, target, view).add]);
}

/** What the rules' admission policies put in the way of a DELETE. */
export function ruleGates(graph: Graph, target: KubeObject, policy: Propagation): Hold[] {
  const rules = rulesOn(graph, target);
  if (rules.length === 0) return [];
  return rules.flatMap((enforced): Hold[] => {
    const { rule, object, view } = enforced;
    const marked = asGuarded(graph, enforced, target);
    const unused = withFinalizers(marked, marked.metadata.finalizers?.filter((name) => name !== rule.mark) ?? []);
    const lasting = refusal(rule, unused, policy);
    const summary = lasting ?? refusal(rule, marked, policy);
    if (!summary) return [];
    const found = rule.entries.flatMap((e) => (e.onDelete === "Refuse" ? [...dependentsOf(e, target, view)] : []));
    const on = lasting ? [] : found.filter((one): one is KubeObject => !(one instanceof Unknown));
    const explain = (): Obstacle => ({
      code: "PolicyDenies",
      summary: lasting ?? `it is in use, and DeletionRule ${rule.name} refuses its deletion while it has dependents`,
      culprit: refOf(object),
      evidence: on.length > 0 ? [`its dependents: ${sample(on.slice(0, 4).map(describe), 3, on.length)}`] : [],
      remedy: lasting ? "Do as the message says." : `Delete those first, or annotate it ${RELEASE}=${rule.name}.`,
    });
    const outlook = lasting ? "no" : on.length < found.length ? "maybe" : "yes";
    return [{ outlook, until: "gone", on, liftedBy: object, explain }];
  });
}

/** Adds what the rules do for this object, and gives the finalizers that this accounts for. */
export function ruleEffects(graph: Graph, target: KubeObject, world: Surroundings, effects: Effects): string[] {
  const owned = rulesOn(graph, target).flatMap((enforced) => {
    const finalizers = finalizersOwned(enforced.rule, asGuarded(graph, enforced, target), enforced.view);
    if (finalizers instanceof Unknown || finalizers.length === 0) return [];
    enforce(graph, enforced, target, world, effects);
    return finalizers;
  });
  if (target.kind !== DELETION_RULE.kind || !hasFinalizer(target, RULE_FINALIZER)) return owned;
  effects.holds.push(...world.finalizer(target, RULE_FINALIZER, true));
  const own = [...byTargetKind(graph).values()].flat().find(({ object }) => object === target)?.rule;
  const on = own ? graph.ofKind(own.target).filter((one) => hasFinalizer(one, own.finalizer)) : [];
  const explain = () => ({ code: "RuleHolds", summary: "the rule sees its targets through", remedy: "Free those." });
  effects.holds.push({ until: "taken", racy: true, direct: true, on, explain });
  return [...owned, RULE_FINALIZER];
}

function enforce(graph: Graph, enforced: Enforced, target: KubeObject, world: Surroundings, effects: Effects): void {
  const { rule, object, view, steps } = enforced;
  const earlier = world.finalizer(target, rule.finalizer, true).slice();
  const others = target.metadata.finalizers?.filter((name) => name !== "orphan") ?? [];
  const plain = withFinalizers(target, others);
  // The delete may or may not take off an `orphan` finalizer that the target carries before the operator has seen it.
  const undecided = isOrphaning(target) && !isOrphaning(plain);

  for (const step of steps) {
    const holds: Hold[] = [];
    const verdict = judge(step, plain, view);
    const blockers = verdict.holds ? verdict.blockers : [];
    const base = { liftedBy: object, explain: (blocker?: KubeObject) => heldBy(rule, blocker) };
    const owned = (dependent: KubeObject) =>
      dependent.metadata.ownerReferences?.some(({ uid }) => uid === target.metadata.uid) ?? false;

    if (verdict.holds && ["Unknown", "InvalidRule", "NotInForce"].includes(verdict.reason)) {
      const remedy = `See the Ready condition of DeletionRule ${rule.name}.`;
      const obstacle = { code: "RuleUndecided", summary: `it ${verdict.message}`, culprit: refOf(object), remedy };
      holds.push({ ...base, outlook: verdict.reason === "Unknown" ? "maybe" : "no", explain: () => obstacle });
    } else if (step.entries.length === 0) {
      if (verdict.holds) holds.push({ ...base, until: "anyAsked", on: blockers });
    } else if (step.entries[0]!.onDelete === "Cascade") {
      const reason = `DeletionRule ${rule.name} cascades to it`;
      const ask: Ask = { route: "rule", source: target, after: [...earlier], unsure: undecided || object, reason };
      const sharing = rule.entries[steps.indexOf(step) - 1]!.shared;
      const alone = blockers.filter((dependent) => !sharing || wantedBy(enforced, dependent).on!.length < 2);
      const shared = alone.length < blockers.length ? blockers.filter((d) => wantedBy(enforced, d).on!.length > 1) : [];
      const until = rule.spec.suspend ? "gone" : "taken";
      holds.push({ ...base, until, on: alone, racy: undecided }, { ...base, until, on: shared, racy: true });
      if (!rule.spec.suspend) {
        effects.asks.push({ ask, of: alone });
        for (const dependent of shared) {
          const provided = wantedBy(enforced, dependent);
          // It falls to whichever target is deleted last, and an earlier step can hold that one up.
          const unsure = rule.entries.length > 1 || rule.awaited.length > 0 || ask.unsure;
          effects.asks.push({ ask: { ...ask, provided, unsure }, of: [dependent] });
        }
      }
    } else {
      // One with several owners stops counting if the collector leaves the target as its only one.
      holds.push({ ...base, until: "gone", on: blockers.filter((one) => !owned(one)) });
      holds.push({ ...base, until: "gone", on: blockers.filter(owned), racy: true });
      if (graph.dependents(target.metadata.uid).length > 0) {
        const orphaning = judge(step, withFinalizers(target, [...others, "orphan"]), view);
        holds.push({ ...base, until: "gone", under: "Orphan", on: orphaning.holds ? orphaning.blockers : [] });
      }
    }
    earlier.push(...holds.filter(({ on }) => on?.length !== 0));
  }
  effects.holds.push(...earlier);
}

function heldBy(rule: Rule, blocker: KubeObject | undefined): Obstacle {
  return {
    code: "RuleHolds",
    summary: `DeletionRule ${rule.name} waits for a ${blocker?.kind ?? "dependent"} that this delete does not remove first`,
    evidence: rule.spec.suspend ? ["the rule is suspended, and deletes nothing"] : [],
    remedy: `Delete that too, or let go without it by the annotation ${RELEASE}=${rule.name}.`,
  };
}

function wantedBy({ rule, view, wanted }: Enforced, dependent: KubeObject): Hold {
  let hold = wanted.get(dependent);
  if (hold) return hold;
  const terms = rule.entries.flatMap((e) => (groupKind(e) === groupKind(dependent) ? entryTerms(e, dependent) : []));
  const lists = terms.map((term) => view.targets(term));
  const candidates = new Set(lists.flatMap((list) => (list instanceof Unknown ? [] : [...list])));
  const on = [...candidates].filter((other) => {
    const live = { ...other, metadata: { ...other.metadata, deletionTimestamp: undefined } };
    return isWantedByAnother(rule, dependent, dependent, { ...view, targets: () => [live] }) !== false;
  });
  const sure = on.every((one) => hasFinalizer(one, rule.finalizer) && !isOrphaning(one) && !isReleased(rule, one));
  hold = { until: "asked", on, outlook: sure ? "yes" : "maybe", explain: (blocker) => heldBy(rule, blocker) };
  wanted.set(dependent, hold);
  return hold;
}
