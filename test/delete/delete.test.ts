import { mkdtempSync, readFileSync } from "node:fs";
import { beforeAll, describe, test } from "vitest";
import crd from "../../examples/monitoring-agent/crd.yaml";
import rbac from "../../examples/monitoring-agent/rbac.yaml";
import { Kubelet } from "../../src/cli/demo/kubelet.ts";
import { monitoringIn, OPERATOR, RUN_OPERATOR } from "../../src/cli/demo/monitoring.ts";
import { CRD } from "../../src/model/kinds.ts";
import { refOf } from "../../src/model/object.ts";
import { ADMISSION, argumentsOf, kit, object, ownerReference, RBAC } from "../support/cases-kit.ts";
import { isOlderThan, cliPath, scratch, spawnProgram, useCluster, waitFor } from "../support/index.ts";
import { atTerminal } from "../support/terminal.ts";

const cluster = useCluster();
const { patch, marked, operated, refused, storage, namespace: place } = kit(cluster);
const USER = "deleter";
let kubeconfig;

beforeAll(async () => {
  await cluster.runCli(["install", "--crds-only"]);
  await cluster.apply(`${crd}---\n${rbac}`);
  await cluster.restartControllerManager();
  kubeconfig = cluster.kubeconfigFor({ certificate: cluster.certificateFor(USER, ["system:masters"]) });
});

const words = (args) => ["delete", ...args];
const remove = (...args) => cluster.runCli(words(args), { kubeconfig });
const start = (...args) => cluster.spawnCli(words([...args, "--yes"]), { kubeconfig });
async function report(args, options = {}) {
  const { code, stdout, stderr } = await cluster.runCli(words([...args, "-o", "json"]), { kubeconfig, ...options });
  return { code, stderr, ...JSON.parse(stdout || "{}") };
}
const isLive = async (one) => {
  const now = await cluster.get(one);
  return now !== undefined && !now.metadata.deletionTimestamp;
};
const release = (one) => patch(one, { metadata: { finalizers: null } });
const configMap = (namespace, name, metadata = {}) =>
  cluster.apply(object("v1", "ConfigMap", { namespace, name, ...metadata }));
const realDelete = ({ method, body }) => method === "DELETE" && !body.includes("dryRun");
const fileOf = (...objects) =>
  scratch().write(
    `${cluster.unique("list")}.yaml`,
    objects
      .map(({ apiVersion, kind, metadata: { namespace, name } }) => object(apiVersion, kind, { namespace, name }))
      .map((one) => `---\n${JSON.stringify(one)}\n`)
      .join(""),
  );

describe.concurrent("delete", () => {
  // Before 1.33 a namespace does not delete its pods first, so the hang is a race.
  test.skipIf(isOlderThan(33))(
    "the example operator: its namespace hangs under kubectl, and goes cleanly, as does its chart",
    async ({ expect, onTestFinished }) => {
      const kubelet = new Kubelet(cluster, cluster.client, "stand-in", [await cliPath(), ...RUN_OPERATOR]);
      onTestFinished(() => kubelet.stop());
      await kubelet.start();
      async function install(prefix) {
        const name = await cluster.namespace(prefix);
        const parts = await cluster.apply(monitoringIn(name, "stand-in"), name);
        const role = { apiVersion: RBAC, kind: "ClusterRole", name: `monitoring-agent:${name}:metrics` };
        await waitFor(async () => (await cluster.get(parts.at(-1))).status?.conditions);
        return { name, parts, agent: parts.at(-1), role: await cluster.get(role) };
      }

      const blue = await install("blue");
      await cluster.kubectl(["delete", "ns", blue.name, "--wait=false"]);
      await waitFor(async () =>
        (await cluster.kubectl(["get", "ns", blue.name, "-o", "json"])).includes("SomeFinalizersRemain"),
      );
      expect(kubelet.running).toBe(0);
      expect((await cluster.get(blue.agent)).metadata.finalizers).toEqual(["monitoring.example.com/cluster-objects"]);
      expect(await isLive(blue.role)).toBe(true);

      const green = await install("green");
      await cluster.gone(blue.agent);
      const twin = await report([`ns/${green.name}`, "--yes"]);
      expect(twin).toMatchObject({ code: 0, outcome: "deleted", stuck: [], remaining: [], unread: [] });
      expect(twin.sent.map(({ kind }) => kind)).toEqual(["Agent", "Namespace"]);
      expect(twin.cured.map(({ kind }) => kind).sort()).toEqual(["Agent", "Namespace"]);
      expect(await cluster.kubectl(["get", "ns", green.name, "--ignore-not-found"])).toBe("");
      expect(await cluster.get(green.role)).toBeUndefined();

      // As Helm has it, the chart leaves out the Agent, which its CRD takes.
      const chart = await install("chart");
      const input = `${crd}---\n${rbac}---\n${monitoringIn(chart.name, "stand-in").replace(/\n---\napiVersion[^]*/, "")}`;
      const uninstall = () => report(["-f", "-", "-n", chart.name, "--yes"], { input });
      const { code, waves } = await uninstall();
      expect(code).toBe(0);
      expect(waves.map(({ deletes }) => deletes.map((step) => step.object.kind).sort())).toEqual([
        ["Agent"],
        ["ClusterRole", "ClusterRoleBinding", "Deployment", "ServiceAccount"],
        ["CustomResourceDefinition"],
      ]);
      for (const part of [chart.role, ...chart.parts.slice(0, 3)]) expect(await cluster.get(part)).toBeUndefined();
      expect(kubelet.running).toBe(0);
      expect(await cluster.kubectl(["get", "clusterrole", OPERATOR, "--ignore-not-found"])).toBe("");
      expect(await uninstall()).toMatchObject({ code: 0, sent: [], missing: { length: 5 } });
    },
    400_000,
  );

  test("without --yes or with --dry-run it shows the plan and sends nothing", async ({ expect }) => {
    const [namespace, proxy] = await Promise.all([cluster.namespace(), cluster.proxy()]);
    const one = await configMap(namespace, "a");
    const run = (...more) => cluster.runCli(words([...argumentsOf(one), ...more]), { kubeconfig: proxy.kubeconfig });
    const stdout = expect.stringContaining(`1  delete ConfigMap ${one.metadata.namespace}/a`);
    expect(await run()).toMatchObject({ code: 1, stdout, stderr: expect.stringContaining("--yes") });
    expect(await run("--dry-run", "--yes")).toMatchObject({ code: 0, stdout });
    expect(JSON.parse((await run("-o", "json")).stdout)).toMatchObject({ outcome: "planned", sent: [] });
    expect(proxy.requests(({ method }) => method !== "GET")).toEqual([]);
  });

  test("a time-out prints why and spares the controller; an interrupted run goes on", async ({ expect }) => {
    const { instance, deployment, binding } = await operated("Kiln");
    const file = fileOf(deployment, binding, instance);
    const first = await start("-f", file);
    await marked(instance);
    expect(await first.kill("SIGINT")).toMatchObject({ code: 1, stdout: expect.stringContaining("Interrupted") });

    const second = await remove("-f", file, "--yes", "--timeout=2s");
    expect(second).toMatchObject({ code: 2, stdout: expect.stringMatching(/Timed out[^]*terminating/) });
    expect(second.stdout.split("Timed out")[1]).toContain(deployment.metadata.name);
    expect([await isLive(deployment), await isLive(binding)]).toEqual([true, true]);

    const third = await start("-f", file);
    await third.waitForOutput("Wave 1 of 2");
    await release(instance);
    expect(await third.exited).toMatchObject({ code: 0 });
    expect(await cluster.get(deployment)).toBeUndefined();
  });

  test("a certain hang takes --force", async ({ expect }) => {
    const { instance, deployment } = await operated("Oven");
    await patch(deployment, { spec: { replicas: 0 } });
    expect(await report([...argumentsOf(instance), "--yes"])).toMatchObject({ code: 2, outcome: "blocked" });
    expect(await isLive(instance)).toBe(true);
    const forced = await start(...argumentsOf(instance), "--force");
    await marked(instance);
    await release(instance);
    expect(await forced.exited).toMatchObject({ code: 0 });
  });

  test("it stops when something new would be lost between waves", async ({ expect }) => {
    const { namespace, instance } = await operated("Loom", { inside: true });
    const running = await start(...argumentsOf(namespace));
    await marked(instance);
    await configMap(namespace.metadata.name, "newcomer");
    await release(instance);
    expect(await running.exited).toMatchObject({ code: 2, stdout: expect.stringMatching(/changed[^]*newcomer/) });
    expect(await isLive(namespace)).toBe(true);
  });

  test("a namespace that a policy protects is not emptied first", async ({ expect }) => {
    const { namespace, instance } = await operated("Safe", { inside: true });
    const { name } = namespace.metadata;
    const rule = {
      apiGroups: [""],
      apiVersions: ["*"],
      resources: ["namespaces"],
      resourceNames: [name],
      operations: ["DELETE"],
    };
    const spec = {
      matchConstraints: { resourceRules: [rule] },
      validations: [{ expression: "false", message: "keep it" }],
    };
    await cluster.apply([
      object(ADMISSION, "ValidatingAdmissionPolicy", { name }, { spec }),
      object(
        ADMISSION,
        "ValidatingAdmissionPolicyBinding",
        { name },
        { spec: { policyName: name, validationActions: ["Deny"] } },
      ),
    ]);
    await refused("delete", namespace);
    expect(await report([`ns/${name}`, "--yes"])).toMatchObject({ code: 2, outcome: "blocked" });
    expect(await report([`ns/${name}`, "--yes", "--force"])).toMatchObject({
      code: 2,
      outcome: "refused",
      obstacles: [{ reason: expect.stringContaining("keep it") }],
    });
    expect(await isLive(instance)).toBe(true);
  });

  test("a version that moved on is deleted, and a namesake is not", async ({ expect }) => {
    const [namespace, proxy] = await Promise.all([cluster.namespace(), cluster.proxy()]);
    const [busy, replaced] = await Promise.all(["busy", "replaced"].map((name) => configMap(namespace, name)));
    const on = (name) => (request) => realDelete(request) && request.name === name;
    const churn = proxy.before(on("busy"), () => patch(busy, { data: { at: cluster.unique("v") } }), { times: 8 });
    const run = (one) => report([...argumentsOf(one), "--yes"], { kubeconfig: proxy.kubeconfig });
    expect(await run(busy)).toMatchObject({ code: 0, sent: [refOf(busy)] });
    expect(churn.hits).toBe(8);

    let namesake;
    const replace = () =>
      cluster.remove(replaced).then(async () => (namesake = await configMap(namespace, "replaced")));
    proxy.before(on("replaced"), replace, { times: 1 });
    expect(await run(replaced)).toMatchObject({ code: 2, outcome: "changed", sent: [] });
    expect(await isLive(namesake)).toBe(true);
  });

  test.for(["background", "foreground", "orphan"])("--cascade=%s", async (cascade, { expect }) => {
    const namespace = await cluster.namespace();
    const owner = await configMap(namespace, "owner");
    const child = await configMap(namespace, "child", {
      ownerReferences: [ownerReference(owner)],
      finalizers: ["example.com/a"],
    });
    const running = await start(...argumentsOf(owner), `--cascade=${cascade}`);
    if (cascade !== "orphan") {
      await marked(child);
      expect([running.done, Boolean(await cluster.get(owner))]).toEqual([false, cascade === "foreground"]);
      await release(child);
    }
    expect(await running.exited).toMatchObject({ code: 0 });
    expect([await isLive(child), await cluster.get(owner)]).toEqual([cascade === "orphan", undefined]);
  });

  test("--cascade=unset sends no policy, so a Job and a ReplicationController orphan", async ({ expect }) => {
    const [namespace, proxy] = await Promise.all([cluster.namespace(), cluster.proxy()]);
    const pod = (restartPolicy) => ({
      metadata: { labels: { app: "a" } },
      spec: { restartPolicy, containers: [{ name: "a", image: "a" }] },
    });
    const metadata = { namespace, name: "owner" };
    const owners = await cluster.apply([
      { apiVersion: "batch/v1", kind: "Job", metadata, spec: { suspend: true, template: pod("Never") } },
      { apiVersion: "v1", kind: "ReplicationController", metadata, spec: { replicas: 0, template: pod("Always") } },
      { apiVersion: "v1", kind: "Secret", metadata },
    ]);
    const children = await Promise.all(
      owners.map((owner) =>
        configMap(namespace, owner.kind.toLowerCase(), { ownerReferences: [ownerReference(owner)] }),
      ),
    );
    const args = ["job/owner", "rc/owner", "secret/owner", "-n", namespace, "--cascade=unset"];
    const { orphaned } = JSON.parse((await cluster.runCli(["plan", ...args, "-o", "json"])).stdout);
    expect(new Set(orphaned.map(({ object }) => object.name))).toEqual(new Set(["job", "replicationcontroller"]));
    expect(await report([...args, "--yes"], { kubeconfig: proxy.kubeconfig })).toMatchObject({ code: 0 });
    expect(await Promise.all(children.map(isLive))).toEqual([true, true, false]);
    const sent = proxy.requests({ verb: "delete", name: "owner" });
    expect(sent.filter(realDelete)).toHaveLength(3);
    expect(sent.filter(({ body }) => body.includes("propagationPolicy"))).toEqual([]);
  });

  test("under a Refuse rule the dependent goes first", async ({ expect, onTestFinished }) => {
    const [namespace, Lock] = await Promise.all([cluster.namespace(), cluster.defineCrd({ kind: "Lock" })]);
    const [lock, user] = await Promise.all([
      cluster.apply({ ...Lock, metadata: { namespace, name: "a" } }),
      configMap(namespace, "a"),
    ]);
    const dependents = [{ apiVersion: "v1", kind: "ConfigMap", match: { name: "$(name)" }, onDelete: "Refuse" }];
    await cluster.apply(
      object("lastrites.dev/v1alpha1", "DeletionRule", { name: "locks" }, { spec: { target: Lock, dependents } }),
    );
    const operator = await cluster.spawnCli(["operator", "--no-leader-election"]);
    onTestFinished(() => operator.kill());
    await refused("delete", lock);
    expect(await report([...argumentsOf(lock), "--yes"])).toMatchObject({ code: 2, outcome: "blocked" });
    expect(await report(["-f", fileOf(lock, user), "--yes"])).toMatchObject({
      code: 0,
      sent: [refOf(user), refOf(lock)],
    });
  });

  test("what uses an object with a cleanup goes with it, and what that object names goes after", async ({ expect }) => {
    const { instance, group } = await operated("Tier");
    const Space = await cluster.defineCrd({ kind: "Space", group });
    const space = (name, spec) =>
      cluster.apply({ ...Space, metadata: { namespace: instance.metadata.namespace, name }, spec });
    const spaces = await Promise.all([
      space("user", { tier: { name: "first" } }),
      space("login", { for: "first" }),
      space("other", {}),
    ]);
    await patch(instance, { spec: { credentials: "login" } });
    const { waves } = await report(["-f", fileOf(instance, ...spaces), "--dry-run"]);
    expect(waves.map(({ deletes }) => deletes.map((step) => step.object.name))).toEqual([
      ["first", "user"],
      ["login", "other"],
    ]);
  });

  test("a dead webhook that goes too is deleted before what it would refuse", async ({ expect }) => {
    const namespace = await cluster.namespace();
    const one = await configMap(namespace, "a");
    const webhook = {
      name: "dead.example.com",
      admissionReviewVersions: ["v1"],
      sideEffects: "None",
      clientConfig: { service: { namespace, name: "nothing" } },
      namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": namespace } },
      rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["configmaps"], operations: ["DELETE"] }],
    };
    const hooks = await cluster.apply(
      object(ADMISSION, "ValidatingWebhookConfiguration", { name: namespace }, { webhooks: [webhook] }),
    );
    await refused("delete", one);
    expect(await report(["-f", fileOf(one, hooks), "--yes"])).toMatchObject({
      code: 0,
      sent: [refOf(hooks), refOf(one)],
    });
  });

  test("it is not done until its volumes are reclaimed", async ({ expect }) => {
    const [stuck, reclaimed] = await Promise.all([1, 2].map(async () => storage(await place("disks"))));
    const running = await start(...argumentsOf(reclaimed.claim));
    await cluster.gone(reclaimed.claim);
    expect(await report([...argumentsOf(stuck.claim), "--yes", "--timeout=20s"])).toMatchObject({
      code: 2,
      outcome: "unreclaimed",
      remaining: [refOf(stuck.volume)],
    });
    // A second run finds the claim gone, and its volume still there.
    expect(await report([...argumentsOf(stuck.claim), "--timeout=1s"])).toMatchObject({
      code: 2,
      outcome: "unreclaimed",
      remaining: [refOf(stuck.volume)],
    });
    expect(running.done).toBe(false);
    // As the provisioner would.
    await cluster.remove(reclaimed.volume);
    expect(await running.exited).toMatchObject({ code: 0, stdout: expect.stringContaining("all of it is gone") });
  });

  test("--fail-on data-loss changes nothing, and --retain-volumes meets it", async ({ expect }) => {
    const { claim, volume } = await storage(await place("disks"));
    // The last test looks at what USER wrote.
    const run = (...more) =>
      report([...argumentsOf(claim), "--fail-on=data-loss", ...more], { kubeconfig: cluster.kubeconfig });
    const policy = async () => (await cluster.get(volume)).spec.persistentVolumeReclaimPolicy;
    expect(await run("--yes", "--force")).toMatchObject({ code: 2, outcome: "blocked", failedOn: ["data-loss"] });
    expect(await run("--retain-volumes", "--dry-run")).toMatchObject({ code: 0, retains: [refOf(volume)] });
    expect([await isLive(claim), await policy()]).toEqual([true, "Delete"]);

    const proxy = await cluster.proxy();
    const revert = () => patch(volume, { spec: { persistentVolumeReclaimPolicy: "Delete" } });
    proxy.after({ method: "PATCH", resource: "persistentvolumes" }, revert);
    const reverted = await report([...argumentsOf(claim), "--retain-volumes", "--yes"], {
      kubeconfig: proxy.kubeconfig,
    });
    expect(reverted).toMatchObject({ code: 2, outcome: "changed", sent: [] });

    expect(await run("--retain-volumes", "--yes")).toMatchObject({ code: 0, dataLoss: [], retained: [refOf(volume)] });
    expect([await cluster.get(claim), await policy()]).toEqual([undefined, "Retain"]);
  });

  test("where data would be destroyed it names the data, and y is not enough", async ({ expect }) => {
    const namespace = await cluster.namespace();
    const kept = await configMap(namespace, "kept", { annotations: { "lastrites.dev/keep": "true" } });
    const refusing = await atTerminal(words(argumentsOf(kept)), kubeconfig);
    expect(refusing.question).toMatch(new RegExp(`destroyed for good.*\n  ConfigMap ${namespace}/kept\n.*"destroy"`));
    expect([(await refusing.answer("y")).code, await isLive(kept)]).toEqual([1, true]);
    const agreeing = await atTerminal(words(argumentsOf(kept)), kubeconfig);
    expect([(await agreeing.answer("destroy")).code, await isLive(kept)]).toEqual([0, false]);
  });

  test("the manual's recipes stop where they should", async ({ expect }) => {
    const [namespace, Database] = await Promise.all([cluster.namespace(), cluster.defineCrd({ kind: "Database" })]);
    const database = await cluster.apply({ ...Database, metadata: { namespace, name: "orders" } });
    const settings = await configMap(namespace, "settings");
    const definition = await cluster.get({ ...CRD, name: `databases.${Database.apiVersion.split("/")[0]}` });
    await patch(definition, { metadata: { annotations: { "helm.sh/resource-policy": "keep" } } });
    async function follow(command, manifests) {
      const lines = readFileSync("docs/reference/cli.md", "utf8").split("\n");
      const recipe = lines.find((line) => line.startsWith(`kubectl lastrites ${command} `));
      const script = `kubectl() { shift; "${process.execPath}" "${await cliPath()}" "$@"; }
        ${recipe.replace("old/", manifests)}`;
      const cwd = mkdtempSync(`${scratch().dir}/recipe`);
      return (await spawnProgram("sh", ["-c", script], { kubeconfig, cwd }).exited).code;
    }
    const [risky, safe] = [fileOf(settings, definition), fileOf(settings)];
    const codes = await Promise.all([risky, "/no/such/file", safe].map((manifests) => follow("plan", manifests)));
    expect(codes).toEqual([2, 1, 0]);
    expect([await follow("delete", risky), await follow("delete", "/no/such/file")]).toEqual([2, 1]);
    expect([await isLive(database), await isLive(settings)]).toEqual([true, true]);
    expect([await follow("delete", safe), await isLive(settings)]).toEqual([0, false]);
  });

  test("it waits by watch, through a lost connection", async ({ expect }) => {
    const [namespace, proxy] = await Promise.all([cluster.namespace(), cluster.proxy()]);
    const one = await configMap(namespace, "slow", { finalizers: ["example.com/a"] });
    const running = await cluster.spawnCli(words([...argumentsOf(one), "--yes"]), { kubeconfig: proxy.kubeconfig });
    await waitFor(() => proxy.requests({ verb: "watch", resource: "configmaps" }).length > 0);
    proxy.cut();
    await release(one);
    proxy.heal();
    expect(await running.exited).toMatchObject({ code: 0 });
  });

  test("with the rights to get and delete alone it finishes, and says what it could not read", async ({ expect }) => {
    const namespace = await cluster.namespace();
    const one = await configMap(namespace, "a");
    await cluster.kubectl(["create", "role", "r", "-n", namespace, "--verb=get,delete", "--resource=configmaps"]);
    await cluster.kubectl(["create", "rolebinding", "r", "-n", namespace, "--role=r", "--user=bob"]);
    const bob = cluster.kubeconfigFor({ certificate: cluster.certificateFor("bob") });
    const { code, stdout } = await cluster.runCli(words([...argumentsOf(one), "--yes"]), { kubeconfig: bob });
    expect([code, await cluster.get(one)]).toEqual([3, undefined]);
    expect(stdout).toContain("Could not be read");
  });
});

test("in all of that it wrote nothing but DELETEs, each with uid, version and policy", async ({ expect }) => {
  const writes = (await cluster.auditLog()).filter(
    ({ user, verb, requestURI, requestObject }) =>
      user.username === USER &&
      !["get", "list", "watch"].includes(verb) &&
      !requestURI.includes("dryRun") &&
      !requestObject?.dryRun,
  );
  expect(writes.length).toBeGreaterThan(10);
  const guarded = {
    preconditions: { uid: expect.any(String), resourceVersion: expect.any(String) },
    propagationPolicy: expect.any(String),
  };
  for (const write of writes) expect(write).toMatchObject({ verb: "delete", requestObject: guarded });
});
