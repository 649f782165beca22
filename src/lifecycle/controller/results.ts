// What a handler can return or throw, and the check that refuses results which only look like a request to retry.
import { LastritesError } from "../../model/errors.ts";
import { isRecord } from "../../model/object.ts";
import { between, checkArgument, MAX_DELAY_MS, options, required, text } from "../../model/options.ts";

/** What `notYet` returns. */
export interface NotYet {
  readonly notYet: string;
  readonly afterMs: number;
}

/** What `requeueAfter` returns. */
export interface Requeue {
  readonly requeueAfterMs: number;
}

const DEFAULT_WAIT_MS = 10_000;
const delay = between(0, Infinity);
const notYetOptions = options({ afterMs: delay });

/**
 * Return this from a handler that has to wait. It is no error, and a cleanup that returns it keeps the finalizer.
 * The handler runs again on the next event, or after `afterMs`. Default: 10,000, in case no event comes.
 */
export function notYet(reason: string, when: { afterMs?: number } = {}): NotYet {
  checkArgument("notYet", reason, text, "the reason");
  checkArgument("notYet", when, notYetOptions);
  return { notYet: reason, afterMs: Math.min(when.afterMs ?? DEFAULT_WAIT_MS, MAX_DELAY_MS) };
}

/** Return this from an `apply` that has succeeded, to run it again after a delay. It leaves no Event and no log line. */
export function requeueAfter(ms: number): Requeue {
  checkArgument("requeueAfter", ms, required(delay), "the delay in milliseconds");
  return { requeueAfterMs: Math.min(ms, MAX_DELAY_MS) };
}

/**
 * Throw this from a handler when trying again cannot help. The handler runs again only when the object changes, is
 * enqueued, or the manager restarts. A cleanup that throws it keeps the finalizer.
 */
export class PermanentError extends LastritesError {
  override name = "PermanentError";

  constructor(message: string, options?: ErrorOptions) {
    super("Permanent", message, options);
  }
}

export function isNotYet(result: unknown): result is NotYet {
  return isRecord(result) && "notYet" in result;
}

const invalidResult = (message: string) => new LastritesError("InvalidResult", message);

/** What `apply` asked for. Any other value is the incidental result of its last call, and means success. */
export function readApplyResult(result: unknown): NotYet | Requeue | undefined {
  const waiting = readCommonResult("apply", result);
  if (waiting) return waiting;
  if (isRecord(result) && "requeueAfterMs" in result) return requeueAfter(result.requeueAfterMs as number);
  const key = requeueKey(result);
  if (key) throw invalidResult(`apply returned {${key}}: return requeueAfter(ms), or notYet(reason) if it is not done`);
  return undefined;
}

/** What a cleanup asked for. It throws for a value that may mean "not done"; other values are incidental. */
export function readCleanupResult(result: unknown): NotYet | undefined {
  const waiting = readCommonResult("cleanup", result);
  if (waiting) return waiting;
  const key = requeueKey(result);
  if (result === false || key) {
    const advice = "return notYet(reason, {afterMs}) to wait, or nothing when it is done";
    throw invalidResult(`cleanup returned ${key ? `{${key}}` : "false"}, so the finalizer stays: ${advice}`);
  }
  if ([result].flat().includes("changed")) {
    const meaning = "which is how client.delete says that it deleted nothing";
    throw invalidResult(`cleanup returned "changed", ${meaning}: read the object again, or delete it by reference`);
  }
  return undefined;
}

function readCommonResult(handler: string, result: unknown): NotYet | undefined {
  if (result instanceof Error) throw result;
  if (result === notYet || result === requeueAfter) {
    throw invalidResult(`${handler} returned the function ${result === notYet ? "notYet" : "requeueAfter"}: call it`);
  }
  // A list is the result of `Promise.all` over several waits.
  const waiting = [result].flat().find(isNotYet);
  return waiting && { notYet: waiting.notYet || "no reason given", afterMs: waiting.afterMs ?? DEFAULT_WAIT_MS };
}

/** The field by which a result in the style of controller-runtime asks for another run, such as `requeueAfter`. */
function requeueKey(result: unknown): string | undefined {
  if (!isRecord(result) || ArrayBuffer.isView(result)) return undefined;
  return Object.keys(result).find((key) => /^requeue/i.test(key) && (result[key] || key === "requeueAfterMs"));
}
