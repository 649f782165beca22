// What a sync would prune, judged on a snapshot alone, with no dry runs and so with no right to write.
import { deletes, DROPPED, mayDelete, spares, type Treatment } from "../../../graph/tool-run.ts";
import type { PlanReport } from "../../../analysis/plan/index.ts";
import type { Graph } from "../../../model/graph.ts";
import { identify, refOf, type KubeObject, type Ref } from "../../../model/object.ts";
import { idOf, PART_OF, type Parent } from "../applyset.ts";
import type { BundleItems, DroppedItem } from "../context.ts";
import { judgeDropped } from "../verdicts.ts";
import { findHolds } from "./holds.ts";
import { planDeletion } from "./judge.ts";

export function labelledAsPartOf(graph: Graph, parent: Parent): KubeObject[] {
  const id = idOf(parent);
  return graph.snapshot.objects.filter(({ metadata }) => metadata.labels?.[PART_OF] === id);
}

/** `graph` has the shipped objects applied. */
export function pruneOfBundle(graph: Graph, parent: Parent, shipped: readonly Ref[]) {
  const id = idOf(parent);
  const staying = new Set(shipped.map(identify));
  const dropped = labelledAsPartOf(graph, parent).flatMap((live): DroppedItem | never[] => {
    const decision = staying.has(identify(live)) ? undefined : judgeDropped(live, id);
    return decision ? { live, entry: { object: refOf(live), ...decision } } : [];
  });
  const items: BundleItems = {
    dropped,
    shipped: shipped.map((ref) => ({
      ref,
      manifest: { ...ref },
      origin: "",
      entry: { object: ref, action: "update", status: "planned" },
    })),
  };
  const planFor = (targets: readonly Ref[]): PlanReport => planDeletion(graph, targets).report;
  const candidates = dropped.filter(({ entry }) => entry.action === "delete");
  const held = findHolds({ sync: { id, parent }, items, candidates, overdue: new Set(), graph, planFor });

  const treatments = dropped.flatMap((item): Treatment | never[] => {
    const { live, entry } = item;
    if (held.has(item)) return spares(live, `sync holds it back: ${held.get(item)}`);
    if (entry.action === "delete") return deletes(live, DROPPED);
    // A snapshot does not show whether the bundle itself shipped that ownerReference, in which case sync deletes it.
    if (entry.reason?.endsWith("now controls it")) return mayDelete(live, entry.reason);
    return entry.status === "kept" ? spares(live, entry.reason!) : [];
  });
  return { run: { treatments, policy: "Background" as const, unseen: [], notes: [] }, planFor };
}
