import { isRecord } from "../../model/object.ts";
import type { Path } from "../../model/path.ts";

/**
 * What to keep of a value. `all`: as it is. `scalar`: a text, number or flag, and nothing inside a map. `prose`: free
 * text, scrubbed, or of a map its `message`. A map names the fields to keep, and applies to each element of a list.
 */
export type Shape = "all" | "scalar" | "prose" | Fields;
export interface Fields {
  readonly [field: string]: Shape;
}

/** `whole("a b")` keeps the fields `a` and `b` as they are. */
export function whole(names: string): Fields {
  return Object.fromEntries(names.split(" ").map((name) => [name, "all"]));
}

export function keep(value: unknown, shape: Shape): unknown {
  if (shape === "all") return value;
  if (Array.isArray(value)) return value.map((element) => keep(element, shape));
  if (!isRecord(value)) {
    if (typeof shape === "object") return undefined;
    return shape === "prose" && typeof value === "string" ? scrub(value) : value;
  }
  const kept: Record<string, unknown> = {};
  if (shape === "prose") return typeof value.message === "string" ? { message: scrub(value.message) } : kept;
  if (shape === "scalar") return kept;
  for (const field in shape) {
    const child = Object.hasOwn(value, field) && value[field] != null ? keep(value[field], shape[field]!) : undefined;
    if (child !== undefined) kept[field] = child;
  }
  return kept;
}

/** A shape that keeps what either does. */
export function mergeShapes(a: Shape | undefined, b: Shape): Shape {
  if (a === undefined || b === "all") return b;
  if (a === "all" || typeof b === "string") return a;
  if (typeof a === "string") return b;
  const merged: Record<string, Shape> = { ...a };
  for (const field in b) merged[field] = mergeShapes(Object.hasOwn(a, field) ? a[field] : undefined, b[field]!);
  return merged;
}

export function shapeOf(path: Path): Shape {
  return path.reduceRight<Shape>((below, step) => (typeof step === "string" ? { [step]: below } : below), "scalar");
}

/** Whether the shape keeps the value at this path as it is. */
export function keeps(shape: Shape | undefined, [step, ...rest]: Path): boolean {
  if (typeof shape !== "object") return shape === "all" || (shape === "scalar" && step === undefined);
  if (typeof step === "number") return keeps(shape, rest);
  return step !== undefined && Object.hasOwn(shape, step) && keeps(shape[step], rest);
}

const MAX_PROSE = 2000;
const CREDENTIALS: [RegExp, string][] = [
  [/-----BEGIN [A-Z ]*PRIVATE KEY-----[^]*/g, "[redacted]"],
  [/(:\/\/)[^\s/]+@/g, "$1[redacted]@"],
  [/\b([\w.-]+:)[^\s:@/]+(@tcp\()/g, "$1[redacted]$2"],
  [/\beyJ[\w-]{8,}\.[\w-]+\.[\w-]*/g, "[redacted]"],
  [/\b(Bearer|Basic) (?=[a-z]*[^a-z\s])[\w+/=.~-]{8,}/g, "$1 [redacted]"],
  [
    /((?:password|passwd|pwd|secret|token|signature|sig|credential|(?:api|access|account|secret)[-_]?key)(?:=|\\?": ?))(?:\\?"[^"]*"|[^\s&;,]+)/gi,
    "$1[redacted]",
  ],
  [/(password: )\S+/gi, "$1[redacted]"],
];

/** Controllers quote connection strings and requests in their errors. This takes out what looks like a credential. */
export function scrub(text: string): string {
  const short = text.length > MAX_PROSE ? `${text.slice(0, MAX_PROSE).replace(/\S{1,500}$/, "")}…` : text;
  return CREDENTIALS.reduce((clean, [pattern, mask]) => clean.replace(pattern, mask), short);
}
