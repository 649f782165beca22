import type { FindingCode } from "../../graph/hazards/codes.ts";
import type { Hazard } from "../../graph/hazards/hazard.ts";
import { ruleFor, type SuggestedRule } from "../../graph/hazards/suggested-rule.ts";
import { append } from "../../model/graph.ts";
import { groupKind, keyOf, type Ref } from "../../model/object.ts";
import type { DependentSpec } from "../../model/rules/spec.ts";

export interface Suggestion {
  prevents: FindingCode;
  rule: SuggestedRule;
}

/** Well within what a rule's schema allows. */
const MAX_PER_RULE = 200;

/**
 * Rules that cover exactly the objects at risk. Targets share a rule if they differ only in namespace or only in name.
 */
export function suggestRules(hazards: readonly Hazard[]): Suggestion[] {
  const groups = new Map<string, { code: FindingCode; target: Ref; dependent: DependentSpec }[]>();
  for (const { code, safeguards = [] } of hazards) {
    for (const { target, dependent } of safeguards) {
      append(groups, JSON.stringify([groupKind(target), target.namespace && target.name, dependent]), {
        code,
        target,
        dependent,
      });
    }
  }
  return [...groups.values()].flatMap((group) => {
    const { code, dependent } = group[0]!;
    const byKey = new Map(group.map(({ target }) => [keyOf(target), target]));
    const targets = [...byKey.keys()].sort().map((key) => byKey.get(key)!);
    return Array.from({ length: Math.ceil(targets.length / MAX_PER_RULE) }, (_, page) => ({
      prevents: code,
      rule: ruleFor(targets.slice(page * MAX_PER_RULE, (page + 1) * MAX_PER_RULE), dependent),
    }));
  });
}
