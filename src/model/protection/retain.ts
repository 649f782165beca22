// The one judge of `onDelete: Retain`: from a volume, its claim, the Protections and the time, to what is written on the
// volume. The operator and the graph both call it. A disk is reclaimed by giving the volume its own policy back, and
// never by deleting the volume: a CSI provisioner takes its finalizer off a `Retain` volume, so a delete leaks the disk.
import { isDeepStrictEqual } from "node:util";
import { namespaceRef } from "../kinds.ts";
import { FIELD_MANAGER } from "../marks.ts";
import { describe, isTerminating, type KubeObject } from "../object.ts";
import { childAt } from "../path.ts";
import { formatTime, parseDuration } from "../rules/deadline.ts";
import { Unknown, type View } from "../rules/view.ts";
import { CLAIM, isReleasedVolume, type Claim, type Volume } from "../volumes.ts";
import { compileProtection, protects, type Protection } from "./protection.ts";
import { expiryOf, parseTime, policyOf, RECLAIM_AFTER, recordOn, RETENTION, UNDO_POLICY } from "./retain-marks.ts";
import type { Retention } from "./retain-marks.ts";
import type { StoredProtection } from "./spec.ts";

export type RetainingProtection = Protection & { uid: string };

/** The Protections that keep volumes: those with `onDelete: Retain` that nobody has deleted. */
export function retainingAmong(objects: Iterable<StoredProtection>): RetainingProtection[] {
  return [...objects]
    .filter((object) => object.spec?.onDelete === "Retain" && object.spec.target && !isTerminating(object))
    .map(({ metadata: { name, uid }, spec }) => ({ ...compileProtection(name, spec, true), uid }));
}

export interface RetainView extends Pick<View, "find"> {
  protections: readonly RetainingProtection[] | Unknown;
  /** The present time, by every clock that can be asked. An expiry starts by the latest, and ends by the earliest. */
  clocks: readonly number[];
}

/** What the volume is to have. An annotation that is undefined here is removed. */
export interface RetainWrite {
  /**
   * `Retained`: a Protection takes the volume. `Updated`: only the record changes. `ExpiryStarted`: the claim has gone.
   * `Expired`: the time is up. `PolicyRestored`: the live claim is no longer covered. `KeptForGood`: the volume stays
   * `Retain` with no expiry. `Overridden`: a person has changed the policy.
   */
  reason: "Retained" | "Updated" | "ExpiryStarted" | "Expired" | "PolicyRestored" | "KeptForGood" | "Overridden";
  policy: string;
  record?: Retention;
  reclaimAfter?: string;
}

export interface RetainVerdict {
  write?: RetainWrite;
  /** Why the volume is left as it is, although something may be due. */
  doubt?: string;
  /** The time at which the verdict changes by itself. */
  dueAt?: number;
}

export function judgeRetention(volume: Volume, view: RetainView): RetainVerdict {
  const [record, policy] = [recordOn(volume), policyOf(volume)];
  if (!record && policy !== "Delete" && policy !== "Recycle") return {};
  const facts = factsOf(volume, record, view);
  if (facts instanceof Unknown) return { doubt: facts.reason };
  const { claim, covering, doubt } = facts;
  const recordFor = ({ metadata }: KubeObject, former: Retention["policy"]): Retention => ({
    volume: volume.metadata.uid,
    claim: metadata.uid,
    policy: former,
    protections: named(covering),
    retainFor: longest(covering.map(({ spec }) => spec.retainFor!)),
  });
  const covered = covering.length > 0 ? claim : undefined;

  if (!record) {
    if (!covered) return { doubt };
    return {
      write: { reason: "Retained", policy: "Retain", record: recordFor(covered, policy as Retention["policy"]) },
    };
  }
  if (policy !== "Retain") {
    // The record stays for as long as it is needed to keep the operator from setting `Retain` again.
    if (covered?.metadata.uid !== record.claim)
      return doubt ? judgeInDoubt(volume, record, facts) : { write: { reason: "Updated", policy } };
    const next: Retention = { ...recordFor(covered, record.policy), overridden: true };
    return ifChanged(volume, { reason: record.overridden ? "Updated" : "Overridden", policy, record: next });
  }
  if (record.overridden || hasOtherPolicyManager(volume)) return KEEP_FOR_GOOD;

  const boundTo = volume.spec?.claimRef?.uid;
  if (boundTo && boundTo !== record.claim && !isBeingUndone(volume)) {
    // Whoever bound the volume again saw `Retain`, so only a Protection of the new claim brings an expiry back.
    if (covered) return { write: { reason: "Retained", policy, record: recordFor(covered, record.policy) } };
    return KEEP_FOR_GOOD;
  }
  if (!facts.isSettled) return judgeWithoutLiveClaim(volume, record, facts, view.clocks);
  if (doubt) return judgeInDoubt(volume, record, facts);
  if (!covered) return { write: { reason: "PolicyRestored", policy: record.policy } };
  const reclaimAfter = record.since ? undefined : volume.metadata.annotations?.[RECLAIM_AFTER];
  return ifChanged(volume, { reason: "Updated", policy, record: recordFor(covered, record.policy), reclaimAfter });
}

const KEEP_FOR_GOOD: RetainVerdict = { write: { reason: "KeptForGood", policy: "Retain" } };

/** The record with every Protection that covers the claim, and without the deleted ones. Its time is never shorter. */
function grown(record: Retention, { covering, recorded }: Facts): Retention | undefined {
  const protections = [...new Set([...recorded, ...covering])];
  if (protections.length === 0) return undefined;
  const times = protections.flatMap((one) => (one.problem ? [] : one.spec.retainFor!));
  return { ...record, protections: named(protections), retainFor: longest([record.retainFor, ...times]) };
}

/** A doubt about one Protection leaves the policy as it is. The other Protections can still join the record, and leave it. */
function judgeInDoubt(volume: Volume, record: Retention, facts: Facts): RetainVerdict {
  const next = grown(record, facts) ?? record;
  const reclaimAfter = volume.metadata.annotations?.[RECLAIM_AFTER];
  const updated = ifChanged(volume, { reason: "Updated", policy: policyOf(volume), record: next, reclaimAfter });
  return updated.write ? updated : { doubt: facts.doubt };
}

/** From the moment that a claim's deletion begins, the time that its disk is kept can only grow. */
function judgeWithoutLiveClaim(
  volume: Volume,
  record: Retention,
  facts: Facts,
  clocks: readonly number[],
): RetainVerdict {
  const { claim, namesake, doubt } = facts;
  const next = grown(record, facts);
  if (!next) return KEEP_FOR_GOOD;
  const { retainFor } = next;
  const written = volume.metadata.annotations?.[RECLAIM_AFTER];
  const update = (changes?: Partial<RetainWrite>) =>
    ifChanged(volume, { reason: "Updated", policy: "Retain", record: next, reclaimAfter: written, ...changes });
  const endOf = (since: string, duration: string) => formatTime(Date.parse(since) + parseDuration(duration)!);

  if (isBeingUndone(volume) || claim) return update();
  // A person has freed the volume, to bind it again.
  if (!volume.spec?.claimRef?.uid) return update({ record: { ...next, since: undefined }, reclaimAfter: undefined });
  if (!isReleasedVolume(volume) || isTerminating(volume)) return update();
  if (!record.since) {
    const since = formatTime(Math.ceil(Math.max(...clocks) / 1000) * 1000);
    const end = endOf(since, retainFor);
    const isLonger = written !== undefined && (parseTime(written) ?? Infinity) > Date.parse(end);
    return update({ reason: "ExpiryStarted", record: { ...next, since }, reclaimAfter: isLonger ? written : end });
  }
  const isSetByHand = written !== endOf(record.since, record.retainFor);
  const updated = update(isSetByHand ? {} : { reclaimAfter: endOf(record.since, retainFor) });
  const dueAt = expiryOf(volume);
  if (updated.write || dueAt === undefined) return updated;
  if (doubt) return { doubt };
  if (namesake?.spec?.volumeName === volume.metadata.name)
    return { doubt: `a new ${describe(namesake)} asks for ${describe(volume)}` };
  return Math.min(...clocks) < dueAt ? { dueAt } : { write: { reason: "Expired", policy: record.policy } };
}

interface Facts {
  /** The claim that the volume is bound to. */
  claim: Claim | undefined;
  /** The claim that has the name in the volume's `claimRef`, whatever its uid. */
  namesake: Claim | undefined;
  /** The volume is bound, and no deletion of the volume, the claim or its namespace has begun. */
  isSettled: boolean;
  /** The Protections that cover the claim now. */
  covering: RetainingProtection[];
  /** The Protections in the volume's record that have not been deleted. */
  recorded: RetainingProtection[];
  /** Why `covering` may lack a Protection. */
  doubt: string | undefined;
}

function factsOf(volume: Volume, record: Retention | undefined, view: RetainView): Facts | Unknown {
  const { protections } = view;
  if (protections instanceof Unknown) return protections;
  const { namespace = "", name, uid } = volume.spec?.claimRef ?? {};
  const namesake = name ? view.find({ ...CLAIM, namespace, name }) : undefined;
  if (namesake instanceof Unknown) return namesake;
  const claim = namesake?.metadata.uid === uid ? namesake : undefined;
  const home = claim && view.find(namespaceRef(namespace));
  const answers = protections.map((protection) => claim !== undefined && protects(protection, claim, view));
  const recorded = protections.filter((one) => record?.protections.some((entry) => entry.uid === one.uid));
  const invalid = recorded.find(({ problem }) => problem);
  const isLive = (object: typeof home) => object instanceof Unknown || (object !== undefined && !isTerminating(object));
  return {
    claim,
    namesake,
    // A provisioner deletes a volume that is Released and has policy `Delete`, whatever its claimRef says.
    isSettled: volume.status?.phase === "Bound" && [volume, claim, home].every(isLive) && !isBeingUndone(volume),
    covering: protections.filter((_, at) => answers[at] === true),
    recorded,
    doubt:
      [home, ...answers].find((answer) => answer instanceof Unknown)?.reason ??
      (invalid && `Protection ${invalid.name} is invalid`),
  };
}

const isBeingUndone = ({ metadata }: Volume) => metadata.annotations?.[UNDO_POLICY] !== undefined;

/** Whether someone else has written `Retain` too, which the policy's value cannot show. */
function hasOtherPolicyManager({ metadata }: Volume): boolean {
  return (metadata.managedFields ?? []).some(
    ({ manager, fieldsV1 }) =>
      manager !== FIELD_MANAGER && childAt(childAt(fieldsV1, "f:spec"), "f:persistentVolumeReclaimPolicy"),
  );
}

const named = (protections: readonly RetainingProtection[]) =>
  protections.map(({ name, uid }) => ({ name, uid })).toSorted((a, b) => (a.name < b.name ? -1 : 1));

/** Of equal durations, such as `1d` and `24h`, the choice does not depend on their order. */
const longest = (durations: readonly string[]) =>
  durations.toSorted().reduce((best, next) => (parseDuration(next)! > parseDuration(best)! ? next : best));

function ifChanged(volume: Volume, write: RetainWrite): RetainVerdict {
  const marks = (one: Volume) => [policyOf(one), recordOn(one), one.metadata.annotations?.[RECLAIM_AFTER]];
  return isDeepStrictEqual(marks(volume), marks(withWrite(volume, write))) ? {} : { write };
}

/** The merge patch that makes the write. It fails on any version of the volume but the version that was judged. */
export function retainPatch({ metadata: { uid, resourceVersion } }: Volume, write: RetainWrite) {
  const annotations = {
    [RETENTION]: write.record ? JSON.stringify(write.record) : null,
    [RECLAIM_AFTER]: write.reclaimAfter ?? null,
  };
  return { metadata: { uid, resourceVersion, annotations }, spec: { persistentVolumeReclaimPolicy: write.policy } };
}

/** The volume as it is after the write. */
export function withWrite(volume: Volume, write: RetainWrite | undefined): Volume {
  if (!write) return volume;
  const { metadata, spec } = retainPatch(volume, write);
  const all = Object.entries({ ...volume.metadata.annotations, ...metadata.annotations });
  const annotations = Object.fromEntries(all.filter((entry): entry is [string, string] => entry[1] !== null));
  return { ...volume, metadata: { ...volume.metadata, annotations }, spec: { ...volume.spec, ...spec } };
}
