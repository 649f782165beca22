// How long a deletion has taken, and when waiting becomes a fault. "Now" is the time of the snapshot.
import { definitionOf } from "../model/definitions.ts";
import type { Graph } from "../model/graph.ts";
import { NAMESPACE } from "../model/kinds.ts";
import { isTerminating, type KubeObject } from "../model/object.ts";
import { duration } from "../model/words.ts";
import { kubectl } from "./commands.ts";
import type { Problem } from "./problem.ts";

/** How long a working controller may take before its silence counts as a fault. */
export const CONTROLLER_PATIENCE_MS = 30_000;

/** Kubernetes' own loops retry a failure at most a minute later, and learn of a new kind within half a minute. */
const KUBERNETES_PATIENCE_MS = 90_000;

/** A controller of Kubernetes makes a write well within this time, unless the write is refused. */
export const REACTION_MS = 5000;

export const COLLECTOR = "the garbage collector";

export function since(graph: Graph, time: string | undefined): number {
  return Date.parse(graph.snapshot.takenAt) - Date.parse(time ?? "");
}

/** When the DELETE came. A pod's deletionTimestamp is the end of its grace period. */
export function deletedAt({ metadata }: KubeObject): number {
  return Date.parse(metadata.deletionTimestamp ?? "") - (metadata.deletionGracePeriodSeconds ?? 0) * 1000;
}

export function terminatingFor(graph: Graph, object: KubeObject): number {
  return Date.parse(graph.snapshot.takenAt) - deletedAt(object);
}

/** The namespace of this name, if it is being deleted. */
export function terminatingNamespace(graph: Graph, name: string | undefined): KubeObject | undefined {
  const namespace = name ? graph.find({ ...NAMESPACE, name }) : undefined;
  return namespace && isTerminating(namespace) ? namespace : undefined;
}

export function inProgress(summary: string, ...evidence: string[]): Problem {
  return { code: "InProgress", confidence: "likely", summary, evidence, remedy: "Nothing: give it a moment." };
}

/** Nothing stands in the way, and `actor`, a part of Kubernetes, has not acted since `trigger` was deleted. */
export function upToKubernetes(graph: Graph, object: KubeObject, actor: string, trigger = object): Problem {
  const newest = actor === COLLECTOR ? Math.min(ageOfKind(graph, object), ageOfKind(graph, trigger)) : Infinity;
  if (newest < KUBERNETES_PATIENCE_MS) {
    const evidence = `its CRD is ${duration(newest)} old, and the collector takes up to 30s to learn of a new kind`;
    return inProgress(`${actor} has not got to it yet`, evidence);
  }
  // With no deletion to count from, the object's own age is the longest that it can have been waiting.
  const waited = terminatingFor(graph, trigger) || since(graph, object.metadata.creationTimestamp);
  if (!(waited >= KUBERNETES_PATIENCE_MS)) return inProgress(`${actor} has not got to it yet`);
  return {
    code: "KubernetesBehind",
    confidence: "likely",
    summary: `nothing holds it now, but ${actor} has not acted`,
    evidence: [
      "after a failure Kubernetes waits before it tries again: up to 1m for a namespace, 17m in the collector",
    ],
    remedy:
      "If you have just removed what held it, wait. Otherwise check that kube-controller-manager is running, and read its log.",
  };
}

/** A terminating object that no edge holds. */
export function heldByNothing(graph: Graph, object: KubeObject): Problem {
  const problem = upToKubernetes(graph, object, "the API server");
  const remedy = `Delete it again: ${kubectl(graph, "delete", object)}`;
  return problem.code === "InProgress" ? problem : { ...problem, evidence: ["it has no finalizers"], remedy };
}

function ageOfKind(graph: Graph, object: KubeObject): number {
  const definition = definitionOf(graph, object);
  return definition ? since(graph, definition.metadata.creationTimestamp) : Infinity;
}
