import { LastritesError } from "../../model/errors.ts";

/** One call of a handler, with a deadline. Most handlers never look at the signal, so it is made on demand. */
export class Call {
  readonly #parent: AbortSignal;
  #controller: AbortController | undefined;
  #follow: (() => void) | undefined;
  #ended: Error | undefined;

  constructor(parent: AbortSignal) {
    this.#parent = parent;
  }

  get signal(): AbortSignal {
    if (this.#controller) return this.#controller.signal;
    const controller = (this.#controller = new AbortController());
    if (this.#ended || this.#parent.aborted) controller.abort(this.#ended ?? this.#parent.reason);
    else this.#parent.addEventListener("abort", (this.#follow = () => controller.abort(this.#parent.reason)));
    return controller.signal;
  }

  /** Rejects at the deadline even if the handler ignores its signal. `onAbandon` then gets what is still running. */
  async run<R>(ms: number, handler: () => R | Promise<R>, onAbandon?: (running: Promise<unknown>) => void): Promise<R> {
    let timer: NodeJS.Timeout | undefined;
    try {
      const result = handler();
      if (typeof result !== "object" || result === null) return result;
      const running = Promise.resolve(result);
      return await new Promise<R>((resolve, reject) => {
        running.then(resolve, reject);
        timer = setTimeout(() => {
          this.#ended = new LastritesError("HandlerTimeout", `timed out after ${ms} ms`);
          reject(this.#ended);
          this.#controller?.abort(this.#ended);
          onAbandon?.(running);
        }, ms);
      });
    } finally {
      clearTimeout(timer);
      if (this.#follow) this.#parent.removeEventListener("abort", this.#follow);
    }
  }
}
