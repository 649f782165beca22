import { LastritesError, messageOf } from "../model/errors.ts";

export interface WaitOptions {
  /** Milliseconds. Default: 60,000, which outlasts the garbage collector's 30 s delay with a new CRD. */
  timeout?: number;
  /** What is being waited for, to complete "waiting for …". Default: the condition's source. */
  message?: string | (() => string);
}

/** `T` without its falsy values. */
export type Truthy<T> = Exclude<T, false | 0 | "" | null | undefined>;

const expired = Symbol("expired");

/**
 * Calls `condition` until it gives something truthy, and resolves to that. A throw counts as "not yet"; if time runs
 * out, the last error is reported. The deadline holds even if the condition never settles.
 */
export async function waitFor<T>(condition: () => T | Promise<T>, options: WaitOptions = {}): Promise<Truthy<T>> {
  const { timeout = 60_000, message = () => String(condition) } = options;
  let timer: NodeJS.Timeout | undefined;
  const deadline = new Promise<typeof expired>((resolve) => (timer = setTimeout(resolve, timeout, expired)));
  let outcome = "It never answered.";
  let cause: unknown;
  try {
    for (let pause = 10; ; pause = Math.min(pause * 1.5, 250)) {
      try {
        const value = await Promise.race([condition(), deadline]);
        if (value === expired) break;
        if (value) return value as Truthy<T>;
        [outcome, cause] = [`Last value: ${value === "" ? '""' : String(value)}`, undefined];
      } catch (error) {
        [outcome, cause] = [`Last error: ${messageOf(error)}`, error];
      }
      if ((await Promise.race([deadline, new Promise((resolve) => setTimeout(resolve, pause))])) === expired) break;
    }
  } finally {
    clearTimeout(timer);
  }
  const what = typeof message === "string" ? message : message();
  throw new LastritesError("WaitTimedOut", `Timed out after ${timeout} ms waiting for ${what}\n${outcome}`, { cause });
}
