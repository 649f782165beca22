import { hasFinalizer, isTerminating, keyOf, type KubeObject } from "../../model/object.ts";
import { finalizersOwned, inScope } from "../../model/rules/coverage.ts";
import type { Rule } from "../../model/rules/rule.ts";
import { Unknown } from "../../model/rules/view.ts";
import { Batcher } from "../../runtime/batcher.ts";
import type { Informers } from "../../runtime/informer.ts";
import type { Queue } from "../../runtime/queue.ts";
import { RuleCache } from "./cache.ts";
import { confirm, type Confirmation } from "./confirm.ts";
import { reconcile, type Work } from "./reconcile.ts";
import type { Served } from "./served.ts";

const MAX_AGE_MS = 10_000;

/** What outlasts the versions of one rule. */
export interface Shared extends Omit<Work, "cache" | "confirm" | "isCurrent" | "mayAdd"> {
  informers: Informers;
  queue: Queue;
  /** Uids of the targets seen with the `orphan` finalizer. */
  orphaning: Set<string>;
  /** The counts or the readiness may have changed. */
  changed: () => void;
  /** A watch synced, failed or recovered. */
  stateChanged(): void;
}

/** One version of a rule at work. */
export class Session {
  readonly rule: Rule;
  /** As it was when the rule was compiled. */
  readonly served: Served;
  readonly cache: RuleCache;
  /** Objects that carry the finalizer. */
  targets = 0;
  /** Set once the scope is on record. */
  mayAdd = false;
  /** Set as soon as the rule changes: from then on this version decides nothing. */
  outdated = false;
  readonly #shared: Shared;
  readonly #work: Work;
  /** Targets not yet judged since every watch synced. Undefined once all have been. */
  #unjudged: Set<string> | undefined = new Set();

  /** `isStored` reads whether this version of the rule is still the stored one. */
  constructor(shared: Shared, rule: Rule, served: Served, isStored: (signal: AbortSignal) => Promise<boolean>) {
    const { client, queue, orphaning, signal } = shared;
    const wasOrphaning = ({ metadata }: KubeObject) => orphaning.has(metadata.uid);
    this.rule = rule;
    this.served = served;
    this.#shared = shared;
    let complete = false;
    this.cache = new RuleCache(shared.informers, rule, {
      wasOrphaning,
      target: (before, after, initial) => this.#onTarget(before, after, initial),
      concerns: (key) => queue.add(key),
      state: () => {
        // What was judged while some list was missing has to be judged again before the rule is ready.
        if (!complete) this.#unjudged ??= new Set();
        complete = this.cache.synced;
        this.sweep();
        shared.stateChanged();
      },
    });
    let lastTook = 0;
    const batcher = new Batcher<KubeObject, Confirmation | undefined>(async (targets) => {
      const began = performance.now();
      const [stored, confirmation] = await Promise.all([
        isStored(signal),
        confirm(client, rule, targets, { signal, wasOrphaning }),
      ]);
      // The age counts from the start, or one read that hung would make the others look new. Where reading is slow
      // every time, that much is allowed for, or nothing would ever be let go.
      const took = performance.now() - began;
      const goodUntil = began + Math.min(took, lastTook) + MAX_AGE_MS;
      lastTook = took;
      return stored ? { ...confirmation, goodUntil } : undefined;
    });
    this.#work = {
      ...shared,
      cache: this.cache,
      confirm: (target) => queue.park(batcher.ask(target, lullFor(this.cache.crowdAround(target)))),
      isCurrent: () => !this.outdated,
      mayAdd: () => this.mayAdd,
    };
  }

  /** Whether every object has been judged once under this version. */
  get settled(): boolean {
    if (this.#unjudged?.size === 0 && !this.cache.pending) this.#unjudged = undefined;
    return this.#unjudged === undefined;
  }

  async reconcile(key: string): Promise<number | undefined> {
    const { superseded } = this.#shared;
    const target = this.cache.targetObjects.objects.get(key);
    // The kind has only just come, and matching depends on its scope: the next version will know it.
    if (this.outdated || (target && this.rule.target.namespaced === undefined)) return undefined;
    if (target && superseded.get(key) === target.metadata.resourceVersion) return undefined;
    superseded.delete(key);
    const counts =
      this.#unjudged?.has(key) && !this.cache.pending && (this.mayAdd || this.rule.problem || this.rule.withdrawing);
    try {
      return await reconcile(this.#work, key);
    } finally {
      if (counts && this.#unjudged?.delete(key) && this.#unjudged.size === 0) this.#shared.changed();
    }
  }

  /** Judges every object again, those that are being deleted first. */
  sweep(): void {
    for (const [key, object] of this.cache.targetObjects.objects) {
      this.#unjudged?.add(key);
      this.#shared.queue.add(key, !isTerminating(object));
    }
  }

  /** Whether an object outside the present scope may still carry a finalizer of the rule's. */
  hasLeftovers(): boolean {
    for (const object of this.cache.targetObjects.objects.values()) {
      const owned = finalizersOwned(this.rule, object, this.cache, this.#shared.client.fieldManager);
      if (owned instanceof Unknown) return true;
      if (owned.length > 0 && (this.rule.withdrawing || inScope(this.rule.spec.target, object, this.cache) !== true))
        return true;
    }
    return false;
  }

  #onTarget(before: KubeObject | undefined, after: KubeObject | undefined, initial: boolean): void {
    const { queue, orphaning, changed } = this.#shared;
    const { metadata } = (after ?? before)!;
    // Noted here and not when the key's turn comes, by when the collector will have taken it off.
    if (after && hasFinalizer(after, "orphan") && isTerminating(after)) orphaning.add(metadata.uid);
    if (!after) orphaning.delete(metadata.uid);
    // Judgements count only once every watch has synced, and no later sweep finds an object that went before that.
    if (!after && this.#unjudged?.delete(keyOf(metadata))) changed();
    const carries = (object: KubeObject | undefined) =>
      Number(object !== undefined && hasFinalizer(object, this.rule.finalizer));
    this.targets += carries(after) - carries(before);
    if (
      before?.metadata.finalizers?.length !== after?.metadata.finalizers?.length ||
      carries(after) !== carries(before)
    )
      changed();
    if (!initial) queue.add(keyOf(metadata));
  }
}

/** A list of 10,000 objects takes seconds, so a tenth of a second spent gathering others to share it is well spent. */
function lullFor(crowd: number): number {
  return crowd < 2000 ? 0 : Math.min(crowd / 100, 200);
}
