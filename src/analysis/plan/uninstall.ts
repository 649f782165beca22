import { uninstallOf } from "../../graph/sources/inventories/helm.ts";
import { objectsThat } from "../../graph/tool-run.ts";
import type { Graph } from "../../model/graph.ts";
import { historyOf, hooksAt, nameOfRelease, type HelmHook, type HelmRelease } from "../../model/helm.ts";
import type { Propagation } from "../../model/marks.ts";
import { refOf, type Ref } from "../../model/object.ts";
import type { PlanReport } from "./report.ts";
import { planToolRun } from "./tool-run.ts";

/** What a plan for a Helm release says beside the lists of every plan. */
export interface ReleaseSummary {
  name: string;
  namespace: string;
  revision: number;
  status: string;
  /** The hooks that will run, in their order. */
  hooks: { object: Ref; event: string; deletePolicies: string[] }[];
  /** What Helm itself deletes, in its order. */
  deletes: Ref[];
}

export function summariseRelease(
  release: HelmRelease,
  hooks: readonly HelmHook[],
  verb: "delete" | "upgrade",
  deletes: Ref[],
): ReleaseSummary {
  const due = [`pre-${verb}`, `post-${verb}`].flatMap((event) =>
    hooksAt(hooks, event).map(({ object, deletePolicies }) => ({ object, event, deletePolicies })),
  );
  return { ...nameOfRelease(release), revision: release.revision, status: release.status, hooks: due, deletes };
}

/** What `helm uninstall` would do. `planFor` is as in `planToolRun`. */
export function planUninstall(
  graph: Graph,
  release: HelmRelease,
  policy: Propagation,
  planFor?: (targets: Ref[]) => PlanReport,
): PlanReport & { release: ReleaseSummary } {
  const run = uninstallOf(graph, release, policy);
  const report = planToolRun(graph, run, planFor);
  const history = new Set<string | undefined>(historyOf(graph, release).map(({ metadata }) => metadata.uid));
  // Helm goes on after a DELETE that is refused, but then fails and keeps its history.
  const deleted = report.deleted.map((entry) =>
    report.refused.length > 0 && history.has(entry.object.uid) ? { ...entry, confidence: "likely" as const } : entry,
  );
  const members = objectsThat(run, "deleted", "maybe").filter(({ metadata }) => !history.has(metadata.uid));
  const hooks = release.status === "uninstalled" ? [] : release.hooks;
  return { ...report, deleted, release: summariseRelease(release, hooks, "delete", members.map(refOf)) };
}
