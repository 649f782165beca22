import { createHash } from "node:crypto";
import type { FindingCode } from "../../graph/hazards/codes.ts";
import type { Hazard } from "../../graph/hazards/hazard.ts";
import { append } from "../../model/graph.ts";
import { NAMESPACE_NAME_LABEL } from "../../model/kinds.ts";
import { groupKind, keyOf, type Ref } from "../../model/object.ts";
import { DELETION_RULE, type DependentSpec, type RuleSpec } from "../../model/rules/spec.ts";

export interface Suggestion {
  prevents: FindingCode;
  rule: { apiVersion: string; kind: string; metadata: { name: string }; spec: RuleSpec };
}

/** Well within what a rule's schema allows. */
const MAX_PER_RULE = 200;

/** Rules that cover the very objects at risk and no others. Targets that differ in one respect only share a rule. */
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

function ruleFor(targets: Ref[], dependent: DependentSpec): Suggestion["rule"] {
  const { apiVersion, kind, namespace, name } = targets[0]!;
  const values = targets.map((target) => target.namespace ?? target.name);
  const scope = namespace
    ? { names: [name], namespaceSelector: { matchExpressions: [{ key: NAMESPACE_NAME_LABEL, operator: "In" as const, values }] } }
    : { names: values };
  const spec = { target: { apiVersion, kind, ...scope }, dependents: [dependent] };
  // A later suggestion for other objects must not replace this one, so the name follows from all that the rule says.
  const digest = createHash("sha256").update(JSON.stringify(spec)).digest("hex").slice(0, 8);
  const words = `${kind}-${dependent.onDelete === "Cascade" ? "takes" : "outlives"}-${dependent.kind}`;
  const readable = words.toLowerCase().replace(/[^a-z0-9]+/g, "-");
  return { ...DELETION_RULE, metadata: { name: `${readable.slice(0, 54)}-${digest}` }, spec };
}
