import type { PlanReport } from "../../analysis/plan/index.ts";
import type { BundleEntry, BundleReport } from "../../lifecycle/bundle/index.ts";
import { groupKind } from "../../model/object.ts";
import { count, sample, shellCommand } from "../../model/words.ts";
import { paint, printable } from "../terminal.ts";
import { retainLines } from "./gates.ts";
import type { Summary } from "../summary/index.ts";
import { describeFully } from "../summary/names.ts";
import { summarisePlan, unordered, withOwnOrder } from "../summary/plan.ts";
import { summaryText } from "./sections.ts";
import type { View } from "./text.ts";

type Style = Parameters<typeof paint>[0];

const PAST = { create: "created", update: "updated", adopt: "adopted", delete: "deleted", none: "unchanged" };
const STYLES: Record<BundleEntry["action"], Style> = {
  create: "green",
  update: "cyan",
  adopt: "cyan",
  delete: "red",
  none: "dim",
};

/** Whether the user has to come back to this object. */
export function isSyncUnfinished({ status }: BundleEntry): boolean {
  return ["held", "waiting", "refused", "conflict", "failed"].includes(status);
}

function wordFor({ action, status }: BundleEntry, dryRun: boolean): string {
  if (status === "done") return PAST[action];
  if (dryRun && action !== "none") return action;
  return status === "planned" ? "not done" : status;
}

function noteFor({ action, status, reason, fields }: BundleEntry, dryRun: boolean, shown: number): string {
  if (dryRun && status === "refused") return `refused in a dry run: ${reason}`;
  if (action === "adopt" && fields && status !== "failed") return `${reason}; drops ${sample(fields, shown)}`;
  return reason ?? sample(fields ?? [], shown);
}

/** The plan, or the outcome. `afterPlan` leaves out what went just as the plan above it said. */
export function renderSync(
  report: BundleReport,
  view: View,
  { program, afterPlan, deletions }: { program: string; afterPlan: boolean; deletions?: Summary },
): string {
  const { parent, dryRun, objects, volumes } = report;
  const { stream, verbose } = view;
  const nameOf = ({ object }: BundleEntry) => describeFully(object, volumes);
  const listed = objects.filter(
    ({ status }) => verbose || !["unchanged", ...(afterPlan ? ["done", "kept"] : [])].includes(status),
  );
  const width = listed.reduce((most, entry) => Math.min(60, Math.max(most, nameOf(entry).length)), 0);
  const lines = listed.map((entry) => {
    const word = paint(
      isSyncUnfinished(entry) ? "yellow" : STYLES[entry.action],
      wordFor(entry, dryRun).padEnd(8),
      stream,
    );
    return `  ${word}  ${printable(`${nameOf(entry).padEnd(width)}  ${noteFor(entry, dryRun, verbose ? Infinity : 3)}`.trimEnd())}`;
  });

  const tally = new Map<string, number>();
  for (const entry of objects) {
    const word = `${dryRun && entry.action !== "none" ? "to " : ""}${wordFor(entry, dryRun)}`;
    tally.set(word, (tally.get(word) ?? 0) + 1);
  }
  const totals = [...tally].map(([word, n]) => (word === "conflict" ? count(n, word) : count(n, word, word)));
  const title = `${dryRun ? "Plan for bundle" : "Bundle"} ${parent.name} in namespace ${parent.namespace}`;
  const summary = `${paint("bold", `${title}:`, stream)} ${totals.join(", ") || "no objects"}`;
  const details = dryRun ? (deletions ? ["", summaryText(deletions, view)] : []) : advice(objects, program);
  return [summary, ...lines, ...details].join("\n");
}

/** The summary of `plan`, unless the deletions do nothing more than remove the objects that are listed already. */
export function summariseDeletions(report: BundleReport): Summary | undefined {
  if (!report.deleted) return undefined;
  const { retains, volumes } = report;
  // The report has all of the plan's fields, though its type lists only some. A refusal is on the object's own line.
  const plan = { ...report, refused: [] } as unknown as PlanReport;
  const summary = summarisePlan(plan);
  const along = plan.deleted.filter(({ via }) => via);
  if (along.length + summary.sections.length === 0) return undefined;
  return withOwnOrder(
    summary,
    [unordered("Goes with the dropped objects", along, volumes)],
    retainLines(retains, volumes),
  );
}

function advice(objects: readonly BundleEntry[], program: string): string[] {
  const waiting = objects.find(({ status }) => status === "waiting")?.object;
  const lines = [];
  if (waiting) {
    const scope = waiting.namespace ? ["-n", waiting.namespace] : [];
    const why = shellCommand("why", `${groupKind(waiting).toLowerCase()}/${waiting.name}`, ...scope);
    lines.push(`What is waiting goes by itself once it is released. For the cause: ${printable(`${program} ${why}`)}`);
  }
  if (objects.some(({ status }) => status === "held" || status === "refused")) {
    lines.push("What is held or refused stays. Each sync with the same flags tries it again.");
  }
  return lines.length > 0 ? ["", ...lines] : [];
}
