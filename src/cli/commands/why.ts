import type { Command } from "commander";
import { diagnose } from "../../inspect/diagnose.ts";
import { NAMESPACE } from "../../model/kinds.ts";
import { addOutputFlag, addReportFlags, exitCodeOf, printReport, viewOf } from "../output.ts";
import { withRightsChecked } from "../remedy-rights.ts";
import { programOf } from "../printed-commands.ts";
import { arrowsOfWhy } from "../render/arrows.ts";
import { whyText } from "../render/why.ts";
import { summariseWhy } from "../summary/why.ts";
import { contextOf } from "../context.ts";
import { addSourceFlags, openSource, type ObjectSource } from "../source.ts";
import { addTargetFlags, namesTargets } from "../targets.ts";
import { EXIT } from "../terminal.ts";
import { remainsOfRelease, withRelease } from "../../inspect/release.ts";
import { describeRelease } from "../../model/helm.ts";
import { didYouMean, nearest } from "../../model/nearest.ts";
import { addReleaseFlag, checkReleaseFlag, type ReleaseFlags } from "../release.ts";
import { hasCode } from "../../model/errors.ts";

export function define(command: Command): void {
  addReportFlags(command);
  command
    .argument(
      "[object...]",
      "what to explain, such as ns/shop (default: all that is terminating, or with -n all there)",
    )
    .option("--no-probe", "send no dry runs, which find a webhook or policy that refuses the deletion")
    .option("--no-logs", "do not read the recent log and the flags of a running controller that holds an object");
  addReleaseFlag(command, "explain what an uninstall of this Helm release waits for, or has left behind");
  addOutputFlag(addSourceFlags(addTargetFlags(command)), ["text", "json", "yaml", "html", "dot"]).action(run);
}

async function run(args: string[], _: unknown, command: Command): Promise<void> {
  const flags = command.optsWithGlobals<ReleaseFlags & { probe: boolean; logs: boolean }>();
  checkReleaseFlag(args, flags);
  const source = await openSource(command);
  try {
    const { snapshot, subject, nothing } = await (flags.release
      ? askOfRelease(source, flags.release)
      : askOfObjects(source, args, flags));
    const { graph, report } = await diagnose(snapshot, subject, source.client, {
      probe: flags.probe,
      logs: flags.logs,
    });
    if (source.client && report.targets.some(({ state }) => state === "gone")) {
      const { withDeletions } = await import("../undo/gone.ts");
      report.targets = await withDeletions(source.client, snapshot, report.targets, programOf(command));
    }
    const summary = () =>
      withRightsChecked(
        summariseWhy(graph, report, { context: contextOf(command), program: programOf(command), nothing }),
        source.client,
        report.unread,
      );
    await printReport(command, {
      data: report,
      text: async () => whyText(await summary(), viewOf(command)),
      picture: async () => ({ summary: await summary(), ...arrowsOfWhy(graph, report), resources: snapshot.resources }),
    });
    const stuck = report.targets.some((target) => target.stuck);
    // --allow-unread accepts a report with gaps, but not a report without an answer.
    const isUnanswered = !stuck && report.unread.length > 0 && report.targets.some(({ state }) => state === "unknown");
    process.exitCode = isUnanswered ? EXIT.blind : exitCodeOf(command, stuck, report.unread);
  } finally {
    await source.close();
  }
}

/** `nothing` is what to say if there is no object to explain. */
async function askOfObjects(source: ObjectSource, args: string[], flags: ReleaseFlags) {
  const named = namesTargets(args, flags);
  const refs = await source.resolve(args, flags);
  const namespace = named || flags.allNamespaces ? undefined : flags.namespace;
  const snapshot = await source.snapshot(namespace ? [{ ...NAMESPACE, name: namespace }] : refs, { preview: false });
  const nothing = named
    ? "No objects match."
    : `Nothing is terminating${namespace ? ` in namespace ${namespace}` : ""}.`;
  return { snapshot, subject: named ? refs : { namespace }, nothing };
}

/** Once the record is purged, only the marks on objects lead to them, so the whole cluster is read. */
async function askOfRelease(source: ObjectSource, name: string) {
  const wanted = { namespace: source.namespace, name };
  // Without the right to read the record, the marks still tell much, and the report lists Secrets as unread.
  const { release, names } = await source.release(wanted).catch((error: unknown) => {
    if (!hasCode(error, "Forbidden")) throw error;
    return { release: undefined, names: [] };
  });
  const snapshot = withRelease(await source.snapshot([], { preview: false }), release);
  const nothing = release
    ? `${describeRelease(wanted)} is ${release.status}, and none of its objects is terminating.`
    : `Found no record of ${describeRelease(wanted)}, and nothing that is left of it${didYouMean(nearest(name, names)) || "."}`;
  return { snapshot, subject: remainsOfRelease(snapshot, wanted, release), nothing };
}
