import { PassThrough } from "node:stream";
import { expect, test, vi } from "vitest";
import { exitCode, paint, printable } from "./terminal.ts";

test("text cannot steer a terminal", () => {
  expect(printable("a\u001b[2Jb\r\nc\u202e\u009b")).toBe("a\\u001b[2Jb c\\u202e\\u009b");
});

test.each([["red"], [["bold", "red"]]])("a pipe gets no colour for %j", (style) => {
  vi.stubEnv("FORCE_COLOR", undefined);
  expect(paint(style, "text", new PassThrough())).toBe("text");
});

test("blind is not clean, and a finding comes first", () => {
  expect([exitCode(false, []), exitCode(false, ["x"]), exitCode(true, ["x"])]).toEqual([0, 3, 2]);
});
