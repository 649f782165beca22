import { LastritesError } from "./errors.ts";
import { didYouMean, nearest } from "./nearest.ts";
import { isRecord } from "./object.ts";

export interface LabelSelector {
  matchLabels?: Record<string, string>;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

type Requirement = NonNullable<LabelSelector["matchExpressions"]>[number];

const NAME = /^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$/;
const DNS_LABEL = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;

export function isLabelValue(value: string): boolean {
  return value === "" || NAME.test(value);
}

/** The form of label keys and finalizers: an optional DNS prefix and a slash, then a name. */
export function isQualifiedName(key: string): boolean {
  const slash = key.indexOf("/");
  if (slash < 0) return NAME.test(key);
  const prefix = key.slice(0, slash).split(".");
  return slash <= 253 && prefix.every((part) => DNS_LABEL.test(part)) && NAME.test(key.slice(slash + 1));
}

export function labelOf(labels: Record<string, string> | undefined, key: string): string | undefined {
  return labels && Object.hasOwn(labels, key) ? labels[key] : undefined;
}

/** An absent or empty selector selects everything. */
export function selects(selector: LabelSelector | undefined, labels: Record<string, string> | undefined): boolean {
  if (!selector) return true;
  for (const key in selector.matchLabels) {
    if (labelOf(labels, key) !== selector.matchLabels[key]) return false;
  }
  return (selector.matchExpressions ?? []).every(({ key, operator, values = [] }) => {
    const value = labelOf(labels, key);
    const listed = value !== undefined && values.includes(value);
    if (operator === "In") return listed;
    if (operator === "NotIn") return !listed;
    return operator === (value === undefined ? "DoesNotExist" : "Exists");
  });
}

/** Like `selects`, but a key stands for the label or, if there is no such label, the annotation. */
export function selectsByMark(
  selector: LabelSelector,
  { labels, annotations }: { labels?: Record<string, string>; annotations?: Record<string, string> },
): boolean {
  return selects(selector, { ...annotations, ...labels });
}

/** False for a selector that matches an object with no labels or annotations. */
export function requiresMark(selector: LabelSelector): boolean {
  return !selects(selector, {});
}

export function isEmptySelector(selector: LabelSelector | undefined): boolean {
  return requirements(selector).length === 0;
}

export function requirements(selector: LabelSelector | undefined): Requirement[] {
  const exact = Object.entries(selector?.matchLabels ?? {});
  return [
    ...exact.map(([key, value]) => ({ key, operator: "In", values: [value] })),
    ...(selector?.matchExpressions ?? []),
  ];
}

/** The selector as a query parameter. Throws on an invalid key or value, which could otherwise change the query's syntax. */
export function formatSelector(selector: LabelSelector | undefined): string {
  if (selector != null) checkShape(selector);
  return requirements(selector).map(formatRequirement).join(",");
}

const invalid = (problem: string) => new LastritesError("InvalidSelector", problem);
/** A Map is an object too, but has no entries of its own, and so would read as empty. */
const isMapLiteral = (value: unknown) => isRecord(value) && !(Symbol.iterator in value) && !(value instanceof Promise);

/** A string or a bare map of labels has no requirements, and so would select everything. */
function checkShape(selector: LabelSelector): void {
  const example = 'write it as {matchLabels: {app: "web"}}';
  if (!isMapLiteral(selector)) throw invalid(`a selector must be an object: ${example}`);
  const other = Object.keys(selector).find((key) => key !== "matchLabels" && key !== "matchExpressions");
  if (other !== undefined) {
    const meant = nearest(other, ["matchLabels", "matchExpressions"]);
    throw invalid(`a selector has no field ${JSON.stringify(other)}${didYouMean(meant) || `: ${example}`}`);
  }
  if (!isMapLiteral(selector.matchLabels ?? {})) throw invalid(`matchLabels must be an object: ${example}`);
  const expressions = selector.matchExpressions ?? [];
  const isRequirement = (it: unknown) => isRecord(it) && typeof it.key === "string" && Array.isArray(it.values ?? []);
  if (Array.isArray(expressions) && expressions.every(isRequirement)) return;
  throw invalid("matchExpressions must be a list of {key, operator, values}, where values is a list");
}

function formatRequirement({ key, operator, values = [] }: Requirement): string {
  if (!isQualifiedName(key)) throw invalid(`${JSON.stringify(key)} is not a valid label key`);
  if (values.some((value) => typeof value !== "string")) throw invalid(`each value of label ${key} must be a string`);
  const bad = values.find((value) => !isLabelValue(value));
  if (bad !== undefined) throw invalid(`${JSON.stringify(bad)} is not a valid label value`);
  switch (operator) {
    case "Exists":
    case "DoesNotExist":
      if (values.length > 0) throw invalid(`operator ${operator} on ${key} takes no values`);
      return operator === "Exists" ? key : `!${key}`;
    case "In":
    case "NotIn":
      if (values.length === 0) throw invalid(`operator ${operator} on ${key} needs values`);
      if (values.length === 1) return `${key}${operator === "In" ? "=" : "!="}${values.join()}`;
      return `${key} ${operator.toLowerCase()} (${values.toSorted().join()})`;
    default:
      throw invalid(`operator ${JSON.stringify(operator)} is not one of In, NotIn, Exists, DoesNotExist`);
  }
}

/** Reads what follows kubectl's `-l`. `anyValue` also accepts values that only an annotation can have. */
export function parseSelector(text: string, { anyValue = false } = {}): LabelSelector {
  if (text.trim() === "") return {};
  const parts: string[] = [];
  let open = false;
  for (const piece of text.split(",")) {
    parts.push(open ? `${parts.pop()},${piece}` : piece);
    open = (open || piece.includes("(")) && !piece.includes(")");
  }
  const selector = { matchExpressions: parts.map((part) => parseRequirement(part.trim())) };
  const withoutValues = ({ key }: Requirement) => ({ key, operator: "Exists" });
  formatSelector(anyValue ? { matchExpressions: selector.matchExpressions.map(withoutValues) } : selector);
  return selector;
}

function parseRequirement(text: string): Requirement {
  const [, key, operator, rest = ""] = /^([^\s!=(]+)\s*(==|=|!=|(?<=\s)(?:in|notin)\b)(.*)$/s.exec(text) ?? [];
  if (key === undefined) {
    const absent = text.startsWith("!");
    return { key: absent ? text.slice(1).trim() : text, operator: absent ? "DoesNotExist" : "Exists" };
  }
  const value = rest.trim();
  if (operator?.endsWith("=")) return { key, operator: operator === "!=" ? "NotIn" : "In", values: [value] };
  if (!value.startsWith("(") || !value.endsWith(")")) {
    throw new LastritesError("InvalidSelector", `${JSON.stringify(text)} needs its values in parentheses`);
  }
  const values = value.slice(1, -1).split(",");
  return { key, operator: operator === "in" ? "In" : "NotIn", values: values.map((one) => one.trim()) };
}
