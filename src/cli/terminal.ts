import { createInterface } from "node:readline/promises";
import { styleText } from "node:util";
import { LastritesError } from "../model/errors.ts";
import type { Ref } from "../model/object.ts";
import type { VolumeDetails } from "../model/volumes.ts";
import { describeFully } from "./summary/names.ts";

export const EXIT = { ok: 0, error: 1, found: 2, blind: 3 } as const;

/** Text from a cluster or a file, on one line and unable to steer the terminal. */
export function printable(text: string): string {
  return text
    .replace(/[\t\r\n]+/g, " ")
    .replace(/[\p{Cc}\p{Bidi_Control}]/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** `printable` text, in colour if the stream is a terminal that wants it. */
export function paint(
  style: Parameters<typeof styleText>[0],
  text: string,
  stream: NodeJS.WriteStream = process.stdout,
): string {
  // One style at a time: given a list, Node 20 colours even a pipe.
  return [style].flat().reduce((painted, one) => styleText(one, painted, { stream }), printable(text));
}

/** What a person has to type where data would be destroyed. */
const DESTROY = "destroy";
const MAX_LOSSES_LISTED = 20;

/**
 * Asks before a change. The caller has shown the plan. Throws unless the answer is yes. If the change destroys data,
 * the question names that data, and `y` is not enough.
 */
export async function confirm(
  question: string,
  flags: { yes?: boolean; verbose?: boolean },
  { dataLoss = [], volumes }: { dataLoss?: readonly { object: Ref }[]; volumes?: readonly VolumeDetails[] } = {},
): Promise<void> {
  if (flags.yes) return;
  if (!canAsk()) {
    throw new LastritesError(
      "NotConfirmed",
      "nothing was changed: there is no terminal to ask on, so pass --yes to go ahead",
    );
  }
  if (dataLoss.length === 0) {
    if (/^y(es)?$/i.test(await ask(`${question} [y/N] `))) return;
    throw new LastritesError("NotConfirmed", "nothing was changed");
  }
  const names = dataLoss
    .slice(0, flags.verbose ? undefined : MAX_LOSSES_LISTED)
    .map(({ object }) => describeFully(object, volumes));
  if (dataLoss.length > names.length) names.push(`… and ${dataLoss.length - names.length} more (--verbose shows all)`);
  const title = paint(["bold", "red"], "The data of these objects may be destroyed for good:", process.stderr);
  process.stderr.write(`${[title, ...names.map((name) => `  ${printable(name)}`)].join("\n")}\n`);
  if ((await ask(`${question} Type "${DESTROY}" to go ahead: `)).toLowerCase() === DESTROY) return;
  throw new LastritesError("NotConfirmed", `nothing was changed: the answer was not "${DESTROY}"`);
}

export function canAsk(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY;
}

async function ask(prompt: string): Promise<string> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => terminal.once("close", () => resolve("")));
  const answer = await Promise.race([terminal.question(printable(prompt)).catch(() => ""), closed]);
  terminal.close();
  return answer.trim();
}

/** Aborts on the first SIGINT or SIGTERM, so that a command can stop cleanly. A second signal ends the process. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  const interrupt = () => {
    process.off("SIGINT", interrupt).off("SIGTERM", interrupt);
    controller.abort(new LastritesError("Interrupted", "interrupted"));
  };
  process.on("SIGINT", interrupt).on("SIGTERM", interrupt);
  return controller.signal;
}
