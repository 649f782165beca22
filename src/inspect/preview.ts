import { plan } from "../analysis/plan/index.ts";
import { MAX_PROBES, probesForPlan } from "../analysis/plan/probes.ts";
import type { PlanOptions, PlanReport } from "../analysis/plan/report.ts";
import { LastritesError } from "../model/errors.ts";
import { Graph } from "../model/graph.ts";
import { describeSome, type Ref } from "../model/object.ts";
import { EMPTY_SNAPSHOT, type ProbeRequest } from "../model/snapshot.ts";
import type { SnapshotReader } from "./reader.ts";
import { planUninstall } from "../analysis/plan/uninstall.ts";
import type { Client } from "../kube/client.ts";
import { focusOf, type HelmRelease } from "../model/helm.ts";
import type { Propagation } from "../model/marks.ts";

/** Reads what a delete of the targets would reach, and plans that delete. With `probe` it sends dry runs too. */
export async function previewDelete(
  reader: SnapshotReader,
  targets: readonly Ref[],
  { cascade = "Background", probe }: PlanOptions & { probe?: boolean },
): Promise<PlanReport> {
  // With no focus the whole cluster would be read, for nothing.
  if (targets.length === 0) return plan(new Graph(EMPTY_SNAPSHOT), []);
  const snapshot = await reader.snapshot(targets);
  // A saved snapshot's dry runs were for other requests than these.
  const graph = new Graph({ ...snapshot, probes: [] });
  const report = plan(graph, targets, { cascade });
  const { missing } = report;
  if (
    missing.length === targets.length &&
    missing.every((ref) => !reader.client || graph.isComplete(ref, ref.namespace))
  ) {
    throw new LastritesError("NotFound", `${describeSome(missing)} not found`);
  }
  if (!probe || !reader.client) return report;
  return withProbes(reader.client, graph, probesForPlan(graph, targets, report, cascade), (probed) =>
    plan(probed, targets, { cascade }),
  );
}

/** The same for `helm uninstall`. */
export async function previewUninstall(
  reader: SnapshotReader,
  release: HelmRelease,
  { cascade, probe }: { cascade: Propagation; probe?: boolean },
): Promise<ReturnType<typeof planUninstall>> {
  const graph = new Graph({ ...(await reader.snapshot(focusOf(release))), probes: [] });
  const report = planUninstall(graph, release, cascade);
  if (!probe || !reader.client) return report;
  const requests = probesForPlan(graph, report.release.deletes, report, cascade);
  return withProbes(reader.client, graph, requests, (probed) => planUninstall(probed, release, cascade));
}

async function withProbes<T extends PlanReport>(
  client: Client,
  graph: Graph,
  requests: ProbeRequest[],
  planOn: (graph: Graph) => T,
): Promise<T> {
  const probes = await (await import("../kube/snapshot/probe.ts")).probe(client, requests.slice(0, MAX_PROBES));
  const probed = planOn(new Graph({ ...graph.snapshot, probes }));
  if (probes.length < requests.length) {
    probed.notes.push(`Only ${probes.length} of ${requests.length} dry runs were made and answered.`);
  }
  return probed;
}
