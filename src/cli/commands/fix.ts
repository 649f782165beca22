import { InvalidArgumentError, type Command } from "commander";
import { CAUSE_CODES, type CauseCode } from "../../graph/codes.ts";
import { applyFix } from "../../change/fix/apply.ts";
import { planFix, type FixOptions, type FixPlan } from "../../change/fix/plan.ts";
import { reportPlan, type FixReport } from "../../change/fix/report.ts";
import { Journal } from "../../change/journal.ts";
import { diagnose } from "../../inspect/diagnose.ts";
import type { Client } from "../../kube/client.ts";
import { LastritesError } from "../../model/errors.ts";
import { describe } from "../../model/object.ts";
import { sample } from "../../model/words.ts";
import { addArchiveFlags, archiverFor } from "../archiving.ts";
import { afterEquals, timeoutMs } from "../flags.ts";
import { addOutputFlag, addReportFlags, exitCodeOf, planStream, printReport, viewOf } from "../output.ts";
import { announceContext } from "../context.ts";
import { findDenials } from "../remedy-rights.ts";
import { addProfilesFlag } from "../profiles.ts";
import { withProgress } from "../progress.ts";
import { paragraphs } from "../render/text.ts";
import { commandsIn, renderEnding, renderPlan, renderProgress } from "../render/fix.ts";
import { openSource } from "../source.ts";
import { addTargetFlags, namesTargets, type TargetFlags } from "../targets.ts";
import { culpritNamed } from "../targets/culprit.ts";
import { interruption } from "../terminal.ts";

interface Flags extends TargetFlags {
  apply?: boolean;
  force?: boolean;
  cause?: CauseCode;
  culprit?: string;
  timeout?: number;
  output: string;
}

export function define(command: Command): void {
  addReportFlags(command);
  addArchiveFlags(command);
  addProfilesFlag(command);
  command
    .argument("[object...]", "what is stuck, such as ns/shop")
    .option("--apply", "take the steps, up to the first that needs --force")
    .option("--force", "with --apply, also take the listed steps that can leak or lose something")
    .option("--cause <code>", "repair only this cause, such as WebhookUnavailable, and leave the others", causeCode)
    .option("--culprit <object>", "with --cause, only where this is the culprit: KIND/NAME or KIND/NAMESPACE/NAME")
    .option("--timeout <duration>", "how long to wait for a step to take effect (default: 1m)", timeoutMs)
    .option("-y, --yes", "has no effect: --apply does not ask");
  addOutputFlag(addTargetFlags(command)).action(run);
}

function causeCode(value: string): CauseCode {
  const code = CAUSE_CODES.find((known) => known.toLowerCase() === afterEquals(value).toLowerCase());
  if (!code) throw new InvalidArgumentError(`Choose from ${CAUSE_CODES.join(", ")}.`);
  return code;
}

async function run(args: string[], _: unknown, command: Command): Promise<void> {
  const flags = command.optsWithGlobals<Flags>();
  if (!namesTargets(args, flags)) {
    throw new LastritesError("Usage", "name what to fix, such as ns/shop; why lists all that is stuck");
  }
  if (flags.culprit !== undefined && !flags.cause) throw new LastritesError("Usage", "--culprit needs --cause");
  const source = await openSource(command);
  announceContext(command);
  try {
    const refs = await source.resolve(args, flags);
    if (refs.length === 0) throw new LastritesError("NoMatch", "no objects match");
    let chosen: FixOptions | undefined;
    const replan = async (afterRepair = false, signal?: AbortSignal) => {
      const snapshot = await source.snapshot(refs, { preview: false, signal });
      const { graph, report } = await diagnose(snapshot, refs, source.client);
      chosen ??= {
        cause: flags.cause,
        culprit: flags.culprit === undefined ? undefined : culpritNamed(graph, report, flags.culprit),
      };
      return planFix(graph, refs, { ...chosen, afterRepair });
    };
    const plan = await replan();
    const shown = reportPlan(plan);
    const report = flags.apply ? await apply(command, source.client!, plan, replan, flags) : shown;
    const text = async () => {
      const view = {
        ...viewOf(command),
        denials: await findDenials(source.client, report.unread, () => commandsIn(plan)),
      };
      return paragraphs([
        flags.apply ? "" : renderPlan(plan.graph, report, view),
        renderEnding(plan.graph, report, shown, flags, view),
      ]);
    };
    await printReport(command, { data: report, text });
    if (report.outcome === "Failed") throw new LastritesError(report.error!.code, report.error!.message);
    process.exitCode = exitCodeOf(
      command,
      report.outcome !== "NotStuck" && report.outcome !== "Repaired",
      report.unread,
    );
  } finally {
    await source.close();
  }
}

async function apply(
  command: Command,
  client: Client,
  first: FixPlan,
  replan: (afterRepair: boolean, signal: AbortSignal) => Promise<FixPlan>,
  flags: Flags,
): Promise<FixReport> {
  const stream = planStream(flags);
  const show = (plan: FixPlan, lead = "") =>
    void stream.write(`${lead}${renderPlan(plan.graph, reportPlan(plan), viewOf(command, stream))}\n\n`);
  show(first);
  const journal = new Journal(client.server);
  const signal = interruption();
  return applyFix(first, {
    client,
    journal,
    archiver: await archiverFor(command, client),
    signal,
    force: flags.force === true,
    timeoutMs: flags.timeout ?? 60_000,
    replan: (afterRepair) => replan(afterRepair, signal),
    onPlan: (plan) => show(plan, "\nThere is a next step, so here is the new plan.\n\n"),
    onStep: (step) => void stream.write(`${renderProgress(step, stream)}\n`),
    onWait(waits, waiting) {
      const names = waits.slice(0, 3).map(({ object }) => describe(object));
      return withProgress(`Waiting for ${sample(names, 2, waits.length)}`, waiting);
    },
  }).finally(() => journal.close());
}
