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
import { formatSelector, selects } from "../../model/selector.ts";
import { KeyIndex } from "../../runtime/key-index.ts";
import { Queue } from "../../runtime/queue.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { aborted } from "../../runtime/time.ts";
import { reread } from "../finalizer.ts";
import { SubscribedCache, type Cache, type ObjectKey } from "./cache.ts";
import { differsOnlyInStatus, passes } from "./filter.ts";
import { Memory } from "./memory.ts";
import { Offspring } from "./offspring.ts";
import { checkOptions, type ControllerOptions } from "./options.ts";
import { Reconciler } from "./reconcile.ts";
import { keysFor, readsOf, type WatchOptions } from "./watch.ts";

/** A running controller, and the cache of its objects. */
export interface Controller<T, Index extends string = never> extends Cache<T> {
  /** Runs the handler that is due for this object, if there is such an object. */
  enqueue(key: ObjectKey): void;
  lookup(index: Index, term: string): Stored<T>[];
  /** Runs handlers when objects of another kind change. It gives their cache. */
  watch<W>(kind: Kind<W>, options: WatchOptions<W, Index> & { metadataOnly?: false }): Cache<W>;
  watch(kind: Kind, options: WatchOptions<unknown, Index>): Cache<unknown>;
}

/** Turns events into turns of work: one at a time for each object, and never on a version known to be old. */
export class RunningController<T, Index extends string> extends SubscribedCache<T> implements Controller<T, Index> {
  readonly #runtime: Runtime;
  readonly #kind: Kind<T>;
  readonly #name: string;
  readonly #options: ControllerOptions<T, Index>;
  readonly #queue: Queue;
  readonly #reconciler: Reconciler<T>;
  readonly #offspring: Offspring<T>;
  /** By uid. */
  readonly #memories = new Map<string, Memory>();
  readonly #forgotten = new Map<string, Stored<T>[]>();
  readonly #indexes = new Map<string, KeyIndex>();
  readonly #watched: { synced: boolean }[] = [];

  constructor(runtime: Runtime, kind: Kind<T>, name: string, options: ControllerOptions<T, Index>) {
    super(kind);
    checkOptions(name, kind, options);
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
      onError: (key, error, failures) => {
        const stack = error instanceof Error && !(error instanceof LastritesError) ? error.stack : undefined;
        const fields = { controller: name, object: `${kind.kind} ${key}`, error: messageOf(error), failures, stack };
        runtime.logger.error(fields, "failed; retrying");
      },
    });
    this.#offspring = new Offspring(runtime, { name, kind, options, owners: this }, (uid) => {
      const memory = this.#memories.get(uid);
      // One that has no memory yet is still to have its first turn.
      if (memory) this.#wake(memory.key);
    });
    this.#reconciler = new Reconciler(runtime, name, options, this.#offspring);
    runtime.add((signal) => this.#run(signal));
  }

  /** Whether the watched kinds are listed too. */
  get ready(): boolean {
    return this.synced && this.#watched.every(({ synced }) => synced);
  }

  enqueue(key: ObjectKey): void {
    this.#wake(keyOf(key));
  }

  lookup(index: Index, term: string): Stored<T>[] {
    const { objects } = this;
    return [...this.#index(index).get(term)].flatMap((key) => objects.get(key) ?? []);
  }

  watch<W>(kind: Kind<W>, options: WatchOptions<W, Index>): Cache<W> {
    const { by, client, selector, filter, namespace = this.#options.namespace } = options;
    if (typeof by === "object" && "index" in by) this.#index(by.index);
    formatSelector(selector);
    const cache = new SubscribedCache<W>(kind);
    const lookup = (index: string, term: string) => this.#index(index).get(term);
    const onChange = (before: Stored<W> | undefined, after: Stored<W> | undefined, initial: boolean) => {
      if (before && after && this.#ask(after, () => passes(filter, before, after)) === false) return;
      for (const object of [before, after]) {
        const keys = object && this.#ask(object, () => keysFor(object, by, this.#kind, lookup));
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
    await Promise.all([this.#offspring.run(signal), this.#queue.run(signal)]);
    this.subscription.close();
  }

  #onChange(before: Stored<T> | undefined, after: Stored<T> | undefined, initial: boolean): void {
    const object = (after ?? before)!;
    const key = keyOf(object.metadata);
    if (!after) {
      this.#memories.delete(object.metadata.uid);
      if (this.#options.forget) {
        if (!this.#forgotten.has(key)) this.#forgotten.set(key, []);
        this.#forgotten.get(key)?.push(object);
        this.#queue.add(key);
      }
    } else {
      const terminating = isTerminating(after);
      if (terminating && hasFinalizer(after, "orphan")) this.#memoryOf(after).orphaning = true;
      if (!before || this.#isNews(before, after)) this.#queue.add(key, initial && !terminating);
    }
    for (const [name, index] of this.#indexes) {
      const termsOf = this.#options.indexes![name as Index];
      const terms = (side: Stored<T> | undefined) => [(side && this.#ask(side, () => termsOf(side))) ?? []].flat();
      index.move(key, terms(before), terms(after));
    }
  }

  /** A user's function that throws on one odd object must not cost us the event. */
  #ask<R>(object: KubeObject, question: () => R): R | undefined {
    try {
      return question();
    } catch (error) {
      const fields = { controller: this.#name, object: describe(object), error: messageOf(error) };
      this.#runtime.logger.error(fields, "a filter, index or mapping threw");
      return undefined;
    }
  }

  #isNews(before: Stored<T>, after: Stored<T>): boolean {
    const { filter, selector } = this.#options;
    const memory = this.#memories.get(after.metadata.uid);
    if (memory?.due) return true;
    const echo = memory?.echoes?.findIndex(({ status }) => isDeepStrictEqual(status, childAt(after, "status"))) ?? -1;
    if (echo >= 0) {
      if (memory?.echoes?.splice(0, echo + 1).at(-1)?.failed) return true;
      if (differsOnlyInStatus(before, after)) return false;
    }
    return (
      filter === undefined ||
      isTerminating(after) ||
      this.#offspring.recordChanged(before, after) ||
      this.#reconciler.finalizers.some((name) => hasFinalizer(before, name) !== hasFinalizer(after, name)) ||
      selects(selector, before.metadata.labels) !== selects(selector, after.metadata.labels) ||
      this.#ask(after, () => passes(filter, before, after)) !== false
    );
  }

  #onState(): void {
    for (const memory of this.#memories.values()) {
      const object = this.subscription?.objects.get(memory.key);
      if (!object || !memory.isAheadOf(object)) continue;
      memory.doubted = true;
      this.#queue.add(memory.key);
    }
  }

  #memoryOf({ metadata }: Stored<T>): Memory {
    let memory = this.#memories.get(metadata.uid);
    if (!memory) this.#memories.set(metadata.uid, (memory = new Memory(keyOf(metadata))));
    return memory;
  }

  async #work(key: string, signal: AbortSignal): Promise<number | undefined> {
    const left = this.#forgotten.get(key);
    for (; left?.[0]; left.shift()) await this.#options.forget?.(left[0]);
    this.#forgotten.delete(key);
    const object = this.subscription?.objects.get(key);
    if (!object) return undefined;
    const memory = this.#memoryOf(object);
    if (memory.doubted) {
      const current = await reread(this.#runtime.home.client, object, signal);
      if (current?.metadata.resourceVersion === object.metadata.resourceVersion) memory.rewind();
      memory.doubted = false;
      return 0;
    }
    memory.due = memory.isAheadOf(object);
    if (memory.due) return undefined;
    return this.#reconciler.reconcile(object, memory, signal);
  }
}
