import { JOB_TRACKING } from "../../../model/known-finalizers.ts";
import { refOf } from "../../../model/object.ts";
import { controllingOwner, JOB } from "../../../model/workloads.ts";
import { terminatingFor, type FinalizerCheck } from "../finding.ts";
import { awaitsKubelet } from "./pod.ts";

/** The Job controller needs no more than this to notice a pod that has no Job. */
const NOTICE = 5000;

/** The finalizer only lets a Job count its pods, so with the Job gone it guards nothing. */
export const jobGone: FinalizerCheck = (graph, pod, finalizer) => {
  if (finalizer !== JOB_TRACKING || controllingOwner(graph, pod) || awaitsKubelet(pod)) return [];
  const job = pod.metadata.ownerReferences?.find(({ kind }) => kind === JOB.kind)?.name;
  if ((job && !graph.isComplete(JOB, pod.metadata.namespace)) || terminatingFor(graph, pod) < NOTICE) return [];
  return [
    {
      code: "JobGone",
      object: pod,
      culprit: refOf(pod),
      confidence: "likely",
      summary: "its Job is gone, and the Job controller has not released the pod",
      evidence: [job ? `Job ${job} no longer exists` : "no Job owns it"],
      remedy: "Remove this one finalizer: it only lets a Job count its pods.",
      forcing: "nothing is lost, since there is no Job left to count it",
    },
  ];
};
