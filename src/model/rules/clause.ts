import type { KubeObject } from "../object.ts";
import { childAt, EACH, elementsOf, parsePath, pathTree, textOf, valuesAt, type Path, type PathTree } from "../path.ts";
import { labelOf } from "../selector.ts";
import {
  binder,
  canSpell,
  parseTemplate,
  placeholdersOf,
  render,
  type Binding,
  type Placeholder,
  type Template,
} from "../template.ts";
import type { DependentMatch } from "./spec.ts";

/** One `match`, parsed. */
export interface Clause {
  /** Unique within the rule. */
  id: string;
  /** Undefined for all namespaces, and for a cluster-scoped dependent. */
  namespace: Template | undefined;
  name: Template | undefined;
  /** A label with no value matches any value. */
  labels: { key: Template; value: Template | undefined }[];
  fields: { path: Path; value: Template }[];
  placeholders: Placeholder[];
  bind(target: KubeObject, limit?: number): Binding[];
  tree: PathTree;
  /** The comparison that tells targets apart best. Indexes use its value, which can be read from a query or a dependent. */
  indexKey: { ofQuery(query: Query): string; ofDependent(object: KubeObject): string[] };
}

/** A clause with one target's values filled in. Everything in it is literal. */
export interface Query {
  clause: Clause;
  namespace: string | undefined;
  name: string | undefined;
  labels: { key: string; value: string | undefined }[];
  fields: string[];
}

/** `namespace` is the match's own or its default, and undefined for all. */
export function parseClause(id: string, match: DependentMatch, namespace: string | undefined): Clause {
  const optional = (text: string | undefined) => (text === undefined ? undefined : parseTemplate(text));
  const parts = {
    namespace: optional(namespace),
    name: optional(match.name),
    labels: Object.entries(match.labels ?? {}).map(([key, value]) => ({
      key: parseTemplate(key),
      value: optional(value === "*" ? undefined : value),
    })),
    fields: Object.entries(match.fields ?? {}).map(([path, value]) => ({
      path: parsePath(path),
      value: parseTemplate(value),
    })),
  };
  const placeholders = placeholdersOf(parts.namespace, ...comparedTemplates(parts));
  const tree = pathTree(parts.fields.map(({ path }) => path));
  return { id, ...parts, placeholders, bind: binder(placeholders), tree, indexKey: indexKeyOf(parts) };
}

type Comparisons = Pick<Clause, "name" | "labels" | "fields">;

/** Every text that is compared with the dependent, except the namespace. */
export function comparedTemplates({ name, labels, fields }: Comparisons): Template[] {
  const all = [name, ...labels.flatMap(({ key, value }) => [key, value]), ...fields.map(({ value }) => value)];
  return all.filter((template) => template !== undefined);
}

/** Whether the placeholder is this field of the target's metadata, however it is spelt. */
export function isMeta(part: Template[number] | undefined, field: "name" | "namespace" | "uid"): boolean {
  return typeof part === "object" && part.path.length === 2 && part.path[0] === "metadata" && part.path[1] === field;
}

function indexKeyOf({ name, labels, fields }: Comparisons): Clause["indexKey"] {
  const options: (Clause["indexKey"] & { template: Template })[] = [];
  if (name)
    options.push({ template: name, ofQuery: (query) => query.name!, ofDependent: ({ metadata }) => [metadata.name] });
  for (const [at, { path, value }] of fields.entries()) {
    options.push({
      template: value,
      ofQuery: (query) => query.fields[at]!,
      ofDependent: (object) => valuesAt(object, path).flatMap((found) => textOf(found) ?? []),
    });
  }
  for (const [at, { key, value }] of labels.entries()) {
    const prefix = typeof key[0] === "string" ? key[0] : "";
    options.push({
      template: [...key, ...(value ?? [])],
      ofQuery: (query) => `${query.labels[at]!.key}=${query.labels[at]!.value ?? ""}`,
      ofDependent: ({ metadata }) =>
        Object.entries(metadata.labels ?? {}).flatMap(([k, v]) =>
          k.startsWith(prefix) ? `${k}=${value ? v : ""}` : [],
        ),
    });
  }
  const rank = ({ template }: { template: Template }) =>
    Math.max(
      0,
      ...placeholdersOf(template).map((p) =>
        isMeta(p, "namespace") ? 1 : isMeta(p, "name") || isMeta(p, "uid") ? 3 : 2,
      ),
    );
  const [best] = options.filter((option) => rank(option) > 0).toSorted((a, b) => rank(b) - rank(a));
  return best ?? { ofQuery: () => "", ofDependent: () => [""] };
}

/** The queries of a clause for this target: none if a placeholder is empty, and several if a placeholder has `[*]`. */
export function queriesOf(clause: Clause, target: KubeObject, limit?: number): Query[] {
  return clause
    .bind(target, limit)
    .filter((binding) => clause.placeholders.every(({ source }) => binding.get(source)))
    .map((binding) => {
      const text = (template: Template) => render(template, binding)!;
      return {
        clause,
        namespace: clause.namespace && text(clause.namespace),
        name: clause.name && text(clause.name),
        labels: clause.labels.map(({ key, value }) => ({ key: text(key), value: value && text(value) })),
        fields: clause.fields.map(({ value }) => text(value)),
      };
    });
}

export function matches(query: Query, object: KubeObject): boolean {
  const { namespace, name, labels } = object.metadata;
  if (query.namespace !== undefined && query.namespace !== namespace) return false;
  if (query.name !== undefined && query.name !== name) return false;
  for (const { key, value } of query.labels) {
    const actual = labelOf(labels, key);
    if (actual === undefined || (value !== undefined && actual !== value)) return false;
  }
  return fits(object, query.clause.tree, (position, text) => text === query.fields[position]);
}

/**
 * False only if none of the target's queries can match the object. Each comparison is tried on its own, so the cost
 * does not grow with the number of combinations.
 */
export function mayMatch(clause: Clause, target: KubeObject, object: KubeObject): boolean {
  const { namespace = "", name, labels = {} } = object.metadata;
  const spells = (template: Template | undefined, text: string) => !template || canSpell(template, target, text);
  return (
    spells(clause.namespace, namespace) &&
    spells(clause.name, name) &&
    clause.labels.every(({ key, value }) =>
      Object.entries(labels).some(([k, v]) => spells(key, k) && spells(value, v)),
    ) &&
    fits(object, clause.tree, (position, text) => spells(clause.fields[position]!.value, text))
  );
}

/** Whether `accepts` holds at the end of each of the tree's paths. Paths that share a `[*]` must hold for one element. */
export function fits(value: unknown, node: PathTree, accepts: (position: number, text: string) => boolean): boolean {
  const text = textOf(value);
  if (node.ends.some((end) => text === undefined || !accepts(end, text))) return false;
  for (const [step, child] of node.children) {
    const below = step === EACH ? elementsOf(value) : [childAt(value, step)];
    // Under a list with no elements every field is absent, which is what `""` asks for.
    if (!(below.length > 0 ? below : [undefined]).some((element) => fits(element, child, accepts))) return false;
  }
  return true;
}

/** An object can match a query only if the query's term is among the object's. */
export function termOf(query: Query): string {
  return `${query.clause.id}|${query.namespace ?? ""}|${query.clause.indexKey.ofQuery(query)}`;
}

export function termsOfDependent(clause: Clause, object: KubeObject): string[] {
  const namespace = (clause.namespace && object.metadata.namespace) ?? "";
  return clause.indexKey.ofDependent(object).map((value) => `${clause.id}|${namespace}|${value}`);
}
