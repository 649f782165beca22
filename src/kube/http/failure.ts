import { LastritesError, messageOf } from "../../model/errors.ts";
import type { Connection } from "../connection.ts";

const CLOSED = "the connection was closed before the reply was complete";
const NOT_TLS = "it does not speak TLS; check the port, and http:// against https://";
const UNTRUSTED = "its certificate is not signed by an authority that we trust; check certificate-authority";
const PROXY_LOGIN = "the proxy wants a valid user name and password";

const CAUSES: Record<string, string> = {
  ECONNREFUSED: "connection refused",
  ECONNRESET: "the connection was reset",
  EPIPE: CLOSED,
  UND_ERR_SOCKET: CLOSED,
  UND_ERR_RES_CONTENT_LENGTH_MISMATCH: CLOSED,
  ENOTFOUND: "no such host",
  EAI_AGAIN: "the host name could not be looked up",
  ETIMEDOUT: "the connection timed out",
  UND_ERR_CONNECT_TIMEOUT: "the connection timed out",
  UND_ERR_SOCKS5_AUTH_REJECTED: PROXY_LOGIN,
  UND_ERR_SOCKS5_AUTH_FAILED: PROXY_LOGIN,
  EHOSTUNREACH: "no route to the host",
  ENETUNREACH: "no route to the network",
  ERR_SSL_WRONG_VERSION_NUMBER: NOT_TLS,
  ERR_SSL_PACKET_LENGTH_TOO_LONG: NOT_TLS,
  CERT_HAS_EXPIRED: "its certificate has expired",
  CERT_NOT_YET_VALID: "its certificate is not valid yet; check this machine's clock",
  ERR_TLS_CERT_ALTNAME_INVALID: "its certificate is for another name; check the address, or set tls-server-name",
  CERT_SIGNATURE_FAILURE: UNTRUSTED,
  DEPTH_ZERO_SELF_SIGNED_CERT: UNTRUSTED,
  SELF_SIGNED_CERT_IN_CHAIN: UNTRUSTED,
  UNABLE_TO_GET_ISSUER_CERT: UNTRUSTED,
  UNABLE_TO_GET_ISSUER_CERT_LOCALLY: UNTRUSTED,
  UNABLE_TO_VERIFY_LEAF_SIGNATURE: UNTRUSTED,
};

function codeOf(error: unknown): string {
  return error instanceof Error && "code" in error ? String(error.code) : "";
}

export function isReset(error: unknown): boolean {
  return ["ECONNRESET", "EPIPE", "UND_ERR_SOCKET"].includes(codeOf(error));
}

function reasonOf(error: unknown): string {
  // undici's proxy agent wraps some errors, and gives a proxy's HTTP status only in a message.
  if (codeOf(error).startsWith("UND_ERR_PRX_")) return reasonOf((error as Error).cause);
  const status = /^Proxy response \((\d+)\)/.exec(messageOf(error))?.[1];
  if (status) return `${status === "407" ? PROXY_LOGIN : "the proxy refused to connect"} (HTTP ${status})`;
  return CAUSES[codeOf(error)] ?? messageOf(error);
}

export function unreachable({ server, proxyUrl }: Connection, cause: unknown): LastritesError {
  // Only hosts are shown, since a URL can hold a password.
  const { protocol, host } = new URL(server);
  const route = proxyUrl ? ` through the proxy ${new URL(proxyUrl).host}` : "";
  return new LastritesError(
    "Unreachable",
    `cannot reach the API server ${protocol}//${host}${route}: ${reasonOf(cause)}`,
    {
      cause,
    },
  );
}
