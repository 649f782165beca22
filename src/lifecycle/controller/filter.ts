import { isDeepStrictEqual } from "node:util";
import { CLEANUP_REPORT_PREFIX } from "../../model/cleanup-report.ts";
import { isTerminating, type KubeObject, type Stored } from "../../model/object.ts";
import { oneOf, type Check } from "../../model/options.ts";

export type UpdateTest<T> =
  | "generation"
  | "labels"
  | "annotations"
  | ((before: Stored<T>, after: Stored<T>) => boolean);

/** Which updates count. With a list, an update counts if any entry passes it. A kind that has no generation passes `"generation"` always. */
export type UpdateFilter<T> = UpdateTest<T> | readonly UpdateTest<T>[];

export const checkFilter: Check = (filter, path) => {
  for (const test of [filter ?? []].flat()) {
    if (typeof test !== "function") oneOf("generation", "labels", "annotations")(test, `${path}, unless a function,`);
  }
};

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

/** Whether a cleanup report, of this controller or another, is all that has changed. */
export function differsOnlyInCleanupReports(before: KubeObject, after: KubeObject): boolean {
  if (!isTerminating(before) || isDeepStrictEqual(before.metadata.annotations, after.metadata.annotations))
    return false;
  const rest = (object: KubeObject) => {
    const annotations = Object.entries(object.metadata.annotations ?? {}).filter(
      ([key]) => !key.startsWith(CLEANUP_REPORT_PREFIX),
    );
    return { ...object, metadata: { ...object.metadata, annotations, resourceVersion: "", managedFields: undefined } };
  };
  return isDeepStrictEqual(rest(before), rest(after));
}
