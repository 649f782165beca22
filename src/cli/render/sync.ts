import type { BundleEntry, BundleReport } from "../../lifecycle/bundle/report.ts";
import { describe, groupKind } from "../../model/object.ts";
import { count, sample, shellCommand } from "../../model/words.ts";
import { paint, printable } from "../terminal.ts";

type Style = Parameters<typeof paint>[0];

const PAST = { create: "created", update: "updated", adopt: "adopted", delete: "deleted", none: "unchanged" };
const STYLES: Record<BundleEntry["action"], Style> = {
  create: "green",
  update: "cyan",
  adopt: "cyan",
  delete: "red",
  none: "dim",
};

/** Whether this is something that the user has to come back to. */
export function isUnfinished({ status }: BundleEntry): boolean {
  return ["held", "waiting", "refused", "conflict", "failed"].includes(status);
}

function wordFor({ action, status }: BundleEntry, dryRun: boolean): string {
  if (status === "done") return PAST[action];
  if (dryRun && action !== "none") return action;
  return status === "planned" ? "not done" : status;
}

function noteFor({ status, reason, fields }: BundleEntry, dryRun: boolean): string {
  if (dryRun && status === "refused") return `refused in a dry run: ${reason}`;
  return reason ?? sample(fields ?? [], 3);
}

/** The plan, or the outcome. `afterPlan` leaves out what went just as the plan above it said. */
export function renderSync(report: BundleReport, stream: NodeJS.WriteStream, afterPlan = false): string {
  const { parent, dryRun, objects } = report;
  const listed = objects.filter(
    ({ status }) => !["unchanged", ...(afterPlan ? ["done", "kept"] : [])].includes(status),
  );
  const width = listed.reduce((most, { object }) => Math.min(60, Math.max(most, describe(object).length)), 0);
  const lines = listed.map((entry) => {
    const word = paint(isUnfinished(entry) ? "yellow" : STYLES[entry.action], wordFor(entry, dryRun).padEnd(8), stream);
    return `  ${word}  ${printable(`${describe(entry.object).padEnd(width)}  ${noteFor(entry, dryRun)}`.trimEnd())}`;
  });

  const tally = new Map<string, number>();
  for (const entry of objects) {
    const word = `${dryRun && entry.action !== "none" ? "to " : ""}${wordFor(entry, dryRun)}`;
    tally.set(word, (tally.get(word) ?? 0) + 1);
  }
  const totals = [...tally].map(([word, n]) => (word === "conflict" ? count(n, word) : count(n, word, word)));
  const title = `${dryRun ? "Plan for bundle" : "Bundle"} ${parent.name} in namespace ${parent.namespace}`;
  const summary = `${paint("bold", `${title}:`, stream)} ${totals.join(", ") || "no objects"}`;
  return [summary, ...lines, ...(dryRun ? [] : advice(objects))].join("\n");
}

function advice(objects: readonly BundleEntry[]): string[] {
  const waiting = objects.find(({ status }) => status === "waiting")?.object;
  const lines = [];
  if (waiting) {
    const scope = waiting.namespace ? ["-n", waiting.namespace] : [];
    const why = shellCommand("lastrites", "why", `${groupKind(waiting).toLowerCase()}/${waiting.name}`, ...scope);
    lines.push(`What is waiting goes by itself once it is released. For the cause: ${printable(why)}`);
  }
  if (objects.some(({ status }) => status === "held" || status === "refused")) {
    lines.push("What is held or refused stays in the bundle, and each sync tries again.");
  }
  return lines.length > 0 ? ["", ...lines] : [];
}
