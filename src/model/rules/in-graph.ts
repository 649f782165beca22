// How the inspecting commands ask about rules:
//   for (const { rule, object } of rulesIn(graph)) {
//     const view = viewOfGraph(rule, graph);            // keep it: it holds the indexes
//     finalizersOwned(rule, target, view)               // coverage.ts: is this finalizer the rule's?
//     judge(rule, target, view)                         // judge.ts: held, by what, and what it deletes now
//     guard(rule, target, view)                         // guard.ts: the finalizers that a live object is about to get or lose
//     refusal(rule, target, propagation)                // policy.ts: what admission answers
//   }
import { isBuiltIn } from "../kinds.ts";
import type { Graph } from "../graph.ts";
import { groupKind, groupOf, isTerminating, type Kind, type Stored } from "../object.ts";
import { compileRule, type Rule } from "./rule.ts";
import { DELETION_RULE, type DeletionRule } from "./spec.ts";
import { displacedBy } from "./takeover.ts";
import { Unknown, viewOfLists, type Lists, type View } from "./view.ts";

/** The rules that an operator would enforce, invalid ones included. */
export function rulesIn(graph: Graph): { rule: Rule; object: Stored<DeletionRule> }[] {
  // Manifests that were never applied have passed no schema.
  const objects = graph.ofKind(DELETION_RULE).filter(({ spec }) => spec?.target?.apiVersion && spec.target.kind);
  return objects
    .filter((object) => !displacedBy(object, objects))
    .map((object) => {
      const { metadata, spec, status } = object;
      const source = {
        name: metadata.name,
        spec,
        withdrawing: isTerminating(object),
        covered: status?.covered,
        awaitedKinds: status?.awaitedKinds,
      };
      return { object, rule: compileRule(source, (kind) => graph.resource(kind)?.namespaced) };
    });
}

/** `simulation` lets the view follow a state that changes while the graph stands still. */
export function viewOfGraph(rule: Rule, graph: Graph, simulation: Pick<Lists, "now" | "wasOrphaning"> = {}): View {
  const { origin, unavailable } = graph.snapshot;

  function blind(kind: Kind, namespace: string | undefined): Unknown | undefined {
    if (origin !== "cluster" || (graph.serves(kind) && graph.isComplete(kind, namespace))) return undefined;
    const group = groupOf(kind.apiVersion);
    const gone = !isBuiltIn(kind) && !graph.resource(kind) && !unavailable.some((down) => groupOf(down) === group);
    return gone
      ? undefined
      : new Unknown(
          `${groupKind(kind)} ${graph.serves(kind) ? "was not read" : `is not served in ${kind.apiVersion}`}`,
        );
  }

  return viewOfLists(rule, { of: (kind) => graph.ofKind(kind), blind, ...simulation });
}
