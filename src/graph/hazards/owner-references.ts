import { perGraph } from "../../model/memo.ts";
import { refOf, type KubeObject, type OwnerReference, type Ref } from "../../model/object.ts";
import { isCollectable, ownersOf } from "../../model/ownership.ts";

/** Every ownerReference that the collector reads, with its object and the way in which the collector resolves it. */
export const ownerReferencesIn = perGraph((graph) =>
  graph.snapshot.objects
    .filter((object) => object.metadata.ownerReferences && isCollectable(object))
    .flatMap((object) => ownersOf(graph, object).map((ownership) => ({ ...ownership, object }))),
);

export function ownerRef({ apiVersion, kind, name }: OwnerReference, owner?: KubeObject): Ref {
  return owner ? refOf(owner) : { apiVersion, kind, name };
}
