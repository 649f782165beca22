import { failedConditions } from "../../change/fail-on.ts";
import type { Client } from "../../kube/client.ts";
import { hasStatus } from "../../kube/errors.ts";
import { readProfiles } from "../../kube/manifests/profiles.ts";
import { LastritesError } from "../../model/errors.ts";
import { isNamespace, NAMESPACE } from "../../model/kinds.ts";
import { describe, identify, isTerminating, refOf, type KubeObject } from "../../model/object.ts";
import { MAX_DELAY_MS } from "../../model/options.ts";
import { count, sample } from "../../model/words.ts";
import { applyAll } from "./apply.ts";
import { bundleOf, idOf, memberScopeOf, parentOf, mergeMemberScopes } from "./applyset.ts";
import { isAsJudged } from "./compare.ts";
import type { BundleItems, SyncContext } from "./context.ts";
import { checkBundleOptions, type BundleOptions } from "./options.ts";
import { planBundle, type BundlePlan } from "./plan.ts";
import { BundleRecord } from "./record.ts";
import { BundleError, clusterChanged, type BundleReport } from "./report.ts";
import { emptyFilesIn, type Shipped } from "./shipped.ts";
import { resolveManifests, survey, type Survey } from "./survey.ts";

/**
 * Applies a bundle, and deletes what an earlier sync of it applied and it no longer ships.
 *
 * - Nothing is deleted until everything is applied, and no deletion takes an object that is shipped or kept.
 * - It acts on its plan or does less, and rejects with `ClusterChanged` if it would have to do more.
 * - Stopped at any point, it leaves what the next sync needs to finish.
 *
 * A deletion that waits, is held or is refused is in the report, and is no error. Once there is a plan, a failure is a
 * `BundleError`.
 */
export async function syncBundle(client: Client, options: BundleOptions): Promise<BundleReport> {
  checkBundleOptions(options);
  const { name, manifests, namespace = client.namespace, signal } = options;
  const parent = parentOf(name, namespace);
  if (manifests.length === 0 && !options.allowEmpty) {
    const problem = `no objects were given, which would delete all of bundle ${name}: pass --allow-empty if that is meant`;
    throw new LastritesError("EmptyBundle", problem);
  }
  // A timer fires at once if its delay is too long for it.
  const timeoutMs = Math.min(options.timeoutMs ?? 30_000, MAX_DELAY_MS);
  const loadedProfiles = await readProfiles(options.profiles ?? []);
  const sync: SyncContext = { ...options, client, parent, id: idOf(parent), timeoutMs, loadedProfiles, unread: [] };
  const shipped = await resolveManifests(sync);
  const seen = await survey(sync, shipped);
  if (!seen.parent && !shipped.some((one) => isHomeNamespace(sync, one))) await assertHomeNamespaceExists(sync);
  const plan = await planBundle(sync, shipped, seen);
  const report = (dryRun: boolean) => reportOn(sync, plan, dryRun);

  assertMayStart(sync, report(true));
  if (options.dryRun || (options.confirm && (await options.confirm(report(true))) !== true)) return report(true);
  try {
    // A person may have taken minutes to answer, and it is better to stop now than halfway.
    if (options.confirm && hasWork(plan)) assertUnchanged(plan, seen, await survey(sync, shipped));
    await carryOut(sync, plan, seen);
  } catch (error) {
    const cause: unknown = signal?.aborted ? signal.reason : error;
    throw cause instanceof LastritesError
      ? new BundleError(cause.code, cause.message, report(false), { cause })
      : cause;
  }
  return report(false);
}

function reportOn({ parent, unread }: SyncContext, { shipped, dropped, prune }: BundlePlan, dryRun: boolean) {
  // A member that another object now controls is not kept if it goes with that object.
  const taken = new Set(prune?.report.deleted.map(({ object }) => object.uid));
  const listed = dropped.filter(({ entry }) => entry.status !== "kept" || !taken.has(entry.object.uid));
  const objects = [...shipped, ...listed].map(({ entry }) => entry);
  const retains = prune?.retain.length ? { retains: prune.retain.map(refOf) } : {};
  return structuredClone<BundleReport>({ parent, dryRun, objects, ...prune?.report, ...retains, unread });
}

/** Throws for a plan that must not be carried out, in a dry run too. */
function assertMayStart(sync: SyncContext, plan: BundleReport): void {
  const { name, manifests, allowEmpty, maxDeletes = Infinity, failOn } = sync;
  const stop = (code: string, problem: string) => new BundleError(code, `nothing was changed: ${problem}`, plan);
  const conflicts = plan.objects.filter(({ status }) => status === "conflict").map(({ object }) => describe(object));
  if (conflicts.length > 0) {
    throw stop("BundleConflict", `bundle ${name} does not own ${sample(conflicts)}. Pass --adopt to take over`);
  }
  const deletes = plan.objects.filter(({ action }) => action === "delete").map(({ object }) => describe(object));
  const empty = allowEmpty ? [] : emptyFilesIn(manifests);
  if (empty.length > 0 && deletes.length > 0) {
    const problem = `no objects came from ${sample(empty)}, and this would delete ${sample(deletes)}`;
    throw stop("EmptyBundle", `${problem}. Pass --allow-empty if that is meant`);
  }
  if (deletes.length > maxDeletes) {
    const problem = `this would delete ${count(deletes.length, "object")}, and --max-deletes allows ${maxDeletes}`;
    throw stop("TooManyDeletes", `${problem}. Check that the manifests are complete`);
  }
  const isKept = plan.objects.some(({ status }) => status === "kept");
  const failedOn = failedConditions(isKept ? { ...plan, kept: [true] } : plan, failOn);
  if (failedOn.length > 0) {
    plan.failedOn = failedOn;
    throw stop("PlanRejected", `the plan fails --fail-on ${failedOn.join(",")}`);
  }
}

async function carryOut(sync: SyncContext, plan: BundlePlan, { parent, recorded, unlisted }: Survey): Promise<void> {
  const record = new BundleRecord(sync, parent, recorded);
  const remaining = () => {
    const left = plan.dropped.filter(({ entry, live }) => entry.status !== "done" && bundleOf(live) === sync.id);
    const refs = [...plan.shipped, ...left].map(({ entry }) => entry.object);
    return mergeMemberScopes(memberScopeOf(sync.parent, refs), unlisted);
  };
  if (!hasWork(plan)) return record.narrow(remaining()).then(() => record.noteCheck());

  // The Namespace that the record lives in has to be created before the record. No sync deletes that Namespace.
  const home = plan.shipped.filter((item) => item.entry.action === "create" && isHomeNamespace(sync, item));
  await applyAll(sync, home);
  await record.widen(remaining());
  const assertLatest = () => record.assertLatest();
  try {
    await applyAll(sync, plan.shipped, assertLatest);
    if (plan.prune) {
      const { runPrune } = await import("./prune/run.ts");
      await runPrune(sync, plan, plan.prune, assertLatest);
    }
  } catch (error) {
    // A later sync may have removed kinds from the record that this one has created since.
    if (!sync.signal?.aborted) await record.assertOnlyWriter().catch(() => {});
    throw error;
  }
  await record.assertOnlyWriter();
  await record.narrow(remaining());
  const failed = plan.dropped.filter(({ entry }) => entry.status === "failed").map(({ live }) => describe(live));
  if (failed.length > 0) throw new LastritesError("DeleteFailed", `could not delete ${sample(failed)}`);
}

function hasWork({ shipped, dropped }: BundleItems): boolean {
  return [...shipped, ...dropped].some(({ entry }) => entry.action !== "none");
}

/** Whether this is the Namespace that the record lives in. */
function isHomeNamespace({ parent }: SyncContext, { ref }: Shipped): boolean {
  return isNamespace(ref) && ref.name === parent.namespace;
}

async function assertHomeNamespaceExists({ client, parent, signal }: SyncContext): Promise<void> {
  const home = await client.get({ ...NAMESPACE, name: parent.namespace }, { signal }).catch((error: unknown) => {
    // Many users may work in a namespace and may not read the Namespace object.
    if (hasStatus(error, 403)) return true;
    throw error;
  });
  if (home) return;
  const problem = `there is no namespace ${parent.namespace} to record the bundle in: create it, or ship it in the bundle`;
  throw new LastritesError("NamespaceMissing", problem);
}

/** Throws if an object that is to be written has changed. Controllers may change the other objects freely. */
function assertUnchanged({ shipped, dropped }: BundleItems, before: Survey, now: Survey): void {
  for (const { entry, live } of [...shipped, ...dropped]) {
    const identity = identify(entry.object);
    const latest = now.live.get(identity);
    const isSame = isAsJudged(live, latest) && before.selected.has(identity) === now.selected.has(identity);
    // An unchanged object may be the replacement for one that is about to be deleted, so it must still exist.
    const changed = entry.action === "none" ? entry.status === "unchanged" && !isStillLive(live, latest) : !isSame;
    if (changed) throw clusterChanged(describe(entry.object));
  }
}

function isStillLive(before: KubeObject | undefined, after: KubeObject | undefined): boolean {
  return after !== undefined && after.metadata.uid === before?.metadata.uid && !isTerminating(after);
}
