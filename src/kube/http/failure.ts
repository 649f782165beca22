import { LastritesError, messageOf } from "../../model/errors.ts";
import type { Connection } from "../connection.ts";

const CLOSED = "the connection was closed before the reply was complete";
const NOT_TLS = "it does not speak TLS; check the port, and http:// against https://";
const UNTRUSTED = "its certificate is not signed by an authority that we trust; check certificate-authority";

const CAUSES: Record<string, string> = {
  ECONNREFUSED: "connection refused",
  ECONNRESET: "the connection was reset",
  EPIPE: CLOSED,
  UND_ERR_SOCKET: CLOSED,
  UND_ERR_RES_CONTENT_LENGTH_MISMATCH: CLOSED,
  ENOTFOUND: "no such host",
  EAI_AGAIN: "the host name could not be looked up",
  ETIMEDOUT: "the connection timed out",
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
  UNABLE_TO_GET_ISSUER_CERT_LOCALLY: UNTRUSTED,
  UNABLE_TO_VERIFY_LEAF_SIGNATURE: UNTRUSTED,
};

function codeOf(error: unknown): string {
  return error instanceof Error && "code" in error ? String(error.code) : "";
}

export function isReset(error: unknown): boolean {
  return ["ECONNRESET", "EPIPE", "UND_ERR_SOCKET"].includes(codeOf(error));
}

export function unreachable({ server, proxyUrl }: Connection, cause: unknown): LastritesError {
  // Hosts only: a URL can hold a password.
  const { protocol, host } = new URL(server);
  const route = proxyUrl ? ` through the proxy ${new URL(proxyUrl).host}` : "";
  const reason = CAUSES[codeOf(cause)] ?? messageOf(cause);
  return new LastritesError("Unreachable", `cannot reach the API server ${protocol}//${host}${route}: ${reason}`, {
    cause,
  });
}
