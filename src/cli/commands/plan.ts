import type { Command } from "commander";
import { isTroubled } from "../../analysis/plan/index.ts";
import { failedConditions, type FailOn } from "../../change/fail-on.ts";
import { previewDelete } from "../../inspect/preview.ts";
import { LastritesError } from "../../model/errors.ts";
import type { RequestedPropagation } from "../../model/marks.ts";
import { addCascadeFlag, addFailOnFlag, repeated } from "../flags.ts";
import { addOutputFlag, printReport } from "../output.ts";
import { failedOnText } from "../render/gates.ts";
import { planPicture, planText } from "../render/plan.ts";
import { addSourceFlags, openSource } from "../source.ts";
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
    const report = await previewDelete(source, await source.resolve(args, flags), flags).finally(() => source.close());
    const failedOn = failedConditions(report, flags.failOn);
    await printReport(command, {
      data: { ...report, ...(failedOn.length > 0 && { failedOn }) },
      text: () => `${planText(report).trimEnd()}\n\n${failedOnText(failedOn)}`,
      picture: () => planPicture(report),
    });
    process.exitCode = exitCode(isTroubled(report) || failedOn.length > 0, report.unread);
  });
}
