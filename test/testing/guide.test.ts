import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { spawnProgram } from "../support/index.ts";

test("the example in the testing guide runs, and lets its process end", async () => {
  const [, example] = /```js\n(.*?)```/s.exec(readFileSync("docs/reference/testing.md", "utf8"))!;
  const input = example.replace("lastrites/testing", "./src/testing/index.ts");
  const { exited } = spawnProgram(process.execPath, ["--import", "tsx", "--input-type=module"], { input });
  expect(await exited).toMatchObject({ code: 0, stderr: "" });
});
