import { InvalidArgumentError, Option, type Command } from "commander";
import { declaredIn } from "../../install/declared.ts";
import { DEFAULT_NAMESPACE } from "../../install/manifests.ts";
import { monitorAccount } from "../../install/monitor.ts";
import { hubRoles, manifestsOf, mirrorRoles, ownerRole, protectionRoles, ruleRoles } from "../../install/rights.ts";
import type { Client } from "../../kube/client.ts";
import { readManifests } from "../../kube/manifests/read.ts";
import { builtInResources } from "../../kube/snapshot/built-in.ts";
import { LastritesError, messageOf } from "../../model/errors.ts";
import { groupKind, type Kind } from "../../model/object.ts";
import { warningLines } from "../../model/rules/warnings.ts";
import { connect } from "../connect.ts";
import { repeated } from "../flags.ts";
import { operatorNamespace } from "../operator/namespace.ts";
import { addOutputFlag } from "../output.ts";
import { printManifests } from "../render/manifests.ts";
import { addRecursiveFlag } from "../targets.ts";
import { printable } from "../terminal.ts";

interface Flags {
  filename?: string[];
  monitor?: boolean;
  secrets: boolean;
  events?: boolean;
  recursive?: boolean;
  hub?: boolean;
  owners?: string[];
  output: string;
}

export function define(command: Command): void {
  command
    .option(
      "-f, --filename <path>",
      "DeletionRules, Mirrors, Protections and CRDs in this file or folder, or - for standard input; can be repeated",
      repeated,
    )
    .option("--hub", "print the roles that the Mirrors' credentials need on the hub instead")
    .option(
      "--owners <resource>",
      "also let Protections follow owners of this resource, such as clusters.postgresql.cnpg.io; can be repeated",
      parseResource,
    )
    .addOption(
      new Option(
        "--monitor",
        "print the monitor's ServiceAccount and role instead; it can read every Secret",
      ).conflicts(["filename", "hub", "owners"]),
    )
    .option(
      "--no-secrets",
      "with --monitor: grant what the cluster serves now, but Secrets; for monitor --skip secrets",
    )
    .option("--events", "with --monitor: add the right that monitor --events needs")
    .addHelpText("after", `\nIf the operator's namespace is not ${DEFAULT_NAMESPACE}, name it with -n.`);
  addRecursiveFlag(addOutputFlag(command, ["yaml", "json"])).action(run);
}

function parseResource(text: string, previous: string[] = []): string[] {
  if (/^[a-z0-9-]+(\.[a-z0-9-]+)*$/.test(text)) return [...new Set([...previous, text])];
  throw new InvalidArgumentError("Give one plural name with its group, in lower case, such as queues.example.com.");
}

async function printMonitorAccount({ secrets, events = false, output }: Flags, command: Command): Promise<void> {
  const namespace = operatorNamespace(command);
  const client = secrets ? undefined : connect(command);
  const served = client && (await client.discovery.catalog().finally(() => client.close()));
  for (const api of served?.unavailable ?? []) {
    process.stderr.write(`${printable(`Warning: ${api} does not answer, so the role may leave it out`)}\n`);
  }
  printManifests(monitorAccount({ namespace, events, withoutSecretsOf: served?.resources }), output);
}

async function run(flags: Flags, command: Command): Promise<void> {
  const { filename, recursive, hub, owners = [], output } = flags;
  if (flags.monitor) return printMonitorAccount(flags, command);
  if (flags.events || !flags.secrets) throw new LastritesError("Usage", "--events and --no-secrets need --monitor");
  if (!filename) throw new LastritesError("Usage", "name the rules with -f, --filename <path>, or pass --monitor");
  const namespace = operatorNamespace(command);
  const onSkipped = (folder: string) => process.stderr.write(`${printable(folder)} is not read without -R\n`);
  const { rules, mirrors, protections, plurals } = declaredIn(await readManifests(filename, { recursive, onSkipped }));
  for (const { spec, where } of rules) {
    for (const warning of warningLines(spec)) process.stderr.write(`${printable(`Warning: ${where}: ${warning}`)}\n`);
  }
  const wanted = [
    ...(hub ? [] : rules).map(({ name, spec, where }) => ({ where, roles: ruleRoles(name, spec) })),
    ...(hub ? [] : protections).map(({ name, spec, where }) => ({ where, roles: protectionRoles(name, spec) })),
    ...mirrors.map(({ name, spec, where }) => ({ where, roles: (hub ? hubRoles : mirrorRoles)(name, spec) })),
  ];
  if (wanted.length === 0) {
    const missing = hub ? "Mirror" : "DeletionRule, Mirror or Protection";
    throw new LastritesError("NothingToDo", `there is no ${missing} in ${filename.join(", ")}`);
  }

  for (const resource of builtInResources()) plurals.set(groupKind(resource), resource.plural);
  // A plural is never guessed, and the cluster is asked only for one that the files do not give.
  let client: Client | undefined;
  try {
    for (const { where, roles } of wanted) {
      for (const { kind, plural } of roles.flatMap(({ needs }) => needs)) {
        if (plural || plurals.has(groupKind(kind))) continue;
        try {
          const { discovery } = (client ??= connect(command));
          const [served] = await discovery.servedVersions(kind);
          plurals.set(groupKind(kind), (served ?? (await discovery.resolve(kind))).plural);
        } catch (cause) {
          const advice = `To do without the cluster, add the CRD of ${groupKind(kind)} with -f`;
          throw new LastritesError("UnknownKind", `${where}: ${messageOf(cause)}\n${advice}`, { cause });
        }
      }
    }
  } finally {
    await client?.close();
  }
  const pluralOf = (kind: Kind) => plurals.get(groupKind(kind))!;
  const roles = [...wanted.flatMap((one) => one.roles), ...owners.map(ownerRole)];
  printManifests(
    roles.flatMap((role) => manifestsOf(role, pluralOf, namespace)),
    output,
  );
}
