import fc from "fast-check";
import { expect, test } from "vitest";
import { LastritesError } from "./errors.ts";
import { binder, parseTemplate, placeholdersOf, render } from "./template.ts";

function expand(text, spec = {}) {
  const template = parseTemplate(text);
  const object = {
    apiVersion: "v1",
    kind: "X",
    metadata: { name: "n", namespace: "ns", uid: "u", resourceVersion: "1" },
    spec,
  };
  return binder(placeholdersOf(template))(object).flatMap((binding) => render(template, binding) ?? []);
}

test.each([
  ["plain $ (text)", {}, ["plain $ (text)"]],
  ["$(namespace):$(name)-$(uid)", {}, ["ns:n-u"]],
  ["$(.spec.a)", { a: 0 }, ["0"]],
  ["$(.spec.a)", { a: false }, ["false"]],
  ["x-$(.spec.a)", { a: "" }, []],
  ["x-$(.spec.a)", {}, []],
  ["$(.spec.a[*])", { a: ["x", "y"] }, ["x", "y"]],
  ["$(.spec.a[*].x)/$(.spec.a[*].y)", { a: [{ x: 1, y: 2 }, { x: 3, y: 4 }, { x: 5 }] }, ["1/2", "3/4"]],
  ["$(.spec.a[*])$(.spec.b[*])", { a: [1, 2], b: [3] }, ["13", "23"]],
])("%s with %j", (text, spec, expected) => expect(expand(text, spec)).toEqual(expected));

test.each([
  ["$(nmae)", {}, "none of"],
  ["$(name", {}, "never closed"],
  ["$(.spec.a)", { a: ["x"] }, "is a list: add [*]"],
  ["$(.spec)", {}, "is a map"],
  ["$(.spec.a[*])$(.spec.b[*])", { a: Array(101).fill(1), b: Array(100).fill(1) }, "more than 10000"],
])("%s is an error", (text, spec, message) => expect(() => expand(text, spec)).toThrow(message));

const syntax = fc.string({
  unit: fc.constantFrom("$(", ")", "$", "name", ".spec", "[*]", "*", "$&", "\\"),
  minLength: 1,
});

test("a value stays literal", () => {
  fc.assert(
    fc.property(syntax, (a) => expand("<$(.spec.a)>", { a })[0] === `<${a}>`),
    { seed: 6 },
  );
});

test("any text reads back as itself, or is a clear error", () => {
  const check = (text) => {
    try {
      return (
        parseTemplate(text)
          .map((part) => (typeof part === "string" ? part : `$(${part.source})`))
          .join("") === text
      );
    } catch (error) {
      return error instanceof LastritesError;
    }
  };
  fc.assert(fc.property(syntax, check), { seed: 7, numRuns: 5000 });
});
