import { setTimeout } from "node:timers/promises";
import pLimit, { type LimitFunction } from "p-limit";
import { LastritesError } from "../model/errors.ts";
import type { Connection, Credentials } from "./connection.ts";
import { abortable, onAbort } from "./http/abort.ts";
import { exchange, type HttpResponse, type LineReader } from "./http/exchange.ts";
import { isReset, unreachable } from "./http/failure.ts";
import { ConnectionPool } from "./http/pool.ts";

export interface TransportOptions {
  userAgent: string;
  /** How many requests are in flight at once. Streams do not count. Default 16. */
  concurrency?: number;
  /** For each attempt, from leaving the queue to the last byte. Default 60,000; 0 for none. */
  timeoutMs?: number;
  /** Called in the tick in which each attempt is written. If it throws, nothing is sent and the request rejects. */
  beforeSend?: (method: string) => void;
  /** Called for each attempt, with status 0 if there was no reply. */
  onResponse?: (method: string, status: number) => void;
}

export interface HttpRequest {
  method: string;
  /** With its query, already escaped. */
  path: string;
  body?: string;
  /** Default: JSON, as for `accept`. */
  contentType?: string;
  accept?: string;
  /** Ask for a compressed reply. Streams never do. */
  gzip?: boolean;
  /** How often to obey Retry-After before that reply is returned. Default 10, as in client-go; 0 for never. */
  maxRetries?: number;
  /** Like the transport's `beforeSend`, for this request alone. */
  beforeSend?: () => void;
  signal?: AbortSignal;
}

/** The most that one request waits for Retry-After in all. A dead conversion webhook answers 429 for ever. */
const MAX_WAIT_MS = 60_000;

/**
 * HTTP to one API server. Any status is a response; a network failure is an `Unreachable` error, and an abort
 * rejects with the signal's reason. A write is repeated only when the server has answered that it should be.
 */
export class Transport {
  readonly #connection: Connection;
  readonly #options: TransportOptions;
  readonly #server: URL;
  readonly #headers: Record<string, string[]>;
  readonly #limit: LimitFunction;
  readonly #running = new Set<AbortController>();
  #pool: ConnectionPool | undefined;
  #closed: LastritesError | undefined;

  constructor(connection: Connection, options: TransportOptions) {
    this.#connection = connection;
    this.#options = options;
    this.#server = new URL(connection.server);
    this.#limit = pLimit(options.concurrency ?? 16);
    // undici writes headers as Latin-1, and the server reads a user's name as UTF-8.
    this.#headers = Object.fromEntries(
      Object.entries(connection.headers ?? {}).map(([name, values]) => [
        name,
        [values].flat().map((value) => Buffer.from(value).toString("latin1")),
      ]),
    );
  }

  send(request: HttpRequest): Promise<HttpResponse> {
    return this.#run(request, undefined);
  }

  /**
   * For watches: a connection of its own, and no time-out. On 200 it calls `onOpen`, then `onLine` for each line, and
   * resolves with empty text at the end. Other statuses resolve with their body. A throw in a callback ends the stream.
   */
  stream(request: HttpRequest, onLine: (line: string) => void, onOpen?: () => void): Promise<HttpResponse> {
    return this.#run(request, { onLine, onOpen });
  }

  /** Ends all connections. Requests still running, and later ones, reject with the code `Closed`. */
  async close(): Promise<void> {
    this.#closed ??= new LastritesError("Closed", "the connection to the API server has been closed");
    for (const request of this.#running) request.abort(this.#closed);
    this.#dropPool();
  }

  async #run(request: HttpRequest, reader: LineReader | undefined): Promise<HttpResponse> {
    const { signal } = request;
    signal?.throwIfAborted();
    if (this.#closed) throw this.#closed;
    const stop = new AbortController();
    const forget = signal && onAbort(signal, () => stop.abort(signal.reason));
    this.#running.add(stop);
    try {
      return await abortable(this.#obeyRetryAfter(request, reader, stop.signal), stop.signal);
    } finally {
      this.#running.delete(stop);
      forget?.();
    }
  }

  async #obeyRetryAfter(request: HttpRequest, reader: LineReader | undefined, signal: AbortSignal) {
    const { maxRetries = 10 } = request;
    const deliver = () => this.#deliver(request, reader, signal);
    for (let retries = 0, waitedMs = 0; ; retries++) {
      const response = await (reader ? deliver() : this.#limit(deliver));
      const waitMs = retryAfterMs(response);
      if (waitMs === undefined || retries >= maxRetries || (waitedMs += waitMs) > MAX_WAIT_MS) return response;
      await setTimeout(waitMs, undefined, { signal });
    }
  }

  /** Gets one reply. It tries once more with new credentials after a 401, and repeats a read once after a reset. */
  async #deliver(request: HttpRequest, reader: LineReader | undefined, signal: AbortSignal): Promise<HttpResponse> {
    const { method, body } = request;
    const { beforeSend, onResponse, timeoutMs = 60_000 } = this.#options;
    const options = {
      reader,
      signal,
      timeoutMs: reader ? 0 : timeoutMs,
      onResponse: (status: number) => onResponse?.(method, status),
      beforeSend() {
        beforeSend?.(method);
        request.beforeSend?.();
      },
    };
    const { origin, pathname } = this.#server;
    const path = pathname.replace(/\/+$/, "") + request.path;
    for (let renewed = false, repeated = false; ;) {
      signal.throwIfAborted();
      const credentials = await this.#connection.credentials();
      if (this.#pool?.cert !== credentials.cert) this.#dropPool();
      const pool = (this.#pool ??= new ConnectionPool(this.#connection, credentials));
      const http = await (reader || repeated ? pool.open() : pool.take());
      const headers = this.#headersFor(request, credentials, !reader);
      // Without `reset: false`, undici closes the connection after each DELETE that has a body, as all of ours do.
      const sent = { origin, method, path, headers, body, idempotent: false, reset: false };
      let outcome;
      try {
        outcome = await exchange(http.dispatcher, sent, options);
      } finally {
        if (!reader && outcome && "status" in outcome) pool.giveBack(http);
        else http.close();
      }

      if ("failure" in outcome) {
        // What broke this connection, or left it half open, has probably done the same to the idle ones.
        if (pool === this.#pool) this.#dropPool();
        const repeatable = method === "GET" && !repeated && !outcome.answered && isReset(outcome.failure);
        if (!repeatable) throw unreachable(this.#connection, outcome.failure);
        repeated = true;
      } else if (outcome.status === 401 && !renewed && this.#connection.rejected?.(credentials)) renewed = true;
      else return outcome;
    }
  }

  #headersFor(request: HttpRequest, { authorization }: Credentials, mayCompress: boolean) {
    return {
      ...this.#headers,
      "user-agent": this.#options.userAgent,
      accept: request.accept ?? "application/json",
      authorization,
      "content-type": request.body === undefined ? undefined : (request.contentType ?? "application/json"),
      "accept-encoding": request.gzip && mayCompress && !this.#connection.disableCompression ? "gzip" : undefined,
    };
  }

  #dropPool(): void {
    this.#pool?.retire();
    this.#pool = undefined;
  }
}

function retryAfterMs({ status, headers }: HttpResponse): number | undefined {
  if (status !== 429 && status < 500) return undefined;
  const seconds = headers["retry-after"];
  return typeof seconds === "string" && /^\d+$/.test(seconds) ? Number(seconds) * 1000 : undefined;
}
