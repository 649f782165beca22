import type { WhyTarget } from "../../analysis/why/index.ts";
import type { RepairStop } from "../../change/fix/plan.ts";
import type { FixReport, StepReport } from "../../change/fix/report.ts";
import type { Graph } from "../../model/graph.ts";
import { describeSome } from "../../model/object.ts";
import { count } from "../../model/words.ts";
import type { Line } from "../summary/index.ts";
import { command, row, withCommand } from "../summary/lines.ts";
import { delayText } from "../summary/undo-offer.ts";
import { nameOf } from "../summary/why.ts";
import { paint, printable } from "../terminal.ts";
import { indented, rowsText } from "./text.ts";

type Stream = NodeJS.WriteStream;

/** Every object of a step is listed, since `--force` covers them all. Its commands are cut short after this many. */
const MAX_COMMANDS = 6;
const MAX_CAUSES = 5;

function rows(label: string, lines: (Line | string)[], stream: Stream): string[] {
  return indented(rowsText(row(label, lines), { stream }), 3);
}

/** What holds the objects, the steps that are still to take, and where `fix` stops. */
export function renderPlan(graph: Graph, report: FixReport, stream: Stream = process.stdout): string {
  const steps = report.steps.filter(({ status }) => status === "planned");
  const loss = `When the deletion finishes, the data on ${describeSome(report.dataLoss)} is destroyed${delayText(graph, report.dataLoss)}, by its reclaim policy.`;
  return [
    report.targets.flatMap((target) => state(graph, target, stream)),
    ...steps.map((step, i) => stepLines(graph, step, i + 1, stream)),
    ...report.stops.map((stop) => stopLines(stop, stream)),
    report.dataLoss.length > 0 ? [paint("yellow", loss, stream)] : [],
  ]
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n");
}

function state(graph: Graph, { object, state: now, stuck, causes, notes = [] }: WhyTarget, stream: Stream): string[] {
  const verdict = stuck
    ? "is stuck"
    : {
        terminating: "is on its way",
        live: causes[0]?.code === "InProgress" ? "is about to be deleted" : "is not being deleted",
        gone: "is gone",
        unknown: "could not be read",
      }[now];
  const lines = causes.slice(0, MAX_CAUSES).map(({ held, summary, confidence }) => {
    const who = held.length === 1 && held[0]!.uid === object.uid ? "" : `${describeSome(held)}: `;
    return `${who}${summary}${stuck && confidence === "likely" ? " (likely)" : ""}`;
  });
  if (causes.length > MAX_CAUSES) lines.push(`and ${count(causes.length - MAX_CAUSES, "more cause")}`);
  const details = [...lines.map((line) => `└─ ${line}`), ...notes.map((note) => `   ${note}`)];
  return [paint("bold", `${nameOf(graph, object)} ${verdict}`, stream), ...details.map(printable)];
}

function stepLines(graph: Graph, step: StepReport, number: number, stream: Stream): string[] {
  const { summary, cost, force, better, objects, commands, action } = step;
  // The commands of a loan or a rebinding are a sequence, so none of them can be left out.
  const whole = commands.length <= MAX_COMMANDS || action === "LendRole" || action === "RebindClaim";
  const listed = whole
    ? commands
    : [...commands.slice(0, 3), `... and ${commands.length - 3} more: -o json has them all`];
  return [
    `${paint("bold", `${number}. ${summary}`, stream)}${force ? `  ${paint("red", "needs --force", stream)}` : ""}`,
    ...rows(
      "On",
      objects.map((object) => nameOf(graph, object)),
      stream,
    ),
    ...rows("Cost", [cost], stream),
    ...rows("Better", better ? withCommand(better) : [], stream),
    ...rows("Same as", listed.map(command), stream),
  ];
}

function stopLines({ objects, reason, remedy }: RepairStop, stream: Stream): string[] {
  return [
    paint("bold", `Stops at ${describeSome(objects)}, even with --force`, stream),
    ...rows("Because", [reason], stream),
    ...rows("Do this", withCommand(remedy), stream),
  ];
}

export function renderProgress({ summary }: StepReport, stream: Stream): string {
  return `${paint("green", "done", stream)}  ${printable(summary)}`;
}

const keyOfStep = ({ summary, cost, objects }: StepReport) =>
  JSON.stringify([summary, cost, objects.map(({ kind, namespace, name }) => [kind, namespace, name])]);

/** How the run ended. If anything has changed since `shown`, that follows what now holds the objects. */
export function renderEnding(
  graph: Graph,
  report: FixReport,
  shown: FixReport,
  flags: { force?: boolean; cause?: string },
): string {
  const { outcome, steps, journal, error } = report;
  const acted = steps.some(({ status }) => status !== "planned");
  const todo = steps.filter(({ status }) => status === "planned");
  const forced = todo.findIndex(({ force }) => force);
  const unchanged = acted ? "" : "Nothing was changed. ";
  const more = acted ? "more " : "";
  const verdict = {
    NotStuck: "Nothing to repair.",
    Planned:
      forced === 0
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
  return hasChanged ? `${acted ? "\n" : ""}${renderPlan(graph, now)}\n\n${ending}` : ending;
}
