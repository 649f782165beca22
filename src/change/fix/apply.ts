import type { Client } from "../../kube/client.ts";
import { LastritesError } from "../../model/errors.ts";
import { groupBy } from "../../model/graph.ts";
import { describe, hasFinalizer, type KubeObject } from "../../model/object.ts";
import { sample } from "../../model/words.ts";
import { isFault, type CauseCode } from "../../graph/codes.ts";
import { Executor, type ChangeStep } from "../executor.ts";
import type { Journal } from "../journal.ts";
import { commandsFor } from "./commands.ts";
import type { Plan } from "./plan.ts";
import { reportPlan, reportStep, type FixReport, type Outcome, type StepReport } from "./report.ts";
import { rightsOf } from "./rights.ts";
import { keyOfChange, type Change, type PlannedStep, type Wait } from "./step.ts";

export interface ApplyOptions {
  client: Client;
  journal: Journal;
  force: boolean;
  /** For each wait. */
  timeoutMs: number;
  signal: AbortSignal;
  kubectlFlags?: readonly string[];
  /** Reads the cluster, and plans afresh. */
  look(impatient: boolean): Promise<Plan>;
  /** Called before any step of a plan that has not been shown. */
  onPlan(plan: Plan): void;
  onStep(step: StepReport): void;
  onWait<T>(waits: readonly Wait[], waiting: Promise<T>): Promise<T>;
}

/** How long a controller that was woken has to act before the next step. */
const CHANCE_MS = 10_000;
/** How long a fault has to outlast a repair to be believed: discovery and admission each lag by a moment. */
const SETTLE_MS = 2000;
const MAX_CONFLICTS = 5;
/** Faults that Kubernetes gets over by itself. */
const PASSING: CauseCode[] = ["KubernetesBehind", "SweepFailing", "NodeMissing"];

/** The writes that the user has to be shown and to allow. Taking a temporary change back needs no permission. */
function keysOf(step: PlannedStep): string[] {
  const { changes, afterwards = [], temporary } = step;
  return [...changes, ...(temporary ? [] : afterwards)].map((change) => keyOfChange(step, change));
}

function waitStep(waits: readonly Wait[], timeoutMs: number): ChangeStep {
  const byUid = groupBy(waits, ({ object }) => object.uid);
  const isDone = (object: KubeObject) =>
    byUid.get(object.metadata.uid)!.every(({ finalizer }) => finalizer && !hasFinalizer(object, finalizer));
  return { awaits: waits.map(({ object }) => object), wait: { timeoutMs, isDone } };
}

/**
 * Carries out a plan that has been shown. The cluster is judged afresh after every step, and only the first step of
 * the newest plan is ever taken, so none rests on evidence that an earlier one has changed.
 */
export async function applyFix(first: Plan, options: ApplyOptions): Promise<FixReport> {
  const { client, journal, signal, timeoutMs, kubectlFlags } = options;
  const executor = new Executor(client, { signal, journal });
  const waitFor = async (waits: readonly Wait[], ms: number) => (await executor.take(waitStep(waits, ms))).complete;
  const lacking = rightsOf(client);
  const covered = new Set(options.force ? first.steps.filter(({ force }) => force).flatMap(keysOf) : []);
  const shown = new Set(first.steps.flatMap(keysOf));
  const made = new Set<string>();
  const begun: StepReport[] = [];
  let plan = first;
  let lastWrite = Date.now();
  let overdue = false;

  /** The step, less what is done, and less what has joined it since `--force` was given. */
  function narrowed(step: PlannedStep): PlannedStep {
    const todo = step.changes.filter((change) => !made.has(keyOfChange(step, change)));
    const listed = todo.filter((change) => covered.has(keyOfChange(step, change)));
    // A step with a second half is all or nothing.
    if (step.afterwards?.length) return keysOf(step).some((key) => !made.has(key)) ? step : { ...step, changes: [] };
    return { ...step, changes: step.force && listed.length > 0 ? listed : todo };
  }
  const pending = () => plan.steps.map(narrowed).filter(({ changes }) => changes.length > 0);
  const isAllowed = (step: PlannedStep) => !step.force || keysOf(step).every((key) => covered.has(key));
  const look = async () => void (plan = await options.look(begun.length > 0));

  async function checkRights(): Promise<void> {
    const steps = pending();
    const end = steps.findIndex((step) => !isAllowed(step));
    const missing: string[] = [];
    for (const step of end < 0 ? steps : steps.slice(0, end)) {
      const rights = await lacking(plan.graph, step);
      if (!step.optional) missing.push(...rights);
      else if (rights.length > 0) for (const key of keysOf(step)) made.add(key);
    }
    if (missing.length === 0) return;
    const state = begun.length > 0 ? "nothing more was changed" : "nothing was changed";
    throw new LastritesError("Forbidden", `${state}: you may not ${sample([...new Set(missing)], 5)}`);
  }

  /** False if it met an object that had changed. What is left of the step is then planned anew. */
  async function take(step: PlannedStep): Promise<boolean> {
    const { action, changes, waits = [], afterwards = [] } = step;
    const { ofChange } = commandsFor(plan.graph, kubectlFlags);
    const report = reportStep(plan, step, kubectlFlags);
    async function make(change: Change, isRollback = false): Promise<boolean> {
      const journalAs = () => ({ action, command: ofChange(change) });
      const { complete, refused } = await executor.take({ writes: [change], journalAs, isRollback });
      for (const { error } of refused) {
        const problem = `could not ${change.verb} ${describe(change.object)}: ${error.message}`;
        throw new LastritesError(error.code, problem, { cause: error });
      }
      if (!complete) return false;
      made.add(keyOfChange(step, change));
      lastWrite = Date.now();
      if (executor.written.at(-1) === change && !begun.includes(report)) {
        const resumed = begun.findIndex(({ summary, status }) => summary === step.summary && status === "unfinished");
        if (resumed >= 0 && action === "RebindClaim") begun.splice(resumed, 1);
        begun.push(Object.assign(report, { status: "unfinished" }));
      }
      return true;
    }
    try {
      for (const change of changes) if (!(await make(change))) return false;
      const ms = step.brief ? Math.min(CHANCE_MS, timeoutMs) : timeoutMs;
      const over = await options.onWait(waits, waitFor(waits, ms));
      overdue ||= !over && !step.brief;
      for (const change of step.temporary ? [] : afterwards) {
        if (!over) throw new LastritesError("TimedOut", `${describe(waits[0]!.object)} has not gone in time`);
        if (!(await make(change))) return false;
      }
    } finally {
      if (step.temporary) for (const change of afterwards) await make(change, true);
    }
    report.status = "done";
    options.onStep(report);
    return true;
  }

  /** With nothing left to do: the outcome, or else a wait before the next look. */
  async function watch(): Promise<Outcome | undefined> {
    const left = plan.targets.filter(({ causes }) => causes.length > 0);
    if (left.length === 0 && plan.stops.length === 0) return begun.length > 0 ? "Repaired" : "NotStuck";
    const codes = left.flatMap(({ causes }) => causes.map(({ code }) => code));
    if (codes.length > 0 && codes.every((code) => code === "Recreated")) return "NotStuck";
    const age = Date.parse(plan.graph.snapshot.takenAt) - lastWrite;
    const held = codes.length === 0 || codes.some((code) => isFault(code) && !PASSING.includes(code));
    if (held && (begun.length === 0 || age >= SETTLE_MS)) return overdue ? "TimedOut" : "Held";
    const remaining = lastWrite + timeoutMs - Date.now();
    if (remaining <= 0) return held && !overdue ? "Held" : "TimedOut";
    const waits = left.map(({ object }) => ({ object }));
    // Looking costs far more than waiting for the objects, so it is done less and less often.
    const ms = Math.min(remaining, Math.max(SETTLE_MS, Date.now() - lastWrite));
    await options.onWait(waits, waitFor(waits, ms));
    return undefined;
  }

  async function run(): Promise<Outcome> {
    await checkRights();
    let expected = pending().find((step, i) => i === 0 && step.force && isAllowed(step));
    // What cannot be undone is judged once more, after it has been shown.
    if (expected) await look();
    for (let conflicts = 0; ;) {
      signal.throwIfAborted();
      const [step] = pending();
      // Whoever manages a volume may have put its policy back, and later steps count on it being retained.
      const retaining = plan.steps.filter(({ action }) => action === "RetainVolume").flatMap(keysOf);
      if (retaining.some((key) => made.has(key))) {
        throw new LastritesError(
          "Changed",
          "something has set the volume's reclaim policy back, so its data is not safe",
        );
      }
      if (expected && plan.targets.some(({ causes }) => causes.length > 0)) {
        const planned = new Set(plan.steps.flatMap(keysOf));
        const dropped = keysOf(expected).some((key) => !made.has(key) && !planned.has(key));
        if (dropped) return "Changed";
      }
      if (conflicts >= MAX_CONFLICTS) return "Changed";
      expected = undefined;
      if (!step) {
        const outcome = await watch();
        if (outcome) return outcome;
      } else if (!isAllowed(step)) {
        if (begun.length === 0 || Date.parse(plan.graph.snapshot.takenAt) - lastWrite >= Math.min(SETTLE_MS, timeoutMs))
          return "NeedsForce";
        // The steps so far may turn out to have been enough.
        const waits = plan.targets.map(({ object }) => ({ object }));
        if (await waitFor(waits, Math.min(SETTLE_MS, timeoutMs))) lastWrite -= SETTLE_MS;
      } else if (keysOf(step).some((key) => !shown.has(key))) {
        options.onPlan({ ...plan, steps: pending() });
        for (const key of plan.steps.flatMap(keysOf)) shown.add(key);
        await checkRights();
        continue;
      } else {
        const before = made.size;
        if (!(await take(step))) expected = step;
        conflicts = made.size > before && !step.temporary ? 0 : conflicts + Number(Boolean(expected));
      }
      await look();
    }
  }

  const ending = await run().then(
    (outcome) => ({ outcome }),
    (thrown: unknown) => {
      const error: unknown = signal.aborted ? signal.reason : thrown;
      if (!(error instanceof LastritesError)) throw error;
      const { code, message } = error;
      const outcome: Outcome = code === "TimedOut" || code === "Changed" ? code : "Failed";
      return { outcome, error: { code, message } };
    },
  );
  const { steps, unread, ...rest } = reportPlan({ ...plan, steps: pending() }, kubectlFlags);
  return { ...rest, ...ending, steps: [...begun, ...steps], ...(journal.path && { journal: journal.path }), unread };
}
