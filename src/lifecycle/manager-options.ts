import type { Client } from "../kube/client.ts";
import { isRecord } from "../model/object.ts";
import { between, callback, expecting, flag, options, required, text, type Check } from "../model/options.ts";
import { parseAddress } from "../runtime/endpoints.ts";
import type { LeaderElectionOptions } from "../runtime/leader.ts";
import type { Logger } from "../runtime/logger.ts";
import type { Observer } from "../runtime/observer.ts";
import { connectedClient } from "./connect.ts";

export interface ManagerOptions {
  /** Names the Lease, the Events and the children's labels, so keep it from one release to the next. */
  name: string;
  /** Default: `connect()`, with `name` as the field manager. The default client is closed when `run` ends. */
  client?: Client;
  /** Default: lines of JSON on standard error. A pino logger fits. */
  logger?: Logger;
  /** Work only while holding a Lease. Default: off, which is right only if two copies never run at once. */
  leaderElection?: boolean | LeaderElectionOptions;
  /** Health probes and Prometheus metrics over HTTP, served while `run` lasts. Default: none. */
  endpoints?: EndpointOptions;
  /** For metrics in another system. */
  observer?: Observer;
}

/** An address is `host:port`, or `:port` for every interface. The two addresses may be equal. */
export interface EndpointOptions {
  /** Where to serve `/healthz` and `/readyz`. */
  health?: string;
  /** Where to serve `/metrics`. */
  metrics?: string;
  /** Your own readiness check: return the reason why this process is not ready, or nothing. */
  whyNotReady?: () => string | undefined | Promise<string | undefined>;
  /** Your own metrics in Prometheus' text format, which are added to `/metrics`. */
  moreMetrics?: () => string | Promise<string>;
}

const address = expecting('an address such as ":8080" or "127.0.0.1:8080"', (value) => {
  return typeof value === "string" && parseAddress(value) !== undefined;
});
const election = options<LeaderElectionOptions>({ name: text, namespace: text, leaseSeconds: between(1) });
const leaderElection: Check = (value, path) => (isRecord(value) ? election : flag)(value, path);
const logger = expecting("an object with the methods debug, info, warn and error", (value) => {
  return ["debug", "info", "warn", "error"].every(
    (level) => typeof (value as Record<string, unknown>)[level] === "function",
  );
});

export const MANAGER_OPTIONS = options<ManagerOptions>({
  name: required(text),
  client: connectedClient,
  logger,
  leaderElection,
  endpoints: options<EndpointOptions>({
    health: address,
    metrics: address,
    whyNotReady: callback,
    moreMetrics: callback,
  }),
  observer: options<Observer>(
    { queued: callback, started: callback, finished: callback, requested: callback, leading: callback },
    { shared: true },
  ),
});
