import { randomUUID } from "node:crypto";
import { realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { Readable } from "node:stream";
import { getSystemErrorMap } from "node:util";
import type { Command } from "commander";
import { formatSnapshot } from "../../kube/snapshot/format.ts";
import { LastritesError } from "../../model/errors.ts";
import { NAMESPACE } from "../../model/kinds.ts";
import { count } from "../../model/words.ts";
import { afterEquals } from "../flags.ts";
import { addReportFlags, exitCodeOf, unreadOnce } from "../output.ts";
import { contextFooter } from "../context.ts";
import { addSourceFlags, openSource } from "../source.ts";
import { addTargetFlags, namesTargets, type TargetFlags } from "../targets.ts";
import { usage } from "../targets/spelling.ts";
import { printable } from "../terminal.ts";

export function define(command: Command): void {
  addReportFlags(command);
  command
    .argument(
      "[object...]",
      "save only what can matter to these, such as ns/shop (default: the whole cluster, or with -n that namespace)",
    )
    .option(
      "-o, --output <file>",
      "the file to write, which only you can read (default: standard output)",
      afterEquals,
    );
  addSourceFlags(addTargetFlags(command)).action(run);
}

async function run(args: string[], flags: TargetFlags & { output?: string }, command: Command): Promise<void> {
  // Elsewhere `-o` takes a format, and a file called "json" would be a surprise.
  if (/^(text|yaml|html|dot)$/.test(flags.output ?? ""))
    throw usage("a snapshot is always JSON: -o takes the file to write");
  const file = flags.output === "-" || flags.output === "json" ? undefined : flags.output;
  if (!flags.output && process.stdout.isTTY)
    throw usage("say where to save it: -o snapshot.json, or -o - for this terminal");
  const source = await openSource(command);
  try {
    const focus = await source.resolve(args, flags);
    if (focus.length === 0 && namesTargets(args, flags)) throw new LastritesError("NoObjects", "no objects match");
    const namespace = focus.length === 0 && !flags.allNamespaces && command.optsWithGlobals<TargetFlags>().namespace;
    if (!source.client && focus.length > 0) throw usage("--from is saved whole: name no objects with it");
    const read = await (namespace
      ? source.snapshot([{ ...NAMESPACE, name: namespace }], { preview: false, allReleases: true })
      : source.snapshot(focus, { allReleases: true }));
    const { context, server } = source.client?.connection ?? {};
    const snapshot = server ? { ...read, cluster: { context, server } } : read;
    if (file) await save(file, formatSnapshot(snapshot));
    else Readable.from(formatSnapshot(snapshot)).pipe(process.stdout);
    const saved = file && `Saved ${count(snapshot.objects.length, "object")} to ${printable(file)}`;
    for (const text of [
      saved,
      unreadOnce(command, snapshot.unread, process.stderr),
      contextFooter(command, process.stderr),
    ])
      if (text) process.stderr.write(`${text}\n`);
    process.exitCode = exitCodeOf(command, false, snapshot.unread);
  } finally {
    await source.close();
  }
}

/** Writes a new file and renames it. The result never inherits an old file's mode, and a failed write loses nothing. */
async function save(file: string, pieces: Iterable<string>): Promise<void> {
  const target = await realpath(file).catch(() => file);
  const draft = `${target}.${randomUUID().slice(0, 8)}.tmp`;
  try {
    // A device or a pipe must be written to, not replaced.
    if ((await stat(file).catch(() => undefined))?.isFile() === false) return await writeFile(file, pieces);
    await writeFile(draft, pieces, { mode: 0o600, flag: "wx" });
    await rename(draft, target);
  } catch (error) {
    await rm(draft, { force: true }).catch(() => {});
    const { errno, message } = error as NodeJS.ErrnoException;
    throw new LastritesError(
      "UnwritableFile",
      `cannot write ${file}: ${getSystemErrorMap().get(errno ?? 0)?.[1] ?? message}`,
    );
  }
}
