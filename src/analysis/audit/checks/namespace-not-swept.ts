import type { Graph } from "../../../model/graph.ts";
import { NAMESPACE } from "../../../model/kinds.ts";
import { childAt, elementsOf } from "../../../model/path.ts";
import { SWEEP_FINALIZER } from "../../../model/propagation.ts";
import { shellCommand } from "../../../model/words.ts";
import type { Hazard } from "../hazard.ts";

/** Without `kubernetes` in `spec.finalizers`, the namespace controller leaves the contents alone. */
export function* namespaceNotSwept(graph: Graph): Generator<Hazard> {
  for (const object of graph.ofKind(NAMESPACE)) {
    const active = childAt(childAt(object, "status"), "phase") === "Active";
    if (!active || elementsOf(childAt(childAt(object, "spec"), "finalizers")).includes(SWEEP_FINALIZER)) continue;
    yield {
      code: "NamespaceNotSwept",
      object,
      message:
        "its spec.finalizers has lost kubernetes, so a delete will hang with nothing swept, and a second one will strand its contents",
      remedy: `Save it as JSON, put "kubernetes" back in spec.finalizers, and then: ${shellCommand("kubectl", "replace", "--raw", `/api/v1/namespaces/${object.metadata.name}/finalize`, "-f", "namespace.json")}`,
    };
  }
}
