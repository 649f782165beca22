import { OWNER_UID } from "../../model/marks.ts";
import { groupKind, type Kind, type KubeObject } from "../../model/object.ts";
import { Batcher } from "../../runtime/batcher.ts";
import type { Cluster } from "../../runtime/runtime.ts";
import type { ChildSource } from "./family.ts";
import { at } from "./listed.ts";
import { childRefOf, CONTROLLER, isChild, type Parent } from "./marks.ts";
import type { OldChildren } from "./old.ts";
import { isFarPlace, kindAt, placeOf, servedKind, type Place } from "./places.ts";
import { WatchedKind } from "./watched.ts";

export interface CachedOptions {
  id: string;
  /** The controller's. It may have rights in no other, until it has far children. */
  namespace: string | undefined;
  old: OldChildren | undefined;
  wake(uid: string): void;
}

interface Entry {
  watched: WatchedKind;
  reads: Batcher<string, KubeObject[]>;
}

/** Keeps the selector of one read well inside the limits on a URL. */
const UIDS_A_READ = 100;

/** One controller's children. Each kind is watched from when it is first needed, narrowed by the controller's label. */
export class CachedChildren implements ChildSource {
  readonly deleted = new WeakSet<KubeObject>();
  readonly likelyFields = new Map<string, string>();
  readonly #cluster: Cluster;
  readonly #options: CachedOptions;
  readonly #entries = new Map<string, Entry>();
  readonly #stop = new AbortController();

  constructor(cluster: Cluster, options: CachedOptions) {
    this.#cluster = cluster;
    this.#options = options;
  }

  /** Whether an owner without a record can be known to have no children. */
  get unused(): boolean {
    return this.#entries.size === 0 && !this.#options.old;
  }

  async find(parent: Parent, place: Place, signal?: AbortSignal): Promise<KubeObject[]> {
    const entry = await this.#open(parent, place, signal);
    return entry ? at(parent, place, entry.watched.of(parent.owner.metadata.uid)) : [];
  }

  /** The watch is opened first, so that whatever this finds, its going is seen. */
  async list(parent: Parent, place: Place, signal?: AbortSignal): Promise<KubeObject[]> {
    const { uid } = parent.owner.metadata;
    const batch = (await (await this.#open(parent, place, signal))?.reads.ask(uid)) ?? [];
    const labelled = batch.filter(({ metadata }) => metadata.labels?.[OWNER_UID] === uid);
    return at(parent, place, labelled);
  }

  places(parent: Parent): Place[] {
    const seen = [...this.#entries.values()].flatMap(({ watched }) => watched.of(parent.owner.metadata.uid));
    const children = seen.filter((child) => !this.deleted.has(child) && isChild(parent, child));
    return [...new Set(children.map((child) => placeOf(parent.owner, childRefOf(child))))];
  }

  async old({ owner }: Parent, signal?: AbortSignal): Promise<KubeObject[]> {
    return (await this.#options.old?.of(owner, signal)) ?? [];
  }

  wrote(parent: Parent, place: Place, child: KubeObject): void {
    this.#entries.get(this.#keyOf(parent, place))?.watched.wrote(parent.owner.metadata.uid, child);
  }

  close(): void {
    this.#stop.abort();
    for (const { watched } of this.#entries.values()) watched.cache.subscription.close();
  }

  #namespaceOf({ owner }: Parent, place: Place): string | undefined {
    return isFarPlace(place) || !owner.metadata.namespace ? undefined : this.#options.namespace;
  }

  #keyOf(parent: Parent, place: Place): string {
    return `${kindAt(place)}/${this.#namespaceOf(parent, place) ?? ""}`;
  }

  /** Undefined for a kind that is gone. */
  async #open(parent: Parent, place: Place, signal?: AbortSignal): Promise<Entry | undefined> {
    const key = this.#keyOf(parent, place);
    if (!this.#entries.has(key)) {
      const kind = await servedKind(this.#cluster.client, kindAt(place), signal);
      if (!kind) return undefined;
      this.#stop.signal.throwIfAborted();
      if (!this.#entries.has(key)) this.#entries.set(key, this.#watch(key, kind, this.#namespaceOf(parent, place)));
    }
    const entry = this.#entries.get(key)!;
    await entry.watched.cache.listed(signal);
    return entry;
  }

  #watch(key: string, kind: Kind, namespace: string | undefined): Entry {
    const { client, informers } = this.#cluster;
    const { id } = this.#options;
    const watched = new WatchedKind(informers, kind, {
      id,
      namespace,
      wake: (uid) => this.#options.wake(uid),
      onUnserved: () => {
        watched.cache.subscription.close();
        this.#entries.delete(key);
        this.likelyFields.delete(groupKind(kind));
      },
    });
    const reads = new Batcher((uids: string[]) => {
      const matchExpressions = uids.length > UIDS_A_READ ? [] : [{ key: OWNER_UID, operator: "In", values: uids }];
      const selector = { matchLabels: { [CONTROLLER]: id }, matchExpressions };
      return client.list(kind, { namespace, selector, metadataOnly: true, signal: this.#stop.signal });
    });
    return { watched, reads };
  }
}
