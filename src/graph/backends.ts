// The programs that a deletion can need: controllers, and the servers behind webhooks and aggregated APIs.
import { SERVICE, type Backend, type ServiceReference } from "../model/admission.ts";
import type { Graph } from "../model/graph.ts";
import { NAMESPACE } from "../model/kinds.ts";
import { perKey } from "../model/memo.ts";
import { describe, keyOf, type KubeObject } from "../model/object.ts";
import { selects } from "../model/selector.ts";
import { podsOf, workloadsIn } from "../model/workloads.ts";
import { terminatingNamespace } from "./timing.ts";

/** The ways in which a program goes on running: its workload, which replaces pods, or a pod that is left alone. */
export function waysToRun(graph: Graph, workload: KubeObject): KubeObject[][] {
  const home = graph.find({ ...NAMESPACE, name: workload.metadata.namespace ?? "" });
  return [home ? [workload, home] : [workload], ...podsOf(graph, workload).map((pod) => [pod])];
}

const waysByService = perKey<KubeObject[][]>();

/** The ways in which a Service that the API server calls goes on answering. None if the Service is not in the graph. */
export function waysToAnswer(graph: Graph, { namespace, name = "" }: ServiceReference): KubeObject[][] {
  return waysByService(graph, keyOf({ namespace, name }), () => {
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

/** For a backend that is dead: why nothing answers. */
export function describeBackend(graph: Graph, { service, state }: Backend): string {
  const where = terminatingNamespace(graph, service.namespace) ? ", and its namespace is being deleted" : "";
  return `${describe(service)} ${state === "no-service" ? "does not exist" : "has no ready endpoints"}${where}`;
}
