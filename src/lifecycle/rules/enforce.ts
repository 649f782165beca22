// Enforces one rule. This file runs the tasks of the rule as a whole: its policy (admission.ts) and its records
// (scope-recorder.ts, cascade-recorder.ts). Each version of the rule has a session (session.ts), which watches the
// cluster (cache.ts) and takes each target through reconcile.ts. The verdicts themselves come from model/rules.
import { setMaxListeners } from "node:events";
import { isDeepStrictEqual } from "node:util";
import { hasCode, LastritesError, messageOf } from "../../model/errors.ts";
import { groupKind } from "../../model/object.ts";
import { previewOf } from "../../model/rules/preview.ts";
import { compileRule } from "../../model/rules/rule.ts";
import { warningLines } from "../../model/rules/warnings.ts";
import { Queue } from "../../runtime/queue.ts";
import { Reporter } from "../../runtime/reporter.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { checkRule } from "../pattern-options.ts";
import { pause } from "../../runtime/time.ts";
import { policyName } from "../../model/rules/policy.ts";
import { RULE_LABEL } from "../../model/rules/spec.ts";
import { AdmissionPolicy } from "../admission-policy.ts";
import { ensureRulePolicy } from "./admission.ts";
import { CascadeRecorder } from "./cascade-recorder.ts";
import type { Enforcement, EnforceOptions, RuleDefinition, RuleStatus } from "./enforcement.ts";
import { HoldTracker } from "./holds.ts";
import { isKindMissing } from "./list.ts";
import { checkRights, errorAbout, readinessOf } from "./readiness.ts";
import { ScopeRecorder } from "./scope-recorder.ts";
import { servedKindsOf } from "./served.ts";
import { RuleSession, type RuleContext } from "./session.ts";

const WORKERS = 16;
/** After this many failures in a row for one target, the rule's status reports the error. */
const PERSISTENT_FAILURES = 3;
/** A watch can outlast the deletion and return of its kind's CRD, and then no event says that the kind is back. */
const UNSERVED_RECHECK_MS = 5000;
/** Stalled holds are judged again at most this often, however many other objects change. */
const REJUDGE_SPACING_MS = 250;

/**
 * Enforces a rule for as long as the runtime leads. It guarantees that a target which has the finalizer is let go,
 * and a dependent deleted, only on a consistent read. It cannot hold an object deleted before the finalizer landed.
 * A rule that is wrong shows in its status. A rule that is written in code also throws here, where that can be known.
 */
export function enforce(runtime: Runtime, rule: RuleDefinition, options: EnforceOptions = {}): Enforcement {
  return new Enforcer(runtime, rule, options);
}

/** A rule is ready once these have succeeded. */
const SET_UP_TASKS = ["scope", "policy", "cascade", "rights"] as const;
/** The work on a rule as a whole. Each task runs again when something that it depends on changes, and is retried on its own. */
const TASKS = ["compile", ...SET_UP_TASKS, "rejudge", "withdraw"] as const;
type Task = (typeof TASKS)[number];

/** What one run of a task came to. `retryAfter` is in milliseconds. */
interface TaskResult {
  done: boolean;
  retryAfter?: number;
  /** A task that has to run again, and is not done until it has. */
  next?: Task;
}
const DONE: TaskResult = { done: true };
const WAITING: TaskResult = { done: false };

class Enforcer implements Enforcement {
  readonly #options: EnforceOptions;
  readonly #stop = new AbortController();
  readonly #tasks: Queue;
  readonly #context: RuleContext;
  readonly #reporter: Reporter<RuleStatus>;
  readonly #scopes: ScopeRecorder;
  #definition: RuleDefinition;
  #session: RuleSession | undefined;
  /** For the present session: true for a task that is done, or the error with which it failed. */
  #progress = new Map<Task, unknown>();
  #withdrawal: { done: Promise<boolean>; resolve(done: boolean): void } | undefined;
  /** Whether the rule is unchanged since it was last ready. A restart then sends no dry run and no access review. */
  #wasReady: boolean;
  /** Set when a request suggests that a kind or version has come or gone. */
  #discoveryIsStale = false;

  constructor(runtime: Runtime, definition: RuleDefinition, options: EnforceOptions) {
    const { logger, observer, home } = runtime;
    const { store, admissionPolicy } = options;
    const { name } = definition;
    const { signal } = this.#stop;
    this.#options = options;
    this.#definition = this.#checked(definition);
    this.#scopes = new ScopeRecorder(definition, store);
    this.#wasReady = store?.previous.ready ?? false;
    setMaxListeners(0, signal);

    this.#reporter = new Reporter(1000, (status) => options.onStatus?.(status));
    this.#reporter.use(() => (signal.aborted ? undefined : this.#status()));
    const schedule = (...tasks: Task[]) => tasks.forEach((task) => this.#tasks.add(task));
    const onStatusChange = () => {
      this.#reporter.changed();
      if (this.#withdrawal) schedule("withdraw");
      else if (this.#scopes.covered.length > 1) schedule("scope");
    };
    const holds = new HoldTracker(name, { ...home, logger, onChange: onStatusChange, previous: store?.previous ?? {} });
    const queue = new Queue({
      name: `rule/${name}`,
      concurrency: WORKERS,
      observer,
      work: async (key) => {
        const retryAfter = await this.#session?.reconcile(key);
        holds.setFailure(key, undefined);
        return retryAfter;
      },
      onError: (key, error, failures) => {
        this.#noticeKindChange(error);
        if (failures >= PERSISTENT_FAILURES || hasCode(error, "Forbidden"))
          holds.setFailure(key, errorAbout(`${definition.target.kind} ${key}`, error));
        if (failures <= PERSISTENT_FAILURES)
          logger.warn({ rule: name, key, error: messageOf(error) }, "holding after a failure; retrying");
      },
    });
    this.#tasks = new Queue({
      name,
      concurrency: TASKS.length,
      work: (task) => this.#runTask(task as Task),
      onError: (task, error, failures) => {
        if (task !== "compile") this.#noticeKindChange(error);
        if (failures === 1)
          logger.warn({ rule: name, step: task, error: messageOf(error) }, "the rule is not ready; retrying");
      },
    });
    const policy = admissionPolicy
      ? new AdmissionPolicy(home, {
          name: policyName({ name }),
          label: RULE_LABEL,
          wasInForce: () => this.#wasReady,
          onChange: () => schedule("policy", "cascade", "rejudge"),
        })
      : undefined;
    this.#context = {
      ...home,
      logger,
      signal,
      queue,
      holds,
      store,
      policy,
      cascades: new CascadeRecorder(home.client, definition.resource, () => schedule("rejudge")),
      orphaning: new Set(),
      superseded: new Map(),
      onStatusChange,
      onWatchState: () => schedule(...TASKS),
      onDeletion: () => schedule("cascade"),
      onSharingChange: () => schedule("rejudge"),
    };
    runtime.add((leading) => this.#run(leading));
  }

  get status(): RuleStatus | undefined {
    return this.#reporter.status;
  }

  update(definition: RuleDefinition): void {
    const invalid = (problem: string) => new LastritesError("InvalidRule", `rule ${this.#definition.name}: ${problem}`);
    const identity = ({ name, target, finalizer }: RuleDefinition) => [name, groupKind(target), finalizer];
    if (!isDeepStrictEqual(identity(definition), identity(this.#definition)))
      throw invalid("its name, target kind and finalizer cannot change");
    if (definition.dryRun && !this.#definition.dryRun) throw invalid("dryRun cannot be turned on again");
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
    const { queue, policy, signal } = this.#context;
    const stop = () => this.stop();
    leading.addEventListener("abort", stop);
    policy?.watch();
    this.#tasks.add("compile");
    await Promise.all([this.#tasks.run(signal), queue.run(signal)]);
    leading.removeEventListener("abort", stop);
    this.#session?.cache.close();
    policy?.close();
  }

  /** A copy of the definition. Throws if a rule that is written in code is invalid. */
  #checked(rule: RuleDefinition): RuleDefinition {
    checkRule(rule, this.#options);
    const { resource, ...definition } = rule;
    const { admissionPolicy, store } = this.#options;
    const { problem, refuses } = compileRule({ name: definition.name, spec: definition }, () => undefined);
    const fault = refuses && !admissionPolicy ? "Refuse needs the option admissionPolicy" : !store && problem;
    if (fault) throw new LastritesError("InvalidRule", `rule ${definition.name}: ${fault}`);
    return { ...structuredClone(definition), ...(resource && { resource }) };
  }

  #outdate(): void {
    if (this.#session) this.#session.outdated = true;
    this.#wasReady = false;
    this.#reporter.status = undefined;
    this.#tasks.add("compile");
  }

  #noticeKindChange(error: unknown): void {
    if (!hasCode(error, "KindChanged") && !isKindMissing(error)) return;
    this.#discoveryIsStale = true;
    this.#tasks.add("compile");
  }

  async #runTask(task: Task): Promise<number | undefined> {
    const session = this.#session;
    const progress = this.#progress;
    try {
      const current = session && !session.outdated;
      const result =
        task === "compile" ? await this.#compile() : current ? await this.#advance(task, session) : WAITING;
      if (result.done) progress.set(task, true);
      else progress.delete(task);
      if (result.next) {
        progress.delete(result.next);
        this.#tasks.add(result.next);
      }
      return result.retryAfter;
    } catch (error) {
      progress.set(task, error);
      throw error;
    } finally {
      if ((task === "policy" || task === "cascade") && !progress.has("scope")) this.#tasks.add("scope");
      this.#reporter.changed();
    }
  }

  async #advance(task: Exclude<Task, "compile">, session: RuleSession): Promise<TaskResult> {
    const { client, policy, cascades, holds, queue, signal } = this.#context;
    const { rule, cache } = session;
    if (task === "withdraw") return this.#finishWithdrawal(session);
    if (task === "rejudge") {
      const stalled = holds.stalled();
      for (const key of stalled) queue.add(key);
      if (holds.size > 0) await pause(REJUDGE_SPACING_MS, signal);
      return DONE;
    }
    if (rule.problem || !cache.targetObjects.synced) return WAITING;
    if (task === "cascade") {
      const policyIsCurrent = this.#progress.get("policy") === true;
      const retryAfter = policy && (await cascades.update(session, policy, policyIsCurrent, signal));
      return { done: policyIsCurrent && retryAfter === undefined, retryAfter };
    }
    if (rule.withdrawing) return WAITING;
    switch (task) {
      case "scope":
        if (this.#awaitsFirstRecord(session)) return WAITING;
        await this.#scopes.update(session, signal);
        return DONE;
      case "rights":
        if (this.#progress.get(task) !== true && !this.#wasReady) await checkRights(client, rule, signal);
        return DONE;
      case "policy": {
        const { admissionPolicy } = this.#options;
        const owner = typeof admissionPolicy === "object" ? admissionPolicy.owner : undefined;
        const done = !policy || (await ensureRulePolicy(policy, rule, { client, owner, signal }));
        return { done, next: "cascade" };
      }
    }
  }

  /**
   * A new rule with `Cascade` adds its first finalizer only once it is in force, so that no delete of a target with the
   * finalizer needs a person. If the policy cannot be put in force, the finalizers are added anyway.
   */
  #awaitsFirstRecord({ rule }: RuleSession): boolean {
    const failed = this.#progress.has("policy") && this.#progress.get("policy") !== true;
    return rule.cascades && this.#scopes.covered.length === 0 && !failed && !this.#progress.has("cascade");
  }

  /** Starts a session for the present definition, and a new one whenever a kind or version comes or goes. */
  async #compile(): Promise<TaskResult> {
    const { client, cascades, store, signal } = this.#context;
    const definition = this.#definition;
    const refresh = this.#discoveryIsStale;
    this.#discoveryIsStale = false;
    const served = await servedKindsOf(client, definition, { refresh, signal });
    const result = { done: true, retryAfter: served.allServed ? undefined : UNSERVED_RECHECK_MS };
    const old = this.#session;
    if (definition !== this.#definition || (old && !old.outdated && isDeepStrictEqual(served, old.served)))
      return result;

    const withdrawing = this.#withdrawal !== undefined;
    const recorded = [...this.#scopes.covered, ...(cascades.record?.scopes.map(({ scope }) => scope) ?? [])];
    const source = {
      name: definition.name,
      spec: served.definition,
      withdrawing,
      covered: !store && recorded.length === 0 && withdrawing ? [definition.target] : recorded,
      servedKinds: this.#scopes.servedKinds.filter((kind) => !served.unreadable.includes(kind)),
      convertedKinds: served.converted,
    };
    const rule = compileRule(source, (kind) => served.namespaced.get(groupKind(kind)));
    if (old) old.outdated = true;
    this.#session = new RuleSession(this.#context, definition, rule, served, old);
    this.#progress = new Map();
    old?.cache.close();
    return result;
  }

  async #finishWithdrawal(session: RuleSession): Promise<TaskResult> {
    const { queue, policy, store, signal } = this.#context;
    if (!session.rule.withdrawing) return WAITING;
    // A stored rule that never got as far as its first finalizer can go, even if its kind is a typing mistake.
    const neverStarted = store && this.#scopes.covered.length === 0 && session.cache.targetObjects.error;
    if (!neverStarted) {
      if (!session.settled || session.hasLeftovers()) return WAITING;
      // A write that an earlier version began could still land after the read.
      if (!queue.idle) return { done: false, retryAfter: 50 };
      if (!(await session.hasWithdrawn())) return { done: false, retryAfter: 1000 };
    }
    if (!session.rule.spec.dryRun) await policy?.remove(signal);
    this.#withdrawal?.resolve(true);
    this.stop();
    return DONE;
  }

  #status(): RuleStatus | undefined {
    const session = this.#session;
    if (!session || session.outdated || !(session.settled || session.cache.error)) return undefined;
    const { rule, cache, served } = session;
    const { holds } = this.#context;
    const failure = cache.error ?? [...this.#progress.values()].find((outcome) => outcome !== true) ?? holds.failure;
    const setUp = session.settled && SET_UP_TASKS.every((task) => this.#progress.get(task) === true);
    const readiness = readinessOf(rule, failure, setUp);
    if (!readiness) return undefined;
    const warnings = rule.problem ? [] : [...warningLines(rule.spec), ...served.warnings];
    return {
      ...readiness,
      ...(readiness.ready && warnings.length > 0 && { message: `${readiness.message}. Warning: ${warnings[0]}` }),
      targets: session.targets,
      heldTargets: holds.size,
      held: holds.sample(),
      ...(rule.deadline && { overdueTargets: holds.overdue }),
      ...(holds.released && { released: holds.released }),
      ...(rule.spec.dryRun &&
        !rule.problem && { preview: previewOf(rule, cache.targetObjects.objects.values(), cache) }),
      ...(warnings.length > 0 && { warnings }),
    };
  }
}
