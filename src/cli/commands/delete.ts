import type { Command } from "commander";
import { withDryRuns } from "../../change/delete/probe.ts";
import {
  isBlocked,
  type DeleteOutcome,
  type DeletePlan,
  type DeleteReport,
  type DeleteResult,
} from "../../change/delete/report.ts";
import { runDelete, volumesLeftBy, type DeleteRunOptions, type HandOver } from "../../change/delete/run.ts";
import { describeSchedule, schedule, type DeleteSchedule } from "../../change/delete/schedule.ts";
import { readUsers } from "../../change/delete/users.ts";
import { failedConditions, volumesToRetain, withRetained, type FailOn } from "../../change/index.ts";
import { diagnose } from "../../inspect/diagnose.ts";
import type { Client } from "../../kube/client.ts";
import { LastritesError, messageOf } from "../../model/errors.ts";
import { Graph } from "../../model/graph.ts";
import { isNamespace } from "../../model/kinds.ts";
import type { RequestedPropagation } from "../../model/marks.ts";
import { groupKind, isTerminating, refOf, type Ref } from "../../model/object.ts";
import { parseSelector } from "../../model/selector.ts";
import { EMPTY_SNAPSHOT, type Snapshot } from "../../model/snapshot.ts";
import { CLAIM, volumeDetails, type Volume } from "../../model/volumes.ts";
import { addArchiveFlags, archiverFor } from "../archiving.ts";
import { addCascadeFlag, addFailOnFlag, addRetainVolumesFlag, timeoutMs } from "../flags.ts";
import { addOutputFlag, addReportFlags, exitCodeOf, planStream, printReport, unreadOnce, viewOf } from "../output.ts";
import { withRightsChecked } from "../remedy-rights.ts";
import { announceContext, clusterText } from "../context.ts";
import { programOf } from "../printed-commands.ts";
import { addProfilesFlag } from "../profiles.ts";
import { startProgress, type Progress } from "../progress.ts";
import { deletePlanText, outcomeText, waitingText, waveLine } from "../render/delete.ts";
import { objects } from "../summary/names.ts";
import { whyText } from "../render/why.ts";
import { summarisePlan } from "../summary/plan.ts";
import { paragraphs, type View } from "../render/text.ts";
import { summariseWhy } from "../summary/why.ts";
import { openSource, type ObjectSource } from "../source.ts";
import { addTargetFlags, namesTargets } from "../targets.ts";
import { canAsk, confirm, EXIT, interruption, printable } from "../terminal.ts";
import { describeHandOver, withHandOver } from "../../change/delete/release.ts";
import { uninstallOf } from "../../graph/sources/inventories/helm.ts";
import { objectsThat } from "../../graph/tool-run.ts";
import { focusOf, type HelmRelease } from "../../model/helm.ts";
import type { ConnectionFlags } from "../connection.ts";
import { addReleaseFlag, checkReleaseFlag, helmPolicy, requireRelease, type ReleaseFlags } from "../release.ts";

interface Flags extends ReleaseFlags, ConnectionFlags {
  cascade: RequestedPropagation;
  timeout?: number;
  dryRun?: boolean;
  probe?: boolean;
  force?: boolean;
  failOn?: FailOn[];
  retainVolumes?: boolean;
  yes?: boolean;
  output: string;
}

const DEFAULT_TIMEOUT_MS = 5 * 60_000;
const MAX_LOOKUPS = 200;
const REDRAW_MS = 200;
const OUTCOMES_THAT_EXIT_2: DeleteOutcome[] = ["blocked", "refused", "changed", "timed-out", "unreclaimed"];

export function define(command: Command): void {
  addReportFlags(command);
  addArchiveFlags(command);
  addProfilesFlag(command);
  command.argument("[objects...]", "as for kubectl delete: ns/shop, deploy web api, or a kind with -l or --all");
  addReleaseFlag(command, "delete what needs this Helm release's controllers, and then run helm uninstall");
  addOutputFlag(addRetainVolumesFlag(addFailOnFlag(addCascadeFlag(addTargetFlags(command)))))
    .option("--timeout <duration>", "how long to wait in all, or 0 for no limit (default: 5m)", timeoutMs)
    .option("--dry-run", "show the plan and change nothing")
    .option("--probe", "with --dry-run, also ask the server whether it would refuse; this calls admission webhooks")
    .option("--force", "start even if the plan is refused or certain to hang; no finalizer is removed")
    .option("-y, --yes", "do not ask")
    .action(async (args: string[]) => {
      const flags = command.optsWithGlobals<Flags>();
      checkReleaseFlag(args, flags);
      if (!namesTargets(args, flags) && !flags.release)
        throw new LastritesError("Usage", "name what to delete, such as ns/shop, or pass -f or --release");
      const source = await openSource(command);
      announceContext(command);
      await remove(command, source, args, flags).finally(() => source.close());
    });
}

/** What is to be deleted, and the cluster around it. */
interface Subject {
  snapshot: Snapshot;
  targets: Ref[];
  release?: HelmRelease;
  handOver?: HandOver;
  /** Our own waves would then leave the release half deleted. */
  helmMayFail?: boolean;
}

async function readSubject(source: ObjectSource, args: string[], flags: Flags): Promise<Subject> {
  if (!flags.release) {
    const targets = await source.resolve(args, flags);
    return { targets, snapshot: targets.some(({ uid }) => uid) ? await source.snapshot(targets) : EMPTY_SNAPSHOT };
  }
  const release = await requireRelease(source, flags.release);
  const options = { ...flags, cascade: helmPolicy(flags.cascade), timeoutMs: flags.timeout ?? DEFAULT_TIMEOUT_MS };
  const handOver = flags.dryRun
    ? undefined
    : await (await import("../helm.ts")).prepareHandOver(source.client!, release, options);
  const snapshot = await source.snapshot(focusOf(release));
  const run = uninstallOf(new Graph(snapshot), release, options.cascade);
  // We delete nothing that Helm might leave.
  const targets = objectsThat(run, "deleted").map(refOf);
  return { snapshot, targets, release, handOver, helmMayFail: Boolean(run.failure) };
}

/** Makes the plan that is shown. */
async function prepare(source: ObjectSource, { snapshot, targets, release }: Subject, flags: Flags) {
  const client = source.client!;
  let shown = schedule(new Graph(snapshot), targets, flags.cascade);
  const retain = flags.retainVolumes ? volumesToRetain(shown.scope.graph, describeSchedule(shown)) : [];
  const { users, unread } = await readUsers(client, shown.scope);
  if (users.size > 0 || retain.length > 0) {
    shown = schedule(new Graph(withRetained(snapshot, retain)), targets, flags.cascade, users);
  }
  const mayStart = !flags.dryRun && (flags.yes || canAsk());
  if (mayStart || flags.probe) shown = await withDryRuns(client, shown);
  if (release) shown = withHandOver(shown);
  const plan = release ? describeHandOver(shown, release, helmPolicy(flags.cascade)) : describeSchedule(shown);
  plan.unread = [...plan.unread, ...unread];
  if (flags.retainVolumes) plan.retains = retain.map(refOf);
  // `plan` advises --probe, which this command has then done or is about to.
  if (!flags.dryRun) plan.notes = plan.notes.filter((note) => !note.includes("--probe"));
  return { shown, plan, retain };
}

/** The volumes that an earlier delete of these objects released. Only a claim's or a Namespace's can be traced. */
async function releasedEarlier(source: ObjectSource, { targets, scope }: DeleteSchedule): Promise<Volume[]> {
  const begun = targets.filter((target) => {
    const found = scope.graph.find(target);
    return (isNamespace(target) || groupKind(target) === CLAIM.kind) && (!found || isTerminating(found));
  });
  return begun.length > 0 ? volumesLeftBy(new Graph(await source.snapshot(begun, { preview: false })), begun) : [];
}

async function remove(command: Command, source: ObjectSource, args: string[], flags: Flags): Promise<void> {
  const client = source.client!;
  const subject = await readSubject(source, args, flags);
  const { shown, plan, retain } = await prepare(source, subject, flags);
  const planText = async (view: View) =>
    deletePlanText(plan, await withRightsChecked(summarisePlan(plan), client, plan.unread), view);
  let isShown = false;
  async function finish(result: Partial<DeleteResult> & { outcome: DeleteOutcome }, why?: string): Promise<void> {
    const remaining = plan.waves.flatMap(({ awaits }) => awaits);
    const data: DeleteReport = { sent: [], retained: [], remaining, obstacles: [], ...plan, ...result };
    const view = viewOf(command);
    const text = async () => paragraphs([isShown ? "" : await planText(view), outcomeText(data, view, why)]);
    await printReport(command, { data, text });
    if (data.outcome === "failed" || data.outcome === "interrupted") process.exitCode = EXIT.error;
    else if (data.outcome === "unconfirmed") process.exitCode = EXIT.blind;
    else process.exitCode = exitCodeOf(command, OUTCOMES_THAT_EXIT_2.includes(data.outcome), data.unread);
  }

  const failedOn = failedConditions(plan, flags.failOn);
  if (failedOn.length > 0) return finish({ outcome: "blocked", failedOn });
  if ((isBlocked(plan) || subject.helmMayFail) && (flags.dryRun || !flags.force)) return finish({ outcome: "blocked" });
  if (flags.dryRun) return finish({ outcome: "planned" });
  const released = await releasedEarlier(source, shown);
  if (plan.waves.length === 0 && released.length === 0) return finish({ outcome: "deleted" });

  const stream = planStream(flags);
  stream.write(
    `${paragraphs([await planText(viewOf(command, stream)), unreadOnce(command, plan.unread, stream)])}\n\n`,
  );
  isShown = true;
  if (plan.waves.length === 0) {
    process.stderr.write(
      `${printable(`Waiting for ${objects(released.map(refOf), released.map(volumeDetails))} to be reclaimed.`)}\n`,
    );
  } else {
    await confirm(`Delete from ${clusterText(client.connection)}?`, flags, plan).catch(async (error: unknown) => {
      if (flags.output !== "text") await finish({ outcome: "planned" });
      throw error;
    });
  }

  const { waitingFor, ...result } = await carryOut(
    command,
    source,
    shown,
    plan,
    { retain, released, handOver: subject.handOver },
    flags,
  );
  if (result.outcome === "deleted") await dropWhatHasGone(client, plan);
  if (result.outcome !== "timed-out" && result.outcome !== "unreclaimed") return finish(result);
  try {
    const refs = waitingFor.map(refOf);
    const { graph, report } = await diagnose(await source.snapshot(refs, { preview: false }), refs, client);
    plan.unread = [...new Map([...plan.unread, ...report.unread].map((one) => [one.resource, one])).values()];
    const summary = await withRightsChecked(
      summariseWhy(graph, report, { program: programOf(command) }),
      client,
      report.unread,
    );
    await finish({ ...result, why: report.targets }, whyText(summary, viewOf(command)));
  } catch (error) {
    if (!(error instanceof LastritesError)) throw error;
    await finish({ ...result, obstacles: [{ reason: `the cause could not be looked up: ${messageOf(error)}` }] });
  }
}

/** A cleanup may have removed an object that the plan expected to be left pointing at what is gone. */
async function dropWhatHasGone(client: Client, plan: DeletePlan): Promise<void> {
  const exists = ({ object }: { object: Ref }) => client.get(object, { metadataOnly: true }).then(Boolean, () => true);
  async function remaining<T extends { object: Ref }>(entries: T[]): Promise<T[]> {
    const found = await Promise.all(entries.slice(0, MAX_LOOKUPS).map(exists));
    return entries.filter((_, at) => found[at] ?? true);
  }
  [plan.broken, plan.dangling] = await Promise.all([remaining(plan.broken), plan.dangling && remaining(plan.dangling)]);
}

async function carryOut(
  command: Command,
  source: ObjectSource,
  shown: DeleteSchedule,
  plan: DeletePlan,
  options: Pick<DeleteRunOptions, "retain" | "released" | "handOver">,
  flags: Flags,
) {
  let progress: Progress | undefined;
  let status: (() => string) | undefined;
  let wave = "";
  // Each object that goes is a change, so the text is worked out on a timer and not for every change.
  const redraw = setInterval(() => {
    if (status) progress?.update(`${wave}: ${status()}`);
    status = undefined;
  }, REDRAW_MS);
  try {
    return await runDelete(source.client!, shown, plan, {
      read: (signal) => source.snapshot(shown.targets, { signal }),
      ...options,
      archiver: await archiverFor(command, source.client!),
      selector: flags.selector && !flags.filename ? parseSelector(flags.selector) : undefined,
      timeoutMs: flags.timeout ?? DEFAULT_TIMEOUT_MS,
      signal: interruption(),
      onWave(at) {
        progress?.end();
        wave = `Wave ${at + 1} of ${plan.waves.length}`;
        const text = `${wave}: ${waveLine(plan, at).text}`;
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
