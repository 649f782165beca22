import { conditionOf } from "../../model/conditions.ts";
import type { Graph } from "../../model/graph.ts";
import { describe, isTerminating, type KubeObject } from "../../model/object.ts";
import { parsePath, valuesAt } from "../../model/path.ts";
import { isPod } from "../../model/volumes.ts";
import { count } from "../../model/words.ts";
import { isReady, isServing, NODE, podsOf, type Workload } from "../../model/workloads.ts";

interface Health {
  state: "running" | "scaled-down" | "unhealthy";
  /** The end of a sentence that starts "the controller". */
  problem?: string;
  evidence: string[];
}

interface ContainerStatus {
  name?: string;
  restartCount?: number;
  state?: { waiting?: { reason?: string; message?: string } };
  lastState?: { terminated?: { reason?: string; exitCode?: number } };
}

const CONTAINERS = [".status.initContainerStatuses[*]", ".status.containerStatuses[*]"].map(parsePath);
const WAITING: Record<string, string> = {
  CrashLoopBackOff: "keeps crashing",
  ImagePullBackOff: "cannot pull its image",
  ErrImagePull: "cannot pull its image",
  InvalidImageName: "cannot pull its image",
  CreateContainerConfigError: "cannot start",
  CreateContainerError: "cannot start",
  RunContainerError: "cannot start",
};

export function healthOf(graph: Graph, workload: Workload): Health {
  const name = describe(workload);
  if (workload.spec?.replicas === 0) return { state: "scaled-down", evidence: [`${name} has replicas: 0`] };
  if (graph.snapshot.origin === "manifests") return { state: "running", evidence: [] };
  const pods = podsOf(graph, workload);
  const broken = pods.map((pod) => troubleOf(graph, pod));
  const working = pods.filter((pod, i) => isServing(pod) && !broken[i]).length;
  // A dump may hold the workload and not its pods.
  const ready = pods.length > 0 ? working : (workload.status?.readyReplicas ?? workload.status?.numberReady ?? 0);
  if (ready > 0) return { state: "running", evidence: [`${name} has ${count(ready, "ready pod")}`] };

  const trouble = broken.find((found) => found !== undefined);
  if (trouble) return { state: "unhealthy", problem: trouble[0], evidence: [trouble[1]] };
  const failure = conditionOf(workload, "ReplicaFailure");
  if (failure?.status === "True") {
    return { state: "unhealthy", problem: "cannot create its pods", evidence: [`${name}: ${failure.message}`] };
  }
  const [pod] = pods;
  const phase = pod && isPod(pod) && pod.status?.phase;
  const evidence = pod ? `${describe(pod)} is ${phase ? `${phase} and ` : ""}not ready` : `${name} has no pods`;
  return { state: "unhealthy", problem: "has no ready pod", evidence: [evidence] };
}

function troubleOf(graph: Graph, pod: KubeObject): [problem: string, evidence: string] | undefined {
  const name = describe(pod);
  if (isTerminating(pod)) return ["is being shut down", `${name} is terminating`];
  const containers = CONTAINERS.flatMap((path) => valuesAt(pod, path)) as ContainerStatus[];
  for (const { state, lastState, restartCount } of containers) {
    const { reason = "", message } = state?.waiting ?? {};
    if (!Object.hasOwn(WAITING, reason)) continue;
    const last = lastState?.terminated;
    const ending = last && `, last with ${last.reason ?? "an error"} (exit code ${last.exitCode ?? "unknown"})`;
    const detail = restartCount
      ? ` after ${count(restartCount, "restart")}${ending ?? ""}`
      : message
        ? `: ${message}`
        : "";
    return [WAITING[reason]!, `${name} is in ${reason}${detail}`];
  }
  const scheduled = conditionOf(pod, "PodScheduled");
  if (scheduled?.status === "False")
    return ["cannot be scheduled", `${name}: ${scheduled.message || scheduled.reason}`];
  const node = isPod(pod) && pod.spec?.nodeName ? graph.find({ ...NODE, name: pod.spec.nodeName }) : undefined;
  if (node && !isReady(node) && !isReady(pod)) {
    return ["is on a node that is not ready", `${name} is on ${describe(node)}, which is not ready`];
  }
  return undefined;
}
