import type { PlanReport } from "../../analysis/plan/index.ts";
import type { PlanEntry } from "../../analysis/plan/report.ts";
import { describe, type Ref } from "../../model/object.ts";
import { doubt } from "../summary/lines.ts";
import { gravest, HOOKS_TITLE, summarisePlan, type AnyPlan } from "../summary/plan.ts";
import type { Picture } from "./picture.ts";
import { summaryText } from "./sections.ts";
import type { View } from "./text.ts";

/** `inOrder` replaces the order in which objects go, for a command that has an order of its own. */
export function planText(report: AnyPlan, view: View = {}, inOrder?: string[]): string {
  const summary = summarisePlan(report);
  const sequences = summary.sequences.filter(({ title }) => !inOrder || title === HOOKS_TITLE);
  return summaryText({ ...summary, sequences }, view, report.deleted.length > 0 ? inOrder : []);
}

export function planPicture(report: PlanReport): Picture {
  const picture: Picture = { title: summarisePlan(report).verdict, nodes: [], edges: [] };
  const node = (entry: PlanEntry, state: string, ...notes: string[]) =>
    picture.nodes.push({ ref: entry.object, state, notes: notes.map((note) => note + doubt(entry)) });
  const edge = (from: Ref | undefined, to: Ref | undefined, label: string) => {
    if (from && to && from.uid !== to.uid) picture.edges.push({ from, to, label });
  };
  for (const entry of report.deleted) {
    node(entry, "deleted", `step ${entry.step}: ${entry.reason}`);
    edge(entry.via, entry.object, "takes");
  }
  for (const entry of report.stuck) {
    const causes = gravest(entry.causes);
    node(entry, "stuck", ...causes.map(({ summary }) => summary));
    for (const { chain } of causes) edge(entry.object, chain[1], "waits for");
  }
  for (const entry of report.refused) {
    node(entry, "refused", entry.reason);
    edge(entry.object, entry.culprit, "refused by");
  }
  for (const entry of report.dataLoss) node(entry, "data loss", entry.reason);
  for (const entry of report.unknown) node(entry, "deleted", `we do not know what finalizer ${entry.finalizer} does`);
  for (const entry of report.leaked) node(entry, "deleted", `leaks: ${entry.reason}`);
  for (const entry of report.orphaned) {
    node(entry, "orphaned", entry.reason);
    edge(entry.via, entry.object, "leaves");
  }
  for (const entry of report.broken) {
    node(entry, "broken", `needs ${describe(entry.needs)}: ${entry.reason}`);
    edge(entry.needs, entry.object, "breaks");
  }
  return picture;
}
