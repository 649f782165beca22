import { isDeepStrictEqual } from "node:util";
import type { Client } from "../kube/client.ts";
import { hasStatus, isGone } from "../kube/errors.ts";
import { LastritesError } from "../model/errors.ts";
import { describe, isRecord, refOf, type KubeObject, type Stored } from "../model/object.ts";
import { childAt, elementsOf } from "../model/path.ts";

/** `lastTransitionTime` and `observedGeneration` are filled in. */
export interface ConditionUpdate {
  type: string;
  status: boolean | "True" | "False" | "Unknown";
  /** One word in UpperCamelCase. */
  reason: string;
  message?: string;
}

/** Top-level fields of a `T`'s status. */
export type StatusFields<T> = unknown extends T
  ? Record<string, unknown>
  : Stored<T> extends { status?: infer Status }
    ? Partial<NonNullable<Status>>
    : never;

interface StatusChange {
  fields: object;
  conditions: readonly ConditionUpdate[];
  /** The generation that the handler saw. The stored object may have a newer generation by now. */
  generation: number | undefined;
}

/** The status after a change, or undefined if it would be the same. A field that is undefined or null is removed. */
export function nextStatus(status: unknown, change: StatusChange, now = new Date()): object | undefined {
  const before = isRecord(status) ? status : {};
  const merged = Object.entries({ ...before, ...change.fields }).filter(([, value]) => value != null);
  const next: Record<string, unknown> = Object.fromEntries(merged);
  for (const { type, status: given, reason, message = "" } of change.conditions) {
    const all = elementsOf(next.conditions);
    const at = all.findIndex((condition) => childAt(condition, "type") === type);
    const value = given === true ? "True" : given === false ? "False" : given;
    const since = childAt(all[at], "status") === value ? childAt(all[at], "lastTransitionTime") : undefined;
    const lastTransitionTime = since ?? now.toISOString().replace(/\.\d+/, "");
    const observedGeneration = change.generation;
    const condition = { type, status: value, reason, message, lastTransitionTime, observedGeneration };
    next.conditions = at < 0 ? [...all, condition] : all.with(at, condition);
  }
  const written = JSON.parse(JSON.stringify(next)) as object;
  return isDeepStrictEqual(written, before) ? undefined : written;
}

const ATTEMPTS = 20;

/** Writes only on change, only to the object with this uid, and loses no other writer's field. Undefined if it is gone. */
export async function writeStatus(
  client: Client,
  object: KubeObject,
  change: StatusChange,
  { signal, onSend }: { signal?: AbortSignal; onSend?: (status: object) => void } = {},
): Promise<KubeObject | undefined> {
  const ref = refOf(object);
  let current = object;
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const value = nextStatus(childAt(current, "status"), change);
    if (!value) return current;
    if (!(await client.discovery.hasStatus(ref))) {
      const message = `${ref.kind} has no status subresource: give its CRD "subresources: {status: {}}"`;
      throw new LastritesError("NoStatusSubresource", message);
    }
    const json = [
      { op: "test", path: "/metadata/uid", value: ref.uid },
      { op: "test", path: "/metadata/resourceVersion", value: current.metadata.resourceVersion },
      { op: "add", path: "/status", value },
    ];
    try {
      onSend?.(value);
      return await client.patch(ref, { json }, { subresource: "status", signal });
    } catch (error) {
      if (isGone(error, ref)) return undefined;
      if (!hasStatus(error, 409, 422)) throw error;
      const latest = await client.get(ref, { signal });
      if (!latest || latest.metadata.uid !== ref.uid) return undefined;
      // A failed `test` and a status that the schema rejects are both 422. Only the first comes with a newer version.
      if (latest.metadata.resourceVersion === current.metadata.resourceVersion) throw error;
      current = latest;
    }
  }
  throw new LastritesError("Contended", `could not write the status of ${describe(ref)}: it keeps changing`);
}
