import type { Client } from "../kube/client.ts";
import { LastritesError } from "../model/errors.ts";
import type { Kind } from "../model/object.ts";
import { abortSignal, checkArgument } from "../model/options.ts";
import { parseAddress, serveEndpoints } from "../runtime/endpoints.ts";
import { stderrLogger, type Logger } from "../runtime/logger.ts";
import { combineObservers, type Observer } from "../runtime/observer.ts";
import { Runtime } from "../runtime/runtime.ts";
import { connect } from "./connect.ts";
import { checkController, RunningController, type Controller, type ControllerOptions } from "./controller/index.ts";
import { MANAGER_OPTIONS, type EndpointOptions, type ManagerOptions } from "./manager-options.ts";
import { mirror } from "./mirror/index.ts";
import type { Mirroring, MirrorOptions } from "./mirror/options.ts";
import { enforce } from "./rules/enforce.ts";
import type { Enforcement, EnforceOptions, RuleDefinition } from "./rules/enforcement.ts";

/** Runs controllers on shared caches, and stops them together. */
export class Manager {
  readonly client: Client;
  readonly logger: Logger;
  /** @internal */
  readonly runtime: Runtime;
  readonly #ownsClient: boolean;
  readonly #controllers = new Map<string, { ready: boolean }>();
  readonly #endpoints: EndpointOptions | undefined;
  readonly #observers: Observer[];
  /** The name of the Lease, with leader election. */
  readonly #lease: string | undefined;
  #started = false;

  constructor(options: ManagerOptions) {
    checkArgument("new Manager", options, MANAGER_OPTIONS);
    const { name, client, logger = stderrLogger, leaderElection, endpoints, observer } = options;
    this.client = client ?? connect({}, { fieldManager: name });
    this.logger = logger;
    this.#ownsClient = !client;
    this.#endpoints = endpoints;
    this.#observers = observer ? [observer] : [];
    const election = leaderElection === true ? {} : leaderElection || undefined;
    this.#lease = election && (election.name ?? name);
    this.runtime = new Runtime({
      name,
      client: this.client,
      logger,
      leaderElection: election,
      observer: combineObservers(this.#observers),
    });
  }

  /** Whether it is running and, with leader election, holds the Lease. */
  get leading(): boolean {
    return this.runtime.leading;
  }

  /** Whether every controller has listed its kind and those it watches. Only a leader lists. */
  get synced(): boolean {
    return this.leading && [...this.#controllers.values()].every(({ ready }) => ready);
  }

  /**
   * Runs `apply` for each object of a kind, and `cleanup` when it is deleted. The finalizer is stored before the first
   * `apply`, and comes off only after `cleanup` has succeeded. It cannot stop somebody else from taking it off.
   */
  control<T, Index extends string = never>(
    kind: Kind<T>,
    options: ControllerOptions<NoInfer<T>, Index>,
  ): Controller<T, Index> {
    const name = checkController(kind, options);
    if (this.#controllers.has(name)) {
      throw new LastritesError("InvalidOptions", `there is already a controller named ${name}: give this one a name`);
    }
    const controller = new RunningController<T, Index>(this.runtime, kind, name, options);
    this.#controllers.set(name, controller);
    return controller;
  }

  /** Enforces what a DeletionRule would, with no CRD installed. */
  enforce(rule: RuleDefinition, options?: EnforceOptions): Enforcement {
    return enforce(this.runtime, rule, options);
  }

  /** Does what a Mirror would, with no CRD installed. A function can shape the copy and name its companions. */
  mirror<S, C = S>(options: MirrorOptions<S, C>): Mirroring {
    return mirror(this.runtime, options);
  }

  /**
   * Resolves once the signal has aborted and all work has stopped. Default: until SIGINT or SIGTERM.
   * Rejects with `LeadershipLost`: exit then.
   */
  async run(signal?: AbortSignal): Promise<void> {
    checkArgument("run", signal, abortSignal, "the argument");
    if (this.#started) throw new LastritesError("AlreadyStarted", "a manager runs only once: make a new one");
    this.#started = true;
    const interrupted = new AbortController();
    const stop = () => interrupted.abort();
    const names = signal ? [] : ["SIGINT", "SIGTERM"];
    for (const name of names) process.once(name, stop);
    let stopServing;
    try {
      stopServing = this.#endpoints && (await this.#serve(this.#endpoints));
      await this.runtime.run(signal ?? interrupted.signal);
    } finally {
      stopServing?.();
      for (const name of names) process.off(name, stop);
      if (this.#ownsClient) await this.client.close();
    }
  }

  async #serve({ health, metrics: metricsAddress, whyNotReady, moreMetrics }: EndpointOptions): Promise<() => void> {
    const metrics = metricsAddress ? new (await import("../runtime/metrics.ts")).Metrics(this.#lease) : undefined;
    if (metrics) this.#observers.push(metrics);
    const endpoints = {
      health: parseAddress(health ?? ""),
      metrics: parseAddress(metricsAddress ?? ""),
      whyNotReady: () => {
        // A standby is ready, or a rolling update would wait for ever for the new copy.
        const standby = this.#lease !== undefined && !this.leading;
        return standby || this.synced ? whyNotReady?.() : "not every kind has been listed yet: see the log";
      },
      scrape: async () => `${await metrics?.scrape()}${(await moreMetrics?.()) ?? ""}`,
    };
    return serveEndpoints(endpoints, this.logger);
  }
}
