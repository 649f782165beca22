import { setTimeout as sleep } from "node:timers/promises";
import { hasStatus } from "../../kube/errors.ts";
import { isBuiltIn, isContainer } from "../../model/kinds.ts";
import { knownFinalizer } from "../../model/known-finalizers.ts";
import { propagationFor } from "../../model/marks.ts";
import { describe, isTerminating, refOf, type KubeObject } from "../../model/object.ts";
import { IN_USE_PREFIX } from "../../model/rules/spec.ts";
import { reasonToHold } from "./contents.ts";
import { each, whileAsJudged, type Dropped, type Sync } from "./context.ts";
import { awaitShippedRules, isGuardedBy } from "./guards.ts";
import { explainRefusal, explainWait, guardOf, readRules, ruleOf, type Rules } from "./holds.ts";
import { AFTER_CONTAINERS, controllerPartsAmong, inWaves, isRule, pruneWave } from "./order.ts";
import type { Plan } from "./plan.ts";

/** The operator lets go of an unused target well within this. One that is in use may wait for months. */
const RULE_GRACE_MS = 3000;

/** Deletes what the plan said to, or less. Each entry ends up saying what became of its object. */
export async function pruneAll(sync: Sync, plan: Plan, assertSole: () => Promise<void>): Promise<void> {
  const { applies, drops } = plan;
  const planned = drops.filter(({ entry }) => entry.action === "delete");
  if (planned.length === 0) return;
  await awaitShippedRules(sync, plan, planned);
  const deletes = planned.filter(({ entry }) => entry.status !== "held");
  const rules = await readRules(sync);
  const wanted = applies.map(({ shipped }) => shipped.ref);
  const sent: Dropped[] = [];
  const mayRunAController = controllerPartsAmong(drops.map(({ live }) => live));

  const containers = deletes.filter(({ live }) => isContainer(live));
  const waveOf = ({ live }: Dropped) =>
    containers.some((container) => isGuardedBy(container.live, live)) ? AFTER_CONTAINERS : pruneWave(live);

  for (const wave of inWaves(deletes, waveOf)) {
    const isLate = wave.some(({ live }) => isContainer(live) || isRule(live));
    if (isLate) await retryRefused(sync, sent);
    // A controller must outlive the cleanup of its resources, and a container the cleanup of its contents.
    const awaited = sent.filter(({ live }) => isLate || (!isBuiltIn(live) && needsCleanup(live, rules)));
    await settle(sync, awaited, rules);
    await assertSole();
    const unfinished = drops.find(
      (step) =>
        (step.entry.status === "waiting" || isPutOff(step)) && !isBuiltIn(step.live) && needsCleanup(step.live, rules),
    );
    const gone = new Set(sent.filter(({ entry }) => entry.status === "done").map(({ live }) => live.metadata.uid));
    await each(wave, async (step) => {
      const { entry, live } = step;
      let reason = isContainer(live) ? await reasonToHold(sync, live, wanted, gone) : undefined;
      if (unfinished && mayRunAController(live)) reason = `${describe(unfinished.live)} may need it to finish deleting`;
      // Without its rule, the next sync would delete an object that is still in use.
      const guarded = isRule(live) && drops.find((other) => isPutOff(other) && isGuardedBy(other.live, live));
      if (guarded) reason = `it guards ${describe(guarded.live)}, which is not deleted yet`;
      if (reason) return void Object.assign(entry, { status: "held", reason });
      sent.push(step);
      await deleteOne(sync, step);
    });
  }
  await retryRefused(sync, sent);
  await settle(sync, sent, rules);

  const waiting = sent.filter(({ entry }) => entry.status === "waiting");
  const latest = waiting.length > 0 ? await readRules(sync) : [];
  for (const { entry, live } of waiting) Object.assign(entry, explainWait(live, latest));
}

function isPutOff({ entry }: Dropped): boolean {
  return ["refused", "held", "failed"].includes(entry.status);
}

/** Whether a finalizer on it is neither Kubernetes' nor a rule's, and so some controller's. */
function needsCleanup(object: KubeObject, rules: Rules): boolean {
  if (isRule(object)) return false;
  return (object.metadata.finalizers ?? []).some((finalizer) => {
    const builtIn = !finalizer.includes("/") && knownFinalizer(finalizer) !== undefined;
    return !builtIn && !finalizer.startsWith(IN_USE_PREFIX) && !ruleOf(finalizer, object, rules);
  });
}

/** When each object was first asked to go. The waits for it count from then, so they do not add up. */
type Timed = Dropped & { since?: number };

async function deleteOne(sync: Sync, step: Timed): Promise<void> {
  const { entry, live } = step;
  const write = async (version: KubeObject) =>
    (await sync.client.delete(version, { propagation: propagationFor(version), signal: sync.signal })) !== "changed";
  // The collector, or a rule, may have got there first.
  const isMoot = (latest?: KubeObject) =>
    !latest || (latest.metadata.uid === live.metadata.uid && isTerminating(latest));
  step.since ??= Date.now();
  try {
    await whileAsJudged(sync, live, write, isMoot);
    step.since = Date.now();
    entry.status = "waiting";
    delete entry.reason;
  } catch (error) {
    Object.assign(
      entry,
      { status: hasStatus(error, 400, 403, 422) ? "refused" : "failed" },
      explainRefusal(error, entry),
    );
  }
}

/** A rule's refusal ends a moment after the last dependent has gone, which this sync may just have seen to. */
async function retryRefused(sync: Sync, sent: readonly Timed[]): Promise<void> {
  const last = sent.reduce(
    (time, { entry, since = 0 }) => (entry.status === "refused" ? time : Math.max(time, since)),
    0,
  );
  for (const deadline = last + Math.min(RULE_GRACE_MS, sync.timeoutMs); Date.now() < deadline;) {
    const refused = sent.filter(({ entry }) => entry.status === "refused" && entry.rule);
    if (refused.length === 0) return;
    await sleep(250, undefined, { signal: sync.signal });
    await each(refused, (step) => deleteOne(sync, step));
  }
}

/** The answer to a DELETE does not say whether the object is gone. Only a read does. */
async function settle(sync: Sync, steps: readonly Timed[], rules: Rules): Promise<void> {
  const { client, signal, timeoutMs } = sync;
  let pending = steps.filter(({ entry }) => entry.status === "waiting");
  for (let pause = 50; pending.length > 0; pause = Math.min(pause * 2, 1000)) {
    await each(pending, async (step) => {
      const latest = await client.get(refOf(step.live), { metadataOnly: true, signal });
      if (latest?.metadata.uid === step.live.metadata.uid) step.live = latest;
      else step.entry.status = "done";
    });
    pending = pending.filter(({ entry, live, since = 0 }) => {
      const patience = guardOf(live, rules) && !isContainer(live) ? Math.min(RULE_GRACE_MS, timeoutMs) : timeoutMs;
      return entry.status === "waiting" && Date.now() < since + patience;
    });
    if (pending.length > 0) await sleep(pause, undefined, { signal });
  }
}
