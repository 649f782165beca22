import type { PlanReport } from "../../../analysis/plan/index.ts";
import type { UsersByUid } from "../../../change/delete/scope.ts";
import { describeSchedule, schedule, type DeleteSchedule } from "../../../change/delete/schedule.ts";
import { readUsers } from "../../../change/delete/users.ts";
import { volumesToRetain, withRetained, type PlanVerdict } from "../../../change/index.ts";
import { Graph } from "../../../model/graph.ts";
import { groupOf, identify, type KubeObject, type Ref } from "../../../model/object.ts";
import type { Probe } from "../../../model/snapshot.ts";
import { isVolume } from "../../../model/volumes.ts";
import { controllingOwner } from "../../../model/workloads.ts";
import { noteUnread, type BundleItems, type DroppedItem, type SyncContext } from "../context.ts";
import { findHolds } from "./holds.ts";
import { readForPrune } from "./read.ts";

/** What deleting the dropped objects that need not be held would do, and in which order. */
export interface PruneVerdict extends PlanVerdict {
  waves: DeleteSchedule["waves"];
  /** The dropped objects that must stay, each with the reason. */
  held: Map<DroppedItem, string>;
  /** The dropped objects that the server is sure to refuse to delete, each with the reason. */
  refused: Map<DroppedItem, string>;
  /** The volumes to set to `Retain` first. The report assumes that they are. */
  retain: KubeObject[];
}

interface JudgeOptions {
  /** The dry runs that the server accepted. */
  probes: Probe[];
  /** The uids of the objects that this sync has waited for in vain. */
  overdue?: ReadonlySet<string>;
}

/** Reads the cluster, and judges the deletion of `candidates` as the `delete` command would. Changes nothing. */
export async function judgePrune(
  sync: SyncContext,
  items: BundleItems,
  candidates: DroppedItem[],
  { probes, overdue = new Set() }: JudgeOptions,
): Promise<PruneVerdict> {
  const snapshot = { ...(await readForPrune(sync, items, candidates)), probes };
  // The next sync would put the reclaim policy of a shipped volume back, and the released volume would then be destroyed.
  const shipped = new Set(items.shipped.map(({ ref }) => identify(ref)));
  const isRetainable = (object: KubeObject) => isVolume(object) && !shipped.has(identify(object));
  const graph = new Graph(
    sync.retainVolumes ? withRetained(snapshot, snapshot.objects.filter(isRetainable)) : snapshot,
  );
  const held = findHolds({
    sync,
    items,
    candidates,
    overdue,
    graph,
    planFor: (refs) => planDeletion(graph, refs).report,
  });
  const targets = candidates.filter((item) => !held.has(item));
  const refs = targets.map(({ entry }) => entry.object);

  let { ordered, report } = planDeletion(graph, refs);
  const { users, unread } = await readUsers(sync.client, ordered.scope);
  if (users.size > 0) ({ ordered, report } = planDeletion(graph, refs, users));
  report.broken = report.broken.filter(isNotReplacedBy(items, graph));
  noteUnread(sync, [...report.unread, ...unread]);

  const refusedUids = new Set([...ordered.scope.refused.keys()].map(({ metadata }) => metadata.uid));
  const reasons = new Map(report.refused.map(({ object, reason }) => [object.uid, reason]));
  const refused = targets.filter(({ live }) => refusedUids.has(live.metadata.uid));
  const actual = sync.retainVolumes ? new Graph(snapshot) : undefined;
  return {
    graph,
    report,
    waves: ordered.waves.slice(0, refused.length > 0 ? -1 : undefined),
    held,
    refused: new Map(refused.map((item) => [item, reasons.get(item.live.metadata.uid) ?? "it would be refused"])),
    retain: actual ? volumesToRetain(actual, planDeletion(actual, refs).report).filter(isRetainable) : [],
  };
}

/** The plan of `delete`, and also what an object that has to wait will take when its wait ends. */
export function planDeletion(graph: Graph, targets: readonly Ref[], users?: UsersByUid) {
  const ordered = schedule(graph, targets, "Carried", users);
  const { waves: _waves, cured: _cured, ...described } = describeSchedule(ordered);
  const report: PlanReport = {
    ...described,
    deleted: [...described.deleted, ...described.afterRelease],
    notes: described.notes.filter((note) => !note.includes("--probe")),
  };
  return { ordered, report };
}

/** The old pods of a workload that this sync updates are replaced, so only the workload's new template can break. */
function isNotReplacedBy({ shipped }: BundleItems, graph: Graph): (entry: { object: Ref }) => boolean {
  const workloads = shipped.filter(({ ref, entry }) => groupOf(ref.apiVersion) === "apps" && entry.action !== "none");
  const updated = new Set(workloads.map(({ ref }) => identify(ref)));
  const ownerOf = (object?: KubeObject) => object && controllingOwner(graph, object);
  return ({ object }) => {
    const owner = ownerOf(graph.find(object));
    return ![owner, ownerOf(owner)].some((one) => one && updated.has(identify(one)));
  };
}
