import type { Graph } from "../../model/graph.ts";
import { IMMORTAL_NAMESPACES } from "../../model/kinds.ts";
import { knownFinalizer, soundsLikeGuard } from "../../model/known-finalizers.ts";
import { perGraph } from "../../model/memo.ts";
import { finalizerManagers, type KubeObject } from "../../model/object.ts";
import { finalizersOwned } from "../../model/rules/coverage.ts";
import { controllerOf, type Controller } from "../../graph/controllers/find.ts";
import { rulesOn } from "./rules.ts";

/** One finalizer on one object, and who has to remove it. */
export interface Finalized {
  object: KubeObject;
  finalizer: string;
  controller: Controller;
}

const OURS = /^([^/]*\.)?lastrites\.dev\//;

/** Providers and distributions run these controllers beside the API server, where no workload shows them. */
const HOSTED =
  /^([^/]*\.)?(gke\.io|gke\.networking\.io|cloud\.google\.com|eks\.amazonaws\.com|k8s\.aws|cattle\.io|openshift\.io)(\/|$)/;

export const isHosted = (finalizer: string) => HOSTED.test(finalizer);

/** Whether the finalizer is there to keep its object for others, and not to clean up after it. */
export function isGuard(finalizer: string): boolean {
  const known = knownFinalizer(finalizer);
  return known ? known.role === "guard" : soundsLikeGuard(finalizer);
}

/** Every finalizer that is neither Kubernetes' own nor ours. */
export const finalizedIn = perGraph((graph): Finalized[] =>
  graph.snapshot.objects.flatMap((object) =>
    [...new Set(object.metadata.finalizers)]
      .filter((finalizer) => knownFinalizer(finalizer)?.runs !== "builtin" && !isOurs(graph, object, finalizer))
      .map((finalizer) => ({ object, finalizer, controller: controllerOf(graph, object, finalizer) })),
  ),
);

function isOurs(graph: Graph, object: KubeObject, finalizer: string): boolean {
  return (
    OURS.test(finalizer) ||
    rulesOn(graph, object).some(({ rule, view }) => {
      const owned = rule.finalizer === finalizer && finalizersOwned(rule, object, view);
      return Array.isArray(owned) && owned.includes(finalizer);
    })
  );
}

const RECENT = 10 * 60_000;

/** A controller that runs outside the cluster, as in development, shows itself only by the status that it writes. */
export function reportsStatus(graph: Graph, { object, finalizer }: Finalized): boolean {
  const writers = finalizerManagers(object, finalizer);
  const now = Date.parse(graph.snapshot.takenAt);
  return (object.metadata.managedFields ?? []).some(
    ({ manager = "", subresource, time = "" }) =>
      subresource === "status" && writers.includes(manager) && now - Date.parse(time) < RECENT,
  );
}

export function canBeDeleted(namespace: string | undefined): namespace is string {
  return Boolean(namespace) && !IMMORTAL_NAMESPACES.includes(namespace!);
}

/** Whether some controller keeps this object with a finalizer of its own, as many do for their rights and Secrets. */
export function isHeldByOthers({ metadata }: KubeObject): boolean {
  return metadata.finalizers?.some((name) => !OURS.test(name) && knownFinalizer(name)?.runs !== "builtin") ?? false;
}
