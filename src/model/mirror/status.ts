import { isRecord, type KubeObject } from "../object.ts";
import { childAt, elementsOf } from "../path.ts";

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
