// kubectl is the reference for what a manifest means. It needs no server to say.
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { parseDocuments } from "../../src/kube/manifests/read.ts";
import { findPrograms } from "../../src/testing/programs/find.ts";
import { cleanup, spawnProgram } from "../support/cli.ts";

afterAll(cleanup);

const HEAD = "apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: a}\nspec:\n";

async function both(spec: string) {
  const args = ["annotate", "--local", "-f", "-", "-o", "json", "a=b"];
  const { code, stdout } = await spawnProgram(`${await findPrograms()}/kubectl`, args, { input: HEAD + spec }).exited;
  const ours = await parseDocuments(HEAD + spec, "f").then(
    ([document]) => JSON.parse(JSON.stringify((document!.value as any).spec)),
    () => "refused",
  );
  return { ours, theirs: code === 0 ? JSON.parse(stdout).spec : "refused" };
}

const WORDS = `y Y n N yes Yes YES yEs no No NO on On ON oN off Off OFF true True TRUE tRue false False FALSE
  0 00 007 0644 0o644 0O17 0o8 08 09.5 -0644 +0644 0x1F 0X1f -0x1f 0xg 0b101 -0b101 0b2 1_000 1__0 _1 1_ 0_7 0x_1 +1 -1 +-1
  1.0 1.10 1. .5 -.5 +.5 .5_0 ._5 . 1e3 1E3 1e+3 1e-7 1.5e300 1e999 1e e3 12e03 1234e56 0x1p3 1,000 1.2.3 100000.5 1234567.5
  9007199254740991 9223372036854775807 18446744073709551615 99999999999999999999999 0xffffffffffffffffff
  1:30 190:20:30 1:30.5 2001-12-14 2001-12-14T21:59:43.10-05:00 20011214 2001-1-2 inf NaN Infinity = 100m 1Gi 50%`.split(
  /\s+/,
);

const numberLike = fc.sample(fc.stringMatching(/^[-+.]?[0189][0179_.xobe+-]{0,5}$/), { seed: 1, numRuns: 2000 });

describe.concurrent("beside kubectl", () => {
  test.for([
    ["values", (word: string) => `- ${word}\n`],
    ["keys", (word: string) => `- ${word}: 1\n`],
  ] as const)("unquoted %s", async ([what, write]) => {
    // kubectl refuses a key between 2^63 and 2^64.
    const words = [...WORDS, ...numberLike].filter((word) => what === "values" || word !== "18446744073709551615");
    const { ours, theirs } = await both(words.map(write).join(""));
    const differences = words.flatMap((word, index) => {
      const [a, b] = [ours[index], theirs[index]].map((value) => JSON.stringify(value));
      return a === b ? [] : [`${word}: ${a} is not ${b}`];
    });
    expect(theirs).toHaveLength(words.length);
    expect(differences).toEqual([]);
  });

  test.for([
    ["nulls", "  a:\n  b: ~\n  c: Null\n  d: nUll\n  e: [null, '']\n  ? f\n  g: {h}\n"],
    [
      "quotes and blocks",
      `  a: "yes"\n  b: '010'\n  c: |\n    on\n  d: >-\n    1\n    2\n\n    3\n  e: "\\x41\\u00e9\\n\\_"\n  "on": 1\n  f: |+\n    x\n\n`,
    ],
    [
      "tags",
      `  a: !!str 010\n  b: !!int "0x10"\n  c: !!float 1\n  d: !!binary aGk=\n  e: !other 1\n  f: !!bool "on"\n  g: !!null ""\n  h: !!timestamp 2001-12-14\n  i: !!set {a, b}\n  j: !!omap [a: 1]\n  k: ! 1\n`,
    ],
    ["duplicate keys", "  a: {x: 1}\n  a: {z: 2}\n  1: one\n  0x1: again\n  on: 1\n  yes: 2\n"],
    [
      "merges",
      "  a: &a {p: 1, q: 1}\n  b: &b {q: 2, r: 2}\n  c: {<<: [*a, *b], r: 3}\n  d: {p: 0, <<: *a}\n  e: {<<: {p: 5}, <<: *b}\n  f: {'<<': *a}\n  g: <<\n",
    ],
    ["anchors", "  a: &x 010\n  b: *x\n  c: &x [1]\n  d: *x\n  &k e: 1\n  f: *k\n  g: {*k : 2}\n  h: [a: 1]\n"],
  ] as const)("%s", async ([, spec]) => {
    const { ours, theirs } = await both(spec);
    expect(theirs).not.toBe("refused");
    expect(ours).toEqual(theirs);
  });

  test.for(["a: .inf", "a: .NaN", "~: 1", "[a]: 1", "<<: 1", "a: *none", "a: &a [*a]", "a: !!int x", "a: b: c"])(
    "both refuse %s",
    async (spec) => expect(await both(`  ${spec}\n`)).toEqual({ ours: "refused", theirs: "refused" }),
  );
});
