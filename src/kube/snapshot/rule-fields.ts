import { LastritesError } from "../../model/errors.ts";
import type { Unread } from "../../model/kinds.ts";
import { groupKind, isRecord, type Kind, type KubeObject } from "../../model/object.ts";
import { childAt, elementsOf, parsePath, valuesAt, type Path } from "../../model/path.ts";
import { isProtection } from "../../model/protection/spec.ts";
import { isDeletionRule } from "../../model/rules/stored.ts";
import { parseTemplate, placeholdersOf } from "../../model/template.ts";
import { shapeOf, mergeShapes, type Shape } from "./shape.ts";

/** What a cluster's DeletionRules and Protections need a snapshot to have. Kinds are given by group and kind. */
export interface RuleNeeds {
  fields: Map<string, Shape>;
  rules: { target: string; others: string[]; cascades: boolean }[];
  /** Fields that a rule reads and no snapshot may hold. */
  withheld: Unread[];
}

const PAST_SCOPES = [".status.covered[*]", ".status.cascade.scopes[*].scope"].map(parsePath);
const PRIVATE = /last-applied|original|last-handled|\/applied$|^(password|token|clientSecret|privateKey|apiKey)$/;

/** Whether the field can hold a secret, so that no snapshot may keep it. `kind` is a group and kind. */
export function isPrivate(kind: string, path: Path): boolean {
  if (kind === "Secret" && path[0] !== "metadata" && path[0] !== "type") return true;
  if (path.includes("env") && path.at(-1) === "value") return true;
  if (path.includes("args") || path.includes("command")) return true;
  return PRIVATE.test(String(path.at(-1)));
}

/** Whether the object is a DeletionRule or a Protection, which say what else a snapshot must keep. */
export function declaresFields(object: Kind): boolean {
  return isDeletionRule(object) || isProtection(object);
}

/** Reads rules and Protections loosely: one that is invalid is for `audit` to report, and must not stop a scan. */
export function ruleNeeds(rules: readonly KubeObject[]): RuleNeeds {
  const needs: RuleNeeds = { fields: new Map(), rules: [], withheld: [] };
  for (const rule of rules) {
    const read = (kind: string, source: string, path: Path) => {
      if (isPrivate(kind, path)) {
        const reason = `${rule.kind} ${rule.metadata.name} reads this field, which can hold a secret and is never kept`;
        needs.withheld.push({ resource: `${kind} ${source}`, reason });
      } else if (path[0] !== "metadata" || path[1] === "annotations" || path[1] === "generateName") {
        needs.fields.set(kind, mergeShapes(needs.fields.get(kind), shapeOf(path)));
      }
    };
    const spec = childAt(rule, "spec");
    const target = kindIn(childAt(spec, "target"));
    const dependents = elementsOf(childAt(spec, "dependents"));
    for (const text of isProtection(rule) ? [] : textsIn(spec)) {
      for (const { source, path } of placeholdersOf(ifValid(parseTemplate, text))) read(target, source, path);
    }
    const readFields = (kind: string, ...tests: unknown[]) => {
      for (const source of tests.flatMap((test) => Object.keys(childAt(test, "fields") ?? {}))) {
        const path = ifValid(parsePath, source);
        if (path) read(kind, source, path);
      }
    };
    const conditionsIn = (value: unknown) => [childAt(value, "when"), childAt(value, "unless")];
    const scopes = [childAt(spec, "target"), ...PAST_SCOPES.flatMap((path) => valuesAt(rule, path))];
    readFields(target, ...scopes.flatMap(conditionsIn));
    for (const dependent of dependents) {
      const matches = [childAt(dependent, "match"), ...elementsOf(childAt(dependent, "matchAny"))];
      readFields(kindIn(dependent), ...matches, ...conditionsIn(dependent));
    }
    if (isProtection(rule)) continue;
    needs.rules.push({
      target,
      others: [...dependents, ...elementsOf(childAt(spec, "awaitDeletionOf"))].map(kindIn),
      cascades: dependents.some((dependent) => childAt(dependent, "onDelete") === "Cascade"),
    });
  }
  return needs;
}

function kindIn(value: unknown): string {
  return groupKind({ apiVersion: String(childAt(value, "apiVersion")), kind: String(childAt(value, "kind")) });
}

function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return (isRecord(value) ? Object.entries(value).flat() : elementsOf(value)).flatMap(textsIn);
}

function ifValid<T>(parse: (text: string) => T, text: string): T | undefined {
  try {
    return parse(text);
  } catch (error) {
    if (error instanceof LastritesError) return undefined;
    throw error;
  }
}
