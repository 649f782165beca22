import { LastritesError } from "../errors.ts";
import { isRecord, type KubeObject } from "../object.ts";
import { parsePath, pathTree, textOf, type Path } from "../path.ts";
import { fits } from "./clause.ts";

/** A `when`, `unless` or `if`, as users write it. */
export interface ConditionSpec {
  /** Path to value, or to a list of which any value will do. All paths must hold. `""` matches an absent field. */
  fields: Record<string, string | string[]>;
}

/** A test of one object's own fields. */
export interface FieldTest {
  /** The fields that it reads, which caches and snapshots must keep. */
  paths: Path[];
  holds(object: KubeObject): boolean;
}

/** Throws a `LastritesError` for a bad condition. Its shape is checked too, since a manifest may have passed no schema. */
export function parseCondition(spec: ConditionSpec): FieldTest {
  const fields = isRecord(spec) && isRecord(spec.fields) ? Object.entries(spec.fields) : [];
  if (fields.length === 0) throw invalid('needs at least one field, as in {fields: {.spec.suspend: "true"}}');
  const paths = fields.map(([path]) => parsePath(path));
  const values = fields.map(([path, value]) => parseValues(path, value));
  const tree = pathTree(paths);
  return { paths, holds: (object) => fits(object, tree, (position, text) => values[position]!.has(text)) };
}

/** A `when` and an `unless` as one condition. With neither, it holds for every object. Errors name the one at fault. */
export function parseWhenUnless(spec: { when?: ConditionSpec; unless?: ConditionSpec }): FieldTest {
  const [when, unless] = (["when", "unless"] as const).map((key) => {
    try {
      return spec[key] === undefined ? undefined : parseCondition(spec[key]);
    } catch (error) {
      throw error instanceof LastritesError ? invalid(`${key}: ${error.message}`) : error;
    }
  });
  return {
    paths: [...(when?.paths ?? []), ...(unless?.paths ?? [])],
    holds: (object) => (when?.holds(object) ?? true) && !unless?.holds(object),
  };
}

function parseValues(path: string, value: unknown): Set<string> {
  const values: unknown[] = Array.isArray(value) ? value : [value];
  if (values.length === 0) throw invalid(`${path} has an empty list of values, which no object can match`);
  return new Set(
    values.map((one) => {
      const text = one == null ? undefined : textOf(one);
      if (text === undefined) throw invalid(`${path} needs a value or a list of values; "" matches an absent field`);
      if (text.includes("$(")) throw invalid(`${path} has a placeholder, which only match can have`);
      return text;
    }),
  );
}

function invalid(problem: string): LastritesError {
  return new LastritesError("InvalidCondition", problem);
}
