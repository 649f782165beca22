import { LastritesError } from "../model/errors.ts";
import { FIELD_MANAGER, type Propagation } from "../model/marks.ts";
import {
  isTerminating,
  refOf,
  type Kind,
  type KubeObject,
  type Manifest,
  type Ref,
  type Stored,
} from "../model/object.ts";
import { formatSelector, type LabelSelector } from "../model/selector.ts";
import { VERSION } from "../version.ts";
import type { Connection } from "./connection.ts";
import { Discovery } from "./discovery.ts";
import { ApiError, errorFromResponse, hasStatus, isGone, type ApiStatus } from "./errors.ts";
import { readPages, type ListPage } from "./paging.ts";
import { Transport } from "./transport.ts";
import { collectionPath, objectPath, withQuery, type Query } from "./url.ts";

export interface ClientOptions {
  /** The name under which the server records our writes. Default: `lastrites`. */
  fieldManager?: string;
  /** Requests at once, watches aside. Default: 16, which keeps a server busy without being throttled. */
  concurrency?: number;
  /** For one request, watches aside. Default: 60,000, the server's own limit. */
  timeoutMs?: number;
}

export interface ReadOptions {
  /** Ask for metadata alone: a fifth of the bytes, and no Secret data. */
  metadataOnly?: boolean;
  signal?: AbortSignal;
}

export interface ListOptions extends ReadOptions {
  /** Default: all. */
  namespace?: string;
  selector?: LabelSelector;
  fieldSelector?: string;
}

export interface WriteOptions extends ReadOptions {
  dryRun?: boolean;
  subresource?: string;
  /** Default: the client's. */
  fieldManager?: string;
  /** @internal Called in the tick in which each attempt is sent. If it throws, nothing is. */
  beforeSend?: () => void;
}

export interface DeleteOptions {
  propagation: Propagation;
  gracePeriodSeconds?: number;
  dryRun?: boolean;
  signal?: AbortSignal;
  /** @internal Called in the tick in which each attempt is sent. If it throws, nothing is. */
  beforeSend?: () => void;
}

export type Patch = { merge: object } | { json: object[] };
export type WatchEvent = { type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK"; object: KubeObject };

const PAGE = 1000;
const metadataAs = (kind: string) => `application/json;as=${kind};g=meta.k8s.io;v=v1,application/json`;
const accepting = ({ metadataOnly }: ReadOptions) => (metadataOnly ? metadataAs("PartialObjectMetadata") : undefined);

/** Talks to one cluster. Every read is consistent: it reflects each write that finished before it began. */
export class Client {
  /** The context's namespace. */
  readonly namespace: string;
  readonly server: string;
  readonly fieldManager: string;
  /** @internal */
  readonly connection: Connection;
  /** @internal */
  readonly discovery: Discovery;
  /** @internal Set by the runtime, to fence a deposed leader's writes and to count requests. */
  readonly hooks: { beforeSend?: (method: string) => void; onResponse?: (method: string, status: number) => void } = {};
  readonly #transport: Transport;

  /** @internal Users get a client from `connect`. */
  constructor(connection: Connection, options: ClientOptions = {}) {
    this.connection = connection;
    this.namespace = connection.namespace;
    this.server = connection.server;
    this.fieldManager = options.fieldManager ?? FIELD_MANAGER;
    this.#transport = new Transport(connection, {
      userAgent: `lastrites/${VERSION}`,
      concurrency: options.concurrency,
      timeoutMs: options.timeoutMs,
      beforeSend: (method) => this.hooks.beforeSend?.(method),
      onResponse: (method, status) => this.hooks.onResponse?.(method, status),
    });
    this.discovery = new Discovery((path, accept) => this.request("GET", path, { accept, gzip: true }));
  }

  /** Undefined only when the server says that this object does not exist. */
  async get<T>(
    ref: Kind<T> & Pick<Ref, "namespace" | "name">,
    options: ReadOptions = {},
  ): Promise<Stored<T> | undefined> {
    const path = objectPath(await this.discovery.resolve(ref), ref);
    try {
      return typed<T>(await this.request("GET", path, { accept: accepting(options), signal: options.signal }), ref);
    } catch (error) {
      if (isGone(error, ref)) return undefined;
      throw error;
    }
  }

  async list<T>(kind: Kind<T>, options: ListOptions = {}): Promise<Stored<T>[]> {
    const pages: Stored<T>[][] = [];
    await this.scan(
      kind,
      options,
      (page) => void pages.push(page),
      () => void pages.splice(0),
    );
    return pages.flat();
  }

  /**
   * @internal Lists a page at a time, all from one moment, and gives that moment's resource version. If the list has
   * to start again, `onRestart` is called, and must forget the pages given so far.
   */
  async scan<T>(
    kind: Kind<T>,
    options: ListOptions,
    onPage: (page: Stored<T>[]) => void,
    onRestart: () => void,
  ): Promise<string> {
    const path = collectionPath(await this.discovery.resolve(kind), options.namespace);
    const accept = options.metadataOnly ? metadataAs("PartialObjectMetadataList") : undefined;
    const query: Query = { ...narrowing(options), limit: PAGE };
    return readPages<ListPage & { items: unknown[] | null }>(
      (token) =>
        this.request("GET", path, { query: { ...query, continue: token }, accept, gzip: true, signal: options.signal }),
      ({ items }) => onPage((items ?? []).map((item) => typed<T>(item, kind))),
      onRestart,
    );
  }

  /** @internal One watch request. Resolves when the server ends it; an ERROR event rejects. */
  async watch(
    kind: Kind,
    options: ListOptions & { resourceVersion: string; timeoutSeconds: number; onOpen?: () => void },
    onEvent: (event: WatchEvent) => void,
  ): Promise<void> {
    const { resourceVersion, timeoutSeconds, signal } = options;
    const query = { ...narrowing(options), watch: true, allowWatchBookmarks: true, resourceVersion, timeoutSeconds };
    const path = withQuery(collectionPath(await this.discovery.resolve(kind), options.namespace), query);
    const onLine = (line: string) => {
      const event = parse<WatchEvent | { type: "ERROR"; object: ApiStatus }>(line);
      if (event.type === "ERROR") throw new ApiError(event.object.code ?? 500, event.object);
      typed(event.object, kind);
      onEvent(event);
    };
    const request = { method: "GET", path, accept: accepting(options) ?? "application/json", signal };
    const { status, text } = await this.#transport.stream(request, onLine, options.onOpen);
    if (status !== 200) throw errorFromResponse(status, text);
  }

  async create<T extends Manifest>(manifest: T, options: WriteOptions = {}): Promise<Stored<T>> {
    const kind = kindOf(manifest);
    const path = collectionPath(await this.discovery.resolve(kind), manifest.metadata?.namespace ?? this.namespace);
    return typed<T>(await this.#write("POST", path, "application/json", manifest, options), kind);
  }

  /** Server-side apply. It creates what is missing, unless the manifest has a uid. `force` takes others' fields. */
  async apply<T extends Manifest>(manifest: T, options: WriteOptions & { force?: boolean } = {}): Promise<Stored<T>> {
    const kind = kindOf(manifest);
    const { namespace = this.namespace, name } = manifest.metadata ?? {};
    const path = objectPath(await this.discovery.resolve(kind), { namespace, name });
    return typed<T>(
      await this.#write("PATCH", path, "application/apply-patch+yaml", manifest, options, options.force),
      kind,
    );
  }

  async patch<T>(
    ref: Kind<T> & Pick<Ref, "namespace" | "name">,
    patch: Patch,
    options: WriteOptions = {},
  ): Promise<Stored<T>> {
    const path = objectPath(await this.discovery.resolve(ref), ref);
    const [type, body] = "merge" in patch ? ["merge", patch.merge] : ["json", patch.json];
    return typed<T>(await this.#write("PATCH", path, `application/${type}-patch+json`, body, options), ref);
  }

  /**
   * Deletes this very version of this very object, or answers `changed`. One that is terminating is left alone,
   * since a second DELETE would rewrite its policy, unless the point is to shorten a Pod's grace period.
   */
  async delete(object: KubeObject, options: DeleteOptions): Promise<"accepted" | "terminating" | "changed" | "gone"> {
    const { propagation: propagationPolicy, gracePeriodSeconds, dryRun, signal, beforeSend } = options;
    if (isTerminating(object) && gracePeriodSeconds === undefined) return "terminating";
    const { uid, resourceVersion } = object.metadata;
    const path = objectPath(await this.discovery.resolve(object), object.metadata);
    // With a body the server ignores the query, so a dry run asked for there would be a real delete.
    const body = {
      preconditions: { uid, resourceVersion },
      propagationPolicy,
      gracePeriodSeconds,
      ...(dryRun && { dryRun: ["All"] }),
    };
    try {
      await this.request("DELETE", path, { body, accept: accepting({ metadataOnly: true }), signal, beforeSend });
      return "accepted";
    } catch (error) {
      if (isGone(error, refOf(object))) return "gone";
      if (hasStatus(error, 409)) return "changed";
      throw error;
    }
  }

  /** @internal */
  async request<T = unknown>(
    method: string,
    path: string,
    options: {
      query?: Query;
      body?: unknown;
      contentType?: string;
      accept?: string;
      gzip?: boolean;
      maxRetries?: number;
      beforeSend?: () => void;
      signal?: AbortSignal;
    } = {},
  ): Promise<T> {
    const {
      query,
      body,
      contentType = "application/json",
      accept = "application/json",
      gzip,
      maxRetries,
      signal,
    } = options;
    const content = body === undefined ? undefined : { body: JSON.stringify(body), contentType };
    const { status, text } = await this.#transport.send({
      method,
      path: withQuery(path, query),
      accept,
      gzip,
      maxRetries,
      signal,
      beforeSend: options.beforeSend,
      ...content,
    });
    if (status < 200 || status > 299) throw errorFromResponse(status, text);
    return parse(text);
  }

  close(): Promise<void> {
    return this.#transport.close();
  }

  #write(method: string, path: string, contentType: string, body: object, options: WriteOptions, force?: boolean) {
    const { subresource, dryRun, fieldManager = this.fieldManager, signal, beforeSend } = options;
    const query = { fieldManager, dryRun: dryRun ? "All" : undefined, force };
    const url = subresource ? `${path}/${subresource}` : path;
    return this.request(method, url, { query, body, contentType, accept: accepting(options), signal, beforeSend });
  }
}

function narrowing({ selector, fieldSelector }: ListOptions): Query {
  return { labelSelector: formatSelector(selector), fieldSelector };
}

function parse<T>(text: string): T {
  try {
    return JSON.parse(text) as T;
  } catch {
    // The parser's own message quotes the text, which may be a Secret.
    throw new LastritesError("BadResponse", "the server's answer is not JSON");
  }
}

/** Items of a list, and metadata-only objects, come without their own kind. */
function typed<T>(value: unknown, { apiVersion, kind }: Kind): Stored<T> {
  return Object.assign(value as Stored<T>, { apiVersion, kind });
}

function kindOf({ apiVersion, kind, metadata }: Manifest): Kind {
  if (apiVersion && kind) return { apiVersion, kind };
  throw new LastritesError(
    "InvalidManifest",
    `object ${metadata?.name ?? "with no name"} needs an apiVersion and a kind`,
  );
}
