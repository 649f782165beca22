import fc from "fast-check";
import { expect, test } from "vitest";
import { LineSplitter } from "./lines.ts";

function split(chunks: Buffer[]) {
  const splitter = new LineSplitter();
  return { lines: chunks.flatMap((chunk) => splitter.push(chunk)), tail: splitter.end() };
}

test("gives the same lines wherever the bytes are cut", () => {
  const line = fc.string({ unit: "binary" }).map((text) => text.replaceAll("\n", ""));
  fc.assert(
    fc.property(fc.array(line), line, fc.array(fc.nat(), { maxLength: 40 }), (lines, tail, picks) => {
      const bytes = Buffer.from([...lines, tail].join("\n"));
      const cuts = [0, ...picks.map((pick) => pick % (bytes.length + 1)).sort((a, b) => a - b)];
      const chunks = cuts.map((cut, index) => bytes.subarray(cut, cuts[index + 1]));
      expect(split(chunks)).toEqual({ lines: lines.filter(Boolean), tail });
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("the limit of 64 MiB is for one line, not for the stream", () => {
  const megabytes = (count: number) => Array(count).fill(Buffer.alloc(1024 * 1024, "x"));
  const newline = Buffer.from("\n");
  expect(split([...megabytes(64), newline, ...megabytes(1), newline]).lines).toHaveLength(2);
  expect(() => split(megabytes(65))).toThrow("a line of more than");
});
