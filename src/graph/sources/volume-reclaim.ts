import type { Graph } from "../../model/graph.ts";
import { NAMESPACE } from "../../model/kinds.ts";
import { describe, isTerminating, type KubeObject } from "../../model/object.ts";
import { retentionOf } from "../../model/protection/retain-marks.ts";
import {
  CLAIM,
  claimOf,
  isClaim,
  isReleasedVolume,
  isVolume,
  losesDataOnRelease,
  PROVISIONED_BY,
  UNDELETABLE_SOURCES,
  VOLUME,
  volumeOf,
  type Claim,
  type Volume,
} from "../../model/volumes.ts";
import { kubectl } from "../commands.ts";
import { lacks, remark, takes, type Destroys, type Edge, type Source } from "../edges.ts";
import { errorsReportedOn } from "../evidence/reports.ts";
import { quote, type Problem } from "../problem.ts";
import { delayedLossOf, delayIfCovered } from "./volume-retention.ts";

/** The finalizers that come off a volume once its disk has been deleted. */
export const RECLAIM_FINALIZERS = [
  "external-provisioner.volume.kubernetes.io/finalizer",
  "kubernetes.io/pv-controller",
];

/** When a claim goes its volume is released, and the volume's reclaim policy then decides about the data. */
export const volumeReclaim: Source = {
  reads: { PersistentVolume: UNDELETABLE_SOURCES.map((source) => `.spec.${source}.readOnly`) },

  edges(graph, object) {
    if (isClaim(object)) return releaseBy(graph, object);
    if (!isVolume(object) || !losesDataOnRelease(object)) return [];
    const claim = claimOf(graph, object);
    const reason = `its reclaim policy can destroy what it stores${claim ? ` once ${describe(claim)} goes` : ""}`;
    return [{ type: "destroys", object, reason, likely: true }];
  },

  // A provisioner deletes only a volume that was released, so a volume that has no claim to release it never goes.
  finalizer(graph, volume, finalizer) {
    if (!isVolume(volume) || !RECLAIM_FINALIZERS.includes(finalizer) || volume.status?.phase !== "Available") return [];
    if (volume.spec?.persistentVolumeReclaimPolicy !== "Delete") return [];
    const problem: Problem = {
      code: "VolumeNotReclaimed",
      summary: "the volume is Available, and its provisioner deletes only a volume that a claim has released",
      evidence: ["it has reclaim policy Delete and no claim"],
      remedy: `To let it go and keep the disk, which you can then delete in the storage system: ${retainCommand(graph, volume)}`,
    };
    return [lacks(problem, { hazard: "VolumeNotReclaimed" })];
  },

  overdue: (graph, volume) => (isUnreclaimed(volume) ? [remark(notReclaimed(graph, volume))] : []),

  leftovers: (graph) =>
    graph
      .ofKind(VOLUME)
      .filter(isUnreclaimed)
      .map((volume) => {
        const { namespace = "", name = "" } = volume.spec?.claimRef ?? {};
        return {
          object: volume,
          of: [
            { ...CLAIM, namespace, name },
            { ...NAMESPACE, name: namespace },
          ],
        };
      }),

  notes(_, volume) {
    if (!isVolume(volume) || !isReleasedVolume(volume) || losesDataOnRelease(volume) || retentionOf(volume)) return [];
    return volume.spec?.persistentVolumeReclaimPolicy === "Delete"
      ? ["Its claim is gone. It was not provisioned dynamically and nothing can delete its data, so it stays."]
      : ["Its claim is gone, and reclaim policy Retain keeps it until someone deletes it."];
  },

  hazards: (graph) =>
    graph
      .ofKind(VOLUME)
      .filter(isUnreclaimed)
      .map((volume) => {
        const { summary, evidence, remedy } = notReclaimed(graph, volume);
        return {
          code: "VolumeNotReclaimed",
          object: volume,
          confidence: "likely",
          reaches: (namespace) => volume.spec?.claimRef?.namespace === namespace,
          message: `${summary}: ${evidence![0]}`,
          remedy,
        };
      }),
};

export const retainCommand = (graph: Graph, volume: KubeObject) =>
  kubectl(graph, "patch", volume, "-p", '{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}');

function releaseBy(graph: Graph, claim: Claim): Edge[] {
  const volume = volumeOf(graph, claim);
  if (!volume) {
    const reason = `its volume was not read, and most have reclaim policy Delete${delayIfCovered(graph, claim)}`;
    const hasVolume = claim.spec?.volumeName || graph.snapshot.origin === "manifests";
    return hasVolume ? [{ type: "destroys", object: claim, reason, likely: true }] : [];
  }
  const delayed = delayedLossOf(graph, volume);
  if (delayed) return [delayed];
  if (!losesDataOnRelease(volume)) {
    return [{ type: "leaves", object: volume, list: "orphaned", reason: "it is released, and its data is retained" }];
  }
  const policy = volume.spec?.persistentVolumeReclaimPolicy;
  const loss: Destroys = {
    type: "destroys",
    object: volume,
    reason: `reclaim policy ${policy} destroys what it stores with its claim`,
    reasonIfHeld: `reclaim policy ${policy} destroys what it stores as soon as nothing holds its claim`,
  };
  // The storage driver deletes the volume, and nothing proves that a driver runs.
  const reason = "its claim is deleted and its reclaim policy is Delete";
  const reclaim = takes(claim, [volume], { route: "reclaim", afterGone: true, unsure: true, reason });
  return policy === "Delete" ? [loss, reclaim] : [loss];
}

/** A released volume shows no deletionTimestamp until its provisioner has deleted the disk. */
function isUnreclaimed(volume: KubeObject): volume is Volume {
  return isVolume(volume) && !isTerminating(volume) && isReleasedVolume(volume) && losesDataOnRelease(volume);
}

function notReclaimed(graph: Graph, volume: Volume): Problem {
  const provisioner = volume.metadata.annotations?.[PROVISIONED_BY] ?? volume.spec?.csi?.driver;
  return {
    code: "VolumeNotReclaimed",
    confidence: "likely",
    summary: `its claim is gone, and its provisioner${provisioner ? ` ${provisioner}` : ""} has not deleted it`,
    evidence: [
      `it is ${volume.status?.phase} with reclaim policy ${volume.spec?.persistentVolumeReclaimPolicy}`,
      ...errorsReportedOn(graph, volume).slice(0, 2).map(quote),
    ],
    remedy:
      "Check that the provisioner runs, and read its log: a working provisioner destroys the data. To save the data instead, set the reclaim policy to Retain now.",
    forcing: "the disk is left behind",
  };
}
