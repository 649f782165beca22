import { isRecord } from "./object.ts";
import { childAt } from "./path.ts";

/** Whether `actual` has every value of `wanted`. Equality would fail, since the server adds defaults and drops empty lists. */
export function satisfies(actual: unknown, wanted: unknown): boolean {
  if (Array.isArray(wanted)) {
    const list = actual ?? [];
    return Array.isArray(list) && list.length === wanted.length && wanted.every((one, at) => satisfies(list[at], one));
  }
  if (!isRecord(wanted)) return wanted == null || actual === wanted;
  return Object.entries(wanted).every(([key, value]) => satisfies(childAt(actual, key), value));
}
