// The annotation in which a controller built on the library says how its cleanup of a terminating object is going.
// Unlike an Event, an annotation does not expire and can be written in a terminating namespace.
import { isRecord, type KubeObject } from "./object.ts";

/** The key ends in `<manager>.<controller>`, and the value is a `CleanupReport` as JSON. */
export const CLEANUP_REPORT_PREFIX = "cleanup.lastrites.dev/";

const STATES = ["Running", "Waiting", "Failing", "FailedPermanently"] as const;

export interface CleanupReport {
  /** The manager's name. */
  manager: string;
  /** Where the manager runs. In a cluster this is the name of its Pod. */
  host: string;
  /** The finalizers that the controller will remove. */
  finalizers: readonly string[];
  state: (typeof STATES)[number];
  /** The reason given to `notYet`, or the message of the error. */
  reason: string;
  reportedAt: string;
  /** A controller that still runs will have renewed the report before this time. */
  expiresAt: string;
}

/** The report about this finalizer. Anyone who may edit the object can write one, so a malformed report is ignored. */
export function cleanupReportOn(object: KubeObject, finalizer: string): CleanupReport | undefined {
  return Object.entries(object.metadata.annotations ?? {})
    .flatMap(([key, value]) => (key.startsWith(CLEANUP_REPORT_PREFIX) && parseReport(value)) || [])
    .filter(({ finalizers }) => finalizers.includes(finalizer))
    .toSorted((a, b) => Date.parse(b.reportedAt) - Date.parse(a.reportedAt))[0];
}

function parseReport(json: string): CleanupReport | undefined {
  try {
    const report: unknown = JSON.parse(json);
    const wellFormed =
      isRecord(report) &&
      [report.manager, report.host, report.reason].every((field) => typeof field === "string") &&
      [report.reportedAt, report.expiresAt].every((time) => typeof time === "string" && Date.parse(time) > 0) &&
      Array.isArray(report.finalizers) &&
      STATES.some((state) => state === report.state);
    return wellFormed ? (report as unknown as CleanupReport) : undefined;
  } catch {
    return undefined;
  }
}
