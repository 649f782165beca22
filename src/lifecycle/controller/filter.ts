import { isDeepStrictEqual } from "node:util";
import { isTerminating, type KubeObject, type Stored } from "../../model/object.ts";

export type UpdateTest<T> =
  | "generation"
  | "labels"
  | "annotations"
  | ((before: Stored<T>, after: Stored<T>) => boolean);

/** Which updates count. With a list, an update counts if any entry passes it. A kind that has no generation passes `"generation"` always. */
export type UpdateFilter<T> = UpdateTest<T> | readonly UpdateTest<T>[];

/** The start of a deletion passes every filter: not every kind marks it with a new generation. */
export function passes<T>(filter: UpdateFilter<T> | undefined, before: Stored<T>, after: Stored<T>): boolean {
  if (filter === undefined || isTerminating(before) !== isTerminating(after)) return true;
  if (typeof filter === "function") return filter(before, after);
  if (typeof filter !== "string") return filter.some((test) => passes(test, before, after));
  if (filter === "generation" && after.metadata.generation === undefined) return true;
  return !isDeepStrictEqual(before.metadata[filter], after.metadata[filter]);
}

export function differsOnlyInStatus(before: KubeObject, after: KubeObject): boolean {
  const rest = (object: KubeObject) => {
    const metadata = { ...object.metadata, resourceVersion: "", managedFields: undefined };
    return { ...object, metadata, status: undefined };
  };
  return isDeepStrictEqual(rest(before), rest(after));
}
