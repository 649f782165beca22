// The conversation of `undo`: save, show, ask, restore and report.
import { isSameCluster, type Archive } from "../../change/archive/index.ts";
import {
  combined,
  hasWork,
  missingRights,
  planUndo,
  readPresent,
  recover,
  reportOn,
  retainFirst,
  runUndo,
} from "../../change/undo/index.ts";
import { volumesAtRisk, withInstances, withNewDependents } from "../../change/undo/index.ts";
import type { UndoOutcome, UndoPlan, UndoReport } from "../../change/undo/index.ts";
import { LastritesError } from "../../model/errors.ts";
import { Graph } from "../../model/graph.ts";
import { isCrd } from "../../model/kinds.ts";
import { refOf } from "../../model/object.ts";
import type { Volume } from "../../model/volumes.ts";
import { count, sample, shellCommand } from "../../model/words.ts";
import { planStream } from "../output.ts";
import { clusterText } from "../context.ts";
import { startProgress } from "../progress.ts";
import { undoEndingText, undoPlanText } from "../render/undo.ts";
import { confirm, interruption, printable } from "../terminal.ts";
import type { Found, UndoContext } from "./find.ts";

export interface RestoreFlags {
  dryRun?: boolean;
  force?: boolean;
  yes?: boolean;
  verbose?: boolean;
  timeout?: number;
  output: string;
}

interface Printer {
  /** Prints the report. */
  finish(report: UndoReport, text: () => string): Promise<void>;
  unreadText(unread: UndoReport["unread"], stream: NodeJS.WriteStream): string;
}

/** One question, and what a yes restores. */
interface Step {
  part: Archive;
  question: string;
  /** Set for a step that another follows: the volumes that the later step needs, and that this one retains. */
  laterVolumes?: Volume[];
}

const DEFAULT_TIMEOUT_MS = 60_000;
/** Node fires a longer timer at once. */
const NO_LIMIT_MS = 2 ** 31 - 1;

export class Restoration {
  readonly #context: UndoContext;
  readonly #flags: RestoreFlags;
  readonly #printer: Printer;
  readonly #stream: NodeJS.WriteStream;
  #found: Found;
  #signal: AbortSignal | undefined;
  #restoredEarlier: UndoReport["restored"] = [];

  constructor(context: UndoContext, found: Found, flags: RestoreFlags, printer: Printer) {
    this.#context = context;
    this.#found = found;
    this.#flags = flags;
    this.#printer = printer;
    this.#stream = planStream(flags);
  }

  async run(): Promise<void> {
    const { client, cluster, readSnapshot } = this.#context;
    const { archive, path, isUnsaved, snapshot } = this.#found;
    if (isUnsaved) await this.#save(archive);
    else this.#say(printable(`Reading ${path}, which ${archive.savedBy} saved at ${archive.savedAt}`));
    const graph = new Graph(snapshot ?? (await readSnapshot(archive.roots)));

    const definitions = archive.entries.filter(
      ({ object }) => isCrd(object) && archive.unreadDefinitions?.includes(object.metadata.name),
    );
    if (definitions.length > 0 && isSameCluster(archive.cluster, cluster)) {
      this.#say("The instances of a deleted CRD can be read only once the CRD is back, so that comes first.");
      const laterVolumes = volumesAtRisk(await this.#plan(archive, graph));
      const part = { ...archive, entries: definitions, lost: [] };
      const question = `Create the CRD on ${clusterText(client.connection)}?`;
      if (!(await this.#take({ part, question, laterVolumes }, graph))) return;
      const again: (Archive | undefined)[] = [];
      for (const root of archive.roots) again.push(await recover(client, root, cluster, () => readSnapshot([root])));
      await this.#save(withInstances(archive, again.every((one) => one !== undefined) ? combined(again) : undefined));
    }
    const grown = withNewDependents(this.#found.archive, graph);
    if (grown) await this.#save(grown);
    await this.#take({ part: this.#found.archive, question: `Restore on ${clusterText(client.connection)}?` }, graph);
  }

  /** Whether the next step can follow. If not, the report has been printed. */
  async #take({ part, question, laterVolumes }: Step, graph: Graph): Promise<boolean> {
    const { client, folder } = this.#context;
    const { force, dryRun, yes, output, verbose } = this.#flags;
    const { source, path = "" } = this.#found;
    const plan = await this.#plan(part, graph);
    const shown = reportOn(part, source, plan);
    shown.retained.push(...(laterVolumes ?? []).map(refOf));
    const end = async (outcome: UndoOutcome, report = shown) => {
      const data = { outcome, archive: path, ...report, restored: [...this.#restoredEarlier, ...report.restored] };
      await this.#printer.finish(data, () => undoEndingText(data, shown, this.#commandToGoOn(), { verbose }));
      return false;
    };
    if (laterVolumes && !hasWork(plan)) return true;
    this.#say(undoPlanText(shown, { verbose, stream: this.#stream }));
    if (!hasWork(plan)) {
      if (!dryRun) await folder.setUnfinished(path, false);
      return end(plan.postponed.length > 0 ? "incomplete" : "restored");
    }
    if (plan.needsForce.length > 0 && !force) return end("blocked");
    const missing = await missingRights(client, graph, plan, laterVolumes);
    if (missing.length > 0)
      throw new LastritesError(
        "Forbidden",
        `nothing was changed: you may not ${sample(missing, 10)}. Ask an administrator for these rights, or give them the archive and this command: ${this.#commandToGoOn()}`,
      );
    if (dryRun) return end("planned");
    if (!yes) this.#say(this.#printer.unreadText(part.unread, this.#stream));
    await confirm(question, this.#flags).catch(async (error: unknown) => {
      if (output !== "text") await end("planned");
      throw error;
    });

    await folder.setUnfinished(path, true);
    await retainFirst(client, laterVolumes ?? []);
    const result = await this.#carryOut(part, plan, graph);
    const report = reportOn(part, source, plan, result);
    const isAllDone = !hasWork(result.plan) && result.failed.length === 0;
    if (isAllDone && laterVolumes) {
      this.#restoredEarlier = report.restored;
      return true;
    }
    if (isAllDone) await folder.setUnfinished(path, false);
    return end(isAllDone && result.plan.postponed.length === 0 ? "restored" : "incomplete", report);
  }

  async #plan(part: Archive, graph: Graph): Promise<UndoPlan> {
    const { client, cluster } = this.#context;
    const plan = planUndo(part, await readPresent(client, part), graph, this.#flags.force === true);
    if (!isSameCluster(part.cluster, cluster)) {
      const reason = `the archive is from another cluster, which was at ${part.cluster.server}`;
      plan.needsForce.unshift({ object: part.roots[0]!, reason });
    }
    return plan;
  }

  async #carryOut(part: Archive, plan: UndoPlan, graph: Graph) {
    const { force = false, timeout = DEFAULT_TIMEOUT_MS } = this.#flags;
    const signal = (this.#signal ??= interruption());
    const progress = startProgress("Restoring");
    const onProgress = (text: string) => progress.update(text);
    try {
      return await runUndo(this.#context.client, part, plan, {
        graph,
        force,
        timeoutMs: timeout || NO_LIMIT_MS,
        signal,
        onProgress,
      });
    } catch (error) {
      const cause: unknown = signal.aborted ? signal.reason : error;
      if (!(cause instanceof LastritesError)) throw cause;
      throw new LastritesError(
        cause.code,
        `${cause.message}. The archive has everything. To go on: ${this.#commandToGoOn()}`,
        { cause },
      );
    } finally {
      progress.end();
    }
  }

  async #save(archive: Archive): Promise<void> {
    const { part, path: earlier, source } = this.#found;
    const path = await this.#context.folder.save(archive, part ? undefined : earlier);
    this.#found = { archive, path, source };
    this.#say(printable(`Saved ${count(archive.entries.length, "object")} to ${path}`));
  }

  #commandToGoOn(): string {
    const { part = [], path = "" } = this.#found;
    return `${this.#context.program} ${shellCommand("undo", ...part, "--from", path)}`;
  }

  #say(text: string): void {
    if (text) this.#stream.write(`${text}\n\n`);
  }
}
