// Puts a DeletionRule's verdict on a target into the words of a problem.
import type { Graph } from "../../model/graph.ts";
import { RELEASE } from "../../model/marks.ts";
import { describe, refOf, type KubeObject } from "../../model/object.ts";
import { adviceFor, type RuleHold } from "../../model/rules/hold.ts";
import { kubectl } from "../commands.ts";
import { unreadable, type Problem } from "../problem.ts";
import type { EnforcedRule } from "../rules.ts";

function sharedFields(graph: Graph, { rule, object }: EnforcedRule, target: KubeObject, verdict?: RuleHold) {
  return {
    evidence: verdict ? [`by DeletionRule ${rule.name}, it ${verdict.message}`] : [],
    related: [refOf(object)],
    forcing: `the rule no longer protects its dependents: ${kubectl(graph, "annotate", target, `${RELEASE}=${rule.name}`)}`,
  };
}

/** The rule holds the target for a `blocker` that nobody has deleted. */
export function ruleHolds(
  graph: Graph,
  enforced: EnforcedRule,
  target: KubeObject,
  blocker: KubeObject,
  verdict?: RuleHold,
): Problem {
  const { name } = enforced.rule;
  const otherwise = verdict?.reason === "AwaitingDeletion" ? "If" : "Point it at something else or, if";
  return {
    ...sharedFields(graph, enforced, target, verdict),
    code: "RuleHolds",
    summary: `DeletionRule ${name} keeps it for ${describe(blocker)}, which nobody has deleted`,
    forecast: `DeletionRule ${name} waits for a ${blocker.kind} that this delete does not remove first`,
    remedy: `${otherwise} it is meant to go too: ${kubectl(graph, "delete", blocker)}`,
  };
}

/** The rule holds the target until a person acts. Undefined for a hold that ends when its blockers go. */
export function ruleUndecided(
  graph: Graph,
  enforced: EnforcedRule,
  target: KubeObject,
  verdict: RuleHold,
): Problem | undefined {
  const { rule, object } = enforced;
  const advice = adviceFor(rule, verdict, (verb, on, ...words) =>
    kubectl(graph, verb, on === "rule" ? object : target, ...words),
  );
  if (!advice) return undefined;
  const shared = sharedFields(graph, enforced, target, verdict);
  // The operator may be able to read a kind that we could not read.
  if (verdict.reason === "Unknown" && verdict.message.includes("was not read")) {
    return unreadable(graph, `the dependents under DeletionRule ${rule.name}`, ...shared.evidence);
  }
  return { ...shared, ...advice, code: "RuleUndecided", culprit: refOf(object) };
}
