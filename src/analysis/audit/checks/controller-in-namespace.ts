import type { Graph } from "../../../model/graph.ts";
import { refOf } from "../../../model/object.ts";
import { canBeDeleted, finalizedIn } from "../finalized.ts";
import type { Hazard } from "../hazard.ts";
import { namespaceCalled, pinsNamespace, safeguard } from "../rules.ts";

/** A namespace deletes its pods before all else, so no finalizer can keep a controller there alive: only `Refuse` helps. */
export function* controllerInNamespace(graph: Graph): Generator<Hazard> {
  for (const { object, finalizer, controller } of finalizedIn(graph)) {
    const { namespace } = object.metadata;
    const { workload, name, confidence } = controller;
    if (!canBeDeleted(namespace) || workload?.metadata.namespace !== namespace) continue;
    if (pinsNamespace(graph, object)) continue;
    yield {
      code: "ControllerInNamespace",
      object,
      related: [refOf(workload)],
      confidence,
      message: `deleting namespace ${namespace} will hang: its pods go first, and with them ${name}, which has to remove the finalizer ${finalizer}`,
      remedy: `Keep such objects out of the namespace where ${name} runs, or delete them before the namespace, as "lastrites delete" does.`,
      safeguards: safeguard(namespaceCalled(graph, namespace), object, "Refuse"),
    };
  }
}
