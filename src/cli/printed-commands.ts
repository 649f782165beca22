// A command that we print has to reach the same cluster, as the same user, as the run that printed it.
import type { Command } from "commander";
import type { Snapshot } from "../model/snapshot.ts";
import { shellCommand } from "../model/words.ts";

/** The connection flags that say where and who. `--token`, `--username` and `--password` are credentials. */
const REPEATED = [
  ..."--kubeconfig --context --cluster --user --server --as --as-group --as-uid --as-user-extra".split(" "),
  ..."--certificate-authority --client-certificate --client-key --tls-server-name".split(" "),
];

/** The flags of this run that a printed command repeats, each as one word. */
export function flagsToRepeat(command: Command): NonNullable<Snapshot["commandFlags"]> {
  const given = command.optsWithGlobals<Record<string, string | string[] | undefined>>();
  const connection = (command.parent?.options ?? []).flatMap((option) => {
    const values = REPEATED.includes(option.long!) ? [given[option.attributeName()] ?? []].flat() : [];
    return values.map((value) => `${option.long}=${option.long === "--server" ? withoutLogin(value) : value}`);
  });
  const helm = connection
    .map((flag) => flag.replace(/^--context=/, "--kube-context=").replace(/^--server=/, "--kube-apiserver="))
    .filter((flag) => flag.startsWith("--kube"));
  return { connection, helm, profiles: [given.profiles ?? []].flat().map((path) => `--profiles=${path}`) };
}

/** A URL can have a name and a password before its host. */
function withoutLogin(url: string): string {
  return url.replace(/^(\w+:\/\/)?.*@/s, "$1");
}

/** How a printed command of our own begins, such as `kubectl lastrites --context=prod`. */
export function programOf(command: Command): string {
  return shellCommand(...command.parent!.name().split(" "), ...flagsToRepeat(command).connection);
}

/** What this run asked, such as `lastrites plan ns/shop`. Of the global flags, which include credentials, it has only `-n`. */
export function questionOf(command: Command): string {
  const given = command.optsWithGlobals<Record<string, string | string[] | boolean>>();
  const flags = command.options.flatMap((option) => {
    const name = option.attributeName();
    if (command.getOptionValueSource(name) !== "cli" || ["output", "from"].includes(name)) return [];
    const flag = option.short ?? option.long!;
    return [given[name]!].flat().flatMap((value) => (typeof value === "boolean" ? flag : [flag, value]));
  });
  const namespace = typeof given.namespace === "string" ? ["-n", given.namespace] : [];
  return shellCommand("lastrites", command.name(), ...command.args, ...namespace, ...flags);
}
