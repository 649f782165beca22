import type { Graph } from "../../model/graph.ts";
import { rulesIn } from "../../model/rules/in-graph.ts";
import { ruleWarnings } from "../../model/rules/warnings.ts";
import type { Hazard } from "./hazard.ts";

/** The parts of a valid rule that cannot mean what they seem to. */
export function* ruleMisleading(graph: Graph): Generator<Hazard> {
  for (const { object, rule } of rulesIn(graph, { dryRun: true })) {
    for (const { problem, advice } of rule.problem ? [] : ruleWarnings(rule.spec)) {
      yield {
        code: "RuleMisleading",
        object,
        reaches: (namespace) => graph.ofKind(rule.target, namespace).length > 0,
        message: `it cannot mean what it seems to: ${problem}`,
        remedy: advice,
      };
    }
  }
}
