import { isSecret } from "../../model/kinds.ts";
import * as marks from "../../model/mirror/marks.ts";
import { describe, identify, isTerminating, refOf, type KubeObject } from "../../model/object.ts";
import { sample } from "../../model/words.ts";
import type { Queue } from "../../runtime/queue.ts";
import type { Companions } from "./companions.ts";
import { companionsIfKnown, isHeld, isWanted, retiredFinalizersOn, type SessionContext } from "./context.ts";
import { unlessKindGone } from "./hub.ts";
import type { StatusSync } from "./status-sync.ts";
import type { EventSubject, MirrorProblem } from "./status-tracker.ts";
import { adoptCompanions, adoptCopy } from "./takeover.ts";
import { deleteLocal, staleView, writing, type LocalObjectWriter } from "./writer.ts";

/** One reconcile of a source and its copy. `source` and `local` start from the caches, and follow later reads. */
export interface SourceRun extends EventSubject {
  key: string;
  problems: MirrorProblem[];
  writer: LocalObjectWriter;
  statusSync: StatusSync;
  companions: Companions;
}

/**
 * Undoes a source that is no longer wanted. The copy goes first, then the companions that nothing else needs, then
 * the finalizer. Each step waits until the one before is seen to be done, so a crash can interrupt it anywhere.
 */
export async function teardown(context: SessionContext, run: SourceRun, queue: Queue): Promise<void> {
  if (!(await removeCopy(context, run))) return;
  const { source } = run;
  if (isWanted(context, source)) throw staleView();
  // With no finalizer there is no order to keep, and the companions' own queue removes them.
  if (!source || !isHeld(context, source)) return;

  const retired = retiredFinalizersOn(context, source);
  // A copy that stays keeps the old agent's companions with it.
  if (retired.length > 0 && !run.local) await adoptCompanions(context, source);
  const unremoved = await queue.park(run.companions.prune(run.ref.namespace));
  // Only this source's own companions hold it.
  const ids = companionsIfKnown(context, source)
    .map(identify)
    .filter((id) => unremoved.has(id));
  if (ids.length > 0) {
    for (const id of ids) run.companions.queueOnChange(id, run.key);
    const left = ids.map((id) => unremoved.get(id)!);
    const names = left.map(({ object }) => describe(object) + describeFinalizers(object));
    const message = left.find(({ failure }) => failure)?.failure ?? `waiting for ${sample(names)} to go in the member`;
    const heldBy = left.slice(0, 3).map(({ object }) => refOf(object));
    return void run.problems.push({ reason: "WaitingForCompanions", message, heldBy, retry: true });
  }
  // `exact`, because the source may have come back into the selector since we read it.
  const { outcome } = await context.hub.editFinalizers(source, {
    remove: [context.finalizer, ...retired],
    exact: true,
  });
  if (outcome === "changed") throw staleView();
}

/** Reads both clusters, and deletes our copy. Returns false, and notes the wait, while the copy is terminating. */
export async function removeCopy(context: SessionContext, run: SourceRun): Promise<boolean> {
  const { config, mirror, member, signal } = context;
  // Read the copy first, so that the hub's answer is newer than the version that the delete names.
  const reading = member.get({ ...run.ref, ...config.copy }, { signal });
  run.local = await unlessKindGone(member, config.copy, reading, undefined);
  const source = (run.source = await context.readSources((hub) => hub.get(run.ref, { signal })));
  const releasing = source && !isWanted(context, source) && isHeld(context, source);
  if (releasing) run.local = await adoptCopy(context, source, run.local);
  const copy = run.local;
  if (!copy || marks.isKept(copy)) return true;
  // A Mirror that was restored from a backup has a new uid, but its finalizer is still on the source.
  // A Mirror that orphaned the copy would have removed that finalizer.
  const held = releasing && isTerminating(source);
  if (!marks.isOurCopy(copy, mirror) && !(held && marks.isCopyOf(copy, mirror, source))) return true;
  const origin = source && marks.isMadeFrom(copy, source) ? source : undefined;
  if (isWanted(context, origin)) throw staleView();

  const message = `deleted ${describe(copy)} in the member, as ${reasonToDelete(context, origin)}`;
  const deleting = deleteLocal(context, { ...run, local: copy }, { reason: "CopyDeleted", message });
  run.local = await writing(`delete ${describe(copy)}`, isSecret(copy) || isSecret(config.source), deleting);
  if (!run.local) return true;

  const waiting = `waiting for ${describe(copy)} to go in the member${describeFinalizers(run.local)}`;
  run.problems.push({ reason: "WaitingForCopy", message: waiting, heldBy: [refOf(copy)], retry: true });
  if (origin) await run.statusSync.report(run.local, origin, true);
  return false;
}

function reasonToDelete({ deleting }: SessionContext, source: KubeObject | undefined): string {
  if (!source) return "its source is gone";
  if (isTerminating(source)) return "its source is being deleted";
  return deleting ? "the Mirror is being deleted" : "its source no longer matches the selector";
}

function describeFinalizers({ metadata: { finalizers = [] } }: KubeObject): string {
  return finalizers.length > 0 ? ` (finalizers: ${sample(finalizers, 3)})` : "";
}
