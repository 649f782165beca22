import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { renderYaml } from "../../cli/render/yaml.ts";
import { catalog } from "../../graph/catalog/index.ts";
import { readProfiles } from "./profiles.ts";

const folder = mkdtempSync(join(tmpdir(), "profiles-"));
afterAll(() => rmSync(folder, { recursive: true }));

function load(text) {
  const file = join(folder, "p.yaml");
  writeFileSync(file, text);
  return readProfiles([file]);
}

const HEAD = "apiVersion: lastrites.dev/v1alpha1\nkind: DeletionProfile\nmetadata: {name: buckets}\nspec:\n";
const BUCKET = `${HEAD}  target: {apiVersion: example.com/v1, kind: Bucket}\n  finalizer: example.com/bucket\n`;

test("unquoted flags and whole numbers compare as text, and empty keys are left out", async () => {
  const [{ spec }] = await load(
    `${BUCKET}  takes:\n  paused: {when: {fields: {.spec.suspend: true, .spec.size: [0]}}}\n`,
  );
  expect(spec.paused).toEqual({ when: { fields: { ".spec.suspend": "true", ".spec.size": ["0"] } } });
  expect(spec).not.toHaveProperty("takes");
});

test("the printed catalog loads again unchanged", async () => {
  expect(await load(catalog().map(renderYaml).join("---\n"))).toEqual(catalog());
});

test.each([
  ["  waitFor: []", "7: spec.waitFor: is not a field here; the fields are target, finalizer"],
  ["  takes: {kind: Pod}", "7: spec.takes: must be a list"],
  ["  takes:\n    - kind: Pod\n    - apiVersion: v1", "9: spec.takes[1].kind: is required"],
  ["  needs:\n    - kind: Pod\n      otherwise: hang", "9: spec.needs[0].otherwise: must be Hang or Skip"],
  [
    "  takes:\n    - kind: Pod\n      apiVersion: example.com",
    "9: spec.takes[0].apiVersion: must be a group and a version",
  ],
  [
    "  takes:\n    - kind: Pod\n      match:\n        fields:\n          spec.a: b",
    '11: spec.takes[0].match.fields.spec.a: path "spec.a" must start with a dot',
  ],
  ["  takes:\n    - kind: Pod\n      match: {name: $(nom)}", '9: spec.takes[0].match: "$(nom)" has $(nom)'],
  [
    "  takes:\n    - kind: Pod\n      match: {labels: {a: 1.10}}",
    "9: spec.takes[0].match.labels.a: must be text; quote it",
  ],
  [
    "  takes:\n    - {kind: Pod, match: {}, matchAny: [{}]}",
    "8: spec.takes[0].matchAny: give match or matchAny, not both",
  ],
  ["  paused: {outcome: Skip}", "7: spec.paused: needs when, unless or annotation"],
  ['  paused: {annotation: "*"}', "7: spec.paused.annotation: must be KEY or KEY=VALUE"],
  ["  destroys:\n    - what: x\n      unless: {fields: {}}", "9: spec.destroys[0].unless: needs at least one field"],
  [
    "  wayOut: {how: a, cost: b, patch: {metadata: {finalizers: []}}}",
    "7: spec.wayOut.patch.metadata: can change only",
  ],
  [
    "  needs:\n    - {apiVersion: v1, kind: Secret, when: {fields: {.data.key: a}}}",
    "8: spec.needs[0].when.fields..data.key: a profile may not read the data of a Secret",
  ],
  [
    '  needs:\n    - {apiVersion: "*", kind: $(.spec.kind), match: {fields: {.data.key: a}}}',
    "may not read the data of a Secret",
  ],
  [
    "  needs:\n    - {kind: Pod, via: {apiVersion: v1, kind: Secret}, match: {name: $(.data.key)}}",
    "may not read the data of a Secret",
  ],
  [`  note: ${"x".repeat(1001)}`, "7: spec.note: is over the limit of 1000 characters"],
  [`---\n${BUCKET}`, "10: metadata.name: the profile at"],
])("%j is refused with its line and field", async (rest, message) => {
  await expect(load(`${BUCKET}${rest}\n`)).rejects.toThrow(/^\d/.test(message) ? `p.yaml:${message}` : message);
});

test.each([
  [
    `${HEAD}  target: {apiVersion: v1, kind: Pod}\n  finalizer: orphan`,
    "p.yaml:6: spec.finalizer: belongs to Kubernetes",
  ],
  [`${HEAD}  target: {apiVersion: "*", kind: Pod}`, "p.yaml:4: spec.finalizer: is required when"],
  [
    `${HEAD}  target: {apiVersion: v1, kind: Pod}\n  role: Guard`,
    "p.yaml:6: spec.role: means nothing without a finalizer",
  ],
  [
    `${HEAD}  target: {apiVersion: v1, kind: Secret}\n  takes: [{kind: Pod, match: {name: $(.data.a)}}]`,
    "may not read the data",
  ],
  ["# mine\r\napiVersion: v1\r\nkind: ConfigMap\r\n", "p.yaml:2: apiVersion: must be lastrites.dev/v1alpha1"],
  [
    '{"apiVersion": "lastrites.dev/v1alpha1",\n"kind": "DeletionProfile", "metadata": {"name": "a"},\n"spec": []}',
    "p.yaml:3: spec: must be a mapping",
  ],
  ["# nothing\n", "no DeletionProfile in"],
])("%j is refused", async (text, message) => {
  await expect(load(text)).rejects.toThrow(message);
});
