import { LastritesError } from "../../model/errors.ts";

const NEWLINE = 0x0a;

/** Far above any object that etcd stores, even after JSON escaping. */
const MAX_LINE_BYTES = 64 * 1024 * 1024;

/** Cuts bytes into lines. Only whole lines are decoded, so a character may span chunks. Empty lines are dropped. */
export class LineSplitter {
  readonly #onLine: (line: string) => void;
  readonly #maxBytes: number;
  #parts: Buffer[] = [];
  #bytes = 0;

  constructor(onLine: (line: string) => void, maxBytes = MAX_LINE_BYTES) {
    this.#onLine = onLine;
    this.#maxBytes = maxBytes;
  }

  push(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      this.#count(end - start);
      const line =
        this.#parts.length === 0
          ? chunk.toString("utf8", start, end)
          : Buffer.concat([...this.#parts.splice(0), chunk.subarray(start, end)]).toString();
      this.#bytes = 0;
      start = end + 1;
      if (line) this.#onLine(line);
    }
    if (start === chunk.length) return;
    this.#count(chunk.length - start);
    this.#parts.push(chunk.subarray(start));
  }

  /** True if the bytes so far stop in the middle of a line. */
  get unfinished(): boolean {
    return this.#bytes > 0;
  }

  #count(bytes: number): void {
    this.#bytes += bytes;
    if (this.#bytes > this.#maxBytes) {
      throw new LastritesError("LineTooLong", `the server sent a line of more than ${this.#maxBytes} bytes`);
    }
  }
}
