import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import type { Client } from "../kube/client.ts";
import { hasStatus } from "../kube/errors.ts";
import { LastritesError, messageOf } from "../model/errors.ts";
import { defineKind, type Stored } from "../model/object.ts";
import type { Logger } from "./logger.ts";
import { pause, withDeadline } from "./time.ts";

export interface LeaderElectionOptions {
  /** The Lease's name. Default: the manager's. */
  name?: string;
  /** Default: the client's, which in a Pod is the Pod's own. */
  namespace?: string;
  /** How long others wait for a silent leader. Default: 15. The leader stops writing after two thirds of it. */
  leaseSeconds?: number;
}

interface Lease {
  spec?: { holderIdentity?: string; leaseDurationSeconds?: number; leaseTransitions?: number };
}

const LEASE = defineKind<Lease>("coordination.k8s.io/v1", "Lease");

/** Holds a Lease. Clocks of different machines are never compared: a Lease expires by staying unchanged. */
export class Leadership {
  readonly #client: Client;
  readonly #logger: Logger;
  readonly #ref: typeof LEASE & { namespace: string; name: string };
  readonly #seconds: number;
  readonly #identity = `${hostname()}_${randomUUID()}`;
  #seen: { lease: Stored<Lease>; at: number } | undefined;
  #validUntil = 0;

  /** Needs a client of its own: the writes of the shared client are blocked by `check`, and queue behind bulk work. */
  constructor(client: Client, logger: Logger, options: LeaderElectionOptions & { name: string }) {
    this.#client = client;
    this.#logger = logger;
    this.#ref = { ...LEASE, namespace: options.namespace ?? client.namespace, name: options.name };
    this.#seconds = options.leaseSeconds ?? 15;
  }

  /** Throws unless we lead right now. A process that was paused finds out here, before its timers fire. */
  check(): void {
    if (performance.now() >= this.#validUntil) throw this.#lost();
  }

  /** Resolves when we lead, or the signal aborts. */
  async acquire(signal: AbortSignal): Promise<void> {
    this.#logger.info({ lease: `${this.#ref.namespace}/${this.#ref.name}` }, "waiting for the Lease");
    while (!signal.aborted && !(await this.#attempt(signal))) await pause(this.#retryMs, signal);
  }

  /** Renews until the signal aborts. Rejects once we no longer lead. */
  async hold(signal: AbortSignal): Promise<void> {
    for (await pause(this.#retryMs, signal); !signal.aborted; await pause(this.#retryMs, signal)) {
      this.check();
      await this.#attempt(signal);
      if (!signal.aborted) this.check();
    }
  }

  /** Lets the next leader start at once. Call it only when all work has stopped. */
  async release(): Promise<void> {
    this.#validUntil = 0;
    if (!this.#isOurs(this.#seen?.lease)) return;
    const json = [
      { op: "test", path: "/spec/holderIdentity", value: this.#identity },
      { op: "replace", path: "/spec/holderIdentity", value: "" },
    ];
    await this.#client
      .patch(this.#ref, { json }, { signal: AbortSignal.timeout(this.#retryMs) })
      .catch((error: unknown) => this.#logger.warn({ error: messageOf(error) }, "could not hand over the Lease"));
  }

  get #retryMs(): number {
    return (this.#seconds * 2000) / 15;
  }

  async #attempt(parent: AbortSignal): Promise<boolean> {
    const start = performance.now();
    try {
      const slow = () => new LastritesError("Timeout", "the server did not answer in time");
      const lease = await withDeadline(parent, this.#retryMs * 2, slow, (signal) => this.#claim(signal));
      if (lease) this.#seen = { lease, at: start };
      this.#validUntil = lease ? start + (this.#seconds * 2000) / 3 : 0;
      return lease !== undefined;
    } catch (error) {
      // The write may have been stored all the same, so the next attempt reads first.
      if (this.#isOurs(this.#seen?.lease)) this.#seen = undefined;
      if (!parent.aborted && !hasStatus(error, 409))
        this.#logger.warn({ error: messageOf(error) }, "cannot write the Lease");
      return false;
    }
  }

  async #claim(signal: AbortSignal): Promise<Stored<Lease> | undefined> {
    const lease = this.#isOurs(this.#seen?.lease) ? this.#seen?.lease : await this.#client.get(this.#ref, { signal });
    const now = new Date().toISOString().replace("Z", "000Z");
    const spec = { holderIdentity: this.#identity, leaseDurationSeconds: this.#seconds, renewTime: now };
    if (!lease) {
      const { namespace, name } = this.#ref;
      return this.#client.create(
        { ...LEASE, metadata: { namespace, name }, spec: { ...spec, acquireTime: now } },
        { signal },
      );
    }
    const { resourceVersion } = lease.metadata;
    if (resourceVersion !== this.#seen?.lease.metadata.resourceVersion) this.#seen = { lease, at: performance.now() };
    const { holderIdentity, leaseDurationSeconds = this.#seconds, leaseTransitions = 0 } = lease.spec ?? {};
    const ours = this.#isOurs(lease);
    if (!ours && holderIdentity && performance.now() - this.#seen.at < leaseDurationSeconds * 1000) return undefined;
    const takeover = ours ? {} : { acquireTime: now, leaseTransitions: leaseTransitions + 1 };
    return this.#client.patch(
      this.#ref,
      { merge: { metadata: { resourceVersion }, spec: { ...spec, ...takeover } } },
      { signal },
    );
  }

  #isOurs(lease: Stored<Lease> | undefined): boolean {
    return lease?.spec?.holderIdentity === this.#identity;
  }

  #lost(): LastritesError {
    return new LastritesError(
      "LeadershipLost",
      `stopped: the Lease ${this.#ref.namespace}/${this.#ref.name} could not be renewed in time`,
    );
  }
}
