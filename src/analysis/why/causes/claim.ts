import type { Graph } from "../../../model/graph.ts";
import { describe, isTerminating, refOf, type KubeObject } from "../../../model/object.ts";
import {
  CLAIM_PROTECTION,
  isFinished,
  losesDataOnRelease,
  POD,
  podsHolding,
  volumeOf,
  type Pod,
} from "../../../model/volumes.ts";
import { controllingOwner, workloadOf } from "../../../model/workloads.ts";
import { dyingNamespace, kubectl, type FinalizerCheck, type Finding, type Step } from "../finding.ts";
import { unreadable } from "./unreadable.ts";

/** A claim stays while a pod on a node names it, even one that has finished. */
export const claimHeld: FinalizerCheck = (graph, claim, finalizer) => {
  if (finalizer !== CLAIM_PROTECTION) return [];
  const pods = podsHolding(graph, claim);
  if (pods.length === 0 && !graph.isComplete(POD, claim.metadata.namespace)) {
    return [unreadable(graph, claim, "the pods of its namespace")];
  }
  return pods.map((pod): Step => (isTerminating(pod) ? { on: pod } : heldBy(graph, claim, pod)));
};

function heldBy(graph: Graph, claim: KubeObject, pod: Pod): Finding {
  const volume = volumeOf(graph, claim);
  const doomed = volume && losesDataOnRelease(volume) && !dyingNamespace(graph, claim.metadata.namespace);
  const base = {
    object: claim,
    confidence: "certain" as const,
    via: [refOf(pod)],
    ...(volume && { related: [refOf(volume)] }),
  };
  const warning = doomed
    ? [
        `once the claim goes, ${describe(volume)} and its data are destroyed (reclaim policy ${volume.spec?.persistentVolumeReclaimPolicy})`,
      ]
    : [];
  if (isFinished(pod)) {
    const owner = controllingOwner(graph, pod);
    const culprit = owner?.kind === "Job" && jobIsOver(owner) ? owner : pod;
    return {
      ...base,
      code: "ClaimHeldByFinishedPod",
      culprit: refOf(culprit),
      summary: `a finished pod${culprit === pod ? "" : ` of ${describe(culprit)}`} still counts as a user of the claim`,
      evidence: [`${describe(pod)} has ${pod.status?.phase?.toLowerCase()}, and still names the claim`, ...warning],
      remedy: `Delete the finished ${culprit.kind}: ${kubectl(graph, "delete", culprit)}`,
    };
  }
  // Deleting a pod that a workload keeps running only makes another.
  const owner = controllingOwner(graph, pod);
  const user = owner?.kind === "Job" ? owner : workloadOf(graph, pod);
  // Most workloads' pods are interchangeable, but in a StatefulSet this one claim belongs to this one pod.
  const stopped = user.kind === "StatefulSet" ? pod : user;
  const scales = ["Deployment", "ReplicaSet"].includes(stopped.kind);
  const stop = scales ? kubectl(graph, "scale", stopped, "--replicas=0") : kubectl(graph, "delete", stopped);
  return {
    ...base,
    code: "ClaimInUse",
    culprit: refOf(pod),
    related: [volume ?? [], user === pod ? [] : user].flat().map(refOf),
    summary: `${describe(stopped)} is using the claim`,
    evidence: [`${describe(pod)} mounts it on node ${pod.spec?.nodeName}`, ...warning],
    remedy: `If the claim is meant to go, stop what uses it: ${stop}`,
  };
}

function jobIsOver(job: KubeObject & { status?: { active?: number } }): boolean {
  return !job.status?.active;
}
