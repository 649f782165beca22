import { setMaxListeners } from "node:events";
import type { Client, ListOptions } from "../kube/client.ts";
import { hasCode, messageOf } from "../model/errors.ts";
import { keyOf, type Kind, type KubeObject, type Stored } from "../model/object.ts";
import { formatSelector } from "../model/selector.ts";
import { listWatch } from "./list-watch.ts";
import type { Logger } from "./logger.ts";
import { projectionOf, type Projection, type Reads } from "./projection.ts";

export type Collection = Pick<ListOptions, "namespace" | "selector" | "fieldSelector">;

export interface Subscriber<T = unknown> {
  reads: Reads;
  /**
   * One side is undefined for an add or a delete, and a namesake with a new uid is a delete and then an add.
   * `initial` marks what existed before this subscriber synced. The objects are shared: do not change them.
   */
  onChange(before: Stored<T> | undefined, after: Stored<T> | undefined, initial: boolean): void;
  /** `synced` or `error` changed, or the collection was listed again. */
  onState?(): void;
}

/** A cache of a collection. It may lag by any amount: never release a finalizer or delete an object on its word alone. */
export interface Subscription<T = unknown> {
  /** Whether the cache holds a full list. It stays true through failures, unless the kind stops being served. */
  readonly synced: boolean;
  /** Why the cache is not following the server now. */
  readonly error: Error | undefined;
  /** By `keyOf`. */
  readonly objects: ReadonlyMap<string, Stored<T>>;
  close(): void;
}

const EMPTY = new Map<string, KubeObject>();

/** One list and watch for each collection of one cluster, shared by all subscribers. */
export class Informers {
  readonly #client: Client;
  readonly #logger: Logger;
  readonly #informers = new Map<string, Informer>();

  constructor(client: Client, logger: Logger) {
    this.#client = client;
    this.#logger = logger;
  }

  /** Callbacks start after this returns, and end with `close`. */
  subscribe<T>(kind: Kind<T>, collection: Collection, subscriber: Subscriber<T>): Subscription<T> {
    const { namespace, selector, fieldSelector } = collection;
    const id = JSON.stringify([kind.apiVersion, kind.kind, namespace, formatSelector(selector), fieldSelector]);
    const informer =
      this.#informers.get(id) ??
      new Informer(this.#client, this.#logger, kind, { namespace, selector, fieldSelector }, () =>
        this.#informers.delete(id),
      );
    this.#informers.set(id, informer);
    return informer.subscribe(subscriber as Subscriber) as Subscription<T>;
  }
}

class Informer {
  readonly #client: Client;
  readonly #logger: Logger;
  readonly #kind: Kind;
  readonly #collection: Collection;
  readonly #onUnused: () => void;
  /** Each subscriber, and whether it is synced. */
  readonly #subscribers = new Map<Subscriber, boolean>();
  #objects = new Map<string, KubeObject>();
  /** The projection that `#objects` were stored with. Undefined before the first list. */
  #listed: Projection | undefined;
  #running: { projection: Projection; stop: AbortController } | undefined;
  #error: Error | undefined;

  constructor(
    client: Client,
    logger: Logger,
    { apiVersion, kind }: Kind,
    collection: Collection,
    onUnused: () => void,
  ) {
    this.#client = client;
    this.#logger = logger;
    this.#kind = { apiVersion, kind };
    this.#collection = collection;
    this.#onUnused = onUnused;
  }

  subscribe(subscriber: Subscriber): Subscription {
    const synced = () => this.#subscribers.get(subscriber) ?? false;
    const error = () => this.#error;
    const objects = () => (synced() ? this.#objects : EMPTY);
    this.#subscribers.set(subscriber, false);
    // Deferred, so that closing a subscription and opening another in the same tick does not cost a new list.
    queueMicrotask(() => {
      this.#adjust();
      if (this.#error && this.#subscribers.has(subscriber)) this.#guarded(() => subscriber.onState?.());
    });
    return {
      get synced() {
        return synced();
      },
      get error() {
        return error();
      },
      get objects() {
        return objects();
      },
      close: () => {
        if (this.#subscribers.delete(subscriber)) queueMicrotask(() => this.#adjust());
      },
    };
  }

  /** Fits the list and watch to what the subscribers now read. */
  #adjust(): void {
    if (this.#subscribers.size === 0) {
      if (this.#running?.stop.signal.aborted) return;
      (this.#running ??= { projection: projectionOf([]), stop: new AbortController() }).stop.abort();
      return this.#onUnused();
    }
    const projection = projectionOf([...this.#subscribers.keys()].map(({ reads }) => reads));
    if (projection.id !== this.#running?.projection.id) this.#start(projection);
    this.#syncSubscribers();
  }

  #start(projection: Projection): void {
    this.#running?.stop.abort();
    this.#running = { projection, stop: new AbortController() };
    const { signal } = this.#running.stop;
    setMaxListeners(0, signal);
    void listWatch(
      this.#client,
      this.#kind,
      { ...this.#collection, metadataOnly: projection.metadataOnly, signal },
      {
        listing: () => {
          const next = new Map<string, KubeObject>();
          const reusable = this.#listed?.id === projection.id ? this.#objects : EMPTY;
          return {
            add(page) {
              for (const object of page) {
                const key = keyOf(object.metadata);
                const known = reusable.get(key);
                next.set(key, known && isSameVersion(known, object) ? known : projection.keep(object));
              }
            },
            done: () => {
              this.#listed = projection;
              this.#replace(next);
              this.#announce();
              this.#syncSubscribers();
            },
          };
        },
        event: ({ type, object }) =>
          this.#set(keyOf(object.metadata), type === "DELETED" ? undefined : projection.keep(object)),
        failing: (error) => this.#fail(error),
      },
    );
  }

  #replace(next: ReadonlyMap<string, KubeObject>): void {
    for (const key of this.#objects.keys()) if (!next.has(key)) this.#set(key, undefined);
    for (const [key, object] of next) this.#set(key, object);
  }

  #set(key: string, after: KubeObject | undefined): void {
    if (after && (this.#objects.get(key)?.metadata.uid ?? after.metadata.uid) !== after.metadata.uid)
      this.#set(key, undefined);
    const before = this.#objects.get(key);
    if (after) this.#objects.set(key, after);
    else this.#objects.delete(key);
    if (before && after ? isSameVersion(before, after) : before === after) return;
    for (const [subscriber, synced] of this.#subscribers) {
      if (synced) this.#guarded(() => subscriber.onChange(before, after, false));
    }
  }

  #syncSubscribers(): void {
    for (const [subscriber, synced] of this.#subscribers) {
      if (synced || !this.#listed?.covers(subscriber.reads) || !this.#running?.projection.covers(subscriber.reads))
        continue;
      this.#subscribers.set(subscriber, true);
      for (const object of this.#objects.values()) this.#guarded(() => subscriber.onChange(undefined, object, true));
      this.#guarded(() => subscriber.onState?.());
    }
  }

  #fail(error: Error | undefined): void {
    if (error?.message === this.#error?.message) return;
    this.#error = error;
    const fields = { kind: this.#kind.kind, apiVersion: this.#kind.apiVersion };
    if (error) this.#logger.warn({ ...fields, error: error.message }, "cannot watch; retrying");
    else this.#logger.info(fields, "watching again");
    if (hasCode(error, "KindNotServed")) {
      this.#replace(EMPTY);
      this.#listed = undefined;
      for (const subscriber of this.#subscribers.keys()) this.#subscribers.set(subscriber, false);
    }
    this.#announce();
  }

  #announce(): void {
    for (const subscriber of this.#subscribers.keys()) this.#guarded(() => subscriber.onState?.());
  }

  /** One subscriber's bug must not stop the watch that others share. */
  #guarded(callback: () => void): void {
    try {
      callback();
    } catch (error) {
      this.#logger.error({ kind: this.#kind.kind, error: messageOf(error) }, "a watch handler threw");
    }
  }
}

function isSameVersion(a: KubeObject, b: KubeObject): boolean {
  return a.metadata.resourceVersion === b.metadata.resourceVersion && a.metadata.uid === b.metadata.uid;
}
