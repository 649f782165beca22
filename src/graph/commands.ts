import type { Graph } from "../model/graph.ts";
import { isBuiltIn, resourceName } from "../model/kinds.ts";
import { asRef, type KubeObject, type Ref } from "../model/object.ts";
import { shellCommand } from "../model/words.ts";

/** `kubectl <verb> <object> <rest>`, ready to paste. `verb` may be two words, such as `rollout restart`. */
export function kubectl(graph: Graph, verb: string, object: KubeObject | Ref, ...rest: string[]): string {
  return kubectlCommand(graph, ...verb.split(" "), ...argumentsFor(graph, asRef(object)), ...rest);
}

/** Any kubectl command, with the flags that make it reach the cluster that this graph was read from. */
export function kubectlCommand({ snapshot }: Graph, ...words: string[]): string {
  return shellCommand("kubectl", ...words, ...(snapshot.commandFlags?.connection ?? []));
}

/** How kubectl is told of an object: `queues.example.com/orders -n shop`. */
export function argumentsFor(graph: Graph, ref: Ref): string[] {
  const resource = graph.resource(ref);
  const type = resource && !isBuiltIn(ref) ? resourceName(resource) : ref.kind.toLowerCase();
  return [`${type}/${ref.name}`, ...(ref.namespace ? ["-n", ref.namespace] : [])];
}
