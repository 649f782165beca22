import type { Graph } from "../../../model/graph.ts";
import { RELEASE } from "../../../model/marks.ts";
import { perGraph } from "../../../model/memo.ts";
import { describe, groupKind, hasFinalizer, isTerminating, refOf, type KubeObject } from "../../../model/object.ts";
import { finalizersOwned } from "../../../model/rules/coverage.ts";
import { adviceFor } from "../../../model/rules/hold.ts";
import { rulesIn, viewOfGraph } from "../../../model/rules/in-graph.ts";
import { judge, type Hold } from "../../../model/rules/judge.ts";
import { refusal } from "../../../model/rules/policy.ts";
import { DELETION_RULE, FINALIZER_PREFIX, IN_USE_PREFIX, RULE_FINALIZER } from "../../../model/rules/spec.ts";
import { controllerOf } from "../../../graph/controllers/find.ts";
import { kubectl, type FinalizerCheck, type Finding, type Step } from "../finding.ts";
import { refusalsOf } from "./admission.ts";
import { controllerDown } from "./controller-down.ts";
import { unreadable } from "./unreadable.ts";

const rules = perGraph((graph) => rulesIn(graph).map((found) => ({ ...found, view: viewOfGraph(found.rule, graph) })));
type Enforced = ReturnType<typeof rules>[number];

const rulesOn = (graph: Graph, target: KubeObject) =>
  rules(graph).filter(({ rule }) => groupKind(rule.target) === groupKind(target));

function ruleOwning(graph: Graph, target: KubeObject, finalizer: string): Enforced | undefined {
  return rulesOn(graph, target).find(({ rule, view }) => {
    const owned = finalizersOwned(rule, target, view);
    return Array.isArray(owned) && owned.includes(finalizer);
  });
}

/** What the rule that owns this finalizer says of the object, if one does. */
export function verdictOn(graph: Graph, target: KubeObject, finalizer: string): ReturnType<typeof judge> | undefined {
  const enforced = ruleOwning(graph, target, finalizer);
  return enforced && judge(enforced.rule, target, enforced.view);
}

/** Asks the function that the operator asks. If that says "let go", it is the operator that has to be explained. */
export const ruleHolds: FinalizerCheck = (graph, target, finalizer) => {
  const enforced = ruleOwning(graph, target, finalizer);
  if (!enforced) return ruleAbsent(graph, target, finalizer);
  const verdict = judge(enforced.rule, target, enforced.view);
  if (!verdict.holds) return [];
  const steps = heldBy(graph, target, enforced, verdict, enforced.rule.finalizer);
  return steps.length > 0 ? [...steps, ...controllerDown(graph, target, controllerOf(graph, target, finalizer))] : [];
};

/** A `Refuse` rule turns away Kubernetes' own deletes too: those of the namespace controller and the collector. */
export function ruleRefuses(graph: Graph, target: KubeObject): Step[] {
  return rulesOn(graph, target).flatMap((enforced) => {
    if (!refusal(enforced.rule, target, "Background")) return [];
    const verdict = judge(enforced.rule, target, enforced.view);
    return verdict.holds ? heldBy(graph, target, enforced, verdict) : [];
  });
}

/** A deleted rule stays until it has seen its terminating targets through. */
export const ruleWithdrawing: FinalizerCheck = (graph, object, finalizer) => {
  const rule = finalizer === RULE_FINALIZER && rules(graph).find((enforced) => enforced.object === object)?.rule;
  if (!rule) return [];
  const held = graph
    .ofKind(rule.target)
    .filter((target) => isTerminating(target) && hasFinalizer(target, rule.finalizer));
  return held.map((on) => ({ on }));
};

function heldBy(
  graph: Graph,
  target: KubeObject,
  { rule, object }: Enforced,
  verdict: Hold,
  finalizer?: string,
): Step[] {
  const release = kubectl(graph, "annotate", target, `${RELEASE}=${rule.name}`);
  const base = {
    object: target,
    finalizer,
    confidence: "certain" as const,
    evidence: [`by DeletionRule ${rule.name}, it ${verdict.message}`],
    related: [refOf(object)],
    forcing: `the rule no longer protects its dependents: ${release}`,
  };
  // That we could not read a kind does not mean that the operator cannot.
  if (verdict.reason === "Unknown" && verdict.message.includes("was not read"))
    return [unreadable(graph, target, `the dependents under DeletionRule ${rule.name}`, ...base.evidence)];
  const advice = adviceFor(rule, verdict, (verb, on, ...words) =>
    kubectl(graph, verb, on === "rule" ? object : target, ...words),
  );
  if (advice) return [{ ...base, ...advice, code: "RuleUndecided", culprit: refOf(object) }];
  switch (verdict.reason) {
    case "DeletingDependents":
      return verdict.blockers.flatMap((on): Step[] => (isTerminating(on) ? [{ on }] : refusalsOf(graph, on, "DELETE")));
    default:
      return verdict.blockers.map((blocker): Step => {
        if (isTerminating(blocker)) return { on: blocker };
        const otherwise = verdict.reason === "DependentsRemain" ? "Point it at something else or, if" : "If";
        return {
          ...base,
          code: "RuleHolds",
          culprit: refOf(blocker),
          summary: `DeletionRule ${rule.name} keeps it for ${describe(blocker)}, which nobody has deleted`,
          remedy: `${otherwise} it is meant to go too: ${kubectl(graph, "delete", blocker)}`,
        };
      });
  }
}

function ruleAbsent(graph: Graph, target: KubeObject, finalizer: string): Finding[] {
  const prefix = [FINALIZER_PREFIX, IN_USE_PREFIX].find((start) => finalizer.startsWith(start));
  const culprit = { ...DELETION_RULE, name: finalizer.slice(prefix?.length) };
  if (!prefix || graph.find(culprit)) return [];
  const uninstalled = graph.snapshot.origin === "cluster" && !graph.resource(DELETION_RULE);
  if (!uninstalled && !graph.isComplete(DELETION_RULE)) return [unreadable(graph, target, describe(culprit))];
  return [
    {
      code: "RuleUndecided",
      object: target,
      culprit,
      confidence: "certain",
      summary: `${describe(culprit)} was removed before it could withdraw, so nothing will release this`,
      evidence: [uninstalled ? "the cluster does not serve DeletionRules" : "no rule has that name"],
      remedy:
        "Apply the rule again with the operator running, or check its dependents yourself and remove this one finalizer.",
    },
  ];
}
