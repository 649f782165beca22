// Builders for the lines and rows of a summary.
import type { Confidence } from "../../graph/problem.ts";
import type { Line, Row } from "./index.ts";

export const doubt = ({ confidence }: { confidence: Confidence }) => (confidence === "likely" ? " (likely)" : "");

export const command = (text: string): Line => ({ text, isCommand: true });

/** Advice has at most one command, which follows a colon and ends the text. It gets a line, so that it can be copied whole. */
export function withCommand(advice: string): Line[] {
  const at = advice.search(/(?<=: )(kubectl |(HELM_DRIVER=\w+ )?helm uninstall \S+ -n )/);
  return at < 0 ? [{ text: advice }] : [{ text: advice.slice(0, at - 1) }, command(advice.slice(at))];
}

/** No row if there are no lines. */
export function row(label: string, lines: readonly (Line | string)[]): Row[] {
  if (lines.length === 0) return [];
  return [{ label, lines: lines.map((line) => (typeof line === "string" ? { text: line } : line)) }];
}
