// A repair that lets a cleanup run also lets it delete and destroy whatever the object still has.
import { diagnosesOf, type Diagnosis } from "../../../analysis/why/trail.ts";
import { costOfForcing } from "../../../graph/finalizers.ts";
import { atStakeOf } from "../../../graph/index.ts";
import type { Graph } from "../../../model/graph.ts";
import { perKey } from "../../../model/memo.ts";
import { describe, groupKind, hasFinalizer, type KubeObject } from "../../../model/object.ts";
import type { Repair, RepairStep } from "../step.ts";
import { reasonToKeep, finalizerRemovalStep } from "./skip.ts";

/** Removes the finalizer before its controller can run again. */
export const keepWhatIsAlive: Repair = (graph, { object, finalizer = "" }) => [
  reasonToKeep(graph, object, finalizer) ??
    finalizerRemovalStep(object, finalizer, costOfForcing(graph, object, finalizer)),
];

const RUNS_CLEANUP: RepairStep["action"][] = ["StartController", "WakeController", "LendRole", "Unpause"];

const endangered = perKey<KubeObject | undefined>();

/** The step with the loss put first in its cost, if it lets a cleanup run that loses something. Or a stop in its place. */
export function withLossNamed(graph: Graph, step: RepairStep, { object, finalizer }: Diagnosis): RepairStep | string {
  if (!finalizer || !RUNS_CLEANUP.includes(step.action)) return step;
  const stakeOf = (one: KubeObject) => (hasFinalizer(one, finalizer) ? atStakeOf(graph, one, finalizer) : undefined);
  // A controller that starts, or gets its rights back, finishes its other cleanups too.
  const reachesOthers = step.action === "StartController" || step.action === "LendRole";
  const other = () => endangered(graph, `${groupKind(object)} ${finalizer}`, () => graph.ofKind(object).find(stakeOf));
  const held = stakeOf(object) ? object : reachesOthers && other();
  if (!held) return step;
  const { effect, keep } = stakeOf(held)!;
  const loss = `the cleanup of ${describe(held)} ${effect}`;
  if (diagnosesOf(graph, held).some(({ code }) => code === "CleanupUnsafe"))
    return `${loss}, which may not have been meant`;
  return {
    ...step,
    cost: step.action === "WakeController" ? loss : `${loss}; ${step.cost}`,
    // A controller that runs would try again by itself.
    force: step.action !== "WakeController",
    better: `If that is not meant, first ${keep}.`,
  };
}
