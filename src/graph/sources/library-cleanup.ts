import type { CleanupReport } from "../../model/cleanup-report.ts";
import { isTerminating } from "../../model/object.ts";
import { kubectl } from "../commands.ts";
import { controllerOf } from "../controllers/find.ts";
import { lacks, remark, type Source } from "../edges.ts";
import { currentReport, describeReport, isReporting, newestReport } from "../evidence/cleanup-reports.ts";
import { confidenceOf, quote, type Problem } from "../problem.ts";
import { CONTROLLER_PATIENCE_MS, terminatingFor } from "../timing.ts";
import { understoodReports } from "./controller-reports.ts";

const WORDING: Record<CleanupReport["state"] | "Unreported", Pick<Problem, "code" | "summary" | "remedy">> = {
  Unreported: {
    code: "ControllerWaiting",
    summary: "has reported on other objects, but not on this one",
    remedy: "It may be busy with the others. If this lasts, check that its shard takes this object, and read its log.",
  },
  Running: {
    code: "ControllerWaiting",
    summary: "its cleanup has not returned yet",
    remedy: "Wait: a cleanup that exceeds its time-out fails, and is tried again.",
  },
  Waiting: {
    code: "ControllerWaiting",
    summary: "its cleanup is waiting",
    remedy: "Deal with what the message names, or wait for it. The controller then finishes by itself.",
  },
  Failing: {
    code: "CleanupFailing",
    summary: "its cleanup fails",
    remedy: "Fix what the message names. The controller tries again within 15 seconds.",
  },
  FailedPermanently: {
    code: "CleanupFailing",
    summary: "its cleanup has failed and is not being retried",
    remedy: "Fix what the message names. The controller tries again when the object changes, as by a new annotation.",
  },
};

/** A controller built on our library says in an annotation that it runs, and how its cleanup is going. */
export const libraryCleanup: Source = {
  cleanup(graph, object, finalizer) {
    if (!isTerminating(object) || !isReporting(graph, object, finalizer)) return [];
    const { state, workload } = controllerOf(graph, object, finalizer);
    // A controller that has stopped since its report, or a reason that leads to another object, is explained elsewhere.
    if ((state !== "running" && state !== "outside") || understoodReports(graph, object, finalizer).length > 0)
      return [];
    const own = currentReport(graph, object, finalizer);
    const report = own ?? newestReport(graph, object, finalizer)!;
    const { code, summary, remedy } = WORDING[own?.state ?? "Unreported"];
    const problem: Problem = {
      code,
      confidence: confidenceOf(own),
      summary: `${quote(report.manager)} is running, and ${summary}`,
      evidence: [...(own?.reason ? [own.reason] : []), describeReport(graph, report)].map(quote),
      remedy: workload ? `${remedy} For more: ${kubectl(graph, "logs", workload)}` : remedy,
    };
    const hasJustBegun = code === "ControllerWaiting" && terminatingFor(graph, object) < CONTROLLER_PATIENCE_MS;
    if (hasJustBegun) return [remark({ ...problem, code: "InProgress" }, { lastResort: !own })];
    return [lacks(problem, { outlook: "mayHang", lastResort: !own })];
  },
};
