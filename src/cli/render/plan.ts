import type { Deletion, PlanCause, PlanReport } from "../../analysis/plan/index.ts";
import type { PlanEntry } from "../../analysis/plan/report.ts";
import { groupBy } from "../../model/graph.ts";
import { describe, groupKind, keyOf, type Ref } from "../../model/object.ts";
import { count, sample } from "../../model/words.ts";
import { paint, printable } from "../terminal.ts";
import type { Picture } from "./picture.ts";

const MAX_GROUPS = 5;
const MAX_STEPS = 8;
const MAX_KINDS = 6;

function groups<T>(items: readonly T[], key: (item: T) => string | number): T[][] {
  return [...groupBy(items, key).values()];
}

const plural = (kind: string) =>
  kind
    .replace(/(?<![aeiou])y$/, "ie")
    .replace(/(ss|x|ch|sh)$/, "$1e")
    .replace(/s?$/, "s");

/** `Queue shop/orders`, or `14 Queues (shop/orders, shop/refunds and 12 more)`. */
function ofOneKind(refs: readonly Ref[]): string {
  const { kind } = refs[0]!;
  if (refs.length === 1) return describe(refs[0]!);
  return `${count(refs.length, kind, plural(kind))} (${sample(refs.slice(0, 3).map(keyOf), 2, refs.length)})`;
}

export function objects(refs: readonly Ref[]): string {
  const kinds = groups([...new Set(refs)], groupKind);
  if (kinds.length <= 2) return kinds.map(ofOneKind).join(" and ");
  const counts = kinds.slice(0, 4).map((one) => count(one.length, one[0]!.kind, plural(one[0]!.kind)));
  return `${counts.join(", ")}${kinds.length > 4 ? ` and ${count(kinds.length - 4, "more kind")}` : ""}`;
}

const doubt = ({ confidence }: Pick<PlanEntry, "confidence">) => (confidence === "likely" ? " (likely)" : "");
const subject = (entries: readonly PlanEntry[]) => objects(entries.map(({ object }) => object)) + doubt(entries[0]!);

function section(style: "red" | "yellow", title: string, blocks: string[][]): string[] {
  if (blocks.length === 0) return [];
  const more = blocks.length > MAX_GROUPS + 1 ? [`… and ${count(blocks.length - MAX_GROUPS, "more group")}`] : [];
  const lines = [...(more.length > 0 ? blocks.slice(0, MAX_GROUPS) : blocks).flat(), ...more];
  return ["", paint(["bold", style], title), ...lines.map((line) => `  ${printable(line)}`)];
}

function reasoned(entries: readonly (PlanEntry & { reason: string })[]): string[][] {
  return groups(entries, (e) => e.reason + e.confidence).map((group) => [subject(group), `  ${group[0]!.reason}`]);
}

export function planSummary(report: PlanReport): string {
  const { deleted, stuck, refused, dataLoss, broken, orphaned, kept, leaked, unknown } = report;
  const tally = (entries: readonly PlanEntry[], will: string, may: string) => {
    const all = new Set(entries.map(({ object }) => object)).size;
    const certain = new Set(entries.filter((e) => e.confidence === "certain").map(({ object }) => object)).size;
    return [
      ...(certain > 0 ? [`${certain.toLocaleString("en")} ${will}`] : []),
      ...(all > certain ? [`${(all - certain).toLocaleString("en")} ${may}`] : []),
    ];
  };
  const likely = deleted.filter(({ confidence }) => confidence === "likely").length;
  const goes = deleted.length === 0 ? "Deletes nothing" : `Deletes ${count(deleted.length - likely, "object")}`;
  const trouble = [
    ...tally(refused, "refused", "may be refused"),
    ...tally(stuck, "will hang", "may hang"),
    ...tally(dataLoss, "lost for good", "may be lost for good"),
    ...tally(broken, "will break", "may break"),
    ...tally(orphaned, "orphaned", "may be orphaned"),
    ...tally(leaked, "will leak", "may leak"),
    ...tally(kept, "kept", "may be kept"),
  ];
  const finalizers = new Set(unknown.map(({ finalizer }) => finalizer)).size;
  const calm = deleted.length > 0 && stuck.length + refused.length === 0 ? " Nothing hangs." : "";
  const verdict =
    finalizers > 0 ? ` We do not know what ${count(finalizers, "finalizer")} ${finalizers > 1 ? "do" : "does"}.` : calm;
  return `${goes}${likely > 0 ? `, and likely ${likely.toLocaleString("en")} more` : ""}${trouble.length > 0 ? `: ${trouble.join(", ")}` : ""}.${verdict}`;
}

/** If the delete removes a controller, leaves out the lesser causes: that controller's health, rights and credentials. */
function gravest(causes: readonly PlanCause[]): readonly PlanCause[] {
  const removed = causes.filter(({ code }) => code === "ControllerDeleted").map(({ chain }) => chain.at(-2));
  const isMoot = ({ code, chain }: PlanCause) =>
    ["RightsDeleted", "DependencyDeleted", "ControllerUnhealthy"].includes(code) && removed.includes(chain.at(-2));
  return removed.length > 0 ? causes.filter((cause) => !isMoot(cause)) : causes;
}

/** One block for each root cause: the objects that it holds itself, then those that wait for them. */
function hangs({ stuck }: PlanReport): string[][] {
  const all = stuck.flatMap(({ object, causes }) => gravest(causes).map((cause) => ({ object, cause })));
  const distance = ({ chain, omitted = 0 }: PlanCause) => chain.length + omitted;
  return groups(all, ({ cause }) => cause.summary)
    .map((group) => {
      const nearest = group.reduce((least, { cause }) => Math.min(least, distance(cause)), Infinity);
      const held = group.filter(({ cause }) => distance(cause) === nearest);
      const direct = new Set(held.map(({ object }) => object));
      const behind = group.map(({ object }) => object).filter((object) => !direct.has(object));
      const { cause } = held.find((one) => one.cause.confidence === "certain") ?? held[0]!;
      const culprits = held.map((one) => one.cause.culprit).filter((culprit) => !direct.has(culprit));
      const between = nearest > 2 && !cause.omitted ? cause.chain.slice(1, -1) : [];
      const lines = [
        objects([...direct]) + doubt(cause),
        `  ${cause.summary}`,
        ...(between.length > 0 ? [`  Through   ${between.map(describe).join(" → ")}`] : []),
        ...(culprits.length > 0 ? [`  Culprit   ${objects(groups(culprits, describe).map(([first]) => first!))}`] : []),
        ...cause.evidence.slice(0, 2).map((line, index) => `  ${index === 0 ? "Evidence" : "        "}  ${line}`),
        ...(behind.length > 0 ? [`  Holds up  ${objects(behind)}`] : []),
        `  Do this   ${cause.remedy}`,
      ];
      return { lines, rank: cause.confidence === "certain" ? 0 : 1 };
    })
    .sort((a, b) => a.rank - b.rank)
    .map(({ lines }) => lines);
}

function order(deleted: readonly Deletion[]): string[] {
  const steps = groups(deleted, ({ step }) => step);
  const width = String(steps.length).length;
  const draw = (step: Deletion[]) => {
    const lines = groups(step, (e) => `${e.reason}${e.confidence}`).flatMap((alike) => {
      const kinds = groups(alike, ({ object }) => groupKind(object));
      const shown =
        kinds.length > MAX_KINDS ? [...kinds.slice(0, MAX_KINDS - 1), kinds.slice(MAX_KINDS - 1).flat()] : kinds;
      const why = alike[0]!.via ? `  ${paint("dim", `← ${alike[0]!.reason}`)}` : "";
      return shown.map((kind, index) => printable(subject(kind)) + (index === 0 ? why : ""));
    });
    return lines.map((line, index) => `  ${(index === 0 ? String(step[0]!.step) : "").padStart(width)}  ${line}`);
  };
  if (steps.length <= MAX_STEPS + 1) return steps.flatMap(draw);
  const middle = steps.slice(MAX_STEPS - 2, -2);
  const skipped = `  ${"…".padStart(width)}  ${count(middle.length, "more step")} with ${count(middle.flat().length, "object")}`;
  return [...steps.slice(0, MAX_STEPS - 2).flatMap(draw), skipped, ...steps.slice(-2).flatMap(draw)];
}

function unknownFinalizers({ unknown }: PlanReport): string[][] {
  return groups(unknown, ({ finalizer }) => finalizer).map((group) => [
    objects(group.map(({ object }) => object)),
    `  ${group[0]!.finalizer}: we do not know what this finalizer does. It may hang, or delete more than is listed here.`,
  ]);
}

/** The summary, then the problems from the most serious down, then the order. The length does not grow with the delete. */
export function planText(report: PlanReport, inOrder?: string[]): string {
  const { deleted, refused, dataLoss, broken, orphaned, missing, notes } = report;
  const refusals = groups(refused, (e) => e.remedy + describe(e.culprit) + e.confidence).map((group) => [
    subject(group),
    `  ${group[0]!.reason}`,
    `  Do this   ${group[0]!.remedy}`,
  ]);
  const breaks = groups(broken, (e) => e.needs.uid + e.confidence).map((group) => [
    subject(group),
    `  ${group.length > 1 ? "need" : "needs"} ${describe(group[0]!.needs)}: ${group[0]!.reason}`,
  ]);
  const remarks = [...(missing.length > 0 ? [`Not found, and so skipped: ${objects(missing)}.`] : []), ...notes];
  return [
    paint("bold", planSummary(report)),
    ...section("red", "Refused", refusals),
    ...section("red", "Hangs", hangs(report)),
    ...section("red", "Data loss", reasoned(dataLoss)),
    ...section("yellow", "Goes once the hang ends", reasoned(report.afterRelease)),
    ...section("yellow", "Unknown", unknownFinalizers(report)),
    ...section("yellow", "Leaks", reasoned(report.leaked)),
    ...section("yellow", "Breaks", breaks),
    ...section("yellow", "Orphaned", reasoned(orphaned)),
    ...section("yellow", "Kept", reasoned(report.kept)),
    ...(deleted.length > 0 ? ["", ...(inOrder ?? [paint("bold", "Goes, in this order"), ...order(deleted)])] : []),
    ...(remarks.length > 0 ? ["", ...remarks.map(printable)] : []),
  ].join("\n");
}

export function planPicture(report: PlanReport): Picture {
  const picture: Picture = { title: planSummary(report), nodes: [], edges: [] };
  const node = (entry: PlanEntry, state: string, ...notes: string[]) =>
    picture.nodes.push({ ref: entry.object, state, notes: notes.map((note) => note + doubt(entry)) });
  const edge = (from: Ref | undefined, to: Ref | undefined, label: string) => {
    if (from && to && from.uid !== to.uid) picture.edges.push({ from, to, label });
  };
  for (const entry of report.deleted) {
    node(entry, "deleted", `step ${entry.step}: ${entry.reason}`);
    edge(entry.via, entry.object, "takes");
  }
  for (const entry of report.stuck) {
    const causes = gravest(entry.causes);
    node(entry, "stuck", ...causes.map(({ summary }) => summary));
    for (const { chain } of causes) edge(entry.object, chain[1], "waits for");
  }
  for (const entry of report.refused) {
    node(entry, "refused", entry.reason);
    edge(entry.object, entry.culprit, "refused by");
  }
  for (const entry of report.dataLoss) node(entry, "data loss", entry.reason);
  for (const entry of report.unknown) node(entry, "deleted", `we do not know what finalizer ${entry.finalizer} does`);
  for (const entry of report.leaked) node(entry, "deleted", `leaks: ${entry.reason}`);
  for (const entry of report.orphaned) {
    node(entry, "orphaned", entry.reason);
    edge(entry.via, entry.object, "leaves");
  }
  for (const entry of report.broken) {
    node(entry, "broken", `needs ${describe(entry.needs)}: ${entry.reason}`);
    edge(entry.needs, entry.object, "breaks");
  }
  return picture;
}
