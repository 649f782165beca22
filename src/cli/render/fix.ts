import type { Stop } from "../../inspect/fix/plan.ts";
import type { FixReport, StepReport } from "../../inspect/fix/report.ts";
import { argumentsFor } from "../../inspect/why/finding.ts";
import type { WhyTarget } from "../../inspect/why/index.ts";
import type { Graph } from "../../model/graph.ts";
import { describe, type Ref } from "../../model/object.ts";
import { count, sample } from "../../model/words.ts";
import { paint, printable } from "../terminal.ts";

type Stream = NodeJS.WriteStream;

/** Every object is listed, since that is what `--force` covers. Commands that differ only in their object are not. */
const MAX_COMMANDS = 6;
const MAX_CAUSES = 5;
const LABEL = 9;

const nameOf = (graph: Graph, ref: Ref) => argumentsFor(graph, ref)[0] + (ref.namespace ? ` in ${ref.namespace}` : "");
const namesOf = (refs: Ref[]) => sample(refs.slice(0, 3).map(describe), 2, refs.length);

function rows(label: string, lines: string[], stream: Stream): string[] {
  return lines.map((line, i) => `   ${paint("cyan", (i === 0 ? label : "").padEnd(LABEL), stream)}${printable(line)}`);
}

/** What holds the objects, the steps that are still to take, and where `fix` stops. */
export function renderPlan(graph: Graph, report: FixReport, stream: Stream = process.stdout): string {
  const steps = report.steps.filter(({ status }) => status === "planned");
  const loss = `When the deletion finishes, the data on ${namesOf(report.dataLoss)} is destroyed, by its reclaim policy.`;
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
    const who = held.length === 1 && held[0]!.uid === object.uid ? "" : `${namesOf(held)}: `;
    return `${who}${summary}${stuck && confidence === "likely" ? " (likely)" : ""}`;
  });
  if (causes.length > MAX_CAUSES) lines.push(`and ${count(causes.length - MAX_CAUSES, "more cause")}`);
  const details = [...lines.map((line) => `└─ ${line}`), ...notes.map((note) => `   ${note}`)];
  return [paint("bold", `${nameOf(graph, object)} ${verdict}`, stream), ...details.map(printable)];
}

function stepLines(graph: Graph, step: StepReport, number: number, stream: Stream): string[] {
  const { summary, cost, force, objects, commands, action } = step;
  // The commands of these are a sequence, of which none can be left out.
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
    ...rows("Same as", listed, stream),
  ];
}

function stopLines({ objects, reason, remedy }: Stop, stream: Stream): string[] {
  return [
    paint("bold", `Stops at ${namesOf(objects)}, even with --force`, stream),
    ...rows("Because", [reason], stream),
    ...rows("Do this", remedy.split(/(?<=:) (?=kubectl )/), stream),
  ];
}

export function renderProgress({ summary, objects }: StepReport, stream: Stream): string {
  return `${paint("green", "done", stream)}  ${printable(`${summary}: ${namesOf(objects)}`)}`;
}

/** How it ended. After a change, that is with what holds the objects now. */
export function renderEnding(graph: Graph, report: FixReport, flags: { apply?: boolean; force?: boolean }): string {
  const { outcome, steps, journal, error } = report;
  const acted = steps.some(({ status }) => status !== "planned");
  const todo = steps.filter(({ status }) => status === "planned");
  const forced = todo.findIndex(({ force }) => force) + 1;
  const unchanged = acted ? "" : "Nothing was changed. ";
  const gone = report.targets.every(({ state: now }) => now === "gone");
  const verdict = {
    NotStuck: gone && flags.apply ? "It is gone, and nothing was changed." : "Nothing to repair.",
    Planned:
      forced === 1
        ? "Nothing was changed. To accept the cost and go ahead, add --apply --force."
        : `Nothing was changed. To go ahead, add --apply${forced > 0 ? `; from step ${forced} on it also takes --force` : ""}.`,
    Repaired: "Repaired.",
    NeedsForce: flags.force
      ? `${unchanged}--force covers only what was listed when it was given. To accept step ${forced} too, run it again.`
      : `${unchanged}Stopped before step ${forced}: to accept its cost, add --force.`,
    Held: `${unchanged}There is nothing ${acted ? "more " : ""}that fix can safely do.`,
    Changed: error
      ? `Stopped: ${error.message}.`
      : "Stopped: the cluster has changed since the plan was shown. This is how it stands now.",
    TimedOut: error
      ? `Stopped: ${error.message}.`
      : "It has not gone yet. To wait longer, run it again with --timeout.",
    Failed: "",
  }[outcome];
  // After an error the last plan may be out of date.
  const now = !error && (acted || outcome === "Changed") ? `${acted ? "\n" : ""}${renderPlan(graph, report)}\n\n` : "";
  const saved = journal ? [`The objects as they were are in ${printable(journal)}`] : [];
  return now + [printable(verdict), ...saved].filter(Boolean).join("\n");
}
