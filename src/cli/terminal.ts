import { createInterface } from "node:readline/promises";
import { styleText } from "node:util";
import { LastritesError } from "../model/errors.ts";

export const EXIT = { ok: 0, error: 1, found: 2, blind: 3 } as const;

/** Blind is not clean: a report that found nothing succeeds only if it could read everything. */
export function exitCode(found: boolean, unread: readonly unknown[]): number {
  if (found) return EXIT.found;
  return unread.length > 0 ? EXIT.blind : EXIT.ok;
}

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

/** Asks before a change. The caller has shown the plan. Throws unless the answer is yes. */
export async function confirm(question: string, flags: { yes?: boolean }): Promise<void> {
  if (flags.yes) return;
  if (!process.stdin.isTTY || !process.stderr.isTTY) {
    throw new LastritesError(
      "NotConfirmed",
      "nothing was changed: there is no terminal to ask on, so pass --yes to go ahead",
    );
  }
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => terminal.once("close", () => resolve("")));
  const answer = await Promise.race([terminal.question(`${printable(question)} [y/N] `).catch(() => ""), closed]);
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new LastritesError("NotConfirmed", "nothing was changed");
}

/** Aborts on the first SIGINT or SIGTERM, so that a command can stop cleanly. A second one ends the process. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  const interrupt = () => {
    process.off("SIGINT", interrupt).off("SIGTERM", interrupt);
    controller.abort(new LastritesError("Interrupted", "interrupted"));
  };
  process.on("SIGINT", interrupt).on("SIGTERM", interrupt);
  return controller.signal;
}
