// Enforces `onDelete: Retain`: one queue of volumes for all such Protections. All state is on the volumes, so a restart
// or a new leader only has to look at each volume again. Nothing is watched while there is no such Protection.
import { isAllowed } from "../../kube/access.ts";
import { hasStatus } from "../../kube/errors.ts";
import { SharedTask } from "../../kube/shared-task.ts";
import { LastritesError, messageOf } from "../../model/errors.ts";
import { describeSome } from "../../model/object.ts";
import { recordOn } from "../../model/protection/retain-marks.ts";
import { judgeRetention, retainingAmong } from "../../model/protection/retain.ts";
import { PROTECTION, type StoredProtection } from "../../model/protection/spec.ts";
import { Queue } from "../../runtime/queue.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import type { ProtectionEnforcer, ProtectionReport } from "./enforcer.ts";
import { RetainCache } from "./retain-cache.ts";
import { eventFor, notReady, reportOn } from "./retain-report.ts";
import { settleVolume, volumesWithRecords } from "./retain-volume.ts";

/** Changes within this time share one write of each status. */
const STATUS_DELAY_MS = 250;
/** A status counts all claims and volumes, which takes at most about one part in this many of the time. */
const PACE = 10;
/** A timer does not follow a clock that is set, so a long wait is taken in parts. */
const MAX_SLEEP_MS = 600_000;
const MIN_SLEEP_MS = 250;
const RIGHTS_RECHECK_MS = 5000;

export class RetainEnforcer implements ProtectionEnforcer {
  readonly #runtime: Runtime;
  readonly #wake: (name: string) => void;
  readonly #queue: Queue;
  /** The names of this operator's Protections, by uid. Each has its finalizer. */
  readonly #enforced = new Map<string, string>();
  readonly #failures = new Map<string, unknown>();
  readonly #writing = new Set<Promise<unknown>>();
  readonly #protections: SharedTask<ReturnType<typeof retainingAmong>>;
  #cache: RetainCache | undefined;
  #statusTimer: NodeJS.Timeout | undefined;
  #statusDelayMs = STATUS_DELAY_MS;
  #mayPatch = false;

  constructor(runtime: Runtime, wake: (name: string) => void) {
    this.#runtime = runtime;
    this.#wake = wake;
    this.#protections = new SharedTask(async () => retainingAmong(await runtime.home.client.list(PROTECTION)));
    this.#queue = new Queue({
      name: "retain",
      concurrency: 8,
      observer: runtime.observer,
      work: (name, signal) => this.#work(name, signal),
      onError: (name, error) => {
        runtime.logger.warn({ volume: name, error: messageOf(error) }, "cannot settle a volume; retrying");
        this.#failures.set(name, error);
        this.#reportSoon();
      },
    });
    runtime.add(async (signal) => {
      await this.#queue.run(signal);
      this.#stop();
    });
  }

  async enforce(stored: StoredProtection, signal: AbortSignal): Promise<ProtectionReport | undefined> {
    const cache = this.#take(stored, signal);
    const protection = retainingAmong([stored])[0]!;
    if (protection.problem) return { ready: false, reason: "InvalidProtection", message: protection.problem };
    if (cache.error) return notReady(protection.name, cache.error);
    // Checked now, so that a missing right does not first show when a claim needs it.
    const patchVolumes = { verb: "patch", group: "", resource: "persistentvolumes" };
    if (!(this.#mayPatch ||= await isAllowed(this.#runtime.home.client, patchVolumes, signal))) {
      this.#reportSoon(RIGHTS_RECHECK_MS);
      return notReady(
        protection.name,
        new LastritesError("Forbidden", "cannot patch persistentvolumes: the right is missing"),
      );
    }
    const cached = cache.protections.objects.get(stored.metadata.name)?.metadata;
    const isCurrent = cached?.uid === stored.metadata.uid && cached.generation === stored.metadata.generation;
    if (!cache.synced || !isCurrent) return undefined;
    const started = performance.now();
    const report = reportOn(protection, cache, this.#failures);
    this.#statusDelayMs = Math.max(STATUS_DELAY_MS, PACE * this.#enforced.size * (performance.now() - started));
    return report;
  }

  async withdraw(stored: StoredProtection, signal: AbortSignal): Promise<string | undefined> {
    const cache = this.#take(stored, signal);
    // Work that began before the delete may still record this Protection. Later work reads it as deleted.
    await Promise.allSettled(this.#writing);
    const explain = (error: unknown) => notReady(stored.metadata.name, error).message;
    try {
      const volumes = await volumesWithRecords(this.#runtime.home.client, signal);
      const left = volumes.filter((one) => recordOn(one)!.protections.some(({ uid }) => uid === stored.metadata.uid));
      if (left.length === 0) return undefined;
      const failure = cache.error ?? left.map(({ metadata }) => this.#failures.get(metadata.name)).find(Boolean);
      return `it is still recorded on ${describeSome(left)}${failure ? `: ${explain(failure)}` : ""}`;
    } catch (error) {
      // An operator that has never counted the volumes, and may not list them, has not written to any.
      if (hasStatus(error, 403) && stored.status?.retainedVolumes === undefined) return undefined;
      return `the volumes cannot be listed: ${explain(error)}`;
    }
  }

  forget({ metadata }: StoredProtection): void {
    this.#enforced.delete(metadata.uid);
    if (this.#enforced.size === 0) this.#stop();
  }

  #take({ metadata: { uid, name } }: StoredProtection, signal: AbortSignal): RetainCache {
    signal.throwIfAborted();
    const cache = (this.#cache ??= new RetainCache(this.#runtime.home.informers, (volumes) => {
      if (this.#cache?.synced) for (const volume of volumes) this.#queue.add(volume);
      this.#reportSoon();
    }));
    if (!this.#enforced.has(uid)) {
      this.#enforced.set(uid, name);
      cache.touchAll();
    }
    return cache;
  }

  #stop(): void {
    this.#cache?.close();
    clearTimeout(this.#statusTimer);
    this.#cache = this.#statusTimer = undefined;
    this.#mayPatch = false;
  }

  #reportSoon(delayMs = this.#statusDelayMs): void {
    this.#statusTimer ??= setTimeout(() => {
      this.#statusTimer = undefined;
      for (const name of this.#enforced.values()) this.#wake(name);
    }, delayMs).unref();
  }

  async #work(name: string, signal: AbortSignal): Promise<number | undefined> {
    const sleepMs = await this.#settle(name, signal);
    if (this.#failures.delete(name)) this.#reportSoon();
    return sleepMs === undefined ? undefined : Math.min(Math.max(sleepMs, MIN_SLEEP_MS), MAX_SLEEP_MS);
  }

  /** Gives the time until the volume's expiry. The cache may only say that there is nothing to do. */
  async #settle(name: string, signal: AbortSignal): Promise<number | undefined> {
    const cache = this.#cache;
    const volume = cache?.synced ? cache.volumes.objects.get(name) : undefined;
    if (!cache || !volume) return undefined;
    const view = cache.view();
    const cached = judgeRetention(volume, view);
    if (!cached.write) return cached.dueAt && cached.dueAt - Math.min(...view.clocks);
    const concerned = [recordOn(volume), cached.write.record].flatMap((record) => record?.protections ?? []);
    if (!concerned.some(({ uid }) => this.#enforced.has(uid))) return undefined;

    const { home, logger } = this.#runtime;
    const writing = settleVolume(home.client, name, () => this.#protections.next(), signal);
    this.#writing.add(writing);
    const { write, doubt, dueAt, clocks } = await writing.finally(() => this.#writing.delete(writing));
    const event = write && eventFor(write);
    if (event) {
      logger.info({ volume: name, reason: event.reason }, event.message);
      home.events.schedule(`retain/${name}/${event.reason}`, volume, event);
    } else if (doubt) {
      const message = `The disk is kept as it is, since ${doubt}.`;
      home.events.schedule(`retain/${name}`, volume, { type: "Warning", reason: "ExpiryPostponed", message });
    }
    return dueAt && dueAt - Math.min(...clocks);
  }
}
