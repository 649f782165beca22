// The part of the plan that is about volumes.
import { describe, identify, isTerminating, refOf, type KubeObject } from "../../model/object.ts";
import { losesDataEventually } from "../../model/protection/retain-marks.ts";
import { CLAIM, isClaim, isVolume, VOLUME, type Claim, type Volume } from "../../model/volumes.ts";
import { standsFor } from "./mark.ts";
import type { UndoPlan } from "./plan.ts";
import { fateOfVolume, formerPolicyOf, isBoundTo, isSafeToReclaim, wentWithItsData } from "./volumes.ts";

/** Fills in `volumes`. Gives the claims that come back without their data. */
export function planVolumes(
  plan: UndoPlan,
  taken: readonly KubeObject[],
  archived: ReadonlyMap<string, KubeObject>,
  force: boolean,
): Set<Claim> {
  const { present } = plan;
  const withoutData = new Set<Claim>();
  for (const claim of taken.filter(isClaim)) {
    const name = claim.spec?.volumeName;
    if (!name) continue;
    const ref = { ...VOLUME, name };
    const current = present.find(claim) as Claim | undefined;
    const isOriginal = current?.metadata.uid === claim.metadata.uid;
    const fate = fateOfVolume(claim, name, archived.get(identify(ref)), present);
    if (fate.state !== "kept") {
      if (isOriginal && fate.state === "unreadable") continue;
      plan.lost.push({ object: ref, reason: fate.reason });
      if (fate.state === "lost" && !(current && standsFor(current, claim.metadata.uid) && !isTerminating(current)))
        withoutData.add(claim);
      continue;
    }
    const { volume } = fate;
    const isNamesake = current && !standsFor(current, claim.metadata.uid) && !(volume && isBoundTo(volume, current));
    const isFree = (current?.spec?.volumeName || name) === name && !(current && isTerminating(current));
    if (isNamesake && !(force && isFree)) {
      const advice = isFree
        ? "pass --force to bind the volume to that claim"
        : "that claim has another volume, so copy the data over";
      plan.skipped.push({
        object: ref,
        reason: `it is retained with its data, but someone has made a new ${describe(claim)}: ${advice}`,
      });
      plan.postponed.push(ref);
      plan.volumes.push({ name, volume });
      withoutData.add(claim);
    } else
      plan.volumes.push({
        name,
        volume,
        claim: current && !standsFor(current, claim.metadata.uid) ? current : claim,
      });
  }
  // A volume can be deleted on its own, while its claim stays.
  const planned = new Set([...plan.volumes, ...plan.lost.map(({ object }) => object)].map(({ name }) => name));
  for (const original of taken.filter(isVolume)) {
    const { namespace, name = "", uid } = original.spec?.claimRef ?? {};
    const volume = present.find(original) as Volume | undefined;
    const claim = present.find({ ...CLAIM, namespace, name });
    if (planned.has(original.metadata.name) || !uid || claim?.metadata.uid !== uid) continue;
    if (volume && standsFor(volume, original.metadata.uid))
      plan.volumes.push({ name: original.metadata.name, volume, claim });
  }
  return withoutData;
}

export function isVolumeLost(original: Volume, current: Volume | undefined, plan: UndoPlan): boolean {
  if (plan.lost.some(({ object }) => identify(object) === identify(original))) return true;
  const isLost = current ? current.status?.phase !== "Bound" && wentWithItsData(current) : wentWithItsData(original);
  if (isLost)
    plan.lost.push({ object: refOf(original), reason: "its reclaim policy deletes the disk together with the volume" });
  return isLost;
}

/** The live claim that a planned volume belongs to, if there is one yet. */
function liveClaim({ ties, present }: UndoPlan, claim: KubeObject | undefined): KubeObject | undefined {
  const current = claim && (ties.successorOf(claim) ?? (present.find(claim) === claim ? claim : undefined));
  return current && !isTerminating(current) ? current : undefined;
}

/** The volumes to set to `Retain` first. A deletion that is under way can still reach a claim that is live now. */
export function volumesAtRisk(plan: UndoPlan): Volume[] {
  const isUnderWay = plan.restores.some(({ replaces }) => replaces);
  return plan.volumes.flatMap(({ volume, claim }) => {
    const live = liveClaim(plan, claim);
    return volume && losesDataEventually(volume) && (isUnderWay || !live || !isSafeToReclaim(volume, live))
      ? volume
      : [];
  });
}

/** The volumes whose claim exists, and that are yet to be bound to it or to get their policy back. */
export function unsettledVolumes(plan: UndoPlan): Volume[] {
  return plan.volumes.flatMap(({ volume, claim }) => {
    const live = liveClaim(plan, claim);
    return volume && live && (!isBoundTo(volume, live) || formerPolicyOf(volume)) ? volume : [];
  });
}
