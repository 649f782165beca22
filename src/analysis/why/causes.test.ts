import { expect, test } from "vitest";
import { graphOf } from "../../../test/support/cases-offline.ts";
import { STUCK } from "../../../test/support/cases-stuck.ts";
import { keyOf } from "../../model/object.ts";
import { CAUSE_CODES } from "../../graph/codes.ts";
import { causesOf } from "./index.ts";

test.each(STUCK)("%s", (_, objects, expected, options = {}) => {
  const causes = causesOf(graphOf(objects, options), objects[0]);
  const answers = causes.map(
    ({ code, culprit, confidence }) =>
      `${code} ${culprit.kind} ${keyOf(culprit)}${culprit.uid ? "" : "!"}${confidence === "likely" ? "?" : ""}`,
  );
  expect(answers).toEqual(expected);
  for (const { chain, culprit, evidence, remedy, held } of causes) {
    expect([chain[0]!.uid, chain.at(-1)]).toEqual([objects[0].metadata.uid, culprit]);
    expect(chain).toContainEqual(held[0]);
    expect([...evidence, remedy].join()).not.toMatch(/undefined|NaN|\[object/);
  }
});

test("every code has a case", () => {
  expect(new Set(STUCK.flatMap(([, , expected]) => expected.map((line) => line.split(" ")[0])))).toEqual(
    new Set(CAUSE_CODES),
  );
});
