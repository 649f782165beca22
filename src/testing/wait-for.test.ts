import { expect, test } from "vitest";
import { waitFor } from "./wait-for.ts";

const fail = (message) => () => Promise.reject(new Error(message));

test("gives the first truthy value, through falsy ones and errors", async () => {
  const answers = [() => 0, fail("not yet"), () => undefined, async () => "there", () => "too far"];
  expect(await waitFor(() => answers.shift()!())).toBe("there");
});

test.for([
  [fail("refused"), "Last error: refused"],
  [() => 0, "Last value: 0"],
  [() => new Promise(() => {}), "It never answered."],
] as const)("on time-out says what was awaited and how it last went: %#", async ([condition, outcome]) => {
  await expect(waitFor<unknown>(condition, { timeout: 30, message: "the moon" })).rejects.toMatchObject({
    code: "WaitTimedOut",
    message: `Timed out after 30 ms waiting for the moon\n${outcome}`,
  });
});
