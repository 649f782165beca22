// plan --with, on a cluster where lastrites is not installed.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { DELETION_RULE } from "../../src/model/rules/spec.ts";
import { runCli, scratch, useCluster } from "../support/index.ts";

const cluster = useCluster();
let App, Thing, namespace, cascading;

const rule = (entry, spec = {}) => ({
  ...DELETION_RULE,
  metadata: { name: "things" },
  spec: { target: App, dependents: [{ ...Thing, match: { fields: { ".spec.app": "$(name)" } }, ...entry }], ...spec },
});
const thing = (name, spec, metadata = {}) => ({ ...Thing, metadata: { name, namespace, ...metadata }, spec });
const names = (entries) => entries.map(({ object }) => object.name).toSorted();

async function plan(manifests, ...flags) {
  const input = manifests.map((manifest) => JSON.stringify(manifest)).join("\n---\n");
  const { code, stdout, stderr } = await cluster.runCli(
    ["plan", "app/a", "-n", namespace, "--with", "-", "-o", "json", ...flags],
    { input },
  );
  return { code, stderr, ...(stdout && JSON.parse(stdout)) };
}

function saved(name, content) {
  const path = join(scratch().dir, name);
  writeFileSync(path, content);
  return path;
}

beforeAll(async () => {
  [App, Thing] = await Promise.all(
    ["App", "Thing"].map((kind) => cluster.defineCrd({ kind, group: "with.example.com" })),
  );
  namespace = await cluster.namespace();
  await cluster.apply([
    { ...App, metadata: { name: "a", namespace } },
    thing("own", { app: "a" }),
    thing("retained", { app: "a", retain: true }),
    thing("other", { app: "b" }),
  ]);
  cascading = rule({ onDelete: "Cascade", unless: { fields: { ".spec.retain": "true" } } }, { dryRun: true });
});

describe.concurrent("plan --with", () => {
  test("shows what a Cascade would delete, and writes nothing", async () => {
    const proxy = await cluster.proxy();
    const report = await plan([cascading], "--kubeconfig", proxy.kubeconfig);
    expect([report.code, names(report.deleted), report.stuck]).toEqual([0, ["a", "own"], []]);
    expect(report.stderr).toContain("planned as if dryRun were off");
    expect(new Set(proxy.requests().map(({ method }) => method))).toEqual(new Set(["GET"]));
  });

  test("shows what Wait would hold and Refuse would reject", async () => {
    const [waiting, refusing] = await Promise.all([plan([rule({})]), plan([rule({ onDelete: "Refuse" })])]);
    expect([waiting.code, names(waiting.stuck), refusing.code, names(refusing.refused)]).toEqual([2, ["a"], 2, ["a"]]);
  });

  test("adds other objects, and merges those that exist", async () => {
    const changes = [
      thing("new", { app: "a" }),
      thing("retained", { retain: false }),
      thing("own", {}, { labels: { "lastrites.dev/keep": "true" } }),
    ];
    expect(names((await plan([cascading, ...changes])).deleted)).toEqual(["a", "new", "retained"]);
  });

  test("works on a dump, and says which fields a saved snapshot lacks", async () => {
    const dump = await cluster.kubectl([
      "get",
      "apps.with.example.com,things.with.example.com",
      "-n",
      namespace,
      "-o",
      "json",
    ]);
    expect(names((await plan([cascading], "--from", saved("dump.json", dump))).deleted)).toEqual(["a", "own"]);
    const snapshot = saved("snapshot.json", (await cluster.runCli(["snapshot"])).stdout);
    expect(await plan([cascading], "--from", snapshot)).toMatchObject({
      code: 3,
      unread: [{ resource: "fields of Thing.with.example.com" }],
    });
  });

  test("replaces a stored rule, and takes its finalizer off what it no longer covers", async () => {
    const stored = {
      ...rule({}),
      metadata: { name: "things", uid: "1", generation: 1 },
      status: { observedGeneration: 1 },
    };
    const app = { ...App, metadata: { name: "a", namespace, uid: "2", finalizers: ["lastrites.dev/things"] } };
    const items = [stored, app, thing("own", { app: "a" }, { uid: "3" })];
    const dump = saved("rule.json", JSON.stringify({ apiVersion: "v1", kind: "List", items }));
    const narrowed = rule({}, { target: { ...App, names: ["b"] } });
    expect(names((await plan([cascading], "--from", dump)).deleted)).toEqual(["a", "own"]);
    expect((await plan([narrowed], "--from", dump)).stuck).toEqual([]);
  });

  test.each([
    ["a loose Cascade", () => [rule({ onDelete: "Cascade", match: {} })], "point at the target"],
    ["a misspelt field", () => [rule({ unles: {} })], "unles"],
    ["a kind that is not served", () => [{ ...thing("x", {}), kind: "Thingg" }], "serves no kind Thingg"],
    ["empty input", () => [], "there are no objects"],
  ])("refuses %s", async (_, manifests, message) => {
    expect(await plan(manifests())).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  });

  test("does not go with --probe", async () => {
    expect(await runCli(["plan", "ns/x", "--with", "rule.yaml", "--probe"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("--probe"),
    });
  });
});
