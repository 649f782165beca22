import type { Graph } from "../../../model/graph.ts";
import { isTerminating } from "../../../model/object.ts";
import { POD } from "../../../model/volumes.ts";
import type { Controller } from "../../../graph/controllers/find.ts";
import { controllerDown } from "../../why/causes/controller-down.ts";
import { since } from "../../why/finding.ts";
import { finalizedIn } from "../finalized.ts";
import type { Hazard } from "../hazard.ts";

/** Time for a rollout to bring up its first pod. */
const STARTING = 5 * 60_000;

/** The controller of a finalizer is installed, and does not run. */
export function* controllerNotRunning(graph: Graph): Generator<Hazard> {
  for (const { object, finalizer, controller } of finalizedIn(graph)) {
    const { state, confidence } = controller;
    if (state === "missing" || (!isTerminating(object) && isStarting(graph, controller))) continue;
    for (const { summary, remedy, culprit, via = [] } of controllerDown(graph, object, controller)) {
      yield {
        code: "ControllerDown",
        object,
        related: [...via, culprit],
        confidence,
        message: `its finalizer ${finalizer} will hold it, since ${summary}`,
        remedy,
      };
    }
  }
}

function isStarting(graph: Graph, { problem, workload, pods }: Controller): boolean {
  if (!workload || (problem !== "has no ready pod" && problem !== "is being shut down")) return false;
  // A dump without the pods says too little.
  if (pods.length === 0 && !graph.isComplete(POD, workload.metadata.namespace)) return true;
  return [workload, ...pods].some(({ metadata }) => since(graph, metadata.creationTimestamp) < STARTING);
}
