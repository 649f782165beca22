import { conditionOf, formatCondition } from "../../../model/conditions.ts";
import type { Graph } from "../../../model/graph.ts";
import { refOf, type KubeObject } from "../../../model/object.ts";
import { isFinished, isPod, type Pod } from "../../../model/volumes.ts";
import { duration } from "../../../model/words.ts";
import { isOutOfService, isReady, NODE, OUT_OF_SERVICE } from "../../../model/workloads.ts";
import { kubectl, PATIENCE, quote, since, type Finding } from "../finding.ts";
import { errorsReportedOn } from "../reports.ts";
import { refusalsOf } from "./admission.ts";
import { inProgress } from "./in-progress.ts";
import { unreadable } from "./unreadable.ts";

const FORCING = "if its containers still run, a replacement can end up writing to the same volume";

/** A pod on a node stays until the kubelet confirms that it has stopped, by deleting it with no grace period. */
export function awaitsKubelet(object: KubeObject): object is Pod {
  return isPod(object) && Boolean(object.spec?.nodeName) && object.metadata.deletionGracePeriodSeconds !== 0;
}

export function podHolds(graph: Graph, pod: KubeObject): Finding[] {
  if (!awaitsKubelet(pod)) return [];
  const name = pod.spec?.nodeName ?? "";
  const node = graph.find({ ...NODE, name });
  const overdue = since(graph, pod.metadata.deletionTimestamp);
  const grace =
    overdue > 0 ? `its grace period ended ${duration(overdue)} ago` : `its grace period ends in ${duration(-overdue)}`;
  const base = { object: pod, ...(!isFinished(pod) && { forcing: FORCING }) };

  if (!node && graph.isComplete(NODE)) {
    return [
      {
        ...base,
        code: "NodeMissing",
        culprit: { ...NODE, name },
        confidence: "certain",
        summary: `node ${name} no longer exists, so no kubelet will confirm that the pod has stopped`,
        evidence: [grace],
        remedy: `Kubernetes removes such pods within about a minute. If it does not, and the machine is off: ${kubectl(graph, "delete", pod, "--force")}`,
      },
    ];
  }
  if (node && !isReady(node)) {
    const ready = conditionOf(node, "Ready");
    if (isOutOfService(node) && overdue < 4 * PATIENCE) {
      return [inProgress(pod, `node ${name} is marked out of service, so Kubernetes is about to remove the pod`)];
    }
    return [
      {
        ...base,
        code: "NodeLost",
        culprit: refOf(node),
        confidence: overdue > 0 ? "certain" : "likely",
        summary: `node ${name} is not ready, so no kubelet confirms that the pod has stopped`,
        evidence: [ready ? `the node has ${quote(formatCondition(ready))}` : "the node has never reported", grace],
        remedy: `Bring the node back or, once you are sure that the machine is off: ${kubectl(graph, "taint", node, `${OUT_OF_SERVICE}=nodeshutdown:NoExecute`)}`,
      },
    ];
  }
  if (!(overdue > PATIENCE)) return [inProgress(pod, "its containers are shutting down", grace)];
  const refusals = refusalsOf(graph, pod, "DELETE");
  if (refusals.length > 0) return refusals;
  if (!node) return [unreadable(graph, pod, `node ${name}`, grace)];
  return [
    {
      ...base,
      code: "PodNotStopping",
      culprit: refOf(node),
      confidence: "likely",
      summary: `the kubelet on ${name} is up, but has not managed to stop the pod`,
      evidence: [grace, ...errorsReportedOn(graph, pod).slice(0, 2).map(quote)],
      remedy: `Read the kubelet's log on ${name}: look for a container that will not die, or a volume that will not unmount.`,
    },
  ];
}
