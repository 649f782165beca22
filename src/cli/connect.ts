import type { Command } from "commander";
import { Client, type ClientOptions } from "../kube/client.ts";
import { loadConnection } from "../kube/config/load.ts";
import type { ConnectionFlags } from "./connection.ts";

/** A client for the cluster that the connection flags choose. Import it lazily: `--help` should not pay for it. */
export function connect(command: Command, options?: ClientOptions): Client {
  const flags = command.optsWithGlobals<ConnectionFlags>();
  return new Client(loadConnection(flags), { timeoutMs: flags.requestTimeout, ...options });
}
