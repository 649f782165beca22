// Lists as they were at a past revision.
import type { ApiResource } from "../../model/kinds.ts";
import type { Client } from "../client.ts";
import { hasStatus } from "../errors.ts";
import type { ListPage } from "../paging.ts";
import { collectionPath, named, type Query } from "../url.ts";

/** A kind, in one namespace or everywhere. */
export interface Collection {
  resource: ApiResource;
  namespace?: string;
  metadataOnly?: boolean;
}

/** The resource version of a list that matches nothing. */
export async function versionOf(
  client: Client,
  { resource, namespace }: Collection,
  query: Query = {},
): Promise<number> {
  const { metadata } = await client.request<ListPage>("GET", collectionPath(resource, namespace), {
    query: { ...query, fieldSelector: named("lastrites-no-such-object") },
    maxRetries: 3,
  });
  return Number(metadata?.resourceVersion);
}

/** Undefined where etcd has compacted the revision that was asked for. */
export function unlessCompacted<T>(read: Promise<T>): Promise<T | undefined> {
  return read.catch((error: unknown) => (hasStatus(error, 410) ? undefined : Promise.reject(error)));
}

/** The first revision from `low` to `high` for which `holds` is true. It has to be true from there up to `high`. */
export async function firstRevision(low: number, high: number, holds: (revision: number) => Promise<boolean>) {
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (await holds(middle)) high = middle;
    else low = middle + 1;
  }
  return high;
}

/** The oldest revision that can still be listed. */
export function oldestRevision(client: Client, collection: Collection, newest: number): Promise<number> {
  return firstRevision(1, newest, async (resourceVersion) => {
    const exact = { resourceVersion, resourceVersionMatch: "Exact" };
    return (await unlessCompacted(versionOf(client, collection, exact))) !== undefined;
  });
}
