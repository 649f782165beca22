import { isSameProduct } from "../../model/conventions.ts";
import type { Graph } from "../../model/graph.ts";
import { groupKind, hasFinalizer, refOf } from "../../model/object.ts";
import { ownersOf } from "../../model/ownership.ts";
import { childAt } from "../../model/path.ts";
import { aboutFinalizer, isGuard, isHosted } from "../finalizers.ts";
import { foreignFinalizersIn } from "./finalized.ts";
import type { Hazard } from "./hazard.ts";

/** Kinds that have no counterpart outside the cluster, so that deleting the object is all the cleanup needed. */
const KINDS_WITHOUT_CLEANUP = new Set(
  `ConfigMap Secret Service ServiceAccount Deployment.apps StatefulSet.apps DaemonSet.apps ReplicaSet.apps CronJob.batch
   Role.rbac.authorization.k8s.io RoleBinding.rbac.authorization.k8s.io ClusterRole.rbac.authorization.k8s.io
   ClusterRoleBinding.rbac.authorization.k8s.io HorizontalPodAutoscaler.autoscaling PodDisruptionBudget.policy
   NetworkPolicy.networking.k8s.io`.split(/\s+/),
);

const domainOf = (name: string) => name.split("/")[0]!;

/** An operator has put its finalizer on children that the collector would remove by itself. */
export function* needlessFinalizer(graph: Graph): Generator<Hazard> {
  for (const { object, finalizer, controller } of foreignFinalizersIn(graph)) {
    if (
      !KINDS_WITHOUT_CLEANUP.has(groupKind(object)) ||
      aboutFinalizer(graph, object, finalizer) ||
      isGuard(graph, object, finalizer) ||
      isHosted(finalizer)
    )
      continue;
    if (childAt(childAt(object, "spec"), "type") === "LoadBalancer") continue;
    const owner = ownersOf(graph, object).flatMap((one) =>
      one.state === "solid" || one.state === "waiting" ? one.owner : [],
    )[0];
    if (!owner) continue;
    // A third party's finalizer, such as a replicator's, does work that the collector would not.
    const isFromOwnersOperator =
      hasFinalizer(owner, finalizer) || isSameProduct(domainOf(finalizer), domainOf(owner.apiVersion));
    if (!isFromOwnersOperator && (controller.state === "running" || controller.state === "outside")) continue;
    yield {
      code: "NeedlessFinalizer",
      object,
      related: [refOf(owner)],
      confidence: "likely",
      message: `the garbage collector would remove it after its owner, a ${owner.kind}, but the finalizer ${finalizer} holds it until a controller steps in`,
      remedy:
        "Change the controller to rely on the ownerReference, and to take this finalizer off the children that have it.",
    };
  }
}
