// Finds the parts of a valid rule that cannot mean what they seem to. Each warning says how to write that part.
import type { ConditionSpec } from "./condition.ts";
import type { DependentSpec, RuleSpec } from "./spec.ts";

interface RuleWarning {
  /** Names the field, and what it really does. */
  problem: string;
  advice: string;
}

/** A text in a rule that is compared with an object. */
interface ComparedText {
  /** Where it stands in the rule. */
  field: string;
  value: string;
  /** The path in the object that it is compared with. */
  path: string;
  place: "names" | "match" | ConditionKey;
}

/** Each key of a condition, and the key that means the opposite. A Mirror's companions have `if` and `ifNot`. */
const OPPOSITES = { when: "unless", unless: "when", if: "ifNot", ifNot: "if" };
type ConditionKey = keyof typeof OPPOSITES;
type Conditions = Partial<Record<ConditionKey, ConditionSpec>>;

/** Spellings that other languages give a meaning to. The first that fits gives the advice. */
const MISREADINGS: { looksLike: RegExp; advice: (text: ComparedText) => string | false }[] = [
  {
    looksLike: /\$\(/,
    advice: ({ place }) =>
      place === "names" &&
      "Placeholders are read from the target, so they cannot select it. To cover every name, leave names out",
  },
  {
    looksLike: /^(!=?\s*|not\s+)\S/,
    advice: (text) => `Values cannot be negated: write ${opposite(text, text.value.replace(/^(!=?|not)\s*/, ""))}`,
  },
  {
    looksLike: /\$\{.*\}|\{\{.*\}\}|^\$(name|namespace|uid)$|^\{\..*\}$/,
    advice: ({ place }) =>
      place === "match" ? "A placeholder is written $(name) or $(.spec.field)" : "This field takes no placeholders",
  },
  {
    looksLike: /^[\w.-]+(\s*\|\|?\s*[\w.-]+)+$|^\[.+,.+\]$/,
    advice({ value, path, place }) {
      const list = `[${value.match(/[\w.-]+/g)?.join(", ")}]`;
      return `For any of several values, write ${place === "match" ? condition("when", path, list) : `a list: ${list}`}`;
    },
  },
  {
    looksLike: /^\*$/,
    advice: (text) =>
      text.path === NAME
        ? "To select every name, leave the field out"
        : `Only a label's value can be "*". For any value at all, write ${opposite(text, '""')}`,
  },
  {
    looksLike: /^\*[\w.-]|[\w.)-]\*$|^\^.|[\w)]\$$/,
    advice: () =>
      "There are no wildcards or regular expressions. Select the objects by a label, or list the exact values",
  },
  {
    looksLike: /^[<>]=?\s*-?\d/,
    advice: () => "Values cannot be compared by size. List the exact values in a condition",
  },
  {
    looksLike: /^(True|False|TRUE|FALSE)$/,
    advice: ({ value, path }) => path.startsWith(".spec") && `A boolean field reads as "${value.toLowerCase()}"`,
  },
];

const NAME = ".metadata.name";

function condition(key: string, path: string, value: string): string {
  return `${key}: {fields: {${path.includes("[") ? JSON.stringify(path) : path}: ${value}}}`;
}

function opposite({ place, path }: ComparedText, value: string): string {
  return condition(place === "names" || place === "match" ? "unless" : OPPOSITES[place], path, value);
}

export function ruleWarnings({ target, dependents = [], awaitDeletionOf = [], deadline }: RuleSpec): RuleWarning[] {
  const targetConditions = conditionTexts("target", target);
  const texts: ComparedText[] = [
    ...(target.names ?? []).map((value) => ({ field: "target.names", value, path: NAME, place: "names" as const })),
    ...targetConditions,
    ...dependents.flatMap((dependent, index) => dependentTexts(`dependents[${index}]`, dependent)),
    ...awaitDeletionOf.map(({ name }, index) => matchText(`awaitDeletionOf[${index}].name`, NAME, name)),
  ];
  const warnings = texts.flatMap(misreadingOf);

  const ofStatus = targetConditions.find(({ path }) => path.startsWith(".status"));
  if (ofStatus && dependents.some(({ onDelete }) => onDelete === "Cascade")) {
    warnings.push({
      problem: `${ofStatus.field} can change as the target is deleted, and Cascade then holds it for a person to decide`,
      advice: "Select targets by a label, or by a field of their spec",
    });
  }
  if (deadline && dependents.length + awaitDeletionOf.length === 0) {
    warnings.push({
      problem: "deadline: a rule with no dependents holds nothing, and removes the finalizer at once",
      advice: "To wait first, name the dependents",
    });
  }
  return warnings;
}

const asLine = ({ problem, advice }: RuleWarning) => `${problem}. ${advice}`;

export function warningLines(spec: RuleSpec): string[] {
  return ruleWarnings(spec).map(asLine);
}

/** The warnings for the conditions of any object. `owner` says where that object stands. */
export function conditionWarningLines(owner: string, spec: Conditions): string[] {
  return conditionTexts(owner, spec).flatMap(misreadingOf).map(asLine);
}

function misreadingOf(text: ComparedText): RuleWarning[] {
  const advice = MISREADINGS.map((one) => one.looksLike.test(text.value) && one.advice(text)).find(Boolean);
  return advice ? [{ problem: `${text.field}: ${JSON.stringify(text.value)} is compared as plain text`, advice }] : [];
}

function matchText(field: string, path: string, value: string): ComparedText {
  return { field, path, value, place: "match" };
}

function dependentTexts(entry: string, dependent: DependentSpec): ComparedText[] {
  const { match = {}, matchAny } = dependent;
  const matchTexts = (matchAny ?? [match]).flatMap(({ name, namespace = "*", fields = {} }, index) => {
    const at = matchAny ? `${entry}.matchAny[${index}]` : `${entry}.match`;
    return [
      ...(name === undefined ? [] : [matchText(`${at}.name`, NAME, name)]),
      ...(namespace === "*" ? [] : [matchText(`${at}.namespace`, ".metadata.namespace", namespace)]),
      ...Object.entries(fields).map(([path, value]) => matchText(`${at}.fields ${path}`, path, value)),
    ];
  });
  return [...matchTexts, ...conditionTexts(entry, dependent)];
}

function conditionTexts(owner: string, spec: Conditions): ComparedText[] {
  return (Object.keys(OPPOSITES) as ConditionKey[]).flatMap((place) =>
    Object.entries(spec[place]?.fields ?? {}).flatMap(([path, values]) =>
      [values].flat().map((value) => ({ field: `${owner}.${place} ${path}`, path, value: `${value}`, place })),
    ),
  );
}
