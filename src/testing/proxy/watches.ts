import type { Readable } from "node:stream";
import type { Fault } from "./faults.ts";
import { matches, type ProxiedRequest, type RequestMatch } from "./request.ts";

export interface WatchEvent {
  type: string;
  object: { metadata?: { name?: string; namespace?: string; [field: string]: unknown }; [field: string]: unknown };
}

export interface WatchPause extends Fault {
  /** Delivers what was held, in order. The same as `remove`. */
  resume(): void;
}

interface ActivePause {
  hits: number;
  match: RequestMatch;
  from: ((event: WatchEvent) => boolean) | undefined;
}

/** Passes watch events on, or holds them back. Later events wait behind a held event, so order is kept. */
export class WatchRelay {
  readonly #pauses = new Set<ActivePause>();
  readonly #streams = new Set<() => void>();

  pause(match: RequestMatch, from?: (event: WatchEvent) => boolean): WatchPause {
    const resume = () => {
      this.#pauses.delete(pause);
      for (const flush of this.#streams) flush();
    };
    const pause = { hits: 0, match, from, resume, remove: resume };
    this.#pauses.add(pause);
    return pause;
  }

  clear(): void {
    this.#pauses.clear();
    for (const flush of this.#streams) flush();
  }

  /** Resolves when `source` has ended and all its events are delivered. */
  async relay(request: ProxiedRequest, source: Readable, deliver: (line: string) => void): Promise<void> {
    const queue: { line: string; heldBy: ActivePause[] }[] = [];
    let drained: (() => void) | undefined;
    const flush = () => {
      const held = queue.findIndex(({ heldBy }) => heldBy.some((pause) => this.#pauses.has(pause)));
      for (const { line } of queue.splice(0, held < 0 ? queue.length : held)) deliver(`${line}\n`);
      if (queue.length === 0) drained?.();
    };
    this.#streams.add(flush);
    try {
      let partial = "";
      for await (const chunk of source.setEncoding("utf8")) {
        const lines = (partial + (chunk as string)).split("\n");
        partial = lines.pop() ?? "";
        for (const line of lines) queue.push({ line, heldBy: this.#holding(request, line) });
        flush();
      }
      // The end waits too: else the client would reconnect, and get past the pause.
      if (queue.length > 0) await new Promise<void>((resolve) => (drained = resolve));
    } finally {
      this.#streams.delete(flush);
    }
  }

  #holding(request: ProxiedRequest, line: string): ActivePause[] {
    const pauses = [...this.#pauses].filter(
      ({ match, from }) => matches(match, request) && (!from || from(JSON.parse(line) as WatchEvent)),
    );
    for (const pause of pauses) pause.hits++;
    return pauses;
  }
}
