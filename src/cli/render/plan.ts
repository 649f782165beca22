import type { Deletion, PlanCause, PlanReport } from "../../analysis/plan/index.ts";
import type { PlanEntry } from "../../analysis/plan/report.ts";
import { groupBy } from "../../model/graph.ts";
import { describe, groupKind, keyOf, type Ref } from "../../model/object.ts";
import { count, sample } from "../../model/words.ts";
import { paint, printable } from "../terminal.ts";
import type { Picture } from "./picture.ts";
import type { ReleaseSummary } from "../../analysis/plan/uninstall.ts";
import type { ChangeReport } from "../../inspect/change.ts";
import { describeRelease } from "../../model/helm.ts";

const MAX_GROUPS = 5;
const MAX_STEPS = 8;
const MAX_KINDS = 6;
const MAX_HELM_KINDS = 25;
const HOOKS = "Helm runs these hooks";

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

/** What a plan says, grouped for a reader. The text and the markdown are both made from this, so they cannot differ. */
export interface PlanOutline {
  /** Counts, and no text from the cluster. */
  verdict: string;
  /** Which uninstall or change is previewed. */
  about?: string;
  /** The problems, from the most serious down. Each group is the objects, and then indented lines on what befalls them. */
  sections: { title: string; style: "red" | "yellow"; groups: string[][] }[];
  /** What is done, in which order. */
  order: { title: string; lines: string[] }[];
  remarks: string[];
}

type AnyPlan = PlanReport & Partial<Pick<ChangeReport, "change" | "release">>;

function sectionText({ style, title, groups: blocks }: PlanOutline["sections"][number]): string[] {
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
    ...tally(report.putBack ?? [], "put back", "may be put back"),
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
  const offset = (deleted[0]?.step ?? 1) - 1;
  const draw = (step: Deletion[]) => {
    const lines = groups(step, (e) => `${e.reason}${e.confidence}`).flatMap((alike) => {
      const kinds = groups(alike, ({ object }) => groupKind(object));
      const shown =
        kinds.length > MAX_KINDS ? [...kinds.slice(0, MAX_KINDS - 1), kinds.slice(MAX_KINDS - 1).flat()] : kinds;
      const why = alike[0]!.via ? `  ← ${alike[0]!.reason}` : "";
      return shown.map((kind, index) => subject(kind) + (index === 0 ? why : ""));
    });
    return lines.map(
      (line, index) => `${(index === 0 ? String(step[0]!.step - offset) : "").padStart(width)}  ${line}`,
    );
  };
  if (steps.length <= MAX_STEPS + 1) return steps.flatMap(draw);
  const middle = steps.slice(MAX_STEPS - 2, -2);
  const skipped = `${"…".padStart(width)}  ${count(middle.length, "more step")} with ${count(middle.flat().length, "object")}`;
  return [...steps.slice(0, MAX_STEPS - 2).flatMap(draw), skipped, ...steps.slice(-2).flatMap(draw)];
}

function unknownFinalizers({ unknown }: PlanReport): string[][] {
  return groups(unknown, ({ finalizer }) => finalizer).map((group) => [
    objects(group.map(({ object }) => object)),
    `  ${group[0]!.finalizer}: we do not know what this finalizer does. It may hang, or delete more than is listed here.`,
  ]);
}

function about({ change, release }: AnyPlan): string | undefined {
  if (change)
    return `The change to ${change.subject} drops ${count(change.dropped.length, "object")} and adds ${change.added.length}.`;
  return (
    release && `An uninstall of ${describeRelease(release)}, whose revision ${release.revision} is ${release.status}.`
  );
}

function hookLines({ release }: AnyPlan): string[] {
  const lines = (release?.hooks ?? []).map(({ object, event, deletePolicies }) => {
    const stays = deletePolicies.includes("hook-succeeded") ? "" : ", which stays afterwards";
    return `${event}: ${describe(object)}${stays}`;
  });
  return lines.length > MAX_STEPS
    ? [...lines.slice(0, MAX_STEPS - 1), `… and ${count(lines.length - MAX_STEPS + 1, "more hook")}`]
    : lines;
}

/** Helm's own order of kinds, and then what Kubernetes and other controllers delete in consequence. */
function uninstallOrder({ deleted }: PlanReport, { deletes }: ReleaseSummary): PlanOutline["order"] {
  const kinds = groups(deletes, groupKind);
  const shown =
    kinds.length > MAX_HELM_KINDS
      ? [...kinds.slice(0, MAX_HELM_KINDS - 1), kinds.slice(MAX_HELM_KINDS - 1).flat()]
      : kinds;
  const own = new Set(deletes.map(({ uid }) => uid));
  const others = deleted.filter(({ object }) => !own.has(object.uid));
  const history = others.filter(({ via }) => !via).map(({ object }) => object);
  const last = history.length > 0 ? [`its history: ${objects(history)}`] : [];
  return [
    { title: "Helm deletes, in this order and without waiting", lines: [...shown.map(objects), ...last] },
    { title: "Goes with them", lines: order(others.filter(({ via }) => via)) },
  ];
}

export function planOutline(report: AnyPlan): PlanOutline {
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
  const sections: PlanOutline["sections"] = [
    { style: "red", title: "Refused", groups: refusals },
    { style: "red", title: "Hangs", groups: hangs(report) },
    { style: "red", title: "Data loss", groups: reasoned(dataLoss) },
    { style: "yellow", title: "Goes once the hang ends", groups: reasoned(report.afterRelease) },
    { style: "yellow", title: "Unknown", groups: unknownFinalizers(report) },
    { style: "yellow", title: "Leaks", groups: reasoned(report.leaked) },
    { style: "yellow", title: "Breaks", groups: breaks },
    { style: "yellow", title: "Orphaned", groups: reasoned(orphaned) },
    { style: "yellow", title: "Kept", groups: reasoned(report.kept) },
    { style: "yellow", title: "Put back", groups: reasoned(report.putBack ?? []) },
  ];
  const goes =
    report.release && !report.change
      ? uninstallOrder(report, report.release)
      : [{ title: "Goes, in this order", lines: order(deleted) }];
  return {
    verdict: planSummary(report),
    about: about(report),
    sections: sections.filter((section) => section.groups.length > 0),
    order: [{ title: HOOKS, lines: hookLines(report) }, ...goes].filter(({ lines }) => lines.length > 0),
    remarks,
  };
}

/** The length does not grow with the delete. `inOrder` replaces the order in which objects go. */
export function planText(report: AnyPlan, inOrder?: string[]): string {
  const outline = planOutline(report);
  const dimReason = (line: string) => printable(line).replace(/←.*/, (reason) => paint("dim", reason));
  const lists = outline.order.filter(({ title }) => !inOrder || title === HOOKS);
  return [
    paint("bold", outline.verdict),
    ...(outline.about ? [printable(outline.about)] : []),
    ...outline.sections.flatMap(sectionText),
    ...lists.flatMap(({ title, lines }) => ["", paint("bold", title), ...lines.map((line) => `  ${dimReason(line)}`)]),
    ...(inOrder && report.deleted.length > 0 ? ["", ...inOrder] : []),
    ...(outline.remarks.length > 0 ? ["", ...outline.remarks.map(printable)] : []),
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
