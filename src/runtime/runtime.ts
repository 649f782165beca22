import { setMaxListeners } from "node:events";
import { Client } from "../kube/client.ts";
import { hasCode, LastritesError } from "../model/errors.ts";
import { Recorder } from "./events.ts";
import { Informers } from "./informer.ts";
import { Leadership, type LeaderElectionOptions } from "./leader.ts";
import type { Logger } from "./logger.ts";
import type { Observer } from "./observer.ts";
import { aborted } from "./time.ts";

interface RuntimeOptions {
  name: string;
  client: Client;
  logger: Logger;
  leaderElection?: LeaderElectionOptions;
  observer?: Observer;
}

/** The client, caches and Event recorder for one cluster, shared by all controllers. */
export interface Cluster {
  client: Client;
  informers: Informers;
  events: Recorder;
}

/** Runs until its signal aborts, then closes its subscriptions. A rejection stops the whole runtime. */
type Task = (signal: AbortSignal) => Promise<void>;

/** Runs tasks while this process leads, and stops them together. */
export class Runtime {
  readonly name: string;
  readonly logger: Logger;
  readonly observer: Observer | undefined;
  /** The cluster of the manager's own client. */
  readonly home: Cluster;
  readonly #clusters = new WeakMap<Client, Cluster>();
  readonly #election: LeaderElectionOptions | undefined;
  #leadership: Leadership | undefined;
  readonly #waiting: Task[] = [];
  /** Set when this process starts to lead. */
  #term: { stop: AbortController; running: Set<Promise<void>>; failure?: unknown } | undefined;

  constructor({ name, client, logger, leaderElection, observer }: RuntimeOptions) {
    this.name = name;
    this.logger = logger;
    this.observer = observer;
    this.#election = leaderElection;
    this.home = this.cluster(client);
  }

  get leading(): boolean {
    return this.#term?.stop.signal.aborted === false;
  }

  /** The shared caches of the cluster that this client talks to. The client's writes fail once leadership is lost. */
  cluster(client: Client): Cluster {
    const known = this.#clusters.get(client);
    if (known) return known;
    client.hooks.beforeSend = (method) => {
      if (method !== "GET" && this.#term) this.#leadership?.check();
    };
    client.hooks.onResponse = (method, status) => this.observer?.requested?.(client.server, method, status);
    const cluster = {
      client,
      informers: new Informers(client, this.logger),
      events: new Recorder(client, this.logger, this.name),
    };
    this.#clusters.set(client, cluster);
    return cluster;
  }

  /** Starts the task now if we lead, else when we do. */
  add(task: Task): void {
    const term = this.#term;
    if (!term) return void this.#waiting.push(task);
    if (term.stop.signal.aborted) return;
    const running = task(term.stop.signal)
      .catch((error: unknown) => this.#fail(error))
      .finally(() => term.running.delete(running));
    term.running.add(running);
  }

  /** Call it once. Resolves when the signal has aborted and all work has stopped. Rejects with `LeadershipLost`, or a task's error. */
  async run(signal: AbortSignal): Promise<void> {
    if (!this.#election) return this.#lead(signal);
    const client = new Client(this.home.client.connection, { fieldManager: this.home.client.fieldManager });
    const leadership = new Leadership(client, this.logger, {
      ...this.#election,
      name: this.#election.name ?? this.name,
    });
    const renewing = new AbortController();
    this.#leadership = leadership;
    await leadership.acquire(signal);
    // The Lease is renewed until the last task has stopped, not just until the tasks are told to stop.
    const holding = leadership.hold(renewing.signal).catch((error: unknown) => this.#fail(error));
    try {
      await this.#lead(signal);
    } finally {
      renewing.abort();
      await holding;
      if (!hasCode(this.#term?.failure, "LeadershipLost")) await leadership.release();
      await client.close();
    }
  }

  async #lead(signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    const stop = new AbortController();
    setMaxListeners(0, stop.signal);
    this.#term = { stop, running: new Set() };
    this.logger.info({ manager: this.name }, "started");
    this.observer?.leading?.(true);
    // With nothing to watch yet, no socket would keep the process alive.
    const alive = setInterval(() => {}, 2 ** 30);
    for (const task of this.#waiting.splice(0)) this.add(task);
    await Promise.race([aborted(signal), aborted(stop.signal)]);
    stop.abort(new LastritesError("Stopped", "the manager is stopping"));
    await Promise.all(this.#term.running);
    clearInterval(alive);
    this.home.events.stop();
    this.observer?.leading?.(false);
    if (this.#term.failure !== undefined) throw this.#term.failure;
    this.logger.info({ manager: this.name }, "stopped");
  }

  #fail(error: unknown): void {
    if (!this.#term || this.#term.stop.signal.aborted) return;
    this.#term.failure = error;
    this.#term.stop.abort(error);
  }
}
