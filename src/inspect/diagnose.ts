import type { Client } from "../kube/client.ts";
import { Graph } from "../model/graph.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { why, type Subject, type WhyReport } from "../analysis/why/index.ts";
import { probesForWhy } from "../analysis/why/probes.ts";

interface DiagnoseOptions {
  /** Whether to send dry runs. Default: true. */
  probe?: boolean;
  /** Whether to read the recent log and the flags of a running controller that holds an object. Default: false. */
  logs?: boolean;
}

/**
 * `why`, with what only a live cluster can add. Without a client, only the snapshot is judged. The graph that is
 * returned has no log lines, so a repair that is planned on it is the repair that `fix` would plan.
 */
export async function diagnose(
  snapshot: Snapshot,
  subject?: Subject,
  client?: Client,
  { probe: probes = true, logs = false }: DiagnoseOptions = {},
): Promise<{ graph: Graph; report: WhyReport }> {
  let graph = new Graph(snapshot);
  const requests = client && probes ? probesForWhy(graph, subject) : [];
  if (client && requests.length > 0) {
    const { probe } = await import("../kube/snapshot/probe.ts");
    graph = new Graph({ ...snapshot, probes: await probe(client, requests) });
  }
  const report = why(graph, subject);
  if (!client || !logs || !report.targets.some(({ stuck }) => stuck)) return { graph, report };
  const { readControllerOutput } = await import("./controller-output.ts");
  const output = await readControllerOutput(client, graph, report);
  return { graph, report: output ? why(new Graph(graph.snapshot, output), subject) : report };
}
