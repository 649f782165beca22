import { isDeepStrictEqual } from "node:util";
import type { RuleStatus } from "./enforcement.ts";

const INTERVAL_MS = 1000;

/** Passes a status on when it has changed: soon after a quiet spell, and then at most once a second. */
export class Reporter {
  status: RuleStatus | undefined;
  readonly #compute: () => RuleStatus | undefined;
  readonly #report: (status: RuleStatus) => void;
  #timer: NodeJS.Timeout | undefined;
  #last = -Infinity;
  #stopped = false;

  constructor(compute: () => RuleStatus | undefined, report: (status: RuleStatus) => void) {
    this.#compute = compute;
    this.#report = report;
  }

  changed(): void {
    if (this.#stopped) return;
    this.#timer ??= setTimeout(() => this.#flush(), Math.max(0, this.#last + INTERVAL_MS - performance.now()));
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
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
