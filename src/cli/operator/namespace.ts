import type { Command } from "commander";
import { DEFAULT_NAMESPACE } from "../../install/manifests.ts";
import { LastritesError } from "../../model/errors.ts";
import type { ConnectionFlags } from "../connection.ts";

/** Where the operator is installed. The context's namespace does not count: it is wherever the user last worked. */
export function operatorNamespace(command: Command): string {
  const namespace = command.optsWithGlobals<ConnectionFlags>().namespace || DEFAULT_NAMESPACE;
  if (/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/.test(namespace)) return namespace;
  throw new LastritesError(
    "InvalidNamespace",
    `${JSON.stringify(namespace)} cannot name a namespace: give up to 63 lower-case letters, digits and dashes`,
  );
}
