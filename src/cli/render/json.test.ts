import { expect, test } from "vitest";
import { jsonPieces } from "./json.ts";

test.each([0, 1, 200, 201, 1000])("the pieces spell what JSON.stringify does, with %i entries", (length) => {
  const list = Array.from({ length }, (_, n) => ({ n, chain: ["a\n", { b: undefined }] }));
  for (const report of [{}, { list }, { absent: undefined, list, text: "x", again: list }]) {
    expect([...jsonPieces(report)].join("")).toBe(`${JSON.stringify(report, null, 2)}\n`);
  }
});
