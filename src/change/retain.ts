// Keeping the data of volumes, for `--retain-volumes` and for `fix`.
import type { PlanReport } from "../analysis/plan/index.ts";
import { LastritesError } from "../model/errors.ts";
import { describe, refOf, type KubeObject } from "../model/object.ts";
import type { Graph } from "../model/graph.ts";
import { KEEP_PATCH, losesDataEventually } from "../model/protection/retain-marks.ts";
import { withWrite } from "../model/protection/retain.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { isClaim, isVolume, volumeOf, type Volume } from "../model/volumes.ts";
import type { PlannedWrite } from "./write.ts";

/** The volumes whose data this plan destroys. Throws if the plan deletes a claim whose volume could not be read. */
export function volumesToRetain(graph: Graph, { dataLoss }: Pick<PlanReport, "dataLoss">): Volume[] {
  const objects = dataLoss.flatMap(({ object }) => graph.find(object) ?? []);
  const unseen = objects.find((object) => isClaim(object) && object.spec?.volumeName && !volumeOf(graph, object));
  if (unseen) {
    const problem = `the volume of ${describe(unseen)} could not be read, so it cannot be retained`;
    throw new LastritesError("VolumeUnread", `nothing was changed: ${problem}`);
  }
  return objects.filter(isVolume).filter(losesDataEventually);
}

/** The snapshot as it will be once these volumes are retained. Plan on this, to show what will really happen. */
export function withRetained(snapshot: Snapshot, volumes: readonly KubeObject[]): Snapshot {
  const uids = new Set(volumes.map(({ metadata }) => metadata.uid));
  const objects = snapshot.objects.map((object) =>
    isVolume(object) && uids.has(object.metadata.uid) ? asRetained(object) : object,
  );
  return { ...snapshot, objects };
}

export function asRetained(volume: Volume): Volume {
  return withWrite(volume, { reason: "KeptForGood", policy: "Retain" });
}

/** Sets a volume to `Retain`, and cancels any expiry. That destroys nothing, so it suits any version of the volume. */
export function retainWrite(volume: KubeObject): PlannedWrite & { verb: "patch" } {
  const merge = { ...KEEP_PATCH, metadata: { uid: volume.metadata.uid, ...KEEP_PATCH.metadata } };
  return { verb: "patch", object: refOf(volume), patch: { merge } };
}
