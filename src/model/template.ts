import { LastritesError } from "./errors.ts";
import type { KubeObject } from "./object.ts";
import { childAt, EACH, elementsOf, parsePath, pathTree, textOf, type Path, type PathTree } from "./path.ts";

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
 * Makes a function that lists each way to give these placeholders a value from an object.
 * Those that share a `[*]` take theirs from the same element. It throws past `MAX_BINDINGS`, and on a value
 * that is a list or map: taking that for empty would match nothing, and so let go.
 */
export function binder(placeholders: readonly Placeholder[]): (object: KubeObject) => Binding[] {
  // The usual case has one binding, and the operator asks for it several times for each target.
  if (placeholders.every(({ path }) => !path.includes(EACH))) {
    return (object) => {
      const binding = new Map<string, string>();
      for (const one of placeholders)
        binding.set(...cell(one, (one.path as string[]).reduce<unknown>(childAt, object)));
      return [binding];
    };
  }
  const tree = pathTree(placeholders.map(({ path }) => path));
  type Row = [string, string][];

  function rows(value: unknown, node: PathTree): Row[] {
    let product: Row[] = [node.ends.map((end) => cell(placeholders[end]!, value))];
    for (const [step, child] of node.children) {
      const below =
        step === EACH ? elementsOf(value).flatMap((e) => rows(e, child)) : rows(childAt(value, step), child);
      if (product.length * below.length > MAX_BINDINGS) {
        throw new LastritesError(
          "TooManyValues",
          `its placeholders have more than ${MAX_BINDINGS} combinations of values`,
        );
      }
      product = product.flatMap((row) => below.map((more) => [...row, ...more]));
    }
    return product;
  }

  return (object) => rows(object, tree).map((row) => new Map(row));
}

function cell({ source }: Placeholder, value: unknown): [string, string] {
  const text = textOf(value);
  if (text !== undefined) return [source, text];
  throw new LastritesError(
    "NotAValue",
    `$(${source}) is ${Array.isArray(value) ? "a list: add [*]" : "a map: name a field in it"}`,
  );
}
