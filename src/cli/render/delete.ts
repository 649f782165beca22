import type { DeletePlan, DeleteReport } from "../../change/delete/report.ts";
import { groupBy } from "../../model/graph.ts";
import { describe, groupKind, isTerminating, refOf, type KubeObject, type Ref } from "../../model/object.ts";
import { VOLUME } from "../../model/volumes.ts";
import { count, sample } from "../../model/words.ts";
import { paint, printable } from "../terminal.ts";
import { failedOnText, retainText } from "./gates.ts";
import { objects } from "../summary/names.ts";
import { planText } from "./plan.ts";

const MAX_WAVES = 12;
const MAX_KINDS = 10;
const MAX_OBSTACLES = 10;
/** Kinds that Kubernetes creates from other objects. They are the first to be cut from a long list. */
const DERIVED = ["Event", "Pod", "ReplicaSet", "ControllerRevision", "Endpoints", "EndpointSlice", "Lease"];

export function waveText({ waves, release }: DeletePlan, at: number): string {
  const { deletes, awaits } = waves[at]!;
  if (release && at === waves.length - 1) {
    return `run helm uninstall, which deletes ${objects(deletes.map(({ object }) => object))}`;
  }
  if (deletes.length === 0) return `wait for ${objects(awaits)}`;
  const own = new Set(deletes.map(({ object }) => object.uid));
  const others = awaits.filter(({ uid }) => !own.has(uid));
  const also = others.length > 0 ? `, and wait for ${objects(others)} too` : "";
  return `delete ${objects(deletes.map(({ object }) => object))}${also}`;
}

/** The plan as `plan` prints it, with the waves in place of Kubernetes' own order. */
export function deletePlanText(report: DeletePlan): string {
  const { waves, cured, deleted } = report;
  if (waves.length === 0) {
    return report.missing.length > 0
      ? printable(`Nothing to delete. Not there: ${objects(report.missing)}.`)
      : "Nothing to delete: no objects match.";
  }
  const listed = new Set(waves.flatMap(({ awaits }) => awaits.map(({ uid }) => uid)));
  const rest = deleted.filter(({ object }) => !listed.has(object.uid)).map(({ object }) => object);
  const lines = [
    ...(report.retains?.length ? [`  ${retainText(report.retains)}`] : []),
    ...waves.slice(0, MAX_WAVES).map((_, at) => `  ${at + 1}  ${waveText(report, at)}`),
    ...(waves.length > MAX_WAVES ? [`  … and ${count(waves.length - MAX_WAVES, "more wave")}`] : []),
    ...(cured.length > 0
      ? [
          `  All at once, as by ${report.release ? "helm uninstall alone" : "kubectl delete"}, ${objects(cured)} might never go.`,
        ]
      : []),
  ];
  const title = waves.length > 1 ? "In waves, each gone before the next" : "In one wave";
  const others = rest.length > 0 ? ["", paint("bold", "Goes with them"), ...byKind(rest)] : [];
  return planText(report, {}, [paint("bold", title), ...lines.map(printable), ...others]);
}

function byKind(refs: readonly Ref[]): string[] {
  const kinds = groupBy(refs, groupKind);
  const isDerived = ([first]: Ref[]) => Number(DERIVED.includes(first!.kind));
  const sorted = [...kinds.values()].sort((a, b) => isDerived(a) - isDerived(b));
  const shown =
    sorted.length > MAX_KINDS ? [...sorted.slice(0, MAX_KINDS - 1), sorted.slice(MAX_KINDS - 1).flat()] : sorted;
  return shown.map((kind) => `  ${printable(objects(kind))}`);
}

export function waitingText(pending: ReadonlyMap<string, KubeObject>): string {
  const all = [...pending.values()];
  const finalizers = [...new Set(all.filter(isTerminating).flatMap(({ metadata }) => metadata.finalizers ?? []))];
  return `waiting for ${objects(all.map(refOf))}${finalizers.length > 0 ? `, held by ${sample(finalizers)}` : ""}`;
}

function doneText({ orphaned, kept }: DeleteReport): string {
  const volumes = orphaned.map(({ object }) => object).filter(({ kind }) => kind === VOLUME.kind);
  return volumes.length > 0
    ? `Done. Released, with the data still there: ${objects(volumes)}.`
    : `Done: all of it is gone${kept.length > 0 ? `, except what is kept: ${objects(kept.map(({ object }) => object))}` : ""}.`;
}

const AGAIN = "Run the same command again to go on.";

/** How it ended. `why` is that command's text, after a time-out. */
export function outcomeText(report: DeleteReport, why = ""): string {
  const { outcome, sent, retained, remaining, obstacles, failedOn, handedOver } = report;
  const kept = retained.length > 0 ? [printable(`Set to Retain, so the data stays: ${objects(retained)}.`)] : [];
  const stopped = (headline: string, advice: string) => {
    const reasons = obstacles.map(({ object, reason }) => `  ${object ? `${describe(object)}: ` : ""}${reason}`);
    const more = reasons.length > MAX_OBSTACLES ? [`  … and ${reasons.length - MAX_OBSTACLES} more`] : [];
    const started = new Set(sent.map(({ uid }) => uid));
    const later = report.waves.flatMap(({ deletes }) => deletes.map(({ object }) => object));
    const left = new Set(remaining.map(({ uid }) => uid));
    const untouched = later.filter(({ uid }) => !started.has(uid) && left.has(uid));
    return [
      paint(["bold", "red"], headline),
      ...[...reasons.slice(0, MAX_OBSTACLES), ...more].map(printable),
      ...(why ? ["", why.trimEnd(), ""] : []),
      ...kept,
      ...(sent.length > 0 ? [printable(`Asked to go so far: ${objects(sent)}.`)] : []),
      ...(sent.length === 0 && !handedOver ? [`Nothing was ${kept[0] ? "deleted" : "changed"}.`] : []),
      ...(sent.length > 0 && !handedOver && untouched.length > 0
        ? [printable(`Left alone: ${objects(untouched)}.`)]
        : []),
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
    case "deleted":
      return report.waves.length > 0 ? [paint("green", doneText(report)), ...kept].join("\n") : "";
    case "unreclaimed":
      return stopped(
        `Timed out: the claims are gone, but not ${objects(remaining)}.`,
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
