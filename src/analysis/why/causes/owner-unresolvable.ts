import type { Graph } from "../../../model/graph.ts";
import { describe, refOf, type KubeObject } from "../../../model/object.ts";
import { ownersOf } from "../../../model/ownership.ts";
import { kubectl, type Finding } from "../finding.ts";
import { apiOfOwner } from "./api-unavailable.ts";

/** One ownerReference that the collector cannot look up makes it leave the dependent alone, whatever its owners do. */
export function ownerUnresolvable(graph: Graph, object: KubeObject): Finding[] {
  return ownersOf(graph, object).flatMap((ownership): Finding[] => {
    const { reference } = ownership;
    if (ownership.state === "unknown") return apiOfOwner(graph, object, reference.apiVersion);
    if (ownership.state !== "unresolvable") return [];
    const served = graph.resource(reference)?.apiVersion;
    const remove = kubectl(graph, "delete", object);
    const [problem, remedy] = {
      "namespaced-owner": [
        `it is cluster-scoped and names a namespaced ${reference.kind} as its owner`,
        `Give it a cluster-scoped owner such as the Namespace or, if it is no longer needed: ${remove}`,
      ],
      "unserved-version": [
        `it names its owner in ${reference.apiVersion}, which is no longer served`,
        `Change the apiVersion in its ownerReference to ${served}.`,
      ],
      "unserved-kind": [
        `it names an owner of kind ${reference.kind} (${reference.apiVersion}), which is not served`,
        `Install that kind again, take the ownerReference out or, if it is no longer needed: ${remove}`,
      ],
    }[ownership.problem];
    const owner = ownership.owner ? describe(ownership.owner) : `${reference.kind} ${reference.name}`;
    const vanished = graph.isComplete(reference, object.metadata.namespace);
    const grants = object.kind === "ClusterRoleBinding" && reference.kind === "ServiceAccount";
    return [
      {
        code: "OwnerUnresolvable",
        object,
        culprit: refOf(object),
        reference,
        confidence: "certain",
        summary: `the garbage collector will never delete it: ${problem}`,
        evidence: [
          `its ownerReference names ${owner}${ownership.owner ? "" : vanished ? ", which no longer exists" : ""}`,
          ...(grants ? ["whoever next creates the ServiceAccount that it binds inherits its rights"] : []),
        ],
        remedy: remedy!,
      },
    ];
  });
}
