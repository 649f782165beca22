import type { Command, Option } from "commander";
import { NAMESPACE, resourceName } from "../../model/kinds.ts";
import { groupKind } from "../../model/object.ts";
import type { Lookup } from "../targets/lookup.ts";
import { kindsFor } from "../targets/spelling.ts";

export interface Completion {
  candidates: { word: string; about?: string }[];
  /** `files`: leave it to the shell. `more`: the word is not finished, so add no space. */
  mode: "words" | "files" | "more";
}

/** Where completion looks up names. `command` has the flags typed so far. */
interface CompletionSources {
  lookup(command: Command): Promise<Lookup>;
  kubeconfigNames(command: Command, section: "contexts" | "clusters" | "users"): Promise<string[]>;
}

const SECTIONS = { "--context": "contexts", "--cluster": "clusters", "--user": "users" } as const;
const words = (list: readonly string[]): Completion => ({ candidates: list.map((word) => ({ word })), mode: "words" });

/** What could stand for the last of `typed`, which is the word under the cursor and may be empty. */
export async function complete(
  program: Command,
  typed: readonly string[],
  sources: CompletionSources,
): Promise<Completion> {
  const current = typed.at(-1) ?? "";
  let command = program;
  let pending: Option | undefined;
  const args: string[] = [];
  const options = () => [...command.options, ...(command === program ? [] : program.options)];
  const give = (option: Option, value: string) => {
    const owner = program.options.includes(option) ? program : command;
    const name = option.attributeName();
    owner.setOptionValue(name, option.parseArg ? option.parseArg(value, owner.getOptionValue(name)) : value);
  };
  for (const word of typed.slice(0, -1)) {
    if (pending) {
      give(pending, word);
      pending = undefined;
    } else if (word.startsWith("-")) {
      const { option, value } = flagIn(word, options());
      if (option?.required && value === undefined) pending = option;
      else if (option?.required && value !== undefined) give(option, value);
      else if (option && !option.negate) command.setOptionValue(option.attributeName(), true);
    } else if (command === program) command = program.commands.find((one) => one.name() === word) ?? program;
    else args.push(word);
  }

  let prefix = "";
  let found: Completion;
  if (pending) found = await valuesOf(pending, command, sources);
  else if (/^-.*=/.test(current)) {
    const { option } = flagIn(current, options());
    prefix = current.slice(0, current.indexOf("=") + 1);
    found = option ? await valuesOf(option, command, sources) : words([]);
  } else if (current.startsWith("-")) {
    const flags = options().flatMap(({ long, hidden, description }) =>
      long && !hidden ? { word: long, about: description } : [],
    );
    found = { candidates: [...flags, { word: "--help", about: "show how to use it" }], mode: "words" };
  } else if (command === program) {
    found = {
      candidates: program.commands.map((one) => ({ word: one.name(), about: one.description() })),
      mode: "words",
    };
  } else found = await argumentsOf(command, args, current, sources);

  const candidates = found.candidates.map(({ word, about }) => ({ word: prefix + word, about }));
  // The shell puts a candidate on the command line, and RBAC objects can have almost any name.
  return {
    ...found,
    candidates: candidates.filter(({ word }) => word.startsWith(current) && /^[\w@+=:,./-]+$/.test(word)),
  };
}

function flagIn(word: string, options: readonly Option[]): { option?: Option; value?: string } {
  const [, flag, value] = /^(--[^=]+|-.)(?:=?(.+)|=)?$/s.exec(word) ?? [];
  return { option: options.find(({ long, short }) => flag !== undefined && (flag === long || flag === short)), value };
}

async function valuesOf(option: Option, command: Command, sources: CompletionSources): Promise<Completion> {
  if (option.argChoices) return words(option.argChoices);
  if (/<(path|file|dir|folder)/.test(option.flags)) return { candidates: [], mode: "files" };
  const section = SECTIONS[option.long as keyof typeof SECTIONS];
  if (section) return words(await sources.kubeconfigNames(command, section));
  if (option.long !== "--namespace") return words([]);
  const lookup = await sources.lookup(command);
  const resource = lookup.resources.find((one) => groupKind(one) === groupKind(NAMESPACE));
  return words(resource ? (await lookup.list(resource, {})).map(({ name }) => name) : []);
}

async function argumentsOf(
  command: Command,
  args: readonly string[],
  current: string,
  sources: CompletionSources,
): Promise<Completion> {
  const argument =
    command.registeredArguments[args.length] ?? command.registeredArguments.find(({ variadic }) => variadic);
  if (argument?.argChoices) return words(argument.argChoices);
  if (!argument || !/^objects?$/i.test(argument.name())) return words([]);
  const lookup = await sources.lookup(command);
  const namesOf = async (type: string) => {
    const resource = kindsFor(type, lookup.resources)[0]!;
    const refs = await lookup.list(resource, { namespace: resource.namespaced ? lookup.namespace : undefined });
    return refs.map(({ name }) => name);
  };
  const [first] = args;
  const unused = (list: string[]) => words(list.filter((word) => !args.includes(word)));
  if (first !== undefined && !first.includes("/")) return unused(await namesOf(first.split(",")[0]!));
  if (current.includes("/")) {
    const type = current.slice(0, current.indexOf("/"));
    return unused((await namesOf(type)).map((name) => `${type}/${name}`));
  }
  const kinds = lookup.resources
    .filter(({ preferred, verbs }) => preferred && verbs.includes("delete"))
    .map(resourceName);
  if (first !== undefined) return { ...words(kinds.map((kind) => `${kind}/`)), mode: "more" };
  return words(kinds.map((kind) => current.slice(0, current.lastIndexOf(",") + 1) + kind));
}
