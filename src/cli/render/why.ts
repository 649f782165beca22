import { identify } from "../../model/object.ts";
import { count } from "../../model/words.ts";
import type { DataLoss, Entry, Section, Summary } from "../summary/index.ts";
import { doubt } from "../summary/lines.ts";
import { groups, naming } from "../summary/names.ts";
import { paint, printable } from "../terminal.ts";
import {
  cut,
  indented,
  lineText,
  moreText,
  objectsUnder,
  paragraphs,
  rowsText,
  shortened,
  TONE_STYLES,
  type View,
} from "./text.ts";

// What fits on a screen.
const IN_FULL = 3;
const IN_BRIEF = 7;
const MAX_TARGETS = 23;
const MAX_HOPS = 6;
const MAX_LOSS_GROUPS = 3;

/** The first causes as trees with their advice, and then a line for each other cause and target. */
export function whyText({ verdict, sections, dataLoss, volumes }: Summary, options: View = {}): string {
  const view = { ...options, volumes };
  // With many targets, only the first cause is shown in full, so that every target gets a line.
  let room = view.verbose ? Infinity : sections.length > IN_BRIEF + 1 ? 1 : IN_FULL;
  const blocks: string[][] = [];
  const brief: string[] = [];
  const unwarned = new Map(dataLoss.map((loss) => [identify(loss.object), loss]));
  for (const section of sections) {
    const { title, entries } = section;
    if (room === 0 || (blocks.length > IN_BRIEF && !view.verbose)) {
      const others = entries.length > 1 ? `, and ${count(entries.length - 1, "more cause")}` : "";
      brief.push(printable(`${title}${entries[0] ? `: ${entries[0].statement}` : ""}${others}`));
      continue;
    }
    const [full, rest] = [entries.slice(0, room), entries.slice(room)];
    room -= full.length;
    const { rows } = section;
    for (const { objects = [] } of rows.flatMap(({ lines }) => lines))
      for (const ref of objects) unwarned.delete(identify(ref));
    const also = shortened(
      rest.map((entry) => briefly(section, entry)),
      IN_BRIEF,
      view,
      "cause",
    );
    blocks.push([
      paint("bold", title, view.stream),
      ...objectsUnder({ text: title, objects: section.objects }, view),
      ...indented(rowsText(rows, view), 3),
      ...full.flatMap((entry, at) => [
        ...(at > 0 ? [""] : []),
        ...tree(entry, view),
        "",
        ...indented(rowsText(entry.rows, view), 3),
      ]),
      ...(also.length > 0
        ? ["", ...indented(rowsText([{ label: "Also", lines: also.map((text) => ({ text })) }], view), 3)]
        : []),
    ]);
  }
  const isCut = brief.length > 0 || sections.flatMap(({ entries }) => entries).length > IN_FULL;
  return paragraphs([
    // The verdict on a single section is its title.
    sections.length === 1 ? "" : paint("bold", verdict, view.stream),
    ...blocks,
    shortened(brief, MAX_TARGETS, view),
    losses(unwarned.size < dataLoss.length ? "More data at stake" : "Data at stake", [...unwarned.values()], view),
    isCut && !view.verbose ? "--verbose explains every cause in full." : "",
  ]);
}

/** A section that is shown in full warns of the data of its first target. This block names all other data at stake. */
function losses(title: string, dataLoss: readonly DataLoss[], view: View): string[] {
  if (dataLoss.length === 0) return [];
  const lines = groups(dataLoss, (loss) => loss.reason + loss.confidence).map((alike) =>
    naming(
      alike.map(({ object }) => object),
      view.volumes,
      (names) => `${names}${doubt(alike[0]!)}: ${alike[0]!.reason}`,
    ),
  );
  const [shown, rest] = cut(lines, MAX_LOSS_GROUPS, view);
  const more = rest.length > 0 ? [moreText(naming(rest.flatMap(({ objects }) => objects)).text)] : [];
  return [
    paint(["bold", "red"], title, view.stream),
    ...indented([...shown.flatMap((line) => lineText(line, view)), ...more]),
  ];
}

function tree({ path = [], statement, tone }: Entry, view: View): string[] {
  const hops = [...path];
  if (hops.length > MAX_HOPS && !view.verbose)
    hops.splice(2, hops.length - 5, { text: `waits for ${count(hops.length - 5, "more object")}, each for the next` });
  return [
    ...hops.map((hop) => [`└─ ${printable(hop.text)}`, ...indented(objectsUnder(hop, view), 4)]),
    [`└─ ${paint(TONE_STYLES[tone], statement, view.stream)}`],
  ].flatMap((lines, depth) => indented(lines, 3 * depth));
}

function briefly({ objects = [] }: Section, { subject, statement }: Entry): string {
  const isOwn = subject.objects.length === 1 && identify(subject.objects[0]!) === identify(objects[0]!);
  return isOwn ? statement : `${subject.text}: ${statement}`;
}
