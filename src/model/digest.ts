import { createHash } from "node:crypto";
import { isRecord } from "./object.ts";

/** A hash of a JSON value that ignores the order of keys. Clusters store these hashes, so the method must not change. */
export function shortDigest(value: unknown): string {
  const sorted = (_: string, part: unknown) =>
    isRecord(part) ? Object.fromEntries(Object.entries(part).toSorted(([a], [b]) => (a < b ? -1 : 1))) : part;
  return createHash("sha256").update(JSON.stringify(value, sorted)).digest("hex").slice(0, 16);
}
