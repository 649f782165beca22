import type { Graph } from "../../model/graph.ts";
import { finalizerManagers, type KubeObject } from "../../model/object.ts";
import { isVolume } from "../../model/volumes.ts";
import { aboutFinalizer, isHosted, removerOf } from "../finalizers.ts";
import { since } from "../timing.ts";
import type { Controller } from "./find.ts";

const RECENT_MS = 10 * 60_000;

/** Whether the controller probably runs where no workload shows it: at the cluster's provider, or on a laptop. */
export function runsOutOfSight(graph: Graph, object: KubeObject, finalizer: string): boolean {
  const writers = finalizerManagers(object, finalizer);
  const wroteStatus = object.metadata.managedFields?.some(
    ({ manager = "", subresource, time }) =>
      subresource === "status" && writers.includes(manager) && since(graph, time) < RECENT_MS,
  );
  return isHosted(finalizer) || Boolean(wroteStatus);
}

/** Our operator can run anywhere and leave no trace, and a managed cluster hides its storage drivers. */
export function isExpectedToRun(graph: Graph, object: KubeObject, finalizer: string, controller: Controller): boolean {
  if (removerOf(graph, object, finalizer) === "lastrites") return !controller.workload && !controller.account;
  return controller.state === "unknown" && isVolume(object) && aboutFinalizer(graph, object, finalizer) !== undefined;
}
