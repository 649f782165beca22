import type { Client } from "../../kube/client.ts";
import { hasStatus } from "../../kube/errors.ts";
import { LastritesError } from "../../model/errors.ts";
import { isNamespace, NAMESPACE } from "../../model/kinds.ts";
import { describe, identify, isTerminating, type KubeObject } from "../../model/object.ts";
import { sample } from "../../model/words.ts";
import { applyAll } from "./apply.ts";
import { idOf, inventoryOf, isMember, parentOf, union } from "./applyset.ts";
import { isAsJudged } from "./compare.ts";
import type { Sync } from "./context.ts";
import { makePlan, type Plan } from "./plan.ts";
import { pruneAll } from "./prune.ts";
import { ParentRecord } from "./record.ts";
import { BundleError, clusterChanged, type BundleReport } from "./report.ts";
import type { BundleInput, Shipped } from "./shipped.ts";
import { resolveInputs, survey, type Survey } from "./survey.ts";

export interface BundleOptions {
  /** Also names the Secret that records the bundle. `configmap/NAME` records it in a ConfigMap. */
  name: string;
  /** All that the bundle ships: objects, or what `readManifests` gives. */
  manifests: readonly BundleInput[];
  /** Of the record, and of objects that name none. It is part of the bundle's identity. Default: the client's. */
  namespace?: string;
  /** Only make the plan. */
  dryRun?: boolean;
  /** Accept no manifests, which deletes every member. Default: false, since that is usually a failed render. */
  allowEmpty?: boolean;
  /** Take over existing objects that have the name of a shipped one. Default: false, and they are a conflict. */
  adopt?: boolean;
  /** How long to wait for a deleted object to go before it is reported as `waiting`. Default: 30,000. */
  timeoutMs?: number;
  /** Sees the plan before anything is written. Unless it answers true, the plan is the result. */
  confirm?: (plan: BundleReport) => boolean | Promise<boolean>;
  signal?: AbortSignal;
}

/**
 * Applies a bundle, and deletes what an earlier sync of it applied and it no longer ships.
 *
 * - Nothing is deleted until everything is applied, and nothing but the bundle's own objects.
 * - It acts on its plan or does less, and rejects with `ClusterChanged` if an object is no longer as it was judged.
 * - Stopped at any point, it leaves what the next sync needs to finish.
 *
 * A deletion that waits or is refused is in the report, and is no error. Once there is a plan, a failure is a
 * `BundleError`.
 */
export async function syncBundle(client: Client, options: BundleOptions): Promise<BundleReport> {
  const { name, manifests, namespace = client.namespace, adopt = false, timeoutMs = 30_000, signal } = options;
  const parent = parentOf(name, namespace);
  if (manifests.length === 0 && !options.allowEmpty) {
    const problem = `no objects were given, which would delete all of bundle ${name}: pass --allow-empty if that is meant`;
    throw new LastritesError("EmptyBundle", problem);
  }
  const sync: Sync = { client, parent, id: idOf(parent), adopt, timeoutMs, signal, unread: [] };
  const shipped = await resolveInputs(sync, manifests);
  const seen = await survey(sync, shipped);
  if (!seen.parent && !shipped.some((one) => isHome(sync, one))) await assertHomeExists(sync);
  const plan = await makePlan(sync, shipped, seen);
  const objects = [...plan.applies, ...plan.drops].map(({ entry }) => entry);
  const report = (dryRun: boolean) => structuredClone({ parent, dryRun, objects, unread: sync.unread });

  const taken = objects.filter(({ status }) => status === "conflict").map(({ object }) => describe(object));
  if (taken.length > 0) {
    const problem = `nothing was changed: bundle ${name} does not own ${sample(taken)}. Pass --adopt to take over`;
    throw new BundleError("BundleConflict", problem, report(true));
  }
  if (options.dryRun || (options.confirm && (await options.confirm(report(true))) !== true)) return report(true);
  try {
    // A person may have taken minutes to answer. Better to stop now than halfway.
    if (options.confirm && hasWork(plan)) assertUnchanged(plan, await survey(sync, shipped));
    await carryOut(sync, plan, seen);
  } catch (error) {
    const cause: unknown = signal?.aborted ? signal.reason : error;
    throw cause instanceof LastritesError
      ? new BundleError(cause.code, cause.message, report(false), { cause })
      : cause;
  }
  return report(false);
}

async function carryOut(sync: Sync, plan: Plan, { parent, recorded, blind }: Survey): Promise<void> {
  const record = new ParentRecord(sync, parent, recorded);
  const remaining = () => {
    const left = plan.drops.filter(({ entry, live }) => entry.status !== "done" && isMember(live, sync.id));
    const refs = [...plan.applies, ...left].map(({ entry }) => entry.object);
    return union(inventoryOf(sync.parent, refs), blind);
  };
  if (hasWork(plan)) {
    // The one member that comes before the record is the Namespace that the record lives in. No sync deletes that.
    const home = plan.applies.filter(({ entry, shipped }) => entry.action === "create" && isHome(sync, shipped));
    await applyAll(sync, home);
    await record.widen(remaining());
    try {
      await applyAll(sync, plan.applies);
    } catch (error) {
      await record.assertSole().catch(() => {});
      throw error;
    }
    await pruneAll(sync, plan, () => record.assertSole());
    await record.assertSole();
  }
  await record.narrow(remaining());
  const failed = plan.drops.filter(({ entry }) => entry.status === "failed").map(({ live }) => describe(live));
  if (failed.length > 0) throw new LastritesError("DeleteFailed", `could not delete ${sample(failed)}`);
}

function hasWork({ applies, drops }: Plan): boolean {
  return [...applies, ...drops].some(({ entry }) => entry.action !== "none");
}

function isHome({ parent }: Sync, { ref }: Shipped): boolean {
  return isNamespace(ref) && ref.name === parent.namespace;
}

async function assertHomeExists({ client, parent, signal }: Sync): Promise<void> {
  const home = await client.get({ ...NAMESPACE, name: parent.namespace }, { signal }).catch((error: unknown) => {
    // Many may work in a namespace who may not read it.
    if (hasStatus(error, 403)) return true;
    throw error;
  });
  if (home) return;
  const problem = `there is no namespace ${parent.namespace} to record the bundle in: create it, or ship it in the bundle`;
  throw new LastritesError("NamespaceMissing", problem);
}

/** Only what is to be written counts: the rest may come and go with its controllers. */
function assertUnchanged({ applies, drops }: Plan, now: Survey): void {
  for (const { entry, live } of [...applies, ...drops]) {
    const isWritten = entry.action !== "none";
    const latest = now.live.get(identify(entry.object));
    // A shipped object that has since been deleted may be the replacement for one that is about to be.
    const changed = isWritten ? !isAsJudged(live, latest) : entry.status === "unchanged" && !isStillLive(live, latest);
    if (changed) throw clusterChanged(describe(entry.object));
  }
}

function isStillLive(before: KubeObject | undefined, after: KubeObject | undefined): boolean {
  return after !== undefined && after.metadata.uid === before?.metadata.uid && !isTerminating(after);
}
