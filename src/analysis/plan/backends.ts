import { SERVICE, type ServiceReference } from "../../model/admission.ts";
import type { Graph } from "../../model/graph.ts";
import { perKey } from "../../model/memo.ts";
import { keyOf, type KubeObject } from "../../model/object.ts";
import { selects } from "../../model/selector.ts";
import { workloadsIn } from "../../model/workloads.ts";
import { waysToRun } from "./controllers.ts";

const ways = perKey<KubeObject[][]>();

/** The ways in which a Service that the API server calls goes on answering. None if the Service is not in the graph. */
export function waysToAnswer(graph: Graph, { namespace, name = "" }: ServiceReference): KubeObject[][] {
  return ways(graph, keyOf({ namespace, name }), () => {
    const service = graph.find({ ...SERVICE, namespace, name });
    if (!service) return [];
    const matchLabels = (service.spec as { selector?: Record<string, string> } | undefined)?.selector;
    const servers = workloadsIn(graph).filter(
      ({ metadata, spec }) =>
        matchLabels &&
        metadata.namespace === namespace &&
        selects({ matchLabels }, (spec?.template?.metadata ?? metadata).labels),
    );
    const running = servers.flatMap((workload) => waysToRun(graph, workload));
    return running.length > 0 ? running.map((way) => [service, ...way]) : [[service]];
  });
}
