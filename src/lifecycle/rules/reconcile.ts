import { isDeepStrictEqual } from "node:util";
import pLimit from "p-limit";
import { editFinalizers, type FinalizerEdit } from "../../kube/finalizers.ts";
import { LastritesError, messageOf } from "../../model/errors.ts";
import { isOrphaning, propagationFor, RELEASE } from "../../model/marks.ts";
import { describe, groupKind, hasFinalizer, isTerminating, type KubeObject } from "../../model/object.ts";
import { finalizersOwned, isReleased } from "../../model/rules/coverage.ts";
import { isWantedByAnother } from "../../model/rules/dependents.ts";
import { guard } from "../../model/rules/guard.ts";
import { judge, unknown, type Hold } from "../../model/rules/judge.ts";
import type { Rule } from "../../model/rules/rule.ts";
import { valuesAt } from "../../model/path.ts";
import { Unknown } from "../../model/rules/view.ts";
import type { Logger } from "../../runtime/logger.ts";
import type { Cluster } from "../../runtime/runtime.ts";
import type { RuleCache } from "./cache.ts";
import type { Confirmation } from "./confirm.ts";
import type { Ledger } from "./ledger.ts";

export interface Work extends Pick<Cluster, "client" | "events"> {
  cache: RuleCache;
  ledger: Ledger;
  logger: Logger;
  signal: AbortSignal;
  /** Undefined when the rule turns out to have changed. */
  confirm(target: KubeObject): Promise<Confirmation | undefined>;
  /** Whether this is still the rule's latest version. */
  isCurrent(): boolean;
  /** Whether it is on record that objects in this scope may carry the finalizer. */
  mayAdd(): boolean;
  /** Why Cascade may not delete yet, if it may not. */
  deletionBar(): unknown;
  /** The version of each target that we last wrote over, until the cache has moved past it. */
  superseded: Map<string, string>;
}

/** When the server knows more than the cache, an event is due. This is for one that a new list swallows. */
const RECHECK_MS = 5000;
const BLOCKERS_COUNTED = 100;
const DELETES_AT_ONCE = 16;
const OVERTAKEN = new LastritesError("Overtaken", "the write was not sent, and its target is judged again");

type Again = number | undefined;

/** Brings one object of the target's kind in line with the rule. The cache may hold; only a confirmation lets go. */
export function reconcile(work: Work, key: string): Promise<Again> | undefined {
  const target = work.cache.targetObjects.objects.get(key);
  if (target && isTerminating(target)) return finish(work, key, target);
  work.ledger.clear(key);
  return target && protect(work, key, target);
}

async function protect(work: Work, key: string, target: KubeObject): Promise<Again> {
  const { cache, client } = work;
  const { rule } = cache;
  const cached = guard(rule, target, cache, client.fieldManager);
  // While the dependents are first being listed, "unknown" would mark every target only to unmark it.
  const add = cached.doubt && cache.pending ? cached.add.filter((name) => name !== rule.mark) : cached.add;
  if (add.length > 0) return work.mayAdd() ? write(work, key, target, { add }) : undefined;
  if (cached.remove.length === 0) return undefined;

  const confirmation = await work.confirm(target);
  if (!confirmation || isOld(confirmation)) return confirmation ? 0 : RECHECK_MS;
  const { remove, doubt } = guard(rule, target, confirmation.view, client.fieldManager);
  if (doubt && confirmation.failure) throw confirmation.failure;
  if (!isDeepStrictEqual(remove, cached.remove)) return RECHECK_MS;
  const agrees = () => isDeepStrictEqual(guard(rule, target, cache, client.fieldManager).remove, remove);
  // A target that has begun to terminate since it was judged must keep the finalizer, and be seen through.
  const exact = remove.includes(rule.finalizer) || rule.targetPaths.length > 0;
  return write(work, key, target, { remove, exact, beforeSend: onlyIf(work, confirmation, agrees) });
}

async function finish(work: Work, key: string, target: KubeObject): Promise<Again> {
  const { cache, ledger, client } = work;
  const { rule } = cache;
  const hold = (verdict: Hold, again?: number) => {
    if (!cache.pending) ledger.hold(key, target, verdict);
    return again;
  };
  const owned = finalizersOwned(rule, target, cache, client.fieldManager);
  if (owned instanceof Unknown) return hold(unknown(owned));
  if (owned.length === 0) {
    ledger.clear(key);
    return undefined;
  }

  let verdict = judge(rule, target, cache, BLOCKERS_COUNTED);
  if (verdict.holds && verdict.doomed.length === 0) return hold(verdict);
  try {
    if (!verdict.holds && verdict.because === "annotation") {
      const message = `DeletionRule ${rule.name} let go without cleanup, as the annotation ${RELEASE} asks`;
      work.logger.warn({ rule: rule.name, object: describe(target) }, message);
      await work.events.record(target, { type: "Warning", reason: "ReleasedWithoutCleanup", message });
      return await write(work, key, target, { remove: owned, exact: true });
    }

    const confirmation = await work.confirm(target);
    if (!confirmation || isOld(confirmation)) return confirmation ? 0 : RECHECK_MS;
    const latest = confirmation.latest(target);
    if (latest instanceof Unknown) throw confirmation.failure;
    if (!latest || !isSameCase(rule, latest, target)) return RECHECK_MS;
    verdict = judge(rule, target, confirmation.view, BLOCKERS_COUNTED);
    if (verdict.holds) {
      if (verdict.reason === "Unknown" && confirmation.failure) throw confirmation.failure;
      if (verdict.doomed.length === 0) return hold(verdict, RECHECK_MS);
      const bar = work.deletionBar();
      if (bar) return hold(unknown(new Unknown(bar), verdict.blockers));
      hold(verdict);
      return await cascade(work, key, verdict.doomed, confirmation);
    }

    // The cache may have heard of a dependent since the read, which is as late as anyone can know.
    const late = judge(rule, target, cache, BLOCKERS_COUNTED);
    if (!work.isCurrent()) return 0;
    if (late.holds) return hold(late, RECHECK_MS);
    const exact = rule.targetPaths.length > 0 || (verdict.because === "orphaned" && !cache.wasOrphaning(target));
    const beforeSend = onlyIf(work, confirmation, () => !judge(rule, target, cache, 1).holds);
    return await write(work, key, target, { remove: owned, exact, beforeSend });
  } catch (error) {
    if (!work.signal.aborted)
      hold({ ...unknown(new Unknown(error)), message: `is held by a failure: ${messageOf(error)}` });
    throw error;
  }
}

async function cascade(work: Work, key: string, doomed: KubeObject[], confirmation: Confirmation): Promise<Again> {
  const { cache, client, signal } = work;
  let failure: unknown;
  let again = RECHECK_MS;
  await pLimit(DELETES_AT_ONCE).map(doomed, async (dependent) => {
    const target = cache.targetObjects.objects.get(key);
    if (target && isSharedNow(cache, dependent, target)) return;
    // A long cascade stops for what happens meanwhile: a suspension, an orphan or release annotation, a pause.
    const beforeSend = onlyIf(work, confirmation, () => {
      const now = cache.targetObjects.objects.get(key);
      return !!now && !isOrphaning(now) && !isReleased(cache.rule, now) && !isSharedNow(cache, dependent, now);
    });
    if (!target || signal.aborted) return void (again = 0);
    try {
      beforeSend();
      const outcome = await client.delete(dependent, { propagation: propagationFor(dependent), signal, beforeSend });
      if (outcome === "accepted") {
        work.logger.info(
          { rule: cache.rule.name, object: describe(dependent), target: describe(target) },
          "deleted a dependent",
        );
      }
    } catch (error) {
      if (error === OVERTAKEN) return void (again = 0);
      const code = error instanceof LastritesError ? error.code : "DeleteFailed";
      failure ??= new LastritesError(code, `cannot delete ${describe(dependent)}: ${messageOf(error)}`, {
        cause: error,
      });
    }
  });
  if (failure) throw failure;
  return again;
}

/** Whether the cache has heard of a target that began to share this dependent after the read. */
function isSharedNow(cache: RuleCache, dependent: KubeObject, target: KubeObject): boolean {
  const { rule } = cache;
  const entries = rule.entries.filter((one) => one.onDelete === "Cascade" && groupKind(one) === groupKind(dependent));
  return entries.every(({ shared }) => shared) && isWantedByAnother(rule, dependent, target, cache) === true;
}

async function write(work: Work, key: string, target: KubeObject, edit: FinalizerEdit): Promise<Again> {
  const { add, remove } = edit;
  let outcome;
  try {
    ({ outcome } = await editFinalizers(work.client, target, { ...edit, signal: work.signal }));
  } catch (error) {
    if (error === OVERTAKEN) return 0;
    throw error;
  }
  // Whatever the outcome, the server is past this version, so an event is on its way unless it has come already.
  if (work.cache.targetObjects.objects.get(key) === target) work.superseded.set(key, target.metadata.resourceVersion);
  if (outcome === "changed") return undefined;
  work.ledger.clear(key);
  if (outcome === "written")
    work.logger.debug({ rule: work.cache.rule.name, object: describe(target), add, remove }, "wrote finalizers");
  return undefined;
}

/** A write can wait a minute for its turn, or be told to come back later, so its grounds are checked as it leaves. */
function onlyIf(work: Work, confirmation: Confirmation, cacheAgrees: () => boolean): () => void {
  return () => {
    if (isOld(confirmation) || !work.isCurrent() || !cacheAgrees()) throw OVERTAKEN;
  };
}

function isOld({ goodUntil }: Confirmation): boolean {
  return performance.now() > goodUntil;
}

/** Whether two versions of a target differ in nothing that its verdict rests on. */
function isSameCase(rule: Rule, latest: KubeObject, cached: KubeObject): boolean {
  const grounds = (target: KubeObject) => [
    target.metadata.uid,
    isOrphaning(target),
    isReleased(rule, target),
    [rule.finalizer, rule.mark].some((finalizer) => hasFinalizer(target, finalizer)),
    rule.targetPaths.map((path) => valuesAt(target, path)),
  ];
  return latest === cached || isDeepStrictEqual(grounds(latest), grounds(cached));
}
