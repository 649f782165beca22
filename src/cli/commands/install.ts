import type { Command } from "commander";
import { customResourceDefinitions } from "../../operator/crds.ts";
import { connect } from "../connect.ts";

export function define(command: Command): void {
  command.requiredOption("--crds-only", "install the custom resource definitions alone").action(async () => {
    const client = connect(command);
    for (const crd of customResourceDefinitions()) {
      await client.apply(crd, { force: true });
      process.stdout.write(`customresourcedefinition/${crd.metadata.name} applied\n`);
    }
    await client.close();
  });
}
