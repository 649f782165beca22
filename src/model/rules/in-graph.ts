// How the inspecting commands ask about rules:
//   for (const { rule, object } of rulesIn(graph)) {
//     const view = viewOfGraph(rule, graph);            // keep it: it holds the indexes
//     finalizersOwned(rule, target, view)               // coverage.ts: is this finalizer the rule's?
//     judge(rule, target, view)                         // judge.ts: held, by what, and what it deletes now
//     adviceFor(rule, hold, kubectl)                    // hold.ts: what a person can do about the hold
//     guard(rule, target, view)                         // guard.ts: the finalizers that a live object is about to get or lose
//     refusal(rule, target, propagation)                // policy.ts: what admission answers
//   }
import { POLICY_KINDS } from "../admission.ts";
import { kindDefinedBy } from "../definitions.ts";
import type { Graph } from "../graph.ts";
import { CRD, isBuiltIn } from "../kinds.ts";
import { groupKind, groupOf, type Kind } from "../object.ts";
import type { RuleHistory } from "./in-force.ts";
import { policyName, policyVersion } from "./policy.ts";
import { compileRule, type Rule } from "./rule.ts";
import { DELETION_RULE } from "./spec.ts";
import { inferRecord, otherKinds, sourceOf, type StoredRule } from "./stored.ts";
import { displacedBy } from "./takeover.ts";
import { Unknown, viewOfLists, type View } from "./view.ts";

/** The rules that an operator would enforce, invalid ones included. Rules under `dryRun` are given only on request. */
export function rulesIn(graph: Graph, { dryRun = false } = {}): { rule: Rule; object: StoredRule }[] {
  // Manifests that were never applied have passed no schema.
  const objects = graph.ofKind(DELETION_RULE).filter(({ spec }) => spec?.target?.apiVersion && spec.target.kind);
  return objects
    .filter((object) => (dryRun || !object.spec.dryRun) && !displacedBy(object, objects))
    .map((object) => ({ object, rule: compileInGraph(object, graph) }));
}

function compileInGraph(object: StoredRule, graph: Graph): Rule {
  const source = sourceOf(object);
  // Files do not list the kinds that a cluster serves, so a kind that they lack is no sign of a misspelling.
  if (graph.snapshot.origin !== "cluster")
    source.servedKinds = [...source.servedKinds, ...otherKinds({ ...object.spec, awaitDeletionOf: [] })];
  else {
    const kinds = [object.spec.target, ...(object.spec.dependents ?? [])];
    source.convertedKinds = kinds.filter((kind) => graph.resource(kind) && !graph.serves(kind)).map(groupKind);
  }
  return compileRule(source, (kind) => graph.resource(kind)?.namespaced);
}

export function viewOfGraph(rule: Rule, graph: Graph): View {
  const { origin, unavailable, takenAt } = graph.snapshot;

  function blind(kind: Kind, namespace: string | undefined): Unknown | undefined {
    if (origin !== "cluster") return undefined;
    if (graph.resource(kind)) {
      return graph.isComplete(kind, namespace) ? undefined : new Unknown(`${groupKind(kind)} was not read`);
    }
    const mayHaveObjects =
      isBuiltIn(kind) ||
      unavailable.some((apiVersion) => groupOf(apiVersion) === groupOf(kind.apiVersion)) ||
      graph.ofKind(CRD).some((definition) => groupKind(kindDefinedBy(definition)) === groupKind(kind));
    return mayHaveObjects ? new Unknown(`the cluster serves no kind ${kind.kind} in ${kind.apiVersion}`) : undefined;
  }

  const history = historyIn(graph, rule);
  return {
    ...viewOfLists(rule, { of: (kind) => graph.ofKind(kind), blind }),
    history: () => history,
    time: () => Date.parse(takenAt),
    sharedResults: new Map(),
  };
}

function historyIn(graph: Graph, rule: Rule): RuleHistory | undefined {
  const object = graph.find({ ...DELETION_RULE, name: rule.name });
  if (!object) return undefined;
  const policies = POLICY_KINDS.map((kind) => graph.find({ ...kind, name: policyName(rule) }));
  const policiesRead = policies.every(Boolean) || POLICY_KINDS.every((kind) => graph.isComplete(kind));
  const stored = object.status?.cascade;
  // Files that have neither a record nor the policies give nothing to check.
  if (!stored && !policiesRead && !rule.withdrawing) return undefined;
  return {
    isNew: !rule.withdrawing && object.status?.observedGeneration === undefined,
    metadata: object.metadata,
    record: stored ?? inferRecord(rule, object, policies),
    policy: policiesRead ? policyVersion(policies[0], policies[1]) : undefined,
  };
}
