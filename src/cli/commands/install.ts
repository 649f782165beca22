import { InvalidArgumentError, Option, type Command } from "commander";
import { install } from "../../install/install.ts";
import { DEFAULT_IMAGE, DEFAULT_NAMESPACE, operatorManifests, type Installed } from "../../install/manifests.ts";
import { LastritesError } from "../../model/errors.ts";
import { shellCommand } from "../../model/words.ts";
import { NAMESPACE } from "../../model/kinds.ts";
import { customResourceDefinitions } from "../../operator/crds.ts";
import { connect } from "../connect.ts";
import { announceContext } from "../context.ts";
import { operatorNamespace } from "../operator/namespace.ts";
import { addOutputFlag } from "../output.ts";
import { flagsToRepeat, programOf } from "../printed-commands.ts";
import { kubectlName, printManifests } from "../render/manifests.ts";

interface Flags {
  crdsOnly?: boolean;
  image: string;
  dryRun?: boolean;
  output: string;
}

export function define(command: Command): void {
  const image = new Option("--image <image>", "the image that you built from the Dockerfile");
  command
    .option("--crds-only", "install the custom resource definitions alone")
    .addOption(image.default(DEFAULT_IMAGE).argParser(parseImage).conflicts("crdsOnly"))
    .option("--dry-run", "only print what would be applied; needs no cluster")
    .addHelpText("after", `\nThe namespace is ${DEFAULT_NAMESPACE} unless -n is given. Run it again to upgrade.`);
  addOutputFlag(command, ["text", "yaml", "json"]).action(run);
}

async function run({ crdsOnly, image, dryRun, output }: Flags, command: Command): Promise<void> {
  const namespace = operatorNamespace(command);
  const home = {
    ...NAMESPACE,
    metadata: { name: namespace, labels: { "pod-security.kubernetes.io/enforce": "restricted" } },
  };
  const manifests: Installed[] = [
    ...customResourceDefinitions(),
    ...(crdsOnly ? [] : [home, ...operatorManifests({ namespace, image })]),
  ];
  const report = (manifest: Installed) =>
    process.stdout.write(`${kubectlName(manifest)} applied${dryRun ? " (dry run)" : ""}\n`);
  if (output !== "text" && !dryRun) {
    throw new LastritesError("Usage", `nothing was changed: -o ${output} only prints, so add --dry-run`);
  }
  if (dryRun) return output === "text" ? manifests.forEach(report) : printManifests(manifests, output);

  const client = connect(command);
  announceContext(command);
  await install(client, manifests, report).finally(() => client.close());
  if (crdsOnly) return;
  const rbac = `${programOf(command)} rbac${namespace === DEFAULT_NAMESPACE ? "" : ` -n ${namespace}`}`;
  const kubectl = shellCommand("kubectl", ...flagsToRepeat(command).connection);
  process.stderr.write(
    `\nThe operator runs the image ${image}, which your nodes must have or be able to pull.\n` +
      `  See it start:           ${kubectl} -n ${namespace} rollout status deployment/lastrites\n` +
      `  Give a rule its rights: ${rbac} -f rules.yaml | ${kubectl} apply -f -\n`,
  );
}

function parseImage(text: string): string {
  if (/^\w[\w.:/@[\]-]*$/.test(text)) return text;
  throw new InvalidArgumentError("Give a reference such as example.com/lastrites:1.0.");
}
