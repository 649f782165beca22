import { printable } from "../terminal.ts";
import { drawingOf, type Picture, type Tone } from "./picture.ts";

const FILL: Record<Tone, string> = { bad: "#fde3e1", warn: "#fdf0cd", going: "#e2ecfb", plain: "#f4f5f7" };

/** Graphviz gives meaning to a backslash and to an HTML entity, even inside quotes. */
function quote(...lines: readonly string[]): string {
  const escaped = lines.map((line) => printable(line).replace(/["\\]/g, "\\$&").replaceAll("&", "&amp;"));
  return `"${escaped.join("\\n")}"`;
}

/** `footnotes` stand under the title. */
export function renderDot(picture: Picture, footnotes: readonly string[] = []): string {
  const { nodes, edges } = drawingOf(picture);
  return [
    "digraph lastrites {",
    `  graph [label=${quote(picture.title, ...footnotes)}, labelloc=t, rankdir=LR, fontname=Helvetica];`,
    '  node [shape=box, style="rounded,filled", fontname=Helvetica, fontsize=11];',
    "  edge [fontname=Helvetica, fontsize=9];",
    ...nodes.map(({ kind, name, state, tone, notes }, index) => {
      const tooltip = notes.length > 0 ? `, tooltip=${quote(...notes)}` : "";
      return `  n${index} [label=${quote(state ? `${kind} (${state})` : kind, name)}, fillcolor="${FILL[tone]}"${tooltip}];`;
    }),
    ...edges.map(([from, to, label]) => `  n${from} -> n${to} [label=${quote(label)}];`),
    "}\n",
  ].join("\n");
}
