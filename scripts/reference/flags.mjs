// The page of flags, from the texts of `--help`.
import { code, codeList, escaped, item, page, sentence } from "./markdown.mjs";

const visibleOptions = (command) => command.options.filter(({ hidden }) => !hidden);
const identity = (option) => [option.flags, option.description, valuesOf(option)].join();
const withSubcommands = (command) => command.commands.flatMap((child) => [child, ...withSubcommands(child)]);
const pathOf = (command) => (command.parent.parent ? `${pathOf(command.parent)} ` : "") + command.name();

function valuesOf({ argChoices, defaultValue, defaultValueDescription }) {
  const fallback = defaultValueDescription ?? defaultValue;
  if (argChoices)
    return `Takes ${argChoices.map((choice) => (choice === fallback ? `**${choice}**` : choice)).join(", ")}.`;
  return fallback === undefined ? "" : `Default: ${code(fallback)}.`;
}

function describe(term, { description, mandatory }, values) {
  if (!description) throw new Error(`${term} has no description.`);
  return item(code(term), escaped(sentence(description)), mandatory && "Required.", values);
}

/** For each flag, the description that most commands give it, if more than one does. */
function sharedOptions(commands) {
  const options = commands.flatMap(visibleOptions);
  const uses = (option) => options.filter((other) => identity(other) === identity(option)).length;
  const shared = new Map();
  for (const option of options) {
    const rival = shared.get(option.long);
    if (uses(option) > (rival ? uses(rival) : 1)) shared.set(option.long, option);
  }
  return [...shared.values()];
}

function sectionOf(command, shared) {
  const isShared = (option) => shared.some((other) => identity(other) === identity(option));
  const shortest = (option) => option.short ?? option.long;
  const options = visibleOptions(command);
  // A flag that differs from a shared one only in its choices is not described again.
  const hasSharedText = (option) => shared.some((other) => other.description === option.description);
  const ownLine = (option) =>
    option.argChoices && hasSharedText(option)
      ? item(code(shortest(option)), valuesOf(option))
      : describe(option.flags, option, valuesOf(option));
  const common = options.filter(isShared);

  return [
    `## ${pathOf(command)}`,
    escaped(sentence(command.description())) +
      (common.length > 0 ? ` Also takes ${codeList(common.map(shortest))}.` : ""),
    [
      ...command.registeredArguments.map((argument) =>
        describe(
          argument.name().toUpperCase() + (argument.variadic ? "..." : ""),
          { description: argument.description },
          valuesOf(argument),
        ),
      ),
      ...options.filter((option) => !isShared(option)).map(ownLine),
    ],
  ];
}

export function flagsPage(program) {
  const commands = withSubcommands(program);
  const shared = sharedOptions(commands);
  return page(
    "Commands and flags",
    '`lastrites COMMAND --help` prints the same. Among choices, the default is bold. The flags after "Also takes" are [described once](#shared-flags).',
    ...commands.flatMap((command) => sectionOf(command, shared)),
    "## Shared flags",
    shared.map((option) => describe(option.flags, { description: option.description }, valuesOf(option))),
    "## Connection flags",
    `Every command takes these, as kubectl does: ${codeList(
      visibleOptions(program)
        .filter(({ long }) => long !== "--version")
        .map(({ short, long }) => (short ? `${short}/${long}` : long)),
    )}.`,
  );
}
