import { terminatingNamespace } from "../../../graph/timing.ts";
import { conditionsOf } from "../../../model/conditions.ts";
import type { Graph } from "../../../model/graph.ts";
import { isNamespace } from "../../../model/kinds.ts";
import { FOREGROUND_FINALIZER, ORPHAN_FINALIZER } from "../../../model/marks.ts";
import { isTerminating, type KubeObject } from "../../../model/object.ts";
import { isCollectable, ownersOf } from "../../../model/ownership.ts";
import { mayHoldData, irreplaceableTakenWith } from "../data.ts";
import { edit, remove, swap, touch, type Repair, type RepairStep } from "../step.ts";
import { finalizerRemovalStep } from "./skip.ts";

export function wakeNamespace(graph: Graph, namespace: KubeObject): RepairStep {
  return {
    action: "WakeNamespace",
    summary: "Set an annotation, so that the namespace controller tries again now",
    cost: "nothing",
    force: false,
    optional: true,
    changes: [touch(graph, namespace)],
  };
}

/** After an error the namespace controller waits up to a minute. While it only waits for finalizers, it polls. */
export function isBackingOff(namespace: KubeObject): boolean {
  return conditionsOf(namespace).some(({ type, status }) => type.endsWith("Failure") && status === "True");
}

export const retrySweep: Repair = (graph, { object }) => [
  ...(isNamespace(object) ? [wakeNamespace(graph, object)] : []),
  "the error is not one that a change to the cluster's objects is known to mend",
];

/** The collector backs off for up to 17 minutes and cannot be woken, so this makes the writes that it is due to make. */
export const actForKubernetes: Repair = (graph, { object, finalizer }) => {
  const namespace = isNamespace(object) ? object : terminatingNamespace(graph, object.metadata.namespace);
  if (namespace && !finalizer) return [wakeNamespace(graph, namespace)];

  const owners = isTerminating(object) ? [] : ownersOf(graph, object);
  // An owner that is absent may only be newer than our list of its kind. An owner that waits has been seen.
  if (owners.length > 0 && owners.every(({ state }) => state === "waiting")) {
    if (irreplaceableTakenWith(graph, object)) return ["deleting it could lose data, so that is left to the collector"];
    return [
      {
        action: "DeleteDependent",
        summary: "Delete the dependent, as the collector would once it stops backing off",
        cost: "nothing that the foreground deletion of its owner did not ask for",
        force: mayHoldData(graph, object),
        changes: [remove(object, graph.dependents(object.metadata.uid).length > 0 ? "Foreground" : "Background")],
      },
    ];
  }
  if ((finalizer === FOREGROUND_FINALIZER || finalizer === ORPHAN_FINALIZER) && graph.snapshot.unread.length === 0) {
    const dependents = graph.dependents(object.metadata.uid).filter(isCollectable);
    const cost = "no dependent is left by then, but one that is being made just now would be missed";
    const finish = finalizerRemovalStep(object, finalizer, cost);
    if (dependents.length === 0) return [finish];
    if (finalizer === ORPHAN_FINALIZER)
      return [...dependents.map((dependent) => dropOwnerReference(dependent, object)), finish];
  }
  return ["only Kubernetes can take the next step, and no harmless change hurries it"];
};

function dropOwnerReference(dependent: KubeObject, owner: KubeObject): RepairStep {
  const { ownerReferences = [] } = dependent.metadata;
  const others = ownerReferences.filter(({ uid }) => uid !== owner.metadata.uid);
  return {
    action: "MendReference",
    summary: "Drop the ownerReference, as the collector would once it stops backing off",
    cost: "nothing that orphaning them did not ask for",
    force: false,
    changes: [edit(dependent, ...swap("/metadata/ownerReferences", ownerReferences, others))],
  };
}
