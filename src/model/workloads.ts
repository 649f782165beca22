import { conditionOf } from "./conditions.ts";
import { groupBy, type Graph } from "./graph.ts";
import { perGraph } from "./memo.ts";
import { controllerReference, defineKind, isTerminating, type Kind, type KubeObject, type Stored } from "./object.ts";
import { isFinished, POD } from "./volumes.ts";

interface PodSpec {
  nodeName?: string;
  serviceAccountName?: string;
  containers?: { name?: string; image?: string }[];
}
interface WorkloadShape {
  spec?: PodSpec & { replicas?: number; template?: { metadata?: { labels?: Record<string, string> }; spec?: PodSpec } };
  status?: { phase?: string; readyReplicas?: number; numberReady?: number };
}
export type Workload = Stored<WorkloadShape>;

export const DEPLOYMENT = defineKind<WorkloadShape>("apps/v1", "Deployment");
export const JOB: Kind = { apiVersion: "batch/v1", kind: "Job" };
export const NODE = defineKind<{ spec?: { taints?: { key?: string }[] } }>("v1", "Node");
export const SERVICE_ACCOUNT: Kind = { apiVersion: "v1", kind: "ServiceAccount" };

export const WORKLOAD_KINDS: Kind<WorkloadShape>[] = [
  DEPLOYMENT,
  { apiVersion: "apps/v1", kind: "StatefulSet" },
  { apiVersion: "apps/v1", kind: "DaemonSet" },
  { apiVersion: "apps/v1", kind: "ReplicaSet" },
  { apiVersion: "v1", kind: "ReplicationController" },
];

function isWorkload({ apiVersion, kind }: Kind): boolean {
  return WORKLOAD_KINDS.some((workload) => workload.kind === kind && workload.apiVersion === apiVersion);
}

/** The object that the `controller` ownerReference names, if the graph has it. */
export function controllingOwner(graph: Graph, object: KubeObject): KubeObject | undefined {
  const reference = controllerReference(object);
  return reference && graph.byUid(reference.uid);
}

/** The object to scale down to stop this pod: its Deployment, StatefulSet or the like, or else the pod itself. */
export function workloadOf(graph: Graph, pod: KubeObject): Workload {
  let top = pod;
  // Pod, ReplicaSet, Deployment is the longest real chain, and the bound keeps a cycle of owners from looping.
  for (let level = 0; level < 2; level++) {
    const owner = controllingOwner(graph, top);
    if (owner && isWorkload(owner)) top = owner;
  }
  return top;
}

/** Every top-level workload and bare pod. A Deployment is listed, and its ReplicaSets and pods are not. */
export const workloadsIn = perGraph((graph): Workload[] => [
  ...WORKLOAD_KINDS.flatMap((kind) => graph.ofKind(kind)).filter((object) => workloadOf(graph, object) === object),
  ...graph
    .ofKind(POD)
    .filter(
      (pod) => workloadOf(graph, pod) === pod && !isFinished(pod) && controllingOwner(graph, pod)?.kind !== "Job",
    ),
]);

const podsByWorkload = perGraph((graph) =>
  groupBy<KubeObject, KubeObject>(graph.ofKind(POD), (pod) => workloadOf(graph, pod)),
);

export function podsOf(graph: Graph, workload: KubeObject): readonly KubeObject[] {
  return podsByWorkload(graph).get(workload) ?? [];
}

export function podSpecOf(workload: Workload): PodSpec {
  return (workload.kind === POD.kind ? workload.spec : workload.spec?.template?.spec) ?? {};
}

export function serviceAccountOf(workload: Workload): { namespace: string; name: string } {
  return { namespace: workload.metadata.namespace ?? "", name: podSpecOf(workload).serviceAccountName || "default" };
}

export function isReady(object: KubeObject): boolean {
  return conditionOf(object, "Ready")?.status === "True";
}

export function isServing(pod: KubeObject): boolean {
  return isReady(pod) && !isTerminating(pod);
}

/** The taint by which an administrator says that a machine is off, so that Kubernetes removes its pods. */
export const OUT_OF_SERVICE = "node.kubernetes.io/out-of-service";

export function isOutOfService(node: { spec?: { taints?: { key?: string }[] } }): boolean {
  return node.spec?.taints?.some(({ key }) => key === OUT_OF_SERVICE) ?? false;
}

export function isJobFinished(job: KubeObject): boolean {
  return ["Complete", "Failed"].some((type) => conditionOf(job, type)?.status === "True");
}
