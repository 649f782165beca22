import { expect, test } from "vitest";
import { parse } from "yaml";
import { unreadText } from "../output.ts";
import { renderDot } from "./dot.ts";
import { renderYaml } from "./yaml.ts";

const ref = (name) => ({ apiVersion: "v1", kind: "Role", name });

test("dot has each object and edge once, with its gravest state, and names stay text", () => {
  const hostile = ref('a"]; x -> y [\\N&lt;\x1b');
  const edge = { from: ref("b"), to: hostile, label: "owns" };
  const nodes = ["deleted", "stuck", "deleted"].map((state) => ({ ref: hostile, state }));
  const lines = renderDot({ title: "t", nodes, edges: [edge, edge] }).split("\n");
  expect(lines.filter((line) => /^ {2}n\d/.test(line))).toEqual([
    String.raw`  n0 [label="Role (stuck)\na\"]; x -> y [\\N&amp;lt;\\u001b", fillcolor="#fde3e1"];`,
    String.raw`  n1 [label="Role\nb", fillcolor="#f4f5f7"];`,
    '  n1 -> n0 [label="owns"];',
  ]);
});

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
