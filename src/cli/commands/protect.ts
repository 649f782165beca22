import { InvalidArgumentError, Option, type Command } from "commander";
import { listProtected } from "../../analysis/protected.ts";
import { applyProtections, whyNotReady, whyUnprotected } from "../../change/protect.ts";
import type { Client } from "../../kube/client.ts";
import { LastritesError } from "../../model/errors.ts";
import { Graph } from "../../model/graph.ts";
import { namespaceRef } from "../../model/kinds.ts";
import { describeSome } from "../../model/object.ts";
import { protectionFor, protectionsFor, type ProtectionManifest } from "../../model/protection/manifest.ts";
import { compileProtection } from "../../model/protection/protection.ts";
import { parseDuration } from "../../model/rules/deadline.ts";
import { parseSelector } from "../../model/selector.ts";
import { count } from "../../model/words.ts";
import { announceContext } from "../context.ts";
import { timeoutMs } from "../flags.ts";
import { addOutputFlag, addReportFlags, exitCodeOf, printReport, viewOf } from "../output.ts";
import { withProgress } from "../progress.ts";
import { kubectlName, printManifests } from "../render/manifests.ts";
import { protectedText } from "../render/protected.ts";
import { addSourceFlags, note, openSource, type ObjectSource } from "../source.ts";
import { addTargetFlags, namesTargets, type TargetFlags } from "../targets.ts";
import { kindsFor, parseArguments, usage } from "../targets/spelling.ts";
import { printable } from "../terminal.ts";

interface Flags extends TargetFlags {
  name?: string;
  retainFor?: string;
  reach?: "Namespace" | "Cluster";
  message?: string;
  apply?: boolean;
  timeout?: number;
  output: string;
}

const DEFAULT_TIMEOUT_MS = 30_000;

export function define(command: Command): void {
  const reach = new Option("--reach <reach>", "with Cluster, also cover owners and deployers outside the namespace");
  addTargetFlags(command.argument("[object...]", "what to protect, such as pvc/data (default: list what is protected)"))
    .addOption(
      new Option("--apply", "apply the Protection and wait until it is ready, in place of printing it").conflicts(
        "from",
      ),
    )
    .option(
      "--retain-for <duration>",
      "let a claim be deleted, and keep its disk for this long, such as 7d",
      parseRetainFor,
    )
    .addOption(reach.choices(["Namespace", "Cluster"]).conflicts("retainFor"))
    .addOption(new Option("--message <text>", "add this to each refusal").conflicts("retainFor"))
    .option("--name <name>", "the Protection's name (default: made from the objects)")
    .option("--timeout <duration>", "how long --apply waits for the operator (default: 30s)", timeoutMs);
  addOutputFlag(addReportFlags(addSourceFlags(command))).action(async (args: string[]) => {
    const flags = command.optsWithGlobals<Flags>();
    const source = await openSource(command);
    try {
      if (!namesTargets(args, flags)) return await list(command, source, flags);
      const manifests = await manifestsFor(source, args, flags);
      if (flags.apply) return await apply(command, source.client!, manifests, flags);
      printManifests(manifests, flags.output);
      if (process.stdout.isTTY) note("nothing was changed: pass --apply to apply this");
    } finally {
      await source.close();
    }
  });
}

function parseRetainFor(text: string): string {
  if (parseDuration(text)) return text;
  throw new InvalidArgumentError("Give a duration above zero, such as 90m, 168h or 7d.");
}

async function list(command: Command, source: ObjectSource, flags: Flags): Promise<void> {
  const { apply: applies, retainFor, reach, message, name, selector, all } = flags;
  if ([applies, retainFor, reach, message, name, selector, all].some((flag) => flag !== undefined)) {
    throw usage("say what to protect, such as pvc/data or pvc -l app=shop");
  }
  const namespace = (!flags.allNamespaces && flags.namespace) || undefined;
  const report = listProtected(
    new Graph(await source.snapshot(namespace ? [namespaceRef(namespace)] : undefined)),
    namespace,
  );
  await printReport(command, { data: report, text: () => protectedText(report, namespace, viewOf(command)) });
  process.exitCode = exitCodeOf(command, false, report.unread);
}

/** With `-l` or `--all` the Protection has a selector, and so covers objects that are made later too. */
async function manifestsFor(source: ObjectSource, args: string[], flags: Flags): Promise<ProtectionManifest[]> {
  const { retainFor, reach, message, name } = flags;
  const settings = { onDelete: retainFor ? "Retain" : "Refuse", retainFor, reach, message } as const;
  const objects = await source.resolve(args, flags);
  const missing = objects.filter(({ uid }) => !uid);
  if (missing.length > 0)
    throw new LastritesError("NotFound", `cannot protect what does not exist: ${describeSome(missing)}`);
  let manifests = protectionsFor(objects, settings);
  if (!flags.filename && (flags.selector || flags.all)) {
    const { resources, unavailable } = await (source.client?.discovery.catalog() ?? source.snapshot(undefined));
    const selector = flags.selector ? parseSelector(flags.selector) : undefined;
    manifests = parseArguments(args)
      .flatMap(({ type }) => kindsFor(type, resources, unavailable))
      .map((kind) => {
        const namespace = kind.namespaced && !flags.allNamespaces ? source.namespace : undefined;
        return protectionFor({ ...kind, namespace, selector }, settings);
      });
    if (objects.length === 0) note("no object matches now");
  }
  if (manifests.length === 0) throw new LastritesError("NoMatch", "no object matches");
  if (name !== undefined && manifests.length > 1) {
    throw usage(
      `--name names one Protection, and these kinds and namespaces need ${count(manifests.length, "Protection")}`,
    );
  }
  for (const { metadata, spec } of manifests) {
    metadata.name = name ?? metadata.name;
    const { problem } = compileProtection(metadata.name, spec);
    if (problem) throw usage(problem);
  }
  return manifests;
}

async function apply(command: Command, client: Client, manifests: ProtectionManifest[], flags: Flags): Promise<void> {
  announceContext(command);
  await applyProtections(client, manifests);
  const deadline = performance.now() + (flags.timeout ?? DEFAULT_TIMEOUT_MS);
  const waits = manifests.map(
    async (manifest) =>
      (await whyNotReady(client, manifest.metadata.name, deadline)) ?? whyUnprotected(client, manifest),
  );
  const problems = await withProgress("Waiting for the operator", Promise.all(waits));
  const applied = manifests.map(({ metadata: { name } }, at) => ({
    name,
    ready: !problems[at],
    problem: problems[at],
  }));
  const lineOf = (manifest: ProtectionManifest, at: number) =>
    printable(`${kubectlName(manifest)} applied, ${problems[at] ? `but not ready: ${problems[at]}` : "and ready"}`);
  const data = { applied, unread: [] };
  await printReport(command, { data, text: () => manifests.map(lineOf).join("\n") });
  process.exitCode = exitCodeOf(command, problems.some(Boolean), []);
}
