// What a Protection with `onDelete: Retain` records on a volume. The volume alone says what is to become of its disk,
// since the claim, its labels and its namespace can all vanish while the operator is down.
import { isRecord, type Ref } from "../object.ts";
import { formatTime, parseDuration } from "../rules/deadline.ts";
import { attempt } from "../rules/view.ts";
import { CLAIM, isReleasedVolume, losesDataOnRelease, type Volume } from "../volumes.ts";

/** An annotation on a volume: a `Retention`, as JSON. Without it the operator never changes a `Retain` volume. */
export const RETENTION = "lastrites.dev/retention";
/** An annotation on a volume whose claim has gone: the time after which it is reclaimed. A person may change it. */
export const RECLAIM_AFTER = "lastrites.dev/reclaim-after";
/** An annotation on a volume that `undo` has set to `Retain`: the policy that it gets back once it is bound again. */
export const UNDO_POLICY = "lastrites.dev/undo-reclaim-policy";

/** The merge patch that keeps a volume's disk for good. It also takes the volume out of every Protection. */
export const KEEP_PATCH = {
  metadata: { annotations: { [RETENTION]: null, [RECLAIM_AFTER]: null } },
  spec: { persistentVolumeReclaimPolicy: "Retain" },
};

export interface Retention {
  /** The volume's uid. The record does not count on a copy of the volume, such as one restored from a backup. */
  volume: string;
  /** The uid of the claim that was covered. */
  claim: string;
  /** The reclaim policy that the volume had. */
  policy: "Delete" | "Recycle";
  protections: { name: string; uid: string }[];
  retainFor: string;
  /** When the operator saw that the claim had gone. */
  since?: string;
  /** A person has set the policy back, and the operator does not set `Retain` again. */
  overridden?: true;
}

export const policyOf = (volume: Volume) => volume.spec?.persistentVolumeReclaimPolicy ?? "Retain";

/** Undefined unless the text is a time exactly as `formatTime` writes it. */
export function parseTime(text: unknown): number | undefined {
  const time = typeof text === "string" ? Date.parse(text) : NaN;
  return Number.isFinite(time) && formatTime(time) === text ? time : undefined;
}

/** The record on this volume. A garbled record counts as none, so its volume stays `Retain`. */
export function recordOn({ metadata }: Volume): Retention | undefined {
  const text = metadata.annotations?.[RETENTION];
  const record = text && attempt<unknown>(() => JSON.parse(text));
  if (!isRecord(record)) return undefined;
  const { volume, claim, policy, protections, retainFor, since } = record;
  const isNamed = (entry: unknown) =>
    isRecord(entry) && typeof entry.name === "string" && typeof entry.uid === "string";
  const isWhole =
    volume === metadata.uid &&
    typeof claim === "string" &&
    (policy === "Delete" || policy === "Recycle") &&
    Array.isArray(protections) &&
    protections.length > 0 &&
    protections.every(isNamed) &&
    typeof retainFor === "string" &&
    parseDuration(retainFor) &&
    (since === undefined || parseTime(since) !== undefined);
  return isWhole ? (record as unknown as Retention) : undefined;
}

/** The record of a volume that is `Retain` because of a Protection. */
export function retentionOf(volume: Volume): Retention | undefined {
  const record = policyOf(volume) === "Retain" ? recordOn(volume) : undefined;
  return record?.overridden ? undefined : record;
}

/** When the volume is reclaimed. Undefined before its claim has gone, and if the time is missing or makes no sense. */
export function expiryOf(volume: Volume): number | undefined {
  const { annotations = {} } = volume.metadata;
  const since = parseTime(retentionOf(volume)?.since);
  const expiry = parseTime(annotations[RECLAIM_AFTER]);
  return since !== undefined && expiry !== undefined && expiry > since && !annotations[UNDO_POLICY]
    ? expiry
    : undefined;
}

/** Whether the data is destroyed when the claim has gone and the Protection's time is up. */
export function losesDataOnExpiry(volume: Volume): boolean {
  const retention = retentionOf(volume);
  const { [RECLAIM_AFTER]: time, [UNDO_POLICY]: undoing } = volume.metadata.annotations ?? {};
  const isCancelled = time === undefined ? retention?.since !== undefined : parseTime(time) === undefined;
  if (!retention || isCancelled || undoing) return false;
  const spec = { ...volume.spec, persistentVolumeReclaimPolicy: retention.policy };
  return losesDataOnRelease({ ...volume, spec });
}

/** Whether the data is destroyed with the claim, or some time after the claim. */
export const losesDataEventually = (volume: Volume) => losesDataOnRelease(volume) || losesDataOnExpiry(volume);

/** A volume whose claim has gone, and that a Protection keeps. */
export interface BinEntry {
  volume: Volume;
  /** The former claim. */
  claim: Ref;
  size: string | undefined;
  /** The names of the Protections. */
  protections: string[];
  /** Undefined if the operator has not set a time yet, or the time was cancelled. */
  expiry: string | undefined;
}

/** The volumes that wait to be reclaimed, the soonest first. */
export function binOf(volumes: readonly Volume[]): BinEntry[] {
  const entries = volumes.filter(isReleasedVolume).flatMap((volume) => {
    const retention = retentionOf(volume);
    const { namespace, name = "", uid } = volume.spec?.claimRef ?? {};
    if (!retention || retention.claim !== uid) return [];
    const expiry = expiryOf(volume);
    return {
      volume,
      claim: { ...CLAIM, namespace, name, uid },
      size: volume.spec?.capacity?.storage,
      protections: retention.protections.map((protection) => protection.name),
      expiry: expiry === undefined ? undefined : formatTime(expiry),
    };
  });
  return entries.toSorted((a, b) => (a.expiry ?? "never").localeCompare(b.expiry ?? "never"));
}
