import type { Client } from "../../kube/client.ts";
import { LastritesError } from "../../model/errors.ts";
import { describeWithDetails } from "../../model/volumes.ts";
import { sample } from "../../model/words.ts";
import { isFault, type CauseCode } from "../../graph/codes.ts";
import { Executor } from "../executor.ts";
import type { Journal } from "../journal.ts";
import type { FixPlan } from "./plan.ts";
import { reportPlan, type FixReport, type FixOutcome } from "./report.ts";
import type { Archiver } from "../archive/index.ts";
import { rightsOf } from "../rights.ts";
import { rightsForStep } from "./rights.ts";
import { RepairRunner, type RunnerOptions } from "./runner.ts";
import { keyOfChange, type PlannedStep } from "./step.ts";

interface ApplyOptions extends RunnerOptions {
  client: Client;
  journal: Journal;
  archiver?: Archiver;
  force: boolean;
  signal: AbortSignal;
  /** Reads the cluster, and plans afresh. */
  replan(afterRepair: boolean): Promise<FixPlan>;
  /** Called before any step of a plan that has not been shown. */
  onPlan(plan: FixPlan): void;
}

/** How long a fault has to outlast a repair to be believed: discovery and admission each lag by a moment. */
const SETTLE_MS = 2000;
const MAX_CONFLICTS = 5;
/** Faults that Kubernetes gets over by itself. */
const TRANSIENT: CauseCode[] = ["KubernetesBehind", "SweepFailing", "NodeMissing"];

/** The writes that the user has to be shown and to allow. Taking a temporary change back needs no permission. */
function keysOf(step: PlannedStep): string[] {
  const { changes, afterwards = [], temporary } = step;
  return [...changes, ...(temporary ? [] : afterwards)].map((change) => keyOfChange(step, change));
}

/**
 * Carries out a plan that has been shown. The cluster is judged afresh after every step, and only the first step of
 * the newest plan is ever taken, so no step rests on evidence that an earlier step has changed.
 */
export async function applyFix(first: FixPlan, options: ApplyOptions): Promise<FixReport> {
  const { client, journal, signal, timeoutMs } = options;
  const roots = first.targets
    .filter(({ state, causes }) => state === "terminating" || causes.length > 0)
    .map(({ object }) => object);
  const archive = { archiver: options.archiver, graph: first.graph, roots };
  const runner = new RepairRunner(new Executor(client, { signal, journal, archive }), options);
  const { settledKeys, begun } = runner;
  const missingRightsFor = rightsOf(client);
  const forcedKeys = new Set(options.force ? first.steps.filter(({ force }) => force).flatMap(keysOf) : []);
  const shownKeys = new Set(first.steps.flatMap(keysOf));
  const shownLosses = new Set(first.dataLoss.map(({ uid }) => uid));
  let plan = first;

  /** The step without the writes that are done, and without those that have joined it since `--force` was given. */
  function remainderOf(step: PlannedStep): PlannedStep {
    // A step with a second half is taken whole or not at all.
    if (step.afterwards?.length)
      return keysOf(step).every((key) => settledKeys.has(key)) ? { ...step, changes: [] } : step;
    const todo = step.changes.filter((change) => !settledKeys.has(keyOfChange(step, change)));
    const forced = todo.filter((change) => forcedKeys.has(keyOfChange(step, change)));
    return { ...step, changes: step.force && forced.length > 0 ? forced : todo };
  }
  const pendingSteps = () => plan.steps.map(remainderOf).filter(({ changes }) => changes.length > 0);
  const isAllowed = (step: PlannedStep) => !step.force || keysOf(step).every((key) => forcedKeys.has(key));
  const replan = async () => void (plan = await options.replan(begun.length > 0));
  /** How long after the last write the cluster was read. */
  const ageOfPlan = () => Date.parse(plan.graph.snapshot.takenAt) - runner.lastWriteAt;

  async function checkRights(): Promise<void> {
    const missing: string[] = [];
    for (const step of pendingSteps()) {
      if (!isAllowed(step)) break;
      const rights = await missingRightsFor(plan.graph, rightsForStep(step));
      if (!step.optional) missing.push(...rights);
      else if (rights.length > 0) for (const key of keysOf(step)) settledKeys.add(key);
    }
    if (missing.length === 0) return;
    const state = begun.length > 0 ? "nothing more was changed" : "nothing was changed";
    throw new LastritesError("Forbidden", `${state}: you may not ${sample([...new Set(missing)], 5)}`);
  }

  /** Throws if going on would destroy data that the first plan did not name. */
  function checkData(): void {
    // Whoever manages a volume may have put its policy back, and later steps count on it being retained.
    const retaining = plan.steps.filter(({ action }) => action === "RetainVolume").flatMap(keysOf);
    if (retaining.some((key) => settledKeys.has(key))) {
      throw new LastritesError(
        "Changed",
        "something has set the volume's reclaim policy back, so its data is not safe",
      );
    }
    const volume = plan.dataLoss.find(({ uid }) => !shownLosses.has(uid));
    if (volume && pendingSteps().length > 0) {
      throw new LastritesError(
        "Changed",
        `the data on ${describeWithDetails(plan.graph.find(volume)!)} would now be destroyed, which was not shown`,
      );
    }
  }

  /** Whether something is still stuck, and the newest plan no longer calls for all of this step. */
  function isWithdrawn(step: PlannedStep): boolean {
    const planned = new Set(plan.steps.flatMap(keysOf));
    const isDropped = keysOf(step).some((key) => !settledKeys.has(key) && !planned.has(key));
    return isDropped && plan.targets.some(({ causes }) => causes.length > 0);
  }

  /** With no step left: gives the outcome, or else waits before the cluster is read again. */
  async function outcomeOrWait(): Promise<FixOutcome | undefined> {
    const left = plan.targets.filter(({ causes }) => causes.length > 0);
    if (left.length === 0 && plan.stops.length === 0) return begun.length > 0 ? "Repaired" : "NotStuck";
    const codes = left.flatMap(({ causes }) => causes.map(({ code }) => code));
    if (codes.length > 0 && codes.every((code) => code === "Recreated")) return "NotStuck";
    const isHeld = codes.length === 0 || codes.some((code) => isFault(code) && !TRANSIENT.includes(code));
    const waitedMs = Date.now() - runner.lastWriteAt;
    const isFinal = isHeld && (begun.length === 0 || ageOfPlan() >= SETTLE_MS);
    if (isFinal || waitedMs >= timeoutMs) return isHeld && !runner.hasTimedOut ? "Held" : "TimedOut";
    // Reading the cluster costs far more than waiting for the objects, so it is done less and less often.
    await runner.waitFor(left, Math.min(timeoutMs - waitedMs, Math.max(SETTLE_MS, waitedMs)));
    return undefined;
  }

  async function run(): Promise<FixOutcome> {
    await checkRights();
    // A step that cannot be undone is judged once more after it has been shown, as is a step that met a conflict.
    let rejudged = pendingSteps().find((step, index) => index === 0 && step.force && isAllowed(step));
    if (rejudged) await replan();
    for (let conflicts = 0; ;) {
      signal.throwIfAborted();
      checkData();
      if ((rejudged && isWithdrawn(rejudged)) || conflicts >= MAX_CONFLICTS) return "Changed";
      rejudged = undefined;
      const [step] = pendingSteps();
      if (!step) {
        const outcome = await outcomeOrWait();
        if (outcome) return outcome;
      } else if (!isAllowed(step)) {
        const settleMs = Math.min(SETTLE_MS, timeoutMs);
        if (begun.length === 0 || ageOfPlan() >= settleMs) return "NeedsForce";
        // The steps so far may turn out to have been enough.
        if (await runner.waitFor(plan.targets, settleMs)) runner.lastWriteAt -= SETTLE_MS;
      } else if (keysOf(step).some((key) => !shownKeys.has(key))) {
        options.onPlan({ ...plan, steps: pendingSteps() });
        for (const key of plan.steps.flatMap(keysOf)) shownKeys.add(key);
        await checkRights();
        continue;
      } else {
        const settledBefore = settledKeys.size;
        if (!(await runner.take(plan, step))) rejudged = step;
        if (settledKeys.size > settledBefore && !step.temporary) conflicts = 0;
        else if (rejudged) conflicts++;
      }
      await replan();
    }
  }

  const ending = await run().then(
    (outcome) => ({ outcome }),
    (thrown: unknown) => {
      const error: unknown = signal.aborted ? signal.reason : thrown;
      if (!(error instanceof LastritesError)) throw error;
      const { code, message } = error;
      const outcome: FixOutcome = code === "TimedOut" || code === "Changed" ? code : "Failed";
      return { outcome, error: { code, message } };
    },
  );
  const { steps, unread, ...rest } = reportPlan({ ...plan, steps: pendingSteps() });
  return { ...rest, ...ending, steps: [...begun, ...steps], ...(journal.path && { journal: journal.path }), unread };
}
