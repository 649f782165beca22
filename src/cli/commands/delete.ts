import type { Command } from "commander";
import { probed } from "../../change/delete/probe.ts";
import {
  isBlocked,
  type DeletePlan,
  type DeleteReport,
  type Outcome,
  type Result,
} from "../../change/delete/report.ts";
import { run } from "../../change/delete/run.ts";
import { describeSchedule, schedule, type Schedule } from "../../change/delete/schedule.ts";
import { readUsers } from "../../change/delete/users.ts";
import { diagnose } from "../../inspect/diagnose.ts";
import { LastritesError, messageOf } from "../../model/errors.ts";
import { Graph } from "../../model/graph.ts";
import type { Propagation } from "../../model/marks.ts";
import { refOf, type Ref } from "../../model/object.ts";
import { parseSelector } from "../../model/selector.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { addCascadeFlag, timeoutMs } from "../flags.ts";
import { addOutputFlag, printReport, unreadText } from "../output.ts";
import { startProgress, type Progress } from "../progress.ts";
import { deletePlanText, outcomeText, waitingText, waveText } from "../render/delete.ts";
import { renderWhy } from "../render/why.ts";
import { openSource, type Source } from "../source.ts";
import { addTargetFlags, namesTargets, type TargetFlags } from "../targets.ts";
import { confirm, EXIT, exitCode, interruption, printable } from "../terminal.ts";

interface Flags extends TargetFlags {
  cascade: Propagation;
  timeout?: number;
  dryRun?: boolean;
  probe?: boolean;
  force?: boolean;
  yes?: boolean;
  output: string;
}

const DEFAULT_TIMEOUT_MS = 5 * 60_000;
const REDRAW_MS = 200;
const STUCK: Outcome[] = ["blocked", "refused", "changed", "timed-out"];
const NOTHING: Snapshot = {
  origin: "cluster",
  takenAt: "",
  resources: [],
  unavailable: [],
  objects: [],
  listed: {},
  unread: [],
  probes: [],
};

export function define(command: Command): void {
  command.argument("[objects...]", "as for kubectl delete: ns/shop, deploy web api, or a kind with -l or --all");
  addOutputFlag(addCascadeFlag(addTargetFlags(command)))
    .option("--timeout <duration>", "how long to wait in all, or 0 for no limit (default: 5m)", timeoutMs)
    .option("--dry-run", "show the plan and change nothing")
    .option("--probe", "with --dry-run, also ask the server whether it would refuse; this calls admission webhooks")
    .option("--force", "start even if the plan is refused or certain to hang; no finalizer is removed")
    .option("-y, --yes", "do not ask")
    .action(async (args: string[]) => {
      const flags = command.optsWithGlobals<Flags>();
      if (!namesTargets(args, flags))
        throw new LastritesError("Usage", "name what to delete, such as ns/shop, or pass -f");
      const source = await openSource(command);
      await remove(command, source, await source.resolve(args, flags), flags).finally(() => source.close());
    });
}

async function remove(command: Command, source: Source, targets: Ref[], flags: Flags): Promise<void> {
  const client = source.client!;
  const mayStart = !flags.dryRun && (flags.yes || (process.stdin.isTTY && process.stderr.isTTY));
  const snapshot = targets.some(({ uid }) => uid) ? await source.snapshot(targets) : NOTHING;
  let shown = schedule(new Graph(snapshot), targets, flags.cascade);
  const { users, unread } = await readUsers(client, shown.reach);
  if (users.size > 0) shown = schedule(shown.reach.graph, targets, flags.cascade, users);
  if (mayStart || flags.probe) shown = await probed(client, shown);
  const plan = describeSchedule(shown);
  plan.unread = [...plan.unread, ...unread];
  // `plan` advises --probe, which this command has then done or is about to.
  if (!flags.dryRun) plan.notes = plan.notes.filter((note) => !note.includes("--probe"));

  let isShown = false;
  async function finish(result: Partial<Result> & { outcome: Outcome }, why?: string): Promise<void> {
    const remaining = plan.waves.flatMap(({ awaits }) => awaits);
    const data: DeleteReport = { sent: [], remaining, obstacles: [], ...plan, ...result };
    const text = () => [isShown ? "" : deletePlanText(data), outcomeText(data, why)].filter(Boolean).join("\n\n");
    await printReport(command, { data, text });
    if (data.outcome === "failed" || data.outcome === "interrupted") process.exitCode = EXIT.error;
    else if (data.outcome === "unconfirmed") process.exitCode = EXIT.blind;
    else process.exitCode = exitCode(STUCK.includes(data.outcome), data.unread);
  }

  if (isBlocked(plan) && (flags.dryRun || !flags.force)) return finish({ outcome: "blocked" });
  if (flags.dryRun) return finish({ outcome: "planned" });
  if (plan.waves.length === 0) return finish({ outcome: "deleted" });

  // Standard output has one JSON document, so there the plan is shown as progress.
  const stream = flags.output === "text" ? process.stdout : process.stderr;
  stream.write(`${[deletePlanText(plan), unreadText(plan.unread, stream)].filter(Boolean).join("\n\n")}\n\n`);
  isShown = true;
  await confirm(`Delete from ${client.server}?`, flags).catch(async (error: unknown) => {
    if (flags.output !== "text") await finish({ outcome: "planned" });
    throw error;
  });

  const { waitingFor, ...result } = await carryOut(source, shown, plan, flags);
  if (result.outcome !== "timed-out") return finish(result);
  try {
    const refs = waitingFor.map(refOf);
    const { graph, report } = await diagnose(await source.snapshot(refs, { preview: false }), refs, client);
    plan.unread = [...new Map([...plan.unread, ...report.unread].map((one) => [one.resource, one])).values()];
    await finish({ ...result, why: report.targets }, renderWhy(graph, report, command.parent?.name()));
  } catch (error) {
    if (!(error instanceof LastritesError)) throw error;
    await finish({ ...result, obstacles: [{ reason: `the cause could not be looked up: ${messageOf(error)}` }] });
  }
}

async function carryOut(source: Source, shown: Schedule, plan: DeletePlan, flags: Flags) {
  // A refusal that an earlier wave ends says nothing of the cluster after that wave.
  const gated = new Set(
    shown.waves.flatMap(({ steps }) => steps.filter((step) => step.gated).map(({ object }) => object.metadata.uid)),
  );
  const probes = shown.reach.graph.snapshot.probes.filter(({ uid }) => !gated.has(uid));
  let progress: Progress | undefined;
  let status: (() => string) | undefined;
  let wave = "";
  // Ten thousand objects that go are ten thousand changes, and the text is worked out only as often as it can be read.
  const redraw = setInterval(() => {
    if (status) progress?.update(`${wave}: ${status()}`);
    status = undefined;
  }, REDRAW_MS);
  try {
    return await run(source.client!, shown, plan, {
      read: async (signal) => new Graph({ ...(await source.snapshot(shown.targets, { signal })), probes }),
      stale: !flags.yes,
      selector: flags.selector && !flags.filename ? parseSelector(flags.selector) : undefined,
      timeoutMs: flags.timeout ?? DEFAULT_TIMEOUT_MS,
      signal: interruption(),
      onWave(at) {
        progress?.end();
        wave = `Wave ${at + 1} of ${plan.waves.length}`;
        const text = `${wave}: ${waveText(plan.waves[at]!)}`;
        process.stderr.write(`${printable(text)}\n`);
        progress = startProgress(text);
        status = undefined;
      },
      onWait(pending, trouble) {
        status = () => (pending.size === 0 ? "going on" : waitingText(pending) + (trouble ? ` (${trouble})` : ""));
      },
    });
  } finally {
    clearInterval(redraw);
    progress?.end();
  }
}
