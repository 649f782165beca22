// An uninstall takes the whole cluster, so these run one after another.
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { CRD } from "../../src/model/kinds.ts";
import { PROTECTION } from "../../src/model/protection/spec.ts";
import { DELETION_RULE } from "../../src/model/rules/spec.ts";
import { useCluster } from "../support/index.ts";
import { boundClaim } from "../undo/support.ts";
import { CONFIG_MAP, finalizersOf, isReady, LEASE, oursOn, output, POD, policiesIn, SECRET } from "./support.ts";

const cluster = useCluster();
const FOREIGN = "example.com/other";
const PARTS = "crds,clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts,deployments,pdb,pods";

let App, Part;
beforeAll(async () => {
  [App, Part] = await Promise.all(["App", "Part"].map((kind) => cluster.defineCrd({ kind, group: "example.com" })));
});

const uninstall = (flags, kubeconfig = cluster.kubeconfig) => cluster.runCli(["uninstall", ...flags], { kubeconfig });
const make = (kind, namespace, name, metadata = {}) =>
  cluster.apply({ ...kind, metadata: { name, namespace, ...metadata } });
const rule = (name, spec) => cluster.apply({ ...DELETION_RULE, metadata: { name }, spec });
const installed = () => cluster.kubectl(["get", PARTS, "-A", "-l", "app.kubernetes.io/name=lastrites", "-o", "name"]);
const isLive = (object) => cluster.get(object).then((now) => now !== undefined && !now.metadata.deletionTimestamp);
const WRITES = { method: ["POST", "PUT", "PATCH", "DELETE"] };

async function start(...flags) {
  const operator = await cluster.spawnCli(["operator", ...flags]);
  onTestFinished(() => operator.kill("SIGKILL"));
  return operator;
}

/** A rule that has taken a finalizer over from the objects labelled `ours`, and one of those that it holds. */
async function takeover() {
  await output(cluster.runCli(["install", "--crds-only"]));
  const namespace = await cluster.namespace();
  const operator = await start("--no-leader-election");
  const labels = { ours: namespace };
  const [covered, uncovered] = await Promise.all([
    make(App, namespace, "covered", { labels, finalizers: ["example.com/old", FOREIGN] }),
    make(App, namespace, "uncovered", { finalizers: ["example.com/old"] }),
  ]);
  const stored = await rule("takes-over", {
    target: { ...App, selector: { matchLabels: labels } },
    dependents: [Part],
    finalizer: "example.com/old",
  });
  await isReady(cluster, "takes-over");
  await operator.kill("SIGKILL");
  return { namespace, covered, uncovered, stored };
}

test("install refuses what is in its way, and can be run again", async () => {
  const stranger = await cluster.apply({
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "ClusterRole",
    metadata: { name: "lastrites" },
  });
  expect(await cluster.runCli(["install"])).toMatchObject({
    code: 1,
    stdout: expect.not.stringContaining("applied"),
    stderr: expect.stringContaining("is not ours"),
  });
  expect(await output(uninstall(["--yes"]))).toContain("Nothing of lastrites");
  expect(await isLive(stranger)).toBe(true);
  await cluster.remove(stranger);

  await output(cluster.runCli(["install"]));
  await output(cluster.runCli(["install", "--image", "example.com/lastrites:2"]));
  const images = async () =>
    (await cluster.client.list(POD, { namespace: "lastrites-system" })).map(({ spec }) => spec.containers[0].image);
  await expect.poll(images).toContain("example.com/lastrites:2");
  expect(await cluster.runCli(["install", "-n", "other"])).toMatchObject({
    code: 1,
    stdout: expect.not.stringContaining("applied"),
    stderr: expect.stringContaining("pass -n lastrites-system"),
  });
});

test("with the operator dead: says what it would let go, asks, and leaves nothing of ours and all of the user's", async () => {
  const namespace = "lastrites-system";
  const operator = await start("-n", namespace);
  const labels = { app: "live" };
  const [held, live, part, secret] = await Promise.all([
    make(SECRET, namespace, "held"),
    make(App, namespace, "live", { finalizers: [FOREIGN] }),
    make(Part, namespace, "part", { labels }),
    make(SECRET, namespace, "kept"),
  ]);
  const [owner] = await Promise.all([
    rule("waits", { target: SECRET, dependents: [Part] }),
    rule("cascades", {
      target: App,
      dependents: [{ ...Part, match: { labels: { app: "$(name)" } }, onDelete: "Cascade" }],
    }),
    rule("refuses", { target: { apiVersion: "v1", kind: "Namespace" }, dependents: [{ ...Part, onDelete: "Refuse" }] }),
  ]);
  const { claim, volume } = await boundClaim(cluster, namespace, "data");
  const target = { apiVersion: "v1", kind: "PersistentVolumeClaim" };
  const protections = await cluster.apply([
    { ...PROTECTION, metadata: { name: "refusing" }, spec: { target } },
    { ...PROTECTION, metadata: { name: "retaining" }, spec: { target, onDelete: "Retain", retainFor: "1h" } },
    { ...PROTECTION, metadata: { name: "definitions" }, spec: { target: CRD } },
  ]);
  const reclaimPolicy = async () => (await cluster.get(volume)).spec.persistentVolumeReclaimPolicy;
  await expect.poll(reclaimPolicy).toBe("Retain");
  await expect.poll(async () => (await cluster.get(protections[0])).status?.covered).toBe(2);
  await expect.poll(async () => (await cluster.get(protections[2])).status?.covered).toBeGreaterThan(0);
  await Promise.all(["waits", "cascades", "refuses"].map((name) => isReady(cluster, name)));
  await cluster.remove(held);
  await expect.poll(async () => (await cluster.get(owner)).status.heldTargets).toBe(1);
  await operator.kill("SIGKILL");
  const members = "mirror.lastrites.dev/theirs.01234567-89ab";
  const [ruleless, owned, lookalike] = await Promise.all([
    make(CONFIG_MAP, namespace, "ruleless", {
      finalizers: ["lastrites.dev/gone", members, "in-use.lastrites.dev/gone", "not-lastrites.dev/x"],
    }),
    make(CONFIG_MAP, namespace, "owned", {
      ownerReferences: [{ ...DELETION_RULE, name: "waits", uid: owner.metadata.uid }],
    }),
    make({ apiVersion: "v1", kind: "ServiceAccount" }, namespace, "scraper", {
      labels: { "app.kubernetes.io/name": "lastrites", "app.kubernetes.io/component": "operator" },
    }),
  ]);

  const proxy = await cluster.proxy();
  const [asked, dry] = await Promise.all([
    uninstall([], proxy.kubeconfig),
    uninstall(["--dry-run", "--yes"], proxy.kubeconfig),
  ]);
  expect([asked.code, dry.code]).toEqual([1, 0]);
  expect(asked.stdout).toMatch(
    /let go of 1 held object.*\n {2}Secret lastrites-system\/held, .* by lastrites.dev\/waits: it waits for Part/,
  );
  expect(asked.stdout).toMatch(/delete 3 Protections.*\n.*stop retaining 1 volume/);
  expect(proxy.requests(WRITES)).toEqual([]);

  await output(uninstall(["--yes"]));
  expect(await cluster.get(held)).toBeUndefined();
  expect(await Promise.all([live, part, secret, owned, lookalike, claim].map(isLive))).not.toContain(false);
  expect(await reclaimPolicy()).toBe("Delete");
  expect(JSON.stringify((await cluster.get(volume)).metadata.annotations ?? {})).not.toContain("lastrites.dev");
  expect((await cluster.get(owned)).metadata.ownerReferences).toBeUndefined();
  expect(await finalizersOf(cluster, live)).toEqual([FOREIGN]);
  expect(await finalizersOf(cluster, ruleless)).toEqual([members, "not-lastrites.dev/x"]);
  expect(await oursOn(cluster, "secrets,namespaces,apps")).toEqual([]);
  expect(await policiesIn(cluster)).toEqual([]);
  expect(await cluster.client.list(LEASE, { namespace })).toEqual([]);
  expect(await installed()).toBe("serviceaccount/scraper\n");
});

test("with an operator that keeps running", async () => {
  await output(cluster.runCli(["install", "--crds-only"]));
  const namespace = await cluster.namespace();
  const operator = await start("--no-leader-election");
  const apps = await Promise.all(Array.from({ length: 30 }, (_, at) => make(App, namespace, `app-${at}`)));
  const part = await make(Part, namespace, "part");
  await rule("refuses", { target: App, dependents: [{ ...Part, onDelete: "Refuse" }] });
  await rule("waits", { target: Part, dependents: [App] });
  await Promise.all(["waits", "refuses"].map((name) => isReady(cluster, name)));
  await cluster.remove(part);

  expect(await output(uninstall(["--yes"]))).toContain(`Part ${namespace}/part`);
  await operator.waitForOutput("not installed");
  await output(operator.kill());
  expect(await oursOn(cluster, "apps,parts")).toEqual([]);
  expect(await policiesIn(cluster)).toEqual([]);
  expect(await Promise.all(apps.map(isLive))).not.toContain(false);
});

test("blind is not clean, a failure keeps the rule, and a finalizer that was taken over goes only where it was ours", async () => {
  const { namespace, covered, uncovered, stored } = await takeover();
  // No operator has seen this one, so it has covered nothing.
  const untouched = await make(Part, namespace, "untouched", { finalizers: [FOREIGN] });
  await rule("unseen", { target: Part, dependents: [App], finalizer: FOREIGN });

  const blind = await cluster.proxy();
  blind.fail({ resource: "apps" }, { status: 403 });
  expect(await uninstall(["--yes"], blind.kubeconfig)).toMatchObject({
    code: 3,
    stdout: expect.stringMatching(/lack of rights: apps.example.com.*\n+Nothing was changed/),
  });
  expect(blind.requests(WRITES)).toEqual([]);

  const refusing = await cluster.proxy();
  refusing.fail({ resource: "apps", verb: "patch" }, { status: 403, message: "a webhook says no" });
  expect(await uninstall(["--yes"], refusing.kubeconfig)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`App ${namespace}/covered: a webhook says no`),
  });
  expect((await cluster.get(stored)).status.covered).toHaveLength(1);

  const partial = await cluster.proxy();
  partial.fail({ resource: "services" }, { status: 403 });
  expect(await uninstall(["--yes"], partial.kubeconfig)).toMatchObject({
    code: 3,
    stdout: expect.stringContaining("lack of rights: services"),
  });
  expect(await Promise.all([covered, uncovered, untouched].map((one) => finalizersOf(cluster, one)))).toEqual([
    [FOREIGN],
    ["example.com/old"],
    [FOREIGN],
  ]);
  expect(await cluster.client.get({ ...CRD, name: "deletionrules.lastrites.dev" })).toBeUndefined();
});

test("finds what is written while it runs, and --force leaves what it cannot read", async () => {
  const { namespace, covered } = await takeover();
  const late = await make(CONFIG_MAP, namespace, "late", { finalizers: ["lastrites.dev/gone"] });
  const proxy = await cluster.proxy();
  proxy.fail({ resource: "apps" }, { status: 403 });
  const guardAndDelete = async () =>
    cluster.remove(await make(CONFIG_MAP, namespace, "later", { finalizers: ["lastrites.dev/back"] }));
  proxy.after({ verb: "patch", name: "late" }, guardAndDelete, { times: 1 });
  const { code, stdout } = await uninstall(["--yes", "--force"], proxy.kubeconfig);
  expect(stdout).toMatch(
    /No deletion is being held[^]*The cluster has changed[^]*ConfigMap .*later[^]*left on what could be read/,
  );
  expect(code).toBe(3);
  expect(await cluster.client.get({ ...CONFIG_MAP, namespace, name: "later" })).toBeUndefined();
  expect(await finalizersOf(cluster, late)).toEqual([]);
  expect(await finalizersOf(cluster, covered)).toContain("example.com/old");
});

test("finishes what deleting the definition under a dead operator began", async () => {
  const { covered } = await takeover();
  const definition = { ...CRD, name: "deletionrules.lastrites.dev" };
  await cluster.remove(definition);
  await expect.poll(async () => (await cluster.client.list(DELETION_RULE))[0].metadata.deletionTimestamp).toBeDefined();
  await output(uninstall(["--yes"]));
  expect(await finalizersOf(cluster, covered)).toEqual([FOREIGN]);
  expect(await cluster.get(definition)).toBeUndefined();
});

test("a finalizer stays where a rule's unless, removeOnly or dryRun leaves it to its old controller", async () => {
  await output(cluster.runCli(["install", "--crds-only"]));
  const namespace = await cluster.namespace();
  const operator = await start("--no-leader-election");
  const finalizers = ["example.com/conditional", "example.com/removed", "example.com/tried"];
  const metadata = (name) => ({ name, namespace, finalizers, labels: { ours: namespace } });
  const [covered, exempt] = await cluster.apply([
    { ...App, metadata: metadata("covered") },
    { ...App, metadata: metadata("exempt"), spec: { exempt: true } },
  ]);
  const target = { ...App, selector: { matchLabels: { ours: namespace } } };
  const specs = {
    conditional: { target: { ...target, unless: { fields: { ".spec.exempt": "true" } } } },
    removed: { target, removeOnly: true },
    tried: { target, dryRun: true },
  };
  for (const [name, spec] of Object.entries(specs)) {
    await rule(name, { ...spec, finalizer: `example.com/${name}`, dependents: [Part] });
    await isReady(cluster, name);
  }
  await operator.kill("SIGKILL");
  await rule("unseen", { ...specs.tried, suspend: true, finalizer: "example.com/unseen", dependents: [Part] });
  await output(uninstall(["--yes"]));
  expect(await finalizersOf(cluster, covered)).toEqual(finalizers.slice(1));
  expect(await finalizersOf(cluster, exempt)).toEqual(finalizers);
});
