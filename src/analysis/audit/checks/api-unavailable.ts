import type { Graph } from "../../../model/graph.ts";
import { apisHolding } from "../../why/causes/api-unavailable.ts";
import type { Hazard } from "../hazard.ts";
import { namespaceCalled } from "../rules.ts";

/** The namespace controller must list every kind before it calls a namespace empty. */
export function* apiUnavailable(graph: Graph): Generator<Hazard> {
  // The same APIs hold every namespace, so any will do to ask with.
  for (const { culprit, evidence, remedy, related } of apisHolding(graph, namespaceCalled(graph, "default"))) {
    yield {
      code: "APIUnavailable",
      object: graph.find(culprit) ?? culprit,
      related,
      reaches: () => true,
      message: `it is down, so the deletion of every namespace will hang, even an empty one: ${evidence.join("; ")}`,
      remedy,
    };
  }
}
