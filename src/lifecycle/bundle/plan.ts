import { hasStatus } from "../../kube/errors.ts";
import { isCrd, isNamespace } from "../../model/kinds.ts";
import { identify, refOf } from "../../model/object.ts";
import { applyWave } from "./apply.ts";
import { MANAGER } from "./applyset.ts";
import { changedFields } from "./compare.ts";
import { inParallel, refusalOf, type BundleItems, type ShippedItem, type SyncContext } from "./context.ts";
import { takeOverFields } from "./managers.ts";
import type { PruneVerdict } from "./prune/judge.ts";
import { explainWaiting } from "./prune/rules.ts";
import { kindsDefinedBy, type Shipped } from "./shipped.ts";
import type { Survey } from "./survey.ts";
import { judgeDropped, judgeShipped } from "./verdicts.ts";

export interface BundlePlan extends BundleItems {
  /** Absent if no dropped object is up for deletion. */
  prune?: PruneVerdict;
}

/** Judges every object, and tries each write as a dry run. Changes nothing. */
export async function planBundle(sync: SyncContext, bundle: readonly Shipped[], survey: Survey): Promise<BundlePlan> {
  const shipped = bundle
    .toSorted((a, b) => applyWave(a.ref) - applyWave(b.ref))
    .map((one): ShippedItem => {
      const live = survey.live.get(identify(one.ref));
      const object = live ? { ...one.ref, uid: live.metadata.uid } : one.ref;
      const mayAdopt = Boolean(sync.adopt) || survey.selected.has(identify(one.ref));
      return { ...one, live, entry: { object, ...judgeShipped(live, sync.id, mayAdopt) } };
    });

  // By uid, since two API groups can serve one object.
  const shippedUids = new Set(shipped.map(({ entry }) => entry.object.uid));
  const dropped = [...survey.live.keys()].sort().flatMap((identity) => {
    const live = survey.live.get(identity)!;
    const decision = !shippedUids.has(live.metadata.uid) && judgeDropped(live, sync.id, survey.selected.has(identity));
    return decision ? { live, entry: { object: refOf(live), ...decision } } : [];
  });

  await dryRunApplies(sync, shipped);
  await explainWaiting(sync, [...shipped, ...dropped]);
  for (const { entry } of shipped) {
    if (entry.status === "waiting") entry.reason += "; the first sync after it is gone brings it back";
  }
  if (!dropped.some(({ entry }) => entry.action === "delete")) return { shipped, dropped };
  // The analyses are loaded only now, so that a program that never prunes does not pay for them.
  const { previewPrune } = await import("./prune/preview.ts");
  return { shipped, dropped, prune: await previewPrune(sync, { shipped, dropped }) };
}

/** A refusal here stops nothing: the sync itself may bring what is missing, such as a role. */
async function dryRunApplies({ client, signal }: SyncContext, items: ShippedItem[]): Promise<void> {
  const { resources } = await client.discovery.catalog();
  const served = new Set(resources.map(({ apiVersion, kind }) => `${apiVersion}/${kind}`));
  const created = items.filter(({ entry, ref }) => entry.action === "create" && isNamespace(ref));
  const newNamespaces = new Set<string | undefined>(created.map(({ ref }) => ref.name));
  const redefined = new Set<string>();

  async function dryRun(item: ShippedItem): Promise<void> {
    const { entry, ref, manifest, live } = item;
    const kind = `${ref.apiVersion}/${ref.kind}`;
    if (entry.action === "none" || newNamespaces.has(ref.namespace) || !served.has(kind)) return;
    try {
      item.applied = await client.apply(manifest, { fieldManager: MANAGER, force: true, dryRun: true, signal });
    } catch (error) {
      const reason = refusalOf(error, ref);
      // A refusal by a schema that this sync replaces says nothing.
      if (!redefined.has(kind) || hasStatus(error, 401, 403)) Object.assign(entry, { status: "refused", reason });
    }
    if (!live || !item.applied) return;
    const takeover = takeOverFields(live, item);
    const changed = entry.action === "update" ? changedFields(live, item.applied) : [];
    const fields = [...(takeover?.removed ?? []), ...changed];
    if (fields.length > 0) entry.fields = fields;
    else if (entry.action === "update" && takeover) entry.fields = [".metadata.managedFields"];
    else if (entry.action === "update") {
      Object.assign(entry, { action: "none", status: "unchanged" });
      delete item.applied;
    }
  }

  const definitions = items.filter(({ ref }) => isCrd(ref));
  await inParallel(definitions, dryRun);
  for (const { manifest } of definitions.filter(({ entry }) => entry.action !== "none")) {
    for (const { apiVersion, kind } of kindsDefinedBy(manifest)) redefined.add(`${apiVersion}/${kind}`);
  }
  await inParallel(
    items.filter(({ ref }) => !isCrd(ref)),
    dryRun,
  );
}
