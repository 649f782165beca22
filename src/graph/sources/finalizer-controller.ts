import type { Graph } from "../../model/graph.ts";
import { isTerminating, type KubeObject } from "../../model/object.ts";
import { POD } from "../../model/volumes.ts";
import { controllerDown } from "../controllers/down.ts";
import { controllerOf, type Controller } from "../controllers/find.ts";
import { isExpectedToRun, runsOutOfSight } from "../controllers/hidden.ts";
import { controllerNeeds } from "../controllers/needs.ts";
import { rightsMissing } from "../controllers/rights.ts";
import { lacks, type Lacks, type Source } from "../edges.ts";
import { removerOf } from "../finalizers.ts";
import { since } from "../timing.ts";

/** Time for a rollout to bring up its first pod. */
const STARTING_MS = 5 * 60_000;

/** A finalizer needs the controller that removes it: running, with its rights and with what its pods name. */
export const finalizerController: Source = {
  finalizer(graph, object, finalizer) {
    const remover = removerOf(graph, object, finalizer);
    if (remover === "kubernetes" || remover === "nobody") return [];
    const controller = controllerOf(graph, object, finalizer);
    const holds = [
      ...controllerNeeds(graph, object, finalizer, controller),
      ...faultsOf(graph, object, finalizer, controller),
    ];
    if (remover === "other") return holds;
    // `audit` reports the operator once for each rule, and not for each target.
    const expected = isExpectedToRun(graph, object, finalizer, controller);
    return holds.map((hold) =>
      hold.type === "needs"
        ? { ...hold, role: undefined }
        : { ...hold, hazard: undefined, outlook: expected ? "passes" : hold.outlook },
    );
  },
};

function faultsOf(graph: Graph, object: KubeObject, finalizer: string, controller: Controller): Lacks[] {
  const { state, ref, confidence } = controller;
  const faults: Lacks[] = [];
  const down = controllerDown(graph, object, controller);
  if (down && state === "missing") {
    const onlyItsName = !ref?.namespace && runsOutOfSight(graph, object, finalizer);
    faults.push(lacks(down, { outlook: "mayHang", hazard: onlyItsName ? undefined : "ControllerMissing" }));
  } else if (down) {
    // Only a controller that is scaled to zero is sure not to recover by itself.
    const outlook = state === "scaled-down" && confidence === "certain" ? "hangs" : "mayHang";
    const starting = !isTerminating(object) && isStarting(graph, controller);
    faults.push(lacks(down, { outlook, hazard: starting ? undefined : "ControllerDown" }));
  }
  // A mere guess at the controller, with no rights on the object, is more likely a wrong guess.
  const rights = rightsMissing(graph, object, controller);
  if (rights) faults.push(lacks(rights, { hazard: confidence === "certain" ? "RightsMissing" : undefined }));
  return faults;
}

function isStarting(graph: Graph, { problem, workload, pods }: Controller): boolean {
  if (!workload || (problem !== "has no ready pod" && problem !== "is being shut down")) return false;
  // A dump without the pods says too little.
  if (pods.length === 0 && !graph.isComplete(POD, workload.metadata.namespace)) return true;
  return [workload, ...pods].some(({ metadata }) => since(graph, metadata.creationTimestamp) < STARTING_MS);
}
