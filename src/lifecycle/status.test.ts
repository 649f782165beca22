import { expect, test } from "vitest";
import { nextStatus } from "./status.ts";

const now = new Date("2030-01-02T03:04:05.678Z");
const then = "2020-01-01T00:00:00Z";
const ready = {
  type: "Ready",
  status: "True",
  reason: "Made",
  message: "",
  lastTransitionTime: then,
  observedGeneration: 1,
};
const next = (status, fields, conditions = [], generation = 1) =>
  nextStatus(status, { fields, conditions, generation }, now);

test.for([
  ["nothing", undefined, {}, undefined],
  ["an absent field removed", undefined, { a: undefined }, undefined],
  ["the same, in another order", { a: { x: 1, y: 2 } }, { a: { y: 2, x: 1, z: undefined } }, undefined],
  ["a time as it is stored", { at: now.toISOString() }, { at: now }, undefined],
  ["a field beside another's", { theirs: 1 }, { a: 0 }, { theirs: 1, a: 0 }],
  ["a field replaced whole", { a: { x: 1 } }, { a: { y: 2 } }, { a: { y: 2 } }],
  ["a field removed", { a: 1, b: 2 }, { a: undefined }, { b: 2 }],
])("%s", ([, status, fields, expected]) => expect(next(status, fields)).toEqual(expected));

test("a condition's time moves only with its status", () => {
  const after = (update, generation?) => next({ conditions: [ready] }, {}, [{ type: "Ready", ...update }], generation);
  expect(after({ status: true, reason: "Made" })).toBeUndefined();
  expect(after({ status: true, reason: "Kept" }, 2)).toEqual({
    conditions: [{ ...ready, reason: "Kept", observedGeneration: 2 }],
  });
  expect(after({ status: false, reason: "Made" })).toEqual({
    conditions: [{ ...ready, status: "False", lastTransitionTime: "2030-01-02T03:04:05Z" }],
  });
});
