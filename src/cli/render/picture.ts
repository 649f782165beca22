// A report as a graph, from which `-o html` and `-o dot` are drawn. The report gives only the arrows. Every state and
// sentence on an object comes from the report's summary.
import type { FailOn } from "../../change/fail-on.ts";
import type { ApiResource } from "../../model/kinds.ts";
import { identify, type Ref } from "../../model/object.ts";
import type { Summary, Tone } from "../summary/index.ts";
import { doubt } from "../summary/lines.ts";
import { detailsOf } from "../summary/names.ts";
import { DATA_LOSS_TITLE } from "../summary/plan.ts";

export interface Arrows {
  /** The objects that were asked about. */
  roots: Ref[];
  /** From the roots outward. */
  edges: { from: Ref; to: Ref; label: string }[];
}

export interface Picture extends Arrows {
  summary: Summary;
  /** The cluster's kinds, so that the page's search knows their short names. */
  resources?: readonly ApiResource[];
  /** The conditions of `--fail-on` that a plan meets. */
  failedOn?: readonly FailOn[];
}

export interface DrawnObject {
  ref: Ref;
  /** The most serious first. */
  states: { label: string; tone: Tone }[];
  /** The states to show where there is little room: those that need attention, if there are any. */
  caption: string;
  tone: Tone;
  /** For a volume or a claim: its claim, size and class. */
  details?: string;
  /** A loss of data comes first. */
  notes: string[];
  /** Equal for objects that the summary puts in the same sections and entries. */
  group: string;
}

/** Each object and edge once. A number is a position in `nodes`. */
export interface Drawing {
  nodes: DrawnObject[];
  edges: [from: number, to: number, label: string][];
  positionOf: (ref: Ref) => number;
}

export const TONES_BY_GRAVITY: readonly Tone[] = ["bad", "warn", "plain"];

export function drawingOf({ summary, roots, edges }: Picture): Drawing {
  const drafts: { ref: Ref; states: Map<string, Tone>; notes: Set<string>; group: string }[] = [];
  const positions = new Map<string, number>();
  const positionOf = (ref: Ref) => {
    const key = identify(ref);
    if (!positions.has(key))
      positions.set(key, drafts.push({ ref, states: new Map(), notes: new Set(), group: "" }) - 1);
    return positions.get(key)!;
  };
  const draftsOf = (refs: readonly Ref[] = []) => refs.map((ref) => drafts[positionOf(ref)]!);
  draftsOf(roots);

  for (const loss of summary.dataLoss) draftsOf([loss.object])[0]!.notes.add(`Data loss${doubt(loss)}: ${loss.reason}`);
  for (const { label, tone, objects } of summary.counts) {
    // A culprit gets its state from its entry, which knows whether it is a guess.
    if (!label.startsWith("culprit")) for (const { states } of draftsOf(objects)) states.set(label, tone);
  }
  for (const [at, section] of summary.sections.entries()) {
    const asked = draftsOf(section.objects);
    for (const draft of asked) draft.group += ` ${at}`;
    for (const [index, entry] of section.entries.entries()) {
      const held = draftsOf([...entry.subject.objects, ...(entry.path ?? []).flatMap(({ objects = [] }) => objects)]);
      const culprits = draftsOf(entry.culprits);
      for (const draft of new Set([...held, ...culprits])) draft.group += ` ${at}.${index}`;
      if (section.title === DATA_LOSS_TITLE) continue;
      const note = `${entry.path ? "Cause" : section.title + doubt(entry)}: ${entry.statement}`;
      for (const { notes } of [...asked, ...held, ...culprits.slice(0, 1)]) notes.add(note);
      // A statement may name the first culprit.
      for (const { notes } of culprits) if (!notes.has(note)) notes.add(`Likewise: ${entry.statement}`);
      if (entry.tone === "bad") for (const { states } of culprits) states.set(`culprit${doubt(entry)}`, "bad");
      if (entry.path) for (const { states } of held) if (states.size === 0) states.set("waiting", "plain");
    }
  }
  for (const { number, lines } of summary.sequences.flatMap(({ steps }) => steps)) {
    for (const { objects, reason } of number ? lines : []) {
      for (const { notes } of draftsOf(objects)) notes.add(`Goes in step ${number}${reason ? `: ${reason}` : ""}`);
    }
  }

  const unique = new Map<string, Drawing["edges"][number]>();
  for (const { from, to, label } of edges) {
    const edge: Drawing["edges"][number] = [positionOf(from), positionOf(to), label];
    unique.set(edge.join(), edge);
  }
  const nodes = drafts.map(({ ref, group, ...draft }): DrawnObject => {
    if (draft.states.has("culprit")) draft.states.delete("culprit (likely)");
    const states = [...draft.states].map(([label, tone]) => ({ label, tone }));
    states.sort((a, b) => TONES_BY_GRAVITY.indexOf(a.tone) - TONES_BY_GRAVITY.indexOf(b.tone));
    const tone = states[0]?.tone ?? "plain";
    const caption = states.flatMap((state) => (state.tone === tone ? state.label : [])).join(", ");
    const details = detailsOf(ref, summary.volumes);
    return { ref, states, caption, tone, details, notes: [...draft.notes], group };
  });
  return { nodes, edges: [...unique.values()], positionOf };
}
