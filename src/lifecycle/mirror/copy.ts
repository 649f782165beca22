import { hasStatus } from "../../kube/errors.ts";
import { LastritesError } from "../../model/errors.ts";
import { NAMESPACE } from "../../model/kinds.ts";
import * as marks from "../../model/mirror/marks.ts";
import { allocatedPaths, desiredOf } from "../../model/mirror/shape.ts";
import { describe, hasFinalizer, isTerminating, refOf, type KubeObject } from "../../model/object.ts";
import { isWanted, type SessionContext } from "./context.ts";
import { onHub } from "./hub.ts";
import { mirrorProblemOf } from "./status-tracker.ts";
import { removeCopy, type SourceRun } from "./teardown.ts";
import { staleView } from "./writer.ts";

/** For one source, so that it cannot crowd the others out of the status and the Events. */
const MAX_COMPANION_PROBLEMS = 3;

/** Mirrors a wanted source, in this order: its finalizer, its companions, its copy, and the copy's status back. */
export async function syncCopy(context: SessionContext, run: SourceRun, source: KubeObject): Promise<void> {
  const { config, mirror, member, tracker, signal } = context;
  const local = (run.local ??= await member.get({ ...run.ref, ...config.copy }, { signal }));
  const ours = local !== undefined && marks.isOurCopy(local, mirror);
  if (local && !marks.mayBeCopy(local, mirror, source)) {
    if (!ours || marks.isKept(local)) throw new LastritesError("Conflict", marks.describeConflict(local, mirror));
    // This is the copy of an earlier source of the same name, whose finalizer somebody stripped. Delete it first.
    if (await removeCopy(context, run)) throw staleView();
    return;
  }

  const companions = config.companionsOf(source);
  // A companion kind that cannot be listed may be a misspelling of the kind that this copy's companions have.
  const kept = local && run.companions.subscriptions.some(({ error }) => error) ? marks.companionEntries(local) : [];
  const copyMarks = marks.copyMarks(mirror, source, [...new Set([...companions.map(marks.companionEntry), ...kept])]);
  const desired = desiredOf(source, { ...config, kind: config.copy, marks: copyMarks });
  if (!local && source.metadata.namespace) await ensureNamespace(context, source.metadata.namespace);
  if (!(ours && hasFinalizer(source, context.finalizer)) && !(await storeFinalizer(context, source))) return;

  const problems = await Promise.all(companions.map((ref) => run.companions.ensure(ref)));
  run.problems.push(...problems.filter((problem) => problem !== undefined).slice(0, MAX_COMPANION_PROBLEMS));
  if (local && isTerminating(local)) {
    const message = `${describe(local)} is being deleted in the member, and will be made again when it is gone`;
    return void run.problems.push({ reason: "CopyTerminating", message, retry: true });
  }
  let upToDate = true;
  try {
    run.local = await run.writer.put(desired, run, [...allocatedPaths(source), ...config.omit]);
    const [reason, verb] = local ? ["Adopted", "took over"] : ["Copied", "created"];
    if (!ours) tracker.announce(run, { reason, message: `${verb} ${describe(run.local)} in the member` });
  } catch (error) {
    if (hasStatus(error, 409)) throw error;
    // A copy that refuses a change still has a status worth reporting.
    run.problems.push(mirrorProblemOf(error));
    upToDate = false;
  }
  if (run.local && marks.isOurCopy(run.local, mirror)) await run.statusSync.report(run.local, source, upToDate);
}

/**
 * Returns true once the hub has stored the finalizer. The cache cannot prove that: it may show a finalizer that has
 * since come off, or another cluster's objects. Returns false if the cache is behind, in which case an event follows.
 */
async function storeFinalizer(context: SessionContext, source: KubeObject): Promise<boolean> {
  const { hub, finalizer, signal } = context;
  await hub.verify();
  const latest = hasFinalizer(source, finalizer)
    ? await onHub(hub.client.get(refOf(source), { metadataOnly: true, signal }))
    : (await hub.editFinalizers(source, { add: [finalizer], exact: true })).object;
  return latest?.metadata.uid === source.metadata.uid && isWanted(context, latest) && hasFinalizer(latest, finalizer);
}

async function ensureNamespace({ config, hub, member, signal }: SessionContext, name: string): Promise<void> {
  const found = await member.get({ ...NAMESPACE, name }, { metadataOnly: true, signal });
  if (found && isTerminating(found)) {
    throw new LastritesError("NamespaceTerminating", `namespace ${name} is being deleted in the member`);
  }
  if (found) return;
  if (!config.createsNamespaces) {
    const message = `namespace ${name} does not exist in the member: create it, or set missingNamespace: Create`;
    throw new LastritesError("NamespaceMissing", message);
  }
  // We never delete a namespace, so make sure that the source is from the right cluster.
  await hub.verify();
  await member.create({ ...NAMESPACE, metadata: { name } }, { metadataOnly: true, signal });
}
