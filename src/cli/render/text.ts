// Lays the lines and rows of a summary out as text. Whatever is cut here says so, and `--verbose` cuts nothing.
import { keyOf, type Ref } from "../../model/object.ts";
import { CLAIM, VOLUME, type VolumeDetails } from "../../model/volumes.ts";
import { count } from "../../model/words.ts";
import type { Line, Row, Tone } from "../summary/index.ts";
import { byKind, describeFully, detailsOf } from "../summary/names.ts";
import { paint, printable } from "../terminal.ts";

export interface View {
  verbose?: boolean;
  allowUnread?: boolean;
  volumes?: readonly VolumeDetails[];
  /** Decides on colour and line width. Default: standard output. */
  stream?: NodeJS.WriteStream;
}

export const TONE_STYLES = { bad: "red", warn: "yellow", plain: "green" } as const satisfies Record<Tone, string>;

const MAX_EVIDENCE = 3;
const MAX_VOLUMES = 10;
/** The longest label, with its colon and a space. */
const LABEL_WIDTH = "If forced: ".length;

export const indented = (lines: readonly string[], by = 2) => lines.map((line) => line && " ".repeat(by) + line);

/** `… and 3 more groups (--verbose shows all)`. */
export const moreText = (what: string) => printable(`… and ${what} (--verbose shows all)`);

/** The items that are shown, and the rest. A single item is never left out, since saying so takes a line too. */
export function cut<T>(items: readonly T[], most: number, { verbose }: View): [shown: T[], rest: T[]] {
  const end = verbose || items.length <= most + 1 ? items.length : most;
  return [items.slice(0, end), items.slice(end)];
}

/** The first lines, and how many more there are. */
export function shortened(lines: readonly string[], most: number, view: View, noun?: string): string[] {
  const [shown, { length }] = cut(lines, most, view);
  return length > 0
    ? [...shown, moreText(noun ? count(length, `more ${noun}`) : count(length, "more", "more"))]
    : shown;
}

/** What follows a line that stands for several objects: its volumes with their details, or with `--verbose` all objects. */
export function objectsUnder({ text, objects = [] }: Line, view: View): string[] {
  const { verbose, volumes } = view;
  const isNamed = (ref: Ref) => text.includes(detailsOf(ref, volumes) ?? keyOf(ref));
  if (objects.length === 1 || objects.every(isNamed)) return [];
  // A claim's size and class matter only to a user who cannot see the volumes.
  const kind = volumes?.some(({ object }) => object.kind === VOLUME.kind) ? VOLUME.kind : CLAIM.kind;
  const listed = verbose
    ? byKind(objects).flat()
    : objects.filter((ref) => ref.kind === kind && detailsOf(ref, volumes) && !isNamed(ref));
  const lines = listed.map((ref) => printable(`- ${describeFully(ref, volumes)}`));
  return indented(shortened(lines, MAX_VOLUMES, view));
}

export function lineText(line: Line, view: View): string[] {
  return [printable(line.text), ...objectsUnder(line, view)];
}

/** A label ends in a colon, so that it cannot be read as the start of its text. */
export function rowsText(rows: readonly Row[], view: View): string[] {
  const { stream = process.stdout } = view;
  return rows.flatMap(({ label, lines }) => {
    if (!label) return lines.flatMap((line) => lineText(line, view));
    const [shown, rest] = cut(lines, label === "Evidence" ? MAX_EVIDENCE : Infinity, view);
    return [
      ...shown.flatMap((line) => [...wrap(line, stream).map(printable), ...objectsUnder(line, view)]),
      ...(rest.length > 0 ? [moreText(`${rest.length} more`)] : []),
    ].map(
      (text, at) =>
        (at === 0 ? paint("cyan", `${label}:`.padEnd(LABEL_WIDTH), stream) : " ".repeat(LABEL_WIDTH)) + text,
    );
  });
}

/** On a terminal, prose keeps its indent. Commands, and output that is piped, stay on one line. */
function wrap({ text, isCommand }: Line, stream: NodeJS.WriteStream): string[] {
  const width = stream.isTTY ? stream.columns - LABEL_WIDTH - 4 : 0;
  if (!(width >= 40) || isCommand) return [text];
  const lines: string[] = [];
  for (const word of text.split(" ")) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + word.length < width) lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(word);
  }
  return lines;
}

/** Blocks of lines, with an empty line between them. Empty blocks are left out. */
export function paragraphs(blocks: readonly (string | readonly string[])[]): string {
  return blocks
    .map((block) => [block].flat().join("\n"))
    .filter(Boolean)
    .join("\n\n");
}
