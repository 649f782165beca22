/* oxlint-disable-next-line typescript/triple-slash-reference -- an ambient module cannot be imported */
/// <reference path="./undici.d.ts" />
import { once } from "node:events";
import { connect as connectTcp, isIP, type Socket } from "node:net";
import { checkServerIdentity, type PeerCertificate, type SecureContext } from "node:tls";
import type { Dispatcher } from "undici";
import buildConnector from "undici/lib/core/connect.js";
import { Socks5Client } from "undici/lib/core/socks5-client.js";
import Client from "undici/lib/dispatcher/client.js";
import type { Connection } from "../connection.ts";
import { addressOf } from "../url.ts";

const CONNECT_TIMEOUT_MS = 30_000;
const TCP_KEEP_ALIVE_MS = 30_000;
/** Nobody sees this error. It has no stack trace, because Node would format one for each socket that it closes. */
const CLOSED = Object.assign(new Error("closed"), { stack: undefined });

const CLIENT_OPTIONS = {
  // Below the minute after which common load balancers forget a quiet connection.
  keepAliveTimeout: 30_000,
  headersTimeout: 0,
  bodyTimeout: 0,
  // Admission warnings travel as headers, and can pass Node's 16 KB.
  maxHeaderSize: 1024 * 1024,
};

/** One HTTP/1.1 connection to the API server, for one request at a time. It connects, and reconnects, on demand. */
export interface HttpConnection {
  dispatcher: Dispatcher;
  close(): void;
}

interface Login {
  username: string;
  password: string;
}

/** `secureContext` is undefined for plain HTTP. */
export async function openHttpConnection(
  connection: Connection,
  secureContext?: SecureContext,
): Promise<HttpConnection> {
  // undici cannot stop a handshake that is under way, and its socket would keep the process alive.
  let socket: Socket | undefined;
  const dispatcher = await createDispatcher(connection, secureContext, (opened) => (socket = opened as Socket));
  return {
    dispatcher,
    close() {
      dispatcher.destroy(CLOSED, () => {});
      socket?.destroy(CLOSED);
    },
  };
}

async function createDispatcher(
  connection: Connection,
  secureContext: SecureContext | undefined,
  onSocket: (socket: unknown) => void,
): Promise<Dispatcher> {
  const server = new URL(connection.server);
  const toServer = socketOptions(connection, server, secureContext);
  const connect = buildConnector(toServer);
  const clientWith = (connector: typeof connect) =>
    new Client(server.origin, { ...CLIENT_OPTIONS, connect: connector });
  if (!connection.proxyUrl) return clientWith((options, done) => onSocket(connect(options, done)));

  const proxy = new URL(connection.proxyUrl);
  const login = { username: decodeURIComponent(proxy.username), password: decodeURIComponent(proxy.password) };
  if (proxy.protocol.startsWith("socks5")) {
    return clientWith((options, done) => {
      const socket = connectTcp({ ...addressOf(proxy), noDelay: true }).setKeepAlive(true, TCP_KEEP_ALIVE_MS);
      onSocket(socket);
      socksHandshake(socket, login, server).then(
        () => (secureContext ? connect({ ...options, httpSocket: socket }, done) : done(null, socket)),
        (error: Error) => done(error, null),
      );
    });
  }
  const { ProxyAgent } = await import("undici");
  // As in kubectl, an https proxy is checked with the cluster's TLS settings.
  const connectProxy = buildConnector(socketOptions(connection, proxy, secureContext));
  return new ProxyAgent({
    ...CLIENT_OPTIONS,
    uri: proxy.origin,
    token: login.username
      ? `Basic ${Buffer.from(`${login.username}:${login.password}`).toString("base64")}`
      : undefined,
    connections: 1,
    requestTls: toServer,
    // The agent would send a proxy's IP address as the TLS server name, which Node refuses.
    clientFactory: (origin) =>
      new Client(origin, {
        headersTimeout: CONNECT_TIMEOUT_MS,
        connect: (options, done) => onSocket(connectProxy({ ...options, servername: undefined }, done)),
      }),
  });
}

function socketOptions({ tlsServerName, insecureSkipTlsVerify }: Connection, peer: URL, secureContext?: SecureContext) {
  const name = tlsServerName || addressOf(peer).host;
  return {
    secureContext,
    rejectUnauthorized: !insecureSkipTlsVerify,
    servername: isIP(name) ? undefined : name,
    checkServerIdentity: (_: string, certificate: PeerCertificate) => checkServerIdentity(name, certificate),
    timeout: CONNECT_TIMEOUT_MS,
    keepAliveInitialDelay: TCP_KEEP_ALIVE_MS,
  };
}

/**
 * Uses undici's SOCKS5 client without its agent, which prints a warning in every process and sends a server's IP
 * address as the TLS server name. The proxy resolves the server's name, as it does for kubectl.
 */
async function socksHandshake(socket: Socket, login: Login, server: URL): Promise<void> {
  const socks = new Socks5Client(socket, login);
  const { host, port } = addressOf(server);
  socks.once("authenticated", () => socks.connect(host, port));
  socks.once("close", () => socks.emit("error", new Error("the proxy closed the connection")));
  // An error without a listener would end the process, and after the handshake only undici needs to hear of one.
  socks.on("error", () => {});
  const timer = setTimeout(() => socket.destroy(new Error("the proxy did not answer")), CONNECT_TIMEOUT_MS);
  socks.handshake();
  await once(socks, "connected").finally(() => clearTimeout(timer));
}
