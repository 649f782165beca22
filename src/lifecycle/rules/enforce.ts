import { setMaxListeners } from "node:events";
import { isDeepStrictEqual } from "node:util";
import { hasCode, LastritesError, messageOf } from "../../model/errors.ts";
import { groupKind } from "../../model/object.ts";
import { compileRule } from "../../model/rules/rule.ts";
import { Queue } from "../../runtime/queue.ts";
import { Reporter } from "../../runtime/reporter.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { Admission } from "./admission.ts";
import type { Enforcement, EnforceOptions, RuleDefinition, RuleStatus } from "./enforcement.ts";
import { Ledger } from "./ledger.ts";
import { Memory } from "./memory.ts";
import { naming, readinessOf } from "./readiness.ts";
import { checkRights } from "./rights.ts";
import { isAllServed, servedFor, servedKey } from "./served.ts";
import { Session, type Shared } from "./session.ts";
import { hasWithdrawn } from "./withdrawal.ts";

const WORKERS = 16;
/** Failures in a row before a target's trouble is the rule's. */
const PERSISTENT = 3;
/** A watch can outlast the deletion and return of its kind's CRD, and then no event says that the kind is back. */
const UNSERVED_RECHECK_MS = 5000;

/**
 * Enforces a rule for as long as the runtime leads. It guarantees that a target which has the finalizer is let go,
 * and a dependent deleted, only on a consistent read. It cannot hold an object deleted before the finalizer landed.
 * A rule that is wrong shows in its status; one written in code also throws here, where that can be known.
 */
export function enforce(runtime: Runtime, rule: RuleDefinition, options: EnforceOptions = {}): Enforcement {
  return new Enforcer(runtime, rule, options);
}

/** The chores of a rule as a whole. Each runs again whenever something changes, and is retried on its own. */
const CHORES = ["compile", "record", "admission", "rights", "withdraw"] as const;
type Chore = (typeof CHORES)[number];

class Enforcer implements Enforcement {
  readonly #runtime: Runtime;
  readonly #options: EnforceOptions;
  readonly #stop = new AbortController();
  readonly #chores: Queue;
  readonly #shared: Shared;
  readonly #reporter: Reporter<RuleStatus>;
  readonly #memory: Memory;
  #definition: RuleDefinition;
  #session: Session | undefined;
  #admission: Admission | undefined;
  /** For the present session: true for a chore that is done, or why it failed. */
  #progress = new Map<Chore, unknown>();
  #withdrawal: { done: Promise<boolean>; resolve(done: boolean): void } | undefined;
  /** While the rule is as it was when last found ready, a restart asks the server nothing that looks like a write. */
  #trusted: boolean;

  constructor(runtime: Runtime, definition: RuleDefinition, options: EnforceOptions) {
    const { logger, observer, home } = runtime;
    const { name } = definition;
    const { signal } = this.#stop;
    this.#runtime = runtime;
    this.#options = options;
    this.#definition = this.#checked(definition);
    this.#memory = new Memory(options.store);
    this.#trusted = options.store?.previous.ready ?? false;
    setMaxListeners(0, signal);

    this.#reporter = new Reporter(1000, (status) => options.onStatus?.(status));
    this.#reporter.use(() => (signal.aborted ? undefined : this.#status()));
    const changed = () => {
      this.#reporter.changed();
      if (this.#withdrawal) this.#chores.add("withdraw");
      else if (this.#memory.covered.length > 1) this.#chores.add("record");
    };
    const ledger = new Ledger(name, { events: home.events, logger, onChange: changed }, options.store?.previous);
    const queue = new Queue({
      name: `rule/${name}`,
      concurrency: WORKERS,
      observer,
      work: async (key) => {
        const again = await this.#session?.reconcile(key);
        ledger.fail(key, undefined);
        return again;
      },
      onError: (key, error, failures) => {
        if (hasCode(error, "KindChanged")) this.#chores.add("compile");
        if (failures >= PERSISTENT || hasCode(error, "Forbidden"))
          ledger.fail(key, naming(`${definition.target.kind} ${key}`, error));
        if (failures <= PERSISTENT)
          logger.warn({ rule: name, key, error: messageOf(error) }, "holding after a failure; retrying");
      },
    });
    this.#chores = new Queue({
      name,
      concurrency: CHORES.length,
      work: (chore) => this.#do(chore as Chore),
      onError: (chore, error, failures) => {
        if (failures === 1)
          logger.warn({ rule: name, step: chore, error: messageOf(error) }, "the rule is not ready; retrying");
      },
    });
    const stateChanged = () => {
      for (const chore of CHORES) this.#chores.add(chore);
    };
    const deletionBar = () => this.#deletionBar();
    this.#shared = {
      ...home,
      logger,
      signal,
      queue,
      ledger,
      changed,
      stateChanged,
      deletionBar,
      orphaning: new Set(),
      superseded: new Map(),
    };
    runtime.add((leading) => this.#run(leading));
  }

  get status(): RuleStatus | undefined {
    return this.#reporter.status;
  }

  update(definition: RuleDefinition): void {
    const identity = ({ name, target, finalizer }: RuleDefinition) => [name, groupKind(target), finalizer];
    if (!isDeepStrictEqual(identity(definition), identity(this.#definition))) {
      throw new LastritesError(
        "InvalidRule",
        `rule ${this.#definition.name}: its name, target kind and finalizer cannot change`,
      );
    }
    if (isDeepStrictEqual(definition, this.#definition)) return;
    this.#definition = this.#checked(definition);
    this.#outdate();
  }

  withdraw(): Promise<boolean> {
    if (!this.#withdrawal) {
      let resolve!: (done: boolean) => void;
      this.#withdrawal = { done: new Promise((settle) => (resolve = settle)), resolve };
      if (this.#stop.signal.aborted) resolve(false);
      this.#outdate();
    }
    return this.#withdrawal.done;
  }

  stop(): void {
    this.#stop.abort(new LastritesError("Stopped", "the rule is no longer enforced"));
    this.#withdrawal?.resolve(false);
  }

  async #run(leading: AbortSignal): Promise<void> {
    const { admissionPolicy } = this.#options;
    const stop = () => this.stop();
    leading.addEventListener("abort", stop);
    if (admissionPolicy) {
      this.#admission = new Admission(this.#runtime.home, this.#definition.name, {
        owner: admissionPolicy === true ? undefined : admissionPolicy.owner,
        proven: this.#trusted,
        onChange: () => this.#chores.add("admission"),
      });
    }
    this.#chores.add("compile");
    await Promise.all([this.#chores.run(this.#stop.signal), this.#shared.queue.run(this.#stop.signal)]);
    leading.removeEventListener("abort", stop);
    this.#session?.cache.close();
    this.#admission?.close();
  }

  #checked(definition: RuleDefinition): RuleDefinition {
    const { problem, refuses } = compileRule({ name: definition.name, spec: definition }, () => undefined);
    const fault =
      refuses && !this.#options.admissionPolicy
        ? "Refuse needs the option admissionPolicy"
        : !this.#options.store && problem;
    if (fault) throw new LastritesError("InvalidRule", `rule ${definition.name}: ${fault}`);
    return structuredClone(definition);
  }

  #outdate(): void {
    if (this.#session) this.#session.outdated = true;
    this.#trusted = false;
    this.#reporter.status = undefined;
    this.#chores.add("compile");
  }

  async #do(chore: Chore): Promise<number | undefined> {
    const session = this.#session;
    const progress = this.#progress;
    const { client, signal } = this.#shared;
    let again: number | undefined;
    try {
      if (chore === "compile") again = await this.#compile();
      else if (!session || session.outdated) return undefined;
      else if (chore === "withdraw") return await this.#finishWithdrawal(session);
      else if (session.rule.problem || session.rule.withdrawing || !session.cache.targetObjects.synced)
        return undefined;
      else if (chore === "record") await this.#memory.update(session, signal);
      else if (chore === "rights") {
        if (progress.get(chore) !== true && !this.#trusted) await checkRights(client, session.rule, signal);
      } else {
        if (!((await this.#admission?.ensure(session.rule, signal)) ?? true)) return undefined;
        // Deletes may have been waiting for the policy.
        if (progress.get(chore) !== true && session.rule.cascades) session.sweep();
      }
      progress.set(chore, true);
      return again;
    } catch (error) {
      progress.set(chore, error);
      throw error;
    } finally {
      this.#reporter.changed();
    }
  }

  /** Starts a session for the present definition, and again when a kind comes or goes, since its scope decides matches. */
  async #compile(): Promise<number | undefined> {
    const definition = this.#definition;
    const served = await servedFor(this.#shared.client.discovery, definition);
    const again = isAllServed(served) ? undefined : UNSERVED_RECHECK_MS;
    const old = this.#session;
    const unchanged = old && !old.outdated && isDeepStrictEqual(served, old.served);
    if (unchanged || definition !== this.#definition) return again;

    const { store } = this.#options;
    const { covered: recorded, awaitedKinds } = this.#memory;
    const withdrawing = this.#withdrawal !== undefined;
    const covered = !store && recorded.length === 0 && withdrawing ? [definition.target] : recorded;
    const source = { name: definition.name, spec: definition, withdrawing, covered, awaitedKinds };
    const rule = compileRule(source, (kind) => served.get(servedKey(kind)));
    if (old) old.outdated = true;
    this.#session = new Session(
      this.#shared,
      rule,
      served,
      async (signal) => (await store?.isCurrent(definition, signal)) ?? true,
    );
    this.#progress = new Map();
    old?.cache.close();
    return again;
  }

  async #finishWithdrawal(session: Session): Promise<number | undefined> {
    const { client, queue, signal } = this.#shared;
    if (!session.rule.withdrawing) return undefined;
    // A stored rule that never got as far as its first finalizer can go, even if its kind is a typing mistake.
    const neverStarted = this.#options.store && this.#memory.covered.length === 0 && session.cache.targetObjects.error;
    if (!neverStarted) {
      if (!session.settled || session.hasLeftovers()) return undefined;
      // A write that an earlier version began could still land after the read.
      if (!queue.idle) return 50;
      if (!(await hasWithdrawn(client, session.cache, signal))) return 1000;
    }
    await this.#admission?.remove(signal);
    this.#withdrawal?.resolve(true);
    this.stop();
    return undefined;
  }

  #deletionBar(): unknown {
    const admission = this.#progress.get("admission");
    if (admission === true || !this.#admission || this.#withdrawal) return undefined;
    return `nothing is deleted until the admission policy is in force${admission ? `: ${messageOf(admission)}` : ""}`;
  }

  #status(): RuleStatus | undefined {
    const session = this.#session;
    if (!session || session.outdated || !(session.settled || session.cache.error)) return undefined;
    const { ledger } = this.#shared;
    const failure =
      session.cache.error ?? [...this.#progress.values()].find((outcome) => outcome !== true) ?? ledger.failure;
    const done = (["record", "admission", "rights"] as const).every((chore) => this.#progress.get(chore) === true);
    const readiness = readinessOf(session.rule, failure, done && session.settled);
    return readiness && { ...readiness, targets: session.targets, heldTargets: ledger.size, held: ledger.sample() };
  }
}
