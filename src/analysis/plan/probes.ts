import { foreignGates } from "../../model/admission.ts";
import type { ProbeRequest } from "../../model/snapshot.ts";
import type { Graph } from "../../model/graph.ts";
import type { RequestedPropagation } from "../../model/marks.ts";
import type { KubeObject, Ref } from "../../model/object.ts";
import type { PlanReport } from "./report.ts";

/** Each dry run can call a webhook, so a large delete is only sampled. */
export const MAX_PROBES = 500;

/** The dry runs that could change this plan: for what is named, and for whatever a webhook or policy checks. */
export function probesForPlan(
  graph: Graph,
  targets: readonly Ref[],
  report: PlanReport,
  cascade: RequestedPropagation,
): ProbeRequest[] {
  const objects = (refs: readonly Ref[]) => new Set<KubeObject>(refs.flatMap((ref) => graph.find(ref) ?? []));
  const named = objects(targets);
  const reached = [...objects([...report.refused, ...report.deleted].map(({ object }) => object))];
  const checked = (object: KubeObject) => foreignGates(graph, object, "DELETE").length > 0;
  return [
    ...[...named].map((object): ProbeRequest => ({ object, operation: "delete", propagation: cascade })),
    ...reached
      .filter((object) => !named.has(object) && checked(object))
      .map((object): ProbeRequest => ({ object, operation: "delete" })),
  ];
}
