import { isSecret } from "../../model/kinds.ts";
import { propagationFor } from "../../model/marks.ts";
import * as marks from "../../model/mirror/marks.ts";
import { describe, hasFinalizer, isTerminating, refOf, type KubeObject } from "../../model/object.ts";
import { sample } from "../../model/words.ts";
import { isWanted } from "./context.ts";
import { unlessKindGone } from "./hub.ts";
import type { Note } from "./ledger.ts";
import type { Turn } from "./pair.ts";
import { needsIfKnown, type Lingering } from "./prune.ts";
import { writing } from "./writer.ts";

/**
 * Undoes a source that the cache no longer wants: the copy, seen gone; the companions that nothing else needs, seen
 * gone; the finalizer. Each step is judged afresh, so it can be cut short anywhere. False if it is to be run again.
 */
export async function teardown(turn: Turn, park: <T>(waiting: Promise<T>) => Promise<T>): Promise<boolean> {
  const { context, companions, notes } = turn;
  if (!(await removeCopy(turn))) return notes.length > 0;
  const { source } = turn;
  if (isWanted(context, source)) return false;
  // With no finalizer there is no order to keep, and the sweep takes the companions.
  if (!source || !hasFinalizer(source, context.finalizer)) return true;

  const terms = needsIfKnown(context, source).map(({ term }) => term);
  turn.awaitCompanions(terms);
  const lingering = await park(companions.prune(turn.place.namespace));
  // Another source's companion that will not go is no reason to hold this one.
  const left = terms.flatMap((term) => lingering.get(term) ?? []);
  if (left.length > 0) return notes.push(companionsHold(left)) > 0;

  // Only from the version that was judged: it may have come back into the selector since.
  const { outcome } = await context.hub.editFinalizers(source, { remove: [context.finalizer], exact: true });
  return outcome !== "changed";
}

/** Reads both clusters, and deletes our copy unless its own source still wants it. True if no copy is left to go. */
export async function removeCopy(turn: Turn): Promise<boolean> {
  const { context, place } = turn;
  const { plan, me, member, signal } = context;
  const read = () => unlessKindGone(member, plan.copy, member.get({ ...plan.copy, ...place }, { signal }), undefined);
  // The copy first: whatever the hub then says is newer than the version that the delete names.
  const copy = (turn.local = await read());
  const source = (turn.source = await context.confirmed((hub) => hub.get({ ...plan.source, ...place }, { signal })));
  if (!copy || marks.isKept(copy)) return true;
  // A Mirror that orphans a copy takes its finalizer off. One that was restored from a backup has only a new uid.
  const held = source && isTerminating(source) && hasFinalizer(source, context.finalizer);
  if (!marks.isOurCopy(copy, me) && !(held && marks.isCopyOf(copy, me, source))) return true;
  if (source && isWanted(context, source) && marks.isMadeFrom(copy, source)) return false;

  const deleting = member.delete(copy, { propagation: propagationFor(copy), signal });
  const outcome = await writing(`delete ${describe(copy)}`, isSecret(copy) || isSecret(plan.source), deleting);
  if (outcome === "changed") return false;
  if (outcome === "accepted")
    turn.tell("CopyDeleted", `deleted ${describe(copy)} in the member, as ${cause(turn, copy)}`);
  const left = outcome === "terminating" ? copy : await read();
  turn.local = left?.metadata.uid === copy.metadata.uid ? left : undefined;
  if (!turn.local) return true;

  const message = `waiting for ${describe(copy)} to go in the member${finalizersOf(turn.local)}`;
  turn.notes.push({ reason: "WaitingForCopy", message, heldBy: [refOf(copy)], retry: true });
  if (source && marks.isMadeFrom(copy, source)) await turn.pair.backflow.report(turn.local, source, true);
  return false;
}

function cause({ source, context }: Turn, copy: KubeObject): string {
  if (!source || !marks.isMadeFrom(copy, source)) return "its source is gone";
  if (source.metadata.deletionTimestamp) return "its source is being deleted";
  return context.deleting ? "the Mirror is being deleted" : "its source no longer matches the selector";
}

function finalizersOf({ metadata: { finalizers = [] } }: KubeObject): string {
  return finalizers.length > 0 ? ` (finalizers: ${sample(finalizers, 3)})` : "";
}

function companionsHold(left: Lingering[]): Note {
  const names = left.map(({ object }) => describe(object) + finalizersOf(object));
  const message = left.find(({ failure }) => failure)?.failure ?? `waiting for ${sample(names)} to go in the member`;
  const heldBy = left.slice(0, 3).map(({ object }) => refOf(object));
  return { reason: "WaitingForCompanions", message, heldBy, retry: true };
}
