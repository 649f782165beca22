// Looks up the reports that controllers built on our library keep on terminating objects (model/cleanup-report.ts).
import { cleanupReportOn, type CleanupReport } from "../../model/cleanup-report.ts";
import type { Graph } from "../../model/graph.ts";
import { perGraph } from "../../model/memo.ts";
import { groupKind, isTerminating, type KubeObject } from "../../model/object.ts";
import { duration } from "../../model/words.ts";
import { since } from "../timing.ts";

/** Allows for clocks that differ, and for the time that reading a cluster takes. */
const TOLERANCE_MS = 30_000;

export function isCurrent(graph: Graph, report: CleanupReport): boolean {
  return since(graph, report.expiresAt) < TOLERANCE_MS;
}

/** The report on this object about this finalizer, unless it has expired. */
export function currentReport(graph: Graph, object: KubeObject, finalizer: string): CleanupReport | undefined {
  const report = isTerminating(object) ? cleanupReportOn(object, finalizer) : undefined;
  return report && isCurrent(graph, report) ? report : undefined;
}

const scopeOf = (object: KubeObject, finalizer: string) =>
  `${groupKind(object)} ${object.metadata.namespace ?? ""} ${finalizer}`;

const newestByScope = perGraph((graph) => {
  const newest = new Map<string, CleanupReport>();
  for (const object of graph.snapshot.objects.filter(isTerminating)) {
    for (const finalizer of object.metadata.finalizers ?? []) {
      const [report, known] = [cleanupReportOn(object, finalizer), newest.get(scopeOf(object, finalizer))];
      if (!report || (known && Date.parse(known.reportedAt) >= Date.parse(report.reportedAt))) continue;
      newest.set(scopeOf(object, finalizer), report);
    }
  }
  return newest;
});

/** The newest report about this finalizer on any object of this kind and namespace. It shows who removes the finalizer. */
export function newestReport(graph: Graph, object: KubeObject, finalizer: string): CleanupReport | undefined {
  return newestByScope(graph).get(scopeOf(object, finalizer));
}

/** Whether a library controller is reporting on this finalizer, on this object or on another like it. */
export function isReporting(graph: Graph, object: KubeObject, finalizer: string): boolean {
  const report = newestReport(graph, object, finalizer);
  return report !== undefined && isCurrent(graph, report);
}

export function describeReport(graph: Graph, { manager, host, reportedAt }: CleanupReport): string {
  return `${manager} last reported ${duration(since(graph, reportedAt))} ago, from host ${host}`;
}
