// What users do under Protections. No controller manager runs, so they also bind, release and delete the volumes.
import { waitFor } from "../src/testing/index.ts";
import { GUARD, PROTECTIONS, VAULTS } from "./check/refuse.ts";
import { claimOf, isRetained, RETENTION, VOLUME_CLAIMS, VOLUMES } from "./check/retain.ts";
import { definitionOf } from "./check/timeline.ts";
import type { Place, Version } from "./history.ts";
import type { Random } from "./random.ts";
import type { Plane } from "./rig.ts";
import type { Content } from "./user.ts";
import { GUARD_SPEC, RETAIN_FOR, retainSpec, TYPES } from "./world.ts";

const POOL = 8;
const HOME = "protected";
const HOME_PLACE = { resource: "namespaces", namespace: "", name: HOME };
const STORAGE = { accessModes: ["ReadWriteOnce"], storageClassName: "" };
export const CLAIM_SPEC = { ...STORAGE, resources: { requests: { storage: "1Gi" } } };

export const protectionPlace = (name: string) => ({ resource: PROTECTIONS, namespace: "", name });
export const placeIn = (resource: string, name: string) => ({ resource, namespace: HOME, name });
export const volumePlace = (name: string) => ({ resource: VOLUMES, namespace: "", name });
export const refTo = ({ namespace, name, uid }: Version) => ({ namespace, name, uid });

export function volumeSpec(claim: Version, persistentVolumeReclaimPolicy = "Delete") {
  const csi = { driver: "disks.example.com", volumeHandle: claim.uid };
  return { ...STORAGE, capacity: { storage: "1Gi" }, csi, persistentVolumeReclaimPolicy, claimRef: refTo(claim) };
}

/** Makes the object unless it exists, and gives it as it is recorded. */
export function ensure({ user, recorder }: Plane, place: Place, content?: Content): Promise<Version> {
  const attempt = async () => {
    if (!recorder.timeline.at(place)) await user.create(place, content).then(() => recorder.caughtUp());
    return recorder.timeline.at(place);
  };
  return waitFor(attempt, { message: `${place.resource}/${place.name} to be made` });
}

/** A claim with a bound volume of the same name. */
export async function ensureDisk(plane: Plane, name: string, labels: Content["labels"]): Promise<void> {
  const claim = await ensure(plane, placeIn(VOLUME_CLAIMS, name), { labels, spec: CLAIM_SPEC });
  await ensure(plane, volumePlace(name), { spec: volumeSpec(claim) });
  await waitFor(() => plane.user.setPhase(plane.recorder.timeline.at(volumePlace(name))!, "Bound"));
}

/** The Protection that refuses, with one target that users never pick, so that its namespace and CRD must always stay. */
export async function ensureGuard(plane: Plane): Promise<void> {
  await ensure(plane, HOME_PLACE);
  await ensure(plane, placeIn(VAULTS, "lasting"), { labels: { guarded: "yes" } });
  await ensure(plane, GUARD, { spec: GUARD_SPEC });
}

export class ProtectedWorkload {
  readonly operations = [
    { weight: 50, run: () => this.#vault() },
    { weight: 4, run: () => this.#deleteFromAbove() },
    { weight: 150, run: () => this.#claim() },
    { weight: 110, run: () => this.#volume() },
    { weight: 10, run: () => this.#protection() },
  ];
  readonly #plane: Plane;
  readonly #random: Random;
  #serial = 0;

  constructor(plane: Plane, random: Random) {
    this.#plane = plane;
    this.#random = random;
  }

  async begin(): Promise<void> {
    await ensureGuard(this.#plane);
    for (const name of Object.keys(RETAIN_FOR))
      await ensure(this.#plane, protectionPlace(name), { spec: retainSpec(name) });
    // Users never pick this claim, so the end of a run has a volume that must get its policy back.
    await ensureDisk(this.#plane, "lasting", { brief: "yes" });
  }

  #pick(resource: string): Place {
    return placeIn(resource, `${resource}-${this.#random.below(POOL)}`);
  }

  async #vault(): Promise<boolean> {
    const [random, { user, recorder }] = [this.#random, this.#plane];
    const place = this.#pick(VAULTS);
    const [vault, owner] = [place, this.#pick(VAULTS)].map((one) => recorder.timeline.at(one));
    const labels = { guarded: random.percent(30) ? "yes" : "no" };
    const ownerReferences = owner && owner !== vault ? [{ ...TYPES[VAULTS], name: owner.name, uid: owner.uid }] : [];
    if (!vault) return user.create(place, { labels, ownerReferences });
    if (random.percent(6)) return user.edit(vault, { labels });
    if (random.percent(6)) return user.edit(vault, { ownerReferences });
    if (random.percent(2)) return user.edit(vault, { annotations: { "lastrites.dev/release": GUARD.name } });
    return user.delete(vault);
  }

  /** Tries to delete the namespace or the CRD of the protected Vaults. */
  async #deleteFromAbove(): Promise<boolean> {
    const object = this.#plane.recorder.timeline.at(this.#random.pick([HOME_PLACE, definitionOf(VAULTS)]));
    return object !== undefined && !object.terminating && this.#plane.user.delete(object);
  }

  async #claim(): Promise<boolean> {
    const [random, { user, recorder }] = [this.#random, this.#plane];
    const place = this.#pick(VOLUME_CLAIMS);
    const claim = recorder.timeline.at(place);
    const labels = Object.fromEntries(Object.keys(RETAIN_FOR).map((name) => [name, random.percent(55) ? "yes" : "no"]));
    if (!claim) return user.create(place, { labels, spec: CLAIM_SPEC });
    if (claim.terminating)
      return random.percent(25) ? user.edit(claim, { labels }) : user.drop(claim, claim.finalizers[0]!);
    const volumes = recorder.timeline.list(VOLUMES);
    const own = volumes.find((volume) => claimOf(recorder.timeline, volume) === claim);
    if (own && random.percent(20)) return user.edit(claim, { labels });
    // Deleting a claim whose volume is not retained yet tests little, so it is done seldom.
    if (own) return (isRetained(own) || random.percent(10)) && user.delete(claim);
    const saved = volumes.find((one) => one.phase === "Released" && one.annotations[RETENTION]);
    if (saved && random.percent(20)) return user.edit(saved, { spec: { claimRef: refTo(claim) } });
    const spec = volumeSpec(claim, random.percent(10) ? "Retain" : "Delete");
    return user.create(volumePlace(`volume-${this.#serial++}`), { spec });
  }

  /** Does the next thing that Kubernetes, a provisioner or an administrator would do to some volume. */
  async #volume(): Promise<boolean> {
    const [random, { user, recorder }] = [this.#random, this.#plane];
    const phaseFor = (volume: Version) => (claimOf(recorder.timeline, volume) ? "Bound" : "Released");
    const due = recorder.timeline.list(VOLUMES).filter((one) => one.phase !== "Bound" || phaseFor(one) !== "Bound");
    if (due.length === 0) return false;
    const volume = random.pick(due);
    if (volume.terminating) return user.drop(volume, volume.finalizers[0]!);
    if (volume.phase !== phaseFor(volume)) return user.setPhase(volume, phaseFor(volume));
    if (!isRetained(volume) || !volume.annotations[RETENTION]) return user.delete(volume);
    return random.percent(3) && user.edit(volume, { annotations: { [RETENTION]: null } });
  }

  async #protection(): Promise<boolean> {
    const { user, recorder } = this.#plane;
    const name = this.#random.pick(Object.keys(RETAIN_FOR));
    const protection = recorder.timeline.at(protectionPlace(name));
    if (!protection) return user.create(protectionPlace(name), { spec: retainSpec(name) });
    return !protection.terminating && this.#random.percent(4) && user.delete(protection);
  }
}
