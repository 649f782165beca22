import type { Command } from "commander";
import { diagnose } from "../../inspect/diagnose.ts";
import { NAMESPACE } from "../../model/kinds.ts";
import { addOutputFlag, printReport } from "../output.ts";
import { pictureOfWhy, renderWhy } from "../render/why.ts";
import { addSourceFlags, openSource } from "../source.ts";
import { addTargetFlags, namesTargets, type TargetFlags } from "../targets.ts";
import { exitCode, printable } from "../terminal.ts";

export function define(command: Command): void {
  command
    .argument(
      "[object...]",
      "what to explain, such as ns/shop (default: all that is terminating, or with -n all there)",
    )
    .option("--no-probe", "send no dry runs, which find a webhook or policy that refuses the deletion")
    .option("--no-logs", "do not read the recent log and the flags of a running controller that holds an object");
  addOutputFlag(addSourceFlags(addTargetFlags(command)), ["text", "json", "yaml", "html", "dot"]).action(run);
}

async function run(args: string[], _: unknown, command: Command): Promise<void> {
  const flags = command.optsWithGlobals<TargetFlags & { probe: boolean; logs: boolean }>();
  const source = await openSource(command);
  try {
    const named = namesTargets(args, flags);
    const refs = await source.resolve(args, flags);
    const namespace = named || flags.allNamespaces ? undefined : flags.namespace;
    const focus = namespace ? [{ ...NAMESPACE, name: namespace }] : refs;
    const snapshot = await source.snapshot(focus, { preview: false });
    const subject = named ? refs : { namespace };
    const { graph, report } = await diagnose(snapshot, subject, source.client, {
      probe: flags.probe,
      logs: flags.logs,
    });
    const nothing = named
      ? "No objects match."
      : `Nothing is terminating${namespace ? ` in namespace ${namespace}` : ""}.`;
    await printReport(command, {
      data: report,
      text: () => (report.targets.length > 0 ? renderWhy(graph, report, command.parent?.name()) : printable(nothing)),
      picture: () => pictureOfWhy(report),
    });
    const stuck = report.targets.some((target) => target.stuck);
    process.exitCode = exitCode(stuck, report.unread);
  } finally {
    await source.close();
  }
}
