import type { Graph } from "../../model/graph.ts";
import { describe, isOwnedBy, isTerminating, refOf, type KubeObject } from "../../model/object.ts";
import { childAt } from "../../model/path.ts";
import {
  describeWithDetails,
  CLAIM_PROTECTION,
  isEphemeralClaimOf,
  isFinished,
  losesDataOnRelease,
  POD,
  podsHolding,
  volumeOf,
  type Pod,
} from "../../model/volumes.ts";
import { controllingOwner, JOB } from "../../model/workloads.ts";
import { kubectl } from "../commands.ts";
import { remark, waitsFor, type Source } from "../edges.ts";
import { hazardOnceDeleted, workloadToStop } from "../guards.ts";
import { unreadable, type Problem } from "../problem.ts";
import { terminatingNamespace } from "../timing.ts";
import { awaitsKubelet, kubeletHolds } from "./kubelet.ts";
import { delayedLossOf } from "./volume-retention.ts";

/** A claim stays while a pod on a node names it, even a pod that has finished. */
export const claimProtection: Source = {
  finalizer(graph, claim, finalizer) {
    if (finalizer !== CLAIM_PROTECTION) return [];
    const pods = podsHolding(graph, claim);
    if (pods.length === 0) {
      const blind = isTerminating(claim) && !graph.isComplete(POD, claim.metadata.namespace);
      return blind ? [remark(unreadable(graph, "the pods of its namespace"))] : [];
    }
    const explain = (pod: KubeObject) => heldByPod(graph, claim, pod as Pod);
    const forgotten = pods.every((pod) => isFinished(pod) && isForgotten(graph, pod, claim));
    const hazard = forgotten ? "ClaimHeldByFinishedPod" : hazardOnceDeleted(claim);
    // A pod stops counting for its own ephemeral claim once it has shut down, even if the Pod object stays.
    const owner = pods.find((pod) => isEphemeralClaimOf(pod, claim));
    const others = pods.filter((pod) => pod !== owner);
    const shutDown = owner && awaitsKubelet(owner) ? kubeletHolds(graph, owner) : [];
    return [
      ...(others.length > 0 ? [waitsFor(others, "gone", { explain, hazard })] : []),
      ...(owner ? [waitsFor([owner], "asked", { explain, hazard })] : []),
      ...shutDown.map((hold) => ({ ...hold, later: true, hazard: undefined })),
    ];
  },
};

function heldByPod(graph: Graph, claim: KubeObject, pod: Pod): Problem {
  const volume = volumeOf(graph, claim);
  const policy = volume?.spec?.persistentVolumeReclaimPolicy;
  const delay = volume && delayedLossOf(graph, volume)?.delay;
  const cause = delay ? `after the ${delay} for which a Protection keeps them` : `reclaim policy ${policy}`;
  const warning =
    volume && (delay || losesDataOnRelease(volume)) && !terminatingNamespace(graph, claim.metadata.namespace)
      ? [`once the claim goes, ${describeWithDetails(volume)} and its data are destroyed (${cause})`]
      : [];
  const user = workloadToStop(graph, pod);
  if (isFinished(pod)) {
    const active = childAt(childAt(user, "status"), "active");
    const culprit = user.kind === JOB.kind && !active ? user : pod;
    return {
      code: "ClaimHeldByFinishedPod",
      culprit: refOf(culprit),
      via: [refOf(pod)],
      ...(volume && { related: [refOf(volume)] }),
      summary: `a finished pod${culprit === pod ? "" : ` of ${describe(culprit)}`} still counts as a user of the claim`,
      forecast: `${CLAIM_PROTECTION} waits for a finished pod that still names the claim`,
      evidence: [`${describe(pod)} has ${pod.status?.phase?.toLowerCase()}, and still names the claim`, ...warning],
      remedy: `Delete the finished ${culprit.kind}: ${kubectl(graph, "delete", culprit)}`,
    };
  }
  // Most workloads' pods are interchangeable, but in a StatefulSet this one claim belongs to this one pod.
  const stopped = user.kind === "StatefulSet" ? pod : user;
  const scales = ["Deployment", "ReplicaSet"].includes(stopped.kind);
  const command = scales ? kubectl(graph, "scale", stopped, "--replicas=0") : kubectl(graph, "delete", stopped);
  return {
    code: "ClaimInUse",
    related: [volume ?? [], user === pod ? [] : user].flat().map(refOf),
    summary: `${describe(stopped)} is using the claim`,
    forecast: `${CLAIM_PROTECTION} waits for a pod that uses the claim`,
    evidence: [`${describe(pod)} mounts it on node ${pod.spec?.nodeName}`, ...warning],
    remedy: `If the claim is meant to go, stop what uses it: ${command}`,
  };
}

/** Whether nothing is going to clear the finished pod away, as a CronJob or a time to live would. */
function isForgotten(graph: Graph, pod: KubeObject, claim: KubeObject): boolean {
  if (isTerminating(claim)) return !isTerminating(pod);
  if (isTerminating(pod) || isOwnedBy(claim, pod)) return false;
  const job = controllingOwner(graph, pod);
  if (!job) return true;
  const expires = childAt(childAt(job, "spec"), "ttlSecondsAfterFinished") !== undefined;
  return job.kind === JOB.kind && !expires && !job.metadata.ownerReferences;
}
