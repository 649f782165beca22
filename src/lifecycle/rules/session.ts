import { setImmediate } from "node:timers/promises";
import pLimit from "p-limit";
import { isKindGone } from "../../kube/absence.ts";
import { hasFinalizer, isTerminating, keyOf, type Kind, type KubeObject } from "../../model/object.ts";
import { valuesAt } from "../../model/path.ts";
import { finalizersOwned, inScope } from "../../model/rules/coverage.ts";
import type { RuleHistory } from "../../model/rules/in-force.ts";
import { policyVersion } from "../../model/rules/policy.ts";
import type { Rule } from "../../model/rules/rule.ts";
import { Unknown } from "../../model/rules/view.ts";
import { Batcher } from "../../runtime/batcher.ts";
import type { Logger } from "../../runtime/logger.ts";
import { projectionOf } from "../../runtime/projection.ts";
import type { Queue } from "../../runtime/queue.ts";
import type { Cluster } from "../../runtime/runtime.ts";
import type { AdmissionPolicy } from "../admission-policy.ts";
import { RuleCache } from "./cache.ts";
import type { CascadeRecorder } from "./cascade-recorder.ts";
import { confirm, type Confirmation } from "./confirm.ts";
import type { RuleDefinition, RuleResource, RuleStore } from "./enforcement.ts";
import type { HoldTracker } from "./holds.ts";
import { isKindMissing } from "./list.ts";
import { sharesDependents, targetReads } from "./reads.ts";
import { reconcile } from "./reconcile.ts";
import type { ServedKinds } from "./served.ts";

const MAX_READ_AGE_MS = 10_000;
const LARGE_TARGET_VALUES = 1000;

/** What all versions of one rule share. */
export interface RuleContext extends Cluster {
  logger: Logger;
  signal: AbortSignal;
  /** The keys of the targets to judge. */
  queue: Queue;
  holds: HoldTracker;
  cascades: CascadeRecorder;
  policy: AdmissionPolicy | undefined;
  store: RuleStore | undefined;
  /** Uids of the targets that were seen with the `orphan` finalizer. */
  orphaning: Set<string>;
  /** The version of each target that we last wrote over, until the cache has a newer one. */
  superseded: Map<string, string>;
  /** The counts or the readiness may have changed. */
  onStatusChange: () => void;
  /** A watch synced, failed or recovered. */
  onWatchState: () => void;
  /** A target began to terminate, or a terminating target went. */
  onDeletion: () => void;
  /** A target changed that may share dependents with others. */
  onSharingChange: () => void;
}

/** After `goodUntil` it is read again, so that a long queue or a paused process does not act on old data. */
export type TimedConfirmation = Confirmation & { goodUntil: number };

/** The enforcement of one version of a rule. */
export class RuleSession {
  readonly context: RuleContext;
  readonly rule: Rule;
  readonly resource: RuleResource | undefined;
  /** As it was when the rule was compiled. */
  readonly served: ServedKinds;
  readonly cache: RuleCache;
  /** Objects that carry the finalizer. */
  targets = 0;
  /** No finalizer is added until the scope is stored. */
  scopeRecorded = false;
  /** Set as soon as the rule changes: from then on this version decides nothing. */
  outdated = false;
  readonly #definition: RuleDefinition;
  readonly #batcher = new Batcher((targets: KubeObject[]) => this.#readBatch(targets));
  readonly #oneLargeTarget = pLimit(1);
  /** The terminating targets by uid, as they are now. */
  readonly #terminating = new Map<string, KubeObject>();
  /** The same as each was first seen terminating, which is the closest that we have to the moment of its delete. */
  readonly #firstSeen: Map<string, KubeObject>;
  /** Targets not yet judged since every watch synced. Undefined once all have been. */
  #unjudged: Set<string> | undefined = new Set();
  #lastReadMs = 0;

  constructor(
    context: RuleContext,
    definition: RuleDefinition,
    rule: Rule,
    served: ServedKinds,
    previous?: RuleSession,
  ) {
    this.context = context;
    this.rule = rule;
    this.resource = definition.resource;
    this.served = served;
    this.#definition = definition;
    // An edited rule may read fields that the earlier copies lack.
    this.#firstSeen = new Map(previous && rule.withdrawing ? previous.#firstSeen : []);
    let allSynced = false;
    this.cache = new RuleCache(context.informers, rule, {
      wasOrphaning: ({ metadata }) => context.orphaning.has(metadata.uid),
      history: () => this.#history(context.policy?.cachedVersion()),
      onTarget: (before, after, initial) => this.#onTarget(before, after, initial),
      onRelated: (keys) => {
        if (rule.spec.dryRun) context.onStatusChange();
        else for (const key of keys) context.queue.add(key);
      },
      onState: () => {
        // What was judged while some list was missing has to be judged again before the rule is ready.
        if (!allSynced) this.#unjudged ??= new Set();
        allSynced = this.cache.synced;
        this.judgeAll();
        context.onWatchState();
      },
    });
  }

  /** Whether every object has been judged once under this version. */
  get settled(): boolean {
    if (this.#unjudged?.size === 0 && !this.cache.pending) this.#unjudged = undefined;
    return this.#unjudged === undefined;
  }

  reconcile(key: string): Promise<number | undefined> {
    const target = this.cache.targetObjects.objects.get(key);
    const isLarge = target && this.rule.targetPaths.some((path) => valuesAt(target, path).length > LARGE_TARGET_VALUES);
    if (!isLarge) return this.#reconcile(key);
    // Large targets are slow to judge, so they go one at a time. Together they would keep the process from its Lease and
    // from other targets, and a consistent read would expire before their writes were sent.
    return this.context.queue.park(this.#oneLargeTarget(() => setImmediate().then(() => this.#reconcile(key))));
  }

  async #reconcile(key: string): Promise<number | undefined> {
    const { rule, cache, context } = this;
    const target = cache.targetObjects.objects.get(key);
    // The kind has only just been installed. Matching depends on its scope, which the next session will know.
    if (this.outdated || (target && rule.target.namespaced === undefined)) return undefined;
    if (target && context.superseded.get(key) === target.metadata.resourceVersion) return undefined;
    context.superseded.delete(key);
    const counts =
      this.#unjudged?.has(key) && !cache.pending && (this.scopeRecorded || rule.problem || rule.withdrawing);
    try {
      return await reconcile(this, key);
    } finally {
      if (counts && this.#unjudged?.delete(key) && this.#unjudged.size === 0) context.onStatusChange();
    }
  }

  /** Queues every object, the terminating ones first. */
  judgeAll(): void {
    for (const [key, object] of this.cache.targetObjects.objects) {
      this.#unjudged?.add(key);
      this.context.queue.add(key, !isTerminating(object));
    }
  }

  /** A consistent read for this target, shared with other targets. Undefined if the stored rule has changed. */
  confirm(target: KubeObject): Promise<TimedConfirmation | undefined> {
    // A list of 10,000 objects takes seconds, so it pays to wait a moment for other targets to share it.
    const size = this.cache.readSizeFor(target);
    return this.context.queue.park(this.#batcher.ask(target, size < 2000 ? 0 : Math.min(size / 100, 200)));
  }

  /** Reads what `rule` needs for these targets, with the stored rule and its policy. Undefined if the rule has changed. */
  async read(rule: Rule, targets: KubeObject[], signal: AbortSignal): Promise<Confirmation | undefined> {
    const { client, store, policy } = this.context;
    const needsPolicy = this.resource && rule.cascades && targets.some(isTerminating);
    let policyFailure: unknown;
    const [isCurrent, { view, latest, failure }, version] = await Promise.all([
      store?.isCurrent(this.#definition, signal) ?? true,
      confirm(client, rule, targets, {
        signal,
        wasOrphaning: this.cache.wasOrphaning,
        terminating: this.#terminating.values(),
      }),
      needsPolicy
        ? policy?.read(signal).then(
            (objects) => policyVersion(objects[0], objects[1]),
            (error: unknown) => new Unknown((policyFailure = error)),
          )
        : undefined,
    ]);
    if (!isCurrent) return undefined;
    const history = () => this.#history(version);
    return { view: { ...view, history, time: () => this.cache.time() }, latest, failure: failure ?? policyFailure };
  }

  /** The terminating targets that carry the finalizer. */
  terminatingAsFirstSeen(): KubeObject[] {
    return [...this.#terminating].flatMap(([uid, target]) =>
      hasFinalizer(target, this.rule.finalizer) ? this.#firstSeen.get(uid)! : [],
    );
  }

  /** Whether, in the cache, an object outside the present scope may still carry a finalizer of the rule. */
  hasLeftovers(): boolean {
    const { rule, cache } = this;
    for (const object of cache.targetObjects.objects.values()) {
      if (this.#mayOwnFinalizer(object) && (rule.withdrawing || inScope(rule.spec.target, object, cache) !== true))
        return true;
    }
    return false;
  }

  /** Whether, by a consistent read, no object carries a finalizer of the rule. */
  async hasWithdrawn(): Promise<boolean> {
    const { client, signal } = this.context;
    const { metadataOnly } = projectionOf([targetReads(this.rule)]);
    let left = false;
    const onPage = (page: KubeObject[]) => (left ||= page.some((object) => this.#mayOwnFinalizer(object)));
    try {
      await client.scan(this.rule.target as Kind, { metadataOnly, signal }, onPage, () => (left = false));
      return !left;
    } catch (error) {
      if (isKindMissing(error) && (await isKindGone(client, this.rule.target, signal))) return true;
      throw error;
    }
  }

  #mayOwnFinalizer(object: KubeObject): boolean {
    const owned = finalizersOwned(this.rule, object, this.cache, this.context.client.fieldManager);
    return owned instanceof Unknown || owned.length > 0;
  }

  #history(policy: RuleHistory["policy"]): RuleHistory | undefined {
    const { resource } = this;
    if (!resource || this.rule.spec.dryRun) return undefined;
    return {
      metadata: resource.removed ? undefined : resource.object.metadata,
      record: this.context.cascades.record,
      policy,
    };
  }

  async #readBatch(targets: KubeObject[]): Promise<TimedConfirmation | undefined> {
    const began = performance.now();
    const confirmation = await this.read(this.rule, targets, this.context.signal);
    // The age counts from the start, or one read that hung would make the others look new. If reading is slow every
    // time, that much is allowed for, or nothing would ever be released.
    const took = performance.now() - began;
    const goodUntil = began + Math.min(took, this.#lastReadMs) + MAX_READ_AGE_MS;
    this.#lastReadMs = took;
    return confirmation && { ...confirmation, goodUntil };
  }

  #onTarget(before: KubeObject | undefined, after: KubeObject | undefined, initial: boolean): void {
    const { context, rule } = this;
    const { metadata } = (after ?? before)!;
    const { uid } = metadata;
    if (after && isTerminating(after)) {
      // Noted here, since the collector will have removed this finalizer by the time the target is judged.
      if (hasFinalizer(after, "orphan")) context.orphaning.add(uid);
      if (!this.#terminating.has(uid)) context.onDeletion();
      if (!this.#firstSeen.has(uid)) this.#firstSeen.set(uid, after);
      this.#terminating.set(uid, after);
    } else if (!after) {
      if (this.#terminating.delete(uid)) context.onDeletion();
      this.#firstSeen.delete(uid);
      context.orphaning.delete(uid);
      // A target that goes before every watch has synced is never judged, and must not keep the rule from settling.
      if (this.#unjudged?.delete(keyOf(metadata))) context.onStatusChange();
    }
    const carries = (object: KubeObject | undefined) =>
      Number(object !== undefined && hasFinalizer(object, rule.finalizer));
    const change = carries(after) - carries(before);
    this.targets += change;
    if (
      change !== 0 ||
      rule.spec.dryRun ||
      before?.metadata.finalizers?.length !== after?.metadata.finalizers?.length
    ) {
      context.onStatusChange();
    }
    if (initial) return;
    context.queue.add(keyOf(metadata));
    if (sharesDependents(rule)) context.onSharingChange();
  }
}
