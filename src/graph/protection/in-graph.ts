import type { Graph } from "../../model/graph.ts";
import { NAMESPACE } from "../../model/kinds.ts";
import { perGraph } from "../../model/memo.ts";
import type { KubeObject, Ref } from "../../model/object.ts";
import { compileProtection, protects, type Protection } from "../../model/protection/protection.ts";
import { PROTECTION, type StoredProtection } from "../../model/protection/spec.ts";
import { Unknown } from "../../model/rules/view.ts";
import { namespaceCalled } from "../rules.ts";

/** The Protections of a graph, invalid ones included. A manifest has passed no schema, and may lack even a target. */
export const protectionsIn = perGraph((graph): { object: StoredProtection; protection: Protection }[] =>
  graph
    .ofKind(PROTECTION)
    .filter(({ spec }) => spec?.target?.apiVersion && spec.target.kind)
    .map((object) => ({
      object,
      protection: compileProtection(object.metadata.name, object.spec, graph.resource(object.spec.target)?.namespaced),
    })),
);

/** Whether the object is known to be a target. Files may leave out a Namespace, which then has no label but its name. */
export function isTarget(graph: Graph, protection: Protection, object: KubeObject): boolean {
  const find = (ref: Ref) =>
    graph.snapshot.origin !== "cluster" || graph.find(ref) || graph.isComplete(NAMESPACE)
      ? namespaceCalled(graph, ref.name)
      : new Unknown(`namespace ${ref.name} was not read`);
  return protects(protection, object, { find }) === true;
}
