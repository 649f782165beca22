import { createSecureContext, type SecureContext } from "node:tls";
import { LastritesError, messageOf } from "../../model/errors.ts";
import type { Connection, Credentials } from "../connection.ts";
import { openHttpConnection, type HttpConnection } from "./connection.ts";
import { systemRoots } from "./system-roots.ts";

/** The connections that present one client certificate. */
export class ConnectionPool {
  readonly cert: string | undefined;
  readonly #connection: Connection;
  /** Undefined for plain HTTP. */
  readonly #secureContext: SecureContext | undefined;
  readonly #idle: HttpConnection[] = [];
  #retired = false;

  constructor(connection: Connection, { cert, key }: Credentials) {
    this.cert = cert;
    this.#connection = connection;
    if (new URL(connection.server).protocol !== "https:") return;
    const ca = connection.ca ?? (connection.insecureSkipTlsVerify ? [] : systemRoots(process.env));
    try {
      // kubectl trusts any certificate that it is given, where OpenSSL by default wants a self-signed root.
      this.#secureContext = createSecureContext({ ca, cert, key, allowPartialTrustChain: true });
    } catch (cause) {
      const message = `the client certificate and key for ${connection.server} cannot be used: ${messageOf(cause)}`;
      throw new LastritesError("InvalidCredentials", message, { cause });
    }
  }

  open(): Promise<HttpConnection> {
    return openHttpConnection(this.#connection, this.#secureContext);
  }

  /** Prefers the connection used last, so that a quiet client keeps one open and lets the others time out. */
  async take(): Promise<HttpConnection> {
    return this.#idle.pop() ?? this.open();
  }

  giveBack(connection: HttpConnection): void {
    if (this.#retired) connection.close();
    else this.#idle.push(connection);
  }

  /** Closes the idle connections now, and the others as their requests end. */
  retire(): void {
    this.#retired = true;
    for (const connection of this.#idle.splice(0)) connection.close();
  }
}
