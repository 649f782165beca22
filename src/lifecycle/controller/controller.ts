import { isDeepStrictEqual } from "node:util";
import { LastritesError, messageOf } from "../../model/errors.ts";
import {
  describe,
  hasFinalizer,
  isTerminating,
  keyOf,
  type Kind,
  type KubeObject,
  type Stored,
} from "../../model/object.ts";
import { childAt } from "../../model/path.ts";
import { selects } from "../../model/selector.ts";
import { KeyIndex } from "../../runtime/key-index.ts";
import { Queue } from "../../runtime/queue.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { aborted } from "../../runtime/time.ts";
import { ChildCache, controllerId, recordOf, RetiredChildWatcher } from "../children/index.ts";
import { reread } from "../finalizer.ts";
import { keyFrom, SubscribedCache, type Cache, type ObjectKey } from "./cache.ts";
import { CleanupReporter } from "./cleanup-reporter.ts";
import { differsOnlyInCleanupReports, differsOnlyInStatus, passes } from "./filter.ts";
import { ObjectState } from "./object-state.ts";
import type { ControllerOptions } from "./options.ts";
import { ReconcileRun, type ControllerParts } from "./reconcile.ts";
import { PermanentError } from "./results.ts";
import { checkWatch, keysFor, readsOf, type WatchOptions } from "./watch.ts";

/** A running controller, and the cache of its objects. */
export interface Controller<T, Index extends string = never> extends Cache<T> {
  /** Runs the handler that is due for this object, if there is such an object. */
  enqueue(key: ObjectKey): void;
  lookup(index: Index, term: string): Stored<T>[];
  /** Runs handlers when objects of another kind change. Returns the cache of that kind. */
  watch<W>(kind: Kind<W>, options: WatchOptions<W, Index> & { metadataOnly?: false }): Cache<W>;
  watch(kind: Kind, options: WatchOptions<unknown, Index>): Cache<unknown>;
}

/** Turns watch events into reconciles: one at a time for each object, and never on a version known to be out of date. */
export class RunningController<T, Index extends string> extends SubscribedCache<T> implements Controller<T, Index> {
  readonly #runtime: Runtime;
  readonly #kind: Kind<T>;
  readonly #name: string;
  readonly #options: ControllerOptions<T, Index>;
  readonly #queue: Queue;
  readonly #parts: ControllerParts<T>;
  /** By uid. */
  readonly #states = new Map<string, ObjectState>();
  /** Objects that have left the cache and still need a call of `forget`, by key. */
  readonly #forgotten = new Map<string, Stored<T>[]>();
  readonly #indexes = new Map<string, KeyIndex>();
  readonly #watched: { synced: boolean }[] = [];

  constructor(runtime: Runtime, kind: Kind<T>, name: string, options: ControllerOptions<T, Index>) {
    super(kind);
    this.#runtime = runtime;
    this.#kind = kind;
    this.#name = name;
    this.#options = options;
    for (const index in options.indexes) this.#indexes.set(index, new KeyIndex());
    this.#queue = new Queue({
      name,
      concurrency: options.concurrency ?? 16,
      observer: runtime.observer,
      work: (key, signal) => this.#work(key, signal),
      isPermanent: (error) => error instanceof PermanentError,
      onError: (key, error, failures) => {
        const stack = error instanceof Error && !(error instanceof LastritesError) ? error.stack : undefined;
        const fields = { controller: name, object: `${kind.kind} ${key}`, error: messageOf(error), failures, stack };
        runtime.logger.error(fields, error instanceof PermanentError ? "failed permanently" : "failed; retrying");
      },
    });
    const { namespace, finalizer, retired: { finalizers = [], children = [] } = {} } = options;
    const id = controllerId(`${runtime.name}.${name}`);
    const wake = (uid: string) => {
      // An object that has no state yet is still queued for its first reconcile.
      const state = this.#states.get(uid);
      if (state) this.#wake(state.key);
    };
    const retiredOptions = { name, kind, owners: this, namespace, finalizers, children, wake };
    const allFinalizers = finalizer ? [finalizer, ...finalizers] : finalizers;
    this.#parts = {
      runtime,
      name,
      id,
      options,
      finalizers: allFinalizers,
      reporter: options.reportCleanup === false ? undefined : new CleanupReporter(runtime, id, allFinalizers),
      childCache: new ChildCache(runtime.home, { controller: id, namespace, wake }),
      retiredChildren: children.length > 0 ? new RetiredChildWatcher(runtime, retiredOptions) : undefined,
    };
    runtime.add((signal) => this.#run(signal));
  }

  /** Whether the watched kinds are listed too. */
  get ready(): boolean {
    return this.synced && this.#watched.every(({ synced }) => synced);
  }

  enqueue(key: ObjectKey): void {
    this.#wake(keyFrom("enqueue", key));
  }

  lookup(index: Index, term: string): Stored<T>[] {
    const { objects } = this;
    return [...this.#index(index).get(term)].flatMap((key) => objects.get(key) ?? []);
  }

  watch<W>(kind: Kind<W>, options: WatchOptions<W, Index>): Cache<W> {
    checkWatch(kind, options);
    const { by, client, selector, filter, namespace = this.#options.namespace } = options;
    if (typeof by === "object" && "index" in by) this.#index(by.index);
    const cache = new SubscribedCache<W>(kind);
    const lookup = (index: string, term: string) => this.#index(index).get(term);
    const onChange = (before: Stored<W> | undefined, after: Stored<W> | undefined, initial: boolean) => {
      if (before && after && this.#callUser(after, () => passes(filter, before, after)) === false) return;
      for (const object of [before, after]) {
        const keys = object && this.#callUser(object, () => keysFor(object, by, this.#kind, lookup));
        for (const key of keys ?? []) this.#wake(key, initial);
      }
    };
    const reads = readsOf(options);
    this.#watched.push(cache);
    this.#runtime.add(async (signal) => {
      const { informers } = client ? this.#runtime.cluster(client) : this.#runtime.home;
      const collection = { namespace: namespace === "*" ? undefined : namespace, selector };
      cache.subscription = informers.subscribe(kind, collection, { reads, onChange });
      await aborted(signal);
      cache.subscription.close();
    });
    return cache;
  }

  #index(name: string): KeyIndex {
    const index = this.#indexes.get(name);
    if (!index) throw new LastritesError("InvalidOptions", `controller ${this.#name} has no index named ${name}`);
    return index;
  }

  #wake(key: string, backlog = false): void {
    if (this.subscription?.objects.has(key)) this.#queue.add(key, backlog);
  }

  async #run(signal: AbortSignal): Promise<void> {
    const { namespace, shard } = this.#options;
    this.subscription = this.#runtime.home.informers.subscribe(
      this.#kind,
      { namespace, selector: shard },
      {
        reads: "all",
        onChange: (before, after, initial) => this.#onChange(before, after, initial),
        onState: () => this.#onState(),
      },
    );
    const { childCache, retiredChildren, reporter } = this.#parts;
    await Promise.all([retiredChildren?.run(signal), reporter?.run(signal), this.#queue.run(signal)]);
    childCache.close();
    this.subscription.close();
  }

  #onChange(before: Stored<T> | undefined, after: Stored<T> | undefined, initial: boolean): void {
    const object = (after ?? before)!;
    const key = keyOf(object.metadata);
    if (!after) {
      this.#states.delete(object.metadata.uid);
      this.#parts.reporter?.forget(object.metadata.uid);
      if (this.#options.forget) {
        if (!this.#forgotten.has(key)) this.#forgotten.set(key, []);
        this.#forgotten.get(key)?.push(object);
        this.#queue.add(key);
      }
    } else {
      const terminating = isTerminating(after);
      if (terminating && hasFinalizer(after, "orphan")) this.#stateOf(after).orphaning = true;
      if (!before || this.#needsReconcile(before, after)) this.#queue.add(key, initial && !terminating);
    }
    for (const [name, index] of this.#indexes) {
      const termsOf = this.#options.indexes![name as Index];
      const terms = (side: Stored<T> | undefined) => [(side && this.#callUser(side, () => termsOf(side))) ?? []].flat();
      index.move(key, terms(before), terms(after));
    }
  }

  /** Calls a user's filter, index or mapping. If that throws for one object, the event is still handled. */
  #callUser<R>(object: KubeObject, callback: () => R): R | undefined {
    try {
      return callback();
    } catch (error) {
      const fields = { controller: this.#name, object: describe(object), error: messageOf(error) };
      this.#runtime.logger.error(fields, "a filter, index or mapping threw");
      return undefined;
    }
  }

  #needsReconcile(before: Stored<T>, after: Stored<T>): boolean {
    const { filter, selector } = this.#options;
    const { id, finalizers } = this.#parts;
    const state = this.#states.get(after.metadata.uid);
    if (state?.waitingForCache) return true;
    if (differsOnlyInCleanupReports(before, after)) return false;
    const ownWrite =
      state?.sentStatuses.findIndex(({ status }) => isDeepStrictEqual(status, childAt(after, "status"))) ?? -1;
    if (ownWrite >= 0) {
      if (state?.sentStatuses.splice(0, ownWrite + 1).at(-1)?.failed) return true;
      if (differsOnlyInStatus(before, after)) return false;
    }
    return (
      filter === undefined ||
      isTerminating(after) ||
      recordOf({ controller: id, owner: before }) !== recordOf({ controller: id, owner: after }) ||
      finalizers.some((name) => hasFinalizer(before, name) !== hasFinalizer(after, name)) ||
      selects(selector, before.metadata.labels) !== selects(selector, after.metadata.labels) ||
      this.#callUser(after, () => passes(filter, before, after)) !== false
    );
  }

  #onState(): void {
    for (const state of this.#states.values()) {
      const object = this.subscription?.objects.get(state.key);
      if (!object || !state.isAheadOf(object)) continue;
      state.mustReread = true;
      this.#queue.add(state.key);
    }
  }

  #stateOf({ metadata }: Stored<T>): ObjectState {
    let state = this.#states.get(metadata.uid);
    if (!state) this.#states.set(metadata.uid, (state = new ObjectState(keyOf(metadata))));
    return state;
  }

  async #work(key: string, signal: AbortSignal): Promise<number | undefined> {
    const left = this.#forgotten.get(key);
    for (; left?.[0]; left.shift()) await this.#options.forget?.(left[0]);
    this.#forgotten.delete(key);
    const object = this.subscription?.objects.get(key);
    if (!object) return undefined;
    const state = this.#stateOf(object);
    if (state.mustReread) {
      const current = await reread(this.#runtime.home.client, object, signal);
      if (current?.metadata.resourceVersion === object.metadata.resourceVersion) state.trustCache();
      state.mustReread = false;
      return 0;
    }
    state.waitingForCache = state.isAheadOf(object);
    if (state.waitingForCache) return undefined;
    return new ReconcileRun(this.#parts, object, state, signal).run();
  }
}
