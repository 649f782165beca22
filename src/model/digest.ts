import { createHash } from "node:crypto";
import { isRecord } from "./object.ts";

export function sha256(text: string, encoding: "hex" | "base64url" = "hex"): string {
  return createHash("sha256").update(text).digest(encoding);
}

/** A hash of a JSON value that ignores the order of keys. Clusters store these hashes, so the method must not change. */
export function shortDigest(value: unknown): string {
  const sorted = (_: string, part: unknown) =>
    isRecord(part) ? Object.fromEntries(Object.entries(part).toSorted(([a], [b]) => (a < b ? -1 : 1))) : part;
  return sha256(JSON.stringify(value, sorted)).slice(0, 16);
}
