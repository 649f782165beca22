import { PassThrough } from "node:stream";
import { Command } from "commander";
import { expect, test, vi } from "vitest";
import { exitCodeOf } from "./output.ts";
import { paint, printable } from "./terminal.ts";

test("text cannot steer a terminal", () => {
  expect(printable("a\u001b[2Jb\r\nc\u202e\u009b")).toBe("a\\u001b[2Jb c\\u202e\\u009b");
});

test.each([["red"], [["bold", "red"]]])("a pipe gets no colour for %j", (style) => {
  vi.stubEnv("FORCE_COLOR", undefined);
  expect(paint(style, "text", new PassThrough())).toBe("text");
});

test.each([
  [false, [], false, 0],
  [false, ["x"], false, 3],
  [false, ["x"], true, 0],
  [true, ["x"], false, 2],
  [true, ["x"], true, 2],
])("found: %s, unread: %j, --allow-unread: %s exits with %i", (found, unread, allowUnread, code) => {
  expect(exitCodeOf(new Command().setOptionValue("allowUnread", allowUnread), found, unread)).toBe(code);
});
