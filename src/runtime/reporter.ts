import { isDeepStrictEqual } from "node:util";

/** Lets the changes that one event causes go out together. */
const SETTLE_MS = 20;

/** Passes a status on when it has changed: soon after a quiet spell, and then at most once an interval. */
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

  /** From now on, this gives the status. While it gives none, the last one stands. */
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
