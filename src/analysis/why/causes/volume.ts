import type { Graph } from "../../../model/graph.ts";
import { describe, isTerminating, refOf, type KubeObject } from "../../../model/object.ts";
import {
  attachmentsOf,
  CLAIM,
  claimOf,
  isVolume,
  losesDataOnRelease,
  VOLUME_PROTECTION,
} from "../../../model/volumes.ts";
import { isReady, NODE } from "../../../model/workloads.ts";
import { kubectl, quote, type FinalizerCheck, type Finding, type Step } from "../finding.ts";
import { errorsReportedOn } from "../reports.ts";
import { unreadable } from "./unreadable.ts";

const RECLAIMERS = ["external-provisioner.volume.kubernetes.io/finalizer", "kubernetes.io/pv-controller"];

/** A volume stays while it is bound, and its provisioner does not begin before it is released. */
export const volumeBound: FinalizerCheck = (graph, volume, finalizer) => {
  if (!isVolume(volume) || (finalizer !== VOLUME_PROTECTION && !RECLAIMERS.includes(finalizer))) return [];
  const claim = claimOf(graph, volume);
  if (!claim) {
    const hidden = volume.status?.phase === "Bound" && !graph.isComplete(CLAIM, volume.spec?.claimRef?.namespace);
    return hidden ? [unreadable(graph, volume, "its claim")] : [];
  }
  if (isTerminating(claim)) return [{ on: claim }];
  const fate = losesDataOnRelease(volume) ? "its data is destroyed with it" : "the disk itself is kept";
  return [
    {
      code: "VolumeBound",
      object: volume,
      culprit: refOf(claim),
      finalizer: VOLUME_PROTECTION,
      confidence: "certain",
      summary: `it is bound to ${describe(claim)}, which nobody has deleted`,
      evidence: [
        `its reclaim policy is ${volume.spec?.persistentVolumeReclaimPolicy ?? "Retain"}: once the claim goes, ${fate}`,
      ],
      remedy: `If the volume is meant to go, delete its claim: ${kubectl(graph, "delete", claim)}`,
    },
  ];
};

/** The CSI attacher keeps its finalizer on a volume while any VolumeAttachment names it. */
export const volumeAttached: FinalizerCheck = (graph, volume, finalizer) => {
  if (!isVolume(volume) || !finalizer.startsWith("external-attacher/")) return [];
  return attachmentsOf(graph, volume).map((attachment): Step => {
    if (isTerminating(attachment)) return { on: attachment };
    const name = attachment.spec?.nodeName ?? "";
    const node = graph.find({ ...NODE, name });
    const state = node ? (isReady(node) ? "is ready" : "is not ready") : graph.isComplete(NODE) && "no longer exists";
    return {
      code: "VolumeAttached",
      object: volume,
      culprit: refOf(attachment),
      confidence: "certain",
      summary: `it is still attached to node ${name}`,
      evidence: [`${describe(attachment)} names it${state ? `, and the node ${state}` : ""}`],
      remedy: `Stop the pods that use it there. If none is left, have it detached: ${kubectl(graph, "delete", attachment)}`,
      related: [node ? refOf(node) : { ...NODE, name }],
    };
  });
};

/** A released volume is deleted by its provisioner, and shows no deletionTimestamp until then. */
export function volumeNotReclaimed(graph: Graph, volume: KubeObject): Finding[] {
  if (!isVolume(volume) || !losesDataOnRelease(volume)) return [];
  const phase = volume.status?.phase;
  if (phase !== "Released" && phase !== "Failed") return [];
  const provisioner = volume.metadata.annotations?.["pv.kubernetes.io/provisioned-by"] ?? volume.spec?.csi?.driver;
  return [
    {
      code: "VolumeNotReclaimed",
      object: volume,
      culprit: refOf(volume),
      confidence: "likely",
      summary: `its claim is gone, and its provisioner${provisioner ? ` ${provisioner}` : ""} has not deleted it`,
      evidence: [
        `it is ${phase} with reclaim policy ${volume.spec?.persistentVolumeReclaimPolicy}`,
        ...errorsReportedOn(graph, volume).slice(0, 2).map(quote),
      ],
      remedy:
        "Check that the provisioner runs, and read its log. To save the data instead, set the reclaim policy to Retain now.",
      forcing: "the disk is left behind",
    },
  ];
}
