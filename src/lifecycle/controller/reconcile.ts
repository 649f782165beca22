import { editFinalizers } from "../../kube/finalizers.ts";
import { hasCode, LastritesError, messageOf } from "../../model/errors.ts";
import { describe, isTerminating, type Stored } from "../../model/object.ts";
import { selects } from "../../model/selector.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { withDeadline } from "../../runtime/time.ts";
import { ChildrenPass, deleteFar, recordOrphaning, sync } from "../children/index.ts";
import type { ChildCache, Children, RetiredChildWatcher } from "../children/index.ts";
import { phaseOf } from "../finalizer.ts";
import { ObjectWriter } from "./context.ts";
import type { ObjectState } from "./object-state.ts";
import type { ControllerOptions } from "./options.ts";
import { isNotYet, notYet, type NotYet } from "./results.ts";

/** What all reconciles of one controller share. */
export interface ControllerParts<T> {
  runtime: Runtime;
  name: string;
  /** `<manager>.<controller>`, as a label value. */
  id: string;
  options: ControllerOptions<T, string>;
  /** Our finalizer and the retired ones. On a terminating object, which can take no new finalizer, any of them counts. */
  finalizers: readonly string[];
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
      if (result) {
        const reason = result.notYet;
        if (writer.event({ reason: waiting, message: reason })) writer.log.info({ reason }, "waiting");
        return result.afterMs;
      }
      writer.cancelEvent(waiting);
      return terminating ? undefined : this.#parts.options.resyncMs;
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

  async #runPhase(): Promise<NotYet | void> {
    const object = this.#object;
    const { options, finalizers, retiredChildren } = this.#parts;
    const own = options.finalizer ? [options.finalizer] : [];
    if (!isTerminating(object) && !selects(options.selector, object.metadata.labels)) return;
    switch (phaseOf(object, isTerminating(object) ? finalizers : own)) {
      case "unclaimed":
        // `apply` runs on the event of this write, so it never sees a version without the finalizer.
        return options.cleanup ? this.#editFinalizers({ add: own }) : this.#apply();
      case "active":
        return this.#apply();
      case "finalizing":
        return this.#finalize();
      case "released":
        // Even without our finalizer, a retired far child with an ownerReference can block a foreground deletion.
        return retiredChildren && this.#deleteFarChildren({ onlyRetired: true });
    }
  }

  async #apply(): Promise<NotYet | void> {
    const state = this.#state;
    const { apply, retired: { finalizers: retired = [] } = {} } = this.#parts.options;
    if (apply) {
      const result = await this.#callHandler(
        (signal) => apply(this.#object, { ...this.#writer.context(signal), children: this.#children(signal) }),
        (stillRunning) => {
          state.timedOutApplies++;
          void Promise.allSettled([stillRunning]).then(() => state.timedOutApplies--);
        },
      );
      if (isNotYet(result)) return result;
    }
    // A retired finalizer guards what the earlier version created, until `apply` has taken that over.
    if (phaseOf(this.#object, retired) === "active") await this.#editFinalizers({ remove: retired });
  }

  async #finalize(): Promise<NotYet | void> {
    const { runtime, finalizers, options } = this.#parts;
    const { cleanup = [] } = options;
    if (this.#state.orphaning) await recordOrphaning(this.#childrenPass(this.#signal));
    if (this.#state.timedOutApplies > 0) {
      return notYet("an apply that timed out is still running, and may yet make something", { afterMs: 1000 });
    }
    for (const { name, run } of typeof cleanup === "function" ? [{ name: "", run: cleanup }] : cleanup) {
      let result;
      try {
        result = await this.#callHandler((signal) => run(this.#object, this.#writer.context(signal)));
      } catch (cause) {
        throw name ? new LastritesError("CleanupFailed", `step ${name}: ${messageOf(cause)}`, { cause }) : cause;
      }
      if (isNotYet(result)) return name ? { ...result, notYet: `step ${name}: ${result.notYet}` } : result;
      // A handler that is told to stop may return early, as if it were done.
      this.#signal.throwIfAborted();
    }
    // Far children go after the steps, which may need a role or a namespace that is a far child.
    const waiting = await this.#deleteFarChildren();
    if (waiting) return waiting;
    await editFinalizers(runtime.home.client, this.#object, { remove: finalizers, signal: this.#signal });
    this.#state.released = true;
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
      running.then(resolve, reject);
    });
  }

  #children(signal: AbortSignal): Children {
    let called = false;
    return {
      sync: async (objects, { adopt } = {}) => {
        if (called) {
          const message =
            "children.sync was called twice in one apply, and each call would delete the other's children";
          throw new LastritesError("InvalidChild", message);
        }
        called = true;
        try {
          const releaseFinalizer = !this.#parts.options.cleanup;
          return await sync(this.#childrenPass(signal), objects, { adopt, releaseFinalizer });
        } catch (error) {
          called = false;
          this.#outOfDate = hasCode(error, "OwnerChanged", "OwnerGone");
          throw error;
        }
      },
    };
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
