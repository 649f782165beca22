import { LastritesError } from "../../model/errors.ts";

/** One YAML document or JSON value of a file. */
export interface ParsedDocument {
  value: unknown;
  line: number;
  /** Where each element of its `items` starts, if it has any. */
  itemLines: number[];
}

const MiB = 2 ** 20;

export const LIMITS = {
  /** Just under the longest string that Node can hold. */
  fileBytes: 500 * MiB,
  /** The server takes no object over 3 MiB; the rest is room for indentation and comments. */
  yamlObjectChars: 8 * MiB,
  depth: 200,
  /** What aliases may add to a file, beyond ten times the text before them. */
  aliasChars: 8 * MiB,
};

export const TOO_DEEP = `nested more than ${LIMITS.depth} levels deep, which is the limit`;

export function mebibytes(size: number): string {
  return `${size / MiB} MiB`;
}

/** `problem` must never quote the file, which may hold a Secret. */
export function faultAt(file: string, line: number, problem: string, code = "InvalidManifest"): LastritesError {
  return new LastritesError(code, `${file}:${line}: ${problem}`);
}

/** Turns offsets into line numbers. Each call takes time in proportion to the distance from the previous offset. */
export function lineFinder(text: string): (offset: number) => number {
  let line = 1;
  let start = 0;
  let end = text.indexOf("\n");
  return (offset) => {
    for (; offset < start; line--) {
      end = start - 1;
      start = end === 0 ? 0 : text.lastIndexOf("\n", end - 1) + 1;
    }
    for (; end >= 0 && offset > end; line++) {
      start = end + 1;
      end = text.indexOf("\n", start);
    }
    return line;
  };
}
