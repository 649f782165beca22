// Brings one object of the target's kind in line with the rule.
import { isDeepStrictEqual } from "node:util";
import pLimit from "p-limit";
import { editFinalizers, type FinalizerEdit } from "../../kube/finalizers.ts";
import { LastritesError, messageOf } from "../../model/errors.ts";
import { CASCADE, isOrphaning, propagationFor, RELEASE } from "../../model/marks.ts";
import { describe, groupKind, hasFinalizer, isTerminating, type KubeObject } from "../../model/object.ts";
import { annotationNames, finalizersOwned, isReleased } from "../../model/rules/coverage.ts";
import { dueTime } from "../../model/rules/deadline.ts";
import { guard } from "../../model/rules/guard.ts";
import { hold, unknown, type RuleHold } from "../../model/rules/hold.ts";
import { applyDeadline, isWantedByAnother, judge, type Verdict } from "../../model/rules/judge.ts";
import type { Rule } from "../../model/rules/rule.ts";
import { Unknown } from "../../model/rules/view.ts";
import type { RuleCache } from "./cache.ts";
import { hasSameValues } from "./confirm.ts";
import type { RuleSession, TimedConfirmation } from "./session.ts";

/** When the server knows more than the cache, a watch event is due. This timer covers an event that a new list hides. */
const RECHECK_MS = 5000;
/** The longest wait for a deadline in one timer. */
const MAX_TIMER_MS = 3_600_000;
const BLOCKERS_COUNTED = 100;
const DELETES_AT_ONCE = 16;
const OVERTAKEN = new LastritesError("Overtaken", "the write was not sent, and its target is judged again");

/** The milliseconds after which to judge the target again, if no event comes first. */
type RetryAfter = number | undefined;

export function reconcile(session: RuleSession, key: string): Promise<RetryAfter> | undefined {
  const target = session.cache.targetObjects.objects.get(key);
  if (target && isTerminating(target)) return reconcileTerminating(session, key, target);
  session.context.holds.clear(key);
  return target && reconcileLive(session, key, target);
}

async function reconcileLive(session: RuleSession, key: string, target: KubeObject): Promise<RetryAfter> {
  const { rule, cache } = session;
  const { fieldManager } = session.context.client;
  const cached = guard(rule, target, cache, fieldManager);
  // While the dependents are first being listed, "unknown" would mark every target only to unmark it.
  const add = cached.doubt && cache.pending ? cached.add.filter((name) => name !== rule.mark) : cached.add;
  if (add.length > 0) return session.scopeRecorded ? write(session, key, target, { add }) : undefined;
  if (cached.remove.length === 0) return undefined;

  const confirmation = await session.confirm(target);
  if (!confirmation || isOld(confirmation)) return confirmation ? 0 : RECHECK_MS;
  const { remove, doubt } = guard(rule, target, confirmation.view, fieldManager);
  if (doubt && confirmation.failure) throw confirmation.failure;
  if (!isDeepStrictEqual(remove, cached.remove)) return RECHECK_MS;
  const cacheAgrees = () => isDeepStrictEqual(guard(rule, target, cache, fieldManager).remove, remove);
  // A target that has begun to terminate since it was judged must keep the finalizer, and be seen through.
  const exact = remove.includes(rule.finalizer) || rule.targetPaths.length > 0;
  return write(session, key, target, { remove, exact, beforeSend: onlyIf(session, confirmation, cacheAgrees) });
}

async function reconcileTerminating(session: RuleSession, key: string, target: KubeObject): Promise<RetryAfter> {
  const { rule, cache } = session;
  const { holds, client, signal } = session.context;
  const report = (held: RuleHold, retryAfter = Infinity): RetryAfter => {
    if (!cache.pending) holds.hold(key, target, held);
    const untilDue = dueTime(rule.deadline, target) - Date.now();
    const wait =
      untilDue < Infinity && held.overdue === false
        ? Math.min(Math.max(untilDue, 100), MAX_TIMER_MS, retryAfter)
        : retryAfter;
    return wait < Infinity ? wait : undefined;
  };
  const owned = finalizersOwned(rule, target, cache, client.fieldManager);
  if (owned instanceof Unknown) return report(unknown(owned));
  if (owned.length === 0) {
    holds.clear(key);
    return undefined;
  }

  const cached = judge(rule, target, cache, BLOCKERS_COUNTED);
  if (cached.holds && cached.doomed.length === 0) return report(cached);
  const failed = (error: unknown) => hold("Unknown", `is held by a failure: ${messageOf(error)}`);
  try {
    if (!cached.holds && cached.because === "annotation") {
      await warn(
        session,
        target,
        "ReleasedWithoutCleanup",
        `let go without cleanup, as the annotation ${RELEASE} asks`,
      );
      return await write(session, key, target, { remove: owned, exact: true });
    }
    const confirmation = await session.confirm(target);
    if (!confirmation || isOld(confirmation)) return confirmation ? 0 : RECHECK_MS;

    let verdict: Verdict;
    try {
      const latest = confirmation.latest(target);
      if (latest instanceof Unknown) throw confirmation.failure;
      if (!latest || !hasSameGrounds(rule, latest, target)) return RECHECK_MS;
      verdict = judge(rule, target, confirmation.view, BLOCKERS_COUNTED);
      if (verdict.holds) {
        if (verdict.reason === "Unknown" && confirmation.failure) throw confirmation.failure;
        if (verdict.doomed.length === 0) return report(verdict, RECHECK_MS);
        report(verdict);
        return await cascade(session, key, verdict.doomed, confirmation);
      }
      // The cache may have heard of a dependent since the read, which is as late as anyone can know.
      const late = judge(rule, target, cache, BLOCKERS_COUNTED);
      if (session.outdated) return 0;
      if (late.holds) return report(late, RECHECK_MS);
    } catch (error) {
      verdict = applyDeadline(rule, target, cache, { ...failed(error), blockers: cached.holds ? cached.blockers : [] });
      if (verdict.holds || signal.aborted) throw error;
    }

    const left = verdict.because === "deadline" ? verdict.left : undefined;
    if (left)
      await warn(session, target, "ReleasedAtDeadline", `let go at its deadline, though it still ${left.message}`);
    const exact = rule.targetPaths.length > 0 || (verdict.because === "orphaned" && !cache.wasOrphaning(target));
    const beforeSend = onlyIf(session, confirmation, () => left !== undefined || !judge(rule, target, cache, 1).holds);
    return await write(session, key, target, { remove: owned, exact, beforeSend }, left);
  } catch (error) {
    const verdict = applyDeadline(rule, target, cache, failed(error));
    if (!signal.aborted) report(verdict.holds ? verdict : { ...failed(error), overdue: true });
    throw error;
  }
}

/** Records a release without cleanup in the log and in an Event, before it is made. */
async function warn({ rule, context }: RuleSession, target: KubeObject, reason: string, what: string): Promise<void> {
  const message = `DeletionRule ${rule.name} ${what}`;
  context.logger.warn({ rule: rule.name, object: describe(target) }, message);
  await context.events.record(target, { type: "Warning", reason, message });
}

async function cascade(
  session: RuleSession,
  key: string,
  doomed: KubeObject[],
  confirmation: TimedConfirmation,
): Promise<RetryAfter> {
  const { rule, cache } = session;
  const { client, logger, signal } = session.context;
  const currentTarget = () => cache.targetObjects.objects.get(key);
  let failure: unknown;
  let retryAfter = RECHECK_MS;
  await pLimit(DELETES_AT_ONCE).map(doomed, async (dependent) => {
    const target = currentTarget();
    if (!target || signal.aborted) return void (retryAfter = 0);
    if (isSharedNow(cache, dependent, target)) return;
    // A long cascade stops for what happens meanwhile: a suspension, an orphan or release annotation, a pause.
    const beforeSend = onlyIf(session, confirmation, () => {
      const now = currentTarget();
      return !!now && !isOrphaning(now) && !isReleased(rule, now) && !isSharedNow(cache, dependent, now);
    });
    try {
      beforeSend();
      const outcome = await client.delete(dependent, { propagation: propagationFor(dependent), signal, beforeSend });
      const fields = { rule: rule.name, object: describe(dependent), target: describe(target) };
      if (outcome === "accepted") logger.info(fields, "deleted a dependent");
    } catch (error) {
      if (error === OVERTAKEN) return void (retryAfter = 0);
      const code = error instanceof LastritesError ? error.code : "DeleteFailed";
      failure ??= new LastritesError(code, `cannot delete ${describe(dependent)}: ${messageOf(error)}`, {
        cause: error,
      });
    }
  });
  if (failure) throw failure;
  return retryAfter;
}

/** Whether the cache has heard of a target that began to share this dependent after the read. */
function isSharedNow(cache: RuleCache, dependent: KubeObject, target: KubeObject): boolean {
  const { rule } = cache;
  const entries = rule.entries.filter((one) => one.onDelete === "Cascade" && groupKind(one) === groupKind(dependent));
  return entries.every(({ shared }) => shared) && isWantedByAnother(rule, dependent, target, cache) === true;
}

/** `left` is what still holds a target that the deadline releases. */
async function write(
  session: RuleSession,
  key: string,
  target: KubeObject,
  edit: FinalizerEdit,
  left?: RuleHold,
): Promise<RetryAfter> {
  const { client, holds, logger, signal, superseded } = session.context;
  let outcome;
  try {
    ({ outcome } = await editFinalizers(client, target, { ...edit, signal }));
  } catch (error) {
    if (error === OVERTAKEN) return 0;
    throw error;
  }
  // Whatever the outcome, the server is past this version, so an event is on its way unless it has come already.
  if (session.cache.targetObjects.objects.get(key) === target) superseded.set(key, target.metadata.resourceVersion);
  if (outcome !== "changed") holds.clear(key);
  if (outcome !== "written") return undefined;
  if (left) holds.noteRelease(target, left);
  logger.debug(
    { rule: session.rule.name, object: describe(target), add: edit.add, remove: edit.remove },
    "wrote finalizers",
  );
  return undefined;
}

/** A write can wait a minute to be sent, or be told to come back later, so its grounds are checked again as it is sent. */
function onlyIf(session: RuleSession, confirmation: TimedConfirmation, cacheAgrees: () => boolean): () => void {
  return () => {
    if (isOld(confirmation) || session.outdated || !cacheAgrees()) throw OVERTAKEN;
  };
}

function isOld({ goodUntil }: TimedConfirmation): boolean {
  return performance.now() > goodUntil;
}

/** Whether two versions of a target differ in nothing that its verdict depends on. */
function hasSameGrounds(rule: Rule, latest: KubeObject, cached: KubeObject): boolean {
  const grounds = (target: KubeObject) => [
    target.metadata.uid,
    isOrphaning(target),
    isReleased(rule, target),
    annotationNames(rule, target, CASCADE),
    [rule.finalizer, rule.mark].some((finalizer) => hasFinalizer(target, finalizer)),
  ];
  return (
    latest === cached || (isDeepStrictEqual(grounds(latest), grounds(cached)) && hasSameValues(rule, latest, cached))
  );
}
