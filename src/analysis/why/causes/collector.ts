import type { Graph } from "../../../model/graph.ts";
import { isTerminating, type KubeObject } from "../../../model/object.ts";
import { blockingDependents, isCollectable, ownersOf } from "../../../model/ownership.ts";
import type { FinalizerCheck, Finding, Step } from "../finding.ts";
import { policiesSuspected, webhooksSuspected } from "./admission-untried.ts";
import { refusalsOf } from "./admission.ts";
import { conversionOf } from "./conversion.ts";
import { upToKubernetes } from "./in-progress.ts";
import { namespaceForced } from "./namespace-forced.ts";
import { ownerUnresolvable } from "./owner-unresolvable.ts";
import { undeleted } from "./undeleted.ts";
import { unreadable } from "./unreadable.ts";

const COLLECTOR = "the garbage collector";

/** What the collector does to a dependent whose owner is going: one that another owner keeps only loses a reference. */
export function collectorWrite(graph: Graph, dependent: KubeObject): "DELETE" | "UPDATE" {
  return ownersOf(graph, dependent).some(({ state }) => state === "solid") ? "UPDATE" : "DELETE";
}

/** Why the collector has not dealt with a live dependent, as it should have since `cue` was deleted. */
export function uncollected(graph: Graph, dependent: KubeObject, cue = dependent): Step[] {
  const write = collectorWrite(graph, dependent);
  const found = [
    ...ownerUnresolvable(graph, dependent),
    ...(write === "DELETE" ? undeleted(graph, dependent) : refusalsOf(graph, dependent, write)),
  ];
  if (found.length > 0) return found;
  const suspected = policiesSuspected(graph, dependent, write, cue);
  if (suspected.length > 0) return suspected;
  const idle = upToKubernetes(graph, dependent, COLLECTOR, cue);
  const unseen = ownersOf(graph, dependent).find(({ state }) => state === "unknown")?.reference;
  if (!unseen || idle.code === "InProgress") return [idle];
  const stake = `if ${unseen.apiVersion} does not serve that kind, the collector leaves this object alone`;
  return [unreadable(graph, dependent, `its owner ${unseen.kind} ${unseen.name}`, stake)];
}

/** `foregroundDeletion` stays until no dependent with `blockOwnerDeletion` is left. */
export const foreground: FinalizerCheck = (graph, owner, finalizer) => {
  if (finalizer !== "foregroundDeletion") return [];
  const steps = blockingDependents(graph, owner).flatMap((dependent): Step[] =>
    isTerminating(dependent) ? [{ on: dependent }] : uncollected(graph, dependent, owner),
  );
  return steps.length > 0 ? steps : noDependents(graph, owner);
};

/** `orphan` stays until the collector has taken its reference out of every dependent. */
export const orphaning: FinalizerCheck = (graph, owner, finalizer) => {
  if (finalizer !== "orphan") return [];
  const dependents = graph.dependents(owner.metadata.uid).filter(isCollectable);
  const steps = dependents.flatMap((dependent) => [
    ...namespaceForced(graph, dependent),
    ...conversionOf(graph, dependent),
    ...refusalsOf(graph, dependent, "UPDATE"),
    ...webhooksSuspected(graph, dependent, "UPDATE"),
  ]);
  if (steps.length > 0) return steps;
  // These are not being deleted, so no dry run may be sent for them.
  const suspected = dependents.flatMap((dependent) => policiesSuspected(graph, dependent, "UPDATE", owner));
  return suspected.length > 0 ? suspected : noDependents(graph, owner);
};

function noDependents(graph: Graph, owner: KubeObject): Finding[] {
  const idle = upToKubernetes(graph, owner, COLLECTOR);
  const blind = graph.snapshot.origin !== "cluster" || graph.snapshot.unread.length > 0;
  return [blind && idle.code !== "InProgress" ? unreadable(graph, owner, "some kinds that may depend on it") : idle];
}
