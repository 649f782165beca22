import { expect, test } from "vitest";
import { parse } from "yaml";
import { unreadText } from "../output.ts";
import { renderYaml } from "./yaml.ts";

test.each([[["no", "0o7", "1e3", "12:30", "~"]], [["a\x9bb", "\u202eb", "\x1b[2J"]]])(
  "yaml keeps %j in both versions",
  (names) => {
    const text = renderYaml({ names });
    for (const version of ["1.1", "1.2"]) expect(parse(text, { version })).toEqual({ names });
    expect(text.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
  },
);

test("what was not read is one line for each reason", () => {
  const forbidden = ["a", "b", "c", "d", "e"].map((resource) => ({ resource, reason: "forbidden" }));
  const lines = unreadText([...forbidden, { resource: "f", reason: "down\nagain" }]).split("\n");
  expect(lines.slice(1)).toEqual(["  a, b, c and 2 more: forbidden", "  f: down again"]);
});
