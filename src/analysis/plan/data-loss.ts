import type { Edge } from "../../graph/edges.ts";
import { edgesOf } from "../../graph/index.ts";
import { confidenceOf } from "../../graph/problem.ts";
import { ASKED, GONE, SURELY_ASKED, SURELY_GONE, type Outcome, type Simulation } from "../../graph/simulator/state.ts";
import type { KubeObject } from "../../model/object.ts";
import type { PlanReport, RefOf } from "./report.ts";

type Losses = PlanReport["dataLoss"];

/** What the delete destroys that applying the same manifests again would not bring back. */
export function findDataLoss(state: Simulation, deleted: readonly Outcome[], ref: RefOf): Losses {
  const losses = new Map<KubeObject, Losses[number]>();
  const add = (object: KubeObject, reason: string, certain: unknown) => {
    if (!losses.has(object)) losses.set(object, { object: ref(object), reason, confidence: confidenceOf(certain) });
  };
  for (const outcome of deleted) {
    const { object, facts, requests } = outcome;
    for (const edge of effectsOf(state, outcome)) {
      if (edge.type !== "destroys") continue;
      // A deletion cannot be called off, so whatever holds the object only puts the loss off.
      const reason = facts & GONE ? edge.reason : (edge.reasonIfHeld ?? edge.reason);
      add(edge.object, reason, !edge.likely && state.has(object, edge.reasonIfHeld ? SURELY_GONE : SURELY_ASKED));
    }
    const unexpected = requests.find(({ dataLoss }) => dataLoss)?.dataLoss;
    if (unexpected && !requests.some(({ route }) => route === "named")) add(object, unexpected, facts & SURELY_ASKED);
  }
  return [...losses.values()];
}

export function findUnknown(state: Simulation, deleted: readonly Outcome[], ref: RefOf): PlanReport["unknown"] {
  return deleted.flatMap((outcome) =>
    effectsOf(state, outcome).flatMap((edge) =>
      edge.type === "unknown"
        ? {
            object: ref(outcome.object),
            finalizer: edge.finalizer,
            confidence: confidenceOf(outcome.facts & SURELY_ASKED),
          }
        : [],
    ),
  );
}

/** The simulation has no edges for the contents of a namespace whose sweep does not get to them. */
function effectsOf(state: Simulation, { object, facts, effects }: Outcome): readonly Edge[] {
  return facts & ASKED ? effects : edgesOf(state.graph, object);
}
