import type { Graph } from "../../model/graph.ts";
import { isCrd } from "../../model/kinds.ts";
import type { Hazard } from "./hazard.ts";
import { ownerRef, ownerReferencesIn } from "./owner-references.ts";

/** Objects that are owned by a CRD. Usually an instance of the CRD was meant to be the owner. */
export function* crdAsOwner(graph: Graph): Generator<Hazard> {
  for (const { object, reference } of ownerReferencesIn(graph)) {
    if (!isCrd(reference)) continue;
    yield {
      code: "CRDAsOwner",
      object,
      related: [ownerRef(reference, graph.byUid(reference.uid))],
      message: `its owner is the CustomResourceDefinition ${reference.name}, not an instance: it stays when any instance is deleted, and goes with the CRD even under --cascade=orphan`,
      remedy: "Make the instance that it belongs to its owner, or remove the ownerReference.",
    };
  }
}
