import { LastritesError } from "../../model/errors.ts";

/** What `notYet` returns. */
export interface NotYet {
  readonly notYet: string;
  readonly afterMs: number;
}

/** Timers overflow beyond this, and would fire at once. */
export const MAX_DELAY_MS = 2 ** 31 - 1;

/**
 * Return this from a handler that has to wait. It is no error, and a cleanup that returns it keeps the finalizer.
 * The handler runs again on the next event, or after `afterMs`. Default: 10,000, in case no event comes.
 */
export function notYet(reason: string, { afterMs = 10_000 }: { afterMs?: number } = {}): NotYet {
  if (!(afterMs >= 0)) throw new LastritesError("InvalidOptions", `afterMs must be 0 or more, not ${afterMs}`);
  return { notYet: reason, afterMs: Math.min(afterMs, MAX_DELAY_MS) };
}

export function isNotYet(result: unknown): result is NotYet {
  return typeof result === "object" && result !== null && "notYet" in result;
}
