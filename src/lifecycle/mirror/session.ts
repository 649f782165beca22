import { hasStatus } from "../../kube/errors.ts";
import { hasCode, LastritesError } from "../../model/errors.ts";
import type { MirrorCounts } from "../../model/mirror.ts";
import { isKept, isOurCopy } from "../../model/mirror/marks.ts";
import { groupKind, hasFinalizer, keyOf } from "../../model/object.ts";
import { Informers, type Subscription } from "../../runtime/informer.ts";
import { Queue } from "../../runtime/queue.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { pause } from "../../runtime/time.ts";
import { Companions, SWEEP } from "./companions.ts";
import { isWanted, type Context } from "./context.ts";
import { follow } from "./follow.ts";
import { fromHub, onHub } from "./hub.ts";
import { noteOf } from "./ledger.ts";
import { Pair, Turn } from "./pair.ts";
import { copySelector, listClaimed, listCopies } from "./prune.ts";
import { teardown } from "./teardown.ts";

/** A watch says nothing of a link that went silent, a right that was taken away, or another cluster at the address. */
const HEARTBEAT_MS = 10_000;
const AGAIN_MS = 200;

export interface SessionListener {
  /** Something in the status may have changed. */
  changed(): void;
  /** The hub cannot be relied on: the listener must abort the context's signal. */
  lost(error: unknown): void;
}

/** Mirrors over one good connection. Nothing of the hub is carried from one session to the next. */
export class Session {
  readonly #context: Context;
  readonly #listener: SessionListener;
  readonly #queue: Queue;
  readonly #sources: Subscription;
  readonly #copies: Subscription;
  readonly #companions: Companions;
  readonly #pairs = new Map<string, Pair>();
  /** The keys that have yet to be looked at once. Undefined before work starts. */
  #unseen: Set<string> | undefined;
  #working: Promise<unknown> | undefined;

  constructor({ home, logger, observer }: Runtime, context: Context, listener: SessionListener) {
    const { plan, hub } = context;
    this.#context = context;
    this.#listener = listener;
    const name = `mirror/${plan.name}`;
    this.#queue = new Queue({ name, concurrency: 16, observer, work: (key) => this.#work(key), onError() {} });
    const informers = new Informers(hub.client, logger);
    const wake = (key: string, backlog = false) => this.#queue.add(key, backlog);
    const companions = new Companions(
      context,
      informers,
      home.informers,
      (key) => wake(key, true),
      () => listener.changed(),
    );
    this.#companions = companions;
    this.#sources = informers.subscribe(plan.source, plan, {
      reads: "all",
      onChange: (before, after, initial) => {
        const key = keyOf((after ?? before)!.metadata);
        companions.sourceChanged(key, after);
        wake(key, initial && isWanted(context, after));
      },
      onState: () => this.#sources.error && listener.lost(fromHub(this.#sources.error)),
    });
    this.#copies = home.informers.subscribe(
      plan.copy,
      { selector: copySelector(context) },
      {
        reads: "all",
        onChange: (before, after, initial) => {
          const key = keyOf((after ?? before)!.metadata);
          companions.copyChanged(key, before, after);
          wake(key, initial);
        },
        onState: () => {
          this.#checkScope().catch((error: unknown) => listener.lost(error));
          for (const key of this.#sources.objects.keys()) wake(key, true);
          listener.changed();
        },
      },
    );
    context.signal.addEventListener("abort", () => this.#stopWatching());
  }

  /** Why the member's side cannot be watched. */
  get error(): Error | undefined {
    return [this.#copies, ...this.#companions.subscriptions].find(({ error }) => error)?.error;
  }

  get counts(): MirrorCounts | undefined {
    if (this.#unseen?.size !== 0) return undefined;
    const context = this.#context;
    return {
      sources: this.#sources.objects.size,
      copies: [...this.#copies.objects.values()].filter((copy) => isOurCopy(copy, context.me)).length,
      companions: this.#companions.count,
      ...context.ledger.summary(),
    };
  }

  /** Works until the signal aborts, or until a deletion is complete. The caller then aborts it, and awaits `close`. */
  async run(): Promise<void> {
    const { plan, hub, finalizer, record, ledger, signal, deleting } = this.#context;
    void this.#beat();
    const watches = [this.#sources, this.#copies, ...this.#companions.subscriptions];
    await this.#until(() => watches.every(({ synced, error }) => synced || error), 10);
    await this.#checkScope();
    // A source that left the selector while we were away is in no cache, and may have lost its copy already.
    const holding = await hub.holding(plan.source, plan.namespace, finalizer);
    await record.update(() => ({ hub: hub.uid, finalizer }));
    await this.#forgetUnusedKinds();
    const known = ledger.keys.filter((key) => !key.startsWith(SWEEP));
    this.#unseen = new Set([
      ...holding.map(({ metadata }) => keyOf(metadata)),
      ...this.#sources.objects.keys(),
      ...known,
    ]);
    for (const key of this.#unseen) this.#queue.add(key, true);
    for (const key of ledger.keys) if (key.startsWith(SWEEP)) this.#companions.sweeps.add(key.slice(SWEEP.length));
    this.#listener.changed();
    this.#working = Promise.all([this.#queue.run(signal), this.#companions.sweeps.run(signal)]);
    if (!deleting) return this.#working.then(() => signal.throwIfAborted());
    do await this.#until(() => this.#queue.idle && this.#companions.sweeps.idle && ledger.keys.length === 0, 100);
    while (!(await this.#isClear()));
  }

  async close(): Promise<void> {
    this.#stopWatching();
    await this.#working;
  }

  #stopWatching(): void {
    this.#sources.close();
    this.#copies.close();
    this.#companions.close();
  }

  async #work(key: string): Promise<number | undefined> {
    const context = this.#context;
    const pair = this.#pairs.get(key) ?? new Pair(context);
    const turn = new Turn(key, context, pair, this.#companions);
    const source = (turn.source = this.#sources.objects.get(key));
    const wanted = isWanted(context, source);
    turn.local = this.#copies.objects.get(key);
    turn.awaitCompanions([]);
    let done = true;
    try {
      // With no cache of the copies nothing is made: the mirror's own status says why, once for all sources.
      if (source && wanted) done = !this.#copies.synced || (await follow(turn, source));
      else if (!source || turn.local || hasFinalizer(source, context.finalizer)) {
        done = await teardown(turn, (waiting) => this.#queue.park(waiting));
      }
    } catch (error) {
      if (hasCode(error, "HubChanged", "Superseded")) this.#listener.lost(error);
      // A write that lost a race. The cache will have caught up in a moment.
      if (hasStatus(error, 409)) done = false;
      else turn.notes.push({ ...noteOf(error), ...(!wanted && { heldBy: [] }) });
    }
    if (context.signal.aborted) return undefined;
    if (wanted || turn.notes.length > 0) this.#pairs.set(key, pair);
    else {
      turn.awaitCompanions([]);
      this.#pairs.delete(key);
    }
    this.#unseen?.delete(key);
    this.#listener.changed();
    if (!done) return AGAIN_MS;
    return context.ledger.set(key, turn, turn.notes);
  }

  async #beat(): Promise<void> {
    const { hub, signal } = this.#context;
    while (!signal.aborted) {
      await pause(HEARTBEAT_MS, signal);
      await hub.verify().catch((error: unknown) => this.#listener.lost(error));
    }
  }

  async #until(holds: () => boolean, everyMs: number): Promise<void> {
    const { signal } = this.#context;
    do {
      await pause(everyMs, signal);
      signal.throwIfAborted();
    } while (!holds());
  }

  async #checkScope(): Promise<void> {
    const { plan, hub, member } = this.#context;
    if (!this.#copies.synced) return;
    const [from, to] = await Promise.all([
      onHub(hub.client.discovery.resolve(plan.source)),
      member.discovery.resolve(plan.copy),
    ]);
    if (from.namespaced === to.namespaced) return;
    const message = `a copy has its source's namespace, and only one of ${from.kind} and ${to.kind} is namespaced`;
    throw new LastritesError("InvalidMirror", message);
  }

  /** A kind that the mirror no longer lists stays on record, and so is watched, until its last companion is gone. */
  async #forgetUnusedKinds(): Promise<void> {
    const context = this.#context;
    const listed = new Set(context.plan.companionKinds.map(groupKind));
    for (const kind of context.record.value.companionKinds ?? []) {
      if (listed.has(groupKind(kind)) || (await listClaimed(context, kind).catch(() => [kind])).length > 0) continue;
      await context.record.update(({ companionKinds }) => ({
        companionKinds: companionKinds?.filter((one) => one !== kind),
      }));
    }
  }

  /** Whether consistent reads find nothing more to tear down. What they do find is put to work. */
  async #isClear(): Promise<boolean> {
    const context = this.#context;
    const { plan, hub, me, finalizer, record } = context;
    const copies = (await listCopies(context)).filter((copy) => isOurCopy(copy, me) && !isKept(copy));
    const left = [...copies, ...(await hub.holding(plan.source, plan.namespace, finalizer))];
    for (const { metadata } of left) this.#queue.add(keyOf(metadata));
    if (left.length > 0) return false;
    const claimed = await Promise.all((record.value.companionKinds ?? []).map((kind) => listClaimed(context, kind)));
    const namespaces = new Set(claimed.flat().map(({ metadata }) => metadata.namespace));
    const lingering = await Promise.all([...namespaces].map((namespace) => this.#companions.prune(namespace)));
    return lingering.every((some) => [...some.values()].every(({ failure }) => !failure));
  }
}
