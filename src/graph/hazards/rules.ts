import type { Graph } from "../../model/graph.ts";
import { perKey } from "../../model/memo.ts";
import { isTerminating, refOf, type Kind, type KubeObject } from "../../model/object.ts";
import { covers } from "../../model/rules/coverage.ts";
import { dependentsOf } from "../../model/rules/dependents.ts";
import type { DependentEntry } from "../../model/rules/rule.ts";
import type { DependentSpec } from "../../model/rules/spec.ts";
import { Unknown } from "../../model/rules/view.ts";
import { namespaceCalled, rulesTargeting } from "../rules.ts";
import type { Safeguard } from "./hazard.ts";

const tables = perKey<Set<KubeObject>>();

/** Whether a rule covers the target, and has the dependent under one of these policies. */
export function isRuleDependent(
  graph: Graph,
  target: KubeObject,
  dependent: KubeObject,
  ...policies: DependentEntry["onDelete"][]
): boolean {
  const key = `${policies.join()} ${target.metadata.uid || target.metadata.name}`;
  return tables(graph, key, () => {
    const tied = new Set<KubeObject>();
    for (const { rule, view } of rulesTargeting(graph, target)) {
      if (rule.withdrawing || covers(rule, target, view) !== true) continue;
      for (const entry of rule.entries.filter(({ onDelete }) => policies.includes(onDelete))) {
        for (const found of dependentsOf(entry, target, view)) if (!(found instanceof Unknown)) tied.add(found);
      }
    }
    return tied;
  }).has(dependent);
}

/** Whether a rule keeps the target for as long as the dependent exists. */
export function isKeptFor(graph: Graph, target: KubeObject, dependent: KubeObject): boolean {
  return isRuleDependent(graph, target, dependent, "Wait", "Cascade", "Refuse");
}

/** A rule entry that protects the target. Empty for a terminating target, which accepts no new finalizer. */
export function safeguard(
  target: KubeObject,
  { apiVersion, kind }: Kind,
  onDelete: DependentEntry["onDelete"],
  match?: DependentSpec["match"],
): Safeguard[] {
  if (isTerminating(target)) return [];
  return [{ target: refOf(target), dependent: { apiVersion, kind, ...(match && { match }), onDelete } }];
}

/** Whether a rule refuses to delete the object's namespace while the object is there. */
export function blocksNamespaceDelete(graph: Graph, object: KubeObject): boolean {
  const { namespace } = object.metadata;
  return namespace !== undefined && isRuleDependent(graph, namespaceCalled(graph, namespace), object, "Refuse");
}
