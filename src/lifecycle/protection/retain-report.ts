// What the operator tells users about `onDelete: Retain`: a Protection's status, and the Events on volumes.
import { LastritesError, messageOf } from "../../model/errors.ts";
import { describe, describeSome } from "../../model/object.ts";
import { protects } from "../../model/protection/protection.ts";
import { binOf, recordOn, RETENTION, retentionOf } from "../../model/protection/retain-marks.ts";
import { judgeRetention, type RetainingProtection, type RetainWrite } from "../../model/protection/retain.ts";
import { isReleasedVolume, type Volume } from "../../model/volumes.ts";
import type { EventNote } from "../../runtime/events.ts";
import { roleAdvice, type ProtectionReport } from "./enforcer.ts";
import type { RetainCache } from "./retain-cache.ts";

export function notReady(protection: string, error: unknown, prefix = ""): ProtectionReport {
  const reason = error instanceof LastritesError ? error.code : "Failed";
  const advice = reason === "Forbidden" ? `. ${roleAdvice(protection)}` : "";
  return { ready: false, reason, message: prefix + messageOf(error) + advice };
}

/** Undefined while a covered claim's volume is about to be written. `failures` has the last error of each volume. */
export function reportOn(
  protection: RetainingProtection,
  cache: RetainCache,
  failures: ReadonlyMap<string, unknown>,
): ProtectionReport | undefined {
  const view = cache.view();
  const claims = [...cache.claims.objects.values()].filter((claim) => protects(protection, claim, view) === true);
  const targets = new Set<string | undefined>(claims.map(({ metadata }) => metadata.uid));
  const isTarget = (volume: Volume) => targets.has(volume.spec?.claimRef?.uid);
  const isRecorded = (volume: Volume) => recordOn(volume)?.protections.some(({ uid }) => uid === protection.uid);
  const volumes = [...cache.volumes.objects.values()].filter((volume) => isTarget(volume) || isRecorded(volume));
  const counts = {
    targets: targets.size,
    retainedVolumes: volumes.filter((volume) => retentionOf(volume) && !isReleasedVolume(volume)).length,
    releasedVolumes: binOf(volumes).length,
  };

  const failing = volumes.find(({ metadata }) => failures.has(metadata.name));
  if (failing)
    return { ...counts, ...notReady(protection.name, failures.get(failing.metadata.name), `${describe(failing)}: `) };
  if (volumes.some((volume) => isTarget(volume) && judgeRetention(volume, view).write)) return undefined;
  const overridden = volumes.filter((volume) => recordOn(volume)?.overridden);
  if (overridden.length > 0) {
    const message = `the reclaim policy of ${describeSome(overridden)} was changed by hand, so the disk goes with its claim. To protect such a volume again, remove its annotation ${RETENTION}`;
    return { ...counts, ready: false, reason: "Overridden", message };
  }
  const message = `the disk of a deleted claim is kept for ${protection.spec.retainFor}`;
  return { ...counts, ready: true, reason: "Enforcing", message };
}

export function eventFor({ reason, policy, record, reclaimAfter }: RetainWrite): EventNote | undefined {
  const by = `Protection ${record?.protections.map(({ name }) => name).join(", ")}`;
  const message = {
    Retained: `${by} keeps the disk for ${record?.retainFor} once its claim has gone. Then it gets reclaim policy ${record?.policy} back.`,
    ExpiryStarted: `Its claim has gone, and ${by} keeps the disk until ${reclaimAfter}. To keep it for good, remove the annotation ${RETENTION}.`,
    Expired: `The time for which a Protection kept the disk is up, and it has reclaim policy ${policy} back.`,
    PolicyRestored: `No Protection covers its claim any longer, and it has reclaim policy ${policy} back.`,
    KeptForGood: "No Protection applies any longer, and it keeps reclaim policy Retain, with no expiry.",
    Overridden: `Its reclaim policy was changed to ${policy} by hand, so ${by} does not keep the disk.`,
    Updated: undefined,
  }[reason];
  return message ? { type: reason === "Overridden" ? "Warning" : "Normal", reason, message } : undefined;
}
