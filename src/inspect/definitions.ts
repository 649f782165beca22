import type { Graph } from "../model/graph.ts";
import { CRD, resourceName } from "../model/kinds.ts";
import type { Kind, KubeObject } from "../model/object.ts";

/** The CustomResourceDefinition of a kind, if it has one that was read. */
export function definitionOf(graph: Graph, kind: Kind): KubeObject | undefined {
  const resource = graph.resource(kind);
  return resource && graph.find({ ...CRD, name: resourceName(resource) });
}
