import pLimit from "p-limit";
import type { Client } from "../../kube/client.ts";
import { ApiError, hasStatus } from "../../kube/errors.ts";
import { LastritesError } from "../../model/errors.ts";
import { isSecret, type Unread } from "../../model/kinds.ts";
import { describe, refOf, type KubeObject, type Manifest, type Ref } from "../../model/object.ts";
import { MANAGER, type Parent } from "./applyset.ts";
import { isAsJudged } from "./compare.ts";
import { clusterChanged, type BundleEntry } from "./report.ts";
import type { Shipped } from "./shipped.ts";

/** What every stage of one sync shares. */
export interface Sync {
  client: Client;
  parent: Parent;
  id: string;
  adopt: boolean;
  timeoutMs: number;
  signal: AbortSignal | undefined;
  unread: Unread[];
}

/** An entry of the report, with what is needed to act on it. */
export interface Step {
  entry: BundleEntry;
  shipped?: Shipped;
  /** The object as it was judged. */
  live?: KubeObject;
}

export type Dropped = Step & { live: KubeObject };

const AT_ONCE = 16;
const ATTEMPTS = 10;

/** After a failure nothing more starts, and it is thrown only when nothing is left running. */
export async function each<T>(items: Iterable<T>, work: (item: T) => Promise<void>): Promise<void> {
  const failures: unknown[] = [];
  await pLimit(AT_ONCE).map(items, async (item) => {
    if (failures.length === 0) await work(item).catch((error: unknown) => failures.push(error));
  });
  if (failures.length > 0) throw failures[0];
}

/** Applies to this very version of `live`. Without one, only if the name is free. Undefined if that does not hold. */
export async function applyTo(sync: Sync, manifest: Manifest, live: KubeObject | undefined) {
  // A version is ignored when an apply creates, and no object has version 1.
  const { uid, resourceVersion = "1" } = live?.metadata ?? {};
  const guarded = { ...manifest, metadata: { ...manifest.metadata, uid, resourceVersion } };
  try {
    return await sync.client.apply(guarded, {
      fieldManager: MANAGER,
      force: true,
      metadataOnly: true,
      signal: sync.signal,
    });
  } catch (error) {
    const isNamesake = hasStatus(error, 422) && error.details.causes?.some(({ field }) => field === "metadata.uid");
    if (hasStatus(error, 409) || isNamesake) return undefined;
    throw error;
  }
}

/**
 * Runs a write that names a version, and answers false when that is not the stored one. It is tried on a newer
 * version only if the verdict stands for that too.
 */
export async function whileAsJudged(
  sync: Sync,
  judged: KubeObject,
  write: (version: KubeObject) => Promise<boolean>,
  isMoot: (latest: KubeObject | undefined) => boolean = () => false,
): Promise<void> {
  let version = judged;
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    if (await write(version)) return;
    const latest = await sync.client.get(refOf(judged), { signal: sync.signal });
    if (isMoot(latest)) return;
    if (!latest || !isAsJudged(judged, latest)) break;
    version = latest;
  }
  throw clusterChanged(describe(judged));
}

/** Why the server turned a request down. Anything else is thrown on. */
export function refusalOf(error: unknown, ref: Ref): string {
  if (!(error instanceof ApiError)) throw error;
  if (!isSecret(ref) || [401, 403, 404, 429].includes(error.status)) return error.message;
  const fields = error.details.causes?.flatMap(({ field }) => field || []) ?? [];
  const policy = /(ValidatingAdmissionPolicy '[^']*'|webhook "[^"]*")/.exec(error.message)?.[1];
  const where = policy ? ` by ${policy}` : fields.length > 0 ? ` at ${fields.join(", ")}` : "";
  return `the server rejects it${where} (${error.code}; the rest is withheld, since it may quote the Secret)`;
}

/** Notes a failure to read. An abort, or a bug, is thrown on. */
export function noteUnread(sync: Sync, resource: string, error: unknown): void {
  sync.signal?.throwIfAborted();
  if (!(error instanceof LastritesError)) throw error;
  if (!sync.unread.some((known) => known.resource === resource)) sync.unread.push({ resource, reason: error.message });
}
