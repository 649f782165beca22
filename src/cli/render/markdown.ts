// A plan as a comment on a pull request. All text from a cluster or a file is set as code, where GitHub and GitLab
// see no markup, mention, link or quick action in it.
import type { FailOn } from "../../change/fail-on.ts";
import { stripVTControlCharacters } from "node:util";
import { count } from "../../model/words.ts";
import { printable } from "../terminal.ts";
import type { Summary } from "../summary/index.ts";
import { sectionLines, sequenceLines } from "./sections.ts";
import { lineText } from "./text.ts";

/** GitHub takes 65,536 characters. The rest is room for a job's own heading. */
export const MAX_MARKDOWN_BYTES = 60_000;
/** By this line a job finds its earlier comment. */
export const COMMENT_MARK = "<!-- lastrites plan -->";
const MAX_LINE = 400;
/** Of each section, the groups that are shown outside the fold. */
const AT_A_GLANCE = 3;

const cut = (text: string, most = MAX_LINE) =>
  text.length > most ? `${text.slice(0, most - 1).toWellFormed()}…` : text;

/** A run of backticks that no run in the text can close. */
const fenceFor = (text: string, least: number) =>
  "`".repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), least));

function code(text: string): string {
  const line = cut(printable(text).trim());
  const fence = fenceFor(line, 1);
  return line.includes("`") ? `${fence} ${line} ${fence}` : fence + line + fence;
}

/** `title` is ours. The lines are indented, so that none of them starts with the `/` of a quick action. */
function folded(title: string, lines: readonly string[], room: number): string[] {
  const shown: string[] = [];
  for (const line of lines.map((one) => ` ${cut(printable(stripVTControlCharacters(one)))}`)) {
    if ((room -= Buffer.byteLength(line) + 1) < 0) break;
    shown.push(line);
  }
  if (shown.length < lines.length)
    shown.push(` … and ${count(lines.length - shown.length, "more line")}: -o json has them all`);
  const fence = fenceFor(shown.join("\n"), 3);
  return ["", `<details><summary>${title}</summary>`, "", `${fence}text`, ...shown, fence, "", "</details>"];
}

export interface MarkdownOptions {
  /** Whether the command exits with 2. */
  fails: boolean;
  failedOn: readonly FailOn[];
  verbose?: boolean;
}

export function planMarkdown(
  { context, verdict, tone, about, sections, sequences, remarks, unread, accessAdvice, volumes }: Summary,
  { fails, failedOn, verbose }: MarkdownOptions,
): string {
  const view = { verbose, volumes };
  const head = [
    `### ${fails ? "🛑" : tone === "plain" ? "✅" : "⚠️"} ${verdict}`,
    ...(context ? ["", code(context)] : []),
    ...(about ? ["", code(about)] : []),
    ...(failedOn.length > 0 ? ["", `**The plan fails \`--fail-on ${failedOn.join(",")}\`.**`] : []),
    ...(unread.length > 0 ? ["", "**Part of the cluster could not be read, so this may be incomplete.**"] : []),
    ...(sections.length > 0 ? [""] : []),
    ...sections.flatMap(({ title, entries }) => [
      ...entries
        .slice(0, AT_A_GLANCE)
        .map(
          ({ subject, statement }, at) =>
            `- **${title}:** ${code(cut(subject.text, 150))}${at === 0 ? `<br>${code(statement)}` : ""}`,
        ),
      ...(entries.length > AT_A_GLANCE
        ? [`- **${title}:** and ${count(entries.length - AT_A_GLANCE, "more group")}`]
        : []),
    ]),
  ];
  const folds = [
    ...sections.map((section) => ({ title: section.title, lines: sectionLines(section, view, Infinity) })),
    ...sequences.map((sequence) => ({ title: sequence.title, lines: sequenceLines(sequence, view) })),
    { title: "Notes", lines: remarks.flatMap((line) => lineText(line, view)) },
    { title: "Could not be read", lines: [...unread, ...accessAdvice.slice(0, 1)].map(({ text }) => text) },
  ].filter(({ lines }) => lines.length > 0);
  // A fold's own markup takes at most two fences as long as a line, and a little more.
  const room = (MAX_MARKDOWN_BYTES - Buffer.byteLength(head.join("\n"))) / folds.length - 2 * MAX_LINE - 250;
  return `${[...head, ...folds.flatMap(({ title, lines }) => folded(title, lines, room)), "", COMMENT_MARK].join("\n")}\n`;
}
