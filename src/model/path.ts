import { LastritesError } from "./errors.ts";
import { isRecord } from "./object.ts";

/** `[*]`: each element of a list. */
export const EACH = -1;

/** A field's name, a list index, or `EACH`. */
type PathStep = string | number;
export type Path = readonly PathStep[];

const MAX_STEPS = 32;
const STEP = /\.((?:\\.|[^.[\]\\\s(){}*?@$'"])+)|\[(\*|\d{1,6})\]|\.?\['([^']+)'\]/y;

/** Reads a path as kubectl writes it: `.a.b`, `.a[*].b`, `.a[0]`, `.a.b\.c`, `.a['b.c']`. */
export function parsePath(text: string): Path {
  const invalid = (problem: string) =>
    new LastritesError("InvalidPath", `path ${JSON.stringify(text)} ${problem}; write it like .spec.items[*].name`);
  if (!text.startsWith(".")) throw invalid("must start with a dot");
  const steps: PathStep[] = [];
  for (STEP.lastIndex = 0; STEP.lastIndex < text.length;) {
    const at = STEP.lastIndex;
    const [whole, field, index, quoted] = STEP.exec(text) ?? [];
    if (whole === undefined) throw invalid(`cannot be read from character ${at + 1}`);
    steps.push(quoted ?? field?.replace(/\\(.)/g, "$1") ?? (index === "*" ? EACH : Number(index)));
    if (steps.length > MAX_STEPS) throw invalid(`has more than ${MAX_STEPS} steps`);
  }
  return steps;
}

/** The field or list element that one step names. Inherited properties such as `constructor` are not fields. */
export function childAt(value: unknown, step: PathStep): unknown {
  if (typeof step === "number") return Array.isArray(value) ? value[step] : undefined;
  return isRecord(value) && Object.hasOwn(value, step) ? value[step] : undefined;
}

/** The elements of a list. Any other value has none. */
export function elementsOf(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : [];
}

/** Everything that is present at a path. */
export function valuesAt(root: unknown, path: Path): unknown[] {
  let values = [root];
  for (const step of path)
    values = values.flatMap((value) => (step === EACH ? elementsOf(value) : [childAt(value, step)]));
  return values.filter((value) => value != null);
}

/** A field as text: `""` if it is absent, and undefined for a list or map, which no text can equal. */
export function textOf(value: unknown): string | undefined {
  if (value == null) return "";
  if (typeof value === "string") return value;
  return typeof value === "number" || typeof value === "boolean" ? String(value) : undefined;
}

/** Paths merged by their common prefixes, so that the paths under one `[*]` see the same element. */
export interface PathTree {
  /** Positions, in the list that the tree was made from, of the paths that end here. */
  ends: number[];
  children: Map<PathStep, PathTree>;
}

export function pathTree(paths: readonly Path[]): PathTree {
  const root: PathTree = { ends: [], children: new Map() };
  paths.forEach((path, position) => {
    let node = root;
    for (const step of path) {
      const child = node.children.get(step) ?? { ends: [], children: new Map() };
      node.children.set(step, child);
      node = child;
    }
    node.ends.push(position);
  });
  return root;
}

/** A copy of `value` that has only what the tree's paths read. */
export function pick(value: unknown, tree: PathTree): unknown {
  return pickAll(value, [tree]);
}

// It takes several trees, since `[0]` and `[*]` can both reach one element.
function pickAll(value: unknown, trees: PathTree[]): unknown {
  if (typeof value !== "object" || value === null || trees.some((tree) => tree.ends.length > 0)) return value;
  const below = (...steps: PathStep[]) =>
    trees.flatMap((tree) => steps.flatMap((step) => tree.children.get(step) ?? []));
  if (Array.isArray(value)) {
    return value.map((element: unknown, index) =>
      typeof element === "object" ? pickAll(element, below(EACH, index)) : element,
    );
  }
  const read = Object.entries(value).filter(([key]) => trees.some((tree) => tree.children.has(key)));
  return Object.fromEntries(read.map(([key, child]) => [key, pickAll(child, below(key))]));
}
