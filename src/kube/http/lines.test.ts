import fc from "fast-check";
import { expect, test } from "vitest";
import { LineSplitter } from "./lines.ts";

function split(chunks: Buffer[], maxBytes?: number) {
  const lines: string[] = [];
  const splitter = new LineSplitter((line) => lines.push(line), maxBytes);
  for (const chunk of chunks) splitter.push(chunk);
  return { lines, unfinished: splitter.unfinished };
}

test("gives the same lines wherever the bytes are cut", () => {
  const line = fc.string({ unit: "binary" }).map((text) => text.replaceAll("\n", ""));
  fc.assert(
    fc.property(fc.array(line), line, fc.array(fc.nat(), { maxLength: 40 }), (lines, tail, picks) => {
      const bytes = Buffer.from([...lines, tail].join("\n"));
      const cuts = [0, ...picks.map((pick) => pick % (bytes.length + 1)).sort((a, b) => a - b)];
      const chunks = cuts.map((cut, index) => bytes.subarray(cut, cuts[index + 1]));
      expect(split(chunks)).toEqual({ lines: lines.filter(Boolean), unfinished: tail !== "" });
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("the limit is for one line, not for the stream or the chunk", () => {
  expect(split([Buffer.from("abcd\nab"), Buffer.from("cd\nabcd\n")], 4).lines).toEqual(["abcd", "abcd", "abcd"]);
});

test.each([[["abcde\n"]], [["abc", "de\n"]], [["abc", "de"]]])("refuses a line past the limit: %j", (texts) => {
  const chunks = texts.map((text) => Buffer.from(text));
  expect(() => split(chunks, 4)).toThrow("a line of more than 4 bytes");
});
