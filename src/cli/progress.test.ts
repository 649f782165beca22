import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { startProgress } from "./progress.ts";

beforeEach(() => void vi.useFakeTimers().stubEnv("TERM", "xterm"));
afterEach(() => void vi.useRealTimers().unstubAllEnvs());

test.each([
  ["quick work says nothing", true, 900, []],
  ["a terminal gets one line that fits, and is left clean", true, 5000, ["\r\x1b[Kread 9", "\r\x1b[K"]],
  ["a log gets plain lines, and few", false, 25_000, ["read 9 lists\n", "read 9 lists\n"]],
])("%s", (_, isTTY, ms, expected) => {
  const written = [];
  const progress = startProgress("reading", { isTTY, columns: 7, write: (text) => written.push(text) });
  progress.update("read 9 lists");
  vi.advanceTimersByTime(ms);
  progress.end();
  vi.advanceTimersByTime(60_000);
  expect(written).toEqual(expected);
});
