import { keyOf } from "../../model/object.ts";
import type { Tone } from "../summary/index.ts";
import { printable } from "../terminal.ts";
import { drawingOf, type Picture } from "./picture.ts";

const FILL: Record<Tone, string> = { bad: "#fde3e1", warn: "#fdf0cd", plain: "#f4f5f7" };

/** Graphviz gives meaning to a backslash and to an HTML entity, even inside quotes. */
function quote(...lines: readonly string[]): string {
  const escaped = lines.map((line) => printable(line).replace(/["\\]/g, "\\$&").replaceAll("&", "&amp;"));
  return `"${escaped.join("\\n")}"`;
}

export function renderDot(picture: Picture): string {
  const { verdict, context, unread } = picture.summary;
  const title = [verdict, context, ...unread.map(({ text }) => `Not read: ${text}`)].filter(Boolean);
  const { nodes, edges } = drawingOf(picture);
  return [
    "digraph lastrites {",
    `  graph [label=${quote(...title)}, labelloc=t, rankdir=LR, fontname=Helvetica];`,
    '  node [shape=box, style="rounded,filled", fontname=Helvetica, fontsize=11];',
    "  edge [fontname=Helvetica, fontsize=9];",
    ...nodes.map(({ ref, caption, tone, details, notes }, index) => {
      const tooltip = notes.length > 0 ? `, tooltip=${quote(...notes)}` : "";
      return `  n${index} [label=${quote(caption ? `${ref.kind} (${caption})` : ref.kind, keyOf(ref), ...(details ? [details] : []))}, fillcolor="${FILL[tone]}"${tooltip}];`;
    }),
    ...edges.map(([from, to, label]) => `  n${from} -> n${to} [label=${quote(label)}];`),
    "}\n",
  ].join("\n");
}
