// The text of a summary whose sections are lists: that of `plan` and of `audit`.
import { count } from "../../model/words.ts";
import type { Entry, Section, Sequence, Summary } from "../summary/index.ts";
import { objects } from "../summary/names.ts";
import { paint, printable } from "../terminal.ts";
import {
  cut,
  indented,
  lineText,
  moreText,
  objectsUnder,
  paragraphs,
  rowsText,
  TONE_STYLES,
  type View,
} from "./text.ts";

const MAX_ENTRIES = 5;
const MAX_LINES_IN_STEP = 8;
/** Of a longer sequence, the first steps and the last two are shown. */
const MAX_NUMBERED_STEPS = 8;
const MAX_PLAIN_STEPS = 25;

/** The length does not grow with the report. */
export function summaryText(summary: Summary, options: View = {}): string {
  const view = { ...options, volumes: summary.volumes };
  const { verdict, about, sections, sequences, remarks } = summary;
  return paragraphs([
    [paint("bold", verdict, view.stream), ...(about ? [printable(about)] : [])],
    ...sections.map((section) => [
      paint(["bold", TONE_STYLES[section.tone]], section.title, view.stream),
      ...indented(sectionLines(section, view)),
    ]),
    ...sequences.map((sequence) => [
      paint("bold", sequence.title, view.stream),
      ...indented(sequenceLines(sequence, view)),
    ]),
    remarks.flatMap((line) => indented(lineText(line, view), line.isCommand ? 2 : 0)),
  ]);
}

export function sectionLines({ entries }: Section, view: View, most = MAX_ENTRIES): string[] {
  const entryLines = ({ subject, statement, rows }: Entry) => [
    ...lineText(subject, view),
    ...indented([printable(statement), ...rowsText(rows, view)]),
  ];
  const [shown, rest] = cut(entries, most, view);
  const others = rest.flatMap(({ subject }) => subject.objects);
  const more = rest.length > 0 ? [moreText(`${count(rest.length, "more group")}: ${objects(others)}`)] : [];
  return [...shown.flatMap(entryLines), ...more];
}

export function sequenceLines({ steps }: Sequence, view: View): string[] {
  const width = String(steps.at(-1)?.number ?? "").length;
  const objectsIn = (lines: Step["lines"]) => lines.flatMap((line) => line.objects ?? []);
  const numbered = (label: string, lines: string[]) =>
    width === 0 ? lines : lines.map((line, at) => `${(at === 0 ? label : "").padStart(width)}  ${line}`);
  const stepLines = ({ number, lines }: Step) => {
    const [shown, rest] = cut(lines, MAX_LINES_IN_STEP, view);
    const texts = shown.flatMap((line, at) => {
      const isNews = line.reason && line.reason !== shown[at - 1]?.reason;
      const reason = isNews ? `  ${paint("dim", `← ${line.reason}`, view.stream)}` : "";
      return [printable(line.text) + reason, ...objectsUnder(line, view)];
    });
    return numbered(String(number), [...texts, ...(rest.length > 0 ? [moreText(objects(objectsIn(rest)))] : [])]);
  };
  const [first, middle] = cut(steps.slice(0, -2), (width > 0 ? MAX_NUMBERED_STEPS : MAX_PLAIN_STEPS) - 2, view);
  const skipped = `${count(middle.length, "more step")} with ${objects(objectsIn(middle.flatMap(({ lines }) => lines)))}`;
  return [
    ...first.flatMap(stepLines),
    ...(middle.length > 0 ? [moreText(skipped)] : []),
    ...steps.slice(-2).flatMap(stepLines),
  ];
}

type Step = Sequence["steps"][number];
