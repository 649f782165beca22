import { LastritesError } from "./errors.ts";
import type { KubeObject } from "./object.ts";
import { childAt, EACH, elementsOf, parsePath, pathTree, textOf, valuesAt, type Path, type PathTree } from "./path.ts";

export interface Placeholder {
  /** What stands between `$(` and `)`. */
  source: string;
  path: Path;
}

/** Text with placeholders, such as `vmagent-$(name)`. The empty text has no parts. */
export type Template = readonly (string | Placeholder)[];

/** One value for each placeholder, by its source. */
export type Binding = ReadonlyMap<string, string>;

/** The most combinations of values that one object's placeholders may have. */
const MAX_BINDINGS = 10_000;

export function parseTemplate(text: string): Template {
  const invalid = (problem: string) => new LastritesError("InvalidPlaceholder", `${JSON.stringify(text)} ${problem}`);
  const [head = "", ...rest] = text.split("$(");
  const parts: (string | Placeholder)[] = [head];
  for (const piece of rest) {
    const close = piece.indexOf(")");
    if (close < 0) throw invalid("has a $( that is never closed");
    const source = piece.slice(0, close);
    const short = source === "name" || source === "namespace" || source === "uid";
    if (!short && !source.startsWith(".")) {
      throw invalid(`has $(${source}), which is none of $(name), $(namespace), $(uid) or a path such as $(.spec.x)`);
    }
    parts.push({ source, path: short ? ["metadata", source] : parsePath(source) }, piece.slice(close + 1));
  }
  return parts.filter((part) => part !== "");
}

export function placeholdersOf(...templates: (Template | undefined)[]): Placeholder[] {
  return templates.flatMap((template) => template?.filter((part) => typeof part !== "string") ?? []);
}

/** The text, or undefined if a placeholder is empty: an empty value matches nothing. Values are never read again. */
export function render(template: Template, binding: Binding): string | undefined {
  let text = "";
  for (const part of template) {
    const value = typeof part === "string" ? part : binding.get(part.source);
    if (!value) return undefined;
    text += value;
  }
  return text;
}

/**
 * Makes a function that lists each way to give these placeholders a value from an object. Placeholders that share a
 * `[*]` take their values from the same element. The function throws past `limit` combinations, and on a value that is
 * a list or map: treating that as empty would match no dependent, and so release the target.
 */
export function binder(placeholders: readonly Placeholder[]): (object: KubeObject, limit?: number) => Binding[] {
  const tree = pathTree(placeholders.map(({ path }) => path));
  type Row = [string, string][];

  function rows(value: unknown, node: PathTree, limit: number): Row[] {
    let product: Row[] = [node.ends.map((end) => cell(placeholders[end]!, value))];
    for (const [step, child] of node.children) {
      const below: Row[] = [];
      for (const element of step === EACH ? elementsOf(value) : [childAt(value, step)]) {
        below.push(...rows(element, child, limit));
        if (product.length * below.length > limit) {
          throw new LastritesError("TooManyValues", `its placeholders have more than ${limit} combinations of values`);
        }
      }
      product = product.flatMap((row) => below.map((more) => [...row, ...more]));
    }
    return product;
  }

  return (object, limit = MAX_BINDINGS) => rows(object, tree, limit).map((row) => new Map(row));
}

/**
 * Whether some values of the object's fields make the template spell this text. It needs no list of combinations, so
 * it works for an object that `binder` refuses. A placeholder that lands on a list or map can spell anything.
 */
export function canSpell(template: Template, object: KubeObject, text: string): boolean {
  let starts = [0];
  for (const [position, part] of template.entries()) {
    const values = typeof part === "string" ? new Set([part]) : valuesOf(object, part);
    if (values.has(undefined)) return true;
    if (position === template.length - 1) return starts.some((start) => values.has(text.slice(start)));
    const endsFrom = (start: number) =>
      [...values].flatMap((value) => (value && text.startsWith(value, start) ? start + value.length : []));
    starts = [...new Set(starts.flatMap(endsFrom))];
    if (starts.length === 0) return false;
  }
  return text === "";
}

const knownValues = new WeakMap<KubeObject, Map<string, Set<string | undefined>>>();

/** Remembered for each version of an object, since one object with many values is compared with many texts. */
function valuesOf(object: KubeObject, { source, path }: Placeholder): Set<string | undefined> {
  const known = knownValues.get(object) ?? new Map<string, Set<string | undefined>>();
  if (!known.has(source)) knownValues.set(object, known.set(source, new Set(valuesAt(object, path).map(textOf))));
  return known.get(source)!;
}

function cell({ source }: Placeholder, value: unknown): [string, string] {
  const text = textOf(value);
  if (text !== undefined) return [source, text];
  throw new LastritesError(
    "NotAValue",
    `$(${source}) is ${Array.isArray(value) ? "a list: add [*]" : "a map: name a field in it"}`,
  );
}
