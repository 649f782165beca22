import type { Command } from "commander";
import { isTroubled, type PlanReport } from "../../analysis/plan/index.ts";
import { failedConditions, type FailOn } from "../../change/fail-on.ts";
import { previewDelete, previewUninstall } from "../../inspect/preview.ts";
import type { ChangeReport } from "../../inspect/change.ts";
import type { RequestedPropagation } from "../../model/marks.ts";
import { addCascadeFlag, addFailOnFlag, repeated } from "../flags.ts";
import { addOutputFlag, addReportFlags, exitCodeOf, printReport, viewOf } from "../output.ts";
import { withRightsChecked } from "../remedy-rights.ts";
import { failedOnText } from "../render/gates.ts";
import { arrowsOfPlan } from "../render/arrows.ts";
import { summaryText } from "../render/sections.ts";
import { summarisePlan } from "../summary/plan.ts";
import { contextOf } from "../context.ts";
import { addSourceFlags, openSource, type ObjectSource } from "../source.ts";
import { addTargetFlags, namesTargets } from "../targets.ts";
import { addReleaseFlag, checkReleaseFlag, helmPolicy, requireRelease, type ReleaseFlags } from "../release.ts";
import { planMarkdown } from "../render/markdown.ts";
import { usage } from "../targets/spelling.ts";

type Flags = ReleaseFlags & {
  cascade: RequestedPropagation;
  probe?: boolean;
  from?: string[];
  with?: string[];
  after?: string[];
  bundle?: string;
  failOn?: FailOn[];
};

export function define(command: Command): void {
  addReportFlags(command);
  command.argument("[objects...]", "as for kubectl delete: ns/shop, deploy web api, or a kind with -l or --all");
  addFailOnFlag(addCascadeFlag(addTargetFlags(command)));
  addReleaseFlag(command, "preview helm uninstall of this release, or with --after its upgrade");
  command.option(
    "--after <path>",
    "preview a change: what the release, Kustomization, Application, bundle or -f has now and these manifests do not; can be repeated",
    repeated,
  );
  command.option("--bundle <name>", "with --after: the bundle, named as for sync");
  command.option("--probe", "ask the server by dry runs whether it would refuse; this calls admission webhooks");
  command.option(
    "--with <path>",
    "plan as if these manifests, such as a new rule, were applied; can be repeated",
    repeated,
  );
  addOutputFlag(addSourceFlags(command), ["text", "json", "yaml", "markdown", "html", "dot"]);
  command.action(async (args: string[]) => {
    const flags = command.optsWithGlobals<Flags>();
    checkFlags(command, args, flags);
    const source = await openSource(command);
    await run(command, source, args, flags).finally(() => source.close());
  });
}

async function run(command: Command, source: ObjectSource, args: string[], flags: Flags): Promise<void> {
  const report = await preview(source, args, flags);
  const failedOn = failedConditions(report, flags.failOn);
  const fails = isTroubled(report) || failedOn.length > 0;
  const summary = () =>
    withRightsChecked(summarisePlan(report, { context: contextOf(command) }), source.client, report.unread);
  await printReport(command, {
    data: { ...report, ...(failedOn.length > 0 && { failedOn }) },
    text: async () => `${summaryText(await summary(), viewOf(command))}\n\n${failedOnText(failedOn)}`,
    markdown: async () => planMarkdown(await summary(), { fails, failedOn, ...viewOf(command) }),
    picture: async () => ({ summary: await summary(), ...arrowsOfPlan(report), resources: source.resources, failedOn }),
  });
  process.exitCode = exitCodeOf(command, fails, report.unread);
}

function checkFlags(command: Command, args: readonly string[], flags: Flags): void {
  checkReleaseFlag(args, flags);
  if (flags.bundle !== undefined && !flags.after)
    throw usage("--bundle needs --after, with the bundle's new manifests");
  if (!namesTargets(args, flags) && !flags.release && !flags.after)
    throw usage("name what to delete, such as ns/shop, or pass -f or --release");
  if (flags.probe && flags.from) throw usage("--probe needs a cluster, so it cannot go with --from");
  if (flags.probe && (flags.with ?? flags.after))
    throw usage(`--probe asks the server, which does not have the manifests of ${flags.with ? "--with" : "--after"}`);
  if (flags.after && command.getOptionValueSource("cascade") === "cli")
    throw usage("with --after the deployer chooses the policy, so leave out --cascade");
}

async function preview(
  source: ObjectSource,
  args: string[],
  flags: Flags,
): Promise<PlanReport & Partial<Pick<ChangeReport, "change" | "release">>> {
  const { after, release, probe } = flags;
  if (after) return (await import("../after.ts")).previewAfter(source, args, { ...flags, after });
  if (!release) return previewDelete(source, await source.resolve(args, flags), flags);
  return previewUninstall(source, await requireRelease(source, release), { cascade: helmPolicy(flags.cascade), probe });
}
