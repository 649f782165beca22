// What a Protection with `onDelete: Retain` promises. Users never change a volume's reclaim policy, so each change of
// it is the operator's, and a volume that gets `Delete` back loses its disk as soon as it has no claim.
import type { Change, Version } from "../history.ts";
import { covers } from "./meaning.ts";
import { PROTECTIONS } from "./refuse.ts";
import type { Sight } from "./sight.ts";
import type { Timeline } from "./timeline.ts";

export const VOLUMES = "persistentvolumes";
export const VOLUME_CLAIMS = "persistentvolumeclaims";
export const RETENTION = "lastrites.dev/retention";

interface Retention {
  claim: string;
  protections: { name: string; uid: string }[];
}

export const isRetained = ({ spec }: Version) => spec.persistentVolumeReclaimPolicy === "Retain";
export const claimRefOf = ({ spec }: Version) => ({
  ...(spec.claimRef as { namespace: string; name: string; uid: string }),
  resource: VOLUME_CLAIMS,
});

export function retentionOn({ annotations }: Version): Retention | undefined {
  return annotations[RETENTION] ? JSON.parse(annotations[RETENTION]) : undefined;
}

/** The claim that the volume is bound to, if it still exists. */
export function claimOf(member: Timeline, volume: Version, revision?: number): Version | undefined {
  const claim = member.at(claimRefOf(volume), revision);
  return claim?.uid === claimRefOf(volume).uid ? claim : undefined;
}

export function coveringAt(member: Timeline, revision: number, claim: Version): Version[] {
  return member.list(PROTECTIONS, revision).filter((one) => one.spec.onDelete === "Retain" && covers(one, claim));
}

/** Whether the operator may give this `Retain` volume its policy back, by the write `change`. */
export function mayRestorePolicy(sight: Sight, volume: Version, change: Change): boolean {
  const { timeline } = sight;
  const [retention, claimRef] = [retentionOn(volume), claimRefOf(volume)];
  // The volume was Retain by a person's wish, or has been bound again.
  if (retention?.claim !== claimRef.uid) return false;
  const isEarlierRecord = (one: Change) =>
    one.revision < volume.revision && (one.gone || one.annotations[RETENTION] !== volume.annotations[RETENTION]);
  const lists = sight.lists(PROTECTIONS, "", undefined, timeline.of(volume).findLast(isEarlierRecord)?.revision ?? 0);

  if (volume.phase === "Bound") {
    const claims = sight.gets(VOLUME_CLAIMS, claimRef.name).flatMap((at) => claimOf(timeline, volume, at) ?? []);
    return claims.some(
      (claim) => !claim.terminating && lists.some((at) => coveringAt(timeline, at, claim).length === 0),
    );
  }
  // Users release a volume only after the recorder has heard that its claim is gone, so the wait is never measured short.
  const gone = timeline
    .of(claimRef)
    .find((one) => one.gone && timeline.at(claimRef, one.revision - 1)?.uid === claimRef.uid);
  if (volume.phase !== "Released" || !gone || gone.revision > change.revision) return false;
  const recordedAt = (revision: number, { protections }: Retention) =>
    timeline.list(PROTECTIONS, revision).filter((one) => protections.some(({ uid }) => uid === one.uid));
  const promised = retentionOn(timeline.at(volume, gone.revision) ?? volume) ?? retention;
  const promisedBy = [...recordedAt(gone.revision, promised), ...recordedAt(sight.now, retention)];
  const secondsOf = ({ spec }: Version) => Number(/^(\d+)s$/.exec(String(spec.retainFor))![1]);
  return (
    change.time - gone.time >= 1000 * Math.max(...promisedBy.map(secondsOf)) &&
    lists.some((at) => recordedAt(at, retention).some(({ terminating }) => !terminating))
  );
}

/** What is still the operator's to do for this volume. */
export function dueFor(member: Timeline, revision: number, volume: Version): string | undefined {
  const [claim, retention] = [claimOf(member, volume, revision), retentionOn(volume)];
  const covering = claim ? coveringAt(member, revision, claim) : [];
  if (covering.length > 0 && !isRetained(volume)) return "is not Retain, though its claim is covered";
  if (!retention) return undefined;
  const recorded = retention.protections.map(({ uid }) => uid);
  const existing = member.list(PROTECTIONS, revision).map(({ uid }) => uid);
  if (!recorded.every((uid) => existing.includes(uid))) return "names a Protection that is gone";
  if (!covering.every(({ uid }) => recorded.includes(uid))) return "does not name a Protection that covers its claim";
  if (retention.claim !== claimRefOf(volume).uid) return "still has the record of an earlier claim";
  if (!claim) return volume.phase === "Released" ? "has not been reclaimed" : undefined;
  const isSettled = !claim.terminating && volume.phase === "Bound";
  return isSettled && recorded.length > covering.length
    ? "names a Protection that does not cover its claim"
    : undefined;
}
