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

const gaps = (reason, ...resources) => resources.map((resource) => ({ resource, reason }));
const HIDDEN = [
  ...gaps("forbidden", "a", "b", "c", "persistentvolumes"),
  ...gaps("forbidden outside namespace shop", "d", "e", "f"),
  ...gaps("forbidden in namespace shop", "g", "secrets"),
  ...gaps("you may not list and watch it", "h"),
];

test("all that rights hide is one line, and every other reason has a line of its own", () => {
  expect(unreadText([...HIDDEN, ...gaps("down\nagain", "z")], { allowUnread: true }).split("\n")).toEqual([
    "Could not be read, so this may be incomplete:",
    "  z: down again",
    "Could not be read for lack of rights: persistentvolumes, a and 5 more, and 3 kinds outside namespace shop.",
  ]);
});

test("the roles to ask for have neither Secrets nor what is in other namespaces", () => {
  expect(unreadText(HIDDEN, { verbose: true }).match(/kubectl .*/g)).toEqual([
    "kubectl create clusterrole lastrites-reader --verb=get,list,watch --resource=a,b,c,persistentvolumes,h",
    "kubectl create role lastrites-reader -n shop --verb=get,list,watch --resource=g",
  ]);
});
