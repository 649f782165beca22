import type { Unread } from "../../model/kinds.ts";
import { describe, identify, refOf, type KubeObject, type Ref } from "../../model/object.ts";
import { isClaim, isVolume, volumeDetails, type VolumeDetails } from "../../model/volumes.ts";
import type { Archive } from "../archive/index.ts";
import { restoringOf } from "./kinds.ts";
import { isUnfinished } from "./mark.ts";
import { volumesAtRisk } from "./plan-volumes.ts";
import type { Remark, UndoPlan } from "./plan.ts";
import type { RecentDeletion } from "./recent.ts";
import type { UndoResult } from "./run.ts";

/** `incomplete`: running the command again, perhaps with `--force`, can restore more. */
export type UndoOutcome = "listed" | "not-on-record" | "planned" | "blocked" | "restored" | "incomplete";

export interface UndoReport {
  outcome: UndoOutcome;
  /** The path of the archive. */
  archive?: string;
  /** For the outcomes `planned` and `blocked`: what would be restored. `cluster` is a deletion that is called off. */
  restored: { object: Ref; from: "history" | "archive" | "cluster" }[];
  /** Objects that were not deleted, and are tied to the restored objects again. */
  reattached: Ref[];
  /** The volumes that are set to `Retain` until they are bound again. */
  retained: Ref[];
  skipped: Remark[];
  lost: Remark[];
  needsForce: Remark[];
  failed: Remark[];
  notes: string[];
  /** The claim, size and class of the volumes and claims concerned. Absent if there is none. */
  volumes?: VolumeDetails[];
  /** For the outcome `listed`. */
  deletions?: RecentDeletion[];
  unread: Unread[];
}

/** History has objects in the order of their deletion, which differs each time that a namespace is emptied. */
const byName = (a: KubeObject | Ref, b: KubeObject | Ref) => describe(a).localeCompare(describe(b), "en");

/** The report on the plan that is shown, or with `result` on what came of that plan. */
export function reportOn(
  archive: Archive,
  source: "history" | "archive",
  shown: UndoPlan,
  result?: UndoResult,
): Omit<UndoReport, "outcome"> {
  const calledOff = new Set(
    shown.restores.filter(({ replaces }) => replaces).map(({ original }) => identify(original)),
  );
  const { restores, existing } = shown;
  const planned = [
    ...restores.map(({ original }) => original),
    ...existing.map(({ current }) => current).filter(isUnfinished),
  ].sort((a, b) => restoringOf(a).order - restoringOf(b).order || byName(a, b));
  const plannedUids = new Set(restores.map(({ original }) => original.metadata.uid));
  const tied = existing.filter(
    ({ original, current }) =>
      original.metadata.ownerReferences?.some(({ uid }) => plannedUids.has(uid)) || shown.ties.mend(original, current),
  );
  const latest = result?.plan ?? shown;
  const lost = [...shown.lost, ...latest.lost, ...(result?.lost ?? [])];
  const stored = [
    ...shown.volumes.flatMap(({ volume }) => volume ?? []),
    ...archive.entries.map(({ object }) => object),
  ];
  const storage = new Map(stored.filter((one) => isVolume(one) || isClaim(one)).map((one) => [identify(one), one]));
  return {
    restored: (result?.restored ?? planned.map(refOf)).map((object) => ({
      object,
      from: calledOff.has(identify(object)) ? "cluster" : source,
    })),
    reattached:
      result?.reattached ?? tied.filter(({ current }) => !isUnfinished(current)).map(({ current }) => refOf(current)),
    retained: volumesAtRisk(shown).map(refOf),
    skipped: latest.skipped.toSorted((a, b) => byName(a.object, b.object)),
    lost: [...new Map(lost.map((one) => [identify(one.object) + one.reason, one])).values()],
    needsForce: shown.needsForce,
    failed: result?.failed ?? [],
    notes: [...new Set(shown.notes)],
    ...(storage.size > 0 && { volumes: [...storage.values()].map(volumeDetails) }),
    unread: archive.unread,
  };
}
