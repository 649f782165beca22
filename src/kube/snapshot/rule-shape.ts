import { isRecord, type KubeObject } from "../../model/object.ts";
import { childAt } from "../../model/path.ts";
import { isProtection } from "../../model/protection/spec.ts";

/** `text!` must be there. A list has its elements' type, and the field `*` stands for every field of a map. */
type Type = "boolean" | "text" | "text!" | [Type] | { [field: string]: Type };

const texts: Type = { "*": "text!" };
const kind = { apiVersion: "text!", kind: "text!" } as const;
const selector: Type = {
  matchLabels: texts,
  matchExpressions: [{ key: "text!", operator: "text!", values: ["text"] }],
};
const match: Type = { namespace: "text", name: "text", labels: texts, fields: texts };
const target: Type = { apiVersion: "text", kind: "text", selector, namespaceSelector: selector, names: ["text"] };
const PROTECTION_SPEC: Type = { target, onDelete: "text", retainFor: "text", reach: "text", message: "text" };
const RULE_SPEC: Type = {
  target,
  dependents: [{ ...kind, selector, match, matchAny: [match], onDelete: "text" }],
  awaitDeletionOf: [{ ...kind, name: "text!", namespace: "text" }],
  finalizer: "text",
  suspend: "boolean",
  removeOnly: "boolean",
  dryRun: "boolean",
  deadline: { after: "text!", then: "text" },
};

/** The first field of a DeletionRule or Protection whose type its schema would refuse. What the values mean is judged later. */
export function ruleShapeProblem(rule: KubeObject): string | undefined {
  const found = problemAt(childAt(rule, "spec"), isProtection(rule) ? PROTECTION_SPEC : RULE_SPEC, "spec");
  return found && `${found.path} of this ${rule.kind} is ${found.problem}`;
}

function problemAt(value: unknown, type: Type, path: string): { path: string; problem: string } | undefined {
  const is = (problem: string) => ({ path, problem });
  if (value == null) return type === "text!" ? is("missing") : undefined;
  if (type === "boolean") return typeof value === "boolean" ? undefined : is("neither true nor false");
  if (typeof type === "string") return typeof value === "string" ? undefined : is("not text: quote it");
  if (Array.isArray(type)) {
    if (!Array.isArray(value) || value.includes(null)) return is("not a list, or has an empty entry");
    return value.map((element, index) => problemAt(element, type[0], `${path}[${index}]`)).find(Boolean);
  }
  if (!isRecord(value)) return is("not a map");
  return Object.keys(type["*"] ? value : type)
    .map((field) => problemAt(value[field], type["*"] ?? type[field]!, `${path}.${field}`))
    .find(Boolean);
}
