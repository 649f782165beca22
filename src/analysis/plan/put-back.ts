import { putBackOf } from "../../graph/index.ts";
import { ASKED, type Outcome, type Simulation } from "../../graph/simulator/state.ts";
import type { PlanReport, RefOf } from "./report.ts";

/** What is deleted, and then created again by something that the delete does not take. It comes back empty. */
export function findPutBack(state: Simulation, deleted: readonly Outcome[], ref: RefOf): Pick<PlanReport, "putBack"> {
  const putBack = deleted.flatMap(({ object }) => {
    const found = putBackOf(state.graph, object);
    const maker = found && state.graph.byUid(found.by.uid ?? "");
    return found && !(maker && state.can(maker, ASKED))
      ? { object: ref(object), ...found, confidence: "likely" as const }
      : [];
  });
  return putBack.length > 0 ? { putBack } : {};
}
