import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { readManifests, syncBundle } from "../../src/index.ts";
import { atTerminal } from "../support/terminal.ts";
import { scratch, spawnProgram, useCluster, waitFor } from "../support/index.ts";
import { account, asJson, claim, deletionRule, deployment, entry, isWrite, KEEP, map, object } from "./fixtures.ts";
import { outcomes, ownedBy, RBAC, service, setUpBundle, space, volumeFor } from "./fixtures.ts";
import { testToolchainMoveOver } from "./move-over.ts";

const cluster = useCluster();
const setUp = () => setUpBundle(cluster);
const names = (list: any[] = []) => list.map(({ object }) => String(object.name)).sort();
const isLive = (found: any) => found !== undefined && found.metadata.deletionTimestamp === undefined;

beforeAll(async () => {
  expect(await cluster.runCli(["install", "--crds-only"])).toMatchObject({ code: 0 });
  await cluster.spawnCli(["operator", "--no-leader-election"]);
});

function statefulSet(name: string, whenDeleted: string, metadata = {}) {
  const { spec } = deployment(name);
  const volumeClaimTemplates = [{ metadata: { name: "data" }, spec: claim("data").spec }];
  return object("apps/v1", "StatefulSet", name, metadata, {
    spec: { ...spec, volumeClaimTemplates, persistentVolumeClaimRetentionPolicy: { whenDeleted } },
  });
}

describe.concurrent("what a dropped object would take", () => {
  test.for([
    ["lastrites.dev/keep", "true"],
    ["kustomize.toolkit.fluxcd.io/reconcile", "disabled"],
    ["argocd.argoproj.io/sync-options", "Replace=true, Prune=confirm"],
    ["argocd.argoproj.io/sync-options", "Delete=confirm"],
  ])("%s=%s keeps a member, and holds the owner of any other object", async ([key, value]) => {
    const { sync, get, namespace } = await setUp();
    const mark = { annotations: { [key!]: value } };
    await sync([map("stay"), map("marked", mark), map("owner"), map("free")]);
    const between = await cluster.apply(account("between", ownedBy(await get(map("owner")))), namespace);
    await cluster.apply(claim("data", { ...mark, ...ownedBy(between) }), namespace);
    const report = await sync([map("stay")]);
    expect(outcomes(report)).toMatchObject({
      "ConfigMap/marked": "none kept",
      "ConfigMap/owner": "none held",
      "ConfigMap/free": "delete done",
    });
    expect(entry(report, "owner").reason).toBe(
      `it would take PersistentVolumeClaim ${namespace}/data, which is marked ${key}=${value}`,
    );
  });

  test("one of two owners of a shipped object may go, and another bundle's member holds its owner", async () => {
    const { sync, get, edit } = await setUp();
    await sync([map("stay"), map("shared"), map("first"), map("second")]);
    await sync([map("theirs")], { name: "other" });
    await edit(map("shared"), { metadata: ownedBy(await get(map("stay")), await get(map("first"))) });
    await edit(map("theirs"), { metadata: ownedBy(await get(map("second"))) });
    expect(outcomes(await sync([map("stay"), map("shared")]))).toMatchObject({
      "ConfigMap/first": "delete done",
      "ConfigMap/second": "none held",
    });
  });

  test("a StatefulSet that would take its claims is held, unless their volumes are to be retained", async () => {
    const { sync, get, namespace } = await setUp();
    await sync([map("stay"), statefulSet("db", "Delete"), statefulSet("cache", "Retain")]);
    await waitFor(async () => (await get(claim("data-db-0"))).metadata.ownerReferences && get(claim("data-cache-0")));
    const report = await sync([map("stay")]);
    expect(outcomes(report)).toMatchObject({ "StatefulSet/db": "none held", "StatefulSet/cache": "delete done" });
    expect(entry(report, "db").reason).toContain(`PersistentVolumeClaim ${namespace}/data-db-0`);
    expect(entry(await sync([map("stay")], { retainVolumes: true }), "db").status).toBe("done");
  });

  test("a keep mark that a ReplicaSet only inherited holds nothing", async () => {
    const { sync, get, edit, namespace } = await setUp();
    await sync([map("stay"), deployment("web", KEEP)]);
    const sets = () => cluster.client.list({ apiVersion: "apps/v1", kind: "ReplicaSet" }, { namespace });
    await waitFor(async () => (await sets())[0]!.metadata.annotations!["lastrites.dev/keep"]);
    await edit(deployment("web"), { metadata: { annotations: { "lastrites.dev/keep": null } } });
    await sync([map("stay")], { failOn: ["data-loss"] });
    expect(await get(deployment("web"))).toBeUndefined();
  });

  test("a Cascade onto a shipped object holds the target, also behind a Wait, and any other is shown", async () => {
    const { sync, get, namespace } = await setUp();
    const apps = await cluster.defineCrd({ kind: "App" });
    const [plain, used, free] = ["plain", "used", "free"].map((name) => object(apps.apiVersion, "App", name));
    const rule = deletionRule(namespace, apps, [
      { apiVersion: "v1", kind: "ServiceAccount", match: { labels: { uses: "$(name)" } } },
      { apiVersion: "v1", kind: "ConfigMap", match: { labels: { of: "$(name)" } }, onDelete: "Cascade" },
    ]);
    const staying = [rule, map("a", { labels: { of: "plain" } }), map("b", { labels: { of: "used" } })];
    await cluster.apply(
      [account("user", { labels: { uses: "used" } }), map("c", { labels: { of: "free" } })],
      namespace,
    );
    await sync([...staying, plain, used, free]);
    for (const app of [plain, used, free]) await waitFor(async () => (await get(app)).metadata.finalizers);
    await waitFor(
      async () => (await get(rule)).status.conditions.find(({ type }) => type === "Ready").status === "True",
    );
    const report = await sync(staying);
    expect(outcomes(report)).toMatchObject({ "App/plain": "none held", "App/used": "none held" });
    expect(entry(report, "used").reason).toBe(`it would take ConfigMap ${namespace}/b, which the bundle still ships`);
    expect(names(report.deleted)).toEqual(["c", "free"]);
    await waitFor(async () => !(await get(map("c"))) && !(await get(free)));
    const suspended = { ...rule, spec: { ...rule.spec, suspend: true } };
    expect(entry(await sync([suspended, ...staying.slice(1)], { dryRun: true }), "plain").status).toBe("held");
  });

  test("a controller goes after a Service that carries its finalizer, and stays if that does not go", async () => {
    const { sync, edit, proxy, get, writes } = await setUp();
    const finalizers = ["example.com/load-balancer"];
    await sync([deployment("balancer"), service("quick", { finalizers }), service("slow", { finalizers })]);
    const release = async (name: string) => {
      await edit(service(name), { metadata: { finalizers: null } });
    };
    proxy.after(
      (request) => isWrite(request) && request.method === "DELETE" && request.name === "quick",
      () => release("quick"),
    );
    expect(outcomes(await sync([], { allowEmpty: true, timeoutMs: 0 }))).toEqual({
      "Service/quick": "delete done",
      "Service/slow": "delete waiting",
      "Deployment/balancer": "delete held",
    });
    expect(writes()).not.toContain("DELETE deployments/balancer");
    expect(entry(await sync([], { allowEmpty: true }), "balancer").status).toBe("held");
    await release("slow");
    await sync([], { allowEmpty: true });
    expect(await get(deployment("balancer"))).toBeUndefined();
  });

  test("only what still needs a dropped object after the apply is broken", async () => {
    const { sync, namespace } = await setUp();
    const using = (name: string) => {
      const web = deployment("web");
      web.spec.template.spec.volumes = [{ name: "settings", configMap: { name } }];
      return web;
    };
    await sync([using("v1"), map("v1")]);
    await waitFor(async () => (await cluster.client.list({ apiVersion: "v1", kind: "Pod" }, { namespace })).length);
    const error = await sync([using("v1")], { failOn: ["broken"] }).catch((thrown) => thrown);
    expect([error.code, error.report.failedOn]).toEqual(["PlanRejected", ["broken"]]);
    expect(names(error.report.broken)).toContain("web");
    expect(entry(await sync([using("v2"), map("v2")], { failOn: ["broken"] }), "v1").status).toBe("done");
  });

  test("a caller with rights to its own kinds alone still prunes, and is told what could not be read", async () => {
    const { sync, get, edit, namespace } = await setUp();
    const rules = [
      { apiGroups: [""], resources: ["configmaps", "secrets"], verbs: ["get", "list", "create", "patch", "delete"] },
      { apiGroups: [""], resources: ["serviceaccounts"], verbs: ["get"] },
    ];
    const subjects = [{ kind: "User", name: namespace }];
    await cluster.apply(
      [
        object(RBAC, "Role", "narrow", {}, { rules }),
        object(RBAC, "RoleBinding", "narrow", {}, { subjects, roleRef: { kind: "Role", name: "narrow" } }),
      ],
      namespace,
    );
    await sync([map("stay"), map("old"), map("top")]);
    const between = await cluster.apply(account("between", ownedBy(await get(map("top")))), namespace);
    await edit(map("stay"), { metadata: ownedBy(between) });
    const args = ["sync", "app", "-n", namespace, "-f", "-", "--as", namespace, "--yes", "-o", "json"];
    const run = (...more: string[]) => cluster.runCli([...args, ...more], { input: asJson(map("stay")) });
    const stopped = await run("--fail-on", "unread");
    expect([stopped.code, JSON.parse(stopped.stdout).failedOn]).toEqual([2, ["unread"]]);
    const report = JSON.parse((await run()).stdout);
    expect(outcomes(report)).toMatchObject({ "ConfigMap/old": "delete done", "ConfigMap/top": "none held" });
    expect(report.unread).toContainEqual({
      resource: "persistentvolumeclaims",
      reason: `forbidden in namespace ${namespace}`,
    });
  });
});

describe.concurrent("data", () => {
  test("a dropped claim names its disk, a y does not destroy it, and --fail-on and --retain-volumes save it", async () => {
    const { sync, cli, get, namespace, writes, proxy } = await setUp();
    await sync([map("stay"), claim("data", {}, namespace)]);
    const volume = await cluster.apply(volumeFor(await get(claim("data"))));
    await waitFor(async () => (await get(claim("data"))).status.phase === "Bound");
    const stopped = await cli(asJson(map("stay")), "--yes", "--fail-on", "data-loss");
    expect(stopped).toMatchObject({ code: 2, stderr: expect.stringContaining("--fail-on data-loss") });
    expect(stopped.stdout).toContain(`it loses the data of PersistentVolume ${namespace}`);
    expect(stopped.stdout).toContain("Data loss");
    const file = scratch().write(`${namespace}.json`, asJson(map("stay")));
    const asking = await atTerminal(["sync", "app", "-n", namespace, "-f", file], cluster.kubeconfig);
    expect(asking.question).toContain(`PersistentVolume ${namespace}`);
    expect((await asking.answer("y")).code).toBe(1);
    expect(isLive(await get(claim("data")))).toBe(true);

    proxy.reset();
    const report = await sync([map("stay")], { retainVolumes: true, failOn: ["data-loss"] });
    expect([entry(report, "data").status, report.retains!.map(({ name }) => name)]).toEqual(["done", [namespace]]);
    expect(writes().filter((write) => write.includes("persistentvolume"))).toEqual([
      `PATCH persistentvolumes/${namespace}`,
      "DELETE persistentvolumeclaims/data",
    ]);
    expect((await cluster.get(volume)).spec.persistentVolumeReclaimPolicy).toBe("Retain");
  });

  test("a volume that the bundle ships is not retained, and one that it drops too is", async () => {
    const { sync, get, namespace } = await setUp();
    const data = claim("data", {}, namespace);
    await sync([map("stay"), data]);
    const volume = volumeFor(await get(data));
    await sync([map("stay"), data, volume]);
    await waitFor(async () => (await get(data)).status.phase === "Bound");
    expect(entry(await sync([map("stay"), volume], { retainVolumes: true }), "data")).toMatchObject({
      status: "held",
      reason: `it would take PersistentVolume ${namespace}, which the bundle still ships`,
    });
    expect(await sync([map("stay")], { retainVolumes: true })).toMatchObject({
      dataLoss: [],
      retains: [{ name: namespace }],
      objects: [{ status: "unchanged" }, { status: "done" }, { status: "done" }],
    });
  });

  test("an object that carries the orphan finalizer takes nothing", async () => {
    const { sync, get, edit, namespace } = await setUp();
    await sync([map("stay"), map("owner")]);
    await edit(map("owner"), { metadata: { finalizers: ["orphan"] } });
    await cluster.apply(map("child", ownedBy(await get(map("owner")))), namespace);
    const report = await sync([map("stay")]);
    expect([entry(report, "owner").status, names(report.deleted)]).toEqual(["done", ["owner"]]);
    expect(isLive(await get(map("child")))).toBe(true);
  });
});

describe.concurrent("what is done is what was shown", () => {
  test("a dependent that comes while it asks stops it, and a kept one holds its owner", async () => {
    const { sync, get, namespace } = await setUp();
    await sync([map("stay"), map("old")]);
    const adding = (name: string, metadata = {}) => ({
      confirm: async () =>
        !!(await cluster.apply(map(name, { ...metadata, ...ownedBy(await get(map("old"))) }), namespace)),
    });
    await expect(sync([map("stay")], adding("late"))).rejects.toThrow(`ConfigMap ${namespace}/late`);
    expect(entry(await sync([map("stay")], adding("kept", KEEP)), "old")).toMatchObject({
      action: "delete",
      status: "held",
    });
    expect(isLive(await get(map("old")))).toBe(true);
  });

  test("a workload that begins to need a dropped object stops it", async () => {
    const { sync, get, namespace } = await setUp();
    await sync([map("stay"), map("old")]);
    const web = deployment("web");
    web.spec.template.spec.volumes = [{ name: "old", configMap: { name: "old" } }];
    const confirm = async () => !!(await cluster.apply(web, namespace));
    await expect(sync([map("stay")], { confirm })).rejects.toMatchObject({ code: "ClusterChanged" });
    expect(isLive(await get(map("old")))).toBe(true);
  });

  test("a sync that is asking does not undo a rollback that had nothing to write", async () => {
    const { sync, get } = await setUp();
    const first = [map("a"), map("old")];
    await sync(first);
    const confirm = async () => !!(await sync(first));
    for (const next of [[map("a")], [map("a", {}, { a: "2" }), map("old")]]) {
      await expect(sync(next, { confirm })).rejects.toMatchObject({ code: "ClusterChanged" });
    }
    expect([(await get(map("a"))).data, isLive(await get(map("old")))]).toEqual([{ a: "1" }, true]);
  });

  test("nor does a sync that is waiting between two waves", async () => {
    const { sync, get, edit, proxy, namespace } = await setUp();
    const slow = map("slow", { finalizers: ["example.com/hold"] });
    await sync([map("a"), slow, map("old")]);
    const rollBack = async () => {
      await syncBundle(cluster.client, { name: "app", namespace, manifests: [map("a"), slow, map("old")] });
      await edit(slow, { metadata: { finalizers: null } });
    };
    proxy.after((request) => isWrite(request) && request.method === "DELETE", rollBack, { times: 1 });
    await expect(sync([map("a")])).rejects.toMatchObject({ code: "ClusterChanged" });
    expect(isLive(await get(map("old")))).toBe(true);
  });

  test("syncs with nothing to write do not stop each other", async () => {
    const { sync } = await setUp();
    await sync([map("a")]);
    const report = await sync([map("a")], { confirm: async () => !!(await sync([map("a")])) });
    expect(report.dryRun).toBe(false);
  });
});

describe.concurrent("input that may be cut short", () => {
  test("a file with no objects in a folder deletes nothing, by command or by library", async () => {
    const { sync, get, namespace } = await setUp();
    await sync([map("web"), map("db")]);
    const folder = join(scratch().dir, namespace);
    mkdirSync(folder);
    scratch().write(`${namespace}/web.json`, asJson(map("web")));
    const run = (...more: string[]) => cluster.runCli(["sync", "app", "-n", namespace, "-f", folder, "--yes", ...more]);
    for (const text of ["# Source: db\n---\n", "{apiVersion: v1, kind: List, items: []}", ""]) {
      scratch().write(`${namespace}/db.yaml`, text);
      await expect(sync(await readManifests([folder]))).rejects.toMatchObject({ code: "EmptyBundle" });
    }
    expect(await run()).toMatchObject({ code: 1, stderr: expect.stringContaining("db.yaml") });
    expect(isLive(await get(map("db")))).toBe(true);
    expect(await run("--allow-empty")).toMatchObject({ code: 0 });
    expect([await get(map("db")), (await run()).code]).toEqual([undefined, 0]);
  });

  test("--max-deletes changes nothing past its limit", async () => {
    const { sync, cli, get } = await setUp();
    await sync([map("a"), map("b"), map("c")]);
    expect(await cli(asJson(map("a"), map("new")), "--yes", "--max-deletes", "1")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("would delete 2 objects"),
    });
    expect([await get(map("new")), isLive(await get(map("b")))]).toEqual([undefined, true]);
    await expect(sync([map("a")], { maxDeletes: NaN })).rejects.toMatchObject({ code: "InvalidOptions" });
    expect(entry(await sync([map("a")], { maxDeletes: 2 }), "b").status).toBe("done");
  });
});

describe.concurrent("fields that an earlier tool wrote", () => {
  const secret = (...keys: string[]) =>
    object("v1", "Secret", "s", {}, { stringData: Object.fromEntries(keys.map((key) => [key, `${key}-value`])) });

  async function kubectl(namespace: string, args: string[], ...objects: object[]) {
    const options = { kubeconfig: cluster.kubeconfig, input: asJson(...objects) };
    const all = [...args, "-n", namespace, "-f", "-", "--validate=false", "--cache-dir", scratch().dir];
    expect(await spawnProgram(`${cluster.bin}/kubectl`, all, options).exited).toMatchObject({ code: 0 });
  }

  test.for([["apply"], ["apply", "--server-side"]])("after kubectl %s %s, a dropped key goes", async (args) => {
    const { sync, get, edit, namespace } = await setUp();
    const rest = [deployment("web"), service("web"), claim("data")];
    await kubectl(namespace, args, secret("a", "b", "c"), ...rest);
    await edit(secret(), { data: { theirs: "eA==" } });
    const { spec } = await get(deployment("web"));
    const report = await sync([secret("a", "b"), ...rest], { adopt: true });
    expect(entry(report, "s").fields).toContain(".data.c");
    expect(Object.keys((await get(secret())).data)).toEqual(["a", "b", "theirs"]);
    expect((await get(deployment("web"))).spec).toEqual(spec);
    await sync([secret("a"), ...rest]);
    expect(Object.keys((await get(secret())).data)).toEqual(["a", "theirs"]);
    expect(JSON.stringify(await get(secret()))).not.toContain("b-value");
    expect(new Set(Object.values(outcomes(await sync([secret("a"), ...rest]))))).toEqual(new Set(["none unchanged"]));
  });

  test("after another tool, only a key that the bundle has shipped goes", async () => {
    const { sync, get, namespace } = await setUp();
    await kubectl(namespace, ["create", "--field-manager=helm"], secret("a", "b", "generated"));
    await sync([secret("a", "b")], { adopt: true });
    await sync([secret("a")]);
    expect(Object.keys((await get(secret())).data)).toEqual(["a", "generated"]);
  });

  test("a member that still shares its fields with kubectl is mended, and a later kubectl apply is respected", async () => {
    const { sync, get, namespace } = await setUp();
    await sync([secret("a"), map("m")]);
    const { labels, annotations } = (await get(secret())).metadata;
    await cluster.remove(await get(secret()));
    await kubectl(namespace, ["apply"], secret("a", "revoked"), map("m", {}, { added: "1" } as any));
    const adopted = {
      ...object("v1", "Secret", "s", { namespace, labels, annotations }),
      data: { a: btoa("a-value") },
    };
    await cluster.client.apply(adopted, { fieldManager: "lastrites-applyset", force: true });
    await sync([secret("a"), map("m")]);
    expect(Object.keys((await get(secret())).data)).toEqual(["a"]);
    expect((await get(map("m"))).data).toEqual({ a: "1", added: "1" });
  });
});

describe.concurrent("--adopt-selector", () => {
  const OLD = { labels: { by: "old" } };

  testToolchainMoveOver(cluster);

  test("takes over and prunes what is marked, in the named kinds and namespaces only", async () => {
    const { sync, get, namespace, writes } = await setUp();
    const elsewhere = await cluster.namespace();
    const owner = await cluster.apply(map("owner"), namespace);
    const controlled = { ownerReferences: [{ ...ownedBy(owner).ownerReferences[0], controller: true }] };
    const untouched = [
      map("unmarked"),
      map("child", { ...OLD, ...controlled }),
      account("other-kind", OLD),
      map("far", { ...OLD, namespace: elsewhere }),
    ];
    const marked = [
      map("shipped", OLD),
      map("labelled", OLD),
      map("annotated", { annotations: OLD.labels }),
      map("kept", { ...OLD, ...KEEP }),
    ];
    await cluster.apply([...untouched, ...marked], namespace);
    expect(entry(await sync([map("shipped")], { adoptSelector: "by=old", dryRun: true }), "labelled").status).toBe(
      "planned",
    );
    expect(writes()).toEqual([]);
    await sync([map("theirs", OLD)], { name: "other" });
    await expect(sync([map("unmarked")], { adoptSelector: "by=old" })).rejects.toMatchObject({
      code: "BundleConflict",
    });
    expect(outcomes(await sync([map("shipped")], { adoptSelector: "by=old" }))).toEqual({
      "ConfigMap/shipped": "adopt done",
      "ConfigMap/labelled": "delete done",
      "ConfigMap/annotated": "delete done",
      "ConfigMap/kept": "none kept",
    });
    for (const one of [...untouched, map("theirs")]) expect(isLive(await get(one))).toBe(true);
    const wider = { adoptSelector: "by=old", adoptKinds: ["sa", "ConfigMap"], adoptNamespaces: [elsewhere] };
    expect(outcomes(await sync([map("shipped")], wider))).toEqual({
      "ConfigMap/shipped": "none unchanged",
      "ConfigMap/far": "delete done",
    });
  });

  test("holds the claims that inherited a StatefulSet's labels, and what would take a claim", async () => {
    const { sync, cli, get, namespace } = await setUp();
    const db = statefulSet("db", "Retain", { labels: { a: "db" } });
    await cluster.apply([db, service("db", { labels: { a: "db" } })], namespace);
    const owner = await cluster.apply(map("owner", { labels: { a: "db" } }), namespace);
    await cluster.apply(claim("owned", ownedBy(owner)), namespace);
    await waitFor(() => get(claim("data-db-0")));
    const flags = ["--adopt-selector", "a=db", "--adopt-kind", "sts,pvc,pods,cm", "--adopt-kind", "svc,endpoints"];
    const { code, stdout } = await cli(asJson(db, service("db")), ...flags, "--yes", "-o", "json");
    expect([code, outcomes(JSON.parse(stdout))]).toEqual([
      2,
      {
        "StatefulSet/db": "adopt done",
        "Service/db": "adopt done",
        "PersistentVolumeClaim/data-db-0": "none held",
        "ConfigMap/owner": "none held",
      },
    ]);
    await sync([db, service("db")]);
    for (const one of [claim("data-db-0"), owner]) expect(isLive(await get(one))).toBe(true);
  });

  test.for([
    [{ adoptSelector: "" }, "InvalidSelector"],
    [{ adoptSelector: "!keep,a!=b" }, "InvalidSelector"],
    [{ adoptSelector: { by: "old" } }, "InvalidOptions"],
    [{ adoptKinds: ["cm"] }, "InvalidOptions"],
    [{ adoptSelector: "by=old", adoptKinds: ["Configmapp"] }, "KindNotServed"],
  ] as any[])("%j is refused", async ([options, code]) => {
    const manifests = [space(cluster.unique("never"))];
    await expect(syncBundle(cluster.client, { name: "app", manifests, ...options })).rejects.toMatchObject({ code });
  });
});
