// Which dropped objects a sync must leave alone, given what the plan says that deleting them would do. Pure.
import type { PlanReport } from "../../../analysis/plan/index.ts";
import { removerOf } from "../../../graph/finalizers.ts";
import { coverIn, protectionsIn } from "../../../graph/protection/index.ts";
import type { Graph } from "../../../model/graph.ts";
import { isContainer, isCrd } from "../../../model/kinds.ts";
import { ownKeepMark } from "../../../model/marks.ts";
import { describe, groupKind, groupOf, identify, isTerminating } from "../../../model/object.ts";
import type { KubeObject, Ref } from "../../../model/object.ts";
import { RBAC } from "../../../model/rbac.ts";
import { namedBy } from "../../../model/references.ts";
import { DELETION_RULE } from "../../../model/rules/spec.ts";
import { isClaim } from "../../../model/volumes.ts";
import { bundleOf } from "../applyset.ts";
import type { BundleItems, DroppedItem, SyncContext } from "../context.ts";
import { containerHolds } from "./containers.ts";
import { rulesGuarding } from "./rules.ts";

interface HoldInput {
  sync: Pick<SyncContext, "id" | "parent" | "retainVolumes">;
  items: BundleItems;
  /** The dropped objects that are up for deletion. */
  candidates: readonly DroppedItem[];
  /** The uids of the objects that this sync has waited for in vain. */
  overdue: ReadonlySet<string>;
  graph: Graph;
  planFor(this: void, targets: readonly Ref[]): PlanReport;
}

/** The uid of a candidate, and why it must stay. */
export type PruneHold = [uid: string | undefined, reason: string];

/** What one round of `findHolds` judges. */
export interface HoldRound extends HoldInput {
  /** The candidates that are not held so far, as the graph has them. */
  targets: KubeObject[];
  report: PlanReport;
  /** The uids of the dropped objects that are held, and of those whose deletion was refused or failed. */
  held: Set<string>;
  undeleted: Set<string>;
}

/** Holding one object can be a reason to hold another, such as its owner, so this plans again until nothing is new. */
export function findHolds(input: HoldInput): Map<DroppedItem, string> {
  const { items, candidates, graph, planFor } = input;
  const holds = new Map<DroppedItem, string>();
  const left = new Map<string | undefined, DroppedItem>(candidates.map((item) => [item.live.metadata.uid, item]));
  const uidsWith = (...statuses: string[]) => {
    const settled = items.dropped.filter(({ entry }) => !left.has(entry.object.uid) && statuses.includes(entry.status));
    return new Set([...settled, ...holds.keys()].map(({ live }) => live.metadata.uid));
  };
  for (let known = -1; known < holds.size && left.size > 0;) {
    known = holds.size;
    const refs = [...left.values()].map(({ entry }) => entry.object);
    const targets = refs.flatMap((ref) => graph.find(ref) ?? []);
    const [held, undeleted] = [uidsWith("held"), uidsWith("held", "refused", "failed")];
    const round = { ...input, targets, report: planFor(refs), held, undeleted };
    const found = [containerHolds, takingHolds, cleanupHolds, ruleHolds, protectionHolds].flatMap((find) =>
      find(round),
    );
    for (const [uid, reason] of found) {
      const item = left.get(uid);
      // A deletion that has begun cannot be held.
      if (!item || isTerminating(graph.find(item.entry.object) ?? item.live)) continue;
      holds.set(item, reason);
      left.delete(uid);
    }
  }
  return holds;
}

/** For each object that the plan deletes, by uid, the named object whose deletion takes it. */
export function namedTakers({ deleted }: Pick<PlanReport, "deleted">): Map<string | undefined, string | undefined> {
  const takers = new Map(deleted.map(({ object, via = object }) => [object.uid, via.uid]));
  for (const uid of takers.keys()) {
    const chain = new Set([uid]);
    for (const link of chain) chain.add(takers.get(link) ?? link);
    const top = [...chain].at(-1);
    for (const link of chain) takers.set(link, top);
  }
  return takers;
}

/** A target must not take an object that is to stay, nor data that nobody asked to have deleted. */
function takingHolds({ sync, items, graph, report, targets, held }: HoldRound): PruneHold[] {
  const shipped = new Set(items.shipped.map(({ ref }) => identify(ref)));
  const named = new Set(targets.map(({ metadata }) => metadata.uid));
  const isMember = ({ live }: DroppedItem) => bundleOf(live) === sync.id;
  const adopted = new Set(items.dropped.filter((item) => !isMember(item)).map(({ entry }) => entry.object.uid));
  const losses = new Set(report.dataLoss.map(({ object }) => object.uid));
  const takers = namedTakers(report);

  function whyItStays(object: KubeObject, via: Ref): string | undefined {
    const mark = ownKeepMark(object);
    if (shipped.has(identify(object))) return "which the bundle still ships";
    if (mark) return `which is marked ${mark}`;
    if (held.has(object.metadata.uid)) return "which is held";
    if (identify(object) === identify(sync.parent)) return "which records the bundle";
    if ((bundleOf(object) ?? sync.id) !== sync.id) return "which another bundle ships";
    if (!isClaim(object) || groupKind(via) !== "StatefulSet.apps" || sync.retainVolumes) return undefined;
    return "under whenDeleted: Delete. Pass --retain-volumes, or delete it yourself";
  }

  return report.deleted.flatMap(({ object: ref, via }): PruneHold[] => {
    const object = graph.find(ref);
    if (!object || isTerminating(object)) return [];
    const taker = takers.get(ref.uid);
    const why = via && !named.has(object.metadata.uid) ? whyItStays(object, via) : undefined;
    if (why) return [[taker, `it would take ${describe(ref)}, ${why}`]];
    if (!adopted.has(taker) || !(isClaim(object) || losses.has(ref.uid))) return [];
    const what = taker === ref.uid ? "its data" : `the data of ${describe(ref)}`;
    return [[taker, `it is only selected, and ${what} could be lost. Ship it, or delete it yourself`]];
  });
}

/** The kinds that a controller runs as or signs in with. */
const CONTROLLER_KINDS = new Set(
  "ServiceAccount Secret Pod Deployment.apps StatefulSet.apps DaemonSet.apps".split(" "),
);

/**
 * A controller must outlive the cleanup of the objects that carry its finalizer. The order of the deletion sees to
 * that, unless such an object does not go. Which controller it needs cannot always be told, so all of them stay.
 */
function cleanupHolds({ items, graph, report, targets, overdue, undeleted }: HoldRound): PruneHold[] {
  const takers = namedTakers(report);
  // If the plan lists a terminating object, the order waits for it, or deletes first what it is waiting for.
  const waiting = items.dropped.filter(({ entry }) => entry.status === "waiting" && !takers.has(entry.object.uid));
  const uids = [...overdue, ...undeleted, ...waiting.map(({ live }) => live.metadata.uid)];
  const lastSeen = new Map(items.dropped.map(({ live }) => [live.metadata.uid, live]));
  const isRead = (object: KubeObject) => graph.isComplete(object, object.metadata.namespace);
  const unfinished = uids.flatMap((uid) => {
    const old = lastSeen.get(uid);
    const object = graph.byUid(uid) ?? (old && !isRead(old) ? old : undefined);
    return object?.metadata.finalizers?.some((name) => removerOf(graph, object, name) === "other") ? object : [];
  });
  const [first] = unfinished;
  if (!first) return [];

  const isPart = (one: KubeObject) => CONTROLLER_KINDS.has(groupKind(one)) || groupOf(one.apiVersion) === RBAC;
  const users = [...lastSeen.values()].filter((one) => isPart(one) || isCrd(one));
  const used = new Set(users.flatMap(namedBy).map(({ ref }) => identify(ref)));
  const suspects = targets.filter((one) => !isContainer(one) && (isPart(one) || used.has(identify(one))));
  const unfinishedUids = new Set<string | undefined>(unfinished.map(({ metadata }) => metadata.uid));
  const reason = (user: KubeObject | Ref) => `${describe(user)} may need it to finish deleting`;
  return [
    ...report.broken
      .filter(({ object }) => unfinishedUids.has(object.uid))
      .map(({ object, needs }): PruneHold => [takers.get(needs.uid), reason(object)]),
    ...suspects.map(({ metadata }): PruneHold => [metadata.uid, reason(first)]),
  ];
}

/** A deleted rule lets go of its live targets, and the next sync would then delete a target that is still in use. */
function ruleHolds({ items, graph, undeleted }: HoldRound): PruneHold[] {
  const guarded = items.dropped.filter(({ live }) => undeleted.has(live.metadata.uid));
  return guarded.flatMap(({ live }) =>
    rulesGuarding(graph.byUid(live.metadata.uid) ?? live, graph.ofKind(DELETION_RULE)).map((name): PruneHold => {
      const rule = graph.find({ ...DELETION_RULE, name });
      return [rule?.metadata.uid, `it guards ${describe(live)}, which is not deleted yet`];
    }),
  );
}

/** Without its Protection, a dropped object that this sync leaves would be deleted by the next, and its disk with it. */
function protectionHolds({ graph, targets, undeleted }: HoldRound): PruneHold[] {
  const staying = [...undeleted].flatMap((uid) => graph.byUid(uid) ?? []);
  const dropped = protectionsIn(graph).filter(({ object }) => targets.includes(object));
  return dropped.flatMap(({ object, protection }): PruneHold[] => {
    const cover = coverIn(graph, protection);
    // `Retain` lets a delete through, and the order of the deletion keeps the Protection until the claim has gone.
    const others = protection.onDelete === "Refuse" ? [...staying, ...targets] : staying;
    const guarded = others.find((one) => one !== object && (cover.targets.has(one) || cover.takers.has(one)));
    return guarded ? [[object.metadata.uid, `it guards ${describe(guarded)}, which is not deleted yet`]] : [];
  });
}
