import { describe } from "../../model/object.ts";
import { CLAIM, claimOf, isVolume, losesDataOnRelease, VOLUME_PROTECTION } from "../../model/volumes.ts";
import { kubectl } from "../commands.ts";
import { remark, waitsFor, type Source } from "../edges.ts";
import { hazardOnceDeleted } from "../guards.ts";
import { unreadable, type Problem } from "../problem.ts";
import { RECLAIM_FINALIZERS } from "./volume-reclaim.ts";

/** A volume stays while it is bound, and its provisioner does not begin before the volume is released. */
export const volumeProtection: Source = {
  finalizer(graph, volume, finalizer) {
    if (!isVolume(volume) || (finalizer !== VOLUME_PROTECTION && !RECLAIM_FINALIZERS.includes(finalizer))) return [];
    const claim = claimOf(graph, volume);
    if (!claim) {
      const hidden = volume.status?.phase === "Bound" && !graph.isComplete(CLAIM, volume.spec?.claimRef?.namespace);
      return hidden ? [remark(unreadable(graph, "its claim"))] : [];
    }
    const outcome = losesDataOnRelease(volume) ? "its data is destroyed with it" : "the disk itself is kept";
    const explain = (): Problem => ({
      code: "VolumeBound",
      finalizer: VOLUME_PROTECTION,
      summary: `it is bound to ${describe(claim)}, which nobody has deleted`,
      forecast: `${VOLUME_PROTECTION} waits for the claim that is bound to the volume`,
      evidence: [
        `its reclaim policy is ${volume.spec?.persistentVolumeReclaimPolicy ?? "Retain"}: once the claim goes, ${outcome}`,
      ],
      remedy: `If the volume is meant to go, delete its claim: ${kubectl(graph, "delete", claim)}`,
    });
    const hazard = finalizer === VOLUME_PROTECTION ? hazardOnceDeleted(volume) : undefined;
    return [waitsFor([claim], "gone", { explain, hazard })];
  },
};
