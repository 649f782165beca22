import type { WhyTarget } from "../../analysis/why/index.ts";
import { claimsWithUnseenVolumes } from "../../change/fix/data.ts";
import type { FixPlan, RepairStop } from "../../change/fix/plan.ts";
import { reportStep, type FixReport, type StepReport } from "../../change/fix/report.ts";
import { rightsForStep } from "../../change/fix/rights.ts";
import type { Graph } from "../../model/graph.ts";
import { refOf, type Ref } from "../../model/object.ts";
import { volumesIn } from "../../model/volumes.ts";
import { withDenials, type Denials } from "../remedy-rights.ts";
import type { Line } from "../summary/index.ts";
import { command, row, withCommand } from "../summary/lines.ts";
import { naming, objects as namesOf } from "../summary/names.ts";
import { delayText } from "../summary/undo-offer.ts";
import { nameOf } from "../summary/why.ts";
import { paint, printable } from "../terminal.ts";
import { indented, lineText, paragraphs, rowsText, shortened, type View } from "./text.ts";

type FixView = View & { denials?: Denials };

/** Every object of a step is listed, since `--force` covers them all. Its commands are cut short after this many. */
const MAX_COMMANDS = 5;
const MAX_CAUSES = 5;

const keyOfStep = ({ summary, cost, objects }: StepReport) =>
  JSON.stringify([summary, cost, objects.map(({ kind, namespace, name }) => [kind, namespace, name])]);

/** What the plan asks the user to run, for `findDenials`. A step stands under its key. */
export function commandsIn(plan: FixPlan): Line[] {
  return [
    ...plan.steps.map((step) => ({ text: keyOfStep(reportStep(plan, step)), rights: rightsForStep(step) })),
    ...[...plan.steps.flatMap(({ better }) => better ?? []), ...plan.stops.map(({ remedy }) => remedy)].flatMap(
      withCommand,
    ),
  ];
}

function rows(label: string, lines: (Line | string)[], view: FixView): string[] {
  const marked = row(label, lines).map((one) => ({ label, lines: withDenials(one.lines, view.denials ?? new Map()) }));
  return indented(rowsText(marked, view), 3);
}

/** What holds the objects, the steps that are still to take, and where `fix` stops. */
export function renderPlan(graph: Graph, report: FixReport, options: FixView = {}): string {
  const view = { ...options, volumes: volumesIn(graph) };
  const steps = report.steps.filter(({ status }) => status === "planned");
  const deleted = report.targets.flatMap(
    ({ object, state: now }) => (now === "terminating" && graph.find(object)) || [],
  );
  const warning = (refs: Ref[], fate: (names: string) => string) =>
    refs.length === 0
      ? []
      : lineText(
          naming(refs, view.volumes, (names) => `When the deletion finishes, ${fate(names)}.`),
          view,
        ).map((line) => paint("yellow", line, view.stream));
  return paragraphs([
    report.targets.flatMap((target) => state(graph, target, view)),
    ...steps.map((step, i) => stepLines(graph, step, i + 1, view)),
    ...report.stops.map((stop) => stopLines(stop, view)),
    warning(
      report.dataLoss,
      (names) => `the data on ${names} is destroyed${delayText(graph, report.dataLoss)}, by its reclaim policy`,
    ),
    warning(
      claimsWithUnseenVolumes(graph, deleted).map(refOf),
      (names) => `the data of ${names} is probably destroyed: volumes could not be read`,
    ),
  ]);
}

function state(graph: Graph, { object, state: now, stuck, causes, notes = [] }: WhyTarget, view: View): string[] {
  const verdict = stuck
    ? "is stuck"
    : {
        terminating: "is on its way",
        live: causes[0]?.code === "InProgress" ? "is about to be deleted" : "is not being deleted",
        gone: "is gone",
        unknown: "could not be read",
      }[now];
  const lines = causes.map(({ held, summary, confidence }) => {
    const who = held.length === 1 && held[0]!.uid === object.uid ? "" : `${namesOf(held, view.volumes)}: `;
    return printable(`└─ ${who}${summary}${stuck && confidence === "likely" ? " (likely)" : ""}`);
  });
  return [
    paint("bold", `${nameOf(graph, object)} ${verdict}`, view.stream),
    ...shortened(lines, MAX_CAUSES, view, "cause"),
    ...indented(notes.map(printable), 3),
  ];
}

function stepLines(graph: Graph, step: StepReport, number: number, view: FixView): string[] {
  const { summary, cost, force, better, objects, commands, action } = step;
  const { stream, denials } = view;
  // The commands of a loan or a rebinding are a sequence, so none of them can be left out.
  const isSequence = action === "LendRole" || action === "RebindClaim";
  return [
    `${paint("bold", `${number}. ${summary}`, stream)}${force ? `  ${paint("red", "needs --force", stream)}` : ""}`,
    ...rows(
      "On",
      objects.map((object) => nameOf(graph, object)),
      view,
    ),
    ...rows("Cost", [cost], view),
    ...rows("Better", better ? withCommand(better) : [], view),
    ...rows("Same as", shortened(commands, isSequence ? Infinity : MAX_COMMANDS, view).map(command), view),
    ...rows("Rights", [denials?.get(keyOfStep(step)) ?? []].flat(), view),
  ];
}

function stopLines({ objects, reason, remedy }: RepairStop, view: FixView): string[] {
  const title = naming(objects, view.volumes, (names) => `Stops at ${names}, even with --force`);
  return [
    ...lineText(title, view).map((line) => paint("bold", line, view.stream)),
    ...rows("Because", [reason], view),
    ...rows("Do this", withCommand(remedy), view),
  ];
}

export function renderProgress({ summary }: StepReport, stream: NodeJS.WriteStream): string {
  return `${paint("green", "done", stream)}  ${printable(summary)}`;
}

/** How the run ended. If anything has changed since `shown`, that follows what now holds the objects. */
export function renderEnding(
  graph: Graph,
  report: FixReport,
  shown: FixReport,
  flags: { force?: boolean; cause?: string },
  view: FixView = {},
): string {
  const { outcome, steps, journal, error } = report;
  const acted = steps.some(({ status }) => status !== "planned");
  const todo = steps.filter(({ status }) => status === "planned");
  const forced = todo.findIndex(({ force }) => force);
  const unchanged = acted ? "" : "Nothing was changed. ";
  const more = acted ? "more " : "";
  const verdict = {
    NotStuck: "Nothing to repair.",
    Planned: todo.some((step) => view.denials?.has(keyOfStep(step)))
      ? `${unchanged}You may not take every step, so ask an administrator to run it with --apply.`
      : forced === 0
        ? `${unchanged}To accept the cost and go ahead, run it with --apply --force.`
        : `${unchanged}To go ahead, run it with --apply${forced > 0 ? `; from step ${forced + 1} on it also takes --force` : ""}.`,
    Repaired: "Repaired.",
    NeedsForce: flags.force
      ? `${unchanged}--force covers only what was listed at the start. To accept this too, run it again: ${todo[forced]?.summary}`
      : `${unchanged}The next step needs --force: ${todo[forced]?.summary}`,
    Held: flags.cause
      ? `${unchanged}There is nothing ${more}to do about ${flags.cause}. For the other causes, run it without --cause.`
      : `${unchanged}There is nothing ${more}that fix can safely do.`,
    Changed: "Stopped, because the cluster has changed since the plan was shown.",
    TimedOut: "It has not gone in time. To wait longer, run it again with --timeout.",
    Failed: "",
  }[outcome];
  const said = new Set(shown.steps.map(keyOfStep));
  const isNews = todo.some((step) => !said.has(keyOfStep(step)));
  const now = { ...report, steps: isNews ? todo : [], dataLoss: isNews ? report.dataLoss : [] };
  const lines = [
    ...steps
      .filter(({ status }) => status === "unfinished")
      .map(({ summary }) => `Not finished, so run the same command again: ${summary}`),
    error && outcome !== "Failed" ? `Stopped: ${error.message}.` : verdict,
    journal && `The objects as they were are in ${journal}`,
  ];
  const ending = lines.flatMap((line) => (line ? printable(line) : [])).join("\n");
  // After an error the last reading of the cluster may be out of date.
  const hasChanged =
    !error && JSON.stringify([acted, now.targets, isNews]) !== JSON.stringify([false, shown.targets, false]);
  return hasChanged ? `${acted ? "\n" : ""}${renderPlan(graph, now, view)}\n\n${ending}` : ending;
}
