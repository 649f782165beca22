import { setTimeout as sleep } from "node:timers/promises";
import { LastritesError } from "../../model/errors.ts";
import { groupBy } from "../../model/graph.ts";
import { isAutoCreated, isBuiltIn, isContainer } from "../../model/kinds.ts";
import { describe, describeSome, groupKind, groupOf, type Kind, type KubeObject } from "../../model/object.ts";
import { sample } from "../../model/words.ts";
import { MANAGER } from "./applyset.ts";
import { isAsJudged } from "./compare.ts";
import { applyToVersion, inParallel, refusalOf, unlessChanged, type ShippedItem, type SyncContext } from "./context.ts";
import { takeOverFields } from "./managers.ts";
import { clusterChanged } from "./report.ts";
import { kindsDefinedBy } from "./shipped.ts";

/** With several API servers a CRD is established only after five seconds. */
const ESTABLISH_MS = 60_000;
const MAX_CONFLICTS = 10;

/** Kinds that other objects name, or that admission looks for when other objects are created. */
const APPLIED_EARLY = new Set([
  "ServiceAccount",
  "Secret",
  "ConfigMap",
  "LimitRange",
  "ResourceQuota",
  "Role.rbac.authorization.k8s.io",
  "ClusterRole.rbac.authorization.k8s.io",
  "PriorityClass.scheduling.k8s.io",
  "RuntimeClass.node.k8s.io",
  "StorageClass.storage.k8s.io",
  "IngressClass.networking.k8s.io",
  "DeletionRule.lastrites.dev",
]);

/** Kinds with a lower number are applied first. */
export function applyWave(kind: Kind): number {
  if (isContainer(kind)) return 0;
  if (APPLIED_EARLY.has(groupKind(kind))) return 1;
  // Until its server runs, a webhook or an APIService would make other writes fail.
  if (["admissionregistration.k8s.io", "apiregistration.k8s.io"].includes(groupOf(kind.apiVersion))) return 4;
  return isBuiltIn(kind) ? 2 : 3;
}

/**
 * Applies items that are sorted by wave. A wave with a failure is finished, so that all of its failures show, and no
 * later wave starts.
 */
export async function applyAll(sync: SyncContext, items: ShippedItem[], beforeWave?: () => Promise<void>) {
  const pending = items.filter(({ entry }) => entry.action !== "none" && entry.status !== "done");
  for (const wave of groupBy(pending, ({ ref }) => applyWave(ref)).values()) {
    await untilServed(sync, wave, items);
    await beforeWave?.();
    await inParallel(wave, (item) => applyOne(sync, item));
    const failed = wave.filter(({ entry }) => entry.status === "failed");
    const [first] = failed;
    if (!first) continue;
    const names = describeSome(failed.map(({ ref }) => ref));
    const detail = `${first.origin}: ${first.entry.reason}`;
    throw new LastritesError("ApplyFailed", `could not apply ${names}, so nothing was deleted\n${detail}`);
  }
}

async function applyOne(sync: SyncContext, item: ShippedItem): Promise<void> {
  const { entry, ref, live } = item;
  try {
    const stored = live ? await update(sync, item, live) : await create(sync, item);
    if (!stored) throw clusterChanged(describe(ref));
    entry.object = { ...ref, uid: stored.metadata.uid };
    if (entry.status === "refused") delete entry.reason;
    entry.status = "done";
  } catch (error) {
    Object.assign(entry, { status: "failed", reason: refusalOf(error, ref) });
  }
}

function create(sync: SyncContext, { ref, manifest }: ShippedItem): Promise<KubeObject | undefined> {
  // In a new namespace, Kubernetes may create the default ServiceAccount just before we do.
  if (isAutoCreated(ref))
    return sync.client.apply(manifest, { fieldManager: MANAGER, force: true, signal: sync.signal });
  return applyToVersion(sync, manifest, undefined);
}

/** Applies to the version that was judged, or to a newer version that differs in nothing that was judged. */
async function update(sync: SyncContext, item: ShippedItem, judged: KubeObject): Promise<KubeObject | undefined> {
  const { client, signal } = sync;
  let version: KubeObject | undefined = judged;
  for (let conflicts = 0; version && isAsJudged(judged, version) && conflicts < MAX_CONFLICTS; conflicts++) {
    const managedFields = takeOverFields(version, item)?.managedFields;
    const { uid, resourceVersion } = version.metadata;
    const merge = { metadata: { uid, resourceVersion, managedFields } };
    const ready = managedFields
      ? await client.patch(item.ref, { merge }, { metadataOnly: true, signal }).catch(unlessChanged)
      : version;
    const stored = ready && (await applyToVersion(sync, item.manifest, ready));
    if (stored) return stored;
    version = await client.get({ ...item.ref, apiVersion: judged.apiVersion }, { signal });
  }
  return undefined;
}

/** Waits for the kinds in this wave that the bundle's own CRDs define. */
async function untilServed({ client, signal }: SyncContext, wave: ShippedItem[], all: ShippedItem[]): Promise<void> {
  const name = ({ apiVersion, kind }: Kind) => `${kind} in ${apiVersion}`;
  const used = new Set(wave.map(({ ref }) => name(ref)));
  const awaited = all.flatMap(({ manifest }) => kindsDefinedBy(manifest).map(name)).filter((kind) => used.has(kind));
  for (const deadline = Date.now() + ESTABLISH_MS; awaited.length > 0; await sleep(100, undefined, { signal })) {
    const served = new Set((await client.discovery.refresh()).resources.map(name));
    const missing = awaited.filter((kind) => !served.has(kind));
    if (missing.length === 0) return;
    if (Date.now() < deadline) continue;
    const problem = `${sample(missing)} is still not served, so nothing was deleted: see the conditions of its CRD`;
    throw new LastritesError("ApplyFailed", problem);
  }
}
