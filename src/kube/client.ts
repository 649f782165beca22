import { LastritesError } from "../model/errors.ts";
import { defaultPropagation, FIELD_MANAGER } from "../model/marks.ts";
import {
  isTerminating,
  refOf,
  type Kind,
  type KubeObject,
  type Manifest,
  type Ref,
  type Stored,
} from "../model/object.ts";
import { formatSelector } from "../model/selector.ts";
import { VERSION } from "../version.ts";
import { checkList, checkOptions, checkPatch, kindOf, onlyIf, targetOf } from "./arguments.ts";
import type { DeleteOptions, ListOptions, Patch, ReadOptions, TypedRef, WriteOptions } from "./arguments.ts";
import type { Connection } from "./connection.ts";
import { Discovery } from "./discovery.ts";
import { ApiError, errorFromResponse, hasStatus, isGone, type ApiStatus } from "./errors.ts";
import { readPages, type ListPage } from "./paging.ts";
import { objectsInTable, type Table } from "./table.ts";
import { Transport, type HttpRequest } from "./transport.ts";
import { collectionPath, metadataAs, objectPath, withQuery, type Query } from "./url.ts";

export interface ClientOptions {
  /** The name under which the server records our writes. Default: `lastrites`. */
  fieldManager?: string;
  /** Requests at once, watches aside. Default: 16, which keeps a server busy without being throttled. */
  concurrency?: number;
  /** For one request, watches aside. Default: 60,000, the server's own limit. */
  timeoutMs?: number;
}

export type { DeleteOptions, ListOptions, Patch, ReadOptions, WriteOptions };
export type DeleteOutcome = "accepted" | "terminating" | "changed" | "gone";
export type WatchEvent = { type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK"; object: KubeObject };

/** @internal The options of `scan` and `watch`. */
export interface FollowOptions extends ListOptions {
  /** Read the metadata and the `type` of each object, and nothing else. */
  asTable?: boolean;
  pageSize?: number;
  /** How often to obey Retry-After before the server's refusal is thrown. */
  maxRetries?: number;
}

const PAGE = 1000;
const DELETE_ATTEMPTS = 10;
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
  /** @internal The server's clock at its latest answer, in milliseconds and to the second. NaN if it gave none. */
  serverTime = NaN;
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

  /**
   * Reads the object that a reference names. Given an object, it reads that object again, and not a new one of the
   * same name. Undefined only when the server says that the object does not exist.
   */
  get<T extends Manifest & { name?: never }>(object: T, options?: ReadOptions): Promise<Stored<T> | undefined>;
  get<T>(ref: TypedRef<T>, options?: ReadOptions): Promise<Stored<T> | undefined>;
  async get(target: Ref | Manifest, options: ReadOptions = {}): Promise<KubeObject | undefined> {
    checkOptions("get", options);
    const ref = targetOf(target, this.namespace);
    const path = objectPath(await this.discovery.resolve(ref), ref);
    try {
      const found = typed(await this.request("GET", path, { accept: accepting(options), signal: options.signal }), ref);
      return ref.isObject && ref.uid && ref.uid !== found.metadata.uid ? undefined : found;
    } catch (error) {
      if (isGone(error, ref)) return undefined;
      throw error;
    }
  }

  async list<T>(kind: Kind<T>, options: ListOptions = {}): Promise<Stored<T>[]> {
    checkList(kind, options);
    const found: Stored<T>[] = [];
    await this.scan(
      kind,
      options,
      (page) => {
        for (const object of page) found.push(object);
      },
      () => void found.splice(0),
    );
    return found;
  }

  /**
   * @internal Lists a page at a time, all from one moment, and gives that moment's resource version. If the list has
   * to start again, `onRestart` is called, and must forget the pages given so far.
   */
  async scan<T>(
    kind: Kind<T>,
    options: FollowOptions,
    onPage: (page: Stored<T>[]) => void,
    onRestart: () => void,
  ): Promise<string> {
    const path = collectionPath(await this.discovery.resolve(kind), options.namespace);
    const { limit = Infinity, pageSize = PAGE, asTable, metadataOnly, maxRetries, signal } = options;
    const accept = asTable || metadataOnly ? metadataAs(asTable ? "Table" : "PartialObjectMetadataList") : undefined;
    let count = 0;
    const getPage = async (token: string | undefined) => {
      if (!token) count = 0;
      const query = { ...narrowing(options), limit: Math.min(pageSize, limit - count), continue: token };
      const page = await this.request<ListPage & Table & { items: unknown[] | null }>("GET", path, {
        query,
        accept,
        gzip: true,
        maxRetries,
        signal,
      });
      // An aggregated API may ignore the limit.
      const items = (objectsInTable(page) ?? page.items ?? []).slice(0, limit - count);
      count += items.length;
      return { items, metadata: count < limit ? page.metadata : { ...page.metadata, continue: undefined } };
    };
    return readPages(getPage, ({ items }) => onPage(items.map((item) => typed<T>(item, kind))), onRestart);
  }

  /** @internal One watch request. Resolves when the server ends it; an ERROR event rejects. */
  async watch(
    kind: Kind,
    options: FollowOptions & { resourceVersion: string; timeoutSeconds: number; onOpen?: () => void },
    onEvent: (event: WatchEvent) => void,
  ): Promise<void> {
    const { resourceVersion, timeoutSeconds, asTable, maxRetries, signal } = options;
    const query = { ...narrowing(options), watch: true, allowWatchBookmarks: true, resourceVersion, timeoutSeconds };
    const path = withQuery(collectionPath(await this.discovery.resolve(kind), options.namespace), query);
    let columnDefinitions: Table["columnDefinitions"];
    const onLine = (line: string) => {
      const event = parse<WatchEvent | { type: "ERROR"; object: ApiStatus }>(line);
      if (event.type === "ERROR") throw new ApiError(event.object.code ?? 500, event.object);
      if (asTable) {
        const table = event.object as Table;
        columnDefinitions ??= table.columnDefinitions;
        event.object = objectsInTable({ ...table, columnDefinitions })?.[0] ?? event.object;
      }
      typed(event.object, kind);
      onEvent(event);
    };
    const accept = asTable ? metadataAs("Table") : accepting(options);
    const request = { method: "GET", path, accept, maxRetries, signal };
    const { status, text } = await this.#transport.stream(request, onLine, options.onOpen);
    if (status !== 200) throw errorFromResponse(status, text);
  }

  async create<T extends Manifest>(manifest: T, options: WriteOptions = {}): Promise<Stored<T>> {
    checkOptions("create", options);
    const kind = kindOf(manifest);
    const path = collectionPath(await this.discovery.resolve(kind), manifest.metadata?.namespace ?? this.namespace);
    return typed<T>(await this.#write("POST", path, "application/json", manifest, options), kind);
  }

  /** Server-side apply. It creates what is missing, unless the manifest has a uid. `force` takes others' fields. */
  async apply<T extends Manifest>(manifest: T, options: WriteOptions & { force?: boolean } = {}): Promise<Stored<T>> {
    checkOptions("apply", options);
    const kind = kindOf(manifest);
    const { namespace = this.namespace, name } = manifest.metadata ?? {};
    const path = objectPath(await this.discovery.resolve(kind), { namespace, name });
    return typed<T>(
      await this.#write("PATCH", path, "application/apply-patch+yaml", manifest, options, options.force),
      kind,
    );
  }

  /** Patches the object that a reference names. Given an object, it fails on a new object of the same name. */
  patch<T extends Manifest & { name?: never }>(object: T, patch: Patch, options?: WriteOptions): Promise<Stored<T>>;
  patch<T>(ref: TypedRef<T>, patch: Patch, options?: WriteOptions): Promise<Stored<T>>;
  async patch(target: Ref | Manifest, patch: Patch, options: WriteOptions = {}): Promise<KubeObject> {
    checkOptions("patch", options);
    checkPatch(patch);
    const ref = targetOf(target, this.namespace);
    const path = objectPath(await this.discovery.resolve(ref), ref);
    const guarded = ref.isObject && ref.uid ? onlyIf(patch, "uid", ref.uid) : patch;
    const [type, body] = "merge" in guarded ? ["merge", guarded.merge] : ["json", guarded.json];
    return typed(await this.#write("PATCH", path, `application/${type}-patch+json`, body, options), ref);
  }

  /**
   * Deletes exactly this version of an object, or answers `changed`. A reference or a manifest has no version, so the
   * object is read first; if the reference has a uid, an object with another uid counts as `gone`.
   * A terminating object is left alone, since a second DELETE would rewrite its policy, unless `gracePeriodSeconds` is
   * given to shorten a Pod's grace period.
   */
  async delete(target: Ref | Manifest, options: DeleteOptions): Promise<DeleteOutcome> {
    checkOptions("delete", options);
    if (isStoredVersion(target)) return this.#deleteVersion(target, options);
    const { isObject: _, ...ref } = targetOf(target, this.namespace);
    for (let attempt = 0; attempt < DELETE_ATTEMPTS; attempt++) {
      const current = await this.get(ref, { metadataOnly: true, signal: options?.signal });
      if (!current || (ref.uid ??= current.metadata.uid) !== current.metadata.uid) return "gone";
      const outcome = await this.#deleteVersion(current, options);
      if (outcome !== "changed") return outcome;
    }
    return "changed";
  }

  async #deleteVersion(object: KubeObject, options: Partial<DeleteOptions> = {}): Promise<DeleteOutcome> {
    // JavaScript can leave the policy out. The request then names the policy that the server would choose.
    const { propagation = defaultPropagation(object), gracePeriodSeconds, dryRun, signal, beforeSend } = options;
    if (isTerminating(object) && gracePeriodSeconds === undefined) return "terminating";
    const { uid, resourceVersion } = object.metadata;
    const path = objectPath(await this.discovery.resolve(object), object.metadata);
    // With a body the server ignores the query, so a dry run asked for there would be a real delete.
    const body = {
      preconditions: { uid, resourceVersion },
      propagationPolicy: propagation === "Unset" ? undefined : propagation,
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
  async request<T = unknown>(...request: Parameters<Client["requestText"]>): Promise<T> {
    return parse(await this.requestText(...request));
  }

  /** @internal */
  async requestText(
    method: string,
    path: string,
    { query, body, ...options }: Omit<HttpRequest, "method" | "path" | "body"> & { query?: Query; body?: unknown } = {},
  ): Promise<string> {
    const json = body === undefined ? undefined : JSON.stringify(body);
    const { status, headers, text } = await this.#transport.send({
      ...options,
      method,
      path: withQuery(path, query),
      body: json,
    });
    this.serverTime = Date.parse(String(headers.date));
    if (status < 200 || status > 299) throw errorFromResponse(status, text);
    return text;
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

function isStoredVersion(target: Ref | Manifest): target is KubeObject {
  const { apiVersion, kind, metadata } = (target ?? {}) as Partial<KubeObject>;
  return Boolean(apiVersion && kind && metadata?.uid && metadata.resourceVersion);
}
