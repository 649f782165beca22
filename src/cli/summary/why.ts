import type { WhyCause, WhyReport, WhyTarget } from "../../analysis/why/index.ts";
import { CAUSE_CODES, isFault, type CauseCode } from "../../graph/codes.ts";
import { argumentsFor } from "../../graph/commands.ts";
import { groupBy, type Graph } from "../../model/graph.ts";
import { resourceName } from "../../model/kinds.ts";
import { finalizerManagers, groupKind, identify, type Ref } from "../../model/object.ts";
import { volumesIn } from "../../model/volumes.ts";
import { count, duration, sample } from "../../model/words.ts";
import { fixOffer } from "./fix-offer.ts";
import type { Count, Entry, Line, Row, Section, Summary, SummaryOptions } from "./index.ts";
import { row, withCommand } from "./lines.ts";
import { describeFully, distinct, groups, shortNameOf } from "./names.ts";
import { dataAtStake, undoOffer } from "./undo-offer.ts";
import { summariseUnread } from "./unread.ts";

const IN_USE_CODES: CauseCode[] = ["RuleHolds", "InUse", "ClaimInUse", "ClaimHeldByFinishedPod", "VolumeAttached"];

/** One section for each group of targets that are held alike. `nothing` is the verdict if there is no target. */
export function summariseWhy(
  graph: Graph,
  report: WhyReport,
  {
    context = "",
    program = "lastrites",
    nothing = "Nothing is terminating.",
  }: SummaryOptions & { nothing?: string } = {},
): Summary {
  const targets = report.targets.filter(({ within }) => !within);
  const sections = groups(targets, likeness)
    .sort((a, b) => urgency(a[0]!) - urgency(b[0]!))
    .map((alike) => sectionOf(graph, alike, program));
  const states = countStates(targets);
  const dataLoss = dataAtStake(graph, targets);
  const faults = sections.flatMap(({ entries }) => entries).filter(({ tone }) => tone === "bad");
  const culprits = distinct(faults.flatMap((entry) => entry.culprits));
  const counts: Count[] = [
    ...states,
    { label: culprits.length === 1 ? "culprit" : "culprits", tone: "bad", objects: culprits },
    { label: "with data at stake", tone: "bad", objects: dataLoss.map(({ object }) => object) },
  ];
  const tally = states.map(({ label, objects }) => count(objects.length, label, label)).join(", ");
  return {
    context,
    verdict: sections.length > 1 ? `${count(targets.length, "object")}: ${tally}.` : (sections[0]?.title ?? nothing),
    tone: targets.some(({ stuck }) => stuck) ? "bad" : report.unread.length + dataLoss.length > 0 ? "warn" : "plain",
    counts: counts.filter(({ objects }) => objects.length > 0),
    dataLoss,
    sections,
    sequences: [],
    remarks: [],
    ...summariseUnread(report.unread),
    volumes: volumesIn(graph),
  };
}

function stateOf({ state, stuck, causes }: WhyTarget): string {
  if (stuck) return "stuck";
  if (state === "live") return causes[0]?.code === "InProgress" ? "about to be deleted" : "not being deleted";
  return state === "unknown" ? "not seen" : state;
}

function countStates(targets: readonly WhyTarget[]): Count[] {
  return groups(targets, stateOf)
    .sort((a, b) => Number(b[0]!.stuck) - Number(a[0]!.stuck))
    .map((alike) => ({
      label: stateOf(alike[0]!),
      tone: alike[0]!.stuck ? "bad" : "plain",
      objects: alike.map(({ object }) => object),
    }));
}

/** The offers plan a repair or an undo, which takes time. So rows are getters, and only rows that are shown cost time. */
function sectionOf(graph: Graph, targets: WhyTarget[], program: string): Section {
  const target = targets[0]!;
  // Targets that are alike have the same causes in the same order, but each can be its own culprit.
  const causesOfEach = targets.map(({ causes }) => mergeUsers(causes));
  const entryOf = (cause: WhyCause, at: number): Entry => ({
    subject: namesOf(graph, cause.held, homeOf(target)),
    path: pathTo(graph, target, cause),
    statement: statementOf(cause),
    code: cause.code,
    confidence: cause.confidence,
    tone: isFault(cause.code) ? "bad" : "plain",
    culprits: distinct(causesOfEach.flatMap((causes) => causes[at] ?? []).flatMap(culpritsOf)),
    get rows() {
      return advice(graph, target, cause, program);
    },
  });
  return {
    title: headline(graph, targets),
    tone: target.stuck ? "bad" : "plain",
    objects: targets.map(({ object }) => object),
    get rows() {
      return [...row("", target.notes ?? []), ...row("Undo", undoOffer(graph, target, program))];
    },
    entries: causesOfEach[0]!.map(entryOf),
  };
}

const culpritsOf = ({ culprit, otherCulprits = [] }: WhyCause) => [culprit, ...otherCulprits];

function urgency({ stuck, causes: [first] }: WhyTarget): number {
  return stuck && first ? CAUSE_CODES.indexOf(first.code) : CAUSE_CODES.length;
}

/** Merges the causes about several users of one object. The first user is explained, and the others are only named. */
function mergeUsers(causes: WhyCause[]): WhyCause[] {
  const alike = groupBy(causes, (cause) => {
    const { code, finalizer, held } = cause;
    return IN_USE_CODES.includes(code) ? `${code} ${finalizer} ${identify(held[0]!)} ${held.length}` : cause;
  });
  return [...alike.values()].map((all) =>
    all.length === 1 ? all[0]! : { ...all[0]!, otherCulprits: all.flatMap(culpritsOf).slice(1) },
  );
}

function statementOf({ code, confidence, summary }: WhyCause): string {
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

/** An object as kubectl prints it, followed by its namespace unless that is `home`, and by a volume's details. */
export function nameOf(graph: Graph, ref: Ref, home?: string): string {
  const name = argumentsFor(graph, ref)[0] + (ref.namespace && ref.namespace !== home ? ` in ${ref.namespace}` : "");
  return describeFully(ref, volumesIn(graph), name);
}

/** `14 queues.example.com (orders, refunds and 12 more)`. */
function namesOf(graph: Graph, refs: Ref[], home?: string): Entry["subject"] {
  const first = refs[0]!;
  if (refs.length === 1) return { text: nameOf(graph, first, home), objects: refs };
  const resource = refs.every((ref) => groupKind(ref) === groupKind(first)) ? graph.resource(first) : undefined;
  const names = refs
    .slice(0, 3)
    .map((ref) =>
      !resource
        ? nameOf(graph, ref, home)
        : home && ref.namespace === home
          ? ref.name
          : shortNameOf(ref, volumesIn(graph)),
    );
  const all = count(refs.length, "", resource ? resourceName(resource) : "objects");
  return { text: `${all} (${sample(names, 2, refs.length)})`, objects: refs };
}

function headline(graph: Graph, targets: WhyTarget[]): string {
  const { state, since, stuck, causes } = targets[0]!;
  const name = namesOf(
    graph,
    targets.map(({ object }) => object),
  ).text;
  const [is, has] = targets.length > 1 ? ["are", "have"] : ["is", "has"];
  switch (state) {
    case "terminating":
      if (targets.length > 1 || !since) return `${name} ${is} terminating`;
      return `${name} has been terminating for ${duration(Date.parse(graph.snapshot.takenAt) - Date.parse(since))}`;
    case "live":
      return `${name} ${is} ${stuck ? "still there, with no deletionTimestamp" : stateOf(targets[0]!)}`;
    case "gone":
      return `${name} ${is} gone${causes.length > 0 ? ", but what it held is not" : ""}`;
    case "unknown":
      return `${name} ${has} not been seen: ${graph.snapshot.origin === "cluster" ? "that kind could not be read" : "the files leave it out"}`;
  }
}

const homeOf = ({ object }: WhyTarget) => object.namespace ?? (object.kind === "Namespace" ? object.name : undefined);

function pathTo(graph: Graph, target: WhyTarget, { chain, held, finalizer }: WhyCause): Line[] {
  const hop = (verb: string, refs: Ref[]) => ({
    text: `${verb} ${namesOf(graph, refs, homeOf(target)).text}`,
    objects: refs,
  });
  const end = chain.findIndex((ref) => identify(ref) === identify(held[0]!));
  const hops: Line[] = chain.slice(1, Math.max(end, 1)).map((ref) => hop("waits for", [ref]));
  if (end > 0) hops.push(hop(target.state === "gone" ? "left" : "waits for", held));
  if (finalizer) {
    const carrier = graph.find(held[0]!);
    const managers = carrier ? finalizerManagers(carrier, finalizer) : [];
    const verb = end > 0 && held.length > 1 ? "wait" : "waits";
    hops.push({
      text: `${verb} for finalizer ${finalizer}${managers.length > 0 ? `, added by ${sample(managers)}` : ""}`,
    });
  }
  return hops;
}

function advice(graph: Graph, target: WhyTarget, cause: WhyCause, program: string): Row[] {
  const { evidence, remedy, forcing, otherCulprits, summary } = cause;
  const offer = fixOffer(graph, target, cause, program);
  return [
    ...row(
      "Evidence",
      evidence.filter((line) => line !== summary),
    ),
    ...row("Likewise", otherCulprits ? [namesOf(graph, otherCulprits, homeOf(target))] : []),
    ...row("Do this", withCommand(remedy)),
    ...row("Or", offer.lines),
    ...row("If forced", forcing && !offer.isForced ? withCommand(forcing) : []),
  ];
}
