// A namespace deletes its contents in no useful order, so a need in the object's own namespace can go before the object.
import { controllerOf } from "../../graph/controllers/find.ts";
import type { Hold, Needs } from "../../graph/edges.ts";
import { isHeldByOthers } from "../../graph/finalizers.ts";
import type { Hazard } from "../../graph/hazards/hazard.ts";
import { isKeptFor, blocksNamespaceDelete, safeguard } from "../../graph/hazards/rules.ts";
import { namespaceCalled } from "../../graph/rules.ts";
import { canBeDeleted } from "../../graph/sources/undeletable.ts";
import type { Graph } from "../../model/graph.ts";
import { describe, describeSome, groupKind, refOf, type KubeObject } from "../../model/object.ts";
import { seesRbac } from "../../model/rbac.ts";
import { sweepsPodsFirst } from "../../model/snapshot.ts";

export function needsInNamespace(graph: Graph, object: KubeObject, holds: readonly Hold[]): Hazard[] {
  const { namespace } = object.metadata;
  const needed = holds.filter((hold) => hold.type === "needs" && hold.role !== undefined) as Needs[];
  if (needed.length === 0 || !canBeDeleted(namespace)) return [];

  /**
   * If deleting the namespace breaks every way of meeting the need, the objects that it deletes from the first way.
   * A held object is safe unless it runs the controller, because no finalizer keeps a pod running.
   */
  const sweptParts = ({ ways, role }: Needs) => {
    const isSwept = (part: KubeObject) =>
      part.metadata.namespace === namespace &&
      (role === "controller" || (!isKeptFor(graph, part, object) && !isHeldByOthers(part)));
    return ways.length > 0 && ways.every((way) => way.some(isSwept)) ? ways[0]!.filter(isSwept) : undefined;
  };
  const reported = new Set<KubeObject>();
  return needed.flatMap((need): Hazard | [] => {
    const parts = sweptParts(need);
    if (!parts || blocksNamespaceDelete(graph, object)) return [];
    if (need.role !== "credentials") return controllerHazard(graph, object, namespace, need, parts);
    // Several finalizers of one object can need the same credentials.
    if (reported.has(parts[0]!)) return [];
    reported.add(parts[0]!);
    return credentialsHazard(object, namespace, need, parts[0]!);
  });
}

function controllerHazard(
  graph: Graph,
  object: KubeObject,
  namespace: string,
  { role, finalizer = "" }: Needs,
  parts: KubeObject[],
): Hazard | [] {
  const { name, confidence, workload } = controllerOf(graph, object, finalizer);
  if (role === "controller") {
    const order = sweepsPodsFirst(graph.snapshot) ? "will hang: its pods go first" : "can hang: its pods may go first";
    return {
      code: "ControllerInNamespace",
      object,
      related: [refOf(workload!)],
      confidence: sweepsPodsFirst(graph.snapshot) ? confidence : "likely",
      message: `deleting namespace ${namespace} ${order}, and with them ${name}, which has to remove the finalizer ${finalizer}`,
      remedy: `Keep such objects out of the namespace where ${name} runs, or delete them before the namespace, as "lastrites delete" does.`,
      safeguards: safeguard(namespaceCalled(graph, namespace), object, "Refuse"),
    };
  }
  // No finding if the controller is in this namespace too, or if a binding outside the namespace may be unread.
  if (workload!.metadata.namespace === namespace || (graph.snapshot.origin === "cluster" && !seesRbac(graph)))
    return [];
  return {
    code: "RightsInNamespace",
    object,
    related: [workload!, ...parts].map(refOf),
    confidence,
    likeness: `${finalizer} ${name}`,
    message: `deleting namespace ${namespace} will hang: it takes ${describeSome(parts)}, without which ${name} may not remove the finalizer ${finalizer}`,
    remedy: `Keep the right until such objects are gone, with a DeletionRule, or give it to ${name} with a ClusterRoleBinding.`,
    safeguards: parts.flatMap((part) => safeguard(part, object, "Wait")),
  };
}

function credentialsHazard(object: KubeObject, namespace: string, { field }: Needs, credentials: KubeObject): Hazard {
  // A rule can match only on a plain path.
  const matchable = field !== undefined && /^[\w.[\]*]+$/.test(field);
  return {
    code: "CredentialsInNamespace",
    object,
    related: [refOf(credentials)],
    confidence: "likely",
    likeness: `${groupKind(object)} ${field}`,
    message: `deleting namespace ${namespace} can hang: it takes ${describe(credentials)} at once, which ${field ? `${field} names and ` : ""}its cleanup may need`,
    remedy: `Keep the ${credentials.kind} until such objects are gone, with a DeletionRule, or delete them before the namespace.`,
    safeguards: matchable ? safeguard(credentials, object, "Wait", { fields: { [field]: "$(name)" } }) : [],
  };
}
