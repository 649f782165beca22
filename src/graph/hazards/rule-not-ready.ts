import { conditionOf, formatCondition } from "../../model/conditions.ts";
import type { Graph } from "../../model/graph.ts";
import { isTerminating } from "../../model/object.ts";
import { rulesIn } from "../../model/rules/in-graph.ts";
import { DELETION_RULE } from "../../model/rules/spec.ts";
import { kubectl } from "../commands.ts";
import { quote } from "../problem.ts";
import type { Hazard } from "./hazard.ts";

/** A rule that is invalid, or that the operator says it cannot enforce. */
export function* ruleNotReady(graph: Graph): Generator<Hazard> {
  const compiled = new Map(rulesIn(graph, { dryRun: true }).map(({ object, rule }) => [object, rule]));
  for (const object of graph.ofKind(DELETION_RULE)) {
    const ready = conditionOf(object, "Ready");
    const rule = compiled.get(object);
    const reported = ready?.status === "False" && !isTerminating(object) && quote(formatCondition(ready));
    const unread =
      object.spec?.target?.apiVersion && object.spec.target.kind
        ? "another rule has its finalizer"
        : "its target needs an apiVersion and a kind";
    const problem = rule?.problem || reported || (!rule && unread);
    if (!problem) continue;
    yield {
      code: "RuleNotReady",
      object,
      reaches: (namespace) => Boolean(rule && graph.ofKind(rule.target, namespace).length > 0),
      message: `it is not being enforced as written: ${problem}`,
      remedy:
        ready?.reason === "KindNotServed"
          ? `Install that kind or, if it was uninstalled for good: ${kubectl(graph, "delete", object)}`
          : 'Correct the rule, or give the operator the right that it lacks ("lastrites rbac" prints the role).',
    };
  }
}
