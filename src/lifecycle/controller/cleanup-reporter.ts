import { hostname } from "node:os";
import { scrub } from "../../kube/snapshot/shape.ts";
import { CLEANUP_REPORT_PREFIX, type CleanupReport } from "../../model/cleanup-report.ts";
import { messageOf } from "../../model/errors.ts";
import { describe, type KubeObject } from "../../model/object.ts";
import { Queue } from "../../runtime/queue.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { pause } from "../../runtime/time.ts";

/** A cleanup that is merely under way is reported only after this long, so that a quick cleanup costs no write. */
const RUNNING_DELAY_MS = 3000;
/** A reason that changes on every try is written at most this often. */
const CHANGE_INTERVAL_MS = 5000;
const MIN_RENEWAL_MS = 30_000;
/** With many held objects each is renewed less often, so that all renewals together cost one write a second. */
const RENEWAL_MS_PER_OBJECT = 1000;
const PAUSE_BETWEEN_WRITES_MS = 100;
const MAX_REASON = 1024;

type Progress = Pick<CleanupReport, "state" | "reason">;

interface HeldObject {
  object: KubeObject;
  progress: Progress;
  /** When the first report is due. */
  firstReportAt: number;
  written?: Progress & { at: number; renewAt: number };
}

/** Keeps the annotation of `model/cleanup-report.ts` current on the terminating objects that a controller holds. */
export class CleanupReporter {
  readonly #runtime: Runtime;
  readonly #annotation: string;
  readonly #finalizers: readonly string[];
  readonly #queue: Queue;
  /** By uid. */
  readonly #held = new Map<string, HeldObject>();

  constructor(runtime: Runtime, controllerId: string, finalizers: readonly string[]) {
    this.#runtime = runtime;
    this.#annotation = CLEANUP_REPORT_PREFIX + controllerId;
    this.#finalizers = finalizers;
    this.#queue = new Queue({
      name: this.#annotation,
      concurrency: 1,
      work: (uid, signal) => this.#writeIfDue(uid, signal),
      onError: (uid, error) => runtime.logger.error({ uid, error: messageOf(error) }, "could not report on a cleanup"),
    });
  }

  run(signal: AbortSignal): Promise<void> {
    return this.#queue.run(signal);
  }

  /** A try has begun. The outcome of the previous try, if there was one, stays in the report. */
  started(object: KubeObject): void {
    const { uid } = object.metadata;
    if (this.#held.has(uid)) return;
    const firstReportAt = performance.now() + RUNNING_DELAY_MS;
    this.#held.set(uid, { object, progress: { state: "Running", reason: "" }, firstReportAt });
    this.#queue.add(uid);
  }

  /** Sets the outcome of a try. It is ignored if the object has left the cache since `started`. */
  update({ metadata: { uid } }: KubeObject, progress: Progress, { urgent = true } = {}): void {
    const held = this.#held.get(uid);
    if (!held) return;
    held.progress = progress;
    if (urgent) held.firstReportAt = 0;
    this.#queue.add(uid);
  }

  /** The controller no longer holds this object. */
  forget(uid: string): void {
    this.#held.delete(uid);
  }

  /** Returns the milliseconds until this object's next write. */
  async #writeIfDue(uid: string, signal: AbortSignal): Promise<number | undefined> {
    const held = this.#held.get(uid);
    if (!held) return undefined;
    const now = performance.now();
    if (now < nextWriteAt(held)) return nextWriteAt(held) - now;
    const { object, progress } = held;
    const renewalMs = Math.max(MIN_RENEWAL_MS, this.#held.size * RENEWAL_MS_PER_OBJECT);
    held.written = { ...progress, at: now, renewAt: now + renewalMs };
    const report: CleanupReport = {
      manager: this.#runtime.name,
      host: hostname(),
      finalizers: this.#finalizers,
      state: progress.state,
      reason: scrub(progress.reason).slice(0, MAX_REASON).toWellFormed(),
      reportedAt: new Date().toISOString(),
      // Two renewals in a row may fail before the controller counts as stopped.
      expiresAt: new Date(Date.now() + 3 * renewalMs).toISOString(),
    };
    const merge = { metadata: { annotations: { [this.#annotation]: JSON.stringify(report) } } };
    // The cleanup does not depend on its report, so a failed write is only repeated at the next renewal.
    await this.#runtime.home.client.patch(object, { merge }, { metadataOnly: true, signal }).catch((error: unknown) => {
      this.#runtime.logger.debug(
        { object: describe(object), error: messageOf(error) },
        "could not report on a cleanup",
      );
    });
    await pause(PAUSE_BETWEEN_WRITES_MS, signal);
    return 0;
  }
}

function nextWriteAt({ progress, firstReportAt, written }: HeldObject): number {
  if (!written) return firstReportAt;
  const changed = progress.state !== written.state || progress.reason !== written.reason;
  return changed ? written.at + CHANGE_INTERVAL_MS : written.renewAt;
}
