import { objectsThat, type ToolRun } from "../../graph/tool-run.ts";
import type { Graph } from "../../model/graph.ts";
import { describeSome, refOf, type Ref } from "../../model/object.ts";
import { asLikelyHang, eitherOf } from "./doubts.ts";
import { plan } from "./index.ts";
import type { PlanReport } from "./report.ts";

/**
 * What an uninstall, an upgrade or a prune would do. `planFor` is for a tool that does not send its DELETEs one after
 * the other, as kubectl does.
 */
export function planToolRun(
  graph: Graph,
  run: ToolRun,
  planFor = (targets: Ref[]): PlanReport => plan(graph, targets, { cascade: run.policy }),
): PlanReport {
  const least = planFor(objectsThat(run, "deleted").map(refOf));
  const hasDoubts = objectsThat(run, "maybe").length > 0;
  const most = hasDoubts ? eitherOf(planFor(objectsThat(run, "deleted", "maybe").map(refOf)), least) : least;
  const failure = run.failure && { ...run.failure, culprit: run.failure.object, confidence: "likely" as const };
  const report = failure ? eitherOf(most, { ...plan(graph, []), refused: [failure] }) : most;

  const reasons = new Map<string | undefined, string>(
    run.treatments.map(({ object, reason }) => [object.metadata.uid, reason]),
  );
  const spared = new Set<string | undefined>(objectsThat(run, "spared").map(({ metadata }) => metadata.uid));
  const taken = new Map(report.deleted.map(({ object, confidence }) => [object.uid, confidence]));
  const kept = run.treatments.flatMap(({ object, fate, reason }) => {
    const goes = taken.get(object.metadata.uid);
    if (fate === "deleted" || goes === "certain") return [];
    return {
      object: refOf(object),
      reason,
      confidence: goes || fate === "maybe" ? ("likely" as const) : ("certain" as const),
    };
  });
  const unseen =
    run.unseen.length > 0
      ? [`Could not be read, so what goes with them is not known: ${describeSome(run.unseen)}.`]
      : [];
  return {
    ...report,
    deleted: report.deleted.map((entry) =>
      entry.via || spared.has(entry.object.uid)
        ? entry
        : { ...entry, reason: reasons.get(entry.object.uid) ?? entry.reason },
    ),
    stuck: run.runsCode ? report.stuck.map(asLikelyHang) : report.stuck,
    kept: [...kept, ...report.kept.filter(({ object }) => !reasons.has(object.uid))],
    notes: [...run.notes, ...unseen, ...report.notes],
  };
}
