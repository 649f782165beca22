import type { Command } from "commander";
import type { Client } from "../../kube/client.ts";
import type { ConnectionFlags } from "../connection.ts";
import { clusterLookup, snapshotLookup } from "../targets/lookup.ts";
import { complete, type Completion } from "./candidates.ts";

/** The last line of an answer, in the protocol of kubectl's plugins. */
const DIRECTIVES = { files: 0, words: 4, more: 6 };
/** Short, since the user is waiting at a prompt. */
const REQUEST_TIMEOUT_MS = 5000;

/** The answer to a press of Tab: a line for each candidate, then a directive. After a failure there are no candidates. */
export async function answer(program: Command, typed: readonly string[]): Promise<string> {
  let client: Client | undefined;
  const { candidates, mode } = await complete(program, typed, {
    async lookup(command) {
      const {
        from,
        recursive,
        namespace = "default",
      } = command.optsWithGlobals<ConnectionFlags & { from?: string[]; recursive?: boolean }>();
      if (!from)
        return clusterLookup(
          (client = (await import("../connect.ts")).connect(command, { timeoutMs: REQUEST_TIMEOUT_MS })),
        );
      const { loadSnapshot } = await import("../../kube/snapshot/load.ts");
      // Standard input is the user's terminal.
      const files = from.filter((path) => path !== "-");
      return snapshotLookup(await loadSnapshot(files, { namespace, recursive }), namespace);
    },
    async kubeconfigNames(command, section) {
      const { readKubeconfigs } = await import("../../kube/config/files.ts");
      return [...readKubeconfigs(command.optsWithGlobals<ConnectionFlags>().kubeconfig, process.env)[section].keys()];
    },
  }).catch((): Completion => ({ candidates: [], mode: "words" }));
  await client?.close();
  const lines = candidates.map(({ word, about }) => (about ? `${word}\t${about}` : word));
  return `${[...lines, `:${DIRECTIVES[mode]}`].join("\n")}\n`;
}
