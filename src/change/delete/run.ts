import type { Client } from "../../kube/client.ts";
import { hasCode, LastritesError, messageOf } from "../../model/errors.ts";
import type { Graph } from "../../model/graph.ts";
import { isTerminating, refOf, type KubeObject } from "../../model/object.ts";
import type { LabelSelector } from "../../model/selector.ts";
import { changesIn } from "./changes.ts";
import { isMark } from "./forecast.ts";
import type { Step } from "./order.ts";
import type { DeletePlan, Outcome, Result } from "./report.ts";
import type { Schedule } from "./schedule.ts";
import { send } from "./send.ts";
import { waitOut } from "./wait.ts";

export interface RunOptions {
  /** Reads the cluster anew. */
  read(signal: AbortSignal): Promise<Graph>;
  /** Whether time has passed since the schedule was made, as when the user was asked. */
  stale: boolean;
  /** What picked the named objects, which must still match. */
  selector?: LabelSelector;
  /** For all waves together. 0 is no limit. */
  timeoutMs: number;
  signal: AbortSignal;
  onWave(at: number): void;
  /** `pending` is live: read it when it is to be shown. */
  onWait(pending: ReadonlyMap<string, KubeObject>, trouble?: string): void;
}

/** Sends DELETEs and nothing else. It starts no wave before the last one is gone, and none on a changed plan. */
export async function run(
  client: Client,
  shown: Schedule,
  report: DeletePlan,
  options: RunOptions,
): Promise<Result & { waitingFor: KubeObject[] }> {
  const deadline = new AbortController();
  const timeOut = () => deadline.abort(new LastritesError("TimedOut", "timed out"));
  const timer = options.timeoutMs > 0 ? setTimeout(timeOut, options.timeoutMs) : undefined;
  const signal = AbortSignal.any([options.signal, deadline.signal]);
  const byUid = (objects: readonly KubeObject[]) => new Map(objects.map((object) => [object.metadata.uid, object]));
  const sent: Result["sent"] = [];
  let at = 0;
  let pending: Map<string, KubeObject> | undefined;
  let marked = byUid([]);

  function end(outcome: Outcome, obstacles: Result["obstacles"] = []) {
    const current = [...(pending?.values() ?? shown.waves[at]?.awaits ?? [])];
    const remaining = [...current, ...shown.waves.slice(at + 1).flatMap(({ awaits }) => awaits)].map(refOf);
    return { outcome, sent, remaining, obstacles, waitingFor: marked.size > 0 ? [...marked.values()] : current };
  }

  async function wait(objects: Map<string, KubeObject>, isReady?: (object: KubeObject) => boolean): Promise<void> {
    await waitOut(client, objects, { signal, isReady, onChange: (trouble) => options.onWait(objects, trouble) });
  }

  /** Gives the steps that have to be judged again, and the refusals. */
  async function sendAll(steps: readonly Step[], graph: Graph) {
    const changed: Step[] = [];
    const refusals: Result["obstacles"] = [];
    const together = new Set(steps.map(({ object }) => object.metadata.uid));
    const isOwned = ({ object }: Step) => object.metadata.ownerReferences?.some(({ uid }) => together.has(uid));
    // Owners first, or their controllers would make the dependents again.
    for (const batch of [steps.filter((step) => !isOwned(step)), steps.filter(isOwned)]) {
      const answers = batch.map(async (step) => {
        const answer = await send(client, step, graph.byUid(step.object.metadata.uid) ?? step.object, signal);
        if (answer === "accepted") sent.push(refOf(step.object));
        else if (answer === "changed") changed.push(step);
        else if (answer !== "needless") refusals.push({ object: refOf(step.object), reason: answer.refusal });
      });
      // All of them settle first, so that `sent` is whole.
      for (const answer of await Promise.allSettled(answers)) if (answer.status === "rejected") throw answer.reason;
    }
    return { changed, refusals };
  }

  try {
    for (let isFresh = !options.stale; at < shown.waves.length; at++, pending = undefined) {
      let { steps } = shown.waves[at]!;
      options.onWave(at);
      marked = byUid(steps.filter(({ gated }) => gated).map(({ object }) => object));
      await wait(marked, (object) => isTerminating(object) || !object.metadata.finalizers?.some(isMark));
      for (; steps.length > 0; isFresh = false) {
        const graph = isFresh ? shown.reach.graph : await options.read(signal);
        const changes = isFresh ? [] : changesIn(graph, shown, report, at, options.selector);
        if (changes.length > 0) return end("changed", changes);
        const { changed, refusals } = await sendAll(steps, graph);
        if (refusals.length > 0) return end("refused", refusals);
        steps = changed;
      }
      isFresh = false;
      await wait((pending = byUid(shown.waves[at]!.awaits)));
    }
    return end("deleted");
  } catch (error) {
    if (signal.aborted) return end(options.signal.aborted ? "interrupted" : "timed-out");
    if (!(error instanceof LastritesError)) throw error;
    return end(hasCode(error, "Unconfirmed") ? "unconfirmed" : "failed", [{ reason: messageOf(error) }]);
  } finally {
    clearTimeout(timer);
  }
}
