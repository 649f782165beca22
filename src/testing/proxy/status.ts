import { type ServerResponse, STATUS_CODES } from "node:http";

/** The reply that `FaultProxy.fail` sends. */
export interface FailureReply {
  status: number;
  /** Seconds, for the `Retry-After` header. */
  retryAfter?: number;
  /** Default: the reason that Kubernetes gives with this status. */
  reason?: string;
  message?: string;
}

/** For any other status, Kubernetes' reason is the HTTP phrase without its spaces. */
const reasons: Record<number, string> = { 410: "Expired", 422: "Invalid", 500: "InternalError", 504: "Timeout" };

/** Answers with a `Status`, as the API server would. */
export function sendFailure(response: ServerResponse, failure: FailureReply): void {
  const { status: code, retryAfter, message = "injected by the fault proxy" } = failure;
  const reason = failure.reason ?? reasons[code] ?? STATUS_CODES[code]?.replaceAll(" ", "");
  const details = retryAfter === undefined ? undefined : { retryAfterSeconds: retryAfter };
  if (details) response.setHeader("retry-after", String(retryAfter));
  response.writeHead(code, { "content-type": "application/json" });
  response.end(JSON.stringify({ kind: "Status", apiVersion: "v1", status: "Failure", code, reason, message, details }));
}
