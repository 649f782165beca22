import { editFinalizers } from "../../kube/finalizers.ts";
import { hasCode, LastritesError, messageOf } from "../../model/errors.ts";
import { isTerminating, type Stored } from "../../model/object.ts";
import { selects } from "../../model/selector.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { phaseOf } from "../finalizer.ts";
import { Call } from "./call.ts";
import type { Memory } from "./memory.ts";
import { isNotYet, notYet, type NotYet } from "./not-yet.ts";
import type { CleanupStep, ControllerOptions } from "./options.ts";
import type { Offspring } from "./offspring.ts";
import { Turn, TurnApplyContext, TurnContext } from "./turn.ts";

/** Takes one object one step through its life. It returns when to look again, if no event comes first. */
export class Reconciler<T> {
  readonly #runtime: Runtime;
  readonly #name: string;
  readonly #options: ControllerOptions<T, string>;
  readonly #offspring: Offspring<T>;
  readonly #timeoutMs: number;
  readonly #steps: readonly CleanupStep<T>[];
  readonly #own: readonly string[];
  readonly #retired: readonly string[];
  /** A retired finalizer stands for ours on a terminating object, which can take no new one. */
  readonly finalizers: readonly string[];

  constructor(runtime: Runtime, name: string, options: ControllerOptions<T, string>, offspring: Offspring<T>) {
    const { cleanup = [], finalizer, retired, timeoutMs = 120_000 } = options;
    this.#runtime = runtime;
    this.#name = name;
    this.#options = options;
    this.#offspring = offspring;
    this.#timeoutMs = timeoutMs;
    this.#steps = typeof cleanup === "function" ? [{ name: "", run: cleanup }] : cleanup;
    this.#own = finalizer ? [finalizer] : [];
    this.#retired = retired?.finalizers ?? [];
    this.finalizers = [...this.#own, ...this.#retired];
  }

  async reconcile(object: Stored<T>, memory: Memory, signal: AbortSignal): Promise<number | undefined> {
    const turn = new Turn(this.#runtime, this.#name, object, memory);
    const terminating = isTerminating(object);
    const [failed, waiting] = terminating ? ["CleanupFailed", "CleanupWaiting"] : ["ApplyFailed", "ApplyWaiting"];
    try {
      const result = await this.#advance(turn, signal);
      turn.retract(failed);
      if (result) {
        if (turn.event({ reason: waiting, message: result.notYet }))
          turn.log.info({ reason: result.notYet }, "waiting");
        return result.afterMs;
      }
      turn.retract(waiting);
      return terminating ? undefined : this.#options.resyncMs;
    } catch (error) {
      // No failure: the cache is behind, and work resumes when it has caught up.
      if (turn.superseded && hasCode(error, "OwnerChanged", "OwnerGone")) {
        memory.ending ||= error.code === "OwnerGone";
        return 50;
      }
      // Nor is a watched kind whose first list is still on its way.
      if (hasCode(error, "NotSynced") && !error.cause) return 200;
      if (!signal.aborted) turn.event({ type: "Warning", reason: failed, message: messageOf(error) });
      throw error;
    }
  }

  #advance(turn: Turn<T>, signal: AbortSignal): Promise<NotYet | void> | undefined {
    const { object } = turn;
    const { cleanup, selector } = this.#options;
    const selected = selects(selector, object.metadata.labels);
    switch (phaseOf(object, isTerminating(object) ? this.finalizers : this.#own)) {
      case "unclaimed":
        if (!selected) return undefined;
        return cleanup ? this.#claim(turn, signal) : this.#apply(turn, signal);
      case "active":
        return selected ? this.#apply(turn, signal) : undefined;
      case "finalizing":
        return this.#finalize(turn, signal);
      case "released":
        return this.#offspring.removeOld(turn, signal);
    }
  }

  /** `apply` runs when the cache shows the finalizer, so it sees no version in which that was not stored. */
  async #claim({ object, memory }: Turn<T>, signal: AbortSignal): Promise<void> {
    const edit = { add: this.#own, signal };
    const result = await editFinalizers(this.#runtime.home.client, object, edit);
    if (result.object) memory.saw(result.object);
    else memory.ending = true;
  }

  async #apply(turn: Turn<T>, signal: AbortSignal): Promise<NotYet | void> {
    const { object, memory } = turn;
    const { apply } = this.#options;
    if (apply) {
      const call = new Call(signal);
      const result = await call.run(
        this.#timeoutMs,
        () => apply(object, new TurnApplyContext(turn, call, this.#runtime, this.#offspring.childrenOf(turn, call))),
        (running) => {
          memory.abandoned++;
          void Promise.allSettled([running]).then(() => memory.abandoned--);
        },
      );
      if (isNotYet(result)) return result;
    }
    if (phaseOf(object, this.#retired) !== "active") return;
    // Only now: until `apply` has taken over what the old version made, the old finalizer is what guards it.
    const result = await editFinalizers(this.#runtime.home.client, object, { remove: this.#retired, signal });
    if (result.object) memory.saw(result.object);
  }

  async #finalize(turn: Turn<T>, signal: AbortSignal): Promise<NotYet | void> {
    const { object, memory } = turn;
    if (memory.orphaning) await this.#offspring.rememberOrphaning(turn, signal);
    if (memory.abandoned > 0) {
      return notYet("an apply that timed out is still running, and may yet make something", { afterMs: 1000 });
    }
    for (const { name, run } of this.#steps) {
      const call = new Call(signal);
      let result;
      try {
        result = await call.run(this.#timeoutMs, () => run(object, new TurnContext(turn, call, this.#runtime)));
      } catch (cause) {
        throw name ? new LastritesError("CleanupFailed", `step ${name}: ${messageOf(cause)}`, { cause }) : cause;
      }
      if (isNotYet(result)) return name ? { ...result, notYet: `step ${name}: ${result.notYet}` } : result;
      // A handler that is told to stop may return early, as if it were done.
      signal.throwIfAborted();
    }
    // After the steps, which may need the rights or the namespace that a far child gives.
    const waiting = await this.#offspring.removeFar(turn, signal);
    if (waiting) return waiting;
    await editFinalizers(this.#runtime.home.client, object, { remove: this.finalizers, signal });
    memory.released = true;
  }
}
