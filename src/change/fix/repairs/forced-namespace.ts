import { controllerOf } from "../../../graph/controllers/find.ts";
import type { Graph } from "../../../model/graph.ts";
import { isAutoCreated, NAMESPACE } from "../../../model/kinds.ts";
import { perKey } from "../../../model/memo.ts";
import { isTerminating, refOf, type KubeObject } from "../../../model/object.ts";
import { sweptFrom } from "../../../model/ownership.ts";
import { retain, volumesAtStake } from "../data.ts";
import { create, remove, touch, type RepairWrite, type Repair, type RepairStep } from "../step.ts";
import { listObjects } from "./namespace-finalizers.ts";

/** An annotation on a namespace that `fix` created only to delete it properly. It lets a later run finish that. */
const RECREATED = "lastrites.dev/recreated";

const MAKES_PODS = ["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "ReplicationController", "Job", "CronJob"];

const planned = perKey<RepairStep[]>();

export const recreateNamespace: Repair = (graph, { object, culprit }) => {
  const steps = planned(graph, culprit.name, () => {
    const left = sweptFrom(graph, culprit.name);
    const workloads = left.filter((one) => MAKES_PODS.includes(one.kind) && !isTerminating(one));
    const recreate: RepairStep = {
      action: "RecreateNamespace",
      summary: "Create the namespace again, so that what it left behind can be updated",
      cost:
        workloads.length > 0
          ? `${listObjects(workloads)} can start pods again, in a namespace without its former labels`
          : "nothing: it stays until it is deleted properly",
      force: workloads.length > 0,
      changes: [create({ ...NAMESPACE, metadata: { name: culprit.name, annotations: { [RECREATED]: "true" } } })],
    };
    return [recreate, ...deleteAgain(graph, left, { object: culprit, verb: "delete", propagation: "Background" })];
  });
  const served = (isTerminating(object) ? (object.metadata.finalizers ?? []) : []).filter(
    (finalizer) => controllerOf(graph, object, finalizer).state === "running",
  );
  const wake: RepairStep = {
    action: "WakeController",
    summary: "Set an annotation, so that its controller tries again",
    cost: "nothing: it does its cleanup",
    force: false,
    changes: [touch(graph, object)],
    waits: served.map((finalizer) => ({ object: refOf(object), finalizer })),
    brief: true,
  };
  return served.length > 0 ? [...steps, wake] : steps;
};

function deleteAgain(graph: Graph, left: KubeObject[], change: RepairWrite): RepairStep[] {
  const live = left.filter((one) => !isTerminating(one) && !isAutoCreated(refOf(one)));
  return [
    // A live claim may have been in use ever since, and a terminating one goes as soon as the namespace is back.
    ...volumesAtStake(graph, left).map(retain),
    {
      action: "DeleteNamespace",
      summary: "Delete the namespace properly, so that its next user inherits nothing",
      cost:
        live.length > 0
          ? `what is left in it is deleted: ${listObjects(live)}`
          : "whatever is in it by then is deleted",
      force: true,
      changes: [change],
    },
  ];
}

/** The namespace of this name, if `fix` created it and nobody has put a new object in it since. */
export function recreatedNamespace(graph: Graph, name: string | undefined): KubeObject | undefined {
  const namespace = name ? graph.find({ ...NAMESPACE, name }) : undefined;
  if (!namespace?.metadata.annotations?.[RECREATED]) return undefined;
  const isNewObject = (one: KubeObject) =>
    one.metadata.creationTimestamp! > namespace.metadata.creationTimestamp! &&
    !one.metadata.ownerReferences &&
    !isAutoCreated(refOf(one)) &&
    !["Endpoints", "Lease"].includes(one.kind);
  return sweptFrom(graph, namespace.metadata.name).some(isNewObject) ? undefined : namespace;
}

/** A cleanup that is under way may need the other leftovers, so the namespace goes last. */
export function finishRecreated(graph: Graph, namespace: KubeObject, released: Set<string>): (RepairStep | string)[] {
  const left = sweptFrom(graph, namespace.metadata.name);
  const busy = left.filter((one) => isTerminating(one) && one.metadata.finalizers && !released.has(one.metadata.uid));
  if (busy.length > 0) return [`it is deleted again only after ${listObjects(busy)}, whose cleanup may need the rest`];
  return deleteAgain(graph, left, remove(namespace));
}
