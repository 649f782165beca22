import { isDeepStrictEqual } from "node:util";
import { Executor, failedConditions, newInVerdict, retainWrite, type PlannedWrite } from "../../../change/index.ts";
import { hasStatus } from "../../../kube/errors.ts";
import { LastritesError } from "../../../model/errors.ts";
import { isContainer, resourceName } from "../../../model/kinds.ts";
import { keepMark, propagationFor } from "../../../model/marks.ts";
import { describe, identify, refOf, type KubeObject, type Ref } from "../../../model/object.ts";
import { DELETION_RULE } from "../../../model/rules/spec.ts";
import { sample } from "../../../model/words.ts";
import { matcherFor } from "../adopt.ts";
import { bundleOf } from "../applyset.ts";
import { isAsJudged } from "../compare.ts";
import type { BundleItems, DroppedItem, SyncContext } from "../context.ts";
import { clusterChanged } from "../report.ts";
import { judgePrune, type PruneVerdict } from "./judge.ts";
import { dryRunDeletes } from "./preview.ts";
import { awaitShippedRules, explainRefusal, explainWaiting, rulesGuarding } from "./rules.ts";

/** The operator lets go of an unused target well within this time. A target that is in use may wait for months. */
const RULE_GRACE_MS = 3000;

type DeleteStep = PruneVerdict["waves"][number]["steps"][number];

const uidOf = ({ metadata }: KubeObject) => metadata.uid;

/**
 * Deletes what the plan showed, or less, and leaves in each entry what became of its object. Before each wave it reads
 * and judges the cluster again. Unlike `delete`, it goes on past an object that waits, with all that is safe without it.
 */
export async function runPrune(
  sync: SyncContext,
  items: BundleItems,
  shown: PruneVerdict,
  assertLatest: () => Promise<void>,
): Promise<void> {
  const executor = new Executor(sync.client, { signal: sync.signal });
  const byUid = new Map(items.dropped.map((item) => [uidOf(item.live), item]));
  /** The uids of the objects that a DELETE was sent for, that were waited for, and that outlasted the wait. */
  const [sent, awaited, overdue] = [new Set<string>(), new Set<string>(), new Set<string>()];

  async function send(steps: DeleteStep[]): Promise<void> {
    const writes = steps.map((step) => deleteWrite(sync, step, byUid.get(uidOf(step.object))));
    const before = executor.written.length;
    try {
      const { changed, refused } = await executor.take({ writes });
      for (const { write, error } of refused) {
        const entry = byUid.get(write.object.uid!)?.entry;
        const status = hasStatus(error, 400, 403, 422) ? "refused" : "failed";
        if (entry) Object.assign(entry, { status }, explainRefusal(error, entry));
        else overdue.add(write.object.uid!);
      }
      if (changed[0]) throw clusterChanged(describe(changed[0].object));
      const refusedWrites = new Set(refused.map(({ write }) => write));
      for (const write of writes) if (!refusedWrites.has(write)) markWaiting(write.object.uid!);
    } finally {
      // After a stop too, the report says which deletions have begun.
      for (const { object } of executor.written.slice(before)) markWaiting(object.uid!);
    }
    for (const { object } of steps) sent.add(uidOf(object));
  }

  function markWaiting(uid: string): void {
    const entry = byUid.get(uid)?.entry;
    if (entry?.action !== "delete") return;
    entry.status = "waiting";
    delete entry.reason;
  }

  async function wait(objects: KubeObject[]): Promise<void> {
    const rules = shown.graph.ofKind(DELETION_RULE);
    const waitsForRule = (one: KubeObject) => !isContainer(one) && rulesGuarding(one, rules).length > 0;
    const waitFor = (awaits: KubeObject[], timeoutMs: number) => executor.take({ awaits, wait: { timeoutMs } });
    const results = await Promise.all([
      waitFor(objects.filter(waitsForRule), Math.min(RULE_GRACE_MS, sync.timeoutMs)),
      waitFor(
        objects.filter((one) => !waitsForRule(one)),
        sync.timeoutMs,
      ),
    ]);
    const left = new Map(results.flatMap((result) => result.left).map((object) => [uidOf(object), object]));
    for (const uid of objects.map(uidOf)) {
      const [item, latest] = [byUid.get(uid), left.get(uid)];
      awaited.add(uid);
      if (latest) overdue.add(uid);
      if (item?.entry.action !== "delete") continue;
      if (latest) item.live = { ...item.live, metadata: latest.metadata };
      else item.entry.status = "done";
    }
  }

  await awaitShippedRules(sync, items);
  let pending = items.dropped.filter(({ entry }) => entry.action === "delete" && entry.status !== "held");
  const retried = await dryRunDeletes(
    sync,
    pending.filter(({ entry }) => entry.status === "refused"),
  );
  const probes = [...shown.graph.snapshot.probes, ...retried.probes];
  const isWaiting = (item?: DroppedItem) => item?.entry.status === "waiting";

  while (pending.length > 0) {
    const now = await judgePrune(sync, items, pending, { probes, overdue });
    for (const [{ entry }, reason] of now.held) Object.assign(entry, { status: "held", reason });
    for (const [item, reason] of now.refused) {
      Object.assign(item.entry, { status: "refused", reason }, retried.refusals.get(item));
    }
    pending = pending.filter((item) => !now.held.has(item) && !now.refused.has(item));
    // An object that stays may be a reason to hold others, such as the rule that guards it.
    if (now.refused.size > 0 || pending.length === 0) continue;
    assertNothingNew(sync, shown, now);
    await assertLatest();
    await retainVolumes(executor, now.retain);

    const waves = now.waves.map(({ steps, awaits }) => ({
      steps: steps.filter(({ object }) => !sent.has(uidOf(object))),
      awaits: awaits.filter((object) => !awaited.has(uidOf(object))),
    }));
    const wave = waves.find(({ steps, awaits }) => steps.length + awaits.length > 0);
    if (!wave) break;
    await send(wave.steps);
    // The garbage collector or a rule may have begun to delete a dropped object already.
    for (const object of wave.awaits) if (object.metadata.deletionTimestamp) markWaiting(uidOf(object));
    pending = pending.filter((item) => !sent.has(uidOf(item.live)) && !isWaiting(item));
    // Objects that only go along are waited for only if a later wave depends on that.
    const isAwaited = (uid: string) =>
      byUid.has(uid) ? isWaiting(byUid.get(uid)) : pending.length > 0 && !overdue.has(uid);
    await wait(wave.awaits.filter((object) => isAwaited(uidOf(object))));
    for (const object of wave.awaits) awaited.add(uidOf(object));
  }

  const deleted = items.dropped.filter(({ entry }) => entry.action === "delete");
  await wait(deleted.filter((item) => isWaiting(item) && !overdue.has(uidOf(item.live))).map(({ live }) => live));
  await explainWaiting(sync, deleted);
}

/** The order also deletes objects that are no members, where a member would take them too late for their cleanup. */
function deleteWrite(sync: SyncContext, { object, propagation, gated }: DeleteStep, item?: DroppedItem): PlannedWrite {
  const write = { verb: "delete", object: refOf(object), retryRefusalMs: gated ? RULE_GRACE_MS : undefined } as const;
  if (item?.entry.action !== "delete") {
    const owners = ({ metadata }: KubeObject) => metadata.ownerReferences;
    const stillApplies = (latest: KubeObject) => !keepMark(latest) && isDeepStrictEqual(owners(latest), owners(object));
    return { ...write, judged: object, propagation, stillApplies };
  }
  const { live } = item;
  const isSelected = bundleOf(live) === sync.id ? () => true : matcherFor(sync.adoptSelector ?? "");
  const stillApplies = (latest: KubeObject) => isAsJudged(live, latest) && isSelected(latest);
  return {
    ...write,
    object: refOf(live),
    judged: live,
    propagation: propagationFor(object),
    stillApplies,
    readWhole: true,
  };
}

async function retainVolumes(executor: Executor, volumes: readonly KubeObject[]): Promise<void> {
  const { changed, refused } = await executor.take({ writes: volumes.map(retainWrite) });
  if (changed[0]) throw clusterChanged(describe(changed[0].object));
  if (!refused[0]) return;
  const problem = `could not set ${describe(refused[0].write.object)} to Retain, so its claim was not deleted`;
  throw new LastritesError("RetainFailed", `${problem}: ${refused[0].error.message}`);
}

/** Throws if going on would delete, lose or break something that the plan did not show. */
function assertNothingNew({ failOn }: SyncContext, shown: PruneVerdict, now: PruneVerdict): void {
  // What was to be deleted may now stay and lack something. That is doing less, as is a deletion that waits.
  const wasToGo = new Set(shown.report.deleted.map(({ object }) => object.uid));
  const wasToStay = ({ object }: { object: Ref }) => !wasToGo.has(object.uid);
  // An object that the sync creates had another uid in the plan.
  const pair = ({ object, needs }: { object: Ref; needs: Ref }) => `${identify(object)} ${identify(needs)}`;
  const shownBreaks = new Set(shown.report.broken.map(pair));
  // A kind that the sync has only just added had no part in the plan.
  const wasServed = new Set(shown.graph.snapshot.resources.map(resourceName));
  const report = {
    ...now.report,
    stuck: [],
    refused: [],
    orphaned: now.report.orphaned.filter(wasToStay),
    broken: now.report.broken.filter((entry) => wasToStay(entry) && !shownBreaks.has(pair(entry))),
    unread: now.report.unread.filter(({ resource }) => wasServed.has(resource)),
  };
  const news = newInVerdict(shown, { graph: now.graph, report });
  const reasons = news.map(({ object, reason }) => (object ? `${describe(object)}: ${reason}` : reason));
  const failed = failedConditions(now.report, failOn).map((condition) => `it now fails --fail-on ${condition}`);
  if (reasons.length + failed.length === 0) return;
  const problem = `the cluster changed after the plan was made (${sample([...reasons, ...failed], 1)})`;
  throw new LastritesError("ClusterChanged", `stopped: ${problem}. Sync again`);
}
