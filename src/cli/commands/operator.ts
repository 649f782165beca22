import type { Command } from "commander";
import { parseSelector } from "../../model/selector.ts";
import { createOperator } from "../../operator/operator.ts";
import { connect } from "../connect.ts";
import { interruption } from "../terminal.ts";

export function define(command: Command): void {
  command
    .option("--no-leader-election", "do not wait for the Lease: only for a single copy")
    .option("-l, --selector <selector>", "take only the DeletionRules and Mirrors with these labels")
    .action(async (flags: { leaderElection: boolean; selector?: string }) => {
      const client = connect(command);
      const selector = parseSelector(flags.selector ?? "");
      const { manager } = createOperator({ client, selector, leaderElection: flags.leaderElection });
      await manager.run(interruption()).finally(() => client.close());
    });
}
