// Reads the recent log and the flags of the controllers that a diagnosis could not explain from the API alone.
import type { WhyReport } from "../analysis/why/index.ts";
import type { CauseCode } from "../graph/codes.ts";
import { controllerOf, type Controller } from "../graph/controllers/find.ts";
import { leasesOf } from "../graph/controllers/leases.ts";
import type { Client } from "../kube/client.ts";
import { hasStatus } from "../kube/errors.ts";
import { scrub } from "../kube/snapshot/shape.ts";
import { objectPath } from "../kube/url.ts";
import type { ControllerOutput, WorkloadOutput } from "../model/controller-output.ts";
import { LastritesError } from "../model/errors.ts";
import type { Graph } from "../model/graph.ts";
import { isSecret } from "../model/kinds.ts";
import { defineKind, isTerminating, type KubeObject } from "../model/object.ts";
import { isServing, podSpecOf } from "../model/workloads.ts";
import { linesNaming, watchFlags } from "./log-lines.ts";

const MAX_CONTROLLERS = 5;
const MAX_PODS = 2;
const MAX_CONTAINERS = 3;
const MAX_OBJECTS = 1000;
const LOG_QUERY = { tailLines: 2000, limitBytes: 2 ** 21, timestamps: true };
const TIMEOUT_MS = 5000;

/** The causes about which a running controller's log may say more. */
const OPEN_CAUSES: CauseCode[] = ["ControllerSilent", "ControllerWaiting", "CleanupFailing", "DependencyMissing"];

const POD = defineKind<{ spec: { containers: { command?: string[]; args?: string[] }[] } }>("v1", "Pod");

/** Undefined if the report has no cause that a log could explain. A failure to read is noted, and is never an error. */
export async function readControllerOutput(
  client: Client,
  graph: Graph,
  report: WhyReport,
): Promise<ControllerOutput | undefined> {
  const suspects = [...controllersToRead(graph, report)].slice(0, MAX_CONTROLLERS);
  if (suspects.length === 0) return undefined;
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const lines = new Map<string, string[]>();
  const workloads = new Map<string, WorkloadOutput>();
  await Promise.all(
    suspects.map(async ([workload, { controller, objects }]) => {
      const { logs, ...output } = await readPods(client, leaderFirst(graph, controller).slice(0, MAX_PODS), signal);
      workloads.set(workload.metadata.uid, output);
      for (const [uid, found] of linesNaming(logs, [...objects])) lines.set(uid, [...(lines.get(uid) ?? []), ...found]);
    }),
  );
  return { lines, workloads };
}

function controllersToRead(graph: Graph, { targets }: WhyReport) {
  const found = new Map<KubeObject, { controller: Controller; objects: Set<KubeObject> }>();
  for (const { code, confidence, finalizer, held } of targets.flatMap(({ causes }) => causes)) {
    if (!finalizer || confidence === "certain" || !OPEN_CAUSES.includes(code)) continue;
    for (const object of held.slice(0, MAX_OBJECTS).flatMap((ref) => graph.find(ref) ?? [])) {
      const controller = controllerOf(graph, object, finalizer);
      const { workload, state } = controller;
      // A line that names a Secret may quote the Secret's data.
      if (!workload || state !== "running" || !isTerminating(object) || isSecret(object)) continue;
      if (!found.has(workload)) found.set(workload, { controller, objects: new Set() });
      const { objects } = found.get(workload)!;
      if (objects.size < MAX_OBJECTS) objects.add(object);
    }
  }
  return found;
}

/** Of several replicas, only the holder of the Lease does any work. */
function leaderFirst(graph: Graph, { workload, pods }: Controller): KubeObject[] {
  const leaders = leasesOf(graph, workload!.metadata).map(({ spec }) => spec?.holderIdentity?.split("_")[0]);
  const leads = ({ metadata }: KubeObject) => Number(leaders.includes(metadata.name));
  return pods.filter(isServing).sort((a, b) => leads(b) - leads(a));
}

async function readPods(client: Client, pods: KubeObject[], signal: AbortSignal) {
  let unread: string | undefined;
  const reasonOf = (error: unknown): string => {
    if (error === signal.reason) return `no answer within ${TIMEOUT_MS / 1000}s`;
    if (!(error instanceof LastritesError)) throw error;
    return hasStatus(error, 403) ? "you may not get pods/log there" : scrub(error.message);
  };
  const resource = await client.discovery.resolve(POD);
  const logs = pods.flatMap((pod) => {
    const { nodeName, containers = [] } = podSpecOf(pod);
    const path = `${objectPath(resource, pod.metadata)}/log`;
    return (nodeName ? containers.slice(0, MAX_CONTAINERS) : []).map(({ name: container }) =>
      client
        .requestText("GET", path, { query: { ...LOG_QUERY, container }, maxRetries: 0, signal })
        .catch((error: unknown) => void (unread = reasonOf(error))),
    );
  });
  // A snapshot keeps no arguments, so the pod is read again.
  const wholePods = pods
    .slice(0, 1)
    .map(({ metadata: { namespace, name } }) =>
      client.get({ ...POD, namespace, name }, { signal }).catch((error: unknown) => void reasonOf(error)),
    );
  const [texts, [pod]] = await Promise.all([Promise.all(logs), Promise.all(wholePods)]);
  const flags = (pod?.spec.containers ?? []).flatMap(({ command = [], args = [] }) =>
    watchFlags([...command, ...args]),
  );
  return {
    logs: texts.filter((text) => text !== undefined),
    flags,
    unread: logs.length > 0 ? unread : "no pod of it is on a node",
  };
}
