import { InvalidArgumentError, Option, type Command } from "commander";
import type { Unread } from "../model/kinds.ts";
import { contextFooter, sourceOf } from "./context.ts";
import { afterEquals } from "./flags.ts";
import { questionOf } from "./printed-commands.ts";
import { jsonPieces } from "./render/json.ts";
import type { Picture } from "./render/picture.ts";
import { paragraphs, type View } from "./render/text.ts";
import type { Line } from "./summary/index.ts";
import { accessAdvice, forbiddenInBrief, isForRights, unreadLines } from "./summary/unread.ts";
import { EXIT, paint, printable } from "./terminal.ts";

export type Format = "text" | "json" | "yaml" | "markdown" | "html" | "dot";

export interface Report {
  /** What `json` and `yaml` print. */
  data: { unread: readonly Unread[] };
  /** Without the `unread` list and the context, which are added. */
  text(): string | Promise<string>;
  /** Needed for `markdown`. */
  markdown?(): string | Promise<string>;
  /** Needed for `html` and `dot`. */
  picture?(): Promise<Picture>;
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

/** Every command that prints a report has these flags. */
export function addReportFlags(command: Command): Command {
  return command
    .option("--verbose", "list every object, cause and step, where the report would shorten a list")
    .option(
      "--allow-unread",
      "exit 0 in place of 3 if part of the cluster could not be read; this changes nothing that the command does",
    );
}

/** How the flags of `addReportFlags` ask for text to be laid out. */
export function viewOf(command: Command, stream?: NodeJS.WriteStream): View {
  const { verbose, allowUnread } = command.opts<View>();
  return { verbose, allowUnread, stream };
}

/** A report that found nothing gives exit code 0 only if everything could be read, or with `--allow-unread`. */
export function exitCodeOf(command: Command, found: boolean, unread: readonly unknown[]): number {
  if (found) return EXIT.found;
  return unread.length > 0 && !viewOf(command).allowUnread ? EXIT.blind : EXIT.ok;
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
  const { data } = report;
  const text = async () =>
    `${paragraphs([(await report.text()).trimEnd(), unreadOnce(command, data.unread), contextFooter(command)])}\n`;
  switch (format) {
    case "text":
      return text();
    case "yaml":
      return (await import("./render/yaml.ts")).renderYaml(data);
    case "markdown":
      return report.markdown!();
    case "dot":
      return (await import("./render/dot.ts")).renderDot(await report.picture!());
    case "html":
      return (await import("./render/page/index.ts")).renderHtml(
        await report.picture!(),
        questionOf(command),
        await text(),
      );
  }
}

/** JSON does not escape these control characters, and a terminal would obey them. */
function escapeControls(json: string): string {
  return json.replace(/[\x7f-\x9f\p{Bidi_Control}]/gu, printable);
}

const lastUnreadText = new WeakMap<Command, string>();

/** As `unreadText`, but empty if the command has said the same already, under its plan. */
export function unreadOnce(command: Command, unread: readonly Unread[], stream?: NodeJS.WriteStream): string {
  const text = unreadText(unread, viewOf(command, stream));
  const isRepeated = lastUnreadText.get(command) === text;
  lastUnreadText.set(command, text);
  return isRepeated ? "" : text;
}

/** The end of a text report: what could not be read. All that the user's rights hide is one line. Empty if all was read. */
export function unreadText(unread: readonly Unread[], { verbose, allowUnread, stream }: View = {}): string {
  if (unread.length === 0) return "";
  const title = paint("yellow", "Could not be read, so this may be incomplete:", stream);
  const list = (lines: Line[]) =>
    lines.length > 0
      ? [title, ...lines.map(({ text, isCommand }) => `${isCommand ? "    " : "  "}${printable(text)}`)]
      : [];
  if (verbose) return list([...unreadLines(unread, Infinity), ...accessAdvice(unread)]).join("\n");
  const forbidden = printable(forbiddenInBrief(unread));
  const advice = allowUnread ? "" : " --verbose says what to ask an administrator for; see also --allow-unread.";
  return [
    ...list(unreadLines(unread.filter((gap) => !isForRights(gap)))),
    ...(forbidden
      ? [`${paint("yellow", "Could not be read for lack of rights:", stream)} ${forbidden}.${advice}`]
      : []),
  ].join("\n");
}
