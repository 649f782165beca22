import type { Command } from "commander";
import { isTroubled, plan, type PlanReport } from "../../analysis/plan/index.ts";
import { MAX_PROBES, probesFor } from "../../analysis/plan/probes.ts";
import { failedConditions, type FailOn } from "../../change/fail-on.ts";
import { LastritesError } from "../../model/errors.ts";
import { Graph } from "../../model/graph.ts";
import type { RequestedPropagation } from "../../model/marks.ts";
import { describe, type Ref } from "../../model/object.ts";
import { sample } from "../../model/words.ts";
import { addCascadeFlag, addFailOnFlag, repeated } from "../flags.ts";
import { addOutputFlag, printReport } from "../output.ts";
import { failedOnText } from "../render/gates.ts";
import { planPicture, planText } from "../render/plan.ts";
import { addSourceFlags, EMPTY_SNAPSHOT, openSource, type Source } from "../source.ts";
import { addTargetFlags, namesTargets, type TargetFlags } from "../targets.ts";
import { exitCode } from "../terminal.ts";

type Flags = TargetFlags & {
  cascade: RequestedPropagation;
  probe?: boolean;
  from?: string[];
  with?: string[];
  failOn?: FailOn[];
};

export function define(command: Command): void {
  command.argument("[objects...]", "as for kubectl delete: ns/shop, deploy web api, or a kind with -l or --all");
  addFailOnFlag(addCascadeFlag(addTargetFlags(command)));
  command.option("--probe", "ask the server by dry runs whether it would refuse; this calls admission webhooks");
  command.option(
    "--with <path>",
    "plan as if these manifests, such as a new rule, were applied; can be repeated",
    repeated,
  );
  addOutputFlag(addSourceFlags(command), ["text", "json", "yaml", "html", "dot"]);
  command.action(async (args: string[]) => {
    const flags = command.optsWithGlobals<Flags>();
    if (!namesTargets(args, flags))
      throw new LastritesError("Usage", "name what to delete, such as ns/shop, or pass -f");
    if (flags.probe && flags.from)
      throw new LastritesError("Usage", "--probe needs a cluster, so it cannot go with --from");
    if (flags.probe && flags.with)
      throw new LastritesError("Usage", "--probe asks the server, which does not have the manifests of --with");
    const source = await openSource(command);
    const report = await preview(source, await source.resolve(args, flags), flags).finally(() => source.close());
    const failedOn = failedConditions(report, flags.failOn);
    await printReport(command, {
      data: { ...report, ...(failedOn.length > 0 && { failedOn }) },
      text: () => `${planText(report).trimEnd()}\n\n${failedOnText(failedOn)}`,
      picture: () => planPicture(report),
    });
    process.exitCode = exitCode(isTroubled(report) || failedOn.length > 0, report.unread);
  });
}

async function preview(source: Source, targets: Ref[], { cascade, probe }: Flags): Promise<PlanReport> {
  if (targets.length === 0) return plan(new Graph(EMPTY_SNAPSHOT), []);
  const snapshot = await source.snapshot(targets);
  // A saved snapshot's dry runs were for other requests than these.
  const graph = new Graph({ ...snapshot, probes: [] });
  const report = plan(graph, targets, { cascade });
  const { missing } = report;
  if (
    missing.length === targets.length &&
    missing.every((ref) => !source.client || graph.isComplete(ref, ref.namespace))
  ) {
    throw new LastritesError("NotFound", `${sample(missing.map(describe))} not found`);
  }
  if (!probe || !source.client) return report;
  const requests = probesFor(graph, targets, report, cascade);
  const probes = await (
    await import("../../kube/snapshot/probe.ts")
  ).probe(source.client, requests.slice(0, MAX_PROBES));
  const probed = plan(new Graph({ ...snapshot, probes }), targets, { cascade });
  if (probes.length < requests.length)
    probed.notes.push(`Only ${probes.length} of ${requests.length} dry runs were made and answered.`);
  return probed;
}
