import { mkdtempSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { stringify } from "yaml";
import { Graph } from "../../model/graph.ts";
import { describe, finalizerManagers } from "../../model/object.ts";
import { formatSnapshot } from "./format.ts";
import { loadSnapshot, reusedFor } from "./load.ts";

const folder = mkdtempSync(join(tmpdir(), "load-"));
afterAll(() => rmSync(folder, { recursive: true }));

let files = 0;
function write(text) {
  const file = join(folder, `${files++}.yaml`);
  writeFileSync(file, text);
  return file;
}
const load = (...texts) => loadSnapshot(texts.map(write), { namespace: "home" });
const yaml = (...objects) => objects.map((object) => stringify(object)).join("---\n");
const object = (apiVersion, kind, metadata, rest = {}) => ({ apiVersion, kind, metadata, ...rest });

// As version 1 was first written. Never change it: files like it are out there.
const VERSION_1 = readFileSync(new URL("version-1.fixture", import.meta.url), "utf8");
const compact = JSON.stringify(JSON.parse(VERSION_1));

test("opens a snapshot of version 1", async () => {
  const graph = new Graph(await load(VERSION_1));
  expect(finalizerManagers(graph.byUid("1"), "example.com/hold")).toEqual(["holder"]);
  expect(graph.dependents("1").map(describe)).toEqual(["ConfigMap shop/child"]);
  expect(graph.snapshot).toMatchObject({ takenAt: "2026-01-02T03:04:05.000Z", listed: { ConfigMap: ["shop"] } });
});

test.each([
  ["indented", JSON.stringify(JSON.parse(VERSION_1), null, 2)],
  ["as YAML", stringify(JSON.parse(VERSION_1))],
  ["with a byte order mark and CRLF", `\uFEFF${VERSION_1.replaceAll("\n", "\r\n")}`],
])("a snapshot that was saved again %s is the same", async (_, text) => {
  expect(await load(text)).toEqual(await load(VERSION_1));
});

test.each([0, 1, 1000, 1001])("what is written with %i objects reads back", async (length) => {
  const objects = Array.from({ length }, (_, i) => object("v1", "Pod", { name: `p${i}é😀`, uid: `${i}` }));
  const snapshot = { ...(await load(VERSION_1)), objects };
  expect(await load([...formatSnapshot(snapshot)].join(""))).toEqual(snapshot);
});

test.each([
  [[compact.replace('"version":1', '"version":2')], /version 2, .* reads up to version 1: upgrade/],
  [[compact.slice(0, -40)], /damaged snapshot: it is cut short/],
  [[compact.replace('"listed"', '"other"')], /"listed" is missing/],
  [[compact.replace('"uid":"2"', '"uid":2')], /object 2 has/],
  [[compact, yaml(object("v1", "Pod", { name: "p" }))], /cannot be combined/],
  [[yaml(object("v1", "namespace", { name: "p" }))], /kind "namespace" is spelled Namespace/],
  [[yaml(object("v1", "Pod ", { name: "p" }))], /"Pod " cannot be a kind/],
  [
    [yaml(object("v1", "Namespace", { name: "p" }, { spec: { finalizers: "kubernetes" } }))],
    /spec.finalizers .* not a list/,
  ],
  [
    [yaml(object("v1", "Namespace", { name: "p" }, { status: { conditions: [{ type: 1 }] } }))],
    /conditions\[0\].type .* not text/,
  ],
  [[yaml(object("v1", "Pod", { name: "p", deletionGracePeriodSeconds: "30s" }))], /number of seconds/],
  ...[
    [{ dependents: [{ kind: "Pod" }] }, /dependents\[0\].apiVersion of this DeletionRule is missing/],
    [{ dependents: [{ apiVersion: "v1", kind: "Pod", match: { labels: { a: 1 } } }] }, /match.labels.a .* not text/],
    [{ target: { names: "a" } }, /target.names .* not a list/],
    [{ target: "Pod" }, /spec.target .* not a map/],
  ].map(([spec, message]): any => [
    [yaml(object("lastrites.dev/v1alpha1", "DeletionRule", { name: "r" }, { spec }))],
    message,
  ]),
  [["# nothing\n"], /there are no objects in/],
  ...["apiVersions", "resources"].map((field): any => {
    const webhooks = [{ rules: [{ apiGroups: [""], [field]: "*" }] }];
    return [
      [yaml(object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", { name: "w" }, { webhooks }))],
      new RegExp(`${field} of this ValidatingWebhookConfiguration is not a list`),
    ];
  }),
  [[yaml(object("v1", "Pod", {}))], /:1: this Pod has no metadata.name/],
  [
    [yaml(object("v1", "Pod", { name: "p" }, { spec: { containers: { name: "c" } } }))],
    /spec.containers of this Pod is not a list/,
  ],
  [
    [yaml(object("v1", "Pod", { name: "p", ownerReferences: [{ apiVersion: "v1", kind: "Pod", name: "q" }] }))],
    /ownerReference has no uid/,
  ],
  [[yaml(object("v1", "Pod", { name: "p", deletionTimestamp: "soon" }))], /deletionTimestamp is not a time/],
])("bad input %# is refused", async (texts, message) => {
  await expect(load(...texts)).rejects.toMatchObject({
    name: "LastritesError",
    message: expect.stringMatching(message),
  });
});

test("a snapshot of some objects is incomplete for any other question", async () => {
  const [a, b] = ["a", "b"].map((name) => ({ apiVersion: "v1", kind: "Namespace", name }));
  const snapshot = await load([...formatSnapshot({ ...(await load(VERSION_1)), focus: [a], unread: [] })].join(""));
  expect(reusedFor(snapshot, [a]).unread).toEqual([]);
  for (const focus of [[a, b], []]) {
    expect(reusedFor(snapshot, focus).unread).toMatchObject([{ reason: "it was taken for Namespace a only" }]);
  }
});

test("manifests get uids, and their scope from CRDs, the built-in table or their name", async () => {
  const spec = {
    group: "example.com",
    scope: "Cluster",
    names: { kind: "Zone", plural: "zones" },
    versions: [{ name: "v1" }],
  };
  const snapshot = await load(
    yaml(
      object("example.com/v1", "Zone", { name: "z", namespace: "ignored" }),
      object("apiextensions.k8s.io/v1", "CustomResourceDefinition", { name: "zones.example.com" }, { spec }),
      object("rbac.authorization.k8s.io/v1", "ClusterRole", { name: "r", namespace: "ignored" }),
      object("other.io/v1", "ClusterIssuer", { name: "i" }),
      object("other.io/v1", "Issuer", { name: "i" }),
      object("v1", "ConfigMap", { name: "c", labels: { copy: "first" } }),
      object("v1", "ConfigMap", { name: "c", namespace: "home", labels: { copy: "second" } }),
    ),
  );
  expect(snapshot.objects.map(describe)).toEqual([
    "Zone z",
    "CustomResourceDefinition zones.example.com",
    "ClusterRole r",
    "ClusterIssuer i",
    "Issuer home/i",
    "ConfigMap home/c",
  ]);
  expect(new Set(snapshot.objects.map(({ metadata }) => metadata.uid)).size).toBe(6);
  expect(snapshot.objects.at(-1).metadata.labels).toEqual({ copy: "second" });
  expect([snapshot.origin, snapshot.listed, snapshot.unread]).toEqual(["manifests", {}, []]);
});

test("a dump is as old as its file, proves no absence, and says what it cannot show", async () => {
  const ownerReferences = [{ apiVersion: "example.com/v1", kind: "Queue", name: "q", uid: "9" }];
  const file = write(
    yaml(object("v1", "Pod", { name: "p", namespace: "a", uid: "1", finalizers: ["a/b"], ownerReferences })),
  );
  utimesSync(file, 86_400, 86_400);
  const graph = new Graph(await loadSnapshot([file], { namespace: "home" }));
  expect(graph.snapshot).toMatchObject({ origin: "dump", takenAt: "1970-01-02T00:00:00.000Z" });
  expect(graph.snapshot.unread.map(({ resource }) => resource)).toEqual(["objects outside the dump", "managedFields"]);
  expect([graph.serves(ownerReferences[0]), graph.isComplete(graph.byUid("1"), "a")]).toEqual([true, false]);
});
