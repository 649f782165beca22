import { HOOKS_TITLE, summarisePlan, type AnyPlan } from "../summary/plan.ts";
import { summaryText } from "./sections.ts";
import type { View } from "./text.ts";

/** `inOrder` replaces the order in which objects go, for a command that has an order of its own. */
export function planText(report: AnyPlan, view: View = {}, inOrder?: string[]): string {
  const summary = summarisePlan(report);
  const sequences = summary.sequences.filter(({ title }) => !inOrder || title === HOOKS_TITLE);
  return summaryText({ ...summary, sequences }, view, report.deleted.length > 0 ? inOrder : []);
}
