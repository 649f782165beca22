import fc from "fast-check";
import { expect, test } from "vitest";
import { matches, updated } from "./output.ts";
import { parsePage } from "./page.ts";

const lines = (text: string) => text.split("|");

test.each([
  ["a|…|d", "a|b|c|d", true],
  ["a|…|b", "a|b", true],
  ["a|b", "a|b|c", false],
  ["…|b|a", "a|b", false],
  ["a.c", "abc", false],
  ["for 9s on 127.0.0.1:1", "for 12m on 127.0.0.1:22", true],
  ["Pod web-7d8d59f4c7-vj694", "Pod web-7d8d59f4c7-bc245", true],
  ["Pod web-7d8d59f4c7-vj694", "Pod api-7d8d59f4c7-vj694", false],
  ["Deletes 9 objects", "Deletes 8 objects", false],
])("the page's %s matches the output %s: %s", (shown, printed, expected) => {
  expect(matches(lines(shown), lines(printed))).toBe(expected);
});

test.each([
  ["old|…|last", "new|b|c|last", "new|…|last"],
  ["first|…|Title|old|…", "first|b|Title|new|c", "first|…|Title|new|…"],
  ["for 9s|b", "for 12s|added|b", "for 9s|added|b"],
])("the page's %s, for the output %s, becomes %s", (shown, printed, expected) => {
  expect(updated(lines(shown), lines(printed))).toEqual(lines(expected));
});

test("an updated page matches the output", () => {
  const some = (...choices: string[]) => fc.array(fc.constantFrom(...choices), { maxLength: 8 });
  const holds = (shown, printed) => matches(updated(shown, printed), printed);
  fc.assert(fc.property(some("a", "bb", "", "…"), some("a", "bb", "c", ""), holds), { seed: 1, numRuns: 500 });
});

test("a command outside a console block is reported, unless it installs software", () => {
  const page = parsePage(
    "```sh\nnpm ci\nkubectl get ns\n```\n```\n$ lastrites why\n```\n```yaml\n# a.yaml\nb: c\n```\n",
  );
  expect(page).toMatchObject({
    notRun: ["kubectl get ns", "$ lastrites why"],
    files: { "a.yaml": "# a.yaml\nb: c\n" },
  });
});
