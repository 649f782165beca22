// Finds the parts of a valid rule that cannot mean what they seem to. Each warning says how to write that part.
import type { ConditionSpec } from "./condition.ts";
import type { DependentSpec, RuleSpec } from "./spec.ts";

type Place = "match" | "condition" | "name";

/** Values are compared as plain text. These are the spellings that other languages give a meaning to. */
const MISREADINGS: { looksLike: RegExp; advice(value: string, place: Place, path: string): string }[] = [
  {
    looksLike: /^(!=?\s*|not\s+)\S/,
    advice(value, place, path) {
      const plain = value.replace(/^(!=?\s*|not\s+)/, "");
      if (place === "name")
        return "Names cannot be negated. To leave an object out, write " + unless(".metadata.name", plain);
      return `Values cannot be negated. To leave these objects out, write ${unless(path, plain)}`;
    },
  },
  {
    looksLike: /\$\{[^}]*\}|\{\{.*\}\}|^\$(name|namespace|uid)$|^\{\..*\}$/,
    advice: (_, place) =>
      place === "match"
        ? "A placeholder is written $(name) or $(.spec.field)"
        : "Placeholders work only in match and awaitDeletionOf",
  },
  {
    looksLike: /^[\w.-]+(\s*\|\|?\s*[\w.-]+)+$|^\[.+,.+\]$/,
    advice(value, place, path) {
      const list = `[${value
        .split(/[\s|,[\]]+/)
        .filter(Boolean)
        .join(", ")}]`;
      if (place === "name") return "Give each name on its own";
      return `To accept any of several values, write ${place === "match" ? `when: {fields: {${quoted(path)}: ${list}}}` : `a list: ${list}`}`;
    },
  },
  {
    looksLike: /^\*$/,
    advice: (_, place, path) =>
      place === "name"
        ? "To select every name, leave the field out"
        : `Only a label's value can be "*". To require any value, write ${unless(path, '""')}`,
  },
  {
    looksLike: /^\*[\w.-]|[\w.)-]\*$|^\^.|[\w)]\$$/,
    advice: () =>
      "There are no wildcards or regular expressions. Select the objects by a label, or list the exact values",
  },
  {
    looksLike: /^[<>]=?\s*-?\d/,
    advice: () => "Values cannot be compared by size. List the exact values under when or unless",
  },
  {
    looksLike: /^(True|False|TRUE|FALSE)$/,
    advice: (value, _, path) =>
      /^\.spec\b/.test(path) ? `A boolean field reads as "${value.toLowerCase()}", in lower case` : "",
  },
];

const quoted = (path: string) => (path.includes("[") ? JSON.stringify(path) : path);
const unless = (path: string, value: string) => `unless: {fields: {${quoted(path)}: ${value}}}`;

export function ruleWarnings(spec: RuleSpec): string[] {
  const { target, dependents = [], awaitDeletionOf = [] } = spec;
  const cascades = dependents.some(({ onDelete }) => onDelete === "Cascade");
  const statusPath = [target.when, target.unless]
    .flatMap((condition) => Object.keys(condition?.fields ?? {}))
    .find((path) => path.startsWith(".status"));
  const warnings = [
    ...(target.names ?? []).map((name) =>
      name.includes("$(")
        ? `target.names: ${JSON.stringify(name)} is compared as plain text, since placeholders are read from the target. To cover every name, leave names out, and put the placeholder in a dependent's match`
        : checkValue("target.names", name, "name"),
    ),
    ...checkConditions("target", target),
    cascades &&
      statusPath &&
      `target: ${statusPath} can change as the target is deleted, and Cascade then holds it for a person to decide. Select targets by a label or by a field of their spec`,
    ...dependents.flatMap((dependent, index) => checkDependent(`dependents[${index}]`, dependent)),
    ...awaitDeletionOf.map(({ name }, index) =>
      checkValue(`awaitDeletionOf[${index}].name`, name, "match", ".metadata.name"),
    ),
    spec.deadline &&
      dependents.length + awaitDeletionOf.length === 0 &&
      "deadline: a rule with no dependents holds nothing, and removes the finalizer at once. To wait first, name the dependents",
  ];
  return warnings.filter((warning) => typeof warning === "string" && warning !== "") as string[];
}

function checkDependent(field: string, dependent: DependentSpec): (string | undefined)[] {
  const matches = dependent.matchAny ?? (dependent.match ? [dependent.match] : []);
  return [
    ...matches.flatMap(({ name, namespace, fields = {} }, index) => {
      const at = `${field}.${dependent.matchAny ? `matchAny[${index}]` : "match"}`;
      return [
        name && checkValue(`${at}.name`, name, name.includes("{") ? "match" : "name"),
        namespace && namespace !== "*"
          ? checkValue(`${at}.namespace`, namespace, "match", ".metadata.namespace")
          : undefined,
        ...Object.entries(fields).map(([path, value]) => checkValue(`${at}.fields ${path}`, value, "match", path)),
      ];
    }),
    ...checkConditions(field, dependent),
  ];
}

/** `keys` names the field that requires a match, and the field that excludes one. */
export function checkConditions<Key extends string = "when" | "unless">(
  field: string,
  spec: { [key in NoInfer<Key>]?: ConditionSpec },
  keys = ["when", "unless"] as [Key, Key],
): (string | undefined)[] {
  const [requires, excludes] = keys;
  return keys.flatMap((key) =>
    Object.entries(spec[key]?.fields ?? {}).flatMap(([path, values]) =>
      [values].flat().map((value) =>
        checkValue(`${field}.${key} ${path}`, String(value), "condition", path)?.replace(
          /(To leave these objects out|To require any value), write unless/,
          // In the field that excludes, the opposite of a value is written in the field that requires.
          key === excludes ? `For the opposite, write ${requires}` : `$1, write ${excludes}`,
        ),
      ),
    ),
  );
}

function checkValue(field: string, value: string, place: Place, path = ""): string | undefined {
  const advice = MISREADINGS.find(({ looksLike }) => looksLike.test(value))?.advice(value, place, path);
  return advice && `${field}: ${JSON.stringify(value)} is compared as plain text. ${advice}`;
}
