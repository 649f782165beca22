// Mirrors objects of a hub cluster into a member cluster. This file connects, retries and withdraws. Each connection
// is a `Session`, which queues the sources: `copy.ts` mirrors a wanted source, and `teardown.ts` undoes any other.
// `companions.ts` looks after the objects that sources share. The pure parts are in `model/mirror`.
import { setMaxListeners } from "node:events";
import { isDeepStrictEqual } from "node:util";
import type { Client } from "../../kube/client.ts";
import { SharedTask } from "../../kube/shared-task.ts";
import { hasCode, LastritesError, messageOf } from "../../model/errors.ts";
import { sourceFinalizer } from "../../model/mirror.ts";
import { groupKind } from "../../model/object.ts";
import { Reporter } from "../../runtime/reporter.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { checkMirror, checkWithdrawal } from "../pattern-options.ts";
import { aborted, backoff, pause } from "../../runtime/time.ts";
import { recordAbandoned } from "./abandon.ts";
import { configOf, retiredFinalizersOf } from "./config.ts";
import type { SessionContext } from "./context.ts";
import { clusterUid, Hub, unlessKindGone } from "./hub.ts";
import { clientFrom, holdOnlySecret, readSecret, watchSecret } from "./kubeconfig.ts";
import type { Mirroring, MirroringStatus, MirrorOptions, MirrorStore, MirrorWithdrawal } from "./options.ts";
import { configMapStore, OpenRecord } from "./record.ts";
import { Session } from "./session.ts";
import { mirrorProblemOf, StatusTracker } from "./status-tracker.ts";
import { sessionVersions } from "./versions.ts";

const MAX_BACKOFF_MS = 8000;
const RESTART = new LastritesError("Restarting", "the mirror is starting afresh");

/**
 * Mirrors objects of a hub into this cluster for as long as the runtime leads. It guarantees that nothing is copied
 * before the source has its finalizer, that only its own copies are written, and that a copy is deleted only on a
 * consistent read of the hub on record. While that hub is unreachable it changes nothing, and keeps trying.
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
  readonly #tracker: StatusTracker;
  readonly #reporter: Reporter<MirroringStatus>;
  readonly #withdrawn: Promise<boolean>;
  #settle!: (withdrawn: boolean) => void;
  #running: Promise<void> | undefined;
  #stopped = false;
  /** Aborting this ends the present attempt, or the wait for the next attempt. */
  #attempt = new AbortController();
  #withdrawal: MirrorWithdrawal | undefined;

  constructor(runtime: Runtime, options: MirrorOptions) {
    checkMirror(options);
    const { name, store } = options;
    if (!store) configOf(options);
    this.#runtime = runtime;
    this.#options = options;
    this.#store = store ?? configMapStore(runtime.home.client, name);
    this.#tracker = new StatusTracker(name, runtime.home.events, runtime.logger, this.#store);
    this.#reporter = new Reporter(500, (status) => options.onStatus?.(status));
    this.#withdrawn = new Promise((resolve) => (this.#settle = resolve));
    runtime.add((leading) => (this.#running = this.#run(leading)));
  }

  get status(): MirroringStatus | undefined {
    return this.#reporter.status;
  }

  withdraw(how: MirrorWithdrawal): Promise<boolean> {
    checkWithdrawal(how);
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
    for (let failures = 0, lastMessage = ""; !this.#stopped;) {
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
      // These two are no failures: an edited Mirror is about to be restarted, and the next attempt picks new versions.
      if (!hasCode(error, "Superseded", "KindsChanged")) {
        const { reason, message } = mirrorProblemOf(error);
        this.#reporter.use(() => ({ connected, ready: false, reason, message }));
        if (message !== lastMessage) logger.warn({ mirror: name, error: messageOf(error) }, "not mirroring; retrying");
        lastMessage = message;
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
    let ownClient: Client | undefined;
    let hub: Hub | undefined;
    try {
      const record = new OpenRecord(this.#store, await this.#store.load(signal), signal);
      // The hub goes on record before the first finalizer or copy does, so with no hub there is nothing to undo.
      if (!how || (record.value.hub && how !== "Abandon")) {
        if (source.kubeconfigSecretRef) {
          const secret = await readSecret(member, source.kubeconfigSecretRef, signal);
          if (this.#store.owner) await holdOnlySecret(member, record, name, secret, signal);
          const client = (ownClient = clientFrom(secret, source.kubeconfigSecretRef));
          // Only closing the client ends a discovery request. Let the watches stop first, or each logs a failure.
          signal.addEventListener("abort", () => setImmediate(() => void client.close()));
        }
        const client = ownClient ?? source.client!;
        this.#tracker.hubEvents = this.#runtime.cluster(client).events;
        hub = await Hub.open(client, record.value.hub, signal);
        const cluster = await clusterUid(member, signal);
        const retired = retiredFinalizersOf(this.#options);
        if (how === "Orphan") await hub.release(source, source.namespace, sourceFinalizer(name, cluster), retired);
        else await this.#mirror(hub, record, cluster, how === "Delete", inner);
      } else if (record.value.hub) await recordAbandoned(this.#runtime, this.#options, record.value, signal);
      await this.#finish(outer);
      return { connected: true };
    } catch (thrown) {
      const error: unknown = signal.aborted && signal.reason !== RESTART ? signal.reason : thrown;
      return { error, connected: hub !== undefined && !messageOf(error).startsWith("the hub") };
    } finally {
      if (ownClient) this.#tracker.hubEvents?.stop();
      inner.abort(RESTART);
      await ownClient?.close();
    }
  }

  async #mirror(hub: Hub, record: OpenRecord, cluster: string, deleting: boolean, stop: AbortController) {
    const { name } = this.#options;
    const member = this.#runtime.home.client;
    const recordedKinds = record.value.companionKinds;
    const lookUpKinds = () => sessionVersions(hub.client, member, this.#options, recordedKinds);
    const kinds = await lookUpKinds();
    const config = configOf(this.#options, kinds);
    // The original would conflict with its own copy, and a user might delete the original to settle that.
    if (
      hub.uid === cluster &&
      (groupKind(config.source) === groupKind(config.copy) || config.companionKinds.size > 0)
    ) {
      const message = `${hub.client.server} is this very cluster, where an object cannot be its own copy: give the hub's kubeconfig`;
      throw new LastritesError("InvalidMirror", message);
    }
    const checks = new SharedTask(() => record.check());
    const context: SessionContext = {
      config,
      kinds,
      kindsChanged: async () => !isDeepStrictEqual(await lookUpKinds(), kinds),
      mirror: { name, uid: record.uid, hub: hub.uid, adopt: this.#options.adopt },
      finalizer: sourceFinalizer(name, cluster),
      hub,
      member,
      record,
      tracker: this.#tracker,
      signal: stop.signal,
      deleting,
      async readSources(read) {
        const result = await hub.confirmed((client) =>
          deleting ? unlessKindGone(client, config.source, read(client), undefined) : read(client),
        );
        await checks.next();
        return result;
      },
    };
    const session = new Session(this.#runtime, context, {
      changed: () => this.#reporter.changed(),
      failed: (error) => stop.abort(error),
    });
    this.#reporter.use(() => session.status);
    try {
      await session.run();
    } finally {
      stop.abort(RESTART);
      await session.drain();
    }
  }

  /** Takes the hub off the record first, because the released Secret may vanish and a restart must not need it. */
  async #finish(signal: AbortSignal): Promise<void> {
    const record = new OpenRecord(this.#store, await this.#store.load(signal), signal);
    if (record.value.hub) await record.update(() => ({ hub: undefined }));
    await holdOnlySecret(this.#runtime.home.client, record, this.#options.name, undefined, signal);
    await this.#store.remove?.(signal);
  }
}
