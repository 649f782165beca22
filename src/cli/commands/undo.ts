import type { Command } from "commander";
import { ArchiveFolder, clusterOf, isSameCluster } from "../../change/archive/index.ts";
import { hasWork, missingRights, planUndo, readPresent, recover, reportOn, runUndo } from "../../change/undo/index.ts";
import { withInstances, withNewDependents, type UndoOutcome, type UndoReport } from "../../change/undo/index.ts";
import type { Archive } from "../../change/archive/index.ts";
import type { Client } from "../../kube/client.ts";
import { LastritesError } from "../../model/errors.ts";
import { Graph } from "../../model/graph.ts";
import { isCrd } from "../../model/kinds.ts";
import { describe } from "../../model/object.ts";
import { count, sample, shellCommand } from "../../model/words.ts";
import { connect } from "../connect.ts";
import { afterEquals, timeoutMs } from "../flags.ts";
import { addOutputFlag, printReport, unreadText } from "../output.ts";
import { addProfilesFlag, userProfiles } from "../profiles.ts";
import { startProgress } from "../progress.ts";
import { deletionsText, undoCommandFor, undoEndingText, undoPlanText } from "../render/undo.ts";
import { readCluster } from "../source.ts";
import { confirm, EXIT, exitCode, interruption, printable } from "../terminal.ts";
import { findDeletion, type Found, type UndoContext } from "../undo/find.ts";
import { listDeletions } from "../undo/list.ts";

interface Flags {
  from?: string;
  namespace?: string;
  dryRun?: boolean;
  force?: boolean;
  yes?: boolean;
  timeout?: number;
  output: string;
}

const DEFAULT_TIMEOUT_MS = 60_000;
const NOTHING = {
  restored: [],
  reattached: [],
  retained: [],
  skipped: [],
  lost: [],
  needsForce: [],
  failed: [],
  notes: [],
  unread: [],
};

export function define(command: Command): void {
  addProfilesFlag(command)
    .argument("[object...]", "what was deleted, such as ns/shop (default: list the recent deletions)")
    .option(
      "--from <archive>",
      "restore from this archive, or with an object the part that went with that object",
      afterEquals,
    )
    .option("-A, --all-namespaces", "list the deletions in every namespace, which is the default without -n")
    .option("--dry-run", "save the archive and show the plan, but change nothing in the cluster")
    .option("--force", "also do what the plan lists as needing --force; no object is ever overwritten")
    .option(
      "--timeout <duration>",
      "how long to wait for a CRD to be served or a claim to be bound (default: 1m)",
      timeoutMs,
    )
    .option("-y, --yes", "do not ask");
  addOutputFlag(command).action(async (args: string[]) => {
    const client = connect(command);
    await run(command, client, args).finally(() => client.close());
  });
}

async function run(command: Command, client: Client, args: string[]): Promise<void> {
  const flags = command.optsWithGlobals<Flags & { allNamespaces?: boolean }>();
  const profiles = await userProfiles(command);
  const context: UndoContext = {
    client,
    profiles,
    folder: new ArchiveFolder(),
    cluster: await clusterOf(client),
    program: command.parent!.name(),
    readSnapshot: (focus) => readCluster(client, focus, { profiles, preview: false }),
  };
  if (args.length === 0 && flags.from === undefined) {
    const { deletions, unread } = await listDeletions(context, flags.allNamespaces ? undefined : flags.namespace);
    const { resources } = await client.discovery.catalog();
    const text = () =>
      deletionsText(deletions, (deletion) => undoCommandFor(context.program, resources, deletion.root));
    return finish(command, { ...NOTHING, outcome: "listed", deletions, unread }, text);
  }
  const found = await findDeletion(context, args, flags.from);
  if ("archive" in found) return restore(command, context, found, flags);
  const lost = [{ object: found.ref, reason: found.reason }];
  return finish(command, { ...NOTHING, outcome: "not-on-record", lost }, () =>
    printable(`Cannot undo ${describe(found.ref)}: ${found.reason}.`),
  );
}

async function finish(command: Command, data: UndoReport, text: () => string): Promise<void> {
  await printReport(command, { data, text });
  const isShort = data.lost.length > 0 || data.outcome === "blocked" || data.outcome === "incomplete";
  process.exitCode = data.failed.length > 0 ? EXIT.error : exitCode(isShort, data.unread);
}

async function restore(command: Command, context: UndoContext, found: Found, flags: Flags): Promise<void> {
  const { client, folder, cluster, program } = context;
  const { source } = found;
  let { archive, path } = found;
  // Standard output has one JSON document, so there the plan is shown as progress.
  const stream = flags.output === "text" ? process.stdout : process.stderr;
  const say = (text: string) => void stream.write(`${text}\n\n`);
  const save = async (changed: Archive) => {
    archive = changed;
    path = await folder.save(archive, found.isPart ? undefined : path);
    found.isPart = false;
    say(printable(`Saved ${count(archive.entries.length, "object")} to ${path}`));
  };
  if (source === "history") await save(archive);
  else say(printable(`Reading ${path}, which ${archive.savedBy} saved at ${archive.savedAt}`));

  const graph = new Graph(found.snapshot ?? (await context.readSnapshot(archive.roots)));
  const isElsewhere = !isSameCluster(archive.cluster, cluster);
  const force = flags.force === true;
  let signal: AbortSignal | undefined;
  let earlier: UndoReport["restored"] = [];

  /** Shows a plan, asks, and carries the plan out. Prints the report, unless this is a first step that has succeeded. */
  async function step(part: Archive, question: string, isLast: boolean): Promise<boolean> {
    const plan = planUndo(part, await readPresent(client, part), graph, force);
    if (isElsewhere) {
      plan.needsForce.unshift({
        object: archive.roots[0]!,
        reason: `the archive is from another cluster, which was at ${archive.cluster.server}`,
      });
    }
    const shown = reportOn(part, source, plan);
    const end = async (outcome: UndoOutcome, report = shown) => {
      const data = { outcome, archive: path, ...report, restored: [...earlier, ...report.restored] };
      const again = `${program} ${shellCommand("undo", ...(found.isPart ? command.args : []), "--from", path!)}`;
      await finish(command, data, () => undoEndingText(data, shown, again));
      return false;
    };
    const text = undoPlanText(shown, stream);
    if (text) say(text);
    if (!hasWork(plan)) {
      if (!isLast) return true;
      if (plan.postponed.length === 0 && !flags.dryRun) await folder.setUnfinished(path!, false);
      return end(plan.postponed.length > 0 ? "incomplete" : "restored");
    }
    if (plan.needsForce.length > 0 && !force) return end("blocked");
    const missing = await missingRights(client, graph, plan);
    if (missing.length > 0)
      throw new LastritesError("RightsMissing", `nothing was changed: you may not ${sample(missing, 10)}`);
    if (flags.dryRun) return end("planned");
    if (!flags.yes && part.unread.length > 0) say(unreadText(part.unread, stream));
    await confirm(question, flags).catch(async (error: unknown) => {
      if (flags.output !== "text") await end("planned");
      throw error;
    });

    await folder.setUnfinished(path!, true);
    const progress = startProgress("Restoring");
    const timeout = flags.timeout ?? DEFAULT_TIMEOUT_MS;
    const options = {
      graph,
      force,
      timeoutMs: timeout || 2 ** 31 - 1,
      signal: (signal ??= interruption()),
      onProgress: (line: string) => progress.update(line),
    };
    const result = await runUndo(client, part, plan, options)
      .catch((error: unknown) => {
        const advice = `. Nothing is lost: to go on, run ${program} ${shellCommand("undo", "--from", path!)}`;
        const cause: unknown = signal?.aborted ? signal.reason : error;
        throw cause instanceof LastritesError
          ? new LastritesError(cause.code, cause.message + advice, { cause })
          : cause;
      })
      .finally(() => progress.end());
    const report = reportOn(part, source, plan, result);
    const isComplete = !hasWork(result.plan) && result.plan.postponed.length === 0 && result.failed.length === 0;
    if (isComplete && !isLast) return Boolean((earlier = report.restored));
    if (isComplete) await folder.setUnfinished(path!, false);
    return end(isComplete ? "restored" : "incomplete", report);
  }

  const definitions = archive.entries.filter(
    ({ object }) => isCrd(object) && archive.unreadDefinitions?.includes(object.metadata.name),
  );
  if (definitions.length > 0 && !isElsewhere) {
    say("The instances of a deleted CRD can be read only once the CRD is back, so that comes first.");
    if (!(await step({ ...archive, entries: definitions, lost: [] }, `Create the CRD on ${client.server}?`, false)))
      return;
    const [root] = archive.roots;
    await save(withInstances(archive, await recover(client, root!, cluster, () => context.readSnapshot([root!]))));
  }
  const grown = withNewDependents(archive, graph);
  if (grown) await save(grown);
  await step(archive, `Restore on ${client.server}?`, true);
}
