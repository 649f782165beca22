import { chmodSync, mkdtempSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { builtInResources } from "../../src/kube/snapshot/built-in.ts";
import { probe } from "../../src/kube/snapshot/probe.ts";
import { takeSnapshot } from "../../src/kube/snapshot/take.ts";
import { Graph } from "../../src/model/graph.ts";
import { finalizerManagers, refOf } from "../../src/model/object.ts";
import { cliPath } from "../support/cli.ts";
import { isOlderThan, scratch, spawnProgram, useCluster, waitFor } from "../support/index.ts";

// With no controller manager, whatever is terminating stays so.
const cluster = useCluster({ controllerManager: false });

const CONFIG_MAP = { apiVersion: "v1", kind: "ConfigMap" };
const RBAC = "rbac.authorization.k8s.io";
const HOLD = "example.com/hold";
const configMap = (name, metadata = {}) => ({ ...CONFIG_MAP, metadata: { name, ...metadata } });
const namespaceRef = (name) => ({ apiVersion: "v1", kind: "Namespace", name });
const scan = async (client, focus?) => new Graph(await takeSnapshot(client, { focus }));
const reasons = (graph, resource) => graph.snapshot.unread.filter((u) => u.resource === resource).map((u) => u.reason);

async function userWith(namespace, rules) {
  const name = cluster.unique("user");
  const roleRef = { apiGroup: RBAC, kind: "Role", name };
  const subjects = [{ apiGroup: RBAC, kind: "User", name }];
  const base = { apiVersion: `${RBAC}/v1`, metadata: { name } };
  await cluster.apply(
    [
      { ...base, kind: "Role", rules },
      { ...base, kind: "RoleBinding", roleRef, subjects },
    ],
    namespace,
  );
  const kubeconfig = cluster.kubeconfigFor({ certificate: cluster.certificateFor(name), namespace });
  await waitFor(() => cluster.kubectl(["auth", "can-i", rules[0].verbs[0], "configmaps"], { kubeconfig }));
  return { kubeconfig, client: await cluster.connect(kubeconfig) };
}

describe.concurrent("a healthy cluster", () => {
  test("no secret reaches a snapshot, from the cluster or from a dump of it", async () => {
    const namespace = await cluster.namespace();
    const kind = await cluster.defineCrd({ kind: "Database" });
    const annotations = { "kapp.k14s.io/original": "CANARY", "lastrites.dev/keep": "true" };
    const container = {
      name: "app",
      image: "app",
      command: ["CANARY"],
      args: ["--password=CANARY"],
      env: [
        { name: "A", value: "CANARY" },
        { name: "B", valueFrom: { secretKeyRef: { name: "login", key: "k" } } },
      ],
      livenessProbe: { httpGet: { port: 80, httpHeaders: [{ name: "Authorization", value: "CANARY" }] } },
    };
    const labels = { app: "x" };
    const template = { metadata: { labels, annotations }, spec: { containers: [container] } };
    const items = [
      {
        apiVersion: "v1",
        kind: "Secret",
        metadata: { name: "login", annotations },
        type: "example.com/t",
        stringData: { k: "CANARY" },
      },
      { ...configMap("settings"), data: { k: "CANARY" } },
      { apiVersion: "v1", kind: "Pod", metadata: { name: "app" }, spec: template.spec },
      {
        apiVersion: "apps/v1",
        kind: "Deployment",
        metadata: { name: "app" },
        spec: { selector: { matchLabels: labels }, template },
      },
      {
        ...kind,
        metadata: { name: "main", finalizers: [HOLD] },
        spec: { password: "CANARY", secret: "canary", auth: { secretRef: { name: "login" } } },
      },
    ];
    await cluster.kubectl(["apply", "-n", namespace, "-f", "-"], {
      input: JSON.stringify({ apiVersion: "v1", kind: "List", items }),
    });
    const status = { conditions: [{ type: "Ready", message: "dial postgres://app:CANARY@db failed" }], dsn: "CANARY" };
    await cluster.client.patch({ ...kind, namespace, name: "main" }, { merge: { status } }, { subresource: "status" });

    const input = await cluster.kubectl([
      "get",
      `secret,cm,pod,deploy,databases.${dirname(kind.apiVersion)}`,
      "-n",
      namespace,
      "-o",
      "yaml",
      "--show-managed-fields",
    ]);
    expect(input).toContain("last-applied-configuration");
    const proxy = await cluster.proxy();
    const live = await cluster.runCli(["snapshot"], { kubeconfig: proxy.kubeconfig });
    const dumped = await cluster.runCli(["snapshot", "--from", "-"], { input });
    const kept = [live, dumped].map(({ stdout, stderr }) => {
      expect(stdout + stderr).not.toMatch(/canary|Q0FOQVJZ|last-applied/i);
      return JSON.parse(stdout).objects.filter((o) => o.metadata.namespace === namespace);
    });
    expect(kept[0]).toHaveLength(5);
    expect(kept[0]).toEqual(expect.arrayContaining(kept[1]));
    const [secret, pod, database] = ["Secret", "Pod", "Database"].map((name) => kept[1].find((o) => o.kind === name));
    expect(secret).toMatchObject({
      type: "example.com/t",
      metadata: { annotations: { "lastrites.dev/keep": "true" } },
    });
    expect(pod.spec.containers[0].env[1].valueFrom.secretKeyRef.name).toBe("login");
    expect(database.spec).toEqual({ auth: { secretRef: { name: "login" } } });
    expect(database.status.conditions[0].message).toBe("dial postgres://[redacted]@db failed");
    expect(finalizerManagers(database, HOLD)).toEqual(["kubectl-client-side-apply"]);
    expect(new Set(proxy.requests().map(({ method }) => method))).toEqual(new Set(["GET"]));
    expect(proxy.requests({ resource: "secrets" }).map(({ headers }) => headers.accept)).toEqual([
      expect.stringContaining("as=Table"),
    ]);
  });

  test("a focus leaves other namespaces unread, and says so in `listed`", async () => {
    const [here, there] = await Promise.all([cluster.namespace(), cluster.namespace()]);
    const [a, b] = await Promise.all([here, there].map((namespace) => cluster.apply(configMap("a"), namespace)));
    const narrow = await scan(await cluster.connect(cluster.kubeconfig), [refOf(a)]);
    expect([a, b].map((o) => Boolean(narrow.byUid(o.metadata.uid)))).toEqual([true, false]);
    expect([here, there, undefined].map((where) => narrow.isComplete(CONFIG_MAP, where))).toEqual([true, false, false]);
    expect(narrow.snapshot).toMatchObject({ unread: [], focus: [refOf(a)] });
    // A namespace can own objects anywhere.
    expect((await scan(cluster.client, [namespaceRef(here)])).isComplete(CONFIG_MAP)).toBe(true);
  });

  test("a finalizer in the focus brings in what could be its controller", async () => {
    const [here, there] = await Promise.all([cluster.namespace(), cluster.namespace()]);
    const held = await cluster.apply(configMap("held", { finalizers: [HOLD] }), here);
    const account = await cluster.apply(
      { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "operator" } },
      there,
    );
    expect((await scan(cluster.client, [refOf(held)])).byUid(account.metadata.uid)).toBeDefined();
  });

  test("the search for a controller does not wait for unrelated lists, and no list is sent twice", async () => {
    const namespace = await cluster.namespace();
    const held = await cluster.apply(configMap("held", { finalizers: [HOLD] }), namespace);
    const proxy = await cluster.proxy();
    const searches = () => proxy.requests({ verb: "list", resource: "secrets" }).filter((one) => !one.namespace);
    const slow = proxy.before({ verb: "list", resource: "limitranges" }, () => waitFor(() => searches().length > 0));
    const snapshot = await takeSnapshot(await cluster.connect(proxy.kubeconfig), {
      focus: [refOf(held)],
      preview: false,
    });
    expect([slow.hits, searches().length, snapshot.listed.Secret]).toEqual([1, 1, "all"]);
    expect(snapshot.listed.LimitRange).toEqual([namespace]);
  });

  test("with rights in one namespace, it reads that one and lists the rest", async () => {
    const namespace = await cluster.namespace();
    const mine = await cluster.apply(configMap("mine"), namespace);
    const { client, kubeconfig } = await userWith(namespace, [
      { apiGroups: [""], resources: ["configmaps"], verbs: ["list"] },
    ]);
    const graph = await scan(client);
    expect(graph.snapshot.objects.map(refOf)).toEqual([refOf(mine)]);
    expect(graph.snapshot.listed).toEqual({ ConfigMap: [namespace] });
    expect(reasons(graph, "configmaps")).toEqual([`forbidden outside namespace ${namespace}`]);
    expect(reasons(graph, "nodes")).toEqual(["forbidden"]);
    // This user may not get it, so the name is resolved by a list.
    const { code, stdout, stderr } = await cluster.runCli(["snapshot", "cm/mine"], { kubeconfig });
    expect([code, JSON.parse(stdout).objects.length]).toEqual([3, 1]);
    expect(stderr.trim().split("\n").length).toBeLessThan(3);
  });

  test("with the right to get alone, it has the focus and claims no more", async () => {
    const namespace = await cluster.namespace();
    const mine = await cluster.apply(configMap("mine"), namespace);
    const { client } = await userWith(namespace, [
      { apiGroups: [""], resources: ["configmaps", "namespaces"], verbs: ["get"] },
    ]);
    const { objects, listed } = await takeSnapshot(client, { focus: [refOf(mine)] });
    expect(objects.map((o) => o.metadata.name).toSorted()).toEqual(["mine", namespace].toSorted());
    expect(listed).toEqual({});
  });

  test("finds what a forced namespace left behind", async () => {
    const name = await cluster.namespace();
    const ghost = await cluster.apply(configMap("ghost"), name);
    await cluster.kubectl(["delete", "ns", name, "--wait=false"]);
    const input = JSON.stringify({ apiVersion: "v1", kind: "Namespace", metadata: { name }, spec: { finalizers: [] } });
    await cluster.kubectl(["replace", "--raw", `/api/v1/namespaces/${name}/finalize`, "-f", "-"], { input });
    for (const focus of [undefined, [namespaceRef(name)]]) {
      const graph = await scan(cluster.client, focus);
      expect([graph.find(namespaceRef(name)), graph.contents(name).map(refOf)]).toEqual([undefined, [refOf(ghost)]]);
    }
  });

  test("reads a terminating CRD's instances, and has nothing to say of a CRD that goes during the scan", async () => {
    const namespace = await cluster.namespace();
    const [dying, brief] = await Promise.all(["Dying", "Brief"].map((kind) => cluster.defineCrd({ kind })));
    const instances = Array.from({ length: 12 }, (_, i) => ({
      ...dying,
      metadata: { name: `i${i}`, finalizers: [HOLD] },
      spec: { secretName: "s" },
    }));
    await cluster.apply(instances, namespace);
    await cluster.kubectl(["delete", "crd", `dyings.${dirname(dying.apiVersion)}`, "--wait=false"]);
    const proxy = await cluster.proxy();
    const client = await cluster.connect(proxy.kubeconfig);
    await client.discovery.catalog();
    await cluster.kubectl(["delete", "crd", `briefs.${dirname(brief.apiVersion)}`]);
    await waitFor(
      async () => !(await cluster.client.discovery.refresh()).resources.some((r) => r.apiVersion === brief.apiVersion),
    );
    const graph = await scan(client);
    expect(proxy.requests({ resource: "briefs" }).map(({ status }) => status)).toEqual([404]);
    expect(graph.ofKind(dying).map((o) => o.spec)).toEqual(instances.map((o) => o.spec));
    expect(graph.snapshot.unread).toEqual([]);
  });

  test("a kind that fails is unread and not listed; lost credentials end the scan", async () => {
    const proxy = await cluster.proxy();
    const client = await cluster.connect(proxy.kubeconfig);
    proxy.fail({ resource: "configmaps" }, { status: 500, message: "etcd is tired" });
    const graph = await scan(client);
    expect([reasons(graph, "configmaps"), graph.isComplete(CONFIG_MAP)]).toEqual([["etcd is tired"], false]);
    proxy.fail({ resource: "pods" }, { status: 401 });
    await expect(takeSnapshot(client)).rejects.toMatchObject({ status: 401 });
  });

  test("an owner made between two lists is not taken for absent", async () => {
    const namespace = await cluster.namespace();
    const proxy = await cluster.proxy();
    let owner;
    const made = new Promise((resolve) => {
      const make = async () => {
        owner = refOf(await cluster.apply({ apiVersion: "v1", kind: "Secret", metadata: { name: "late" } }, namespace));
        resolve(
          await cluster.apply(configMap("child", { ownerReferences: [{ ...owner, namespace: undefined }] }), namespace),
        );
      };
      proxy.after({ resource: "secrets" }, make, { times: 1 });
    });
    proxy.before({ resource: "configmaps" }, () => made);
    const graph = await scan(await cluster.connect(proxy.kubeconfig));
    expect([graph.dependents(owner.uid).length, graph.byUid(owner.uid)?.kind]).toEqual([1, "Secret"]);
  });

  test("a probe reports a refusal, and changes nothing", async () => {
    const namespace = await cluster.namespace();
    const [live, held] = await cluster.apply([configMap("live"), configMap("held", { finalizers: [HOLD] })], namespace);
    await cluster.remove(held);
    const before = await Promise.all([live, held].map((object) => cluster.get(object)));
    const stranger = { ...live, metadata: { ...live.metadata, uid: "another" } };
    const requests = [
      ...[...before, stranger].map((object) => ({ object, operation: "delete" })),
      { object: before[1], operation: "update" },
    ];
    expect(await probe(cluster.client, requests)).toEqual([
      { uid: live.metadata.uid, operation: "delete" },
      { uid: held.metadata.uid, operation: "delete" },
      { uid: held.metadata.uid, operation: "update", finalizer: HOLD },
    ]);
    expect(await Promise.all([live, held].map((object) => cluster.get(object)))).toEqual(before);
    const [refused] = await probe(cluster.client, [
      { object: await cluster.get(namespaceRef("default")), operation: "delete" },
    ]);
    expect(refused.refusal).toMatchObject({ status: 403, reason: "Forbidden" });
  });

  test("the release is recorded, and one that cannot be read is no gap", async () => {
    const { major, minor } = await cluster.client.request("GET", "/version");
    expect((await scan(cluster.client)).snapshot.release).toBe(`${major}.${minor}`);
    const proxy = await cluster.proxy();
    const refusal = proxy.fail(({ path }) => path === "/version", { status: 403 });
    const { snapshot } = await scan(await cluster.connect(proxy.kubeconfig));
    expect([refusal.hits, snapshot.release]).toEqual([1, undefined]);
    expect(JSON.stringify(snapshot.unread)).not.toContain("/version");
  });

  // The table has kinds that older releases lack.
  test.skipIf(isOlderThan(34))("the table of built-in kinds agrees with the server", async () => {
    const { resources } = await cluster.client.discovery.refresh();
    const essence = ({ apiVersion, kind, plural, namespaced, shortNames }) => ({
      apiVersion,
      kind,
      plural,
      namespaced,
      shortNames,
    });
    const versions = new Set(resources.map((r) => r.apiVersion));
    const table = builtInResources().filter((r) => versions.has(r.apiVersion));
    expect(resources.map(essence)).toEqual(expect.arrayContaining(table.map(essence)));
  });

  test("the file is private, even in place of one that was not, and opens as it was saved", async () => {
    const file = scratch().write("saved.json", "old");
    chmodSync(file, 0o644);
    const saved = await cluster.runCli(["snapshot", "-o", file]);
    expect(saved).toMatchObject({ code: 0, stdout: "", stderr: expect.stringMatching(/^Saved \d+ objects/) });
    expect(statSync(file).mode & 0o777).toBe(0o600);
    expect((await cluster.runCli(["snapshot", "--from", file])).stdout).toBe(readFileSync(file, "utf8"));
  });

  test("kubectl and bash complete commands, flags, kinds and names", async () => {
    const namespace = await cluster.namespace();
    await cluster.apply([configMap("alpha"), configMap("beta")], namespace);
    const bin = mkdtempSync(join(scratch().dir, "bin-"));
    for (const name of ["lastrites", "kubectl-lastrites", "kubectl_complete-lastrites"])
      symlinkSync(await cliPath(), join(bin, name));
    chmodSync(await cliPath(), 0o755);
    const options = { kubeconfig: cluster.kubeconfig, env: { PATH: `${bin}:${process.env.PATH}` } };
    const viaKubectl = spawnProgram(
      join(cluster.bin, "kubectl"),
      ["__complete", "lastrites", "snapshot", "-n", namespace, "cm/a"],
      options,
    );
    expect((await viaKubectl.exited).stdout).toBe("cm/alpha\n:4\n");
    const script = `source <(lastrites completion bash)
      for COMP_LINE in "$@"; do COMP_POINT=\${#COMP_LINE}; _lastrites; echo "\${COMPREPLY[*]}"; done`;
    const lines = [
      "snap",
      "snapshot --fr",
      "snapshot deploym",
      `snapshot -n ${namespace} cm `,
      "snapshot --namespace=kube-s",
    ];
    const viaBash = spawnProgram("bash", ["-c", script, "bash", ...lines.map((line) => `lastrites ${line}`)], options);
    expect((await viaBash.exited).stdout).toBe("snapshot\n--from\ndeployments.apps\nalpha beta\nkube-system\n");
  });
});

describe("a cluster with parts that do not answer", () => {
  test("a dead conversion webhook and a dead API group are recorded, and all else is read", async () => {
    const namespace = await cluster.namespace();
    const old = await cluster.defineCrd({ kind: "Widget", version: "v1" });
    const group = dirname(old.apiVersion);
    const widget = await cluster.apply({ ...old, metadata: { name: "w", finalizers: [HOLD] } }, namespace);
    const service = { namespace, name: "gone" };
    const schema = { openAPIV3Schema: { type: "object" } };
    const json = [
      { op: "add", path: "/spec/versions/-", value: { name: "v2", served: true, storage: false, schema } },
      {
        op: "add",
        path: "/spec/conversion",
        value: { strategy: "Webhook", webhook: { conversionReviewVersions: ["v1"], clientConfig: { service } } },
      },
    ];
    await cluster.client.patch(
      { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", name: `widgets.${group}` },
      { json },
    );
    await cluster.apply({
      apiVersion: "apiregistration.k8s.io/v1",
      kind: "APIService",
      metadata: { name: "v1.dead.example.com" },
      spec: { group: "dead.example.com", version: "v1", service, groupPriorityMinimum: 100, versionPriority: 1 },
    });
    await waitFor(async () => {
      const { resources, unavailable } = await cluster.client.discovery.refresh();
      return unavailable.length > 0 && resources.some((r) => r.apiVersion === `${group}/v2`);
    });

    const { code, stdout } = await cluster.runCli(["snapshot", "widget/w", "-n", namespace]);
    const graph = new Graph(JSON.parse(stdout));
    expect(code).toBe(3);
    expect(graph.snapshot.unavailable).toEqual(["dead.example.com/v1"]);
    expect(reasons(graph, "dead.example.com/v1")).toHaveLength(1);
    expect(reasons(graph, `widgets.${group}`)).toEqual([
      expect.stringMatching(/conversion webhook.*"gone" not found.*\/v1 instead/),
    ]);
    expect([graph.byUid(widget.metadata.uid)?.apiVersion, graph.isComplete(old, namespace)]).toEqual([
      old.apiVersion,
      true,
    ]);

    const proxy = await cluster.proxy();
    const endless = proxy.fail((request) => request.path.includes(`${group}/v2`), {
      status: 429,
      retryAfter: 1,
      message: "storage is (re)initializing: conversion webhook failed",
    });
    expect((await scan(await cluster.connect(proxy.kubeconfig))).byUid(widget.metadata.uid)).toBeDefined();
    expect(endless.hits).toBeLessThan(3);
  });
});
