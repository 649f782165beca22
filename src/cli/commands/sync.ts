import { InvalidArgumentError, type Command } from "commander";
import type { FailOn } from "../../change/fail-on.ts";
import type { BundleReport } from "../../lifecycle/bundle/index.ts";
import { LastritesError } from "../../model/errors.ts";
import { describe, groupKind } from "../../model/object.ts";
import { sample } from "../../model/words.ts";
import { addArchiveFlags, archiverFor } from "../archiving.ts";
import { addFailOnFlag, addRetainVolumesFlag, repeated, timeoutMs } from "../flags.ts";
import { addOutputFlag, addReportFlags, exitCodeOf, printReport, unreadOnce, viewOf } from "../output.ts";
import { withRightsChecked } from "../remedy-rights.ts";
import { announceContext, clusterText } from "../context.ts";
import { addProfilesFlag, profilePaths } from "../profiles.ts";
import { programOf } from "../printed-commands.ts";
import { isSyncUnfinished, renderSync, summariseDeletions } from "../render/sync.ts";
import { paragraphs } from "../render/text.ts";
import { addRecursiveFlag } from "../targets.ts";
import { canAsk, confirm, EXIT, interruption, paint, printable } from "../terminal.ts";

interface Flags {
  filename?: string[];
  recursive?: boolean;
  dryRun?: boolean;
  allowEmpty?: boolean;
  adopt?: boolean;
  adoptSelector?: string;
  adoptKind?: string[];
  adoptNamespace?: string[];
  maxDeletes?: number;
  failOn?: FailOn[];
  retainVolumes?: boolean;
  timeout?: number;
  yes?: boolean;
  output: string;
}

/** The errors that mean "found something, and changed nothing". */
const FOUND = ["BundleConflict", "TooManyDeletes", "PlanRejected"];

function wholeNumber(value: string): number {
  if (!/^\d+$/.test(value)) throw new InvalidArgumentError("Give a whole number, 0 or more.");
  return Number(value);
}

const listed = (value: string, previous: string[] = []) => [...previous, ...value.split(",").map((one) => one.trim())];

export function define(command: Command): void {
  addReportFlags(command);
  addArchiveFlags(command);
  addRecursiveFlag(addOutputFlag(command))
    .argument("<name>", "the bundle, which is recorded in a Secret of this name (or configmap/NAME) in the namespace")
    .option(
      "-f, --filename <path>",
      "a file or folder of manifests, or - for standard input; can be repeated",
      repeated,
    )
    .option("--dry-run", "show the plan and change nothing")
    .option("--adopt", "take over existing objects that have the name of a shipped one")
    .option("--adopt-selector <selector>", "treat objects with these labels or annotations as the bundle's own")
    .option(
      "--adopt-kind <kinds>",
      "the kinds that --adopt-selector searches (default: those of the manifests)",
      listed,
    )
    .option("--adopt-namespace <names>", "the namespaces that it searches (default: those of the manifests)", listed)
    .option("--allow-empty", "accept a bundle, or a file, with no objects, and delete all that it had")
    .option("--max-deletes <count>", "exit 2 if more of the bundle's objects would be deleted", wholeNumber);
  addProfilesFlag(addRetainVolumesFlag(addFailOnFlag(command)))
    .option("--timeout <duration>", "how long to wait for a deleted object to go (default: 30s)", timeoutMs)
    .option("-y, --yes", "do not ask")
    .action((name: string, flags: Flags) => sync(name, flags, command));
}

async function sync(name: string, flags: Flags, command: Command): Promise<void> {
  const [{ syncBundle, BundleError }, { connect }] = await Promise.all([
    import("../../lifecycle/bundle/index.ts"),
    import("../connect.ts"),
  ]);
  const { manifests, skipped } = await read(flags);
  const client = connect(command);
  announceContext(command);
  const isText = flags.output === "text";
  const program = programOf(command);
  let shown = false;

  async function textOf(report: BundleReport, stream: NodeJS.WriteStream): Promise<string> {
    const summary = report.dryRun && !shown ? summariseDeletions(report) : undefined;
    const deletions = summary && (await withRightsChecked(summary, client, report.unread));
    return renderSync(report, viewOf(command, stream), { program, afterPlan: shown, deletions });
  }

  async function print(report: BundleReport): Promise<void> {
    await printReport(command, { data: report, text: () => textOf(report, process.stdout) });
  }

  async function ask(plan: BundleReport): Promise<boolean> {
    // With no work there is nothing to ask. Only the record is written, which stops an earlier sync that is waiting.
    if (plan.objects.every(({ action }) => action === "none")) return flags.yes === true || canAsk() === true;
    await assertNotSkipped(plan, skipped);
    // Standard output has one JSON document, so there the plan is shown as progress.
    const stream = isText ? process.stdout : process.stderr;
    stream.write(`${paragraphs([await textOf(plan, stream), unreadOnce(command, plan.unread, stream)])}\n\n`);
    shown = true;
    try {
      await confirm(`Go ahead on ${clusterText(client.connection)}?`, flags, plan);
    } catch (error) {
      if (!isText) await print(plan);
      throw error;
    }
    return true;
  }

  try {
    const { dryRun, allowEmpty, adopt, adoptSelector, maxDeletes, failOn, retainVolumes } = flags;
    const report = await syncBundle(client, {
      name,
      manifests,
      dryRun,
      allowEmpty,
      adopt,
      adoptSelector,
      adoptKinds: flags.adoptKind,
      adoptNamespaces: flags.adoptNamespace,
      maxDeletes,
      failOn,
      retainVolumes,
      profiles: profilePaths(command),
      timeoutMs: flags.timeout,
      confirm: ask,
      archiver: await archiverFor(command, client),
      signal: interruption(),
    });
    await print(report);
    process.exitCode = exitCodeOf(command, report.objects.some(isSyncUnfinished), report.unread);
  } catch (error) {
    if (!(error instanceof BundleError)) throw error;
    await print(error.report);
    if (!FOUND.includes(error.code)) throw error;
    process.stderr.write(`${printable(error.message)}\n`);
    process.exitCode = EXIT.found;
  } finally {
    await client.close();
  }
}

async function read({ filename = [], recursive, allowEmpty }: Flags) {
  if (filename.length === 0 && !allowEmpty) throw new LastritesError("Usage", "name the bundle's manifests with -f");
  const { readManifests } = await import("../../kube/manifests/read.ts");
  const skipped: string[] = [];
  const emptyPaths: string[] = [];
  const parts = [];
  for (const path of new Set(filename)) {
    const part = await readManifests([path], { recursive, onSkipped: (folder) => skipped.push(folder) });
    if (part.length === 0) emptyPaths.push(path === "-" ? "standard input" : path);
    parts.push(part);
  }
  const manifests = parts.flat();
  // A path that gave no objects has no manifest of its own to say so.
  if (manifests[0]) manifests[0].emptyFiles = [...emptyPaths, ...(manifests[0].emptyFiles ?? [])];
  if (skipped.length > 0) {
    const warning = `${sample(skipped)} not read: pass -R for the folders inside a folder`;
    process.stderr.write(`${paint("yellow", "warning:", process.stderr)} ${printable(warning)}\n`);
  }
  return { manifests, skipped };
}

/** One forgotten flag must not delete half of a release. */
async function assertNotSkipped(plan: BundleReport, skipped: readonly string[]): Promise<void> {
  const deletes = plan.objects.filter(({ action }) => action === "delete").map(({ object }) => object);
  if (deletes.length === 0) return;
  const { readManifests } = await import("../../kube/manifests/read.ts");
  const toDelete = new Map(deletes.map((ref) => [`${groupKind(ref)}/${ref.name}`, ref]));
  for (const folder of skipped) {
    // A folder that holds other things than manifests was not meant to be read.
    for (const { manifest, file } of await readManifests([folder], { recursive: true }).catch(() => [])) {
      const ref = toDelete.get(`${groupKind(manifest)}/${manifest.metadata.name}`);
      if (!ref) continue;
      const problem = `nothing was changed: this would delete ${describe(ref)}, which ${file} still has`;
      throw new LastritesError("FolderSkipped", `${problem}. Pass -R, or move that file out of the folder`);
    }
  }
}
