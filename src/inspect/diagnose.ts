import type { Client } from "../kube/client.ts";
import { Graph } from "../model/graph.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { why, type Subject, type WhyReport } from "../analysis/why/index.ts";
import { probesFor } from "../analysis/why/probes.ts";

/** `why`, after the dry runs that it may send. Without a client it sends none. */
export async function diagnose(
  snapshot: Snapshot,
  subject?: Subject,
  client?: Client,
): Promise<{ graph: Graph; report: WhyReport }> {
  let graph = new Graph(snapshot);
  const requests = client ? probesFor(graph, subject) : [];
  if (client && requests.length > 0) {
    const { probe } = await import("../kube/snapshot/probe.ts");
    graph = new Graph({ ...snapshot, probes: await probe(client, requests) });
  }
  return { graph, report: why(graph, subject) };
}
