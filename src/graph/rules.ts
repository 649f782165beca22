// The DeletionRules of a graph, compiled once for every source that asks about them.
import { groupBy, type Graph } from "../model/graph.ts";
import { isNamespace, NAMESPACE, NAMESPACE_NAME_LABEL } from "../model/kinds.ts";
import { FIELD_MANAGER } from "../model/marks.ts";
import { perGraph } from "../model/memo.ts";
import { KUBECONFIG_PREFIX, MIRROR } from "../model/mirror.ts";
import { finalizerManagers, groupKind, type Kind, type KubeObject, type Ref } from "../model/object.ts";
import { finalizersOwned } from "../model/rules/coverage.ts";
import { guard } from "../model/rules/guard.ts";
import { rulesIn, viewOfGraph } from "../model/rules/in-graph.ts";
import { judge } from "../model/rules/judge.ts";
import type { Rule } from "../model/rules/rule.ts";
import { DELETION_RULE, FINALIZER_PREFIX, IN_USE_PREFIX } from "../model/rules/spec.ts";
import { Unknown, type View } from "../model/rules/view.ts";
import { isDeployTool } from "./controllers/names.ts";

/** A Namespace as a server would have it: files may leave it out, and never have the label with its name. */
export function namespaceCalled(graph: Graph, name: string): KubeObject {
  const found = graph.find({ ...NAMESPACE, name });
  const metadata = found?.metadata ?? { name, uid: "", resourceVersion: "" };
  return {
    ...NAMESPACE,
    ...found,
    metadata: { ...metadata, labels: { ...metadata.labels, [NAMESPACE_NAME_LABEL]: name } },
  };
}

export interface EnforcedRule {
  rule: Rule;
  /** The DeletionRule itself. */
  object: KubeObject;
  view: View;
}

export const enforcedIn = perGraph((graph): EnforcedRule[] =>
  rulesIn(graph).map((found) => {
    const plain = viewOfGraph(found.rule, graph);
    const find: View["find"] = (ref) => {
      const object = plain.find(ref);
      return isNamespace(ref) && !(object instanceof Unknown) ? namespaceCalled(graph, ref.name) : object;
    };
    return { ...found, view: { ...plain, find } };
  }),
);

const byTargetKind = perGraph((graph) => groupBy(enforcedIn(graph), ({ rule }) => groupKind(rule.target)));

export function rulesTargeting(graph: Graph, kind: Kind): readonly EnforcedRule[] {
  const index = byTargetKind(graph);
  return (index.size > 0 && index.get(groupKind(kind))) || [];
}

export function withFinalizers(object: KubeObject, finalizers: string[]): KubeObject {
  return { ...object, metadata: { ...object.metadata, finalizers } };
}

/** In manifests, a target has yet to get the finalizers that the operator will give it. */
export function asGuarded(graph: Graph, target: KubeObject): KubeObject {
  if (graph.snapshot.origin !== "manifests") return target;
  const added = rulesTargeting(graph, target).flatMap(({ rule, view }) => guard(rule, target, view).add);
  return added.length > 0 ? withFinalizers(target, [...(target.metadata.finalizers ?? []), ...added]) : target;
}

/** The rule that is to remove this finalizer, with all of the target's finalizers that are the rule's. */
export function ruleOwning(graph: Graph, target: KubeObject, finalizer: string) {
  for (const enforced of rulesTargeting(graph, target)) {
    if (finalizer !== enforced.rule.finalizer && finalizer !== enforced.rule.mark) continue;
    const finalizers = finalizersOwned(enforced.rule, asGuarded(graph, target), enforced.view);
    if (Array.isArray(finalizers) && finalizers.includes(finalizer)) return { enforced, finalizers };
  }
  return undefined;
}

/** What the rule that owns this finalizer says of the target, if a rule does own it. */
export function verdictOn(graph: Graph, target: KubeObject, finalizer: string): ReturnType<typeof judge> | undefined {
  const enforced = ruleOwning(graph, target, finalizer)?.enforced;
  return enforced && judge(enforced.rule, target, enforced.view);
}

/** The DeletionRule or Mirror that a finalizer of ours names, if the graph has none that would remove it. */
export function missingRuleOf(graph: Graph, object: KubeObject, finalizer: string): Ref | undefined {
  const prefix = [FINALIZER_PREFIX, IN_USE_PREFIX, KUBECONFIG_PREFIX].find((start) => finalizer.startsWith(start));
  if (!prefix) return undefined;
  const name = finalizer.slice(prefix.length);
  const kind: Kind = prefix === KUBECONFIG_PREFIX ? MIRROR : DELETION_RULE;
  const exists =
    kind === MIRROR
      ? graph.find({ ...MIRROR, name })
      : rulesTargeting(graph, object).some(({ rule }) => rule.name === name);
  // A program on the library enforces rules that are in its code, and writes the finalizer under its own name.
  const isProgram = (manager: string) => manager !== FIELD_MANAGER && !isDeployTool(manager);
  return exists || finalizerManagers(object, finalizer).some(isProgram) ? undefined : { ...kind, name };
}
