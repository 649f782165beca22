import type { RecentDeletion, UndoReport } from "../../change/undo/index.ts";
import { groupBy } from "../../model/graph.ts";
import { isBuiltIn, resourceName, type ApiResource } from "../../model/kinds.ts";
import { describe, groupKind, type Ref } from "../../model/object.ts";
import { count, duration, sample, shellCommand } from "../../model/words.ts";
import type { Line } from "../summary/index.ts";
import { byKind, countOf, naming } from "../summary/names.ts";
import { cut, indented, lineText, paragraphs, type View } from "./text.ts";
import { paint, printable } from "../terminal.ts";

type Body = Omit<UndoReport, "outcome">;

function section(
  title: string,
  lines: readonly Line[],
  view: View,
  style: Parameters<typeof paint>[0] = "bold",
): string[] {
  return lines.length === 0
    ? []
    : [paint(style, title, view.stream), ...indented(lines.flatMap((line) => lineText(line, view)))];
}

/** One line for each kind. */
const kinds = (refs: readonly Ref[], { volumes }: View) => byKind(refs).map((kind) => naming(kind, volumes));

/** One line for each reason. */
function byReason(remarks: Body["lost"], { volumes }: View): Line[] {
  return [...groupBy(remarks, ({ reason }) => reason)].map(([reason, all]) =>
    naming(
      all.map(({ object }) => object),
      volumes,
      (names) => `${names}: ${reason}`,
    ),
  );
}

export function undoPlanText(report: Body, options: View): string {
  const view = { ...options, volumes: report.volumes };
  const from = (isCalledOff: boolean) =>
    report.restored.filter((one) => (one.from === "cluster") === isCalledOff).map(({ object }) => object);
  const [calledOff, created] = [from(true), from(false)];
  return paragraphs([
    section("First sets these volumes to Retain, until they are bound again:", kinds(report.retained, view), view),
    section(
      `Calls off the deletion of ${count(calledOff.length, "object")}, each replaced by a live copy:`,
      kinds(calledOff, view),
      view,
    ),
    section(`Restores ${count(created.length, "object")}:`, kinds(created, view), view),
    section("Ties these to their restored owners again:", kinds(report.reattached, view), view),
    section("Does not restore:", byReason(report.skipped, view), view),
    section("Lost:", byReason(report.lost, view), view, ["bold", "red"]),
    section("Needs --force:", byReason(report.needsForce, view), view, ["bold", "yellow"]),
    report.notes.map(printable),
  ]);
}

/** What follows the plan. `shown` is the plan that has been printed, and `again` the command that goes on. */
export function undoEndingText(report: UndoReport, shown: Body, again: string, options: View): string {
  const view = { ...options, volumes: report.volumes };
  const isNew = (list: "lost" | "skipped") => {
    const known = new Set(shown[list].map(({ object, reason }) => describe(object) + reason));
    return byReason(
      report[list].filter(({ object, reason }) => !known.has(describe(object) + reason)),
      view,
    );
  };
  const { outcome, restored, reattached, lost } = report;
  if (outcome === "planned") return "Nothing was changed.";
  if (outcome === "blocked") return printable(`Nothing was changed. To go ahead all the same: ${again} --force`);
  const done =
    restored.length + reattached.length > 0
      ? `Restored ${count(restored.length, "object")}.`
      : "There is nothing to restore.";
  return paragraphs([
    section("Not restored after all:", isNew("skipped"), view),
    section("Also lost:", isNew("lost"), view, ["bold", "red"]),
    section("Failed:", byReason(report.failed, view), view, ["bold", "red"]),
    printable(
      [
        done,
        lost.length > 0 ? "Not everything came back: see what is lost." : "",
        outcome === "incomplete" ? `To go on: ${again}` : "",
      ]
        .filter(Boolean)
        .join(" "),
    ),
  ]);
}

/** `3m ago`, or `at most 3m ago`. */
export function whenText({ deletedAt, isEstimate }: RecentDeletion): string {
  if (!deletedAt) return "recently";
  return `${isEstimate ? "at most " : ""}${duration(Date.now() - Date.parse(deletedAt))} ago`;
}

const STATES = { gone: "", terminating: ", and is still terminating", undone: ", and has been restored" };
const MAX_LISTED = 40;

export function deletionsText(
  deletions: readonly RecentDeletion[],
  undoCommand: (...roots: Ref[]) => string,
  view: View,
): string {
  if (deletions.length === 0)
    return "No deletion is on record. History reaches back about ten minutes, and often further.";
  const listed = cut(deletions, MAX_LISTED, view)[0].map((deletion) => {
    const { root, took, archive, state } = deletion;
    const taken = took.map(({ object }) => object);
    const tally = byKind(taken).map(countOf);
    const lines = [
      ...(took.length > 0
        ? lineText({ text: `took ${count(took.length, "object")}: ${sample(tally, 6)}`, objects: taken }, view)
        : []),
      archive ? `${archive.savedBy} archived ${count(archive.objects, "object")}` : "",
      state === "undone" ? "" : undoCommand(root),
    ];
    const title = `${paint("bold", describe(root))} was deleted ${whenText(deletion)}${STATES[state]}`;
    return [title, ...lines.filter(Boolean).map((line) => `  ${printable(line)}`)].join("\n");
  });
  const more = deletions.length - listed.length;
  // One `kubectl delete -f` or `helm uninstall` shows as several deletions.
  const pending = deletions.flatMap(({ root, state }) => (state === "undone" ? [] : root));
  const fitOneCommand = more === 0 && new Set(pending.flatMap(({ namespace }) => namespace ?? [])).size <= 1;
  return paragraphs([
    ...listed,
    pending.length > 1 && fitOneCommand ? printable(`To undo them all: ${undoCommand(...pending)}`) : "",
    more > 0 ? `${count(more, "older deletion")} not shown: narrow the list with -n, or pass --verbose.` : "",
  ]);
}

/** The objects that have a namespace must all have the same. */
export function undoCommandFor(program: string, resources: readonly ApiResource[], ...refs: Ref[]): string {
  const names = refs.map((ref) => {
    const resource = isBuiltIn(ref) ? undefined : resources.find((one) => groupKind(one) === groupKind(ref));
    return `${resource ? resourceName(resource) : ref.kind.toLowerCase()}/${ref.name}`;
  });
  const namespace = refs.find((ref) => ref.namespace)?.namespace;
  return `${program} ${shellCommand("undo", ...new Set(names), ...(namespace ? ["-n", namespace] : []))}`;
}
