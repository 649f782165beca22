// Pieces of text that the renderers of `why` and `fix` share.
import { argumentsFor } from "../../graph/commands.ts";
import type { Graph } from "../../model/graph.ts";
import type { Ref } from "../../model/object.ts";

/** An object as kubectl prints it, followed by its namespace unless that is `home`. */
export function nameOf(graph: Graph, ref: Ref, home?: string): string {
  return argumentsFor(graph, ref)[0] + (ref.namespace && ref.namespace !== home ? ` in ${ref.namespace}` : "");
}

/** Splits a sentence before its kubectl command, so that the command gets a line of its own and can be copied whole. */
export const withCommand = (text: string) => text.split(/(?<=:) (?=kubectl )/);
