import { StringDecoder } from "node:string_decoder";
import { LastritesError } from "../../model/errors.ts";

/** Far above any object that etcd stores, even after JSON escaping. */
const MAX_LINE_LENGTH = 64 * 1024 * 1024;

/** Cuts a stream of UTF-8 into lines, and drops the empty ones. */
export class LineSplitter {
  readonly #decoder = new StringDecoder();
  #rest = "";

  /** The lines that this chunk completes. */
  push(chunk: Buffer): string[] {
    const lines = this.#decoder.write(chunk).split("\n");
    lines[0] = this.#rest + lines[0];
    if (lines[0].length > MAX_LINE_LENGTH) {
      throw new LastritesError("LineTooLong", `the server sent a line of more than ${MAX_LINE_LENGTH} characters`);
    }
    this.#rest = lines.pop()!;
    return lines.filter(Boolean);
  }

  /** The text after the last line break. */
  end(): string {
    return this.#rest + this.#decoder.end();
  }
}
