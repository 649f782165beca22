// The guide and the examples, compiled against the package and run as programs of their own.
import * as fs from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, test } from "vitest";
import { spawnProgram, useCluster, waitFor } from "../support/index.ts";
import { buildProject, guideFiles } from "./project.ts";
import { patch } from "./support.ts";

const cluster = useCluster();
const RBAC = "rbac.authorization.k8s.io/v1";
let project;
const textOf = (file) => fs.readFileSync(join(project, file), "utf8");

beforeAll(async () => {
  project = await buildProject();
  for (const file of ["crd.yaml", "monitoring-agent/crd.yaml", "tier-operator/crds.yaml"])
    await cluster.apply(textOf(file));
  await cluster.kubectl(["wait", "--for=condition=Established", "crd", "--all"]);
  await cluster.restartControllerManager();
});

const start = (args, kubeconfig = cluster.kubeconfig, cwd = ".") =>
  spawnProgram(process.execPath, args, { cwd: join(project, cwd), kubeconfig, env: { ADDRESS: "127.0.0.1:0" } });
const condition = (object, wanted) =>
  waitFor(async () => {
    const current = await cluster.get(object);
    const [first] = current.status.conditions;
    return first.reason === wanted && first.observedGeneration === current.metadata.generation && current;
  });

describe.concurrent("as users run them", () => {
  describe.sequential("the guide", () => {
    const ran = ["bucket.ts"];
    const bucket = (name, spec, metadata = {}) =>
      cluster.apply({ apiVersion: "example.com/v1", kind: "Bucket", metadata: { name, ...metadata }, spec });

    const program = (name, body) =>
      test(`${name}.ts`, async ({ expect }) => {
        ran.push(`${name}.ts`);
        const running = start([`${name}.js`]);
        await running.waitForOutput("started");
        await body(expect, running).finally(() => running.kill());
        expect((await running.exited).code, running.output).toBe(0);
      });

    program("operator", async (expect, running) => {
      const [photos] = await cluster.apply(textOf("photos.yaml"));
      const folder = join(project, (await condition(photos, "Created")).status.path);
      const role = await cluster.get({ apiVersion: RBAC, kind: "ClusterRole", name: "bucket:default:photos" });
      const map = await cluster.get({ apiVersion: "v1", kind: "ConfigMap", namespace: "default", name: "photos" });
      expect(fs.existsSync(folder)).toBe(true);
      await cluster.kubectl(["delete", "bucket", "photos"]);
      expect([fs.existsSync(folder), await cluster.get(role)]).toEqual([false, undefined]);
      await cluster.gone(map);
      expect(running.output).not.toMatch(/"level":"(warn|error)"/);
    });

    program("draining", async (expect, running) => {
      const [, port] = /"port":(\d+)/.exec(running.output);
      const logs = await bucket("logs", {});
      const folder = join(project, "buckets", logs.metadata.uid);
      await waitFor(() => fs.existsSync(folder));
      const file = join(folder, "today.log");
      fs.writeFileSync(file, "");
      await cluster.remove(logs);
      await running.waitForOutput("step drain: it still holds today.log");
      expect(await cluster.get(logs)).toBeDefined();
      fs.rmSync(file);
      await cluster.gone(logs);
      expect((await fetch(`http://127.0.0.1:${port}/readyz`)).status).toBe(200);
      const metrics = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
      expect(metrics).toContain('controller_runtime_reconcile_total{controller="bucket"');
    });

    test("inspect.ts", async ({ expect }) => {
      ran.push("inspect.ts");
      await cluster.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: "shop" } });
      const metadata = { name: "held", finalizers: ["example.com/hold"] };
      await cluster.remove(await cluster.apply({ apiVersion: "v1", kind: "ConfigMap", metadata }, "shop"));
      fs.writeFileSync(join(project, "snapshot.json"), (await cluster.runCli(["snapshot"])).stdout);
      const running = start(["inspect.js"]);
      expect(await running.exited).toMatchObject({ code: 0, stderr: "" });
      expect(running.output).toContain("name: 'held'");
    });

    test("has no other code", ({ expect }) => {
      expect([...guideFiles().keys()].filter((name) => name.endsWith(".ts"))).toEqual(ran);
    });
  });

  test("the monitoring agent, with the rights in its rbac.yaml", async ({ expect }) => {
    const user = "agent-operator";
    const namespace = await cluster.namespace();
    await cluster.apply(textOf("monitoring-agent/rbac.yaml"));
    await cluster.kubectl([
      "create",
      "clusterrolebinding",
      user,
      "--clusterrole=monitoring-agent-operator",
      `--user=${user}`,
    ]);

    // What the first release left: an Agent that is stuck, and its Service.
    const finalizers = ["monitoring.example.com/finalizer"];
    const kind = { apiVersion: "monitoring.example.com/v1", kind: "Agent" };
    const old = await cluster.apply(
      { ...kind, metadata: { name: "old", finalizers }, spec: { image: "a" } },
      namespace,
    );
    const ownerReferences = [{ ...kind, name: "old", uid: old.metadata.uid }];
    const metadata = {
      name: "old",
      labels: { "app.kubernetes.io/name": "monitoring-agent" },
      finalizers,
      ownerReferences,
    };
    const oldService = await cluster.apply(
      { apiVersion: "v1", kind: "Service", metadata, spec: { ports: [{ port: 1 }] } },
      namespace,
    );
    await cluster.remove(old);
    const running = start(
      ["main.js"],
      cluster.kubeconfigFor({ certificate: cluster.certificateFor(user) }),
      "monitoring-agent",
    );
    await cluster.gone(oldService);

    const [agent] = await cluster.apply(textOf("monitoring-agent/agent.yaml"), namespace);
    await condition(agent, "ChildrenInSync");
    const kinds = "deploy,svc,sa,hpa,pdb,clusterrole,clusterrolebinding";
    const children = async () =>
      (
        await cluster.kubectl(["get", kinds, "-n", namespace, "-l", "app.kubernetes.io/instance=metrics", "-o", "name"])
      ).match(/^\w+/gm);
    const always = ["deployment", "service", "serviceaccount"];
    const clusterWide = ["clusterrole", "clusterrolebinding"];
    expect(await children()).toEqual([...always, "horizontalpodautoscaler", "poddisruptionbudget", ...clusterWide]);
    await patch(cluster, agent, { spec: { autoscaling: null } });
    await condition(agent, "ChildrenInSync");
    expect(await children()).toEqual([...always, "poddisruptionbudget", ...clusterWide]);

    await cluster.remove(agent);
    await cluster.gone(agent);
    await expect.poll(children).toBeNull();
    expect((await running.kill()).code).toBe(0);
    expect(running.output).not.toMatch(/"level":"(warn|error)"/);

    const log = await cluster.auditLog();
    const deletion = log.findIndex(
      ({ verb, objectRef }) => verb === "delete" && objectRef?.resource === "agents" && objectRef.name === "metrics",
    );
    const writes = ({ user: { username }, verb, objectRef }) =>
      username === user &&
      !["get", "list", "watch"].includes(verb) &&
      !["leases", "events"].includes(objectRef?.resource);
    const said = (entries) => entries.map(({ verb, objectRef }) => `${verb} ${objectRef.resource}`);
    const isReport = ({ requestObject }) => JSON.stringify(requestObject ?? {}).includes("cleanup.lastrites.dev");
    expect(said(log.slice(deletion).filter((entry) => writes(entry) && !isReport(entry)))).toEqual([
      "delete clusterroles",
      "delete clusterrolebindings",
      "patch agents",
    ]);
    const onChildren = log.filter(
      (entry) => writes(entry) && entry.objectRef.name === "metrics" && entry.objectRef.resource !== "agents",
    );
    const bodies = onChildren.map(({ requestObject }) => JSON.stringify(requestObject));
    expect(bodies.filter((body) => body.includes("ownerReferences")).length).toBeGreaterThanOrEqual(5);
    expect(bodies.filter((body) => body.includes("finalizers"))).toEqual([]);
  });

  test("the tier operator keeps a dropped tier while it is in use, and users' own for good", async ({ expect }) => {
    const namespace = await cluster.namespace();
    const kind = { apiVersion: "tiers.example.com/v1", kind: "Tier" };
    const own = await cluster.apply({ ...kind, metadata: { name: "own" }, spec: { quota: {} } });
    const [space] = await cluster.apply(textOf("tier-operator/space.yaml"), namespace);
    const quota = async () =>
      (await cluster.get({ apiVersion: "v1", kind: "ResourceQuota", namespace, name: "dev" })).spec.hard;
    const first = start(["main.js"], undefined, "tier-operator");
    await condition(space, "QuotaApplied");
    expect(await quota()).toEqual({ pods: "100" });
    await first.waitForOutput('"tier":"large","action":"create","status":"done"');
    expect((await first.kill()).code).toBe(0);

    fs.writeFileSync(join(project, "tier-operator/next.yaml"), textOf("tier-operator/tiers.yaml").split("---")[0]);
    const second = start(["main.js", "next.yaml"], undefined, "tier-operator");
    await second.waitForOutput('"tier":"large","action":"delete","status":"waiting"');
    const large = await cluster.get({ ...kind, name: "large" });
    expect(large.metadata).toMatchObject({
      deletionTimestamp: expect.any(String),
      finalizers: ["tiers.example.com/in-use"],
    });
    await patch(cluster, space, { spec: { tierName: "small" } });
    await cluster.gone(large);
    await expect.poll(quota).toEqual({ pods: "10" });
    expect((await cluster.get(own)).metadata.deletionTimestamp).toBeUndefined();
    expect((await second.kill()).code).toBe(0);
    expect(first.output + second.output).not.toMatch(/"level":"(warn|error)"/);
  });
});
