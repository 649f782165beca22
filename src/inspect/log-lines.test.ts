import { expect, test } from "vitest";
import { ago, deleted, make } from "../../test/support/cases-offline.ts";
import { linesNaming, watchFlags } from "./log-lines.ts";

const kiln = deleted(make("example.com/v1 Kiln", "studio/big"), 60);
const picked = (log) => linesNaming([log], [kiln]).get(kiln.metadata.uid) ?? [];
const read = (...lines) => picked(lines.map((line) => `${ago(10)} ${line}\n`).join(""));

test.each([
  ['E0101 12:00:00.000000       1 kiln.go:12] "too hot" kiln="studio/big"', ['"too hot" kiln="studio/big"']],
  [
    '{"msg":"Reconciler error","name":"big","namespace":"studio","error":"too hot","body":"x"}',
    ["Reconciler error: too hot"],
  ],
  ["too hot: studio/bigger", []],
  ["too hot: cellar/big", []],
  ['{"msg":"too hot","controllerKind":"Shelf","name":"big","namespace":"studio"}', []],
])("of the line %s, shows %j", (line, expected) => expect(read(line)).toEqual(expected));

test("shows the two latest lines that report trouble", () => {
  const lines = ["failed once", "failed twice", "failed again", "failed again", "reconciling"].map(
    (text) => `studio/big ${text}`,
  );
  expect(read(...lines)).toEqual(["studio/big failed again", "studio/big failed twice"]);
});

test("leaves out lines from before the delete, and a last line that was cut off", () => {
  expect(picked(`${ago(120)} studio/big failed\n${ago(1)} studio/big failed at postgres://app:hunt`)).toEqual([]);
});

test.each([
  "postgres://app:canary@db/x",
  "token: canary",
  "apiKey='canary 2'",
  "Authorization: Bearer canary",
  "ran tool --db-password canary",
  "object={Data:map[login:canary]}",
  "ghp_canary0123456789abcdef",
  "key canary0123456789abcdef0123456789abcdef",
])("masks %s", (text) => {
  expect(read(`studio/big failed: ${text}`)).toEqual([expect.stringMatching(/^(?!.*canary).*\[redacted\]/)]);
});

test("keeps the name of a Secret that is missing", () => {
  const line = 'studio/big: cannot get secret: secrets "db-password" not found';
  expect(read(line)).toEqual([line]);
});

test.each([
  [["--namespace=a", "--password=canary", "--leader-election-namespace=b"], ["--namespace=a"]],
  [["--watch-namespaces", "a,b", "--token", "canary"], ["--watch-namespaces=a,b"]],
  [
    ["--watch-label-selector=shard in (a,b)", "-watch-filter=x"],
    ["--watch-label-selector=shard in (a,b)", "-watch-filter=x"],
  ],
  [["--watch-all-namespaces", "canary"], ["--watch-all-namespaces"]],
  [["--namespace=postgres://a:canary@b", "--filter=canary", "sh -c run --namespace=a --key=canary"], []],
])("of the arguments %j, shows %j", (args, expected) => expect(watchFlags(args)).toEqual(expected));
