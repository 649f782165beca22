import { groupBy } from "../../../model/graph.ts";
import { perGraph } from "../../../model/memo.ts";
import { POD } from "../../../model/volumes.ts";
import { NODE } from "../../../model/workloads.ts";
import type { Hold, Source } from "../../edges.ts";
import { lastWordsOn } from "../../evidence/reports.ts";
import { refusedEviction } from "../profiles.ts";

const podsByNode = perGraph((graph) => groupBy(graph.ofKind(POD), (pod) => pod.spec?.nodeName));

/** A controller that removes a Node likely drains the Node first, and a disruption budget can refuse the evictions. */
export const drain = {
  cleanup(graph, object, finalizer): Hold[] {
    if (object.kind !== NODE.kind || object.apiVersion !== NODE.apiVersion) return [];
    const said = lastWordsOn(graph, object).find((text) => /drain|evict/i.test(text));
    if (!said && !/drain|evict|terminat/i.test(finalizer)) return [];
    const sign = said ?? `the name of finalizer ${finalizer} suggests that its controller drains the Node`;
    return (podsByNode(graph).get(object.metadata.name) ?? [])
      .filter(({ metadata }) => !metadata.ownerReferences?.some(({ kind }) => kind === "DaemonSet" || kind === "Node"))
      .flatMap((pod) => refusedEviction(graph, pod))
      .map((hold) => ({ ...hold, problem: { ...hold.problem, evidence: [...(hold.problem.evidence ?? []), sign] } }));
  },
} satisfies Source;
