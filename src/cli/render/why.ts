import type { WhyCause, WhyReport, WhyTarget } from "../../analysis/why/index.ts";
import { CAUSE_CODES, isFault, type CauseCode } from "../../graph/codes.ts";
import { append, type Graph } from "../../model/graph.ts";
import { resourceName } from "../../model/kinds.ts";
import { finalizerManagers, groupKind, identify, keyOf, type Ref } from "../../model/object.ts";
import { count, duration, sample } from "../../model/words.ts";
import { paint, printable } from "../terminal.ts";
import { fixOffer } from "./fix-offer.ts";
import { undoOffer } from "./undo-offer.ts";
import type { Picture } from "./picture.ts";
import { nameOf, withCommand } from "./text.ts";

// What fits on a screen. The JSON has everything.
const IN_FULL = 3;
const IN_BRIEF = 8;
const MAX_TARGETS = 24;
const MAX_HOPS = 4;
const MAX_EVIDENCE = 3;
const LABEL = 10;
const IN_USE_CODES: CauseCode[] = ["RuleHolds", "InUse", "ClaimInUse", "ClaimHeldByFinishedPod", "VolumeAttached"];

export function renderWhy(graph: Graph, report: WhyReport, program = "lastrites"): string {
  const groups = new Map<string, WhyTarget[]>();
  for (const target of report.targets) if (!target.within) append(groups, likeness(target), target);
  const ordered = [...groups.values()].sort((a, b) => urgency(a[0]!) - urgency(b[0]!));
  // With many targets, only the first cause is shown in full, so that every target gets a line.
  let room = ordered.length > IN_BRIEF ? 1 : IN_FULL;
  const blocks: string[] = [];
  const brief: string[] = [];
  for (const targets of ordered) {
    const target = targets[0]!;
    const causes = mergeUsers(target.causes);
    const full = causes.slice(0, room);
    const rest = causes.slice(room);
    if (room === 0 || blocks.length >= IN_BRIEF) {
      brief.push(printable(`${headline(graph, targets)}${rest[0] ? `: ${verdictOf(rest[0])}` : ""}`));
      continue;
    }
    room -= full.length;
    const lines = [
      paint("bold", headline(graph, targets)),
      ...(target.notes ?? []).map((note) => `   ${printable(note)}`),
      ...rows("Undo", undoOffer(graph, target, program)),
    ];
    lines.push(
      ...full.flatMap((cause, i) => [
        ...(i > 0 ? [""] : []),
        ...tree(graph, target, cause),
        ...advice(graph, target, cause, program),
      ]),
    );
    if (rest.length > 0)
      lines.push("", ...shortened(rest.map((cause) => `   Also      ${printable(briefly(graph, target, cause))}`)));
    blocks.push(lines.join("\n"));
  }
  return [...blocks, ...(brief.length > 0 ? [shortened(brief, MAX_TARGETS).join("\n")] : [])].join("\n\n");
}

function shortened(lines: string[], most = IN_BRIEF): string[] {
  if (lines.length <= most) return lines;
  return [...lines.slice(0, most - 1), `... and ${lines.length - most + 1} more: -o json has them all`];
}

function urgency({ stuck, causes: [first] }: WhyTarget): number {
  return stuck && first ? CAUSE_CODES.indexOf(first.code) : CAUSE_CODES.length;
}

/** Merges the causes about several users of one object. The first user is explained, and the others are only named. */
function mergeUsers(causes: WhyCause[]): WhyCause[] {
  const groups = new Map<string | WhyCause, WhyCause[]>();
  for (const cause of causes) {
    const { code, finalizer, held } = cause;
    append(
      groups,
      IN_USE_CODES.includes(code) ? `${code} ${finalizer} ${identify(held[0]!)} ${held.length}` : cause,
      cause,
    );
  }
  return [...groups.values()].map(([first, ...others]) => {
    if (others.length === 0) return first!;
    const culprits = others.flatMap(({ culprit, otherCulprits = [] }) => [culprit, ...otherCulprits]);
    return { ...first!, otherCulprits: [...(first!.otherCulprits ?? []), ...culprits] };
  });
}

function verdictOf({ code, confidence, summary }: WhyCause): string {
  return isFault(code) && confidence === "likely" ? summary.replace(/(?=: )|$/, " (likely)") : summary;
}

/** A key that is equal for targets of one kind that are held in the same way. Such targets are shown together. */
function likeness({ object, state, causes, notes }: WhyTarget): string {
  const ways = causes.map(({ code, finalizer, culprit }) => [
    code,
    finalizer,
    culprit.uid && culprit.uid === object.uid ? "" : identify(culprit),
  ]);
  return JSON.stringify([groupKind(object), state, ways, notes]);
}

/** `14 queues.example.com (orders, refunds and 12 more)`. */
function namesOf(graph: Graph, refs: Ref[], home?: string): string {
  const first = refs[0]!;
  if (refs.length === 1) return nameOf(graph, first, home);
  const resource = refs.every((ref) => groupKind(ref) === groupKind(first)) ? graph.resource(first) : undefined;
  const names = refs
    .slice(0, 3)
    .map((ref) => (!resource ? nameOf(graph, ref, home) : ref.namespace === home ? ref.name : keyOf(ref)));
  return `${count(refs.length, "", resource ? resourceName(resource) : "objects")} (${sample(names, 2, refs.length)})`;
}

function headline(graph: Graph, targets: WhyTarget[]): string {
  const { state, since, stuck, causes } = targets[0]!;
  const name = namesOf(
    graph,
    targets.map(({ object }) => object),
  );
  const [is, has] = targets.length > 1 ? ["are", "have"] : ["is", "has"];
  switch (state) {
    case "terminating":
      if (targets.length > 1 || !since) return `${name} ${is} terminating`;
      return `${name} has been terminating for ${duration(Date.parse(graph.snapshot.takenAt) - Date.parse(since))}`;
    case "live":
      if (stuck) return `${name} ${is} still there, with no deletionTimestamp`;
      return causes[0]?.code === "InProgress" ? `${name} ${is} about to be deleted` : `${name} ${is} not being deleted`;
    case "gone":
      return `${name} ${is} gone${causes.length > 0 ? ", but what it held is not" : ""}`;
    case "unknown":
      return `${name} ${has} not been seen: ${graph.snapshot.origin === "cluster" ? "that kind could not be read" : "the files leave it out"}`;
  }
}

const homeOf = ({ object }: WhyTarget) => object.namespace ?? (object.kind === "Namespace" ? object.name : undefined);

function tree(graph: Graph, target: WhyTarget, cause: WhyCause): string[] {
  const { chain, held, finalizer } = cause;
  const home = homeOf(target);
  const end = chain.findIndex((ref) => identify(ref) === identify(held[0]!));
  const hops = chain.slice(1, Math.max(end, 1)).map((ref) => `waits for ${nameOf(graph, ref, home)}`);
  if (hops.length > MAX_HOPS)
    hops.splice(2, hops.length - 3, `waits for ${count(hops.length - 3, "more object")}, each for the next`);
  if (end > 0) hops.push(`${target.state === "gone" ? "left" : "waits for"} ${namesOf(graph, held, home)}`);
  if (finalizer) {
    const carrier = graph.find(held[0]!);
    const managers = carrier ? finalizerManagers(carrier, finalizer) : [];
    const verb = end > 0 && held.length > 1 ? "wait" : "waits";
    hops.push(`${verb} for finalizer ${finalizer}${managers.length > 0 ? `, added by ${sample(managers)}` : ""}`);
  }
  const verdict = paint(isFault(cause.code) ? "red" : "green", verdictOf(cause));
  return [...hops.map(printable), verdict].map((line, depth) => `${"   ".repeat(depth)}└─ ${line}`);
}

function rows(label: string, lines: string[]): string[] {
  return lines
    .flatMap(wrap)
    .map((line, i) => `   ${paint("cyan", (i === 0 ? label : "").padEnd(LABEL))}${printable(line)}`);
}

function advice(graph: Graph, target: WhyTarget, cause: WhyCause, program: string): string[] {
  const { evidence, remedy, forcing, otherCulprits, summary } = cause;
  const offer = fixOffer(graph, target, cause, program);
  const lines = [
    ...rows("Evidence", evidence.filter((line) => line !== summary).slice(0, MAX_EVIDENCE)),
    ...rows("Likewise", otherCulprits ? [namesOf(graph, otherCulprits, homeOf(target))] : []),
    ...rows("Do this", withCommand(remedy)),
    ...rows("Or", offer.lines),
    ...rows("If forced", forcing && !offer.isForced ? withCommand(forcing) : []),
  ];
  return ["", ...lines];
}

/** On a terminal, prose keeps its indent. Commands, and output that is piped, stay on one line. */
function wrap(text: string): string[] {
  const width = process.stdout.isTTY ? process.stdout.columns - LABEL - 3 : 0;
  if (!(width >= 40) || /^(kubectl|lastrites) /.test(text)) return [text];
  const lines: string[] = [];
  for (const word of text.split(" ")) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + word.length < width) lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(word);
  }
  return lines;
}

function briefly(graph: Graph, target: WhyTarget, cause: WhyCause): string {
  const { held } = cause;
  const own = held.length === 1 && identify(held[0]!) === identify(target.object);
  return `${own ? "" : `${namesOf(graph, held, homeOf(target))}: `}${verdictOf(cause)}`;
}

export function pictureOfWhy({ targets }: WhyReport): Picture {
  const picture: Picture = { title: "Why it is still there", nodes: [], edges: [] };
  for (const { object, state, stuck, causes, notes, within } of targets) {
    if (within) continue;
    picture.nodes.push({ ref: object, state: stuck ? "stuck" : state, notes });
    for (const {
      code,
      chain,
      held,
      culprit,
      otherCulprits = [],
      related = [],
      finalizer,
      summary,
      evidence,
      remedy,
    } of causes) {
      const end = chain.findIndex((ref) => identify(ref) === identify(held[0]!));
      const link = (from: Ref | undefined, to: Ref | undefined, label = "waits for") =>
        from && to && picture.edges.push({ from, to, label });
      chain.slice(1).forEach((ref, i) => link(chain[i], ref, i === end && finalizer ? finalizer : undefined));
      for (const ref of chain.slice(1, end + 1)) picture.nodes.push({ ref, state: "waiting" });
      for (const ref of held.slice(1)) {
        picture.nodes.push({ ref, state: "waiting" });
        // Only the first held object has a chain in the report, so the rest are linked directly to the target.
        link(object, ref);
        if (otherCulprits.length === 0) link(ref, chain[end + 1], finalizer);
      }
      if (code === "WaitCycle") link(culprit, related[0]);
      const state = isFault(code) ? "culprit" : "terminating";
      picture.nodes.push({ ref: culprit, state, notes: [summary, ...evidence, remedy] });
    }
  }
  return picture;
}
