import { definitionOf } from "../../../model/definitions.ts";
import type { Graph } from "../../../model/graph.ts";
import { refOf, type KubeObject } from "../../../model/object.ts";
import { duration } from "../../../model/words.ts";
import { BUILTIN_PATIENCE, since, terminatingFor, type Finding } from "../finding.ts";

export function inProgress(object: KubeObject, summary: string, ...evidence: string[]): Finding {
  const remedy = "Nothing: give it a moment.";
  return { code: "InProgress", object, culprit: refOf(object), confidence: "likely", summary, evidence, remedy };
}

/** Nothing stands in the way, and a part of Kubernetes has not yet acted. It has had since `cue` began terminating. */
export function upToKubernetes(graph: Graph, object: KubeObject, actor: string, cue = object): Finding {
  const newest = Math.min(...[object, cue].map((one) => ageOfKind(graph, one)));
  if (newest < BUILTIN_PATIENCE && actor === "the garbage collector") {
    const evidence = `its CRD is ${duration(newest)} old, and the collector takes up to 30s to learn of a new kind`;
    return inProgress(object, `${actor} has not got to it yet`, evidence);
  }
  // With no deletion to count from, the object's own age is the longest that it can have been waiting.
  const waited = terminatingFor(graph, cue) || since(graph, object.metadata.creationTimestamp);
  if (!(waited >= BUILTIN_PATIENCE)) return inProgress(object, `${actor} has not got to it yet`);
  return {
    code: "KubernetesBehind",
    object,
    culprit: refOf(object),
    confidence: "likely",
    summary: `nothing holds it now, but ${actor} has not acted`,
    evidence: [
      "after a failure Kubernetes waits before it tries again: up to 1m for a namespace, 17m in the collector",
    ],
    remedy:
      "If you have just removed what held it, wait. Otherwise check that kube-controller-manager is running, and read its log.",
  };
}

function ageOfKind(graph: Graph, object: KubeObject): number {
  const definition = definitionOf(graph, object);
  return definition ? since(graph, definition.metadata.creationTimestamp) : Infinity;
}
