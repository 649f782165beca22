// What `why` needs to know about a namespace that it is asked about.
import type { Graph } from "../model/graph.ts";
import { isNamespace, namespaceRef } from "../model/kinds.ts";
import { isTerminating, type KubeObject, type Ref } from "../model/object.ts";
import { sweptFrom } from "../model/ownership.ts";

/** The Namespace that a question about everything in one namespace is about. Undefined for the whole cluster. */
export function containerOf({ namespace }: { namespace?: string }): Ref | undefined {
  return namespace ? namespaceRef(namespace) : undefined;
}

/** The terminating objects of one namespace, including the Namespace itself, or of the whole cluster. */
export function terminatingIn(graph: Graph, { namespace }: { namespace?: string }): KubeObject[] {
  if (!namespace) return graph.snapshot.objects.filter(isTerminating);
  return [graph.find(namespaceRef(namespace)) ?? [], graph.contents(namespace)].flat().filter(isTerminating);
}

/** The terminating objects inside a Namespace that is gone or unreadable. Empty for any other kind. */
export function terminatingInside(graph: Graph, ref: Ref): KubeObject[] {
  return isNamespace(ref) ? terminatingIn(graph, { namespace: ref.name }) : [];
}

/** The objects that the deletion of a Namespace has still to remove. Empty for any other kind. */
export function contentsLeftIn(graph: Graph, ref: Ref): KubeObject[] {
  return isNamespace(ref) ? sweptFrom(graph, ref.name) : [];
}
