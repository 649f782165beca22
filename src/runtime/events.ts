import type { Client } from "../kube/client.ts";
import { messageOf } from "../model/errors.ts";
import { describe, refOf, type KubeObject } from "../model/object.ts";
import type { Logger } from "./logger.ts";

export interface EventNote {
  /** Default: `Normal`. */
  type?: "Normal" | "Warning";
  /** One word in UpperCamelCase. */
  reason: string;
  message: string;
}

/** Scheduled Events are rate-limited to this burst and then one per tick, and each waits a tick in case it is cancelled. */
const BURST = 20;
const TICK_MS = 500;
const MAX_MESSAGE = 1024;

/** Writes Kubernetes Events. A failure is logged and never thrown: a terminating namespace refuses every Event. */
export class Recorder {
  readonly #client: Client;
  readonly #logger: Logger;
  readonly #component: string;
  readonly #pending = new Map<string, { object: KubeObject; note: EventNote; since: number }>();
  #tokens = BURST;
  #timer: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(client: Client, logger: Logger, component: string) {
    this.#client = client;
    this.#logger = logger;
    this.#component = component;
  }

  /** Writes the Event now. Resolves to whether it was stored. */
  async record(object: KubeObject, { type = "Normal", reason, message }: EventNote): Promise<boolean> {
    const now = new Date().toISOString();
    const event = {
      apiVersion: "v1",
      kind: "Event",
      metadata: {
        generateName: `${this.#component.toLowerCase().replace(/[^a-z0-9]+/g, "-")}-`,
        namespace: object.metadata.namespace ?? "default",
      },
      involvedObject: refOf(object),
      source: { component: this.#component },
      reportingComponent: this.#component,
      type,
      reason,
      message: message.slice(0, MAX_MESSAGE).toWellFormed(),
      count: 1,
      firstTimestamp: now,
      lastTimestamp: now,
    };
    try {
      await this.#client.create(event, { metadataOnly: true });
      return true;
    } catch (error) {
      this.#logger.debug({ object: describe(object), reason, error: messageOf(error) }, "could not write an Event");
      return false;
    }
  }

  /** Writes the Event in a moment, at a bounded rate. Until then, a later Event with the same `id` replaces it. */
  schedule(id: string, object: KubeObject, note: EventNote): void {
    if (this.#stopped) return;
    this.#pending.set(id, { object, note, since: this.#pending.get(id)?.since ?? performance.now() });
    this.#timer ??= setInterval(() => this.#tick(), TICK_MS).unref();
  }

  cancel(id: string): void {
    this.#pending.delete(id);
  }

  stop(): void {
    this.#stopped = true;
    clearInterval(this.#timer);
  }

  #tick(): void {
    this.#tokens = Math.min(BURST, this.#tokens + 1);
    for (const [id, { object, note, since }] of this.#pending) {
      if (this.#tokens === 0 || performance.now() - since < TICK_MS) break;
      this.#tokens--;
      this.#pending.delete(id);
      void this.record(object, note);
    }
    if (this.#pending.size > 0 || this.#tokens < BURST) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}
