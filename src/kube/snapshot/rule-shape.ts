import { isRecord, type KubeObject } from "../../model/object.ts";
import { childAt } from "../../model/path.ts";

/** `text!` must be there. A list has its elements' type, and the field `*` stands for every field of a map. */
type Type = "boolean" | "text" | "text!" | [Type] | { [field: string]: Type };

const texts: Type = { "*": "text!" };
const kind = { apiVersion: "text!", kind: "text!" } as const;
const selector: Type = {
  matchLabels: texts,
  matchExpressions: [{ key: "text!", operator: "text!", values: ["text"] }],
};
const match: Type = { namespace: "text", name: "text", labels: texts, fields: texts };
const SPEC: Type = {
  target: { apiVersion: "text", kind: "text", selector, namespaceSelector: selector, names: ["text"] },
  dependents: [{ ...kind, selector, match, matchAny: [match], onDelete: "text" }],
  awaitDeletionOf: [{ ...kind, name: "text!", namespace: "text" }],
  finalizer: "text",
  suspend: "boolean",
  removeOnly: "boolean",
  dryRun: "boolean",
  deadline: { after: "text!", then: "text" },
};

/** The first field of a DeletionRule whose type its schema would refuse. What the values mean is judged later. */
export function ruleShapeProblem(rule: KubeObject): string | undefined {
  return problemAt(childAt(rule, "spec"), SPEC, "spec");
}

function problemAt(value: unknown, type: Type, path: string): string | undefined {
  const is = (problem: string) => `${path} of this DeletionRule is ${problem}`;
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
