import { LastritesError } from "../../model/errors.ts";
import { groupBy } from "../../model/graph.ts";
import { describe, hasFinalizer, type KubeObject } from "../../model/object.ts";
import type { Executor } from "../executor.ts";
import { commandsFor } from "./commands.ts";
import type { FixPlan } from "./plan.ts";
import { reportStep, type StepReport } from "./report.ts";
import { keyOfChange, type RepairWrite, type PlannedStep, type RepairWait } from "./step.ts";

export interface RunnerOptions {
  /** For each wait. */
  timeoutMs: number;
  onStep(step: StepReport): void;
  onWait<T>(waits: readonly RepairWait[], waiting: Promise<T>): Promise<T>;
}

/** How long a controller that was woken has to act before the next step. */
const BRIEF_WAIT_MS = 10_000;

/** Hands the steps of a repair to the executor, and remembers what they have done. */
export class RepairRunner {
  /** The keys of the writes that were made, or turned out to be needless. */
  readonly settledKeys = new Set<string>();
  /** The steps that have changed something. */
  readonly begun: StepReport[] = [];
  lastWriteAt = Date.now();
  /** Whether a step did not take effect in time. */
  hasTimedOut = false;
  readonly #executor: Executor;
  readonly #options: RunnerOptions;

  constructor(executor: Executor, options: RunnerOptions) {
    this.#executor = executor;
    this.#options = options;
  }

  /** False if an object had changed since it was judged. The caller then plans the rest of the step anew. */
  async take(plan: FixPlan, step: PlannedStep): Promise<boolean> {
    const { timeoutMs } = this.#options;
    const { changes, waits = [], afterwards = [] } = step;
    const report = reportStep(plan, step);
    try {
      for (const change of changes) if (!(await this.#write(plan, step, change, report))) return false;
      const inTime = await this.waitFor(waits, step.brief ? Math.min(BRIEF_WAIT_MS, timeoutMs) : timeoutMs);
      this.hasTimedOut ||= !inTime && !step.brief;
      for (const change of step.temporary ? [] : afterwards) {
        if (!inTime) throw new LastritesError("TimedOut", `${describe(waits[0]!.object)} has not gone in time`);
        if (!(await this.#write(plan, step, change, report))) return false;
      }
    } finally {
      for (const change of step.temporary ? afterwards : []) await this.#write(plan, step, change, report);
    }
    report.status = "done";
    this.#options.onStep(report);
    return true;
  }

  /** Whether each object went, or lost its finalizer, in time. */
  async waitFor(waits: readonly RepairWait[], timeoutMs: number): Promise<boolean> {
    const byUid = groupBy(waits, ({ object }) => object.uid);
    const isDone = (object: KubeObject) =>
      byUid.get(object.metadata.uid)!.every(({ finalizer }) => finalizer && !hasFinalizer(object, finalizer));
    const waiting = this.#executor.take({ awaits: waits.map(({ object }) => object), wait: { timeoutMs, isDone } });
    return (await this.#options.onWait(waits, waiting)).complete;
  }

  async #write({ graph }: FixPlan, step: PlannedStep, change: RepairWrite, report: StepReport): Promise<boolean> {
    const { complete, refused } = await this.#executor.take({
      writes: [change],
      journalAs: () => ({
        action: step.action,
        command: commandsFor(graph).ofChange(change),
      }),
      isRollback: step.temporary && step.afterwards?.includes(change),
    });
    for (const { error } of refused) {
      const problem = `could not ${change.verb} ${describe(change.object)}: ${error.message}`;
      throw new LastritesError(error.code, problem, { cause: error });
    }
    if (!complete) return false;
    this.settledKeys.add(keyOfChange(step, change));
    this.lastWriteAt = Date.now();
    if (this.#executor.written.at(-1) === change && !this.begun.includes(report)) {
      // A rebinding that was planned anew halfway is still one step.
      const last = this.begun.at(-1);
      if (step.action === "RebindClaim" && last?.status === "unfinished" && last.summary === step.summary)
        this.begun.pop();
      this.begun.push(Object.assign(report, { status: "unfinished" }));
    }
    return true;
  }
}
