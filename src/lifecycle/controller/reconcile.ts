import { editFinalizers } from "../../kube/finalizers.ts";
import { hasCode, LastritesError, messageOf } from "../../model/errors.ts";
import { describe, isTerminating, type Stored } from "../../model/object.ts";
import { selects } from "../../model/selector.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { withDeadline } from "../../runtime/time.ts";
import { checkSync, ChildrenPass, deleteFar, recordOrphaning, sync } from "../children/index.ts";
import type { ChildCache, ChildList, Children, SyncChildrenOptions, RetiredChildWatcher } from "../children/index.ts";
import { phaseOf } from "../finalizer.ts";
import type { CleanupReporter } from "./cleanup-reporter.ts";
import { ObjectWriter } from "./context.ts";
import type { ObjectState } from "./object-state.ts";
import type { ControllerOptions } from "./options.ts";
import { isNotYet, notYet, PermanentError, readApplyResult, readCleanupResult } from "./results.ts";
import type { NotYet, Requeue } from "./results.ts";

/** What all reconciles of one controller share. */
export interface ControllerParts<T> {
  runtime: Runtime;
  name: string;
  /** `<manager>.<controller>`, as a label value. */
  id: string;
  options: ControllerOptions<T, string>;
  /** Our finalizer and the retired ones. On a terminating object, which can take no new finalizer, any of them counts. */
  finalizers: readonly string[];
  reporter: CleanupReporter | undefined;
  childCache: ChildCache;
  retiredChildren: RetiredChildWatcher | undefined;
}

/** One reconcile of one object: adds the finalizer, runs `apply`, or runs `cleanup` and removes the finalizer. */
export class ReconcileRun<T> {
  readonly #parts: ControllerParts<T>;
  readonly #object: Stored<T>;
  readonly #state: ObjectState;
  readonly #signal: AbortSignal;
  readonly #writer: ObjectWriter<T>;
  /** `children.sync` found that the object has changed or gone. */
  #outOfDate = false;

  constructor(parts: ControllerParts<T>, object: Stored<T>, state: ObjectState, signal: AbortSignal) {
    this.#parts = parts;
    this.#object = object;
    this.#state = state;
    this.#signal = signal;
    this.#writer = new ObjectWriter(parts.runtime, parts.name, object, state);
  }

  /** Returns the milliseconds after which to reconcile again, if no event comes first. */
  async run(): Promise<number | undefined> {
    const writer = this.#writer;
    const terminating = isTerminating(this.#object);
    const [failed, waiting] = terminating ? ["CleanupFailed", "CleanupWaiting"] : ["ApplyFailed", "ApplyWaiting"];
    try {
      const result = await this.#runPhase();
      writer.cancelEvent(failed);
      if (isNotYet(result)) {
        const reason = result.notYet;
        if (writer.event({ reason: waiting, message: reason })) writer.log.info({ reason }, "waiting");
        return result.afterMs;
      }
      writer.cancelEvent(waiting);
      this.#state.resetAttempts();
      const delay = Math.min(result?.requeueAfterMs ?? Infinity, this.#parts.options.resyncMs ?? Infinity);
      return terminating || delay === Infinity ? undefined : delay;
    } catch (error) {
      // Not a failure: the cache is behind, and work resumes when it has caught up.
      if (this.#outOfDate && hasCode(error, "OwnerChanged", "OwnerGone")) {
        this.#state.knownDeleted ||= error.code === "OwnerGone";
        return 50;
      }
      // Not a failure either: the first list of a watched kind has not arrived yet.
      if (hasCode(error, "NotSynced") && !error.cause) return 200;
      if (!this.#signal.aborted) writer.event({ type: "Warning", reason: failed, message: messageOf(error) });
      throw error;
    }
  }

  async #runPhase(): Promise<NotYet | Requeue | void> {
    const object = this.#object;
    const { options, finalizers, retiredChildren } = this.#parts;
    const own = options.finalizer ? [options.finalizer] : [];
    if (!isTerminating(object) && !selects(options.selector, object.metadata.labels)) return;
    switch (phaseOf(object, isTerminating(object) ? finalizers : own)) {
      case "unclaimed":
        // `apply` runs on the event of this write, so it never sees a version without the finalizer.
        return options.cleanup && ((await options.needsFinalizer?.(object, this.#signal)) ?? true)
          ? this.#editFinalizers({ add: own })
          : this.#apply();
      case "active":
        return this.#apply();
      case "finalizing":
        return this.#finalizeAndReport();
      case "released":
        this.#parts.reporter?.forget(object.metadata.uid);
        // Even without our finalizer, a retired far child with an ownerReference can block a foreground deletion.
        return retiredChildren && this.#deleteFarChildren({ onlyRetired: true });
    }
  }

  async #apply(): Promise<NotYet | Requeue | void> {
    const state = this.#state;
    const { apply, retired } = this.#parts.options;
    const attempt = state.countAttempt(this.#object);
    const returned =
      apply &&
      (await this.#callHandler(
        (signal) => apply(this.#object, { ...this.#writer.context(signal, attempt), children: this.#children(signal) }),
        (stillRunning) => {
          state.timedOutApplies++;
          void Promise.allSettled([stillRunning]).then(() => state.timedOutApplies--);
        },
      ));
    const result = readApplyResult(returned);
    // A retired finalizer guards what the earlier version created, until `apply` has taken that over.
    const remove = retired?.finalizers ?? [];
    if (!isNotYet(result) && phaseOf(this.#object, remove) === "active") await this.#editFinalizers({ remove });
    return result;
  }

  async #finalizeAndReport(): Promise<NotYet | void> {
    const object = this.#object;
    const { runtime, finalizers, reporter } = this.#parts;
    reporter?.started(object);
    try {
      const stepWaits = await this.#runCleanup();
      // Far children go after the steps, which may need a role or a namespace that is a far child.
      const waiting = stepWaits ?? (await this.#deleteFarChildren());
      if (waiting) {
        // Far children are usually gone within a moment, which is not worth a write.
        reporter?.update(object, { state: "Waiting", reason: waiting.notYet }, { urgent: stepWaits !== undefined });
        return waiting;
      }
      await editFinalizers(runtime.home.client, object, { remove: finalizers, signal: this.#signal });
      this.#state.released = true;
      reporter?.forget(object.metadata.uid);
    } catch (error) {
      const state = error instanceof PermanentError ? "FailedPermanently" : "Failing";
      reporter?.update(object, { state, reason: messageOf(error) });
      throw error;
    }
  }

  async #runCleanup(): Promise<NotYet | undefined> {
    const { cleanup } = this.#parts.options;
    if (this.#state.orphaning) await recordOrphaning(this.#childrenPass(this.#signal));
    if (this.#state.timedOutApplies > 0) {
      return notYet("an apply that timed out is still running, and may yet make something", { afterMs: 1000 });
    }
    const attempt = this.#state.countAttempt(this.#object);
    for (const { name, run } of typeof cleanup === "function" ? [{ name: "", run: cleanup }] : (cleanup ?? [])) {
      const prefix = name ? `step ${name}: ` : "";
      try {
        const returned = await this.#callHandler((signal) => run(this.#object, this.#writer.context(signal, attempt)));
        const waiting = readCleanupResult(returned);
        if (waiting) return { ...waiting, notYet: prefix + waiting.notYet };
      } catch (cause) {
        if (!name) throw cause;
        const message = prefix + messageOf(cause);
        throw cause instanceof PermanentError
          ? new PermanentError(message, { cause })
          : new LastritesError("CleanupFailed", message, { cause });
      }
      // A handler that is told to stop may return early, as if it were done.
      this.#signal.throwIfAborted();
    }
    return undefined;
  }

  async #editFinalizers(edit: { add?: readonly string[]; remove?: readonly string[] }): Promise<void> {
    const { client } = this.#parts.runtime.home;
    const { object } = await editFinalizers(client, this.#object, { ...edit, signal: this.#signal });
    if (object) this.#state.observe(object);
    else this.#state.knownDeleted = true;
  }

  /** Rejects at the time-out even if the handler ignores its signal. `onTimeout` then gets the unfinished call. */
  #callHandler(handler: (signal: AbortSignal) => unknown, onTimeout?: (stillRunning: Promise<unknown>) => void) {
    const { timeoutMs = 120_000 } = this.#parts.options;
    return new Promise<unknown>((resolve, reject) => {
      const timedOut = () => {
        const error = new LastritesError("HandlerTimeout", `timed out after ${timeoutMs} ms`);
        reject(error);
        onTimeout?.(running);
        return error;
      };
      const running = withDeadline(this.#signal, timeoutMs, timedOut, async (signal) => handler(signal));
      // A `notYet` that is thrown can only mean the same as one that is returned.
      running.then(resolve, (error: unknown) => (isNotYet(error) ? resolve(error) : reject(error)));
    });
  }

  #children(signal: AbortSignal): Children {
    let called = false;
    const syncOnce = async (objects: ChildList, options?: SyncChildrenOptions) => {
      checkSync("children.sync", objects, options);
      if (called) {
        const message = "children.sync was called twice in one apply, and each call would delete the other's children";
        throw new LastritesError("InvalidChild", message);
      }
      called = true;
      try {
        const releaseFinalizer = !this.#parts.options.cleanup;
        return await sync(this.#childrenPass(signal), objects, { ...options, releaseFinalizer });
      } catch (error) {
        called = false;
        this.#outOfDate = hasCode(error, "OwnerChanged", "OwnerGone");
        throw error;
      }
    };
    return { sync: syncOnce as Children["sync"] };
  }

  async #deleteFarChildren(options?: { onlyRetired: boolean }): Promise<NotYet | undefined> {
    if (this.#state.orphaning) return undefined;
    const [first, ...rest] = await deleteFar(this.#childrenPass(this.#signal), options);
    const others = rest.length > 0 ? ` and ${rest.length} more` : "";
    return first && notYet(`waiting for ${describe(first)}${others} to go`, { afterMs: 30_000 });
  }

  #childrenPass(signal: AbortSignal): ChildrenPass {
    const { runtime, id, options, childCache, retiredChildren } = this.#parts;
    return new ChildrenPass({
      controller: id,
      owner: this.#object,
      client: runtime.home.client,
      finalizer: options.finalizer,
      cache: childCache,
      retired: retiredChildren,
      signal,
      onOwner: (owner) => this.#writer.observe(owner),
    });
  }
}
