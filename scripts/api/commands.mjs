// The command line's part of the surface, read from commander's own description of it.
import { sortedSet } from "./sources.mjs";

export async function wholeProgram(createProgram) {
  // A command is loaded only when it is named, so the first program serves to learn the names.
  const names = (await createProgram("lastrites", [])).commands.map((command) => command.name());
  return createProgram("lastrites", names);
}

export const commands = (program) => linesOf(program, "lastrites");

function linesOf(command, path) {
  const words = command.registeredArguments.map((argument) => {
    const name = argument.name() + (argument.variadic ? "..." : "");
    return (argument.required ? `<${name}>` : `[${name}]`) + detailsOf(argument);
  });
  const flags = command.options.filter(({ hidden }) => !hidden).map((option) => option.flags + detailsOf(option));
  return [
    [path, ...words].join(" "),
    ...command.aliases().map((alias) => `${path} (alias: ${alias})`),
    ...sortedSet(flags).map((flag) => `${path} ${flag}`),
    ...command.commands.flatMap((child) => linesOf(child, `${path} ${child.name()}`)),
  ];
}

function detailsOf({ argChoices, defaultValue, defaultValueDescription, envVar, mandatory }) {
  const details = [
    mandatory && "required",
    argChoices && `one of ${argChoices.join(", ")}`,
    defaultValue !== undefined && `default ${defaultValueDescription ?? JSON.stringify(defaultValue)}`,
    envVar && `or $${envVar}`,
  ].filter(Boolean);
  return details.length > 0 ? ` (${details.join("; ")})` : "";
}

export const exitCodes = (table) => Object.entries(table).map(([meaning, code]) => `${code} ${meaning}`);
