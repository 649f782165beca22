import type { Graph } from "../../../model/graph.ts";
import { describe, isTerminating, refOf, type KubeObject } from "../../../model/object.ts";
import { childAt } from "../../../model/path.ts";
import { CLAIM, isFinished, podsHolding } from "../../../model/volumes.ts";
import { sample } from "../../../model/words.ts";
import { controllingOwner } from "../../../model/workloads.ts";
import { kubectl } from "../../why/finding.ts";
import type { Hazard } from "../hazard.ts";

/** A claim that looks unused is held for as long as a Pod object names it. */
export function* claimHeldByFinishedPod(graph: Graph): Generator<Hazard> {
  for (const object of graph.ofKind(CLAIM)) {
    const pods = podsHolding(graph, object);
    const [pod] = pods;
    if (!pod || !pods.every((one) => isFinished(one) && isForgotten(graph, one, object))) continue;
    yield {
      code: "ClaimHeldByFinishedPod",
      object,
      related: pods.map(refOf),
      likeness: "",
      message: `deleting it will hang: ${sample(pods.map(describe))} finished, but a pod holds its claims for as long as it exists`,
      remedy: `Give Jobs a ttlSecondsAfterFinished. When its logs are no longer needed: ${kubectl(graph, "delete", pod)}`,
    };
  }
}

/** Whether nothing is going to clear the pod away, as a CronJob or a time to live would. */
function isForgotten(graph: Graph, pod: KubeObject, claim: KubeObject): boolean {
  if (isTerminating(claim)) return !isTerminating(pod);
  if (isTerminating(pod) || claim.metadata.ownerReferences?.some(({ uid }) => uid === pod.metadata.uid)) return false;
  const job = controllingOwner(graph, pod);
  if (!job) return true;
  const expires = childAt(childAt(job, "spec"), "ttlSecondsAfterFinished") !== undefined;
  return job.kind === "Job" && !expires && !job.metadata.ownerReferences;
}
