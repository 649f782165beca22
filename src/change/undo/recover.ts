// From the cluster's history to an archive.
import { deletedAt } from "../../graph/timing.ts";
import type { Client } from "../../kube/client.ts";
import { History, readObjects } from "../../kube/history/index.ts";
import { definitionOf, kindDefinedBy } from "../../model/definitions.ts";
import { LastritesError } from "../../model/errors.ts";
import { Graph, groupBy } from "../../model/graph.ts";
import { homeNamespace, isCrd, resourceName, type ApiResource } from "../../model/kinds.ts";
import { ORPHAN_FINALIZER } from "../../model/marks.ts";
import {
  describe,
  groupKind,
  hasFinalizer,
  identify,
  isTerminating,
  refOf,
  type KubeObject,
  type Ref,
} from "../../model/object.ts";
import { childAt } from "../../model/path.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { asLive, deletionOf, lastLiveState, latestOf, type Timeline } from "../../model/timeline.ts";
import { archivedEntries, type Archive } from "../archive/index.ts";
import { graphOf, objectsBefore, takenByDeletion, timeOfDeletion } from "./past.ts";

const NO_LONGER_KEPT = "history no longer reaches back to this deletion, so objects that it took may be missing";

const homeOf = (client: Client, ref: Ref) => homeNamespace(ref) ?? client.namespace;

/** All that the last deletion of an object of this name took. Undefined if no such deletion is on record. */
export async function recover(
  client: Client,
  ref: Ref,
  cluster: Archive["cluster"],
  readSnapshot: () => Promise<Snapshot>,
): Promise<Archive | undefined> {
  const [history, snapshot] = await Promise.all([
    History.read(client, { namespace: homeOf(client, ref) }),
    readSnapshot(),
  ]);
  const { timelines } = history;
  const present = new Graph(snapshot);
  const newest = await history.newestRevision();
  const current = present.find(ref);
  const underWay =
    current && isTerminating(current) && (ref.uid ?? current.metadata.uid) === current.metadata.uid
      ? current
      : undefined;
  const timeline = await history.deletionOf(underWay ? refOf(underWay) : ref);
  const deleted = timeline ? latestOf(timeline) : underWay;
  if (!deleted) {
    const unread = history.unread.find(({ resource }) => resource === resourceNameIn(present, ref));
    if (!unread) return undefined;
    throw new LastritesError("HistoryUnread", `cannot read the history of ${describe(ref)}: ${unread.reason}`);
  }

  // Without its start, only what happened after the first record of the root's kind can be put down to the deletion.
  const revision = timeline ? deletionOf(timeline)! : Math.min(history.replayedSince(ref), newest ?? 1);
  const gaps = await history.compareWith(revision - 1);
  const time = timeOfDeletion(timeline) ?? (underWay ? deletedAt(underWay) : history.timeNotAfter(revision));
  // The snapshot has only the root's surroundings, and an object anywhere can name a deleted object in a label.
  const labelled = [...history.labelledWithUid.values()].filter(({ metadata }) =>
    Object.values(metadata.labels!).some((uid) => timelines.has(uid)),
  );
  // An object with no timeline has not changed within history's reach, so only its deletionTimestamp dates its deletion.
  const standing = [...snapshot.objects, ...labelled].map((object) =>
    !timeline && deletedAt(object) >= time! ? asLive(object) : object,
  );
  const objects = objectsBefore(revision, standing, timelines);
  const definitions = objects.filter((object) => isCrd(object) && timelines.get(object.metadata.uid)?.goneAt);
  const unserved = definitions.filter((definition) => !present.resource(kindDefinedBy(definition)));
  const placeholders = instancesNamedAsOwners(objects, definitions);
  for (const object of placeholders) {
    timelines.set(object.metadata.uid, { versions: [{ revision: 0, object }], goneAt: newest, isApproximate: true });
  }
  const graph = graphOf(snapshot, [...objects, ...placeholders]);
  const root = graph.byUid(deleted.metadata.uid)!;
  const taken = takenByDeletion(graph, root, timelines);
  const { entries, unread } = await archivedEntries(client, graph, taken, { timelines, revision: newest });

  const isPlaceholder = new Set(placeholders.map(({ metadata }) => metadata.uid));
  const hadNoInstances = (kind: ApiResource) => {
    const definition = definitionOf(present, kind);
    const isOriginal = definition && graph.find(refOf(definition))?.metadata.uid === definition.metadata.uid;
    return isOriginal && (timelines.get(definition.metadata.uid)?.createdAt ?? 0) > revision;
  };
  const missing = gaps.filter((kind) => !hadNoInstances(kind)).map(resourceName);
  if (!timeline || lacksStart(timeline, history.timeNotAfter(revision)))
    missing.unshift(`the start of the deletion of ${describe(root)}`);
  if (timeline && gaps.length === 0 && hidesOrphans(timeline, await history.oldestRevision())) {
    unread.push({
      resource: `the dependents that ${describe(root)} orphaned`,
      reason: "history no longer shows all of their references, so some may stay without an owner",
    });
  }
  const otherDefinitions = unserved.filter((crd) => !taken.has(crd)).map(({ metadata }) => metadata.name);
  return {
    cluster,
    savedAt: new Date().toISOString(),
    savedBy: "undo",
    roots: [refOf(root)],
    deletedAt: time ? new Date(time).toISOString() : undefined,
    unreadDefinitions: unserved.filter((crd) => taken.has(crd)).map(({ metadata }) => metadata.name),
    lost: placeholders
      .filter((object) => taken.has(object))
      .map((object) => ({ object: refOf(object), reason: "only its name is on record" })),
    unread: [
      ...history.unread,
      ...missing.map((resource) => ({ resource, reason: NO_LONGER_KEPT })),
      ...otherDefinitions.map((resource) => ({ resource, reason: "its CRD has been deleted since: undo that first" })),
      ...unread,
    ],
    entries: entries.filter(({ object }) => !isPlaceholder.has(object.metadata.uid)),
  };
}

function resourceNameIn(graph: Graph, ref: Ref): string | undefined {
  const resource = graph.resource(ref);
  return resource && resourceName(resource);
}

/** A write that comes this long after the deletionTimestamp is not the DELETE itself. */
const DELETE_MS = 10_000;

/** Whether the first write on record is a later change to an object that was terminating already. */
function lacksStart(timeline: Timeline, timeOfFirstWrite = 0): boolean {
  return isTerminating(timeline.versions[0]!.object) && timeOfFirstWrite > timeOfDeletion(timeline)! + DELETE_MS;
}

/** A replay shows an orphan only after its reference was removed. The reference is in a list from before the delete. */
function hidesOrphans(timeline: Timeline, oldestListable = Infinity): boolean {
  const orphaned = timeline.versions.some(
    ({ object }) => isTerminating(object) && hasFinalizer(object, ORPHAN_FINALIZER),
  );
  return orphaned && oldestListable >= deletionOf(timeline)! && timeline.createdAt === undefined;
}

/** Instances of deleted CRDs that history does not show, as far as their dependents name them. */
function instancesNamedAsOwners(objects: readonly KubeObject[], definitions: readonly KubeObject[]): KubeObject[] {
  const byKind = new Map(definitions.map((definition) => [groupKind(kindDefinedBy(definition)), definition]));
  const known = new Set(objects.map(({ metadata }) => metadata.uid));
  return objects.flatMap(({ metadata }) =>
    (metadata.ownerReferences ?? []).flatMap(({ apiVersion, kind, name, uid }) => {
      const definition = byKind.get(groupKind({ apiVersion, kind }));
      if (!definition || known.has(uid)) return [];
      known.add(uid);
      const namespace = childAt(childAt(definition, "spec"), "scope") === "Namespaced" ? metadata.namespace : undefined;
      return { apiVersion, kind, metadata: { name, namespace, uid, resourceVersion: "" } };
    }),
  );
}

/** The archive, with what a second reading of the same deletion adds. `again` is undefined if history has lost it. */
export function withInstances(archive: Archive, again: Archive | undefined): Archive {
  const unread = again?.unread ?? [
    ...archive.unread,
    ...(archive.unreadDefinitions ?? []).map((resource) => ({ resource, reason: NO_LONGER_KEPT })),
  ];
  return { ...merged(archive, again ?? archive), unreadDefinitions: [], unread };
}

/** All that either of two records of one deletion holds. Where both have an object, the earlier record's copy counts. */
export function merged(earlier: Archive, later: Archive): Archive {
  const entries = new Map([...later.entries, ...earlier.entries].map((entry) => [entry.object.metadata.uid, entry]));
  const fuller = earlier.unread.length <= later.unread.length ? earlier : later;
  return {
    ...fuller,
    lost: fuller.lost.filter(({ object }) => !entries.has(object.uid!)),
    entries: [...entries.values()],
  };
}

const distinct = <T>(items: T[], key: (item: T) => string) => [
  ...new Map(items.map((one) => [key(one), one])).values(),
];

/** One archive for the deletions of several objects. */
export function combined(archives: readonly Archive[]): Archive {
  const byUid = groupBy(
    archives.flatMap(({ entries }) => entries),
    ({ object }) => object.metadata.uid,
  );
  // An object with several owners can be in several archives, and only the earliest has all of its references.
  const entries = [...byUid.values()].map((copies) => {
    const entry = copies.find(({ survives }) => !survives) ?? copies[0]!;
    const owners = distinct(
      copies.flatMap(({ object }) => object.metadata.ownerReferences ?? []),
      ({ uid }) => uid,
    );
    if (owners.length === 0) return entry;
    return { ...entry, object: { ...entry.object, metadata: { ...entry.object.metadata, ownerReferences: owners } } };
  });
  return {
    ...archives[0]!,
    savedAt: new Date().toISOString(),
    savedBy: "undo",
    deletedAt: archives.flatMap(({ deletedAt }) => deletedAt ?? []).sort()[0],
    roots: archives.flatMap(({ roots }) => roots),
    unreadDefinitions: [...new Set(archives.flatMap(({ unreadDefinitions }) => unreadDefinitions ?? []))],
    lost: archives.flatMap(({ lost }) => lost),
    unread: distinct(
      archives.flatMap(({ unread }) => unread),
      ({ resource, reason }) => resource + reason,
    ),
    entries,
  };
}

/** The archive with the values that were left out of its Secrets. Undefined if the cluster has none of those values. */
export async function withSecretValues(client: Client, archive: Archive): Promise<Archive | undefined> {
  const refs = archive.entries.flatMap(({ object, withoutValues }) => (withoutValues ? refOf(object) : []));
  if (refs.length === 0) return undefined;
  const [history, { found }] = await Promise.all([
    History.read(client, { namespace: refs[0]!.namespace!, kinds: refs }),
    readObjects(client, refs),
  ]);
  const secrets = new Map<string | undefined, KubeObject>();
  for (const ref of refs) {
    const current = found.get(identify(ref));
    const isThere = current && current.metadata.uid === ref.uid;
    const timeline = isThere ? undefined : await history.deletionOf(ref);
    if (timeline) secrets.set(ref.uid, lastLiveState(timeline));
    else if (isThere && isTerminating(current)) secrets.set(ref.uid, asLive(current));
  }
  if (secrets.size === 0) return undefined;
  const entries = archive.entries.map((entry) => {
    const { uid, ownerReferences, finalizers } = entry.object.metadata;
    const secret = secrets.get(uid);
    if (!secret) return entry;
    return {
      ...entry,
      object: { ...secret, metadata: { ...secret.metadata, ownerReferences, finalizers } },
      withoutValues: undefined,
    };
  });
  return { ...archive, entries };
}
