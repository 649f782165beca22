import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { Command } from "commander";
import { LastritesError } from "../../model/errors.ts";
import { shellCommand } from "../../model/words.ts";
import { addLocalClusterFlags, startLocalCluster, type LocalClusterFlags } from "../demo/local-cluster.ts";
import { interruption } from "../terminal.ts";

export function define(command: Command): void {
  addLocalClusterFlags(command).action(async (flags: LocalClusterFlags) => {
    process.stderr.write("Starting a Kubernetes control plane on loopback. Your kubeconfig is not used.\n");
    const cluster = await startLocalCluster(flags);
    const { plane, operatorLog, operatorEnded } = cluster;
    const interrupted = once(interruption(), "abort");
    process.stdout.write(`The sandbox is ready, with the operator running. In another terminal:

  export KUBECONFIG=${shellCommand(plane.kubeconfig)}
  export PATH="$PATH":${shellCommand(plane.bin)}   # if you have no kubectl
  kubectl get deletionrules

It has no nodes, so Pods are stored and never run. The operator logs to ${operatorLog}
Press Ctrl-C to stop it and delete everything in it.
`);
    const log = await Promise.race([
      interrupted.then(() => undefined),
      operatorEnded.then(() => readFileSync(operatorLog, "utf8")),
    ]);
    await cluster.stop();
    if (log !== undefined) throw new LastritesError("OperatorStopped", `the operator stopped:\n${log.slice(-2000)}`);
  });
}
