import { sha256 } from "../../model/digest.ts";
import { InvalidArgumentError } from "commander";
import { formatSelector, type LabelSelector } from "../../model/selector.ts";
import { parseAddress as readAddress, type Address } from "../../runtime/endpoints.ts";

const LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";

/** `host:port`, `[::1]:port` or `:port`. */
export function parseAddress(text: string): Address {
  const address = readAddress(text);
  if (address) return address;
  throw new InvalidArgumentError("Give host:port, such as 127.0.0.1:8080, or :8080 for every interface.");
}

export function parseLeaseSeconds(text: string): number {
  const seconds = Number(/^(\d+)s?$/.exec(text)?.[1]);
  if (!(seconds >= 2 && seconds <= 3600)) throw new InvalidArgumentError("Give whole seconds, from 2 to 3600.");
  return seconds;
}

export function parseLeaseName(text: string): string {
  if (text.length <= 253 && new RegExp(`^${LABEL}(\\.${LABEL})*$`).test(text)) return text;
  throw new InvalidArgumentError("Give lower-case letters, digits, dashes and dots.");
}

/** One Lease for each selector, however its terms are spaced or ordered. */
export function leaseNameOf({ matchExpressions = [] }: LabelSelector): string {
  const terms = new Set(matchExpressions.map((term) => formatSelector({ matchExpressions: [term] })));
  if (terms.size === 0) return "lastrites";
  return `lastrites-${sha256([...terms].toSorted().join()).slice(0, 10)}`;
}
