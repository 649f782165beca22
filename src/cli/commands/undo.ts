import type { Command } from "commander";
import { ArchiveFolder, clusterOf } from "../../change/archive/index.ts";
import type { UndoReport } from "../../change/undo/index.ts";
import type { Client } from "../../kube/client.ts";
import { describe } from "../../model/object.ts";
import { connect } from "../connect.ts";
import { afterEquals, timeoutMs } from "../flags.ts";
import { addOutputFlag, addReportFlags, exitCodeOf, printReport, unreadOnce, viewOf } from "../output.ts";
import { announceContext } from "../context.ts";
import { programOf } from "../printed-commands.ts";
import { addProfilesFlag, userProfiles } from "../profiles.ts";
import { deletionsText, undoCommandFor } from "../render/undo.ts";
import { readCluster } from "../source.ts";
import { EXIT, printable } from "../terminal.ts";
import { findDeletions, type UndoContext } from "../undo/find.ts";
import { listDeletions } from "../undo/list.ts";
import { Restoration, type RestoreFlags } from "../undo/restore.ts";

interface Flags extends RestoreFlags {
  from?: string;
  namespace?: string;
  allNamespaces?: boolean;
}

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
  addReportFlags(command);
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
    announceContext(command);
    await run(command, client, args).finally(() => client.close());
  });
}

async function run(command: Command, client: Client, args: string[]): Promise<void> {
  const flags = command.optsWithGlobals<Flags>();
  const profiles = await userProfiles(command);
  const context: UndoContext = {
    client,
    profiles,
    folder: new ArchiveFolder(),
    cluster: await clusterOf(client),
    program: programOf(command),
    readSnapshot: (focus) => readCluster(client, focus, { profiles, preview: false }),
  };
  if (args.length === 0 && flags.from === undefined) {
    const { deletions, unread } = await listDeletions(context, flags.allNamespaces ? undefined : flags.namespace);
    const { resources } = await client.discovery.catalog();
    const text = () =>
      deletionsText(deletions, (...roots) => undoCommandFor(context.program, resources, ...roots), viewOf(command));
    return finish(command, { ...NOTHING, outcome: "listed", deletions, unread }, text);
  }
  const found = await findDeletions(context, args, flags.from);
  if ("archive" in found)
    return new Restoration(context, found, flags, {
      finish: (data, text) => finish(command, data, text),
      unreadText: (unread, stream) => unreadOnce(command, unread, stream),
    }).run();
  return finish(command, { ...NOTHING, outcome: "not-on-record", lost: found }, () =>
    [
      ...found.map(({ object, reason }) => printable(`Cannot undo ${describe(object)}: ${reason}.`)),
      printable(`Nothing was changed. "${context.program} undo" lists the recent deletions, in every namespace.`),
    ].join("\n"),
  );
}

async function finish(command: Command, data: UndoReport, text: () => string): Promise<void> {
  await printReport(command, { data, text });
  const isShort = data.lost.length > 0 || data.outcome === "blocked" || data.outcome === "incomplete";
  process.exitCode = data.failed.length > 0 ? EXIT.error : exitCodeOf(command, isShort, data.unread);
}
