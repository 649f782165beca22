import type { ApiResource } from "../../model/kinds.ts";
import { groupKind, type KubeObject } from "../../model/object.ts";
import type { Client } from "../client.ts";
import { ApiError, hasStatus } from "../errors.ts";
import { readPages, type ListPage } from "../paging.ts";
import { objectsInTable, type Table } from "../table.ts";
import { collectionPath, metadataAs, named, type Query } from "../url.ts";

export interface ListRequest {
  namespace?: string;
  /** `typed` is metadata and a Secret's type, without its data ever crossing the network. */
  detail: "metadata" | "typed" | "full";
  labelSelector?: string;
  fieldSelector?: string;
  /** List the objects as they were at this resource version. Default: now. */
  revision?: number;
  signal?: AbortSignal;
}

interface Page extends ListPage, Table {
  items?: KubeObject[] | null;
}

const ACCEPT = {
  metadata: metadataAs("PartialObjectMetadataList"),
  typed: metadataAs("Table"),
  full: "application/json",
};
const PAGE_SIZE = { metadata: 5000, typed: 5000, full: 1000 };

/** Lists a kind, passing each object through `map` as it arrives, so that only a page is ever held whole. */
export async function listAll<T>(
  client: Client,
  resource: ApiResource,
  { namespace, detail, labelSelector, fieldSelector, revision, signal }: ListRequest,
  map: (object: KubeObject) => T,
): Promise<T[]> {
  const path = collectionPath(resource, namespace);
  const query: Query = { labelSelector, fieldSelector, limit: PAGE_SIZE[detail] };
  const first: Query = revision ? { ...query, resourceVersion: revision, resourceVersionMatch: "Exact" } : query;
  let results: T[] = [];
  await readPages(
    (token) =>
      getPage(client, path, {
        query: token ? { ...query, continue: token } : first,
        accept: ACCEPT[detail],
        gzip: true,
        signal,
      }),
    (page) => {
      for (const item of objectsInTable(page) ?? page.items ?? []) results.push(map(withKindAndUid(item, resource)));
    },
    () => (results = []),
  );
  return results;
}

/** Waits out a busy server's 429, but not the 429 that a dead conversion webhook causes, which never ends. */
async function getPage(client: Client, path: string, options: Parameters<Client["request"]>[2]): Promise<Page> {
  try {
    return await client.request<Page>("GET", path, { ...options, maxRetries: 1 });
  } catch (error) {
    if (!hasStatus(error, 429) || isConversionFailure(error)) throw error;
    return client.request<Page>("GET", path, options);
  }
}

/** Reads one object by a get, or else by a list, since a user may have the right to only one of the two. */
export async function readOne(
  client: Client,
  resource: ApiResource,
  { namespace, name }: { namespace?: string; name: string },
  { detail, signal }: Pick<ListRequest, "detail" | "signal">,
): Promise<KubeObject | undefined> {
  const { apiVersion, kind } = resource;
  try {
    const object = await client.get({ apiVersion, kind, namespace, name }, { metadataOnly: detail !== "full", signal });
    return object && withKindAndUid(object, resource);
  } catch (error) {
    if (!hasStatus(error, 403, 404, 405)) throw error;
    const request = { namespace, detail, signal, fieldSelector: named(name) };
    const found = await listAll(client, resource, request, (object) => object).catch(() => Promise.reject(error));
    return found.find((object) => object.metadata.name === name);
  }
}

/**
 * Reads in the given version or, when its conversion webhook fails, in any other that works: the storage version
 * needs no webhook. `failure` is the error of the first attempt.
 */
export async function inAnyVersion<T>(
  resource: ApiResource,
  resources: readonly ApiResource[],
  read: (version: ApiResource) => Promise<T>,
): Promise<{ result: T; version: ApiResource; failure?: ApiError }> {
  try {
    return { result: await read(resource), version: resource };
  } catch (failure) {
    if (!isConversionFailure(failure)) throw failure;
    const others = resources.filter((one) => groupKind(one) === groupKind(resource) && one !== resource);
    const attempts = others.map(async (version) => ({ result: await read(version), version, failure }));
    return Promise.any(attempts).catch(() => Promise.reject(failure));
  }
}

export function isConversionFailure(error: unknown): error is ApiError {
  return error instanceof ApiError && /conversion webhook/.test(error.message);
}

/** Items come without their kind, and some aggregated APIs give no uid. */
export function withKindAndUid(object: KubeObject, { apiVersion, kind }: ApiResource): KubeObject {
  object.apiVersion = apiVersion;
  object.kind = kind;
  object.metadata.uid ||= `${groupKind(object)}/${object.metadata.namespace ?? ""}/${object.metadata.name}`;
  return object;
}
