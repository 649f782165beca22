import { conditionOf, formatCondition } from "../../model/conditions.ts";
import type { Graph } from "../../model/graph.ts";
import { perKey } from "../../model/memo.ts";
import { isTerminating, refOf, type KubeObject } from "../../model/object.ts";
import { isFinished, isPod, type Pod } from "../../model/volumes.ts";
import { duration } from "../../model/words.ts";
import { isOutOfService, isReady, NODE, OUT_OF_SERVICE } from "../../model/workloads.ts";
import { kubectl, kubectlCommand } from "../commands.ts";
import { lacks, remark, type Hold, type Lacks, type Source } from "../edges.ts";
import { errorsReportedOn } from "../evidence/reports.ts";
import { confidenceOf, quote, unreadable, type Problem } from "../problem.ts";
import { CONTROLLER_PATIENCE_MS, inProgress, since, upToKubernetes } from "../timing.ts";
import { isEvident, writeHolds } from "../writes.ts";

const FORCING = "if its containers still run, a replacement can end up writing to the same volume";

/** A pod on a node stays until the kubelet confirms that it has stopped, by deleting it with no grace period. */
export const kubelet: Source = {
  edges: (graph, pod) => (isPod(pod) && awaitsKubelet(pod) ? kubeletHolds(graph, pod) : []),
};

/** The API server removes a pod at once if its grace period is 0, or if it had finished before the DELETE. */
export function awaitsKubelet(pod: KubeObject): boolean {
  if (!isPod(pod) || !pod.spec?.nodeName) return false;
  if (isTerminating(pod)) return pod.metadata.deletionGracePeriodSeconds !== 0;
  return pod.spec.terminationGracePeriodSeconds !== 0 && !isFinished(pod);
}

/** What keeps the kubelet from reporting that the pod has stopped. */
export function kubeletHolds(graph: Graph, pod: Pod): Hold[] {
  const name = pod.spec?.nodeName ?? "";
  const node = graph.find({ ...NODE, name });
  // Kubernetes itself removes the pods of a node that is gone or marked out of service.
  const lost = node && !isReady(node) && !isOutOfService(node);
  if (!isTerminating(pod)) return lost ? [nodeLost(graph, node)] : [];

  const overdue = since(graph, pod.metadata.deletionTimestamp);
  const grace =
    overdue > 0 ? `its grace period ended ${duration(overdue)} ago` : `its grace period ends in ${duration(-overdue)}`;
  const forcing = isFinished(pod) ? {} : { forcing: FORCING };
  if (lost) {
    const hold = nodeLost(graph, node);
    const evidence = [...hold.problem.evidence!, grace];
    return [{ ...hold, problem: { ...hold.problem, ...forcing, evidence, confidence: confidenceOf(overdue > 0) } }];
  }
  const forceDelete = kubectl(graph, "delete", pod, "--force");
  if (!node && graph.isComplete(NODE)) {
    return [
      remark({
        ...forcing,
        code: "NodeMissing",
        culprit: { ...NODE, name },
        summary: `node ${name} no longer exists, so no kubelet will confirm that the pod has stopped`,
        evidence: [grace],
        remedy: `Kubernetes removes such pods within about a minute. If it does not, and the machine is off: ${forceDelete}`,
      }),
    ];
  }
  if (node && !isReady(node)) {
    const said = `node ${name} is marked out of service, so Kubernetes is about to remove the pod`;
    const late = overdue >= 4 * CONTROLLER_PATIENCE_MS;
    return [remark(late ? upToKubernetes(graph, pod, "the pod garbage collector") : inProgress(said))];
  }
  if (!(overdue > CONTROLLER_PATIENCE_MS)) return [remark(inProgress("its containers are shutting down", grace))];
  const refusals = writeHolds(graph, pod, { operation: "DELETE", sender: "user" }).filter(isEvident);
  if (refusals.length > 0) return refusals;
  if (!node) return [remark(unreadable(graph, `node ${name}`, grace))];
  return [
    lacks({
      ...forcing,
      code: "PodNotStopping",
      culprit: refOf(node),
      confidence: "likely",
      summary: `the kubelet on ${name} is up, but has not managed to stop the pod`,
      evidence: [grace, ...errorsReportedOn(graph, pod).slice(0, 2).map(quote)],
      remedy: `Read the kubelet's log on ${name}: look for a container that will not die, or a volume that will not unmount.`,
    }),
  ];
}

const lostNodes = perKey<Lacks>();

function nodeLost(graph: Graph, node: KubeObject): Lacks {
  const { name } = node.metadata;
  const hold = lostNodes(graph, name, () => {
    const ready = conditionOf(node, "Ready");
    // A kubelet that reports Ready=False is still there, and may yet stop its pods.
    const silent = ready?.status === "Unknown";
    const taint = kubectlCommand(graph, "taint", "node", name, `${OUT_OF_SERVICE}=nodeshutdown:NoExecute`);
    const problem: Problem = {
      code: "NodeLost",
      culprit: refOf(node),
      confidence: confidenceOf(silent),
      summary: `node ${name} is not ready, so no kubelet confirms that the pod has stopped`,
      forecast: `node ${name} is not ready, so no kubelet confirms that its pods have stopped`,
      evidence: [ready ? `the node has ${quote(formatCondition(ready))}` : "the node has never reported"],
      remedy: `Bring the node back or, once you are sure that the machine is off: ${taint}`,
    };
    return lacks(problem, { liftedBy: node, hazard: ready && "NodeLost" });
  });
  return { ...hold };
}
