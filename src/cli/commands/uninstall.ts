import { Option, type Command } from "commander";
import {
  findInstallation,
  isDeployment,
  isOperator,
  removeInstallation,
  stopOperator,
} from "../../install/uninstall/installation.ts";
import { clear, isClear } from "../../install/uninstall/steps.ts";
import { Surveyor } from "../../install/uninstall/survey.ts";
import type { Client } from "../../kube/client.ts";
import { LastritesError } from "../../model/errors.ts";
import type { Unread } from "../../model/kinds.ts";
import type { KubeObject } from "../../model/object.ts";
import { shellCommand } from "../../model/words.ts";
import { connect } from "../connect.ts";
import { addReportFlags, exitCodeOf, unreadOnce, viewOf } from "../output.ts";
import { announceContext, clusterText } from "../context.ts";
import { flagsToRepeat } from "../printed-commands.ts";
import { withProgress } from "../progress.ts";
import { renderUninstallPlan, uidsNeedingConsent } from "../render/uninstall.ts";
import { confirm, EXIT, printable } from "../terminal.ts";

interface Flags {
  yes?: boolean;
  dryRun?: boolean;
  force?: boolean;
  helmHook?: boolean;
}

export function define(command: Command): void {
  addReportFlags(command);
  command
    .option("-y, --yes", "do not ask")
    .option("--dry-run", "show what it would do, and change nothing")
    .option("--force", "go on although a rule's kind or a Mirror's hub cannot be read: our finalizers stay there")
    .addOption(new Option("--helm-hook", "run with the operator's rights, and leave its objects to Helm").hideHelp())
    .allowExcessArguments()
    .action(async (flags: Flags) => {
      if (command.args.length > 0) {
        const advice = "For another operator, use delete --release NAME or delete -f PATH";
        throw new LastritesError("Usage", `uninstall removes lastrites itself, and takes no arguments. ${advice}`);
      }
      const client = connect(command);
      announceContext(command);
      const surveyor = new Surveyor(client, flags.helmHook ?? false);
      try {
        process.exitCode = await uninstall(command, client, surveyor, flags);
      } finally {
        await Promise.all([surveyor.close(), client.close()]);
      }
    });
}

function say(text: string): void {
  if (text) process.stdout.write(`${text}\n`);
}

/** Gives the exit code. */
async function uninstall(command: Command, client: Client, surveyor: Surveyor, flags: Flags): Promise<number> {
  const { force = false, helmHook = false } = flags;
  const [first, installation] = await withProgress(
    "Looking for our finalizers on every kind",
    Promise.all([surveyor.survey(), findInstallation(client, helmHook)]),
  );
  const deployments = installation.objects.filter(isOperator);
  const toDelete = installation.objects.filter((object) => !helmHook || !isDeployment(object));
  const unread = [...first.unread, ...installation.unread];
  const nothing = isClear(first) && installation.objects.length === 0;
  say(
    nothing
      ? "Nothing of lastrites was found in this cluster."
      : renderUninstallPlan(first, deployments, toDelete, viewOf(command)),
  );
  say(unreadOnce(command, unread));
  if (!force && first.unread.some(({ vital }) => vital)) {
    say(
      "\nNothing was changed: finalizers of ours may be on what could not be read, and nobody would remove them.\n" +
        "Make it readable, or delete that rule or Mirror while the operator runs. To leave them there, pass --force.",
    );
    // Not an uninstall with gaps, which --allow-unread would accept, but no uninstall at all.
    return EXIT.blind;
  }
  if (nothing || flags.dryRun) return exitCodeOf(command, false, unread);
  await confirm(`Uninstall lastrites from ${clusterText(client.connection)}?`, flags);

  if (!(await withProgress("Waiting for the operator to stop", stopOperator(client, deployments)))) {
    process.stderr.write("A Pod of the operator has not stopped. Going on, as is safe with one that runs.\n");
  }
  const agreed = new Set(uidsNeedingConsent(first));
  const missed = new Map<string, Unread>(unread.map((one) => [one.resource, one]));
  async function next() {
    const survey = await withProgress("Looking again", surveyor.survey());
    if (uidsNeedingConsent(survey).some((uid) => !agreed.has(uid))) {
      say(`\nThe cluster has changed. ${renderUninstallPlan(survey, [], toDelete, viewOf(command))}`);
      await confirm("Go on?", flags).catch((error: unknown) => {
        process.stderr.write("The operator is stopped, and the uninstall is not finished: run it again.\n");
        throw error;
      });
      for (const uid of uidsNeedingConsent(survey)) agreed.add(uid);
    }
    // Without --force, the run goes on only once every vital kind can be read again, so those are not reported.
    for (const one of survey.unread) if (force || !one.vital) missed.set(one.resource, one);
    return survey;
  }
  // Time has passed, perhaps much of it, since the plan was made.
  await clear(await next(), { client, force, next });
  await withProgress("Deleting the installation", removeInstallation(client, toDelete));

  const allUnread = [...missed.values()];
  say(allUnread.length > unread.length ? unreadOnce(command, allUnread) : "");
  say(`No finalizer or admission policy of ours is left${allUnread.length > 0 ? " on what could be read" : ""}.`);
  if (!helmHook)
    for (const line of closingAdvice(installation.objects.find(isDeployment), flagsToRepeat(command).helm))
      say(printable(line));
  return exitCodeOf(command, false, allUnread);
}

function closingAdvice(deployment: KubeObject | undefined, helmFlags: string[]): string[] {
  if (!deployment) return [];
  const { namespace = "", annotations } = deployment.metadata;
  const release = annotations?.["meta.helm.sh/release-name"];
  const forget = release && shellCommand("helm", "uninstall", release, "-n", namespace, "--no-hooks", ...helmFlags);
  return [
    `The namespace ${namespace} stays, as it may hold objects of yours. So do the roles that you made for rules.`,
    ...(forget ? [`Helm still has the release on record. To drop it: ${forget}`] : []),
  ];
}
