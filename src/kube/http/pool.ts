/* oxlint-disable-next-line typescript/triple-slash-reference -- an ambient module cannot be imported */
/// <reference path="./undici.d.ts" />
import { createSecureContext } from "node:tls";
import type { Dispatcher } from "undici";
import Client from "undici/lib/dispatcher/client.js";
import { LastritesError, messageOf } from "../../model/errors.ts";
import type { Connection, Credentials } from "../connection.ts";
import { dial, type Security } from "./dial.ts";

/** Below the minute after which common load balancers forget a quiet connection. */
const IDLE_MS = 30_000;

/** One HTTP/1.1 connection, opened on demand, for one request at a time. */
export class Wire {
  /** Whether the present socket has been answered on before, and so may have died while it was idle. */
  proven = false;
  readonly #client: Client;
  readonly #closed = new AbortController();

  constructor(connection: Connection, security: Security) {
    this.#client = new Client(new URL(connection.server).origin, {
      keepAliveTimeout: IDLE_MS,
      headersTimeout: 0,
      bodyTimeout: 0,
      // Admission warnings travel as headers, and can pass Node's 16 KB.
      maxHeaderSize: 1024 * 1024,
      connect: (_, done) => {
        this.proven = false;
        dial(connection, security, this.#closed.signal).then(
          (socket) => done(null, socket),
          (error: Error) => done(error, null),
        );
      },
    });
  }

  dispatch(options: Dispatcher.DispatchOptions, handler: Dispatcher.DispatchHandler): void {
    this.#client.dispatch(options, handler);
  }

  close(): void {
    this.#client.destroy(null, () => {});
    this.#closed.abort();
  }
}

/** The connections that present one client certificate. */
export class Pool {
  readonly cert: string | undefined;
  readonly #connection: Connection;
  readonly #security: Security = { sessions: {} };
  readonly #idle: Wire[] = [];
  #retired = false;

  constructor(connection: Connection, { cert, key }: Credentials) {
    this.cert = cert;
    this.#connection = connection;
    if (new URL(connection.server).protocol !== "https:") return;
    try {
      this.#security.secureContext = createSecureContext({ ca: connection.ca, cert, key });
    } catch (cause) {
      const message = `the client certificate and key for ${connection.server} cannot be used: ${messageOf(cause)}`;
      throw new LastritesError("InvalidCredentials", message, { cause });
    }
  }

  open(): Wire {
    return new Wire(this.#connection, this.#security);
  }

  /** The one used last, so that a quiet client keeps one connection warm and lets the others lapse. */
  take(): Wire {
    return this.#idle.pop() ?? this.open();
  }

  give(wire: Wire): void {
    if (this.#retired) wire.close();
    else this.#idle.push(wire);
  }

  /** Closes what is idle now, and the rest as their requests end. */
  retire(): void {
    this.#retired = true;
    for (const wire of this.#idle.splice(0)) wire.close();
  }
}
