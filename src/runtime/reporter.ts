import { isDeepStrictEqual } from "node:util";

/** A short wait, so that all changes caused by one event are reported together. */
const SETTLE_MS = 20;

/** Reports a status when it has changed: the first change promptly, and further changes at most once an interval. */
export class Reporter<Status> {
  status: Status | undefined;
  readonly #intervalMs: number;
  readonly #report: (status: Status) => void;
  #compute: () => Status | undefined = () => undefined;
  #timer: NodeJS.Timeout | undefined;
  #last = -Infinity;

  constructor(intervalMs: number, report: (status: Status) => void) {
    this.#intervalMs = intervalMs;
    this.#report = report;
  }

  /** Sets the function that computes the status. While that returns undefined, the last status is kept. */
  use(compute: () => Status | undefined): void {
    this.#compute = compute;
    this.changed();
  }

  changed(): void {
    if (this.#timer) return;
    const wait = Math.max(SETTLE_MS, this.#last + this.#intervalMs - performance.now());
    this.#timer = setTimeout(() => this.#flush(), wait).unref();
  }

  #flush(): void {
    this.#timer = undefined;
    const status = this.#compute();
    if (!status || isDeepStrictEqual(status, this.status)) return;
    this.status = status;
    this.#last = performance.now();
    this.#report(status);
  }
}
