import { LastritesError } from "../model/errors.ts";
import type { Connection, Credentials } from "./connection.ts";
import { Cancellation, onAbort } from "./http/abort.ts";
import { exchange, type HttpResponse, type LineReader } from "./http/exchange.ts";
import { isReset, unreachable } from "./http/failure.ts";
import { Pool } from "./http/pool.ts";
import { Slots } from "./http/slots.ts";

export type { HttpResponse };

export interface TransportOptions {
  userAgent: string;
  /** Requests out at once; streams do not count. Default 16. */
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
  /** Default, as for `accept`: JSON. */
  contentType?: string;
  accept?: string;
  /** Ask for a compressed reply. Streams never do. */
  gzip?: boolean;
  /** How often to obey Retry-After before that reply is returned. Default 10, as in client-go; 0 for never. */
  maxRetries?: number;
  /** As the transport's own, for this request alone. */
  beforeSend?: () => void;
  signal?: AbortSignal;
}

/** For all of one request's Retry-After waits: a dead conversion webhook answers 429 for ever. */
const MAX_WAIT_MS = 60_000;

/**
 * HTTP to one API server. Any status is a response; a network failure is an `Unreachable` error, and an abort
 * rejects with the signal's reason. A write is repeated only when the server has answered that it should be.
 */
export class Transport {
  readonly #connection: Connection;
  readonly #options: TransportOptions;
  readonly #prefix: string;
  readonly #headers: string[];
  readonly #slots: Slots;
  readonly #running = new Set<Cancellation>();
  #pool: Pool | undefined;
  #closed: LastritesError | undefined;

  constructor(connection: Connection, options: TransportOptions) {
    this.#connection = connection;
    this.#options = options;
    this.#prefix = new URL(connection.server).pathname.replace(/\/+$/, "");
    this.#slots = new Slots(options.concurrency ?? 16);
    // undici writes headers as Latin-1, and the server reads a user's name as UTF-8.
    this.#headers = Object.entries({ "user-agent": options.userAgent, ...connection.headers }).flatMap(
      ([name, values]) => [values].flat().flatMap((value) => [name, Buffer.from(value).toString("latin1")]),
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
    for (const cancellation of this.#running) cancellation.cancel(this.#closed);
    this.#dropPool();
  }

  async #run(request: HttpRequest, reader: LineReader | undefined): Promise<HttpResponse> {
    const { signal, maxRetries = 10 } = request;
    signal?.throwIfAborted();
    if (this.#closed) throw this.#closed;
    const cancellation = new Cancellation();
    const forget = signal && onAbort(signal, () => cancellation.cancel(signal.reason));
    this.#running.add(cancellation);
    try {
      for (let retries = 0, waitedMs = 0; ; retries++) {
        const queued = reader ? undefined : this.#slots.take(cancellation);
        if (queued) await queued;
        let response: HttpResponse;
        try {
          response = await this.#deliver(request, reader, cancellation);
        } finally {
          if (!reader) this.#slots.give();
        }
        const waitMs = retryAfterMs(response);
        if (waitMs === undefined || retries >= maxRetries || (waitedMs += waitMs) > MAX_WAIT_MS) return response;
        await cancellation.step<void>((resolve) => {
          const timer = setTimeout(resolve, waitMs);
          return () => clearTimeout(timer);
        });
      }
    } finally {
      this.#running.delete(cancellation);
      forget?.();
    }
  }

  /** Gets one reply, with a second try for stale credentials and one for a stale socket. */
  async #deliver(request: HttpRequest, reader: LineReader | undefined, cancellation: Cancellation) {
    const { onResponse, timeoutMs = 60_000 } = this.#options;
    const beforeSend = (method: string) => {
      this.#options.beforeSend?.(method);
      request.beforeSend?.();
    };
    const options = { beforeSend, onResponse, reader, timeoutMs: reader ? 0 : timeoutMs };
    const { method, body } = request;
    for (let renewed = false, redialled = false; ;) {
      cancellation.check();
      const asked = this.#connection.credentials();
      const credentials =
        "then" in asked ? await cancellation.step<Credentials>((yes, no) => void asked.then(yes, no)) : asked;
      cancellation.check();

      if (this.#pool?.cert !== credentials.cert) this.#dropPool();
      const pool = (this.#pool ??= new Pool(this.#connection, credentials));
      const wire = reader || redialled ? pool.open() : pool.take();
      const headers = this.#headersFor(request, credentials, !reader);
      let outcome;
      try {
        const path = this.#prefix + request.path;
        // Left to itself, undici closes the connection after each DELETE that has a body, as all of ours do.
        const sent = { method, path, headers, body, idempotent: false, reset: false };
        outcome = await exchange(wire, sent, options, cancellation);
      } finally {
        if (!reader && outcome && "status" in outcome) pool.give(wire);
        else wire.close();
      }

      if ("failure" in outcome) {
        // What killed this connection, or left it half open, has probably done the same to the idle ones.
        if (pool === this.#pool) this.#dropPool();
        const stale = wire.proven && !outcome.answered && isReset(outcome.failure);
        if (!stale || method !== "GET") throw unreachable(this.#connection, outcome.failure);
        redialled = true;
        continue;
      }
      wire.proven = true;
      if (outcome.status !== 401 || renewed || !this.#connection.rejected?.(credentials)) return outcome;
      renewed = true;
    }
  }

  #headersFor(request: HttpRequest, { authorization }: Credentials, mayZip: boolean): string[] {
    const headers = [...this.#headers, "accept", request.accept ?? "application/json"];
    if (authorization) headers.push("authorization", authorization);
    if (request.body !== undefined) headers.push("content-type", request.contentType ?? "application/json");
    if (request.gzip && mayZip) headers.push("accept-encoding", "gzip");
    return headers;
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
