import { expect, test } from "vitest";
import { sourceText } from "./context.ts";

const server = "https://prod.example.com";
const takenAt = "2026-01-02T03:04:05Z";

test.each([
  [{ context: "prod", server }, `Context prod (${server}), 2026-03-01 09:30:00 UTC`],
  [{ server }, `Server ${server}, 2026-03-01 09:30:00 UTC`],
  [{ files: ["a.yaml", "-"], takenAt }, "From a.yaml and standard input, as of 2026-01-02 03:04:05 UTC"],
  [
    { files: ["s.json"], context: "prod", server, takenAt },
    `From s.json, a snapshot of context prod (${server}), as of 2026-01-02 03:04:05 UTC`,
  ],
])("%j", (source, text) => expect(sourceText(source, new Date("2026-03-01T09:30:00.5Z"))).toBe(text));
