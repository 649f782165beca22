import pLimit from "p-limit";
import type { Client } from "../kube/client.ts";
import { ApiError } from "../kube/errors.ts";
import { waitUntilGone, type WaitOptions } from "../kube/wait.ts";
import { LastritesError } from "../model/errors.ts";
import type { KubeObject, Ref } from "../model/object.ts";
import type { Archiver, Deletion } from "./archive/index.ts";
import type { Journal } from "./journal.ts";
import { sendWrite, type PlannedWrite } from "./write.ts";

/** Writes that are sent together, and then a wait. */
export interface ChangeStep {
  writes?: readonly PlannedWrite[];
  /**
   * Judges writes on the cluster as it is now, and gives them with the versions that it judged. It throws to stop.
   * It is called just before the writes are sent, and again for those whose object has changed by then.
   */
  check?(writes: readonly PlannedWrite[]): Promise<readonly PlannedWrite[]>;
  /** What must be gone before the next step. */
  awaits?: readonly (KubeObject | Ref)[];
  wait?: Omit<WaitOptions, "signal">;
  /** What the journal records beside each write. A step without this is not journaled. */
  journalAs?(write: PlannedWrite): { action: string; command: string };
  /** The step takes back an earlier one, so neither an interrupt nor a full disk stops it. */
  isRollback?: boolean;
}

interface StepResult {
  /** Whether every write was made or was needless, and all that was awaited is gone. */
  complete: boolean;
  /** Not made, because the object is no longer what was judged. */
  changed: PlannedWrite[];
  /** Not made, because the server refused. */
  refused: { write: PlannedWrite; error: ApiError }[];
  /** Still there when the wait's time was up, as last seen. */
  left: KubeObject[];
}

interface ExecutorOptions {
  signal?: AbortSignal;
  journal?: Journal;
  /** What the steps delete or let go. That is archived before the first write, and any other object before its delete. */
  archive?: Deletion & { archiver: Archiver | undefined };
}

const WRITES_AT_ONCE = 16;

/**
 * Checks, journals, sends and awaits the steps of a command. A refusal or a changed object is a result. Any other
 * failure is thrown, once no write is in flight.
 */
export class Executor {
  /** The writes that the server has accepted, in order. */
  readonly written: PlannedWrite[] = [];
  readonly #client: Client;
  readonly #options: ExecutorOptions;

  constructor(client: Client, options: ExecutorOptions = {}) {
    this.#client = client;
    this.#options = options;
  }

  /** Takes steps in order, up to the first that is not complete. Gives the result of the last that it took. */
  async run(steps: Iterable<ChangeStep>): Promise<StepResult> {
    for (const step of steps) {
      const result = await this.take(step);
      if (!result.complete) return result;
    }
    return { complete: true, changed: [], refused: [], left: [] };
  }

  /** Takes one step. It waits only if all of the writes went through. */
  async take(step: ChangeStep): Promise<StepResult> {
    const result: StepResult = { complete: false, changed: [...(step.writes ?? [])], refused: [], left: [] };
    while (result.changed.length > 0) {
      const pending = result.changed.splice(0);
      for (const batch of ownersFirst((await step.check?.(pending)) ?? pending)) await this.#send(step, batch, result);
      if (result.refused.length > 0 || (result.changed.length > 0 && !step.check)) return result;
    }
    const left = await waitUntilGone(this.#client, step.awaits ?? [], { ...step.wait, signal: this.#options.signal });
    return { ...result, complete: left.length === 0, left };
  }

  async #send(step: ChangeStep, writes: readonly PlannedWrite[], result: StepResult): Promise<void> {
    const signal = step.isRollback ? undefined : this.#options.signal;
    if (writes.length > 0 && !step.isRollback) await this.#archive(writes);
    const failures: unknown[] = [];
    await pLimit(WRITES_AT_ONCE).map(writes, async (write) => {
      if (failures.length > 0) return;
      try {
        signal?.throwIfAborted();
        const outcome = await sendWrite(write, { client: this.#client, signal, save: this.#saver(step, write) });
        if (outcome === "done") this.written.push(write);
        if (outcome === "changed") result.changed.push(write);
      } catch (error) {
        if (error instanceof ApiError && error.status !== 401) result.refused.push({ write, error });
        else failures.push(error);
      }
    });
    if (failures.length > 0) throw failures[0];
  }

  async #archive(writes: readonly PlannedWrite[]): Promise<void> {
    const { archive } = this.#options;
    if (!archive?.archiver) return;
    await archive.archiver.save(archive);
    const deletes = writes.filter((write) => write.verb === "delete");
    await archive.archiver.save({
      graph: archive.graph,
      roots: deletes.map(({ object }) => object),
      policy: deletes[0]?.propagation,
    });
  }

  #saver(step: ChangeStep, write: PlannedWrite) {
    const { journal } = this.#options;
    const entry = step.journalAs?.(write);
    if (!journal || !entry) return undefined;
    return (before?: KubeObject) =>
      journal.save({ action: entry.action, object: write.object, command: entry.command, before }).catch((error) => {
        if (!step.isRollback || !(error instanceof LastritesError)) throw error;
      });
  }
}

/** Owners are deleted before their dependents, or their controllers would create the dependents again. */
function ownersFirst(writes: readonly PlannedWrite[]): PlannedWrite[][] {
  const deleted = new Set(writes.filter(({ verb }) => verb === "delete").map(({ object }) => object.uid));
  const isDependent = ({ judged }: PlannedWrite) =>
    judged?.metadata.ownerReferences?.some(({ uid }) => deleted.has(uid));
  return [writes.filter((write) => !isDependent(write)), writes.filter(isDependent)];
}
