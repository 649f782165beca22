import { expect, test } from "vitest";
import { graphOf, make } from "../../../test/support/cases-offline.ts";
import { claimWithDisk } from "../../../test/support/deployers.ts";
import { plan } from "../../analysis/plan/index.ts";
import { refOf } from "../../model/object.ts";
import { MAX_MARKDOWN_BYTES, planMarkdown } from "./markdown.ts";
import { summarisePlan } from "../summary/plan.ts";
import { summaryText } from "./sections.ts";

const passing = { fails: false, failedOn: [] };
const empty = summarisePlan(plan(graphOf([]), []));
const linesOf = (texts) => texts.map((text) => ({ text }));
const section = (groups) => ({
  title: "Hangs",
  tone: "bad",
  rows: [],
  entries: groups.map(([text, statement, ...rest]) => ({
    subject: { text, objects: [] },
    statement,
    rows: [{ label: "Do this", lines: linesOf(rest) }],
  })),
});
/** What is left once code blocks and code spans are taken out, as CommonMark finds them. */
const outsideCode = (markdown) =>
  markdown.replace(/^(`{3,})text\n[^]*?\n {0,3}\1`*$/gm, "").replace(/(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)/g, "");

test("has the verdict first, and every line of the text", () => {
  const { claim, volume } = claimWithDisk("shop/data");
  const report = plan(graphOf([claim, volume]), [refOf(claim)]);
  const markdown = planMarkdown(summarisePlan(report), { ...passing, fails: true, failedOn: ["data-loss"] });
  expect(markdown).toMatch(
    /^### 🛑 Deletes 1 object.* lost for good[^]*--fail-on data-loss[^]*- \*\*Data loss:\*\* [^]*<details>/,
  );
  for (const line of summaryText(summarisePlan(report)).split("\n")) expect(markdown).toContain(line.trim());
});

test("a plan that deletes nothing is one line", () => {
  expect(planMarkdown(empty, passing)).toBe("### ✅ Deletes nothing.\n\n<!-- lastrites plan -->\n");
});

test.each([
  "@EVIL #1 <img src=EVIL>",
  "a` EVIL ``b",
  "`EVIL",
  "```\nEVIL\n/merge",
  "``````",
  "</details>EVIL",
  "[EVIL](https://example.com)",
])("text such as %j stays inside code", (text) => {
  const groups = [
    [text, text, "EVIL"],
    [refOf(make("ClusterRole", "a")).name + text, "EVIL"],
  ];
  const outline = {
    ...empty,
    context: text,
    about: text,
    sections: [section(groups)],
    remarks: linesOf([text, "EVIL"]),
    unread: linesOf([text]),
  };
  const markdown = planMarkdown(outline, passing);
  expect(outsideCode(markdown)).not.toContain("EVIL");
  expect(markdown).not.toMatch(/^\//m);
});

test.each(["x", "界", "`"])("stays within the size that GitHub takes, with long lines of %s", (character) => {
  const lines = Array.from({ length: 3 }, () => character.repeat(5000));
  const groups = Array.from({ length: 500 }, () => lines);
  const sections = Array.from({ length: 10 }, () => section(groups));
  const outline = {
    ...empty,
    about: lines[0],
    sections,
    sequences: [{ title: "Goes", steps: [{ lines: linesOf(groups.flat()) }] }],
    remarks: linesOf(groups.flat()),
    unread: linesOf(groups.flat()),
  };
  const markdown = planMarkdown(outline, passing);
  expect(Buffer.byteLength(markdown)).toBeLessThan(MAX_MARKDOWN_BYTES);
  expect(markdown).toContain("more lines: -o json has them all");
});
