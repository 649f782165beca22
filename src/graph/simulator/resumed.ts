import { Graph } from "../../model/graph.ts";
import type { KubeObject } from "../../model/object.ts";
import { DELETION_RULE } from "../../model/rules/spec.ts";
import { isDeletionRule } from "../../model/rules/stored.ts";

/** The cluster with no rule suspended. A suspended rule deletes its dependents as soon as it is resumed. */
export function withRulesResumed(graph: Graph): Graph {
  if (!graph.ofKind(DELETION_RULE).some(({ spec }) => spec.suspend)) return graph;
  const resume = (one: KubeObject) =>
    isDeletionRule(one) && one.spec.suspend ? { ...one, spec: { ...one.spec, suspend: false } } : one;
  return new Graph({ ...graph.snapshot, objects: graph.snapshot.objects.map(resume) });
}
