import fc from "fast-check";
import { expect, test } from "vitest";
import { LastritesError } from "./errors.ts";
import { formatSelector, parseSelector, selects } from "./selector.ts";

test.each([
  ["", {}, true],
  ["a=1", { a: "1" }, true],
  ["a == 1 , b", { a: "1", b: "" }, true],
  ["a=1,b", { a: "1" }, false],
  ["a!=1", {}, true],
  ["a!=1", { a: "1" }, false],
  ["a=", { a: "" }, true],
  ["a=", {}, false],
  ["a in (1, 2),!b", { a: "2" }, true],
  ["a notin (1,2)", { a: "2" }, false],
  ["example.com/in", { "example.com/in": "x" }, true],
  ["constructor", {}, false],
])("%j on %j is %s", (text, labels, expected) => {
  expect(selects(parseSelector(text), labels)).toBe(expected);
});

test.each(["a=1,", "a=b=c", "a in 1", "a in (1", "a b", "!", "=1", "a=*", "A_/b"])("%j is refused", (text) => {
  expect(() => parseSelector(text)).toThrow(LastritesError);
});

test("a value cannot add syntax to a selector", () => {
  expect(() => formatSelector({ matchLabels: { a: "1,b" } })).toThrow('"1,b" is not a valid label value');
});

test("a formatted selector reads back as one that selects the same", () => {
  const [key, value] = [fc.constantFrom("a", "in", "x.io/b"), fc.constantFrom("", "1", "notin")];
  const requirement = fc.oneof(
    fc.record({
      key,
      operator: fc.constantFrom("In", "NotIn"),
      values: fc.array(value, { minLength: 1, maxLength: 3 }),
    }),
    fc.record({ key, operator: fc.constantFrom("Exists", "DoesNotExist") }),
  );
  const selector = fc.record({
    matchLabels: fc.dictionary(key, value, { maxKeys: 1 }),
    matchExpressions: fc.array(requirement, { maxLength: 2 }),
  });
  const agrees = (given, labels) => selects(parseSelector(formatSelector(given)), labels) === selects(given, labels);
  fc.assert(fc.property(selector, fc.dictionary(key, value), agrees), { seed: 1, numRuns: 2000 });
});

test("any text is a selector or a clear error", () => {
  const text = fc.string({ unit: fc.constantFrom(..."a=!(), /.\n\u0000é".split(""), " in ", " notin ") });
  const check = (input) => {
    try {
      return typeof formatSelector(parseSelector(input)) === "string";
    } catch (error) {
      return error instanceof LastritesError;
    }
  };
  fc.assert(fc.property(text, check), { seed: 2, numRuns: 5000 });
});
