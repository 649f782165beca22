import { groupBy } from "../../../model/graph.ts";
import { propagationFor } from "../../../model/marks.ts";
import { describe, type Ref } from "../../../model/object.ts";
import { DELETION_RULE } from "../../../model/rules/spec.ts";
import type { Probe } from "../../../model/snapshot.ts";
import { sample } from "../../../model/words.ts";
import { inParallel, type BundleItems, type DroppedItem, type SyncContext } from "../context.ts";
import { namedTakers } from "./holds.ts";
import { judgePrune, type PruneVerdict } from "./judge.ts";
import { explainRefusal, rulesGuarding } from "./rules.ts";

/** Judges the prune for the plan, and writes the outcome into the dropped items. Sorts them in the order of the work. */
export async function previewPrune(sync: SyncContext, items: BundleItems): Promise<PruneVerdict> {
  const candidates = items.dropped.filter(({ entry }) => entry.action === "delete");
  const { probes, refusals } = await dryRunDeletes(sync, candidates);
  const verdict = await judgePrune(sync, items, candidates, { probes });
  const steps = verdict.waves.flatMap((wave) => wave.steps);
  const stepOf = new Map(steps.map((step, at) => [step.object.metadata.uid, { ...step, at }]));
  const effectsOf = describeEffects(verdict);

  for (const item of candidates) {
    const { entry, live } = item;
    const [held, refused] = [verdict.held.get(item), verdict.refused.get(item)];
    if (held) {
      Object.assign(entry, { action: "none", status: "held", reason: held });
      continue;
    }
    const [rule] = rulesGuarding(live, verdict.graph.ofKind(DELETION_RULE));
    const reason = [entry.reason, ...effectsOf(entry.object, rule)].filter(Boolean).join("; ");
    Object.assign(entry, rule && { rule }, reason && { reason });
    // An earlier wave lifts the refusal of a step that is gated.
    const refusal = stepOf.get(live.metadata.uid)?.gated ? undefined : refusals.get(item);
    if (refusal ?? refused) Object.assign(entry, { status: "refused", reason: refused }, refusal);
  }
  const position = ({ live }: DroppedItem) => stepOf.get(live.metadata.uid)?.at ?? steps.length;
  items.dropped.sort((a, b) => position(a) - position(b));
  return verdict;
}

/** Only the accepted dry runs are probes. The sync may itself lift a refusal, so the plan must show what would follow. */
export async function dryRunDeletes({ client, signal }: SyncContext, items: readonly DroppedItem[]) {
  const probes: Probe[] = [];
  const refusals = new Map<DroppedItem, ReturnType<typeof explainRefusal>>();
  await inParallel(items, async (item) => {
    try {
      const outcome = await client.delete(item.live, { propagation: propagationFor(item.live), dryRun: true, signal });
      if (outcome === "accepted") probes.push({ uid: item.live.metadata.uid, operation: "delete" });
    } catch (error) {
      refusals.set(item, explainRefusal(error, item.entry));
    }
  });
  return { probes, refusals };
}

/** Gives, for one dropped object, the clauses that say what its deletion destroys, takes and waits for. */
function describeEffects({ graph, report }: PruneVerdict): (object: Ref, rule: string | undefined) => string[] {
  const takers = namedTakers(report);
  const byTaker = (entries: { object: Ref }[]) => groupBy(entries, ({ object }) => takers.get(object.uid));
  const [lost, taken] = [byTaker(report.dataLoss), byTaker(report.deleted.filter(({ via }) => via))];
  const stuck = new Map(report.stuck.map(({ object, causes }) => [object.uid, causes]));
  const names = (entries: { object: Ref }[]) => sample(entries.map(({ object }) => describe(object)).sort(), 1);

  return ({ uid }, rule) => {
    const [losses, others, causes = []] = [lost.get(uid), taken.get(uid), stuck.get(uid)];
    const clauses = losses ? [`it loses the data of ${names(losses)}`] : others ? [`it takes ${names(others)}`] : [];
    if (!rule) return clauses;
    const users = causes.filter(({ code }) => code === "RuleHolds").map(({ culprit }) => ({ object: culprit }));
    if (users.length > 0) return [...clauses, `it will wait under DeletionRule ${rule}, in use by ${names(users)}`];
    const isUnknown = causes.length > 0 || !graph.find({ ...DELETION_RULE, name: rule });
    return isUnknown ? [...clauses, `it will wait under DeletionRule ${rule} while it is in use`] : clauses;
  };
}
