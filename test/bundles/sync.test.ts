import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { syncBundle } from "../../src/lifecycle/bundle/index.ts";
import { scratch, spawnProgram, useCluster, waitFor } from "../support/index.ts";
import {
  account,
  asJson,
  deletionRule,
  deployment,
  entry,
  isWrite,
  KINDS,
  map,
  NAMESPACES,
  object,
  outcomes,
  PART_OF,
  RBAC,
  service,
  setUpBundle,
  space,
  widgets,
} from "./fixtures.ts";

const cluster = useCluster();

const setUp = (namespace?: string) => setUpBundle(cluster, namespace);

describe.concurrent("applying and pruning", () => {
  test("deletes what is dropped, the last of its kind and in other namespaces too, by uid and version", async () => {
    const { sync, get, parent, proxy } = await setUp();
    const other = await cluster.namespace();
    const dropped = [account("old"), map("far", { namespace: other }), object(RBAC, "ClusterRole", other)];
    await sync([map("a"), ...dropped]);
    const { uid, resourceVersion } = (await get(account("old"))).metadata;

    expect(outcomes(await sync([map("a", {}, { a: "2" }), map("b")]))).toEqual({
      "ConfigMap/a": "update done",
      "ConfigMap/b": "create done",
      "ConfigMap/far": "delete done",
      "ServiceAccount/old": "delete done",
      [`ClusterRole/${other}`]: "delete done",
    });
    expect(await Promise.all(dropped.map(get))).toEqual([undefined, undefined, undefined]);
    expect((await get(map("a"))).data).toEqual({ a: "2" });
    expect((await parent()).metadata.annotations).toMatchObject({ [KINDS]: "ConfigMap", [NAMESPACES]: "" });
    const [sent] = proxy.requests(
      (request) => isWrite(request) && request.method === "DELETE" && request.name === "old",
    );
    expect(JSON.parse(sent!.body)).toEqual({
      preconditions: { uid, resourceVersion },
      propagationPolicy: "Background",
    });
  });

  test("a second sync writes only its record, and a dry run writes nothing", async () => {
    const { sync, writes, proxy, get } = await setUp();
    const secret = object("v1", "Secret", "s", {}, { stringData: { a: "b" } });
    const bundle = [map("a"), secret, service("web"), deployment("web")];
    expect(new Set(Object.values(outcomes(await sync(bundle, { dryRun: true }))))).toEqual(new Set(["create planned"]));
    expect(writes()).toEqual([]);
    await sync(bundle);
    await waitFor(async () => (await get(deployment("web"))).metadata.annotations["deployment.kubernetes.io/revision"]);
    proxy.reset();
    expect(new Set(Object.values(outcomes(await sync(bundle))))).toEqual(new Set(["none unchanged"]));
    expect(outcomes(await sync([map("a")], { dryRun: true }))["Secret/s"]).toBe("delete planned");
    expect(writes()).toEqual(["PATCH secrets/app"]);
    expect(await get(secret)).toBeDefined();
  });

  test("puts back what was deleted or edited, and reports what is terminating", async () => {
    const { sync, get, edit } = await setUp();
    const bundle = [map("gone"), map("edited"), map("stuck", { finalizers: ["example.com/hold"] })];
    await sync(bundle);
    await edit(map("edited"), { data: { a: "9", theirs: "x" } });
    for (const name of ["gone", "stuck"]) await cluster.remove(await get(map(name)));
    const report = await sync(bundle);
    expect(Object.values(outcomes(report))).toEqual(["create done", "update done", "none waiting"]);
    expect(entry(report, "edited").fields).toEqual([".data.a"]);
    expect(entry(report, "stuck").reason).toContain("example.com/hold");
    expect((await get(map("edited"))).data).toEqual({ a: "1", theirs: "x" });
  });

  test("a key dropped from stringData leaves the Secret", async () => {
    const { sync, get } = await setUp();
    const secret = (stringData: object) => object("v1", "Secret", "s", {}, { stringData });
    await sync([secret({ a: "1", b: "2" })]);
    await sync([secret({ a: "é" })]);
    expect((await get(secret({}))).data).toEqual({ a: "w6k=" });
  });

  test("Namespaces and CRDs go in first and out last, with what Kubernetes put in them", async () => {
    const { sync, writes, proxy, get } = await setUp();
    const [namespace, group] = [cluster.unique("made"), `${cluster.unique("g")}.example.com`];
    const inside = [object(`${group}/v1`, "Widget", "w"), deployment("web"), service("web"), account("default")];
    for (const one of inside) one.metadata.namespace = namespace;
    await sync([...inside, widgets(group, "v1"), space(namespace)]);
    await waitFor(async () => (await cluster.client.list({ apiVersion: "v1", kind: "Pod" }, { namespace })).length);
    proxy.reset();
    const report = await sync([], { allowEmpty: true, timeoutMs: 120_000 });
    expect(report.objects.filter(({ status }) => status !== "done")).toEqual([]);
    const deletes = writes().filter((write) => write.startsWith("DELETE"));
    expect(deletes).toContain("DELETE widgets/w");
    expect(deletes.slice(-2).sort()).toEqual([
      `DELETE customresourcedefinitions/widgets.${group}`,
      `DELETE namespaces/${namespace}`,
    ]);
    expect(await get(space(namespace))).toBeUndefined();
  });

  test("a delete that fails is an error, and the object stays on record", async () => {
    const { sync, proxy } = await setUp();
    await sync([map("a"), account("old")]);
    const fault = proxy.fail({ method: "DELETE" }, { status: 500 });
    await expect(sync([map("a")])).rejects.toMatchObject({ code: "DeleteFailed" });
    fault.remove();
    expect(entry(await sync([map("a")]), "old").status).toBe("done");
  });

  test("a bundle can ship the namespace that records it, which then stays", async () => {
    const { sync, namespace } = await setUp(cluster.unique("home"));
    await expect(sync([map("a")])).rejects.toMatchObject({ code: "NamespaceMissing" });
    await sync([map("a"), space(namespace)]);
    const report = await sync([], { allowEmpty: true });
    expect(entry(report, "a").status).toBe("done");
    expect(entry(report, namespace)).toMatchObject({
      status: "held",
      reason: expect.stringContaining("records the bundle"),
    });
  });

  test("a controller stays until its resources have been cleaned up", async () => {
    const { sync, get, edit } = await setUp();
    const { apiVersion, kind } = await cluster.defineCrd({ kind: "Queue" });
    const queue = object(apiVersion, kind, "q", { finalizers: ["example.com/drain"] });
    await sync([queue, deployment("operator"), map("unrelated")]);
    expect(outcomes(await sync([], { allowEmpty: true, timeoutMs: 0 }))).toMatchObject({
      "Queue/q": "delete waiting",
      "Deployment/operator": "delete held",
      "ConfigMap/unrelated": "delete done",
    });
    await edit(queue, { metadata: { finalizers: null } });
    await sync([], { allowEmpty: true });
    expect(await get(deployment("operator"))).toBeUndefined();
  });

  test("also for one whose delete is refused, and with what it needs to start", async () => {
    const { sync, proxy } = await setUp();
    const { apiVersion, kind } = await cluster.defineCrd({ kind: "Queue" });
    const operator = deployment("operator");
    operator.spec.template.spec.volumes = [{ name: "settings", configMap: { name: "settings" } }];
    await sync([object(apiVersion, kind, "q", { finalizers: ["example.com/drain"] }), operator, map("settings")]);
    proxy.fail({ method: "DELETE", resource: "queues" }, { status: 403 });
    expect(outcomes(await sync([], { allowEmpty: true, timeoutMs: 0 }))).toEqual({
      "Queue/q": "delete refused",
      "Deployment/operator": "delete held",
      "ConfigMap/settings": "delete held",
    });
  });
});

describe.concurrent("what is never pruned", () => {
  test("users' objects, other bundles', copies of members, and what inherited the label", async () => {
    const { sync, get, namespace, writes, proxy } = await setUp();
    const endpoints = object("v1", "Endpoints", "manual");
    await sync([map("a"), service("web"), endpoints]);
    await sync([map("theirs")], { name: "other" });
    const { labels, annotations, uid } = (await get(map("a"))).metadata;
    const ownerReferences = [{ apiVersion: "v1", kind: "ConfigMap", name: "a", uid }];
    await cluster.apply(
      [map("mine"), map("copy", { labels, annotations }), map("child", { labels, ownerReferences })],
      namespace,
    );
    await waitFor(async () => (await get(object("v1", "Endpoints", "web"))).metadata.labels[PART_OF]);
    proxy.reset();
    expect(outcomes(await sync([map("a"), service("web")]))).toEqual({
      "ConfigMap/a": "none unchanged",
      "Service/web": "none unchanged",
      "ConfigMap/copy": "none kept",
      "Endpoints/manual": "delete done",
    });
    expect(writes().filter((write) => !write.endsWith("secrets/app"))).toEqual(["DELETE endpoints/manual"]);
  });

  test("an object whose version, or way of naming its namespace, changed in the files", async () => {
    const { sync, namespace } = await setUp();
    const group = `${cluster.unique("g")}.example.com`;
    const role = (metadata: object) => object(RBAC, "ClusterRole", namespace, metadata);
    const before = await sync([
      widgets(group, "v1"),
      object(`${group}/v1`, "Widget", "w"),
      map("a"),
      role({ namespace }),
    ]);
    const after = await sync([
      widgets(group, "v1", "v2"),
      object(`${group}/v2`, "Widget", "w"),
      map("a", { namespace }),
      role({}),
    ]);
    expect(after.objects.map(({ object }) => object.uid)).toEqual(before.objects.map(({ object }) => object.uid));
    expect(entry(after, "w")).toMatchObject({ object: { apiVersion: `${group}/v2` }, status: "done" });
  });

  test("a marked object, until the mark goes; and the owner of a shipped one", async () => {
    const { sync, get, edit } = await setUp();
    await sync([map("a"), map("owner"), account("helm", { annotations: { "helm.sh/resource-policy": "keep" } })]);
    const { uid } = (await get(map("owner"))).metadata;
    await edit(map("a"), {
      metadata: { ownerReferences: [{ apiVersion: "v1", kind: "ConfigMap", name: "owner", uid }] },
    });
    expect(outcomes(await sync([map("a")]))).toMatchObject({
      "ServiceAccount/helm": "none kept",
      "ConfigMap/owner": "none held",
    });
    await edit(account("helm"), { metadata: { annotations: { "helm.sh/resource-policy": null } } });
    expect(entry(await sync([map("a")]), "helm").status).toBe("done");
  });

  test("the owner of a shipped object at any remove, through members and others alike", async () => {
    const { sync, get, edit, namespace } = await setUp();
    await sync([map("a"), map("member"), map("top")]);
    await cluster.apply(account("between"), namespace);
    const chain = [map("a"), map("member"), account("between"), map("top")];
    for (const [at, owner] of chain.slice(1).entries()) {
      const { name, uid } = (await get(owner)).metadata;
      await edit(chain[at], { metadata: { ownerReferences: [{ apiVersion: "v1", kind: owner.kind, name, uid }] } });
    }
    expect(outcomes(await sync([map("a")]))).toMatchObject({
      "ConfigMap/member": "none held",
      "ConfigMap/top": "none held",
    });
  });

  test("a Namespace or CRD that holds something shipped or somebody else's, also if that came after the plan", async () => {
    const { sync, namespace, get } = await setUp();
    const [wanted, used, late] = ["wanted", "used", "late"].map(cluster.unique) as [string, string, string];
    const group = `${cluster.unique("g")}.example.com`;
    const shipped = map("a", { namespace: wanted });
    await sync([shipped, space(wanted), space(used), space(late), widgets(group, "v1")]);
    await cluster.apply(map("mine"), used);
    await waitFor(() => cluster.apply(object(`${group}/v1`, "Widget", "mine"), namespace));
    const report = await sync([shipped], { confirm: async () => Boolean(await cluster.apply(map("new"), late)) });
    expect(
      Object.fromEntries(
        report.objects.slice(1).map(({ object, status, reason }) => [object.name, `${status}: ${reason}`]),
      ),
    ).toEqual({
      [wanted]: `held: it holds ConfigMap ${wanted}/a, which the bundle still ships`,
      [used]: `held: it still holds ConfigMap ${used}/mine`,
      [late]: `held: it still holds ConfigMap ${late}/new`,
      [`widgets.${group}`]: `held: it still holds Widget ${namespace}/mine`,
    });
    expect((await get(space(late))).metadata.deletionTimestamp).toBeUndefined();
  });

  test("what cannot be listed, which stays on record, nor a Namespace that may hold it", async () => {
    const { sync, proxy, namespace, get } = await setUp();
    const [far, made] = [await cluster.namespace(), cluster.unique("made")];
    await sync([map("a"), account("old", { namespace: far }), space(made)]);
    const fault = proxy.fail({ verb: "list", resource: "serviceaccounts" }, { status: 403 });
    const report = await sync([map("a")]);
    expect(report.unread.map(({ resource }) => resource)).toEqual(
      expect.arrayContaining([`serviceaccounts in ${far}`, `serviceaccounts in ${namespace}`, "serviceaccounts"]),
    );
    expect(outcomes(report)).toEqual({ "ConfigMap/a": "none unchanged", [`Namespace/${made}`]: "none held" });
    fault.remove();
    await sync([map("a"), space(made)]);
    expect(await get(account("old", { namespace: far }))).toBeUndefined();
  });

  test("a kind whose CRD is gone has no members, and leaves the record", async () => {
    const { sync, get, parent } = await setUp();
    const { apiVersion, kind } = await cluster.defineCrd({ kind: "Widget" });
    await sync([map("a"), object(apiVersion, kind, "w")]);
    const crd = await get(widgets(apiVersion.split("/")[0]!));
    await cluster.remove(crd);
    await waitFor(
      async () => !(await cluster.client.discovery.refresh()).resources.some((r) => r.apiVersion === apiVersion),
    );
    expect((await sync([map("a")])).unread).toEqual([]);
    expect((await parent()).metadata.annotations[KINDS]).toBe("ConfigMap");
  });

  test("nor has a kind that Kubernetes has removed", async () => {
    const { sync, edit, parent } = await setUp();
    await sync([map("a")]);
    const annotations = { [KINDS]: "ClusterCIDR.networking.k8s.io,ConfigMap,PodSecurityPolicy.policy" };
    await edit(await parent(), { metadata: { annotations } });
    expect((await sync([map("a")])).unread).toEqual([]);
    expect((await parent()).metadata.annotations[KINDS]).toBe("ConfigMap");
  });

  test("anything, after a failed apply, for an unknown kind, or for an empty bundle", async () => {
    const { sync, get } = await setUp();
    await sync([map("old")]);
    const error = await sync([map("Bad_Name"), service("later")]).catch((thrown) => thrown);
    expect(error.code).toBe("ApplyFailed");
    expect(Object.values(outcomes(error.report))).toEqual(["create failed", "create planned", "delete planned"]);
    await expect(sync([object("v1", "Configmap", "a")])).rejects.toThrow(
      "manifests[0]: the cluster serves no kind Configmap",
    );
    await expect(sync([])).rejects.toMatchObject({ code: "EmptyBundle" });
    expect(await get(map("old"))).toBeDefined();
  });

  test("a name that is taken is a conflict, until it is adopted", async () => {
    const { sync, namespace, writes, proxy, get } = await setUp();
    await cluster.apply([map("mine"), object("v1", "Secret", "password")], namespace);
    await sync([map("theirs")], { name: "configmap/other" });
    proxy.reset();
    const bundle = [map("mine"), map("theirs"), map("new")];
    const error = await sync(bundle).catch((thrown) => thrown);
    expect(Object.values(outcomes(error.report))).toEqual(["none conflict", "none conflict", "create planned"]);
    await expect(sync([map("x")], { name: "password", adopt: true })).rejects.toMatchObject({ code: "InvalidParent" });
    expect(writes()).toEqual([]);
    expect(Object.values(outcomes(await sync(bundle, { adopt: true })))).toEqual([
      "adopt done",
      "adopt done",
      "create done",
    ]);
    await sync([], { name: "configmap/other", allowEmpty: true });
    expect(await get(map("theirs"))).toBeDefined();
  });
});

describe.concurrent("a cluster that changes under the plan", () => {
  type Context = Awaited<ReturnType<typeof setUp>>;
  const replace =
    (name: string) =>
    async ({ get, namespace }: Context) => {
      await cluster.remove(await get(map(name)));
      await cluster.apply(map(name, {}, { a: "theirs" }), namespace);
    };
  const changes: [string, string, (context: Context) => Promise<unknown>][] = [
    [
      "a keep mark",
      "old",
      ({ edit }) => edit(map("old"), { metadata: { annotations: { "lastrites.dev/keep": "true" } } }),
    ],
    ["a namesake of what is dropped", "old", replace("old")],
    ["a namesake of what is updated", "a", replace("a")],
    ["an edit of what is updated", "a", ({ edit }) => edit(map("a"), { data: { a: "theirs" } })],
    ["a taken name", "new", ({ namespace }) => cluster.apply(map("new", {}, { a: "theirs" }), namespace)],
  ];
  const next = [map("a", {}, { a: "2" }), map("new")];

  test.for(changes)("%s, during the question or just before the write, stops it", async ([, name, change]) => {
    for (const moment of ["question", "write"]) {
      const context = await setUp();
      const { sync, get, proxy, writes } = context;
      await sync([map("a"), map("old")]);
      proxy.reset();
      let theirs;
      const meddle = async () => void (theirs = await change(context).then(() => get(map(name))));
      if (moment === "write")
        proxy.before((request) => isWrite(request) && request.name === name, meddle, { times: 1 });
      const confirm = async () => (moment === "question" && (await meddle()), true);
      await expect(sync(next, { confirm })).rejects.toMatchObject({ code: "ClusterChanged" });
      expect(await get(map(name))).toEqual(theirs);
      expect(await get(map("old"))).toBeDefined();
      if (moment === "question") expect(writes()).toEqual([]);
    }
  });

  test("a change that has no bearing does not", async () => {
    const { sync, edit, proxy } = await setUp();
    await sync([map("a"), map("old")]);
    for (const name of ["a", "old"]) {
      const note = async () => {
        await edit(map(name), { metadata: { annotations: { seen: "yes" } } });
      };
      proxy.before((request) => isWrite(request) && request.name === name, note, { times: 1 });
    }
    expect(Object.values(outcomes(await sync(next)))).toEqual(["update done", "create done", "delete done"]);
  });

  test("of two syncs at once the earlier stops, and what it made stays on record", async () => {
    const { sync, proxy, get, namespace } = await setUp();
    await sync([map("old")]);
    const later = async () => {
      await syncBundle(cluster.client, { name: "app", namespace, manifests: [map("old"), map("b")] });
    };
    proxy.before((request) => isWrite(request) && request.name === "robot", later, { times: 1 });
    await expect(sync([account("robot")])).rejects.toMatchObject({ code: "ClusterChanged" });
    expect(await get(map("old"))).toBeDefined();
    expect(entry(await sync([map("old"), map("b")]), "robot")).toMatchObject({ action: "delete", status: "done" });
  });

  test.for([0, 1, 2, 3, 4, 5])(
    "cut off after write %i, it leaves nothing that a different release would miss",
    async (skip) => {
      const { sync, proxy, get } = await setUp();
      const [from, to] = [await cluster.namespace(), await cluster.namespace()];
      const first = [account("a", { namespace: from }), service("b")];
      const second = [object(RBAC, "Role", "c", { namespace: to }), object("v1", "LimitRange", "d")];
      await sync(first);
      const crash = new AbortController();
      const fault = proxy.after(isWrite, () => crash.abort(new Error("crash")), { skip, times: 1 });
      await expect(sync(second, { signal: crash.signal })).rejects.toThrow("crash");
      fault.remove();
      await sync([map("only")]);
      expect(await Promise.all([...first, ...second].map(get))).toEqual([undefined, undefined, undefined, undefined]);
    },
  );
});

describe.concurrent("under the operator's rules", () => {
  beforeAll(async () => {
    expect(await cluster.runCli(["install", "--crds-only"])).toMatchObject({ code: 0 });
    await cluster.spawnCli(["operator", "--no-leader-election"]);
  });

  /** A bundle with a rule and two tiers, of which `gold` is in use. */
  async function setUpTiers(onDelete: string) {
    const context = await setUp();
    const { sync, get, namespace } = context;
    const [tiers, users] = [await cluster.defineCrd({ kind: "Tier" }), await cluster.defineCrd({ kind: "Team" })];
    const dependents = [{ ...users, match: { fields: { ".spec.tier": "$(name)" } }, onDelete }];
    const rule = object(
      "lastrites.dev/v1alpha1",
      "DeletionRule",
      namespace,
      {},
      { spec: { target: tiers, dependents } },
    );
    const [gold, idle] = ["gold", "idle"].map((name) => object(tiers.apiVersion, "Tier", name));
    const team = object(users.apiVersion, "Team", "dev", {}, { spec: { tier: "gold" } });
    await sync([rule, gold, idle, team]);
    await waitFor(async () => (await get(idle)).metadata.finalizers && (await get(gold)).metadata.finalizers);
    if (onDelete === "Refuse") {
      const options = { propagation: "Background", dryRun: true } as const;
      await waitFor(async () =>
        cluster.client.delete(await get(gold), options).then(
          () => false,
          ({ status }) => status === 422,
        ),
      );
    }
    return { ...context, rule, gold, idle, team };
  }

  test("a dropped object that is in use waits, and sync says under which rule and for whom", async () => {
    const { sync, cli, get, namespace, rule, gold, idle, team, writes, proxy } = await setUpTiers("Wait");
    const reasons = async (manifests: any[]) => {
      const plan = await sync(manifests, { dryRun: true });
      return [entry(plan, "gold").reason, entry(plan, "idle").reason];
    };
    expect(await reasons([rule, team])).toEqual([
      `it will wait under DeletionRule ${namespace}, in use by Team ${namespace}/dev`,
      undefined,
    ]);
    expect(await reasons([rule])).toEqual([undefined, undefined]);
    expect(entry(await sync([rule, team]), "gold")).toMatchObject({
      action: "delete",
      status: "waiting",
      rule: namespace,
    });
    await waitFor(
      async () =>
        !(await get(idle)) && (await get(rule)).status.held?.some(({ object }: any) => object.name === "gold"),
    );
    const { code, stdout } = await cli(asJson(rule, team), "--yes");
    expect([code, stdout]).toEqual([
      2,
      expect.stringContaining(`waits under DeletionRule ${namespace}, in use by Team ${namespace}/dev`),
    ]);
    proxy.reset();
    await sync([rule]);
    await waitFor(async () => !(await get(gold)));
    expect(writes().filter((write) => write.startsWith("DELETE"))).toEqual(["DELETE teams/dev"]);
  });

  test("a rule outlasts the Namespace that it guards", async () => {
    const { sync, get, namespace } = await setUp();
    const guarded = space(cluster.unique("guarded"));
    const { name } = guarded.metadata;
    const match = { namespace, labels: { uses: "$(name)" } };
    const target = { apiVersion: "v1", kind: "Namespace", names: [name] };
    await cluster.apply(map("user", { labels: { uses: name } }), namespace);
    await sync([
      guarded,
      deletionRule(namespace, target, [{ apiVersion: "v1", kind: "ConfigMap", match, onDelete: "Refuse" }]),
    ]);
    await waitFor(async () => entry(await sync([map("a")], { dryRun: true }), name).status === "refused");
    expect(outcomes(await sync([map("a")]))).toMatchObject({
      [`Namespace/${name}`]: "delete refused",
      [`DeletionRule/${namespace}`]: "delete held",
    });
    expect((await get(guarded)).metadata.deletionTimestamp).toBeUndefined();
  });

  test("a rule that comes in the release that drops its target is waited for", async () => {
    const { sync, get, namespace } = await setUp();
    const tiers = await cluster.defineCrd({ kind: "Tier" });
    const gold = object(tiers.apiVersion, "Tier", "gold");
    const users = { apiVersion: "v1", kind: "ConfigMap", match: { labels: { tier: "$(name)" } } };
    await cluster.apply(map("user", { labels: { tier: "gold" } }), namespace);
    await sync([gold]);
    const invalid = deletionRule(namespace, tiers, [{ ...users, match: { labels: { "no such key": "$(name)" } } }]);
    expect(entry(await sync([invalid], { timeoutMs: 500 }), "gold")).toMatchObject({ status: "held", rule: namespace });
    const report = await sync([deletionRule(namespace, tiers, [users])], { timeoutMs: 90_000 });
    expect(entry(report, "gold")).toMatchObject({ status: "waiting", rule: namespace });
    expect(await get(gold)).toBeDefined();
  });

  test("one that a rule refuses stays, and so does that rule, until it is no longer used", async () => {
    const { sync, get, namespace, gold, team } = await setUpTiers("Refuse");
    expect(entry(await sync([team], { dryRun: true }), "gold")).toMatchObject({ status: "refused", rule: namespace });
    expect(outcomes(await sync([team]))).toMatchObject({
      "Tier/gold": "delete refused",
      [`DeletionRule/${namespace}`]: "delete held",
    });
    expect((await get(gold)).metadata.deletionTimestamp).toBeUndefined();
    await waitFor(async () => (await sync([], { allowEmpty: true })).objects.length === 0);
    expect(await get(gold)).toBeUndefined();
  });
});

describe.concurrent("beside kubectl", () => {
  test("the marks are those of kubectl apply --applyset, and each tool keeps off the other's sets", async () => {
    const { sync, namespace, parent, get } = await setUp();
    const bundle = [map("a"), deployment("b"), object(RBAC, "ClusterRole", namespace)];
    const file = scratch().write(`${namespace}.json`, asJson(...bundle));
    const applySet = () =>
      runApplySet(["apply", "--server-side", "--prune", "--applyset=app", "-n", namespace, "-f", file]);
    const marks = async () => {
      const { labels, annotations } = (await parent()).metadata;
      return [labels, annotations[KINDS], annotations[NAMESPACES], (await get(map("a"))).metadata.labels];
    };
    expect(await applySet()).toMatchObject({ code: 0 });
    const theirs = await marks();
    await expect(sync(bundle)).rejects.toThrow("records an ApplySet of kubectl");
    await sync(bundle, { adopt: true });
    expect(await marks()).toEqual(theirs);
    expect((await applySet()).stderr).toContain('managed by tooling "lastrites"');
    expect(entry(await sync(bundle.slice(0, 2)), namespace).status).toBe("done");
  });
});

describe.concurrent("lastrites sync", () => {
  test("with no terminal and no --yes it shows the plan, changes nothing and exits 1", async () => {
    const { cli, parent, namespace } = await setUp();
    const { code, stdout, stderr } = await cli(asJson(map("a")));
    expect([code, stdout]).toEqual([
      1,
      expect.stringMatching(
        `^Context .*\n\nPlan for bundle app in namespace ${namespace}: 1 to create\n  create    ConfigMap ${namespace}/a\n\n$`,
      ),
    ]);
    expect(stderr).toContain("--yes");
    expect(await parent()).toBeUndefined();
  });

  test("prints one JSON document, and exits 2 while something waits or conflicts", async () => {
    const { cli, namespace } = await setUp();
    const made = await cli(asJson(map("a"), map("b", { finalizers: ["example.com/hold"] })), "--yes", "-o", "json");
    expect([made.code, outcomes(JSON.parse(made.stdout))]).toEqual([
      0,
      { "ConfigMap/a": "create done", "ConfigMap/b": "create done" },
    ]);
    const waiting = await cli(asJson(map("a")), "--yes", "--timeout", "0");
    expect(waiting.code).toBe(2);
    expect(waiting.stdout).toContain(`waiting   ConfigMap ${namespace}/b  it waits for finalizer example.com/hold`);
    await cluster.apply(map("mine"), namespace);
    expect(await cli(asJson(map("mine")), "--yes")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("--adopt"),
    });
  });

  test("exits 3 when it could not look everywhere", async () => {
    const { sync, proxy, namespace } = await setUp();
    await sync([map("a"), account("old")]);
    proxy.fail({ verb: "list", resource: "serviceaccounts" }, { status: 403 });
    const args = ["sync", "app", "-n", namespace, "-f", "-", "--yes"];
    const result = await cluster.runCli(args, { input: asJson(map("a")), kubeconfig: proxy.kubeconfig });
    expect(result).toMatchObject({ code: 3, stdout: expect.stringContaining(`serviceaccounts in ${namespace}`) });
  });

  test("a pipe that is empty, beside files that are not, deletes nothing unless that is meant", async () => {
    const { sync, cli, namespace, get } = await setUp();
    await sync([map("filed"), map("piped")]);
    const args = ["-f", scratch().write(`${namespace}.json`, asJson(map("filed"))), "--yes"];
    expect(await cli("", ...args)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("no objects came from standard input"),
    });
    expect(await get(map("piped"))).toBeDefined();
    expect(await cli("", ...args, "--allow-empty")).toMatchObject({ code: 0 });
    expect(await get(map("piped"))).toBeUndefined();
  });

  test("a forgotten -R deletes nothing", async () => {
    const { sync, namespace, get } = await setUp();
    await sync([map("top"), map("inner")]);
    mkdirSync(join(scratch().dir, namespace, "more"), { recursive: true });
    scratch().write(`${namespace}/top.json`, asJson(map("top")));
    scratch().write(`${namespace}/more/inner.json`, asJson(map("inner")));
    const result = await cluster.runCli([
      "sync",
      "app",
      "-n",
      namespace,
      "-f",
      join(scratch().dir, namespace),
      "--yes",
    ]);
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("inner.json still has") });
    expect(await get(map("inner"))).toBeDefined();
  });

  test("a broken file, or a Secret that the server rejects, prunes nothing and shows no value", async () => {
    const { sync, cli, get } = await setUp();
    await sync([map("old")]);
    const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n";
    for (const rest of ['stringData:\n  a: "hunter2\\q"\n', "data: {a: hunter2!}\n", "immutable: hunter2\n"]) {
      const { code, stdout, stderr } = await cli(secret + rest, "--yes");
      expect([code, /\(standard input\):[15]: /.test(stderr)]).toEqual([1, true]);
      expect(stdout + stderr).not.toContain("hunter2");
    }
    expect(await get(map("old"))).toBeDefined();
  });
});

async function runApplySet(args: string[]) {
  const env = { KUBECTL_APPLYSET: "true", KUBECONFIG: cluster.kubeconfig };
  return spawnProgram(`${cluster.bin}/kubectl`, [...args, "--cache-dir", scratch().dir], { env }).exited;
}
