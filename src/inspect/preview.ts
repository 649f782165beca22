import { plan } from "../analysis/plan/index.ts";
import { MAX_PROBES, probesFor } from "../analysis/plan/probes.ts";
import type { PlanOptions, PlanReport } from "../analysis/plan/report.ts";
import { LastritesError } from "../model/errors.ts";
import { Graph } from "../model/graph.ts";
import { describeSome, type Ref } from "../model/object.ts";
import { EMPTY_SNAPSHOT } from "../model/snapshot.ts";
import type { SnapshotReader } from "./reader.ts";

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
  const requests = probesFor(graph, targets, report, cascade);
  const probes = await (await import("../kube/snapshot/probe.ts")).probe(reader.client, requests.slice(0, MAX_PROBES));
  const probed = plan(new Graph({ ...snapshot, probes }), targets, { cascade });
  if (probes.length < requests.length) {
    probed.notes.push(`Only ${probes.length} of ${requests.length} dry runs were made and answered.`);
  }
  return probed;
}
