import fc from "fast-check";
import { expect, test } from "vitest";
import { fitsWildcard } from "./wildcard.ts";

test("a wildcard fits exactly what the same regular expression matches", () => {
  const text = (...letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 6 });
  const agrees = fc.property(text("a", "b", "*"), text("a", "b"), (pattern, word) => {
    expect(fitsWildcard(pattern, word)).toBe(new RegExp(`^${pattern.replaceAll("*", ".*")}$`).test(word));
  });
  fc.assert(agrees, { seed: 1, numRuns: 3000 });
});
