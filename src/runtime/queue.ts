import type { Observer } from "./observer.ts";
import { aborted, backoff } from "./time.ts";

interface QueueOptions {
  name: string;
  /** Keys worked on at once. */
  concurrency: number;
  /** Returns the milliseconds after which to run this key again, if it should be. A throw is retried with backoff. */
  work(key: string, signal: AbortSignal): Promise<number | undefined | void>;
  onError(key: string, error: unknown, failures: number): void;
  /** True for an error that is not retried until the key is added again. */
  isPermanent?(error: unknown): boolean;
  /** Default: 15,000, so that work resumes within 30 s of the cause of a failure being fixed. */
  maxBackoffMs?: number;
  observer?: Observer;
}

/** A first-in, first-out list that holds each key once, with the time at which the key was added. */
class KeyFifo {
  readonly since = new Map<string, number>();
  // One iterator is reused: a new one would skip over all deleted entries again, which is quadratic.
  readonly #next = this.since.entries();

  take(): [string, number] | undefined {
    if (this.since.size === 0) return undefined;
    const entry = this.#next.next().value!;
    this.since.delete(entry[0]);
    return entry;
  }
}

/** Runs work by key: never two at once for one key, and at least once after each `add`. */
export class Queue {
  readonly #options: QueueOptions;
  readonly #fresh = new KeyFifo();
  readonly #backlog = new KeyFifo();
  /** Keys being worked on, and whether each was added again since. */
  readonly #active = new Map<string, boolean>();
  readonly #resuming = new Set<() => void>();
  readonly #nextResuming = this.#resuming.values();
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #failures = new Map<string, number>();
  #busy = 0;
  #signal: AbortSignal | undefined;
  #onDrained: (() => void) | undefined;

  constructor(options: QueueOptions) {
    this.#options = options;
  }

  get #depth(): number {
    return this.#fresh.since.size + this.#backlog.since.size;
  }

  /** Whether no key is waiting or being worked on. Retries that are not yet due do not count. */
  get idle(): boolean {
    return this.#depth === 0 && this.#active.size === 0;
  }

  /** A `backlog` key, such as one from an initial list, waits until no other key is queued. */
  add(key: string, backlog = false): void {
    if (this.#active.has(key)) return void this.#active.set(key, true);
    if (this.#fresh.since.has(key) || (backlog && this.#backlog.since.has(key))) return;
    this.#backlog.since.delete(key);
    (backlog ? this.#backlog : this.#fresh).since.set(key, performance.now());
    this.#options.observer?.queued?.(this.#options.name, this.#depth);
    // Deferred, so that work never starts in the middle of the event that asked for it.
    if (this.#depth === 1) queueMicrotask(() => this.#pump());
  }

  /** Call from `work`: frees the worker for other keys until `waiting`, such as a batched read, has settled. */
  async park<T>(waiting: Promise<T>): Promise<T> {
    this.#busy--;
    queueMicrotask(() => this.#pump());
    try {
      return await waiting;
    } finally {
      await new Promise<void>((resume) => {
        this.#resuming.add(resume);
        this.#pump();
      });
    }
  }

  /** Works until the signal aborts, then waits for the work under way. */
  async run(signal: AbortSignal): Promise<void> {
    this.#signal = signal;
    this.#pump();
    await aborted(signal);
    if (this.#active.size > 0) await new Promise<void>((resolve) => (this.#onDrained = resolve));
    for (const timer of this.#timers.values()) clearTimeout(timer);
  }

  #pump(): void {
    const signal = this.#signal;
    while (signal && this.#busy < this.#options.concurrency) {
      if (this.#resuming.size > 0) {
        const resume = this.#nextResuming.next().value!;
        this.#resuming.delete(resume);
        this.#busy++;
        resume();
        continue;
      }
      const entry = signal.aborted ? undefined : (this.#fresh.take() ?? this.#backlog.take());
      if (!entry) return;
      void this.#work(entry[0], entry[1], signal);
    }
  }

  async #work(key: string, since: number, signal: AbortSignal): Promise<void> {
    const { name, observer, maxBackoffMs = 15_000 } = this.#options;
    const start = performance.now();
    this.#busy++;
    this.#active.set(key, false);
    clearTimeout(this.#timers.get(key));
    this.#timers.delete(key);
    observer?.started?.(name, this.#depth, (start - since) / 1000);
    let again: number | undefined | void = undefined;
    let failed = false;
    try {
      again = await this.#options.work(key, signal);
      this.#failures.delete(key);
    } catch (error) {
      const failures = (this.#failures.get(key) ?? 0) + 1;
      failed = true;
      if (this.#options.isPermanent?.(error)) this.#failures.delete(key);
      else {
        this.#failures.set(key, failures);
        again = backoff(failures, 50, maxBackoffMs);
      }
      if (!signal.aborted) this.#options.onError(key, error, failures);
    }
    const result = failed ? "error" : typeof again === "number" ? "requeue_after" : "success";
    observer?.finished?.(name, result, (performance.now() - start) / 1000);
    const dirty = this.#active.get(key);
    this.#active.delete(key);
    this.#busy--;
    if (dirty) this.add(key);
    else if (typeof again === "number")
      this.#timers.set(
        key,
        setTimeout(() => this.add(key), again),
      );
    if (this.#active.size === 0) this.#onDrained?.();
    this.#pump();
  }
}
