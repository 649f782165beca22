const waiting = new WeakMap<AbortSignal, Set<() => void>>();

function notify(this: AbortSignal): void {
  for (const callback of waiting.get(this) ?? []) callback();
}

/**
 * Calls back when `signal` aborts, until the returned function is called. Callers share one listener: Node warns
 * at the eleventh, and walks them all to add another.
 */
export function onAbort(signal: AbortSignal, callback: () => void): () => void {
  const callbacks = waiting.get(signal) ?? new Set();
  if (callbacks.size === 0) {
    waiting.set(signal, callbacks);
    signal.addEventListener("abort", notify);
  }
  callbacks.add(callback);
  return () => {
    // A listener left behind would keep a signal made by `AbortSignal.any` from being collected.
    if (callbacks.delete(callback) && callbacks.size === 0) signal.removeEventListener("abort", notify);
  };
}

/** Lets one request be ended at whichever step it is waiting. */
export class Cancellation {
  #cancelled = false;
  #reason: unknown;
  #interrupt: ((reason: unknown) => void) | undefined;

  cancel(reason: unknown): void {
    if (this.#cancelled) return;
    this.#cancelled = true;
    this.#reason = reason;
    this.#interrupt?.(reason);
  }

  check(): void {
    if (this.#cancelled) throw this.#reason;
  }

  /** Runs a step that can be cancelled. `start` returns how to stop it, which may also be called after it has ended. */
  step<T>(start: (resolve: (value: T) => void, reject: (error: unknown) => void) => (() => void) | void): Promise<T> {
    return new Promise((resolve, reject) => {
      this.check();
      this.#interrupt = undefined;
      const stop = start(resolve, reject);
      this.#interrupt = (reason) => {
        reject(reason);
        stop?.();
      };
      if (this.#cancelled) this.#interrupt(this.#reason);
    });
  }
}
