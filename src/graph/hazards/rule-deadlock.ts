import { cyclesIn } from "../../model/cycles.ts";
import { instancesOf } from "../../model/definitions.ts";
import type { Graph } from "../../model/graph.ts";
import { isCrd, isNamespace } from "../../model/kinds.ts";
import { RELEASE } from "../../model/marks.ts";
import { perGraph } from "../../model/memo.ts";
import { describe, describeSome, groupKind, isTerminating, refOf, type KubeObject } from "../../model/object.ts";
import { matches } from "../../model/rules/clause.ts";
import { covers, isReleased } from "../../model/rules/coverage.ts";
import { entryQueries } from "../../model/rules/dependents.ts";
import { judge } from "../../model/rules/judge.ts";
import type { DependentEntry } from "../../model/rules/rule.ts";
import { Unknown } from "../../model/rules/view.ts";
import { selects } from "../../model/selector.ts";
import { sample } from "../../model/words.ts";
import { kubectl } from "../commands.ts";
import { enforcedIn, rulesTargeting, type EnforcedRule } from "../rules.ts";
import type { Hazard } from "./hazard.ts";

/** The dependents of one rule entry. Targets with the same queries share a `Wait`, which keeps the edges linear. */
interface Wait {
  enforced: EnforcedRule;
  on: KubeObject[];
}
type Node = KubeObject | Wait;

/** Objects that hold each other under rules, or through the namespace or CRD that waits for them. */
export const deadlocksIn = perGraph((graph) => {
  const waits = new Map<string, Wait>();

  function waitOf(enforced: EnforcedRule, entry: DependentEntry, target: KubeObject): Wait[] {
    const { rule, view } = enforced;
    const queries = entryQueries(entry, target);
    if (queries instanceof Unknown) return [];
    // A target does not wait for dependents that it alone owns, so a target with such dependents cannot share a `Wait`.
    const owns = graph.dependents(target.metadata.uid).some((one) => groupKind(one) === groupKind(entry));
    const asked = queries.map(({ clause, ...values }) => [clause.id, values]);
    const key = JSON.stringify([rule.name, asked, owns && target.metadata.uid]);
    if (!waits.has(key)) {
      const verdict = judge({ ...rule, awaited: [], entries: [entry] }, target, view);
      // A target is never its own dependent, but it can be a dependent of the other targets that share this `Wait`.
      const isAlike = groupKind(entry) === groupKind(target) && selects(entry.selector, target.metadata.labels);
      const itself = isAlike && queries.some((query) => matches(query, target)) ? [target] : [];
      waits.set(key, { enforced, on: [...(verdict.holds ? verdict.blockers : []), ...itself] });
    }
    return [waits.get(key)!];
  }

  function edgesOf(node: Node): readonly Node[] {
    if ("on" in node) return node.on;
    const ruled = rulesTargeting(graph, node)
      .filter(({ rule, view }) => !isReleased(rule, node) && covers(rule, node, view) === true)
      .filter(({ rule }) => !rule.withdrawing || isTerminating(node))
      .flatMap((enforced) => enforced.rule.entries.flatMap((entry) => waitOf(enforced, entry, node)));
    if (isNamespace(node)) return [...ruled, ...graph.contents(node.metadata.name)];
    return isCrd(node) ? [...ruled, ...instancesOf(graph, node)] : ruled;
  }

  const kinds = new Map(enforcedIn(graph).map(({ rule }) => [groupKind(rule.target), rule.target]));
  const targets = [...kinds.values()].flatMap((kind) => graph.ofKind(kind));
  return cyclesIn<Node>(targets, edgesOf)
    .map((cycle) => ({
      objects: cycle.filter((node): node is KubeObject => !("on" in node)),
      rules: [...new Set(cycle.flatMap((node) => ("on" in node ? node.enforced : [])))],
    }))
    .filter(({ objects, rules }) => objects.length > 1 && rules.length > 0);
});

export function* ruleDeadlock(graph: Graph): Generator<Hazard> {
  for (const { objects, rules } of deadlocksIn(graph)) {
    const names = rules.map(({ rule }) => rule.name).sort();
    const { rule, object: source } = rules[0]!;
    const object = objects.find((one) => groupKind(one) === groupKind(rule.target))!;
    const others = objects.filter((one) => one !== object);
    yield {
      code: "RuleDeadlock",
      object,
      related: [...rules.map((one) => one.object), ...others].map(refOf),
      likeness: names.join(),
      message: `it and ${describeSome(others)} wait for each other under DeletionRule ${sample(names)}, so none of them can be deleted`,
      remedy: `Change ${describe(source)}, or the fields that it matches, so that one side does not wait. To let this one go first: ${kubectl(graph, "annotate", object, `${RELEASE}=${rule.name}`)}`,
    };
  }
}
