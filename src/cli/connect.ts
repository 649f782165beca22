import type { Command } from "commander";
import { Client, type ClientOptions } from "../kube/client.ts";
import { loadConnection } from "../kube/config/load.ts";
import type { ConnectionFlags } from "./connection.ts";
import { setSource } from "./context.ts";
import { leaveWasmUnoptimised } from "./v8-flags.ts";

/** A client for the cluster that the connection flags choose. Import it lazily: `--help` should not pay for it. */
export function connect(command: Command, options?: ClientOptions): Client {
  // Node 20 optimises undici's WebAssembly parser after its first reply, and waits for that at exit: a fifth of a
  // second that no command wins back. The flag is for the whole process, so the library leaves it alone.
  if (process.versions.node.startsWith("20.")) leaveWasmUnoptimised();
  const flags = command.optsWithGlobals<ConnectionFlags>();
  const connection = loadConnection(flags);
  setSource(command, { context: connection.context, server: connection.server });
  return new Client(connection, { timeoutMs: flags.requestTimeout, ...options });
}
