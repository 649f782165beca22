import { API_SERVICE } from "../../model/admission.ts";
import { conditionOf } from "../../model/conditions.ts";
import type { Graph } from "../../model/graph.ts";
import { isNamespace } from "../../model/kinds.ts";
import { describe, isTerminating, refOf, type KubeObject } from "../../model/object.ts";
import { isEmptiedFirst } from "../../model/propagation.ts";
import type { Hold } from "../../graph/simulator/types.ts";
import { isFinished, isPod, type Pod } from "../../model/volumes.ts";
import { isOutOfService, isReady, NODE } from "../../model/workloads.ts";
import { apisHolding } from "../why/causes/api-unavailable.ts";
import { waysToAnswer } from "./backends.ts";

/** What has to work for an object to go, though no finalizer says so. */
export function infrastructureHolds(graph: Graph, object: KubeObject): Hold[] {
  if (isPod(object)) return kubelet(graph, object);
  return isNamespace(object) ? sweeper(graph, object) : [];
}

function kubelet(graph: Graph, pod: Pod): Hold[] {
  const name = pod.spec?.nodeName;
  if (!name || pod.metadata.deletionGracePeriodSeconds === 0 || (isFinished(pod) && !isTerminating(pod))) return [];
  // Kubernetes itself removes the pods of a node that is gone or marked out of service.
  const node = graph.find({ ...NODE, name });
  if (!node || isReady(node) || isOutOfService(node)) return [];
  const ready = conditionOf(node, "Ready");
  const explain = () => ({
    code: "NodeLost",
    summary: `node ${name} is not ready, so no kubelet confirms that its pods have stopped`,
    culprit: refOf(node),
    evidence: [ready ? `the node has Ready=${ready.status} (${ready.reason})` : "the node has never reported"],
    remedy: "Bring the node back first or, once the machine is surely off, taint it node.kubernetes.io/out-of-service.",
  });
  return [{ outlook: ready?.status === "Unknown" ? "no" : "maybe", liftedBy: node, explain }];
}

function sweeper(graph: Graph, namespace: KubeObject): Hold[] {
  if (!isEmptiedFirst(namespace)) {
    if (isTerminating(namespace) || graph.snapshot.origin === "manifests") return [];
    const explain = () => ({
      code: "NamespaceNotSwept",
      summary: "its spec.finalizers lacks kubernetes, so nothing deletes its contents or finishes it",
      remedy: "Put kubernetes back in spec.finalizers first, through the finalize subresource.",
    });
    return [{ outlook: "maybe", explain }];
  }
  const dead = apisHolding(graph, namespace).map((finding): Hold => ({
    outlook: "no",
    liftedBy: graph.find(finding.culprit),
    explain: () => finding,
  }));
  const dying = graph.ofKind(API_SERVICE).flatMap((api): Hold[] => {
    const explain = (lost: KubeObject | undefined) => ({
      code: "APIServerDeleted",
      summary: `this delete removes the server of ${describe(api)}, and no namespace can finish while an API is down`,
      culprit: refOf(api),
      evidence: lost ? [`it needs ${describe(lost)}`] : [],
      remedy: `Delete ${describe(api)} too.`,
    });
    return api.spec?.service ? [{ needs: waysToAnswer(graph, api.spec.service), liftedBy: api, explain }] : [];
  });
  return [...dead, ...dying];
}
