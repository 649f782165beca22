/** Lets concurrent callers share one read. With `next`, no caller gets an answer that is older than its call. */
export class Fresh<T> {
  readonly #read: () => Promise<T>;
  #running: Promise<T> | undefined;
  #waiting: Promise<T> | undefined;

  constructor(read: () => Promise<T>) {
    this.#read = read;
  }

  /** The result of a read that starts now or later. */
  next(): Promise<T> {
    if (this.#waiting) return this.#waiting;
    if (!this.#running) return this.any();
    const start = () => {
      this.#waiting = undefined;
      return this.any();
    };
    return (this.#waiting = this.#running.then(start, start));
  }

  /** The result of the read under way, or else of a new one. */
  any(): Promise<T> {
    return (this.#running ??= this.#read().finally(() => (this.#running = undefined)));
  }
}
