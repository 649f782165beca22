// Puts into words why a hold does not end in a simulation.
import type { Hold, WaitsFor } from "../../graph/edges.ts";
import type { Problem } from "../../graph/problem.ts";
import { isSettled, holdEnds } from "../../graph/simulator/holds.ts";
import { lostNeed } from "../../graph/simulator/needs.ts";
import type { Bound, Simulation } from "../../graph/simulator/state.ts";
import type { Propagation } from "../../model/marks.ts";
import { refOf, type KubeObject } from "../../model/object.ts";

/** The first hold on this write that may never end. */
export function closedGate(state: Simulation, object: KubeObject, write: Propagation | "UPDATE"): Hold | undefined {
  const gates = state.gates(object, write);
  const closed = (bound: Bound) => gates.find((gate) => !holdEnds(state, object, gate, bound));
  return closed("may") ?? closed("must");
}

/** The problem with a hold that may never end. For a wait, the problem with its first blocker that may stay. */
export function problemOf(state: Simulation, object: KubeObject, hold: Hold): Problem | undefined {
  if (hold.type === "lacks") {
    const { problem, finalizer } = hold;
    return finalizer ? { forecast: `finalizer ${finalizer} stays: ${problem.summary}`, ...problem } : problem;
  }
  if (hold.type === "needs") {
    const lost = lostNeed(state, object, hold) ?? hold.ways[0]?.[0];
    return lost && { culprit: refOf(lost), ...hold.explain(lost) };
  }
  const blocker = hold.on.find((other) => !isSettled(state, object, hold, other, "must"));
  return blocker && { culprit: refOf(blocker), ...problemWith(hold, blocker) };
}

export function problemWith(wait: WaitsFor, blocker: KubeObject): Problem {
  const summary = `waits for a ${blocker.kind} that this delete may not remove`;
  return wait.explain?.(blocker) ?? { code: "DependentRemains", summary, remedy: "Delete that first." };
}
