import { LastritesError } from "../errors.ts";
import type { KubeObject } from "../object.ts";
import type { RuleSpec } from "./spec.ts";

/** A rule's `deadline`, parsed. */
export interface Deadline {
  afterMs: number;
  releases: boolean;
}

export const DURATION = /^([0-9]{1,5}[dhms]){1,4}$/;
const UNIT_MS: Record<string, number> = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000 };

/** The milliseconds of a duration such as `1h30m`. Undefined for any other text. */
export function parseDuration(text: string): number | undefined {
  if (!DURATION.test(text)) return undefined;
  return [...text.matchAll(/(\d+)(.)/g)].reduce((sum, [, amount, unit]) => sum + Number(amount) * UNIT_MS[unit!]!, 0);
}

export function parseDeadline({ after, then = "Report" }: NonNullable<RuleSpec["deadline"]>): Deadline {
  const invalid = (problem: string) => new LastritesError("InvalidRule", problem);
  const afterMs = parseDuration(after);
  if (afterMs === undefined) throw invalid("after must be a duration such as 90s, 1h30m or 7d");
  if (then !== "Report" && then !== "Release") throw invalid("then must be Report or Release");
  return { afterMs, releases: then === "Release" };
}

/** When the object's delete was made, to the second. A live object can only be deleted in the future: Infinity. */
export function deleteTime({ metadata }: KubeObject): number {
  if (!metadata.deletionTimestamp) return Infinity;
  // A Pod's timestamp is the end of its grace period.
  return Date.parse(metadata.deletionTimestamp) - (metadata.deletionGracePeriodSeconds ?? 0) * 1000;
}

/** When the deadline passes for this target: Infinity if there is no deadline, or the target is live. */
export function dueTime(deadline: Deadline | undefined, target: KubeObject): number {
  return deleteTime(target) + (deadline?.afterMs ?? Infinity);
}

/** As Kubernetes writes a time: `2025-01-31T12:00:00Z`. */
export function formatTime(ms: number): string {
  return new Date(ms).toISOString().replace(/\.\d+/, "");
}
