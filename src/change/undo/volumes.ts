// What has become of the data of claims, and the writes that keep a volume and bind it again.
import { describe, isTerminating, refOf, type KubeObject } from "../../model/object.ts";
import { RECLAIM_AFTER, RETENTION, retentionOf, UNDO_POLICY } from "../../model/protection/retain-marks.ts";
import { isVolume, losesDataOnRelease, VOLUME, type Claim, type Volume } from "../../model/volumes.ts";
import type { PlannedWrite } from "../write.ts";
import type { Present } from "./present.ts";

export type VolumeFate =
  /** The volume is there, or is being restored. `volume` is absent in the second case. */
  { state: "kept"; volume?: Volume } | { state: "lost" | "unreadable"; reason: string };

/** A volume that had a claim and a policy that reclaims it is deleted together with its disk. */
export const wentWithItsData = (volume: Volume) =>
  losesDataOnRelease(volume) && volume.spec?.claimRef?.uid !== undefined;

/** `archived` is the claim's volume, if the deletion took that too. */
export function fateOfVolume(
  claim: Claim,
  name: string,
  archived: KubeObject | undefined,
  present: Present,
): VolumeFate {
  const ref = { ...VOLUME, name };
  const lost = (why: string) => ({ state: "lost", reason: `the data of ${describe(claim)} is gone: ${why}` }) as const;
  if (present.whyUnreadable(ref)) {
    const advice = "the claim stays Pending until someone who may patch volumes runs undo on the same archive";
    return {
      state: "unreadable",
      reason: `you may not read the volume of ${describe(claim)}, so its data may be gone: ${advice}`,
    };
  }
  const volume = present.find(ref);
  if (!volume || !isVolume(volume)) {
    return archived && isVolume(archived) && !wentWithItsData(archived)
      ? { state: "kept" }
      : lost("its volume has been deleted");
  }
  const current = present.find(claim);
  if (current?.metadata.uid === claim.metadata.uid) return { state: "kept", volume };
  const { namespace, name: claimName, uid } = volume.spec?.claimRef ?? {};
  const isOurs = namespace === claim.metadata.namespace && claimName === claim.metadata.name;
  if (claimName && !isOurs) return lost(`its volume now belongs to claim ${namespace}/${claimName}`);
  if (current && uid === current.metadata.uid) return { state: "kept", volume };
  const policy = volume.metadata.annotations?.[UNDO_POLICY] ? "Retain" : volume.spec?.persistentVolumeReclaimPolicy;
  if (policy === "Recycle") return lost("its volume is recycled");
  if (isTerminating(volume) && losesDataOnRelease(volume)) return lost("its volume is being deleted");
  return { state: "kept", volume };
}

export const formerPolicyOf = (volume: Volume) => volume.metadata.annotations?.[UNDO_POLICY];

/** A merge patch that sets the volume to `Retain` for now. The operator reclaims no volume that has this annotation. */
export function retained(volume: Volume) {
  const former = retentionOf(volume)?.policy ?? volume.spec?.persistentVolumeReclaimPolicy ?? "Delete";
  return {
    metadata: { annotations: { [UNDO_POLICY]: former } },
    spec: { persistentVolumeReclaimPolicy: "Retain" },
  };
}

export function retainForNow(volume: Volume): PlannedWrite {
  const { metadata, spec } = retained(volume);
  const annotations = { ...metadata.annotations, [RECLAIM_AFTER]: null };
  return {
    verb: "patch",
    object: refOf(volume),
    patch: { merge: { metadata: { annotations, uid: volume.metadata.uid }, spec } },
  };
}

export const isBoundTo = (volume: Volume, claim: KubeObject) => volume.spec?.claimRef?.uid === claim.metadata.uid;

export function bind(volume: Volume, claim: KubeObject): PlannedWrite {
  const claimRef = { ...refOf(claim), resourceVersion: null };
  const holder = ({ spec }: Volume) => spec?.claimRef?.uid;
  return {
    verb: "patch",
    object: refOf(volume),
    judged: volume,
    readWhole: true,
    stillApplies: (latest) => [undefined, holder(volume), claim.metadata.uid].includes(holder(latest)),
    patch: { merge: { spec: { claimRef } } },
  };
}

/** A provisioner deletes a volume that is Released and has policy `Delete`, so the policy waits for the phase Bound. */
export const isSafeToReclaim = (volume: Volume, claim: KubeObject) =>
  volume.status?.phase === "Bound" && isBoundTo(volume, claim) && !isTerminating(volume) && !isTerminating(claim);

/** A volume that a Protection has set to `Retain` stays so, and its record is moved to the restored claim. */
export function restorePolicy(volume: Volume, claim: KubeObject): PlannedWrite {
  const retention = retentionOf(volume);
  const record = retention && JSON.stringify({ ...retention, claim: claim.metadata.uid, since: undefined });
  const merge = {
    metadata: { annotations: { [UNDO_POLICY]: null, [RETENTION]: record ?? null, [RECLAIM_AFTER]: null } },
    spec: { persistentVolumeReclaimPolicy: retention ? "Retain" : formerPolicyOf(volume) },
  };
  const recordText = ({ metadata }: KubeObject) => metadata.annotations?.[RETENTION];
  const stillApplies = (latest: KubeObject) =>
    isSafeToReclaim(latest, claim) && recordText(latest) === recordText(volume);
  return { verb: "patch", object: refOf(volume), judged: volume, readWhole: true, stillApplies, patch: { merge } };
}
