import type { Command } from "commander";
import { Client, type ClientOptions } from "../kube/client.ts";
import { loadConnection } from "../kube/config/load.ts";
import type { ConnectionFlags } from "./connection.ts";
import { setSource } from "./context.ts";
import { optimiseLater } from "./v8-flags.ts";

/** A client for the cluster that the connection flags choose. Import it lazily: `--help` should not pay for it. */
export function connect(command: Command, options?: ClientOptions): Client {
  optimiseLater();
  const flags = command.optsWithGlobals<ConnectionFlags>();
  const connection = loadConnection(flags);
  setSource(command, { context: connection.context, server: connection.server });
  return new Client(connection, { timeoutMs: flags.requestTimeout, ...options });
}
