// Crossplane's kinds are defined by its users, so its profiles say what a claim deletes. A composite owns what it composed.
import type { Graph } from "../../../model/graph.ts";
import { hasFinalizer, refOf, type KubeObject, type Ref } from "../../../model/object.ts";
import { textAt } from "./deployer.ts";

/** The claim that a composite is bound to. While the claim lives, Crossplane makes a deleted composite again. */
export function claimOfComposite(graph: Graph, composite: KubeObject): Ref | undefined {
  if (!hasFinalizer(composite, "composite.apiextensions.crossplane.io")) return undefined;
  const at = (field: string) => textAt(composite, `.spec.claimRef.${field}`);
  const named = { apiVersion: at("apiVersion"), kind: at("kind"), namespace: at("namespace"), name: at("name") };
  const claim = graph.find(named);
  if (claim) return refOf(claim);
  return named.name && !graph.isComplete(named, named.namespace) ? named : undefined;
}
