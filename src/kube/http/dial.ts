import { once } from "node:events";
import net from "node:net";
import tls from "node:tls";
import type { Connection } from "../connection.ts";
import { tunnel, type Address } from "./tunnel.ts";

const DIAL_TIMEOUT_MS = 30_000;
const TCP_KEEP_ALIVE_MS = 30_000;
const DEFAULT_PORTS: Record<string, number> = { "http:": 80, "https:": 443, "socks5:": 1080, "socks5h:": 1080 };

export interface Security {
  /** Undefined for plain HTTP. */
  secureContext?: tls.SecureContext;
  /** The last TLS session with the API server. To resume it saves both sides the certificates. */
  sessions: { last?: Buffer };
}

/** Opens a socket to the API server, through its proxy if it has one. `signal` ends the attempt at any stage. */
export async function dial(
  connection: Connection,
  { secureContext, sessions }: Security,
  signal: AbortSignal,
): Promise<net.Socket> {
  signal.throwIfAborted();
  const server = addressOf(new URL(connection.server));
  const proxy = connection.proxyUrl ? new URL(connection.proxyUrl) : undefined;
  let socket = net.connect({
    ...(proxy ? addressOf(proxy) : server),
    noDelay: true,
    keepAlive: true,
    keepAliveInitialDelay: TCP_KEEP_ALIVE_MS,
  });
  // Between two stages nobody else listens, and an error without a listener ends the process.
  socket.on("error", () => {});
  // As in kubectl, an https proxy is checked with the cluster's TLS settings.
  const secure = async ({ host }: Address, resumed: Security["sessions"]) => {
    const name = connection.tlsServerName || host;
    socket = tls.connect({
      secureContext,
      rejectUnauthorized: !connection.insecureSkipTlsVerify,
      socket,
      host,
      servername: net.isIP(name) ? undefined : name,
      checkServerIdentity: (_, certificate) => tls.checkServerIdentity(name, certificate),
      ALPNProtocols: ["http/1.1"],
      session: resumed.last,
    });
    socket.on("session", (session: Buffer) => (resumed.last = session));
    socket.on("error", () => {});
    await once(socket, "secureConnect", { signal });
  };

  const timer = setTimeout(
    () => socket.destroy(new Error(`no connection within ${DIAL_TIMEOUT_MS / 1000}s`)),
    DIAL_TIMEOUT_MS,
  );
  try {
    await once(socket, "connect", { signal });
    if (proxy?.protocol === "https:") await secure(addressOf(proxy), {});
    if (proxy) await tunnel(socket, proxy, server, signal);
    if (secureContext) await secure(server, sessions);
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

export function addressOf(url: URL): Address {
  return { host: url.hostname.replace(/^\[|\]$/g, ""), port: Number(url.port || DEFAULT_PORTS[url.protocol]) };
}
