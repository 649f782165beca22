import { printable } from "./terminal.ts";

const QUIET_MS = 1000;
const TERMINAL_MS = 100;
const LOG_MS = 10_000;

export interface Progress {
  update(text: string): void;
  /** Erases the line from a terminal. */
  end(): void;
}

/** Says nothing about quick work. After that, a terminal gets one line that is rewritten, and a log a line now and then. */
export function startProgress(
  text: string,
  stream: Pick<NodeJS.WriteStream, "isTTY" | "columns" | "write"> = process.stderr,
): Progress {
  const live = stream.isTTY && process.env.TERM !== "dumb";
  let shown = "";
  const show = () => {
    if (!live) stream.write(`${printable(text)}\n`);
    else if (text !== shown) stream.write(`\r\x1b[K${printable(text).slice(0, (stream.columns || 80) - 1)}`);
    shown = text;
    timer = setTimeout(show, live ? TERMINAL_MS : LOG_MS).unref();
  };
  let timer = setTimeout(show, live ? QUIET_MS : LOG_MS).unref();
  return {
    update: (next) => void (text = next),
    end() {
      clearTimeout(timer);
      if (live && shown) stream.write("\r\x1b[K");
    },
  };
}

/** Shows one fixed line of progress until the work ends. */
export function withProgress<T>(text: string, work: Promise<T>): Promise<T> {
  const progress = startProgress(text);
  return work.finally(() => progress.end());
}
