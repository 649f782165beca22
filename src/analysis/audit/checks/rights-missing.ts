import type { Graph } from "../../../model/graph.ts";
import { rightsMissing } from "../../why/causes/rights-missing.ts";
import { finalizedIn } from "../finalized.ts";
import type { Hazard } from "../hazard.ts";

/** The controller runs, and may not remove its finalizer. */
export function* rightsLacking(graph: Graph): Generator<Hazard> {
  for (const { object, finalizer, controller } of finalizedIn(graph)) {
    // A mere guess at the controller, with no rights on the object, is more likely a wrong guess.
    if (controller.confidence !== "certain") continue;
    for (const { summary, remedy, culprit, via = [] } of rightsMissing(graph, object, controller)) {
      yield {
        code: "RightsMissing",
        object,
        related: [...via, culprit],
        confidence: "likely",
        likeness: `${finalizer} ${controller.name}`,
        message: `its finalizer ${finalizer} will hold it, since ${summary}`,
        remedy,
      };
    }
  }
}
