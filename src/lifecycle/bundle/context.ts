import pLimit from "p-limit";
import type { Client } from "../../kube/client.ts";
import { ApiError, hasStatus } from "../../kube/errors.ts";
import { isSecret, type Unread } from "../../model/kinds.ts";
import type { KubeObject, Manifest, Ref } from "../../model/object.ts";
import type { DeletionProfile } from "../../model/profile/spec.ts";
import { MANAGER, type Parent } from "./applyset.ts";
import type { BundleOptions } from "./options.ts";
import type { BundleEntry } from "./report.ts";
import type { Shipped } from "./shipped.ts";

/** What every stage of one sync shares. */
export interface SyncContext extends BundleOptions {
  client: Client;
  /** The object that records the bundle. */
  parent: Parent;
  /** The value of the label that members have. */
  id: string;
  timeoutMs: number;
  /** What the files in `profiles` hold. */
  loadedProfiles: DeletionProfile[];
  unread: Unread[];
}

/** An object that the bundle ships, with its entry in the report. */
export interface ShippedItem extends Shipped {
  entry: BundleEntry;
  /** The object as it was when the plan was made, if it existed. */
  live?: KubeObject;
  /** What a dry run of the apply gave, if the apply changes anything. */
  applied?: KubeObject;
}

/** An object that the bundle no longer ships, with its entry in the report. */
export interface DroppedItem {
  entry: BundleEntry;
  /** The object as it was when the plan was made. */
  live: KubeObject;
}

export interface BundleItems {
  shipped: ShippedItem[];
  dropped: DroppedItem[];
}

const AT_ONCE = 16;

/** Works on several items at once. After a failure nothing more starts, and it is thrown when the rest have ended. */
export async function inParallel<T>(items: Iterable<T>, work: (item: T) => Promise<void>): Promise<void> {
  const failures: unknown[] = [];
  await pLimit(AT_ONCE).map(items, async (item) => {
    if (failures.length === 0) await work(item).catch((error: unknown) => failures.push(error));
  });
  if (failures.length > 0) throw failures[0];
}

/**
 * Applies a manifest to this very version of `live` or, without `live`, only if the name is free.
 * Gives undefined if the stored object is another.
 */
export async function applyToVersion(sync: SyncContext, manifest: Manifest, live: KubeObject | undefined) {
  // A version is ignored when an apply creates, and no object has version 1.
  const { uid, resourceVersion = "1" } = live?.metadata ?? {};
  const guarded = { ...manifest, metadata: { ...manifest.metadata, uid, resourceVersion } };
  const options = { fieldManager: MANAGER, force: true, metadataOnly: true, signal: sync.signal };
  return sync.client.apply(guarded, options).catch(unlessChanged);
}

/** Rethrows the error of a write, unless it says that the object has another version or uid than the write named. */
export function unlessChanged(error: unknown): undefined {
  const isNamesake = hasStatus(error, 422) && error.details.causes?.some(({ field }) => field === "metadata.uid");
  if (hasStatus(error, 409) || isNamesake) return undefined;
  throw error;
}

/** Why the server refused a request about this object. An error that is not the server's answer is rethrown. */
export function refusalOf(error: unknown, ref: Ref): string {
  if (!(error instanceof ApiError)) throw error;
  if (!isSecret(ref) || [401, 403, 404, 429].includes(error.status)) return error.message;
  const fields = error.details.causes?.flatMap(({ field }) => field || []) ?? [];
  const policy = /(ValidatingAdmissionPolicy '[^']*'|webhook "[^"]*")/.exec(error.message)?.[1];
  const where = policy ? ` by ${policy}` : fields.length > 0 ? ` at ${fields.join(", ")}` : "";
  return `the server rejects it${where} (${error.code}; the rest is withheld, since it may quote the Secret)`;
}

/** Adds to the report's `unread`, once for each resource. */
export function noteUnread(sync: SyncContext, unread: readonly Unread[]): void {
  for (const one of unread) if (!sync.unread.some(({ resource }) => resource === one.resource)) sync.unread.push(one);
}
