import type { Graph } from "../../model/graph.ts";
import { describe, type KubeObject } from "../../model/object.ts";
import { ownersOf } from "../../model/ownership.ts";
import { kubectl } from "../commands.ts";
import { lacks, type Lacks } from "../edges.ts";
import { apiOfOwner } from "../sources/aggregated-api.ts";

/** If the collector cannot look up one of a dependent's owners, it never deletes the dependent, whatever the other owners do. */
export function unresolvableOwners(graph: Graph, object: KubeObject): Lacks[] {
  return ownersOf(graph, object).flatMap((ownership) => {
    const { reference } = ownership;
    if (ownership.state === "unknown") return apiOfOwner(graph, reference.apiVersion);
    if (ownership.state !== "unresolvable") return [];
    const remove = kubectl(graph, "delete", object);
    const { fault, remedy } = {
      "namespaced-owner": {
        fault: `it is cluster-scoped and names a namespaced ${reference.kind} as its owner`,
        remedy: `Give it a cluster-scoped owner such as the Namespace or, if it is no longer needed: ${remove}`,
      },
      "unserved-version": {
        fault: `it names its owner in ${reference.apiVersion}, which is no longer served`,
        remedy: `Change the apiVersion in its ownerReference to ${graph.resource(reference)?.apiVersion}.`,
      },
      "unserved-kind": {
        fault: `it names an owner of kind ${reference.kind} (${reference.apiVersion}), which is not served`,
        remedy: `Install that kind again, take the ownerReference out or, if it is no longer needed: ${remove}`,
      },
    }[ownership.problem];
    const owner = ownership.owner ? describe(ownership.owner) : `${reference.kind} ${reference.name}`;
    const vanished = !ownership.owner && graph.isComplete(reference, object.metadata.namespace);
    const grants = object.kind === "ClusterRoleBinding" && reference.kind === "ServiceAccount";
    return lacks({
      code: "OwnerUnresolvable",
      reference,
      summary: `the garbage collector will never delete it: ${fault}`,
      forecast: "waits for a dependent that the collector leaves alone, since it cannot look up one of its owners",
      evidence: [
        `its ownerReference names ${owner}${vanished ? ", which no longer exists" : ""}`,
        ...(grants ? ["whoever next creates the ServiceAccount that it binds inherits its rights"] : []),
      ],
      remedy,
    });
  });
}
