// What a past deletion took, as pure functions of the timelines and a snapshot.
import { deletedAt } from "../../graph/timing.ts";
import { Graph } from "../../model/graph.ts";
import { propagationFor } from "../../model/marks.ts";
import { groupKind, identify, isOwnedBy, isTerminating, type KubeObject } from "../../model/object.ts";
import { isAwaitingDependents } from "../../model/ownership.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { asLive, deletionOf, lastLiveState, stateAt, type Timeline, type Timelines } from "../../model/timeline.ts";
import { takenBy, type Route, type Taken } from "../archive/taken.ts";

/** A graph of these objects. Every kind counts as listed, since rules take nothing of a kind that is not. */
export function graphOf(snapshot: Snapshot, objects: KubeObject[]): Graph {
  const listed = Object.fromEntries(
    [...snapshot.resources, ...objects].map((kind) => [groupKind(kind), "all" as const]),
  );
  return new Graph({ ...snapshot, objects, listed });
}

/** The objects as they were just before `revision`, and those made later under a name that was free. */
export function objectsBefore(revision: number, present: readonly KubeObject[], timelines: Timelines): KubeObject[] {
  const byName = new Map<string, KubeObject>();
  const add = (object: KubeObject) => byName.has(identify(object)) || byName.set(identify(object), object);
  const notYetGone = [...timelines.values()].filter(({ goneAt = Infinity }) => goneAt >= revision);
  for (const timeline of notYetGone.toSorted((a, b) => (a.createdAt ?? 0) - (b.createdAt ?? 0)))
    add(stateAt(timeline, revision - 1));
  for (const object of present) if (!timelines.has(object.metadata.uid)) add(object);
  return [...byName.values()];
}

const firstTerminating = (timeline: Timeline | undefined) =>
  timeline?.versions.find(({ object }) => isTerminating(object))?.object;

/** When the object was deleted, in milliseconds, if it was ever seen with a deletionTimestamp. */
export function timeOfDeletion(timeline: Timeline | undefined): number | undefined {
  const terminating = firstTerminating(timeline);
  return terminating && deletedAt(terminating);
}

/**
 * What the deletion of `root` took, or is yet to take. The graph says what it can take, and the timelines say whether
 * each of those objects went at a moment when this deletion could have been the cause.
 */
export function takenByDeletion(graph: Graph, root: KubeObject, timelines: Timelines): Map<KubeObject, Taken> {
  const timelineOf = ({ metadata }: KubeObject) => timelines.get(metadata.uid);
  const rootTime = timeOfDeletion(timelineOf(root)) ?? -Infinity;

  function confirms(object: KubeObject, { source, route, afterGone }: Route): boolean {
    const [own, ofSource] = [timelineOf(object), timelineOf(source)];
    if (isTerminating(object) || (timeOfDeletion(own) ?? Infinity) < rootTime) return false;
    const began = own && deletionOf(own);
    const sourceGoneAt = ofSource?.goneAt ?? Infinity;
    // An ownerReference names a uid. Any other route goes by name, and could reach what was made for a later namesake.
    const isTied =
      route === "owner" ? isOwnedBy(own ? lastLiveState(own) : object, source) : (own?.createdAt ?? 0) < sourceGoneAt;
    if (!isTied) return false;
    if (began === undefined) return route === "owner" || afterGone === true || sourceGoneAt === Infinity;

    const sourceBegan = ofSource && deletionOf(ofSource);
    if (sourceBegan === undefined) return false;
    if (own?.isApproximate || ofSource?.isApproximate) return true;
    const isForeground = ofSource?.versions.some((version) => isAwaitingDependents(version.object));
    return began > (afterGone || (route === "owner" && !isForeground) ? sourceGoneAt : sourceBegan);
  }

  return takenBy(graph, [root], propagationFor(firstTerminating(timelineOf(root)) ?? asLive(root)), confirms);
}
