import { InvalidArgumentError, Option, type Command } from "commander";
import type { Unread } from "../model/kinds.ts";
import { contextOf, sourceOf } from "./context.ts";
import { afterEquals } from "./flags.ts";
import { jsonPieces } from "./render/json.ts";
import type { Picture } from "./render/picture.ts";
import { paragraphs } from "./render/text.ts";
import { unreadLines } from "./summary/unread.ts";
import { paint, printable } from "./terminal.ts";

export type Format = "text" | "json" | "yaml" | "markdown" | "html" | "dot";

export interface Report {
  /** What `json` and `yaml` print. */
  data: { unread: readonly Unread[] };
  /** Without the `unread` list and the context, which are added. */
  text(): string;
  /** Needed for `markdown`. */
  markdown?(): string;
  /** Needed for `html` and `dot`. */
  picture?(): Picture;
}

/** The first format is the default. */
export function addOutputFlag(command: Command, formats: readonly Format[] = ["text", "json", "yaml"]): Command {
  const option = new Option("-o, --output <format>", "the form of the report").choices(formats).default(formats[0]);
  return command.addOption(
    option.argParser((value) => {
      const format = formats.find((one) => one === afterEquals(value));
      if (!format) throw new InvalidArgumentError(`Choose from ${formats.join(", ")}.`);
      return format;
    }),
  );
}

/** Where a plan is shown before the command acts. With JSON or YAML, standard output is kept for the one report. */
export function planStream({ output }: { output: string }): NodeJS.WriteStream {
  return output === "text" ? process.stdout : process.stderr;
}

/** Writes the report to standard output, in the form that `-o` chose. */
export async function printReport(command: Command, report: Report): Promise<void> {
  const format = command.opts<{ output?: Format }>().output ?? "text";
  const data = { ...report.data, source: sourceOf(command) };
  if (format !== "json") return void process.stdout.write(await render(format, { ...report, data }, command));
  for (const piece of jsonPieces(data)) {
    // Each piece waits for the last, or a slow reader would leave the whole report queued in memory.
    if (await new Promise((done) => process.stdout.write(escapeControls(piece), done))) return;
  }
}

async function render(format: Exclude<Format, "json">, report: Report, command: Command): Promise<string> {
  const context = contextOf(command);
  const { data } = report;
  const text = () =>
    `${paragraphs([report.text().trimEnd(), unreadText(data.unread), context && paint("dim", context)])}\n`;
  switch (format) {
    case "text":
      return text();
    case "yaml":
      return (await import("./render/yaml.ts")).renderYaml(data);
    case "markdown":
      return report.markdown!();
    case "dot":
      return (await import("./render/dot.ts")).renderDot(report.picture!());
    case "html":
      return (await import("./render/page/index.ts")).renderHtml(report.picture!(), command.name(), text());
  }
}

/** JSON does not escape these control characters, and a terminal would obey them. */
function escapeControls(json: string): string {
  return json.replace(/[\x7f-\x9f\p{Bidi_Control}]/gu, printable);
}

/** The end of a text report: what could not be read, with one line for each reason. Empty if all was read. */
export function unreadText(unread: readonly Unread[], stream: NodeJS.WriteStream = process.stdout): string {
  if (unread.length === 0) return "";
  const lines = unreadLines(unread).map((line) => `  ${printable(line.text)}`);
  return [paint("yellow", "Could not be read, so this may be incomplete:", stream), ...lines].join("\n");
}
