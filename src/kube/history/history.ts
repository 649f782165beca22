import { isDeepStrictEqual } from "node:util";
import pLimit from "p-limit";
import { LastritesError } from "../../model/errors.ts";
import { isSecret, resourceName, type Unread } from "../../model/kinds.ts";
import {
  groupKind,
  identify,
  isTerminating,
  isUid,
  refOf,
  type Kind,
  type KubeObject,
  type Ref,
} from "../../model/object.ts";
import { deletionOf, latestOf, type Timeline, type Timelines } from "../../model/timeline.ts";
import type { Client, WatchEvent } from "../client.ts";
import { hasStatus } from "../errors.ts";
import { listAll } from "../snapshot/reader.ts";
import { scrub } from "../snapshot/shape.ts";
import { isStored } from "../snapshot/take.ts";
import { named } from "../url.ts";
import { readObjects } from "./objects.ts";
import { replay } from "./replay.ts";
import { firstRevision, oldestRevision, unlessCompacted, versionOf, type Collection } from "./revisions.ts";

/** Each watch has a connection of its own. */
const WATCHES_AT_ONCE = 100;
const READS_AT_ONCE = 16;
/** Each sample lists a whole kind, so there are few. */
const GAP_SAMPLES = 5;

export interface HistoryOptions {
  /** Where to look if the caller may not read a kind everywhere. */
  namespace: string;
  /** Look at namespaced kinds only in `namespace`. */
  isConfined?: boolean;
  /** Default: every kind but Events. */
  kinds?: readonly Kind[];
  /** Read only the metadata of Secrets. */
  withoutSecretValues?: boolean;
}

/** The past of a cluster, as far as it has been read. It holds whole objects, and so Secret values. */
export class History {
  readonly timelines: Timelines = new Map();
  readonly unread: Unread[] = [];
  /** By uid, the metadata of each object that a comparison found to have a uid in a label. It may have no timeline. */
  readonly labelledWithUid = new Map<string, KubeObject>();
  readonly #client: Client;
  /** No change of the collection after `since` is missing. */
  readonly #replayed: (Collection & { since: number })[] = [];
  /** For each write that was replayed, the latest time that its object records. */
  readonly #times: { revision: number; time: number }[] = [];

  #oldest: Promise<number | undefined> | undefined;

  private constructor(client: Client) {
    this.#client = client;
  }

  /** Replays what the watch cache has. */
  static async read(
    client: Client,
    { namespace, isConfined, kinds, withoutSecretValues }: HistoryOptions,
  ): Promise<History> {
    const history = new History(client);
    const { resources, unavailable } = await client.discovery.catalog();
    for (const resource of unavailable)
      history.unread.push({ resource, reason: "the API is registered but does not answer" });
    const wanted = resources.filter(
      (resource) =>
        isStored(resource) &&
        groupKind(resource) !== "Event" &&
        (kinds?.some((kind) => groupKind(kind) === groupKind(resource)) ?? true),
    );
    await pLimit(WATCHES_AT_ONCE).map(wanted, (resource) => {
      const everywhere = { resource, metadataOnly: withoutSecretValues && isSecret(resource) };
      const confined = { ...everywhere, namespace };
      const read = history
        .#replay(isConfined && resource.namespaced ? confined : everywhere)
        .catch((error: unknown) =>
          hasStatus(error, 403) && resource.namespaced ? history.#replay(confined) : Promise.reject(error),
        );
      return history.#orUnread({ resource }, read);
    });
    return history;
  }

  /** The store's revision now. Undefined if nothing could be read. */
  async newestRevision(): Promise<number | undefined> {
    return this.#replayed[0] && versionOf(this.#client, this.#replayed[0]);
  }

  /** The oldest revision that etcd has not compacted. */
  async oldestRevision(): Promise<number | undefined> {
    this.#oldest ??= this.newestRevision().then(
      (newest) => newest && oldestRevision(this.#client, this.#replayed[0]!, newest),
    );
    return this.#oldest;
  }

  /** The revision after which every change of this kind has been replayed. */
  replayedSince(kind: Kind): number {
    return this.#collectionOf(kind)?.since ?? Infinity;
  }

  /** A time that is not after this revision, in milliseconds. The server records no time for most deletions. */
  timeNotAfter(revision: number): number | undefined {
    const latest = this.#times.reduce((max, one) => (one.revision <= revision ? Math.max(max, one.time) : max), 0);
    return latest || undefined;
  }

  /** The timeline of the last object of this name whose deletion is on record. `ref.uid` picks that object alone. */
  async deletionOf(ref: Ref): Promise<Timeline | undefined> {
    const isMeant = (object: KubeObject) =>
      identify(object) === identify(ref) && (ref.uid ?? object.metadata.uid) === object.metadata.uid;
    const replayed = [...this.timelines.values()]
      .filter((timeline) => deletionOf(timeline) !== undefined && isMeant(latestOf(timeline)))
      .reduce<Timeline | undefined>(
        (last, one) => (last && deletionOf(last)! > deletionOf(one)! ? last : one),
        undefined,
      );
    const showsStart = replayed && !replayed.isApproximate && !isTerminating(replayed.versions[0]!.object);
    if (showsStart) return replayed;
    const uid = replayed ? latestOf(replayed).metadata.uid : ref.uid;
    return (await this.#searchForDeletion({ ...ref, uid })) ?? replayed;
  }

  /** Finds by bisection the revision at which an object stopped being live. */
  async #searchForDeletion(ref: Ref): Promise<Timeline | undefined> {
    const collection = this.#collectionOf(ref);
    if (!collection) return undefined;
    const read = async (revision: number) => {
      const request = { namespace: ref.namespace, fieldSelector: named(ref.name), detail: "full", revision } as const;
      return (await unlessCompacted(listAll(this.#client, collection.resource, request, (object) => object)))?.[0];
    };
    const [oldest = 1, newest = 1] = await Promise.all([this.oldestRevision(), this.newestRevision()]);
    const present = await read(newest);
    const isMeant = (object: KubeObject | undefined) =>
      object &&
      (ref.uid ?? object.metadata.uid) === object.metadata.uid &&
      (object.metadata.uid !== present?.metadata.uid || isTerminating(present));
    const revisions = [newest, ...samples(oldest, Math.min(collection.since, newest), 1.1)];
    let seen: { revision: number; object: KubeObject } | undefined;
    while (!seen && revisions.length > 0) {
      const batch = revisions
        .splice(0, READS_AT_ONCE)
        .map(async (revision) => ({ revision, object: (await read(revision))! }));
      seen = (await Promise.all(batch)).find(({ object }) => isMeant(object));
    }
    if (!seen) return undefined;

    const { uid } = seen.object.metadata;
    const readSame = (revision: number) => read(revision).then((one) => (one?.metadata.uid === uid ? one : undefined));
    const isGone = present?.metadata.uid !== uid;
    const goneAt = isGone ? await firstRevision(seen.revision, newest, async (at) => !(await readSame(at))) : undefined;
    // An object stays terminating from the start of its deletion until it goes.
    const isDeleted = async (at: number) =>
      at >= (goneAt ?? Infinity) || Boolean((await readSame(at))?.metadata.deletionTimestamp);
    const began = await firstRevision(oldest, goneAt ?? newest, isDeleted);
    const [before, after] = await Promise.all([readSame(began - 1), readSame(began)]);
    if (!before) return undefined;
    const later = this.timelines.get(uid)?.versions.filter(({ revision }) => revision > began) ?? [];
    const terminating = after ? [{ revision: began, object: after }, ...later] : [];
    const timeline = { versions: [{ revision: began - 1, object: before }, ...terminating], goneAt };
    this.timelines.set(uid, timeline);
    return timeline;
  }

  /**
   * Compares each kind as it was at this revision with the present, and adds what the replay did not show.
   * Gives the kinds of which changes since then may be missing from both records.
   */
  async compareWith(revision: number): Promise<Collection["resource"][]> {
    const gaps = this.#replayed.map(async (collection) => {
      const isCompared = await this.#orUnread(collection, unlessCompacted(this.#compare(collection, revision)));
      return !isCompared && collection.since > revision ? collection.resource : [];
    });
    return (await Promise.all(gaps)).flat();
  }

  /**
   * Adds the deletions that etcd still shows and the watch cache does not, by comparing a few past revisions with the
   * present. That misses an object that lived only between two of them.
   */
  async sampleGaps(): Promise<void> {
    const [oldest, newest] = await Promise.all([this.oldestRevision(), this.newestRevision()]);
    if (!oldest || !newest) return;
    const comparisons = this.#replayed.map(async (collection) => {
      const end = Math.min(collection.since, newest);
      const revisions = end > oldest ? samples(oldest, end, Math.max(4, (end - oldest) ** (1 / GAP_SAMPLES))) : [];
      for (const revision of revisions.toReversed()) {
        await this.#orUnread(collection, unlessCompacted(this.#compare(collection, revision)));
      }
    });
    await Promise.all(comparisons);
  }

  async #compare({ resource, namespace, metadataOnly }: Collection, revision: number): Promise<true> {
    const list = (at?: number) =>
      listAll(this.#client, resource, { namespace, detail: "metadata", revision: at }, (one) => one);
    const before = await list(revision);
    if (before.length === 0) return true;
    const present = new Map((await list()).map((object) => [object.metadata.uid, object]));
    for (const [uid, object] of present) {
      if (Object.values(object.metadata.labels ?? {}).some(isUid)) this.labelledWithUid.set(uid, object);
    }
    const isReplayedWell = ({ metadata: { uid } }: KubeObject, now: KubeObject | undefined) => {
      const timeline = this.timelines.get(uid);
      if (!timeline || (!now && timeline.goneAt === undefined)) return false;
      return (
        timeline.versions[0]!.revision <= revision ||
        (timeline.versions[0]!.revision === timeline.goneAt && !isTerminating(latestOf(timeline)))
      );
    };
    const changed = before.filter((object) => {
      const now = present.get(object.metadata.uid);
      return (
        !(now && hasSameTies(object, now) && !this.timelines.has(now.metadata.uid)) && !isReplayedWell(object, now)
      );
    });
    if (changed.length === 0) return true;
    const { found, unreadable } = await readObjects(this.#client, metadataOnly ? [] : changed.map(refOf), revision);
    // The revision may have been compacted since it was listed. The caller tells that by the error's status.
    for (const error of unreadable.values()) throw error;
    const newest = await versionOf(this.#client, { resource, namespace });
    for (const object of metadataOnly ? changed : found.values()) {
      const { uid } = object.metadata;
      const now = present.get(uid);
      const timeline = this.timelines.get(uid) ?? { versions: [] };
      this.timelines.set(uid, timeline);
      if (now && timeline.versions.length === 0) {
        timeline.versions.push({
          revision: Number(now.metadata.resourceVersion),
          object: { ...object, metadata: now.metadata },
        });
        timeline.isApproximate = true;
      }
      if (!now && timeline.goneAt === undefined) Object.assign(timeline, { goneAt: newest, isApproximate: true });
      if (!timeline.versions.some((version) => version.revision <= revision))
        timeline.versions.unshift({ revision, object });
    }
    return true;
  }

  async #replay(collection: Collection): Promise<void> {
    const canWatch = collection.resource.verbs.includes("watch");
    const since = canWatch
      ? await replay(this.#client, collection, (event, revision) => this.#add(event, revision))
      : Infinity;
    this.#replayed.push({ ...collection, since });
  }

  #add({ type, object }: WatchEvent, revision: number): void {
    const { uid, creationTimestamp, managedFields = [] } = object.metadata;
    const times = [creationTimestamp, ...managedFields.map(({ time }) => time)].map(
      (time) => Date.parse(time ?? "") || 0,
    );
    this.#times.push({ revision, time: Math.max(...times) });

    const timeline = this.timelines.get(uid) ?? { versions: [] };
    this.timelines.set(uid, timeline);
    if (type === "ADDED") timeline.createdAt = revision;
    if (type === "DELETED") timeline.goneAt = revision;
    // Most changes are to a status or a lease. Only the latest of a run of such changes is kept.
    const last = timeline.versions.at(-1);
    if (last && hasSameTies(last.object, object)) last.object = object;
    else timeline.versions.push({ revision, object });
  }

  #collectionOf(kind: Kind) {
    return this.#replayed.find(({ resource }) => groupKind(resource) === groupKind(kind));
  }

  async #orUnread<T>({ resource }: Collection, read: Promise<T>): Promise<T | undefined> {
    try {
      return await read;
    } catch (error) {
      if (!(error instanceof LastritesError) || ["Unreachable", "Unauthorized"].includes(error.code)) throw error;
      // The kind's CRD has just gone.
      if (error.code === "NotFound" || error.code === "KindNotServed") return undefined;
      const reason = error.code === "Forbidden" ? "you may not list and watch it" : scrub(error.message);
      this.unread.push({ resource: resourceName(resource), reason });
      return undefined;
    }
  }
}

/** Whether two versions of an object are alike in the metadata that decides what a deletion takes. */
function hasSameTies(a: KubeObject, b: KubeObject): boolean {
  const ties = ({ metadata }: KubeObject) => [
    metadata.deletionTimestamp,
    metadata.finalizers,
    metadata.ownerReferences,
    metadata.labels,
  ];
  return isDeepStrictEqual(ties(a), ties(b));
}

/** Revisions from `newest` back to `oldest`, each `factor` times as far back as the last. */
function samples(oldest: number, newest: number, factor: number): number[] {
  const revisions = [];
  for (let back = 1; newest - back > oldest; back = Math.ceil(back * factor)) revisions.push(newest - back);
  return [...revisions, oldest];
}
