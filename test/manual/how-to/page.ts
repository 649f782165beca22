// Reads a page of the manual: the commands that it shows with their output, and the files that those commands read.
import { readFileSync } from "node:fs";

/** A command of a `console` block, and the lines below it. */
export interface Step {
  command: string;
  shown: string[];
}

export interface Page {
  steps: Step[];
  /** By name: the `yaml` blocks whose first line is a comment with a file name. */
  files: Record<string, string>;
  /** The commands that are in a block of another kind than `console`, and so are not run. */
  notRun: string[];
  /** The text of the page, with the lines that `steps` now have. */
  text(): string;
}

const BLOCK = /^ *```(\w*)\n([^]*?)^ *```$/gm;
const PROMPT = "$ ";

/** Commands that install or test the package, which the package check runs. Only these may be shown without being run. */
const CANNOT_RUN = /^npm /;

export const readPage = (path: string) => parsePage(readFileSync(path, "utf8"));

export function parsePage(text: string): Page {
  const page = { steps: [], files: {}, notRun: [] };
  const stepsAt = new Map<number, Step[]>();
  for (const { 1: kind, 2: body, index } of text.matchAll(BLOCK)) {
    const lines = body.trimEnd().split("\n");
    const file = kind === "yaml" && /^# (\S+\.yaml)$/.exec(lines[0])?.[1];
    if (file) page.files[file] = body;
    else if (kind === "console") stepsAt.set(index, stepsIn(lines));
    else page.notRun.push(...lines.filter((line) => !CANNOT_RUN.test(line)));
  }
  const print = (steps: Step[]) => steps.flatMap(({ command, shown }) => [PROMPT + command, ...shown]).join("\n");
  return {
    ...page,
    steps: [...stepsAt.values()].flat(),
    text: () =>
      text.replace(BLOCK, (block, _kind, _body, index) =>
        stepsAt.has(index) ? `\`\`\`console\n${print(stepsAt.get(index))}\n\`\`\`` : block,
      ),
  };
}

function stepsIn(lines: string[]): Step[] {
  if (!lines[0].startsWith(PROMPT)) throw new Error(`A console block has to start with a command: ${lines[0]}`);
  const steps: Step[] = [];
  for (const line of lines) {
    if (line.startsWith(PROMPT)) steps.push({ command: line.slice(PROMPT.length), shown: [] });
    else steps.at(-1).shown.push(line);
  }
  return steps;
}
