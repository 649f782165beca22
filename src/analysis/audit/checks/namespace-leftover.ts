import type { Graph } from "../../../model/graph.ts";
import { isCollectable } from "../../../model/ownership.ts";
import { namespaceForced } from "../../why/causes/namespace-forced.ts";
import type { Hazard } from "../hazard.ts";

/** Objects that are stored in a namespace that no longer exists. */
export function* namespaceLeftover(graph: Graph): Generator<Hazard> {
  for (const object of graph.snapshot.objects) {
    // Events expire by themselves.
    for (const { culprit, remedy } of isCollectable(object) ? namespaceForced(graph, object) : []) {
      yield {
        code: "NamespaceLeftover",
        object,
        related: [culprit],
        message: `namespace ${culprit.name} was forced away, and it is still stored: it cannot be updated, and whoever next creates that namespace inherits it`,
        remedy,
      };
    }
  }
}
