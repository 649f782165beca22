import { hasStatus } from "../../kube/errors.ts";
import { LastritesError } from "../../model/errors.ts";
import { isSecret, NAMESPACE } from "../../model/kinds.ts";
import * as marks from "../../model/mirror/marks.ts";
import { allocatedPaths, desiredOf, type Desired } from "../../model/mirror/shape.ts";
import { describe, hasFinalizer, isTerminating, type KubeObject } from "../../model/object.ts";
import { droppedNote } from "./companion.ts";
import { isWanted, type Context } from "./context.ts";
import { onHub } from "./hub.ts";
import { noteOf } from "./ledger.ts";
import type { Turn } from "./pair.ts";
import { removeCopy } from "./teardown.ts";

/**
 * Brings a wanted source's copy up to date: the finalizer, then the companions, the copy, and its status back.
 * False if it is to be run again.
 */
export async function follow(turn: Turn, source: KubeObject): Promise<boolean> {
  const { context, pair, notes } = turn;
  const { plan, me, member, signal } = context;
  if (!turn.local || turn.local.metadata.resourceVersion === pair.writer.replaced) {
    turn.local = await member.get({ ...plan.copy, ...turn.place }, { signal });
  }
  const { local } = turn;
  if (local && !marks.mayBeCopy(local, me, source)) {
    if (!marks.isOurCopy(local, me) || marks.isKept(local)) {
      throw new LastritesError("Conflict", marks.describeConflict(local, me));
    }
    // It is the copy of an earlier source, whose finalizer somebody stripped. It goes as it would have then.
    await removeCopy(turn);
    return notes.length > 0;
  }

  const needs = plan.needs(source);
  const ids = needs.map(({ id }) => id);
  const shaping = { kind: plan.copy, marks: marks.copyMarks(me, source, ids), omit: plan.omit, shape: plan.shape };
  const desired = desiredOf(source, shaping);
  const { namespace } = source.metadata;
  if (!local && namespace) await ensureNamespace(context, namespace);
  if (!(await hold(context, source, local !== undefined && marks.isOurCopy(local, me)))) return true;

  for (const note of await Promise.all(needs.map((need) => turn.companions.ensure(need)))) if (note) notes.push(note);
  if (local && isTerminating(local)) {
    const message = `${describe(local)} is being deleted in the member, and will be made again when it is gone`;
    notes.push({ reason: "CopyTerminating", message, retry: true });
    return true;
  }
  const upToDate = await write(turn, source, desired);
  if (turn.local && marks.isOurCopy(turn.local, me)) await pair.backflow.report(turn.local, source, upToDate);
  return true;
}

/** A copy that refuses a change still has a status worth reporting, so that is a note and no throw. */
async function write(turn: Turn, source: KubeObject, desired: Desired): Promise<boolean> {
  const { plan, ledger } = turn.context;
  const spared = [...allocatedPaths(source), ...plan.omit];
  try {
    const secret = isSecret(plan.copy) || isSecret(plan.source);
    const { object, outcome, dropped } = await turn.pair.writer.put(desired, turn.local, { spared, secret });
    turn.local = object;
    if (outcome === "created") turn.tell("Copied", `created ${describe(object)} in the member`);
    if (outcome === "repaired") turn.tell("DriftCorrected", `put ${describe(object)} back as its source has it`);
    if (dropped.length > 0) ledger.tell(turn, droppedNote(object.kind, dropped));
    return true;
  } catch (error) {
    if (hasStatus(error, 409)) throw error;
    turn.notes.push(noteOf(error));
    return false;
  }
}

/**
 * True once the finalizer is stored. Before a first copy the cache's word is not enough: it may show a finalizer that
 * has since come off, or objects of another cluster. False if the cache is behind, and so has an event to come.
 */
async function hold(context: Context, source: KubeObject, copied: boolean): Promise<boolean> {
  const { hub, finalizer, signal } = context;
  const held = hasFinalizer(source, finalizer);
  if (held && copied) return true;
  await hub.verify();
  const { namespace, name, uid } = source.metadata;
  const latest = held
    ? await onHub(hub.client.get({ ...context.plan.source, namespace, name }, { metadataOnly: true, signal }))
    : (await hub.editFinalizers(source, { add: [finalizer], exact: true })).object;
  return latest?.metadata.uid === uid && isWanted(context, latest) && hasFinalizer(latest, finalizer);
}

async function ensureNamespace({ plan, hub, member, signal }: Context, name: string): Promise<void> {
  const found = await member.get({ ...NAMESPACE, name }, { metadataOnly: true, signal });
  if (found && isTerminating(found)) {
    throw new LastritesError("NamespaceTerminating", `namespace ${name} is being deleted in the member`);
  }
  if (found) return;
  if (!plan.createsNamespaces) {
    const message = `namespace ${name} does not exist in the member: create it, or set missingNamespace: Create`;
    throw new LastritesError("NamespaceMissing", message);
  }
  // It is never deleted, so it must not be made for another cluster's source.
  await hub.verify();
  await member.create({ ...NAMESPACE, metadata: { name } }, { metadataOnly: true, signal });
}
