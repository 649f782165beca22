import { readFileSync, statSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { kit, object, ownerReference, RBAC } from "../support/cases-kit.ts";
import { argumentsOf, CASES } from "../support/cases.ts";
import { scratch, spawnProgram, useCluster, waitFor } from "../support/index.ts";

// Each run reads the cluster several times. All at once, every test would take as long as the whole file.
vi.setConfig({ maxConcurrency: 8 });

const cluster = useCluster();
const FORCE = ["--apply", "--force"];
const home = () => ({ XDG_STATE_HOME: `${scratch().dir}/${cluster.unique("state")}` });

async function broken(name) {
  const made = await CASES[name](cluster);
  await made.trigger();
  return made;
}

const start = (target, flags, options = {}) =>
  cluster.spawnCli(["fix", ...argumentsOf(target), ...flags, "-o", "json"], { env: home(), ...options });

async function ended(running) {
  const { code, stdout, stderr } = await running.exited;
  if (!stdout) throw new Error(stderr);
  const report = JSON.parse(stdout);
  // Whether a namespace needs waking depends on how its last sweep happened to end.
  const steps = report.steps.filter(({ action }) => action !== "WakeNamespace");
  const actions = (status) => steps.filter((step) => step.status === status).map(({ action }) => action);
  return { exit: code, ...report, done: actions("done"), todo: actions("planned"), stderr };
}

/** Waits for something that a running `fix` does, however slow the machine is. */
async function until(running, condition) {
  const seen = await waitFor(async () => (await condition()) || running.done);
  if (running.done) throw new Error(`It ended first:\n${running.output}`);
  return seen;
}

const fix = async (target, flags = [], options = {}) => ended(await start(target, flags, options));
const versionOf = async (one) => (await cluster.get(one))?.metadata.resourceVersion;
const finalizersOf = async (one) => (await cluster.get(one))?.metadata.finalizers;
const loanTo = ({ metadata: { namespace, name } }) =>
  cluster.get({ apiVersion: RBAC, kind: "ClusterRoleBinding", name: `lastrites-loan:${namespace}:${name}` });

/** No operator runs here: this is the last request that it would make, under its own name. */
function releaseAs({ account, instance }) {
  const as = `--as=system:serviceaccount:${account.metadata.namespace}:${account.metadata.name}`;
  const patch = ["--type=merge", "-p", '{"metadata":{"finalizers":null}}'];
  return waitFor(() => cluster.kubectl(["patch", ...argumentsOf(instance), as, ...patch]));
}

async function pasted(target) {
  const script = (await fix(target)).steps.flatMap(({ commands }) => commands).join("\n");
  const options = { kubeconfig: cluster.kubeconfig, env: { PATH: `${cluster.bin}:${process.env.PATH}` } };
  return spawnProgram("sh", ["-ec", script], options).exited;
}

async function heldBy(finalizers, kind = "ConfigMap", rest = {}, metadata = {}) {
  const namespace = await cluster.namespace("held");
  const target = await cluster.apply(object("v1", kind, { name: "it", namespace, finalizers, ...metadata }, rest));
  await cluster.remove(target);
  return target;
}

describe.concurrent("the cases", () => {
  test("an operator that went with its namespace: the cleanup is skipped only by force, and the namespace is not forced", async () => {
    const { target, parts } = await broken("operatorSwept");
    const before = await versionOf(parts.instance);
    expect(await fix(target, ["--apply"])).toMatchObject({ exit: 2, outcome: "NeedsForce", done: [] });
    expect(await versionOf(parts.instance)).toBe(before);
    const forced = await fix(target, FORCE);
    expect(forced).toMatchObject({ exit: 0, outcome: "Repaired", done: ["RemoveFinalizer"] });
    expect(forced.steps[0]).toMatchObject({ objects: [{ name: "first" }], cost: expect.stringContaining("leak") });
    expect([await cluster.get(target), await cluster.get(parts.instance)]).toEqual([undefined, undefined]);
  });

  test("a lost binding: the role is lent, the operator finishes, and the role is taken away", async () => {
    const { target, parts } = await broken("bindingSwept");
    const idle = await fix(target, [...FORCE, "--timeout", "1s"]);
    expect(idle).toMatchObject({
      exit: 2,
      outcome: "TimedOut",
      done: ["LendRole"],
      targets: [{ causes: [{ code: "RightsMissing" }] }],
    });
    expect([await loanTo(parts.account), await finalizersOf(parts.instance)]).toEqual([undefined, [parts.finalizer]]);

    const running = await start(target, FORCE);
    const loan = await until(running, () => loanTo(parts.account));
    expect(loan.roleRef.name).toBe(parts.role.metadata.name);
    await releaseAs(parts);
    expect(await ended(running)).toMatchObject({ exit: 0, done: ["LendRole"] });
    expect(await loanTo(parts.account)).toBeUndefined();
  });

  test("a loan ends on an interrupt, and after a kill the next run ends it", async () => {
    const { target, parts } = await broken("bindingSwept");
    for (const signal of ["SIGINT", "SIGKILL"]) {
      const running = await start(target, FORCE);
      await until(running, () => loanTo(parts.account));
      await running.kill(signal);
      expect(Boolean(await loanTo(parts.account))).toBe(signal === "SIGKILL");
    }
    expect(await fix(target, ["--apply"])).toMatchObject({ done: ["EndLoan"], todo: ["LendRole"] });
    expect(await loanTo(parts.account)).toBeUndefined();
  });

  test("a forced namespace is made again, and deleted properly by a later run", async () => {
    const { namespace } = kit(cluster);
    const place = await namespace("ghosts");
    const { name } = place.metadata;
    const [target, secret] = await cluster.apply(
      [
        object("v1", "ConfigMap", { name: "left", finalizers: ["example.com/hold"] }),
        object("v1", "Secret", { name: "key" }),
      ],
      name,
    );
    const body = object("v1", "Namespace", { name });
    await cluster.client.request("PUT", `/api/v1/namespaces/${name}/finalize`, { body });
    for (const one of [target, place]) await cluster.remove(one);
    await cluster.kubectl(["delete", "namespace", name]);

    const gentle = await fix(target, ["--apply"]);
    expect(gentle).toMatchObject({
      exit: 2,
      done: ["RecreateNamespace"],
      todo: ["RemoveFinalizer", "DeleteNamespace"],
    });
    expect(gentle.steps[2].cost).toContain("Secret key");
    expect(await cluster.get(secret)).toBeDefined();
    expect(await fix(target, FORCE)).toMatchObject({ exit: 0, done: ["RemoveFinalizer", "DeleteNamespace"] });
    expect([await cluster.get(secret), await cluster.get({ apiVersion: "v1", kind: "Namespace", name })]).toEqual([
      undefined,
      undefined,
    ]);
  });

  test("--force does not cover a cause that the repair uncovers", async () => {
    const { target } = await broken("namespaceForced");
    const report = await fix(target, FORCE);
    expect(report).toMatchObject({ exit: 2, outcome: "NeedsForce", todo: ["RemoveFinalizer"] });
    expect(report.done).toEqual(["RecreateNamespace", "DeleteNamespace"]);
    expect(await finalizersOf(target)).toEqual(["example.com/hold"]);
  });

  test("a dead webhook goes only by force", async () => {
    const { target, parts } = await broken("webhookDead");
    expect(await fix(target, ["--apply"])).toMatchObject({ exit: 2, done: [] });
    expect(await cluster.get(parts.webhook)).toBeDefined();
    expect(await fix(target, FORCE)).toMatchObject({ exit: 0, done: ["RemoveWebhook"] });
    expect(await cluster.get(parts.content)).toBeUndefined();
  });

  test("a CRD's instances are released, and its own finalizer is left to the server", async () => {
    const { target, parts } = await broken("operatorUninstalledWithCrd");
    const report = await fix(target, FORCE);
    expect(report).toMatchObject({ exit: 0, steps: [{ objects: [{ uid: parts.instance.metadata.uid }] }] });
  });

  test("a controller that was scaled down is started, and does the cleanup itself", async () => {
    const { target, parts } = await broken("operatorScaledDown");
    const running = await start(target, ["--apply", "--yes"]);
    await until(running, async () => (await cluster.get(parts.deployment)).spec.replicas === 1);
    await releaseAs(parts);
    expect(await ended(running)).toMatchObject({ exit: 0, done: ["StartController"] });
  });

  test("a controller that is woken and finishes is not skipped, even with --force", async () => {
    const { target, parts } = await broken("cleanupFailing");
    const proxy = await cluster.proxy();
    const finish = () => kit(cluster).patch(parts.instance, { metadata: { finalizers: null } });
    proxy.after(({ method, body }) => method === "PATCH" && body.includes("lastrites.dev/woken"), finish);
    const report = await fix(target, FORCE, { kubeconfig: proxy.kubeconfig });
    expect(report).toMatchObject({ exit: 0, done: ["WakeController"] });
    expect(report.stderr).toContain("2. Remove the finalizer");
  });

  test.each([
    ["ownerCycle", "BreakCycle"],
    ["unservedOwnerVersion", "MendReference"],
  ])("%s is repaired without force", async (name, action) => {
    const { target } = await broken(name);
    const report = await fix(target, ["--apply"]);
    expect([report.exit, report.done[0], await cluster.get(target)]).toEqual([0, action, undefined]);
  });

  test("a finished pod goes without force, and its Job and the data stay", async () => {
    const { target, parts } = await broken("claimHeldByFinishedPod");
    expect(await fix(target, ["--apply"])).toMatchObject({ exit: 0, done: ["RetainVolume", "DeleteFinishedPod"] });
    expect([await cluster.get(target), await cluster.get(parts.job), await cluster.get(parts.volume)]).toMatchObject([
      undefined,
      { kind: "Job" },
      { spec: { persistentVolumeReclaimPolicy: "Retain" } },
    ]);
  });

  test("a cluster-scoped leftover is deleted only by force", async () => {
    const { target } = await broken("clusterScopedDependent");
    expect(await fix(target, ["--apply"])).toMatchObject({ exit: 2, todo: ["DeleteDependent"] });
    expect(await fix(target, FORCE)).toMatchObject({ exit: 0, done: ["DeleteDependent"] });
  });

  test.each([
    ["nodeLost", "NodeLost", ["pod"]],
    ["policyDenies", "PolicyDenies", ["dependent", "binding"]],
    ["operatorCrashing", "ControllerUnhealthy", ["instance"]],
  ])("%s: it stops, even with --force", async (name, cause, kept) => {
    const { target, parts } = await broken(name);
    const report = await fix(target, FORCE);
    expect(report).toMatchObject({ exit: 2, outcome: "Held", steps: [], stops: [{ cause }] });
    for (const part of kept) expect(await cluster.get(parts[part])).toBeDefined();
  });

  test("a CRD that nobody has deleted is left alone", async () => {
    const { definition, instance } = await kit(cluster).operated("Vault");
    expect(await fix(definition, FORCE)).toMatchObject({ exit: 0, outcome: "NotStuck", steps: [] });
    expect(await versionOf(instance)).toBe(instance.metadata.resourceVersion);
  });

  test("a claim with a stale owner: the volume is retained first, and only force rebinds it", async () => {
    const { namespace, storage, patch, setStatus, marked, podIn } = kit(cluster);
    const place = await namespace("restored");
    const { name } = place.metadata;
    const { node, volume, claim, podSpec } = await storage(place);
    const labels = { app: "books" };
    const spec = { replicas: 1, selector: { matchLabels: labels }, template: { metadata: { labels }, spec: podSpec } };
    const owner = await cluster.apply(object("apps/v1", "Deployment", { name: "books", namespace: name }, { spec }));
    const pod = await podIn(name);
    await patch(claim, { metadata: { ownerReferences: [ownerReference(owner, { uid: crypto.randomUUID() })] } });
    await marked(claim);

    expect(await fix(claim, FORCE)).toMatchObject({
      exit: 2,
      done: ["RetainVolume"],
      stops: [{ cause: "UnintendedDeletion" }],
    });
    expect((await cluster.get(volume)).spec.persistentVolumeReclaimPolicy).toBe("Retain");
    await setStatus(node, { conditions: [{ type: "Ready", status: "True" }] });
    expect(await fix(claim, ["--apply"])).toMatchObject({ exit: 2, done: [], todo: ["RebindClaim"] });
    expect((await cluster.get(pod)).metadata.deletionTimestamp).toBeUndefined();

    const running = await start(claim, FORCE);
    await until(running, async () => (await cluster.get(pod)).metadata.deletionTimestamp);
    // As the kubelet would.
    await cluster.kubectl(["delete", ...argumentsOf(pod), "--force"]);
    expect(await ended(running)).toMatchObject({ exit: 0, done: ["RebindClaim"] });
    const reborn = { apiVersion: "v1", kind: claim.kind, namespace: name, name: "data" };
    await waitFor(async () => (await cluster.get(reborn)).status.phase === "Bound");
    expect(await cluster.get(reborn)).toMatchObject({
      metadata: { ownerReferences: [{ uid: owner.metadata.uid }] },
      spec: { volumeName: name },
    });
    expect((await cluster.get(owner)).spec.replicas).toBe(1);
  });

  test("a namespace that nothing sweeps is swept, not stranded", async () => {
    const { target, parts } = await broken("namespaceNotSwept");
    expect(await fix(target, FORCE)).toMatchObject({ exit: 0, done: ["ResumeSweep"] });
    expect(await cluster.get(parts.content)).toBeUndefined();
  });

  test.each(["selfOwned", "foreignSpecFinalizer", "clusterScopedDependent"])(
    "%s: the printed commands do the same",
    async (name) => {
      const { target } = await broken(name);
      expect(await pasted(target)).toMatchObject({ code: 0 });
      await cluster.gone(target);
    },
  );

  test("printed commands work in order, and a hostile name stays a name", async () => {
    const name = 'it\'s; $(exit 7) `exit 8` "x"';
    const target = await cluster.client.create(object(RBAC, "ClusterRole", { name, finalizers: ["a.io/x", "b.io/y"] }));
    await cluster.remove(target);
    expect(await pasted(target)).toMatchObject({ code: 0, stderr: "" });
    expect(await cluster.get(target)).toBeUndefined();
  });
});

describe.concurrent("the laws", () => {
  test("without --apply nothing is written, and then one finalizer goes, guarded by uid and version", async () => {
    const guard = "ceph.rook.io/disaster-protection";
    const target = await heldBy([guard, "example.com/hold"]);
    const proxy = await cluster.proxy();
    const writes = () =>
      proxy.requests(
        (request) =>
          request.method !== "GET" && !/accessreviews|dryRun/.test(request.path) && !request.query.get("dryRun"),
      );
    const { kubeconfig } = proxy;
    expect(await fix(target, ["--force"], { kubeconfig })).toMatchObject({ exit: 2, outcome: "Planned" });
    expect(writes()).toEqual([]);

    const version = await versionOf(target);
    expect(await fix(target, FORCE, { kubeconfig })).toMatchObject({ exit: 2, outcome: "Held" });
    expect(await finalizersOf(target)).toEqual([guard]);
    expect(writes().map(({ body }) => JSON.parse(body))).toEqual([
      [
        { op: "test", path: "/metadata/resourceVersion", value: version },
        { op: "test", path: "/metadata/uid", value: target.metadata.uid },
        { op: "test", path: "/metadata/finalizers/1", value: "example.com/hold" },
        { op: "remove", path: "/metadata/finalizers/1" },
      ],
    ]);
  });

  test("a namesake that appears just before the write is not touched", async () => {
    const target = await heldBy(["example.com/hold"]);
    const proxy = await cluster.proxy();
    let namesake;
    async function replace() {
      await kit(cluster).patch(target, { metadata: { finalizers: null } });
      const { name, namespace, finalizers } = target.metadata;
      namesake = await cluster.apply(object("v1", "ConfigMap", { name, namespace, finalizers }));
      await cluster.remove(namesake);
    }
    proxy.before((request) => request.method === "PATCH" && !request.query.get("dryRun"), replace, { times: 1 });
    expect(await fix(target, FORCE, { kubeconfig: proxy.kubeconfig })).toMatchObject({ done: [] });
    expect(await finalizersOf(namesake)).toEqual(["example.com/hold"]);
  });

  test("it stops if the controller comes back after the plan was shown", async () => {
    const { instance, deployment, pod, finalizer } = await kit(cluster).operated("Kiln");
    for (const one of [deployment, instance]) await cluster.remove(one);
    await cluster.gone(pod);
    const proxy = await cluster.proxy();
    const { name, namespace } = deployment.metadata;
    const back = object("apps/v1", "Deployment", { name, namespace }, { spec: deployment.spec });
    proxy.before({ resource: "selfsubjectaccessreviews" }, () => cluster.apply(back), { times: 1 });
    expect(await fix(instance, FORCE, { kubeconfig: proxy.kubeconfig })).toMatchObject({ exit: 2, outcome: "Changed" });
    expect(await finalizersOf(instance)).toEqual([finalizer]);
  });

  test("if a volume does not stay retained, its claim is not let go", async () => {
    const { target, parts } = await broken("claimHeldByFinishedPod");
    const proxy = await cluster.proxy();
    const revert = () => kit(cluster).patch(parts.volume, { spec: { persistentVolumeReclaimPolicy: "Delete" } });
    proxy.after({ method: "PATCH", resource: "persistentvolumes" }, revert);
    expect(await fix(target, FORCE, { kubeconfig: proxy.kubeconfig })).toMatchObject({ exit: 2, outcome: "Changed" });
    expect(await cluster.get(parts.pod)).toBeDefined();
  });

  test("it stops if data that was safe when the plan was shown would now be destroyed", async () => {
    const { namespace, storage, patch } = kit(cluster);
    const { claim, volume } = await storage(await namespace("fragile"));
    const setPolicy = (persistentVolumeReclaimPolicy) => patch(volume, { spec: { persistentVolumeReclaimPolicy } });
    await Promise.all([setPolicy("Retain"), patch(claim, { metadata: { finalizers: ["example.com/hold"] } })]);
    await cluster.remove(claim);
    const proxy = await cluster.proxy();
    proxy.before({ resource: "selfsubjectaccessreviews" }, () => setPolicy("Delete"), { times: 1 });
    expect(await fix(claim, FORCE, { kubeconfig: proxy.kubeconfig })).toMatchObject({ exit: 2, outcome: "Changed" });
    expect(await finalizersOf(claim)).toContain("example.com/hold");
  });

  test("a right that a later step lacks stops the first", async () => {
    const { target, parts } = await broken("namespaceForced");
    const name = cluster.unique("half");
    const rules = [
      { apiGroups: ["*"], resources: ["*"], verbs: ["get", "list"] },
      { apiGroups: [""], resources: ["namespaces"], verbs: ["create"] },
    ];
    const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name };
    await cluster.apply([
      object(RBAC, "ClusterRole", { name }, { rules }),
      object(RBAC, "ClusterRoleBinding", { name }, { roleRef, subjects: [{ kind: "User", name }] }),
    ]);
    const kubeconfig = cluster.kubeconfigFor({ certificate: cluster.certificateFor(name) });
    const report = await fix(target, FORCE, { kubeconfig });
    expect(report).toMatchObject({ exit: 1, error: { code: "Forbidden" }, done: [] });
    expect(report.stderr).toContain("you may not delete namespaces");
    expect(await cluster.kubectl(["get", "ns", parts.namespace.metadata.name, "--ignore-not-found"])).toBe("");
  });

  test("the journal is private, is on disk before the change, and has no Secret's values", async () => {
    const annotations = { "kubectl.kubernetes.io/last-applied-configuration": "hunter2" };
    const target = await heldBy(
      ["example.com/hold"],
      "Secret",
      { stringData: { password: "hunter2" } },
      { annotations },
    );
    const env = home();
    const folder = `${env.XDG_STATE_HOME}/lastrites`;
    const proxy = await cluster.proxy();
    let early;
    const peek = async () => (early = (await spawnProgram("sh", ["-c", 'cat "$0"/*', folder]).exited).stdout);
    proxy.before((request) => request.method === "PATCH" && !request.query.get("dryRun"), peek);
    const { journal } = await fix(target, FORCE, { env, kubeconfig: proxy.kubeconfig });

    expect([statSync(folder).mode & 0o777, statSync(journal).mode & 0o777]).toEqual([0o700, 0o600]);
    expect(readFileSync(journal, "utf8")).toBe(early);
    expect(early).not.toMatch(new RegExp(`hunter2|${btoa("hunter2")}`));
    const { name, namespace, uid, finalizers } = target.metadata;
    // Version 1 of the format.
    expect(early.trimEnd().split("\n").map(JSON.parse)).toEqual([
      { format: "lastrites-journal", version: 1, server: proxy.server },
      {
        time: expect.stringMatching(/^\d{4}-.*Z$/),
        action: "RemoveFinalizer",
        object: { apiVersion: "v1", kind: "Secret", namespace, name, uid },
        command: expect.stringMatching(/^kubectl patch secret\/it /),
        before: { apiVersion: "v1", kind: "Secret", metadata: expect.objectContaining({ uid, finalizers }) },
      },
    ]);
  });

  test("with nowhere to keep a journal, nothing is changed", async () => {
    const target = await heldBy(["example.com/hold"]);
    const env = { XDG_STATE_HOME: scratch().write(cluster.unique("file"), "") };
    expect(await fix(target, FORCE, { env })).toMatchObject({ exit: 1, error: { code: "JournalFailed" } });
    expect(await finalizersOf(target)).toEqual(["example.com/hold"]);
  });
});

// These leave part of the API unreadable for everyone.
describe("dead servers", () => {
  test.concurrent("an instance that cannot be converted is deleted in its stored version", async () => {
    const { target, parts } = await broken("conversionDead");
    const report = await fix(target, ["--apply"]);
    expect(report.done[0]).toBe("DeleteInStoredVersion");
    expect((await cluster.get(parts.definition)).spec.conversion.strategy).toBe("Webhook");
    await cluster.gone(target);
  });

  test.concurrent("a dead APIService goes only by force, and not by the command for another cause", async () => {
    const { target, parts, trigger } = await CASES.apiDead(cluster);
    const metadata = { name: "held", namespace: target.metadata.name, finalizers: ["example.com/hold"] };
    const content = await cluster.apply(object("v1", "ConfigMap", metadata));
    await trigger();
    await kit(cluster).marked(content);
    const { stdout } = await cluster.runCli(["why", ...argumentsOf(target)]);
    const offers = stdout.match(/(?<=lastrites )fix .*/g);
    expect(offers).toContainEqual(expect.stringContaining("--cause APIUnavailable"));
    const cheap = offers.find((offer) => offer.includes("--cause Controller"));
    await cluster.runCli([...cheap.split(" "), "--timeout=1s"], { env: home() });
    expect(await cluster.get(content)).toBeUndefined();

    expect(await fix(target, ["--apply"])).toMatchObject({
      exit: 2,
      done: [],
      steps: [{ action: "RemoveAPIService" }, { action: "WakeNamespace" }],
    });
    expect(await cluster.get(parts.service)).toBeDefined();
    expect(await fix(target, FORCE)).toMatchObject({ outcome: "Repaired" });
  });
});
