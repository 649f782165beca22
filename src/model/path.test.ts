import fc from "fast-check";
import { expect, test } from "vitest";
import { LastritesError } from "./errors.ts";
import { EACH, parsePath, pathTree, pick, valuesAt } from "./path.ts";

test.each([
  [".a.b", ["a", "b"]],
  [".a[*].b", ["a", EACH, "b"]],
  [".a[2][*]", ["a", 2, EACH]],
  [".metadata.labels.app\\.io/name", ["metadata", "labels", "app.io/name"]],
  [".metadata.labels['app.io/name']", ["metadata", "labels", "app.io/name"]],
])("%s", (text, steps) => expect(parsePath(text)).toEqual(steps));

test.each([
  "",
  ".",
  "a.b",
  "..a",
  ".a.",
  ".a[",
  ".a[-1]",
  ".a[]",
  ".a.*",
  "{.a}",
  ".a b",
  ".a[?(@.b)]",
  ".a\\",
  ".a".repeat(33),
])("%j is refused", (text) => expect(() => parsePath(text)).toThrow(/^path /));

test("inherited properties are no fields", () => {
  expect(valuesAt({ a: {} }, parsePath(".a.constructor"))).toEqual([]);
  expect(valuesAt({ a: [1] }, parsePath(".a.length"))).toEqual([]);
});

test("pick drops what no path reads", () => {
  const pod = { spec: { env: [{ value: "secret", ref: { name: "a", key: "k" } }], other: 1 } };
  expect(pick(pod, pathTree([parsePath(".spec.env[*].ref.name")]))).toEqual({
    spec: { env: [{ ref: { name: "a" } }] },
  });
});

test("pick keeps all that its paths read", () => {
  const key = fc.constantFrom("a", "b", "__proto__");
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.string(),
      fc.array(tie("value"), { maxLength: 2 }),
      fc.dictionary(key, tie("value")),
    ),
  }));
  const path = fc.array(fc.oneof(key, fc.constantFrom(EACH, 0, 1)), { minLength: 1, maxLength: 3 });
  const check = (root, paths) => {
    const picked = pick(root, pathTree(paths));
    for (const one of paths) expect(valuesAt(picked, one)).toEqual(valuesAt(root, one));
  };
  fc.assert(fc.property(value, fc.array(path, { maxLength: 4 }), check), { seed: 3, numRuns: 1000 });
});

test("any field name can be written with backslashes", () => {
  const check = (names) => {
    expect(parsePath(names.map((name) => `.${name.replace(/\W/g, "\\$&")}`).join(""))).toEqual(names);
  };
  fc.assert(fc.property(fc.array(fc.string({ minLength: 1 }), { minLength: 1 }), check), { seed: 4 });
});

test("any text is a path or a clear error", () => {
  const check = (text) => {
    try {
      return parsePath(text).length > 0;
    } catch (error) {
      return error instanceof LastritesError;
    }
  };
  fc.assert(fc.property(fc.string({ unit: fc.constantFrom(...".a[]*0\\'$ \n".split("")) }), check), {
    seed: 5,
    numRuns: 5000,
  });
});
