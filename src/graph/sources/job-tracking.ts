import type { Graph } from "../../model/graph.ts";
import { JOB_TRACKING } from "../../model/known-finalizers.ts";
import { describe, isTerminating, type KubeObject, type Stored } from "../../model/object.ts";
import { isFinished, isPod } from "../../model/volumes.ts";
import { controllingOwner, isJobFinished, JOB } from "../../model/workloads.ts";
import { remark, type Lacks, type Source } from "../edges.ts";
import { REACTION_MS, terminatingFor } from "../timing.ts";
import { awaitsKubelet, kubeletHolds } from "./kubelet.ts";

interface JobShape {
  spec?: { podReplacementPolicy?: string };
}

/**
 * The Job controller keeps its finalizer on a pod until it has counted the pod. It counts a terminating pod at once,
 * except under `podReplacementPolicy: Failed`, where it waits for the kubelet to report that the pod has ended.
 */
export const jobTracking: Source = {
  reads: { "Job.batch": [".spec.podReplacementPolicy"] },

  finalizer(graph, pod, finalizer) {
    // While the pod itself waits for its kubelet, that wait explains it.
    if (finalizer !== JOB_TRACKING || !isPod(pod) || awaitsKubelet(pod)) return [];
    const job: Stored<JobShape> | undefined = controllingOwner(graph, pod);
    if (!job) return jobGone(graph, pod);
    const counting = job.spec?.podReplacementPolicy === "Failed" && !isTerminating(job) && !isJobFinished(job);
    if (!counting || isFinished(pod) || !pod.spec?.nodeName) return [];
    const reason = `${describe(job)} has podReplacementPolicy: Failed, so it keeps the pod until the kubelet reports its end`;
    return kubeletHolds(graph, pod).map((hold) => {
      if (hold.type !== "lacks") return hold;
      const problem = { ...hold.problem, evidence: [reason, ...(hold.problem.evidence ?? [])] };
      // Deleting the Job ends the wait too.
      return { ...hold, problem, outlook: hold.outlook === "hangs" ? "mayHang" : hold.outlook };
    });
  },
};

function jobGone(graph: Graph, pod: KubeObject): Lacks[] {
  const name = pod.metadata.ownerReferences?.find(({ kind }) => kind === JOB.kind)?.name;
  if ((name && !graph.isComplete(JOB, pod.metadata.namespace)) || !(terminatingFor(graph, pod) >= REACTION_MS))
    return [];
  return [
    remark({
      code: "JobGone",
      confidence: "likely",
      summary: "its Job is gone, and the Job controller has not released the pod",
      evidence: [name ? `Job ${name} no longer exists` : "no Job owns it"],
      remedy: "Remove this one finalizer: it only lets a Job count its pods.",
      forcing: "nothing is lost, since there is no Job left to count it",
    }),
  ];
}
