import { backendOf, POLICY, VALIDATING_WEBHOOKS, type Gate } from "../model/admission.ts";
import type { Graph } from "../model/graph.ts";
import { isNamespace } from "../model/kinds.ts";
import { FOREGROUND_FINALIZER, ORPHAN_FINALIZER } from "../model/marks.ts";
import { hasFinalizer, isTerminating, type KubeObject } from "../model/object.ts";
import { blockingDependents, isCollectable, ownersOf, sweptFrom } from "../model/ownership.ts";
import { updatedFinalizers } from "../model/propagation.ts";
import type { ProbeRequest } from "../model/snapshot.ts";
import { collectorWrite } from "./sources/garbage-collector.ts";
import { awaitsKubelet } from "./sources/kubelet.ts";
import { hasSweepFailed } from "./sources/namespace-sweep.ts";
import { CONTROLLER_PATIENCE_MS, since, terminatingNamespace } from "./timing.ts";

/** The writes that Kubernetes or a controller is already trying to make for this object. A dry run may repeat these. */
export function dueWrites(graph: Graph, object: KubeObject): ProbeRequest[] {
  const remove = (one: KubeObject): ProbeRequest => ({ object: one, operation: "delete" });
  const update = (one: KubeObject): ProbeRequest => ({ object: one, operation: "update" });
  const isLive = (one: KubeObject) => !isTerminating(one);

  if (isLive(object)) {
    const owners = ownersOf(graph, object);
    const abandoned = owners.length > 0 && owners.every(({ state }) => state === "absent" || state === "waiting");
    return abandoned || hasSweepFailed(terminatingNamespace(graph, object.metadata.namespace)) ? [remove(object)] : [];
  }
  const blockers = hasFinalizer(object, FOREGROUND_FINALIZER) ? blockingDependents(graph, object).filter(isLive) : [];
  const orphans = hasFinalizer(object, ORPHAN_FINALIZER)
    ? graph.dependents(object.metadata.uid).filter(isCollectable)
    : [];
  const stopped = awaitsKubelet(object) && since(graph, object.metadata.deletionTimestamp) > CONTROLLER_PATIENCE_MS;
  const unswept = isNamespace(object) && hasSweepFailed(object) ? sweptFrom(graph, object.metadata.name) : [];
  return [
    ...updatedFinalizers(object).map((finalizer) => ({ ...update(object), finalizer })),
    ...(stopped ? [remove(object)] : []),
    ...unswept.filter(isLive).map(remove),
    ...blockers.filter((dependent) => collectorWrite(graph, dependent) === "DELETE").map(remove),
    ...orphans.filter(isTerminating).map(update),
  ];
}

/** Whether only a dry run can tell how admission answers a write that must pass these gates. */
export function isAnswerOpen(graph: Graph, gates: readonly Gate[]): boolean {
  if (gates.length === 0) return !graph.isComplete(VALIDATING_WEBHOOKS) || !graph.isComplete(POLICY);
  return !gates.some((gate) => refusesForCertain(graph, gate));
}

/** A webhook that fails closed and has no Service refuses every request, and the server asks no gate after it. */
function refusesForCertain(graph: Graph, gate: Gate): boolean {
  if (gate.type !== "webhook" || !gate.failsClosed || gate.conditional || !gate.service) return false;
  return backendOf(graph, gate.service).state === "no-service";
}
