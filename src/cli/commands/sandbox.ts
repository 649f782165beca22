import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { Command } from "commander";
import { LastritesError } from "../../model/errors.ts";
import { shellCommand } from "../../model/words.ts";
import { addPlaygroundFlags, startPlayground, type PlaygroundFlags } from "../demo/playground.ts";
import { interruption } from "../terminal.ts";

export function define(command: Command): void {
  addPlaygroundFlags(command).action(async (flags: PlaygroundFlags) => {
    process.stderr.write("Starting a Kubernetes control plane on loopback. Your kubeconfig is not used.\n");
    const playground = await startPlayground(flags);
    const { plane, operatorLog, operatorEnded } = playground;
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
    await playground.stop();
    if (log !== undefined) throw new LastritesError("OperatorStopped", `the operator stopped:\n${log.slice(-2000)}`);
  });
}
