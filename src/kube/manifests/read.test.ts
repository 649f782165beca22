import { mkdirSync, mkdtempSync, rmSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { LIMITS, lineFinder } from "./document.ts";
import { manifestsIn, parseDocuments, readManifests } from "./read.ts";

const root = mkdtempSync(join(tmpdir(), "manifests-"));
afterAll(() => rmSync(root, { recursive: true }));

function folder(files: Record<string, string | Buffer>) {
  const path = mkdtempSync(join(root, "case-"));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(path, name)), { recursive: true });
    writeFileSync(join(path, name), content);
  }
  return path;
}

const yaml = (name: string) => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n`;
const json = (name: string) => JSON.stringify({ apiVersion: "v1", kind: "ConfigMap", metadata: { name } });
const parse = async (text: string) => (await parseDocuments(text, "f")).flatMap(manifestsIn);
const places = async (text: string) =>
  (await parse(text)).map(({ manifest, line }) => `${manifest.metadata.name}:${line}`);

describe("forms", () => {
  test.for([
    ["documents", `${yaml("a")}---\n${yaml("b")}...\n`, ["a:1", "b:6"]],
    [
      "helm template",
      `---\n# Source: x/a.yaml\n---\n# Source: x/b.yaml\n${yaml("b")}---\n\n--- # none\nnull\n`,
      ["b:5"],
    ],
    ["JSON objects in a row", `\n${json("a")}${json("b")}\n\n${json("c")}\n`, ["a:2", "b:2", "c:4"]],
    ["JSON between dashes", `${json("a")}\n---\n${json("b")}`, ["a:1", "b:3"]],
    ["flow YAML", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}} # it's {", ["a:1"]],
    ["a JSON List", `{"kind": "List", "x": "\\\\\\"{[\\\\", "items": [\n${json("a")},\n${json("b")}]}`, ["a:2", "b:3"]],
    [
      "a List in a List, whose items take its line",
      `kind: List\nitems:\n- kind: List\n  items: [${json("a")}]\n- ${json("b")}`,
      ["a:3", "b:5"],
    ],
    ["an empty List", "kind: List\nitems:\n", []],
    ["the server's list", '{"apiVersion": "v1", "kind": "PodList", "items": [{"metadata": {"name": "a"}}]}', ["a:1"]],
    ["a kind that ends in List", "apiVersion: a.b/v1\nkind: AllowList\nmetadata: {name: a}\nitems: [1]", ["a:1"]],
    ["nothing", "\n# nothing\n", []],
  ] as const)("%s", async ([, text, expected]) => {
    expect(await places(text)).toEqual(expected);
  });

  test.for([`${yaml("a")}data:\n  text: |\n    one\n    two\n---\n${yaml("b")}`, `${json("a")}\n${json("b")}\n`])(
    "line ends and byte order marks change nothing (%#)",
    async (clean) => {
      const read = async (text: string) =>
        (await readManifests([folder({ "a.yaml": text })])).map(({ manifest, line }) => ({ manifest, line }));
      const saved = [clean.replaceAll("\n", "\r\n"), clean.replaceAll("\n", "\r"), `\uFEFF${clean}`];
      saved.push(clean.replace(/^(?=apiVersion|\{)/gm, "\uFEFF"));
      expect(await read(clean)).toHaveLength(2);
      for (const text of saved) expect(await read(text)).toEqual(await read(clean));
    },
  );

  test.for(["", "common: &labels {a: b}\n"])("a long List keeps its order, lines and anchors (%#)", async (head) => {
    const names = Array.from({ length: 150 }, (_, index) => `m${index}`);
    const item = (name: string) =>
      `- apiVersion: v1\n  kind: Pod\n  metadata: {name: ${name}, labels: ${head ? "*labels" : "{a: b}"}}\n# comment\n`;
    const loaded = await parse(`${head || "\n"}items:\n${names.map(item).join("")}kind: List\n`);
    expect(loaded.map(({ manifest, line }) => [manifest.metadata, line])).toEqual(
      names.map((name, index) => [{ name, labels: { a: "b" } }, 3 + 4 * index]),
    );
  });

  test("any value survives being written as JSON or as YAML 1.1", async () => {
    const options = { version: "1.1", defaultStringType: "QUOTE_DOUBLE" } as const;
    const property = fc.asyncProperty(fc.jsonValue(), async (any) => {
      const value = JSON.parse(JSON.stringify({ items: [any, { any }] }));
      for (const text of [JSON.stringify(value, null, 1), stringify(value, options)]) {
        expect((await parseDocuments(text, "f")).map((document) => document.value)).toEqual([value]);
      }
    });
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });

  test("__proto__ is a key like any other", async () => {
    const [document] = await parseDocuments("a: &a {__proto__: {x: 1}}\nb: {<<: *a}", "f");
    expect(JSON.stringify(document!.value)).toBe('{"a":{"__proto__":{"x":1}},"b":{"__proto__":{"x":1}}}');
  });

  test("lines are found in any order", () => {
    const property = fc.property(fc.stringMatching(/^[a\n]*$/), fc.array(fc.nat(12)), (text, offsets) => {
      expect(offsets.map(lineFinder(text))).toEqual(offsets.map((at) => text.slice(0, at).split("\n").length));
    });
    fc.assert(property, { seed: 1 });
  });
});

describe("faults name the line and quote no value", () => {
  const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n";
  test.for([
    [`${secret}  a: "hunter2\\q"`, "f:5: not valid YAML: a backslash"],
    [`${secret}  a: hunter2: x`, "f:5: not valid YAML"],
    [`${secret}\ta: hunter2`, "f:5: not valid YAML: a tab"],
    [`${secret}  a: @hunter2`, "f:5: not valid YAML: a value starts with a reserved"],
    [`${secret}  a: |hunter2\n    x`, "f:5: not valid YAML"],
    [`${secret}  a: *hunter2`, "f:5: this alias names no anchor"],
    [`${secret}  a: &hunter2 [*hunter2]`, "f:5: this alias names no anchor"],
    [`${secret}  a: !!int hunter2`, "f:5: this value does not fit its tag"],
    [`${secret}  a: {{ .Values.hunter2 }}`, "f:5: a key is a list or a mapping"],
    [`${secret}  a: hunter2\n${yaml("b")}`, 'f:7: a second "kind"'],
    [`${json("a")}\n{"data":\n {"a": "hunter2" "b"}}`, "f:3: not valid JSON"],
    [`${json("a")}\n{"data": hunter2}`, "f:2: the object that starts here is not valid JSON"],
    ['{"kind": "Secret",\n"data": {"a": "hunter2"', "f:2: not valid YAML"],
    [`${yaml("a")}---\nhunter2`, "f:6: expected an object"],
    [`[${json("a")}]`, "f:1: expected an object with apiVersion and kind, found a list"],
    ["kind: List\nitems:\n- kind: Pod", 'f:3: this object has no "apiVersion"'],
    [`\`\`\`yaml\n${secret}`, "f:1: not valid YAML: this is a Markdown code fence"],
    [`// hunter2\n${JSON.stringify({ kind: "Secret" }, null, 2)}`, "f:1: not valid YAML: a comment starts with #"],
    [secret.replace(": ", ":\u00a0"), "f:1: not valid YAML: this line has a no-break space"],
    [yaml("no"), "f:1: metadata.name is not text"],
    [`${yaml("a")}  labels: {version: 1.0}`, 'f:1: metadata.labels["version"] is not text'],
  ] as const)("%#", async ([text, expected]) => {
    const { message } = await parse(text).catch((error) => error);
    expect(message).toContain(expected);
    expect(message).not.toContain("hunter2");
  });
});

describe("limits", () => {
  const laughs = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}, *a${n}]\n`).join("");
  const chain = Array.from({ length: 300 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}]\n`).join("");
  test.for([
    ["aliases", `a0: &a0 ${"x".repeat(1000)}\n${laughs}`, "aliases expand"],
    ["nesting in YAML", "[".repeat(1e6), "nested more than 200"],
    ["nesting in JSON", '{"a":'.repeat(1e6), "nested more than 200"],
    ["nesting through aliases", `a0: &a0 x\n${chain}`, "nested more than 200"],
    ["one object", `a: ${"x".repeat(LIMITS.yamlObjectChars)}`, "8 MiB"],
  ] as const)("%s", async ([, text, message]) => {
    await expect(parse(text)).rejects.toMatchObject({
      code: "LimitExceeded",
      message: expect.stringContaining(message),
    });
  });

  test("a List may be larger than one object", async () => {
    const item = `- ${json("a").slice(0, -1)}, "data": "${"x".repeat(2 ** 20)}"}\n`;
    expect(await parse(`kind: List\nitems:\n${item.repeat(12)}`)).toHaveLength(12);
  });

  test("a file", async () => {
    const path = join(folder({ "a.json": "" }), "a.json");
    truncateSync(path, LIMITS.fileBytes + 1);
    await expect(readManifests([path])).rejects.toThrow("over the limit of 500 MiB");
  });
});

describe("files and folders", () => {
  test("manifests are read once, in order of name, and inner folders only on request", async () => {
    const path = folder({
      "b.YML": yaml("b"),
      "a.json": json("a"),
      "README.md": "#",
      ".ci.yaml": "x",
      "in/c.yaml": yaml("c"),
    });
    symlinkSync(path, join(path, "in/loop"));
    const names = async (options: object) =>
      (await readManifests([path, join(path, "a.json")], options)).map(({ file }) => relative(path, file));
    const skipped: string[] = [];
    expect(await names({ onSkipped: (inner: string) => skipped.push(inner) })).toEqual(["a.json", "b.YML"]);
    expect(skipped).toEqual([join(path, "in")]);
    expect(await names({ recursive: true })).toEqual(["a.json", "b.YML", "in/c.yaml"]);
  });

  test("what cannot be read is an error, never a gap", async () => {
    const path = folder({ "a.yaml": yaml("a") });
    symlinkSync(join(path, "nowhere"), join(path, "b.yaml"));
    await expect(readManifests([path])).rejects.toThrow("b.yaml: no such file or directory");
  });

  test.for([
    Buffer.from(`\uFEFF${yaml("a")}`, "utf16le"),
    Buffer.from(yaml("a"), "utf16le"),
    Buffer.from(yaml("é"), "latin1"),
  ])("what is not UTF-8 is said to be (%#)", async (bytes) => {
    await expect(readManifests([folder({ "a.yaml": bytes })])).rejects.toThrow(/a\.yaml.*not UTF-8/);
  });
});
