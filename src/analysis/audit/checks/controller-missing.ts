import type { Graph } from "../../../model/graph.ts";
import { costOfForcing } from "../../../model/known-finalizers.ts";
import { quote } from "../../why/finding.ts";
import { finalizedIn, isHosted, reportsStatus } from "../finalized.ts";
import type { Hazard } from "../hazard.ts";

/** Traces show that the controller of a finalizer was here, and it is gone. */
export function* controllerMissing(graph: Graph): Generator<Hazard> {
  for (const finalized of finalizedIn(graph)) {
    const { object, finalizer, controller } = finalized;
    const { state, name, ref, evidence } = controller;
    if (state !== "missing" || !ref) continue;
    const onlyAName = !ref.namespace;
    if (onlyAName && (isHosted(finalizer) || reportsStatus(graph, finalized))) continue;
    yield {
      code: "ControllerMissing",
      object,
      related: [ref],
      confidence: "likely",
      message: `nobody will remove its finalizer ${finalizer}, since ${name} is gone: ${quote(evidence.join("; "))}`,
      remedy: `${onlyAName ? `Unless it runs outside the cluster, install` : "Install"} ${name} again and keep it until it has cleaned up. If the finalizer is removed by hand, ${costOfForcing(finalizer)}.`,
    };
  }
}
