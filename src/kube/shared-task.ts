/** Lets concurrent callers share one run of a task. With `next`, no caller gets a result that is older than its call. */
export class SharedTask<T> {
  readonly #task: () => Promise<T>;
  #running: Promise<T> | undefined;
  #waiting: Promise<T> | undefined;

  constructor(task: () => Promise<T>) {
    this.#task = task;
  }

  /** The result of a run that starts now or later. */
  next(): Promise<T> {
    if (this.#waiting) return this.#waiting;
    if (!this.#running) return this.any();
    const start = () => {
      this.#waiting = undefined;
      return this.any();
    };
    return (this.#waiting = this.#running.then(start, start));
  }

  /** The result of the run under way, or else of a new one. */
  any(): Promise<T> {
    return (this.#running ??= this.#task().finally(() => (this.#running = undefined)));
  }
}
