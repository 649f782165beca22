import { hasStatus } from "../../kube/errors.ts";
import { hasCode, LastritesError } from "../../model/errors.ts";
import { neededByLabel, isKept, isOurCopy, MIRROR_NAME_LABEL } from "../../model/mirror/marks.ts";
import { groupKind, keyOf, refOf, type KubeObject } from "../../model/object.ts";
import { Informers, type Subscription } from "../../runtime/informer.ts";
import { Queue } from "../../runtime/queue.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { pause } from "../../runtime/time.ts";
import { COMPANION_KEY, Companions } from "./companions.ts";
import { isHeld, isWanted, type SessionContext } from "./context.ts";
import { syncCopy } from "./copy.ts";
import { fromHub, onHub } from "./hub.ts";
import type { MirroringStatus } from "./options.ts";
import { listCompanions, listCopies, listLabelled } from "./prune.ts";
import { StatusSync } from "./status-sync.ts";
import { mirrorProblemOf } from "./status-tracker.ts";
import { teardown, type SourceRun } from "./teardown.ts";
import { LocalObjectWriter } from "./writer.ts";

/** A watch does not reveal a silent link, a revoked right, or another cluster at the same address, so we ask. */
const HEARTBEAT_MS = 10_000;
const CONFLICT_RETRY_MS = 200;

interface SessionListener {
  /** The status may have changed. */
  changed: () => void;
  /** The session cannot go on. The listener must abort the context's signal. */
  failed(error: unknown): void;
}

/** Mirrors over one working connection to the hub. No cache of the hub is carried from one session to the next. */
export class Session {
  readonly #context: SessionContext;
  readonly #listener: SessionListener;
  readonly #queue: Queue;
  readonly #sources: Subscription;
  readonly #copies: Subscription;
  readonly #companions: Companions;
  /** Each source's writers, which remember their last write so as not to repeat it. */
  readonly #writers = new Map<string, Pick<SourceRun, "writer" | "statusSync">>();
  /** The keys that have not had their first reconcile. Undefined before work starts. */
  #unseen: Set<string> | undefined;
  #working: Promise<unknown> | undefined;

  constructor({ home, logger, observer }: Runtime, context: SessionContext, listener: SessionListener) {
    const { config, mirror, hub } = context;
    this.#context = context;
    this.#listener = listener;
    const name = `mirror/${mirror.name}`;
    this.#queue = new Queue({ name, concurrency: 16, observer, work: (key) => this.#reconcile(key), onError() {} });
    const informers = { hub: new Informers(hub.client, logger), member: home.informers };
    const queueSource = (key: string) => this.#queue.add(key, true);
    const watchChanged = () => {
      this.#checkKinds().catch((error: unknown) => listener.failed(error));
      for (const key of this.#sources.objects.keys()) queueSource(key);
      listener.changed();
    };
    this.#companions = new Companions(context, informers, {
      queueSource,
      watchChanged,
      statusChanged: listener.changed,
    });
    this.#sources = informers.hub.subscribe(config.source, config, {
      reads: "all",
      onChange: (before, after, initial) => {
        const key = keyOf((after ?? before)!.metadata);
        this.#companions.sourceChanged(key, after);
        this.#queue.add(key, initial && isWanted(context, after));
      },
      onState: () => {
        const { error } = this.#sources;
        // A deletion can finish after the sources' CRD has gone. Its reads of the hub check that the CRD really has.
        if (context.deleting && hasCode(error, "KindNotServed")) watchChanged();
        else if (error) listener.failed(fromHub(error));
      },
    });
    const ourCopies = { selector: { matchLabels: { [MIRROR_NAME_LABEL]: mirror.name } } };
    this.#copies = informers.member.subscribe(config.copy, ourCopies, {
      reads: "all",
      onChange: (before, after, initial) => {
        this.#companions.copyChanged(before, after);
        this.#queue.add(keyOf((after ?? before)!.metadata), initial);
      },
      onState: watchChanged,
    });
    context.signal.addEventListener("abort", () => {
      for (const watch of [this.#sources, this.#copies, this.#companions]) watch.close();
    });
  }

  /** Undefined until every source has had its first reconcile. */
  get status(): MirroringStatus | undefined {
    const { mirror, kinds, tracker, deleting, signal } = this.#context;
    if (this.#unseen?.size !== 0 || signal.aborted) return undefined;
    const totals = {
      sources: this.#sources.objects.size,
      copies: [...this.#copies.objects.values()].filter((copy) => isOurCopy(copy, mirror)).length,
      companions: this.#companions.count,
      companionStates: this.#companions.states(),
    };
    const error = [this.#copies, ...this.#companions.subscriptions].find((watch) => watch.error)?.error;
    const blocker = error && { ...mirrorProblemOf(error), message: `the member: ${mirrorProblemOf(error).message}` };
    return tracker.status(totals, blocker ?? (deleting ? undefined : kinds.copyingPaused), deleting);
  }

  /** Works until the signal aborts or a deletion is complete. The caller then aborts the signal and awaits `drain`. */
  async run(): Promise<void> {
    const { config, hub, finalizer, record, tracker, signal, deleting } = this.#context;
    const { removals } = this.#companions;
    void this.#heartbeat();
    const watches = [this.#sources, this.#copies, ...this.#companions.subscriptions];
    await this.#until(() => watches.every(({ synced, error }) => synced || error), 10);
    await this.#checkKinds();
    // A source that left the selector while we were away is in no cache, and may have lost its copy already.
    const holding = await hub.holding(config.source, config.namespace, finalizer);
    await record.update(() => ({ hub: hub.uid, finalizer }));
    await this.#forgetUnusedKinds();
    this.#unseen = new Set([...holding.map(({ metadata }) => keyOf(metadata)), ...this.#sources.objects.keys()]);
    for (const key of tracker.keys) {
      if (key.startsWith(COMPANION_KEY)) removals.add(key.slice(COMPANION_KEY.length));
      else this.#unseen.add(key);
    }
    for (const key of this.#unseen) this.#queue.add(key, true);
    this.#listener.changed();
    this.#working = Promise.all([this.#queue.run(signal), removals.run(signal)]);
    if (!deleting) return this.#working.then(() => signal.throwIfAborted());
    do await this.#until(() => this.#queue.idle && removals.idle && tracker.keys.length === 0, 100);
    while (!(await this.#isTornDown()));
  }

  async drain(): Promise<void> {
    await this.#working;
  }

  /** Returns the milliseconds after which to reconcile this key again, if it needs a retry. */
  async #reconcile(key: string): Promise<number | undefined> {
    const context = this.#context;
    const writers = this.#writers.get(key) ?? {
      writer: new LocalObjectWriter(context),
      statusSync: new StatusSync(context),
    };
    const [source, local] = [this.#sources.objects.get(key), this.#copies.objects.get(key)];
    const [name, namespace] = key.split("/").toReversed() as [string, string?];
    const ref = { ...context.config.source, ...(namespace && { namespace }), name };
    const run: SourceRun = { ...writers, key, ref, source, local, problems: [], companions: this.#companions };
    const wanted = isWanted(context, source);
    let conflicted = false;
    try {
      if (source && wanted) {
        // While no copy can be made, the mirror's own status says why, once for all sources.
        if (this.#copies.synced && !context.kinds.copyingPaused) await syncCopy(context, run, source);
      } else if (!source || local || isHeld(context, source)) await teardown(context, run, this.#queue);
    } catch (error) {
      if (hasCode(error, "HubChanged", "Superseded")) this.#listener.failed(error);
      conflicted = hasStatus(error, 409);
      if (!conflicted) run.problems.push({ ...mirrorProblemOf(error), ...(!wanted && { heldBy: [] }) });
    }
    if (context.signal.aborted) return undefined;
    if (wanted || run.problems.length > 0) this.#writers.set(key, writers);
    else this.#writers.delete(key);
    this.#unseen?.delete(key);
    this.#listener.changed();
    if (conflicted) return CONFLICT_RETRY_MS;
    return context.tracker.set(key, { ...run, ref: run.source ? refOf(run.source) : ref }, run.problems);
  }

  async #heartbeat(): Promise<void> {
    const { hub, signal } = this.#context;
    while (!signal.aborted) {
      await pause(HEARTBEAT_MS, signal);
      await Promise.all([hub.verify(), this.#checkKinds()]).catch((error: unknown) => this.#listener.failed(error));
    }
  }

  async #until(holds: () => boolean, everyMs: number): Promise<void> {
    const { signal } = this.#context;
    do {
      await pause(everyMs, signal);
      signal.throwIfAborted();
    } while (!holds());
  }

  async #checkKinds(): Promise<void> {
    const { config, hub, member, deleting } = this.#context;
    if (await this.#context.kindsChanged()) throw new LastritesError("KindsChanged", "other versions are served now");
    if (deleting || !this.#copies.synced) return;
    const from = await onHub(hub.client.discovery.resolve(config.source));
    const to = await member.discovery.resolve(config.copy);
    if (from.namespaced === to.namespaced) return;
    const message = `a copy has its source's namespace, and only one of ${from.kind} and ${to.kind} is namespaced`;
    throw new LastritesError("InvalidMirror", message);
  }

  /** A kind that the mirror no longer lists stays on record, and so is watched, until its last companion is gone. */
  async #forgetUnusedKinds(): Promise<void> {
    const { config, mirror, record } = this.#context;
    for (const kind of record.value.companionKinds ?? []) {
      if (config.companionKinds.has(groupKind(kind))) continue;
      const left = await listLabelled(this.#context, kind, neededByLabel(mirror)).catch(() => undefined);
      if (left?.length !== 0) continue;
      await record.update(({ companionKinds }) => ({ companionKinds: companionKinds?.filter((one) => one !== kind) }));
    }
  }

  /** Whether consistent reads find nothing more to tear down. Whatever they do find is queued. */
  async #isTornDown(): Promise<boolean> {
    const context = this.#context;
    const { config, hub, mirror, finalizer } = context;
    const copies = (await listCopies(context)).filter((copy) => isOurCopy(copy, mirror) && !isKept(copy));
    const left: KubeObject[] = [...copies, ...(await hub.holding(config.source, config.namespace, finalizer))];
    for (const { metadata } of left) this.#queue.add(keyOf(metadata));
    if (left.length > 0) return false;
    const namespaces = new Set((await listCompanions(context)).map(({ metadata }) => metadata.namespace));
    const results = await Promise.all([...namespaces].map((namespace) => this.#companions.prune(namespace)));
    return results.every((unremoved) => [...unremoved.values()].every(({ failure }) => !failure));
  }
}
