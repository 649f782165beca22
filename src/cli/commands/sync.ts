import type { Command } from "commander";
import type { BundleReport } from "../../lifecycle/bundle/report.ts";
import { LastritesError } from "../../model/errors.ts";
import { describe, groupKind } from "../../model/object.ts";
import { sample } from "../../model/words.ts";
import { repeated, timeoutMs } from "../flags.ts";
import { addOutputFlag, printReport, unreadText } from "../output.ts";
import { isUnfinished, renderSync } from "../render/sync.ts";
import { addRecursiveFlag } from "../targets.ts";
import { confirm, EXIT, exitCode, interruption, paint, printable } from "../terminal.ts";

interface Flags {
  filename?: string[];
  recursive?: boolean;
  dryRun?: boolean;
  allowEmpty?: boolean;
  adopt?: boolean;
  timeout?: number;
  yes?: boolean;
  output: string;
}

export function define(command: Command): void {
  addRecursiveFlag(addOutputFlag(command))
    .argument("<name>", "the bundle, which is recorded in a Secret of this name (or configmap/NAME) in the namespace")
    .option(
      "-f, --filename <path>",
      "a file or folder of manifests, or - for standard input; can be repeated",
      repeated,
    )
    .option("--dry-run", "show the plan and change nothing")
    .option("--adopt", "take over existing objects that have the name of a shipped one")
    .option("--allow-empty", "accept a bundle, or one -f, with no objects, and delete all that it had")
    .option("--timeout <duration>", "how long to wait for a deleted object to go (default: 30s)", timeoutMs)
    .option("-y, --yes", "do not ask")
    .action((name: string, flags: Flags) => sync(name, flags, command));
}

async function sync(name: string, flags: Flags, command: Command): Promise<void> {
  const { dryRun, allowEmpty, adopt, timeout } = flags;
  const [{ syncBundle }, { BundleError }, { connect }] = await Promise.all([
    import("../../lifecycle/bundle/sync.ts"),
    import("../../lifecycle/bundle/report.ts"),
    import("../connect.ts"),
  ]);
  const { manifests, skipped, empty } = await read(flags);
  const client = connect(command);
  const isText = flags.output === "text";
  let shown = false;

  async function print(report: BundleReport): Promise<void> {
    await printReport(command, { data: report, text: () => renderSync(report, process.stdout, shown) });
  }

  async function ask(plan: BundleReport): Promise<boolean> {
    // With no work there is nothing to ask, and at most the record to tidy.
    if (plan.objects.every(({ action }) => action === "none")) return flags.yes === true;
    await assertNotSkipped(plan, skipped);
    if (!allowEmpty) assertNoneEmpty(plan, empty);
    // Standard output has one JSON document, so there the plan is shown as progress.
    const stream = isText ? process.stdout : process.stderr;
    stream.write(`${[renderSync(plan, stream), unreadText(plan.unread, stream)].filter(Boolean).join("\n\n")}\n\n`);
    shown = true;
    try {
      await confirm(`Go ahead on ${client.server}?`, flags);
    } catch (error) {
      if (!isText) await print(plan);
      throw error;
    }
    return true;
  }

  try {
    const options = { name, manifests, dryRun, allowEmpty, adopt, timeoutMs: timeout };
    const report = await syncBundle(client, { ...options, confirm: ask, signal: interruption() });
    await print(report);
    process.exitCode = exitCode(report.objects.some(isUnfinished), report.unread);
  } catch (error) {
    if (!(error instanceof BundleError)) throw error;
    await print(error.report);
    if (error.code !== "BundleConflict") throw error;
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
  const empty: string[] = [];
  const parts = [];
  for (const path of new Set(filename)) {
    const part = await readManifests([path], { recursive, onSkipped: (folder) => skipped.push(folder) });
    if (part.length === 0) empty.push(path === "-" ? "standard input" : path);
    parts.push(part);
  }
  if (skipped.length > 0) {
    const warning = `${sample(skipped)} not read: pass -R for the folders inside a folder`;
    process.stderr.write(`${paint("yellow", "warning:", process.stderr)} ${printable(warning)}\n`);
  }
  return { manifests: parts.flat(), skipped, empty };
}

/** A render that fails leaves its pipe empty, which must not read as a release that has dropped those objects. */
function assertNoneEmpty(plan: BundleReport, empty: readonly string[]): void {
  const deletes = plan.objects.filter(({ action }) => action === "delete").map(({ object }) => describe(object));
  if (empty.length === 0 || deletes.length === 0) return;
  const problem = `nothing was changed: no objects came from ${sample(empty)}, and this would delete ${sample(deletes)}`;
  throw new LastritesError("EmptyBundle", `${problem}. Pass --allow-empty if that is meant`);
}

/** One forgotten flag must not delete half of a release. */
async function assertNotSkipped(plan: BundleReport, skipped: readonly string[]): Promise<void> {
  const deletes = plan.objects.filter(({ action }) => action === "delete").map(({ object }) => object);
  if (deletes.length === 0) return;
  const { readManifests } = await import("../../kube/manifests/read.ts");
  const doomed = new Map(deletes.map((ref) => [`${groupKind(ref)}/${ref.name}`, ref]));
  for (const folder of skipped) {
    // A folder that holds other things than manifests was not meant to be read.
    for (const { manifest, file } of await readManifests([folder], { recursive: true }).catch(() => [])) {
      const ref = doomed.get(`${groupKind(manifest)}/${manifest.metadata.name}`);
      if (!ref) continue;
      const problem = `nothing was changed: this would delete ${describe(ref)}, which ${file} still has`;
      throw new LastritesError("FolderSkipped", `${problem}. Pass -R, or move that file out of the folder`);
    }
  }
}
