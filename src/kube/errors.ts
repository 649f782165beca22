import { LastritesError } from "../model/errors.ts";
import { isRecord } from "../model/object.ts";

export interface ApiStatus {
  code?: number;
  reason?: string;
  message?: string;
  details?: { kind?: string; name?: string; causes?: { reason?: string; message?: string; field?: string }[] };
}

const REASONS: Record<number, string> = { 401: "Unauthorized", 403: "Forbidden", 404: "NotFound", 410: "Expired" };

/** The API server's refusal. `code` is Kubernetes' reason, such as `Forbidden`, and `status` is HTTP's. */
export class ApiError extends LastritesError {
  override name = "ApiError";
  readonly status: number;
  readonly details: NonNullable<ApiStatus["details"]>;

  constructor(status: number, { reason, message, details }: ApiStatus) {
    super(reason || REASONS[status] || "ServerError", message || `the server answered ${status}`);
    this.status = status;
    this.details = details ?? {};
  }
}

/** Proxies, and API groups that are down, answer in plain text. */
export function errorFromResponse(status: number, text: string): ApiError {
  try {
    const body: unknown = JSON.parse(text);
    if (isRecord(body) && body.kind === "Status") return new ApiError(status, body);
  } catch {
    // Not a Status: the text below is the best there is.
  }
  return new ApiError(status, { message: `the server answered ${status}: ${text.trim().slice(0, 200)}` });
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/**
 * Whether the server says that this object does not exist. A 404 can also name the namespace, when that was
 * forced away with the object still in it, or nothing, when the kind is not served: neither proves anything.
 */
export function isGone(error: unknown, object: { kind: string; name: string }): boolean {
  if (!hasStatus(error, 404) || error.details.name !== object.name) return false;
  return error.details.kind !== "namespaces" || object.kind === "Namespace";
}
