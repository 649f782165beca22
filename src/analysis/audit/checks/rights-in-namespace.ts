import type { Graph } from "../../../model/graph.ts";
import { describe, refOf, type KubeObject } from "../../../model/object.ts";
import { seesRbac } from "../../../model/rbac.ts";
import { sample } from "../../../model/words.ts";
import { canBeDeleted, finalizedIn, isHeldByOthers } from "../finalized.ts";
import type { Hazard } from "../hazard.ts";
import { isKeptFor, pinsNamespace, safeguard } from "../rules.ts";

/** The controller runs elsewhere, and every right that it has on the object goes with the object's namespace. */
export function* rightsInNamespace(graph: Graph): Generator<Hazard> {
  for (const { object, finalizer, controller } of finalizedIn(graph)) {
    const { namespace } = object.metadata;
    const { workload, grants, name, confidence } = controller;
    if (!canBeDeleted(namespace) || !workload || workload.metadata.namespace === namespace) continue;
    // The ClusterRoleBinding that would outlast the namespace may be among those that were not read.
    if (graph.snapshot.origin === "cluster" && !seesRbac(graph)) continue;
    const isSwept = (part: KubeObject) =>
      part.metadata.namespace === namespace && !isKeptFor(graph, part, object) && !isHeldByOthers(part);
    const swept = grants.map(({ binding, role }) => [binding, role].filter(isSwept));
    const [parts] = swept;
    if (!parts || swept.some(({ length }) => length === 0) || pinsNamespace(graph, object)) continue;
    yield {
      code: "RightsInNamespace",
      object,
      related: [workload, ...parts].map(refOf),
      confidence,
      likeness: `${finalizer} ${name}`,
      message: `deleting namespace ${namespace} will hang: it takes ${sample(parts.map(describe))}, without which ${name} may not remove the finalizer ${finalizer}`,
      remedy: `Keep the right until such objects are gone, with a DeletionRule, or give it to ${name} with a ClusterRoleBinding.`,
      safeguards: parts.flatMap((part) => safeguard(part, object, "Wait")),
    };
  }
}
