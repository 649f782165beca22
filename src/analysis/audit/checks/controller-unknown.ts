import { isBuiltIn } from "../../../model/kinds.ts";
import type { Graph } from "../../../model/graph.ts";
import { seesRbac } from "../../../model/rbac.ts";
import { DEPLOYMENT } from "../../../model/workloads.ts";
import { isTelling, writersOf } from "../../../graph/controllers/names.ts";
import { since, PATIENCE } from "../../why/finding.ts";
import { finalizedIn, isHosted, reportsStatus } from "../finalized.ts";
import type { Hazard } from "../hazard.ts";

/** Nothing in a cluster that was read in full points at a controller for this finalizer. */
export function* controllerUnknown(graph: Graph): Generator<Hazard> {
  for (const finalized of finalizedIn(graph)) {
    const { object, finalizer, controller } = finalized;
    if (controller.state !== "unknown" || isHosted(finalizer) || reportsStatus(graph, finalized)) continue;
    if (!graph.isComplete(DEPLOYMENT) || !seesRbac(graph, object.metadata.namespace)) continue;
    const [writer] = writersOf(object, finalizer);
    // Any controller may hold rights on a built-in kind, so there only a finalizer that no program signed stands out.
    const overdue = since(graph, object.metadata.deletionTimestamp) > PATIENCE;
    if (isBuiltIn(object) && writer && isTelling(writer) && !overdue) continue;
    yield {
      code: "ControllerUnknown",
      object,
      confidence: "likely",
      message: `no workload, role or Lease in the cluster points at a controller for its finalizer ${finalizer}${writer ? `, which ${writer} added` : ""}`,
      remedy:
        "Install its controller, or check that it runs outside the cluster. If there is none, remove this one finalizer before you delete the object.",
    };
  }
}
