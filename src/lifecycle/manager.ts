import type { Client } from "../kube/client.ts";
import { hasCode, LastritesError } from "../model/errors.ts";
import type { Kind } from "../model/object.ts";
import type { LeaderElectionOptions } from "../runtime/leader.ts";
import { stderrLogger, type Logger } from "../runtime/logger.ts";
import type { Observer } from "../runtime/observer.ts";
import { Runtime } from "../runtime/runtime.ts";
import { connect } from "./connect.ts";
import { RunningController, type Controller, type ControllerOptions } from "./controller/index.ts";
import { mirror } from "./mirror/index.ts";
import type { Mirroring, MirrorOptions } from "./mirror/options.ts";
import { enforce } from "./rules/enforce.ts";
import type { Enforcement, EnforceOptions, RuleDefinition } from "./rules/enforcement.ts";

export interface ManagerOptions {
  /** Names the Lease, the Events and the children's labels, so keep it from one release to the next. */
  name: string;
  /** Default: `connect()`, with `name` as the field manager. The default client is closed when `run` ends. */
  client?: Client;
  /** Default: lines of JSON on standard error. A pino logger fits. */
  logger?: Logger;
  /** Work only while holding a Lease. Default: off, which is right only if two copies never run at once. */
  leaderElection?: boolean | LeaderElectionOptions;
  observer?: Observer;
}

/** Runs controllers on shared caches, and stops them together. */
export class Manager {
  readonly client: Client;
  readonly logger: Logger;
  /** @internal */
  readonly runtime: Runtime;
  readonly #ownsClient: boolean;
  readonly #controllers = new Map<string, { ready: boolean }>();

  constructor({ name, client, logger = stderrLogger, leaderElection, observer }: ManagerOptions) {
    if (!name) throw new LastritesError("InvalidOptions", "a manager needs a name");
    this.client = client ?? connect({}, { fieldManager: name });
    this.logger = logger;
    this.#ownsClient = !client;
    const election = leaderElection === true ? {} : leaderElection || undefined;
    this.runtime = new Runtime({ name, client: this.client, logger, leaderElection: election, observer });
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
    const name = options.name ?? kind.kind.toLowerCase();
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
    const interrupted = new AbortController();
    const stop = () => interrupted.abort();
    const names = signal ? [] : ["SIGINT", "SIGTERM"];
    for (const name of names) process.once(name, stop);
    let alreadyRunning = false;
    try {
      await this.runtime.run(signal ?? interrupted.signal);
    } catch (error) {
      alreadyRunning = hasCode(error, "AlreadyStarted");
      throw error;
    } finally {
      for (const name of names) process.off(name, stop);
      if (this.#ownsClient && !alreadyRunning) await this.client.close();
    }
  }
}
