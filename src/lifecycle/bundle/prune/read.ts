import { redact } from "../../../kube/snapshot/redact.ts";
import { declaresFields, ruleNeeds } from "../../../kube/snapshot/rule-fields.ts";
import { takeSnapshot } from "../../../kube/snapshot/take.ts";
import { describe, groupKind, identify, refOf, type KubeObject, type Ref } from "../../../model/object.ts";
import type { Snapshot } from "../../../model/snapshot.ts";
import { bundleOf } from "../applyset.ts";
import type { BundleItems, DroppedItem, ShippedItem, SyncContext } from "../context.ts";
import { clusterChanged } from "../report.ts";

/**
 * A snapshot of all that deleting `targets` can reach, as it is once everything is applied. It has every shipped
 * object and every target, also where their kinds could not be listed.
 */
export async function readForPrune(sync: SyncContext, items: BundleItems, targets: DroppedItem[]): Promise<Snapshot> {
  const focus = targets.map(({ live }) => refOf(live));
  const snapshot = await takeSnapshot(sync.client, {
    focus: [...focus, ...ownersNear(focus, items)],
    profiles: sync.loadedProfiles,
    signal: sync.signal,
  });
  const { fields } = ruleNeeds(snapshot.objects.filter(declaresFields));
  const objects = new Map(snapshot.objects.map((object) => [identify(object), object]));
  // This snapshot is never saved, so the whole spec may stand in for the fields that profiles read.
  const put = (object: KubeObject) =>
    objects.set(identify(object), redact(object, [fields.get(groupKind(object)), { spec: "all" }]));

  for (const item of items.shipped) {
    const isStillToApply = item.applied && item.entry.status !== "done";
    if (isStillToApply || !objects.has(identify(item.ref))) put(onceApplied(item));
  }
  for (const { live } of targets) {
    const found = objects.get(identify(live));
    if (!found) put(live);
    else if (found.metadata.uid !== live.metadata.uid || bundleOf(found) !== bundleOf(live))
      throw clusterChanged(describe(live));
  }
  return { ...snapshot, objects: [...objects.values()] };
}

/** No server has checked a manifest that had no dry run, so only its name and labels are used. */
function onceApplied({ ref, manifest, live, applied }: ShippedItem): KubeObject {
  const { apiVersion, kind, namespace, name } = ref;
  const metadata = { namespace, name, labels: manifest.metadata?.labels, uid: identify(ref), resourceVersion: "" };
  return applied ?? live ?? { apiVersion, kind, metadata };
}

/** The owners of members in the targets' namespaces. A snapshot gets what it is asked for, even if it may not list it. */
function ownersNear(targets: readonly Ref[], { shipped, dropped }: BundleItems): Ref[] {
  const namespaces = new Set(targets.flatMap(({ namespace }) => namespace ?? []));
  return [...shipped, ...dropped].flatMap(({ live }) => {
    const { namespace = "", ownerReferences = [] } = live?.metadata ?? {};
    if (!namespaces.has(namespace)) return [];
    return ownerReferences.map(({ apiVersion, kind, name }) => ({ apiVersion, kind, namespace, name }));
  });
}
