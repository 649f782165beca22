import type { DeletePlan, DeleteReport } from "../../change/delete/report.ts";
import { describe, isTerminating, refOf, type KubeObject, type Ref } from "../../model/object.ts";
import { VOLUME } from "../../model/volumes.ts";
import { sample } from "../../model/words.ts";
import type { Line, Sequence, Summary } from "../summary/index.ts";
import { describeFully, naming, objects } from "../summary/names.ts";
import { unordered, withOwnOrder } from "../summary/plan.ts";
import { paint, printable } from "../terminal.ts";
import { failedOnText, retainLines } from "./gates.ts";
import { summaryText } from "./sections.ts";
import { indented, lineText, shortened, type View } from "./text.ts";

const MAX_LISTED = 10;

export function waveLine({ waves, release, volumes }: DeletePlan, at: number): Line {
  const { awaits } = waves[at]!;
  const deletes = waves[at]!.deletes.map(({ object }) => object);
  if (release && at === waves.length - 1)
    return naming(deletes, volumes, (names) => `run helm uninstall, which deletes ${names}`);
  if (deletes.length === 0) return naming(awaits, volumes, (names) => `wait for ${names}`);
  const own = new Set(deletes.map(({ uid }) => uid));
  const others = awaits.filter(({ uid }) => !own.has(uid));
  const also = others.length > 0 ? `, and wait for ${objects(others, volumes)} too` : "";
  return { text: `delete ${objects(deletes, volumes)}${also}`, objects: [...deletes, ...others] };
}

/** The plan as `plan` prints it, with the waves in place of Kubernetes' own order. `summary` is that of the plan. */
export function deletePlanText(report: DeletePlan, summary: Summary, view: View): string {
  const { waves, cured, deleted, volumes } = report;
  if (waves.length === 0) {
    return report.missing.length > 0
      ? printable(`Nothing to delete. Not there: ${objects(report.missing)}.`)
      : "Nothing to delete: no objects match.";
  }
  const listed = new Set(waves.flatMap(({ awaits }) => awaits.map(({ uid }) => uid)));
  const rest = deleted.filter(({ object }) => !listed.has(object.uid));
  const sequences: Sequence[] = [
    {
      title: waves.length > 1 ? "In waves, each gone before the next" : "In one wave",
      steps: waves.map((_, at) => ({ number: at + 1, lines: [waveLine(report, at)] })),
    },
    unordered("Goes with them", rest, volumes),
  ];
  const plain = report.release ? "helm uninstall alone" : "kubectl delete";
  const remarks = [
    ...retainLines(report.retains, volumes),
    ...(cured.length > 0
      ? [naming(cured, volumes, (names) => `All at once, as by ${plain}, ${names} might never go.`)]
      : []),
  ];
  return summaryText(withOwnOrder(summary, deleted.length > 0 ? sequences : [], remarks), view);
}

export function waitingText(pending: ReadonlyMap<string, KubeObject>): string {
  const all = [...pending.values()];
  const finalizers = [...new Set(all.filter(isTerminating).flatMap(({ metadata }) => metadata.finalizers ?? []))];
  return `waiting for ${objects(all.map(refOf))}${finalizers.length > 0 ? `, held by ${sample(finalizers)}` : ""}`;
}

function doneLine({ orphaned, kept, volumes }: DeleteReport): Line {
  const released = orphaned.map(({ object }) => object).filter(({ kind }) => kind === VOLUME.kind);
  if (released.length > 0)
    return naming(released, volumes, (names) => `Done. Released, with the data still there: ${names}.`);
  if (kept.length === 0) return { text: "Done: all of it is gone." };
  return naming(
    kept.map(({ object }) => object),
    volumes,
    (names) => `Done: all of it is gone, except what is kept: ${names}.`,
  );
}

function danglingText({ dangling = [], broken }: DeleteReport, view: View): string[] {
  const lines = [
    ...broken.map(
      ({ object, needs, reason }) => `${describeFully(object, view.volumes)} needs ${describe(needs)}: ${reason}`,
    ),
    ...dangling.map(({ object, reason }) => `${describe(object)} ${reason}`),
  ];
  if (lines.length === 0) return [];
  const title = paint(["bold", "yellow"], "Left pointing at what is gone");
  return ["", title, ...indented(shortened(lines.map(printable), MAX_LISTED, view))];
}

const AGAIN = "Run the same command again to go on.";

/** How it ended. `why` is that command's text, after a time-out. */
export function outcomeText(report: DeleteReport, options: View, why = ""): string {
  const { outcome, sent, retained, remaining, obstacles, failedOn, handedOver, volumes } = report;
  const view = { ...options, volumes };
  const listing = (lead: string, refs: readonly Ref[]) =>
    refs.length > 0
      ? lineText(
          naming(refs, volumes, (names) => `${lead}: ${names}.`),
          view,
        )
      : [];
  const kept = listing("Set to Retain, so the data stays", retained);
  const stopped = (headline: string, advice: string) => {
    const reasons = obstacles.map(({ object, reason }) =>
      printable(`${object ? `${describeFully(object, volumes)}: ` : ""}${reason}`),
    );
    const started = new Set(sent.map(({ uid }) => uid));
    const later = report.waves.flatMap(({ deletes }) => deletes.map(({ object }) => object));
    const left = new Set(remaining.map(({ uid }) => uid));
    const untouched = later.filter(({ uid }) => !started.has(uid) && left.has(uid));
    return [
      paint(["bold", "red"], headline),
      ...indented(shortened(reasons, MAX_LISTED, view)),
      ...(why ? ["", why.trimEnd(), ""] : []),
      ...kept,
      ...listing("Asked to go so far", sent),
      ...(sent.length === 0 && !handedOver ? [`Nothing was ${kept[0] ? "deleted" : "changed"}.`] : []),
      ...(sent.length > 0 && !handedOver ? listing("Left alone", untouched) : []),
      handedOver
        ? "Helm was started, and may have deleted more. why --release shows what is left, and what to do."
        : advice,
    ].join("\n");
  };
  switch (outcome) {
    case "planned":
      return "";
    case "blocked":
      if (failedOn) return `${failedOnText(failedOn)} Nothing was changed.`;
      return "Nothing was changed: this delete is refused, or certain to hang. Mend that, or pass --force to start anyway.";
    case "deleted": {
      if (report.waves.length === 0) return "";
      const done = lineText(doneLine(report), view).map((line) => paint("green", line));
      return [...done, ...kept, ...danglingText(report, view)].join("\n");
    }
    case "unreclaimed":
      return stopped(
        `Timed out: the claims are gone, but not ${objects(remaining, volumes)}.`,
        "A volume that is not reclaimed still has its disk and its data. Ask why about the volume to see when it goes.",
      );
    case "refused":
      return stopped("Stopped: the server refused a delete.", `Mend that. ${AGAIN}`);
    case "changed":
      return stopped("Stopped: the cluster has changed under the plan.", "Run the same command again for a new plan.");
    case "timed-out":
      return stopped("Timed out.", AGAIN);
    case "unconfirmed":
      return stopped("Stopped: you may not see whether it has finished.", AGAIN);
    case "interrupted":
      return stopped("Interrupted.", AGAIN);
    case "failed":
      return stopped("Stopped by an error.", AGAIN);
  }
}
