import { setMaxListeners } from "node:events";
import type { Client } from "../../kube/client.ts";
import { Fresh } from "../../kube/fresh.ts";
import { hasCode, LastritesError, messageOf } from "../../model/errors.ts";
import { copyKindOf, sourceFinalizer } from "../../model/mirror.ts";
import { groupKind } from "../../model/object.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { aborted, backoff, pause } from "../../runtime/time.ts";
import { recordAbandoned } from "./abandon.ts";
import type { Context } from "./context.ts";
import { clusterUid, Hub } from "./hub.ts";
import { clientFrom, holdOnly, readSecret, watchSecret } from "./kubeconfig.ts";
import { Ledger } from "./ledger.ts";
import type { Mirroring, MirroringStatus, MirrorOptions, MirrorStore, Withdrawal } from "./options.ts";
import { planOf } from "./plan.ts";
import { isOver } from "./prune.ts";
import { configMapStore, OpenRecord } from "./record.ts";
import { Reporter } from "../../runtime/reporter.ts";
import { failedStatus, statusOf } from "./status.ts";
import { Session } from "./session.ts";

const MAX_BACKOFF_MS = 8000;
const RESTART = new LastritesError("Restarting", "the mirror is starting afresh");

/**
 * Mirrors objects of a hub into this cluster for as long as the runtime leads. It guarantees that nothing is copied
 * before the source has its finalizer, that only its own copies are written, and that one is deleted only on a
 * consistent read of the hub on record. While that hub cannot be had it changes nothing, and keeps trying.
 * It cannot hold a source that was deleted before the finalizer landed. Wrong options throw here, or, with a store,
 * show in the status.
 */
export function mirror<S, C = S>(runtime: Runtime, options: MirrorOptions<S, C>): Mirroring {
  return new RunningMirror(runtime, options as unknown as MirrorOptions);
}

class RunningMirror implements Mirroring {
  readonly #runtime: Runtime;
  readonly #options: MirrorOptions;
  readonly #store: MirrorStore;
  readonly #ledger: Ledger;
  readonly #reporter: Reporter<MirroringStatus>;
  readonly #withdrawn: Promise<boolean>;
  #settle!: (withdrawn: boolean) => void;
  #running: Promise<void> | undefined;
  #stopped = false;
  /** Aborting it ends the present try, or the wait for the next. */
  #attempt = new AbortController();
  #withdrawal: Withdrawal | undefined;

  constructor(runtime: Runtime, options: MirrorOptions) {
    const { name, store } = options;
    if (!store) planOf(options);
    this.#runtime = runtime;
    this.#options = options;
    this.#store = store ?? configMapStore(runtime.home.client, name);
    this.#ledger = new Ledger(name, runtime.home.events, runtime.logger, store?.owner, store?.previous);
    this.#reporter = new Reporter(500, (status) => options.onStatus?.(status));
    this.#withdrawn = new Promise((resolve) => (this.#settle = resolve));
    runtime.add((leading) => (this.#running = this.#run(leading)));
  }

  get status(): MirroringStatus | undefined {
    return this.#reporter.status;
  }

  withdraw(how: Withdrawal): Promise<boolean> {
    if (how !== this.#withdrawal) this.#attempt.abort(RESTART);
    this.#withdrawal = how;
    return this.#withdrawn;
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    this.#attempt.abort(RESTART);
    await this.#running;
    this.#settle(false);
  }

  async #run(leading: AbortSignal): Promise<void> {
    const { home, logger } = this.#runtime;
    const { name, source } = this.#options;
    const stop = () => void this.stop();
    leading.addEventListener("abort", stop);
    // The watch comes before the first read of the Secret, so that no rotation falls between the two.
    const onChange = () => this.#attempt.abort(RESTART);
    const ref = source.kubeconfigSecretRef;
    let listening = !ref;
    const onState = () => {
      if (!listening) onChange();
      listening = true;
    };
    const secret = ref && watchSecret(home.informers, ref, name, { onChange, onState });
    for (let failures = 0, last = ""; !this.#stopped;) {
      const started = performance.now();
      const { signal } = (this.#attempt = new AbortController());
      setMaxListeners(0, signal);
      if (!listening) {
        await aborted(signal);
        continue;
      }
      const { error, connected } = await this.#try(signal);
      if (error === undefined) {
        this.#settle(true);
        break;
      }
      if (signal.aborted) continue;
      failures = performance.now() - started > 2 * MAX_BACKOFF_MS ? 1 : failures + 1;
      // Whoever keeps the mirror is about to stop this one, and start its successor.
      if (!hasCode(error, "Superseded")) {
        const status = failedStatus(error, connected);
        this.#reporter.use(() => status);
        if (status.message !== last) logger.warn({ mirror: name, error: messageOf(error) }, "not mirroring; retrying");
        last = status.message;
      }
      await pause(backoff(failures, 200, MAX_BACKOFF_MS), signal);
    }
    this.#reporter.use(() => undefined);
    secret?.close();
    leading.removeEventListener("abort", stop);
  }

  /** Runs until something fails, or the mirror has withdrawn. All that it started has stopped when it returns. */
  async #try(outer: AbortSignal): Promise<{ error?: unknown; connected: boolean }> {
    const inner = new AbortController();
    const { signal } = inner;
    setMaxListeners(0, signal);
    outer.addEventListener("abort", () => inner.abort(RESTART));
    const { name, source } = this.#options;
    const member = this.#runtime.home.client;
    const how = this.#withdrawal;
    let own: Client | undefined;
    let hub: Hub | undefined;
    try {
      const record = new OpenRecord(this.#store, await this.#store.load(signal), signal);
      // The hub goes on record before the first finalizer or copy does, so with none there is nothing to undo.
      if (!how || (record.value.hub && how !== "Abandon")) {
        if (source.kubeconfigSecretRef) {
          const secret = await readSecret(member, source.kubeconfigSecretRef, signal);
          if (this.#store.owner) await holdOnly(member, record, name, secret, signal);
          const client = (own = clientFrom(secret, source.kubeconfigSecretRef));
          // Discovery takes no signal, so only closing ends it. The watches go first, or each would report a failure.
          signal.addEventListener("abort", () => setImmediate(() => void client.close()));
        }
        const client = own ?? source.client!;
        this.#ledger.hubEvents = this.#runtime.cluster(client).events;
        hub = await Hub.open(client, record.value.hub, signal);
        const cluster = await clusterUid(member, signal);
        if (how === "Orphan") await hub.release(source, source.namespace, sourceFinalizer(name, cluster));
        else await this.#mirror(hub, record, cluster, how === "Delete", inner);
      } else if (record.value.hub) await this.#abandon(record, record.value.hub, signal);
      await this.#finish(outer);
      return { connected: true };
    } catch (thrown) {
      const error: unknown = signal.aborted && signal.reason !== RESTART ? signal.reason : thrown;
      return { error, connected: hub !== undefined && !messageOf(error).startsWith("the hub") };
    } finally {
      if (own) this.#ledger.hubEvents?.stop();
      inner.abort(RESTART);
      await own?.close();
    }
  }

  async #mirror(hub: Hub, record: OpenRecord, cluster: string, deleting: boolean, stop: AbortController) {
    const plan = planOf(this.#options);
    // An original would stand in its own way, and to settle that conflict a user would delete it.
    if (hub.uid === cluster && (groupKind(plan.source) === groupKind(plan.copy) || plan.companionKinds.length > 0)) {
      const message = `${hub.client.server} is this very cluster, where an object cannot be its own copy: give the hub's kubeconfig`;
      throw new LastritesError("InvalidMirror", message);
    }
    const checks = new Fresh(() => record.check());
    const context: Context = {
      plan,
      me: { name: plan.name, uid: record.uid, hub: hub.uid },
      finalizer: sourceFinalizer(plan.name, cluster),
      hub,
      member: this.#runtime.home.client,
      record,
      ledger: this.#ledger,
      signal: stop.signal,
      deleting,
      async confirmed(read) {
        const result = await hub.confirmed(read);
        await checks.next();
        return result;
      },
    };
    if (deleting && (await isOver(context))) return;
    const session = new Session(this.#runtime, context, {
      changed: () => this.#reporter.changed(),
      lost: (error) => stop.abort(error),
    });
    this.#reporter.use(() => {
      const { counts, error } = session;
      return counts && !stop.signal.aborted ? statusOf(counts, error, deleting) : undefined;
    });
    try {
      await session.run();
    } finally {
      stop.abort(RESTART);
      await session.close();
    }
  }

  #abandon(record: OpenRecord, hub: string, signal: AbortSignal): Promise<void> {
    const { name, source } = this.#options;
    const namespace = source.kubeconfigSecretRef?.namespace ?? this.#runtime.home.client.namespace;
    const { owner } = this.#store;
    const abandoned = {
      name,
      source,
      copy: copyKindOf(this.#options),
      record: { ...record.value, hub },
      namespace,
      owner,
    };
    return recordAbandoned(this.#runtime, abandoned, signal);
  }

  /** The hub comes off the record first: once the Secret is let go it may vanish, and a restart must not need it. */
  async #finish(signal: AbortSignal): Promise<void> {
    const record = new OpenRecord(this.#store, await this.#store.load(signal), signal);
    if (record.value.hub) await record.update(() => ({ hub: undefined }));
    await holdOnly(this.#runtime.home.client, record, this.#options.name, undefined, signal);
    await this.#store.remove?.(signal);
  }
}
