import { isRecord, type KubeObject } from "../object.ts";
import { childAt, elementsOf } from "../path.ts";
import { satisfies } from "../satisfies.ts";
import { mergeFieldSets, type FieldSet } from "./drift.ts";

/**
 * The copy's status as its source should show it. Generations are counted for each object, so an `observedGeneration`
 * is put as far behind the source's generation as it is behind the copy's, and one more if the copy is out of date.
 */
export function statusForSource(copy: KubeObject, source: KubeObject, upToDate: boolean): unknown {
  const status = structuredClone(childAt(copy, "status"));
  const [from, to] = [copy.metadata.generation, source.metadata.generation];
  if (from === undefined || to === undefined) return status;
  for (const part of [status, ...elementsOf(childAt(status, "conditions"))]) {
    if (!isRecord(part) || typeof part.observedGeneration !== "number") continue;
    const behind = Math.max(0, from - part.observedGeneration) + (upToDate ? 0 : 1);
    part.observedGeneration = Math.max(0, to - behind);
  }
  return status;
}

/**
 * The source's status with the copied status laid over it. A field that the copy lacks is removed only if it came
 * from the copy: `ourManagers` wrote it, or it is in `copiedBefore`. A list is one field, unless its schema gives its
 * elements keys.
 */
export function mergedStatus(
  source: KubeObject,
  copied: unknown,
  copiedBefore: unknown,
  ourManagers: string[],
): unknown {
  const fieldsOf = (ours: boolean) =>
    (source.metadata.managedFields ?? [])
      .filter(({ manager = "" }) => ourManagers.includes(manager) === ours)
      .reduce<FieldSet>((all, { fieldsV1 }) => mergeFieldSets(all, fieldsV1 as FieldSet), {})["f:status"];
  return merge(childAt(source, "status"), copied, copiedBefore, fieldsOf(true), fieldsOf(false));
}

function merge(present: unknown, copied: unknown, before: unknown, ours?: FieldSet, theirs?: FieldSet): unknown {
  if (present === undefined || (ours && !theirs)) return copied;
  const cameFromCopy = copied !== undefined || before !== undefined || ours !== undefined;
  if (isRecord(present) && (copied === undefined || isRecord(copied))) {
    const fields = Object.keys({ ...copied, ...present }).flatMap((key) => {
      const [was, is] = [childAt(before, key), childAt(copied, key)];
      const value = merge(childAt(present, key), is, was, ours?.[`f:${key}`], theirs?.[`f:${key}`]);
      return value === undefined ? [] : [[key, value]];
    });
    return fields.length === 0 && cameFromCopy && !copied ? undefined : Object.fromEntries(fields);
  }
  const copiedElements = [...elementsOf(copied), ...elementsOf(before)];
  const theirKeys = Object.keys(theirs ?? {})
    .filter((key) => key.startsWith("k:") && !ours?.[key])
    .map((key): unknown => JSON.parse(key.slice(2)))
    .filter((key) => !copiedElements.some((element) => satisfies(element, key)));
  const theirElements = elementsOf(present).filter((element) => theirKeys.some((key) => satisfies(element, key)));
  if (!cameFromCopy) return present;
  return theirElements.length > 0 ? [...elementsOf(copied), ...theirElements] : copied;
}
