import { conditionOf } from "../../../model/conditions.ts";
import { append, type Graph } from "../../../model/graph.ts";
import { describe, isTerminating, refOf, type KubeObject } from "../../../model/object.ts";
import { POD, isFinished } from "../../../model/volumes.ts";
import { sample } from "../../../model/words.ts";
import { NODE } from "../../../model/workloads.ts";
import { kubectl } from "../../why/finding.ts";
import type { Hazard } from "../hazard.ts";

/** Only a kubelet ends a pod's deletion, and a namespace deletes nothing else while it has a pod. */
export function* nodeLost(graph: Graph): Generator<Hazard> {
  const podsByNode = new Map<string, KubeObject[]>();
  for (const pod of graph.ofKind(POD))
    if (!isFinished(pod) || isTerminating(pod)) append(podsByNode, pod.spec?.nodeName ?? "", pod);
  for (const object of graph.ofKind(NODE)) {
    // A kubelet that reports Ready=False is there to stop its pods.
    const pods = conditionOf(object, "Ready")?.status === "Unknown" && podsByNode.get(object.metadata.name);
    if (!pods) continue;
    const taint = kubectl(graph, "taint", object, "node.kubernetes.io/out-of-service=nodeshutdown:NoExecute");
    yield {
      code: "NodeLost",
      object,
      related: pods.map(refOf),
      likeness: "",
      message: `its kubelet is silent, so deleting ${sample(pods.map(describe))} will hang, and with a pod its whole namespace`,
      remedy: `Bring the node back or, once you are sure that the machine is off: ${taint}`,
    };
  }
}
