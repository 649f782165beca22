// Checks the arguments of public functions at run time, since JavaScript has no compiler to catch a wrong option.
import { LastritesError, messageOf } from "./errors.ts";
import { didYouMean, nearest } from "./nearest.ts";
import { isRecord } from "./object.ts";
import { formatSelector, type LabelSelector } from "./selector.ts";

/** Throws if the value is wrong. `path` names the value in the message, such as `retired.children[0]`. */
export type Check = (value: unknown, path: string) => void;
/** One check for each option of `T`, so that a new option does not compile until it has a check. */
export type Checks<T> = { [K in keyof T]-?: Check };

/** Timers overflow beyond this, and would fire at once. */
export const MAX_DELAY_MS = 2 ** 31 - 1;

/** Names from other Kubernetes libraries, and the options that they correspond to here. */
const SYNONYMS = new Map(
  Object.entries({
    apply: "reconcile reconciler handler onCreate onUpdate",
    cleanup: "finalize teardown onDelete",
    namespace: "ns",
    propagation: "propagationPolicy cascade orphanDependents",
    selector: "labelSelector labels matchLabels matchExpressions",
  }).flatMap(([option, others]) => others.split(" ").map((other) => [other, option])),
);

const invalid = (message: string) => new LastritesError("InvalidOptions", message);

/** Runs a check, and starts the message of a failure with `where`. */
export function checkArgument(where: string, value: unknown, check: Check, path = ""): void {
  try {
    check(value, path);
  } catch (error) {
    throw new LastritesError((error as LastritesError).code, `${where}: ${messageOf(error)}`);
  }
}

/** Describes a value without quoting text, which may be a credential. */
function describeValue(value: unknown): string {
  if (Array.isArray(value)) return "a list";
  if (value instanceof Promise) return "a promise";
  if (isRecord(value)) return "an object";
  return typeof value === "string" || typeof value === "function" ? `a ${typeof value}` : String(value);
}

/** A check that passes a value for which `test` holds, and undefined and null. */
export function expecting(expected: string, test: (value: unknown) => boolean): Check {
  return (value, path) => {
    if (value != null && !test(value)) throw invalid(`${path} must be ${expected}, not ${describeValue(value)}`);
  };
}

export const anything: Check = () => {};
export const text = expecting("a string", (value) => typeof value === "string");
export const flag = expecting("true or false", (value) => typeof value === "boolean");
export const callback = expecting("a function", (value) => typeof value === "function");
export const abortSignal = expecting("an AbortSignal", (value) => isRecord(value) && "aborted" in value);
export const labelSelector: Check = (value) => void formatSelector(value as LabelSelector);

export function required(check: Check): Check {
  return (value, path) => {
    if (value == null || value === "") throw invalid(`${path} is required`);
    check(value, path);
  };
}

export function between(min: number, max = MAX_DELAY_MS): Check {
  return (value, path) => {
    if (value === undefined || (typeof value === "number" && value >= min && value <= max)) return;
    throw invalid(`${path} must be from ${min} to ${max}, not ${describeValue(value)}`);
  };
}

export function oneOf(...choices: string[]): Check {
  return (value, path) => {
    if (value === undefined || choices.includes(value as string)) return;
    const given = typeof value === "string" ? JSON.stringify(value) : describeValue(value);
    throw invalid(`${path} must be one of ${choices.join(", ")}, not ${given}`);
  };
}

export function listOf(check: Check): Check {
  return (value, path) => {
    expecting("a list", Array.isArray)(value, path);
    for (const [index, item] of ((value ?? []) as unknown[]).entries()) required(check)(item, `${path}[${index}]`);
  };
}

export function mapOf(check: Check): Check {
  return (value, path) => {
    expecting("an object", isRecord)(value, path);
    for (const [key, item] of Object.entries(value ?? {})) required(check)(item, `${path}.${key}`);
  };
}

/**
 * Checks an object of options. An unknown key is an error, except where other keys are normal: in a class instance or
 * a module, and with `shared`, for calls that are often handed a larger object such as a handler's context. There, a
 * key is an error only if it looks like an option that is missing.
 */
export function options<T>(checks: Checks<T>, { shared = false } = {}): Check {
  const known = Object.keys(checks);
  return (value, path) => {
    // A nested object may be left out. With no options at all, the required ones are missing.
    if (value === undefined && path) return;
    const given = value === undefined ? {} : value;
    if (!isRecord(given) || given instanceof Promise) {
      throw invalid(`${path || "the options"} must be an object, not ${describeValue(given)}`);
    }
    const pathOf = (key: string) => (path ? `${path}.${key}` : key);
    const isLiteral = Object.getPrototypeOf(given) === Object.prototype;
    const strict = isLiteral && !shared;
    const methods = isLiteral ? [] : Object.getOwnPropertyNames(Object.getPrototypeOf(given) ?? {});
    for (const key of [...Object.keys(given), ...methods]) {
      if (known.includes(key) || given[key] === undefined) continue;
      const meant = optionsLike(key, known, strict);
      if (!strict && meant.every((option) => option in given)) continue;
      throw invalid(`unknown option ${pathOf(key)}${didYouMean(meant) || `; the options are ${known.join(", ")}`}`);
    }
    for (const key of known) checks[key as keyof T](given[key], pathOf(key));
  };
}

/** Without `orLonger`, a key such as `name` is not taken for the start of an option such as `namespace`. */
function optionsLike(key: string, known: string[], orLonger: boolean): string[] {
  const synonym = SYNONYMS.get(key);
  if (synonym && known.includes(synonym)) return [synonym];
  return nearest(key, known).filter((option) => orLonger || option.length <= key.length + 2);
}

/** The checks of the two fields that name a kind. */
export const KIND = { apiVersion: required(text), kind: required(text) };

/** A kind, or anything else that has an apiVersion and a kind. */
export const anyKind = required(
  expecting('a kind such as {apiVersion: "v1", kind: "Pod"}', (value) => {
    return isRecord(value) && typeof value.apiVersion === "string" && typeof value.kind === "string";
  }),
);
