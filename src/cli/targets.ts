import { Option, type Command } from "commander";
import { afterEquals, repeated } from "./flags.ts";

export interface TargetFlags {
  namespace?: string;
  allNamespaces?: boolean;
  selector?: string;
  all?: boolean;
  filename?: string[];
  recursive?: boolean;
}

/** kubectl's ways to name objects, besides the arguments. `-n` is among the connection flags. */
export function addTargetFlags(command: Command): Command {
  command
    .option(
      "-f, --filename <path>",
      "the objects in this file or folder, or - for standard input; can be repeated",
      repeated,
    )
    .option("-l, --selector <selector>", "objects of the given kinds with these labels, such as app=shop", afterEquals)
    .option("--all", "all objects of the given kinds")
    .option("-A, --all-namespaces", "look in every namespace");
  return addRecursiveFlag(command);
}

export function addRecursiveFlag(command: Command): Command {
  if (command.options.some((option) => option.long === "--recursive")) return command;
  return command.addOption(new Option("-R, --recursive", "also read the folders inside a folder"));
}

/** Whether the user named any objects. If so, resolving to none means that nothing matched, not "everything". */
export function namesTargets(args: readonly string[], flags: TargetFlags): boolean {
  return args.length > 0 || flags.filename !== undefined;
}
