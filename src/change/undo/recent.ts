// The recent deletions, each as its root and what it took.
import type { Client } from "../../kube/client.ts";
import { History } from "../../kube/history/index.ts";
import type { Unread } from "../../model/kinds.ts";
import { controllerReference, refOf, type Kind, type KubeObject, type Ref } from "../../model/object.ts";
import { DELETION_RULE } from "../../model/rules/spec.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { deletionOf, lastLiveState, latestOf, type Timeline } from "../../model/timeline.ts";
import { restoringOf, type Body } from "./kinds.ts";
import { originalsOf } from "./mark.ts";
import { graphOf, takenByDeletion, timeOfDeletion } from "./past.ts";

export interface RecentDeletion {
  root: Ref;
  /** `undone`: `undo` has restored the root since. */
  state: "gone" | "terminating" | "undone";
  /** Absent if history records no time at all. */
  deletedAt?: string;
  /** The server recorded no time for this deletion, and it came at `deletedAt` or later. */
  isEstimate?: boolean;
  /** What went with the root, each with the object that took it. */
  took: { object: Ref; via: Ref }[];
  /** The deletion is known from this archive, and `took` is not read. */
  archive?: { path: string; savedBy: string; objects: number };
}

export interface RecentOptions {
  namespace: string;
  isConfined: boolean;
  /** Default: every kind. */
  kinds?: readonly Kind[];
  /** The user's DeletionProfiles. */
  profiles: Snapshot["profiles"];
}

/** Newest first. `isRoutine` is set where the root's own controller deleted it or replaces it, as with a Deployment's pod. */
export async function recentDeletions(
  client: Client,
  options: RecentOptions,
): Promise<{ deletions: (RecentDeletion & { isRoutine: boolean })[]; unread: Unread[] }> {
  const [history, { resources, unavailable }, rules] = await Promise.all([
    History.read(client, { ...options, withoutSecretValues: true }),
    client.discovery.catalog(),
    // Without the rules, what they took is listed as deletions of its own. History says if they cannot be read.
    client.list(DELETION_RULE).catch(() => []),
  ]);
  await history.sampleGaps();
  const { timelines } = history;
  const deleted = [...timelines.values()].filter((timeline) => deletionOf(timeline) !== undefined);
  // A root comes before what it took. Where the order is not known, owners and containers are tried first.
  const rank = (timeline: Timeline) => {
    const object = latestOf(timeline);
    return timeline.isApproximate
      ? object.metadata.ownerReferences
        ? 2
        : Number(Boolean(object.metadata.namespace))
      : 0;
  };
  deleted.sort((a, b) => deletionOf(a)! - deletionOf(b)! || rank(a) - rank(b));

  const states = new Map(deleted.map((timeline) => [timeline, lastLiveState(timeline)]));
  const snapshot: Snapshot = {
    origin: "cluster",
    takenAt: new Date().toISOString(),
    resources,
    unavailable,
    objects: [],
    listed: {},
    profiles: options.profiles,
    unread: [],
    probes: [],
  };
  const graph = graphOf(snapshot, [...rules.filter(({ metadata }) => !isDeleted(metadata.uid)), ...states.values()]);
  function isDeleted(uid: string): boolean {
    const timeline = timelines.get(uid);
    return timeline !== undefined && states.has(timeline);
  }
  const undone = new Set([...timelines.values()].flatMap((timeline) => originalsOf(latestOf(timeline))));

  const deletions = new Map<KubeObject, RecentDeletion & { isRoutine: boolean }>();
  const attributed = new Set<KubeObject>();
  for (const [timeline, root] of states) {
    if (attributed.has(root)) continue;
    const took: RecentDeletion["took"] = [];
    for (const [object, { source }] of takenByDeletion(graph, root, timelines)) {
      if (!source || !isDeleted(object.metadata.uid) || attributed.has(object)) continue;
      attributed.add(object);
      deletions.delete(object);
      took.push({ object: refOf(object), via: refOf(source) });
    }
    const exact = timeOfDeletion(timeline);
    const time =
      exact ?? history.timeNotAfter(timeline.isApproximate ? timeline.versions[0]!.revision : deletionOf(timeline)!);
    deletions.set(root, {
      root: refOf(root),
      state: undone.has(root.metadata.uid) ? "undone" : timeline.goneAt === undefined ? "terminating" : "gone",
      ...(time && { deletedAt: new Date(time).toISOString(), ...(exact === undefined && { isEstimate: true }) }),
      took,
      isRoutine: isRoutine(root, graph),
    });
  }
  return { deletions: [...deletions.values()].toReversed(), unread: history.unread };
}

function isRoutine(object: KubeObject, graph: ReturnType<typeof graphOf>): boolean {
  const reference = controllerReference(object);
  const controller =
    reference && (graph.byUid(reference.uid) ?? { ...reference, metadata: { ...reference, resourceVersion: "" } });
  return Boolean(restoringOf(object).skip?.(object as Body, { controller, siblings: [], find: () => undefined }));
}
