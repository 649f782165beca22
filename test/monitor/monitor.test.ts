// One monitor's life, in order. No kubelet runs here, so its Pod's command is run by the test, with its account's token.
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { takeSnapshot } from "../../src/kube/snapshot/take.ts";
import { resourceName } from "../../src/model/kinds.ts";
import type { Snapshot } from "../../src/model/snapshot.ts";
import { DELETION_RULE } from "../../src/model/rules/spec.ts";
import { ClusterCache } from "../../src/monitor/cluster-cache.ts";
import { ServedKinds } from "../../src/monitor/served.ts";
import { CHART, documents, helm, output } from "../install/support.ts";
import { kit, object, RBAC } from "../support/cases-kit.ts";
import { CASES } from "../support/cases.ts";
import { cliPath, spawnProgram, useCluster, waitFor } from "../support/index.ts";
import { endpointsOf, testRules } from "./support.ts";

const cluster = useCluster();
const HOME = "watchers";
const ACCOUNT = `system:serviceaccount:${HOME}:lastrites-monitor`;
const FINALIZER = "example.com/hold";
const PASSWORD = "correct-horse-battery";

let monitor: Awaited<ReturnType<typeof endpointsOf>>;

const samples = async (metric) => (await monitor.scrape()).filter((one) => one.metric === `lastrites_${metric}`);
const gauge = async (metric) => (await samples(metric))[0]?.value;
const gaps = async () => (await samples("resource_gap")).map(({ labels }) => `${labels.resource} ${labels.reason}`);
const seriesOf = async ({ kind, metadata: { namespace = "", name } }) =>
  (await samples("stuck_seconds")).filter(
    ({ labels }) => labels.kind === kind && labels.namespace === namespace && labels.name === name,
  );
const causesOf = async (target) => (await seriesOf(target)).map(({ labels }) => `${labels.code}: ${labels.culprit}`);
const release = (target) => kit(cluster).patch(target, { metadata: { finalizers: null } });
const requests = async () => (await cluster.auditLog()).filter(({ user }) => user.username === ACCOUNT);
const isAllowed = (right) => waitFor(() => cluster.kubectl(`auth can-i ${right} -A --as=${ACCOUNT}`.split(" ")));

async function hang(apiVersion, kind, metadata, rest = {}) {
  const made = await cluster.apply(object(apiVersion, kind, { ...metadata, finalizers: [FINALIZER] }, rest));
  await cluster.remove(made);
  return made;
}

/** Installs or upgrades the chart, and runs the command of the monitor's Pod. */
async function deploy(values: string) {
  const set = `--set=operator.enabled=false,monitor.enabled=true${values}`;
  await output(helm(cluster, "upgrade", "--install", "--disable-openapi-validation", "watch", CHART, "-n", HOME, set));
  const { spec } = await cluster.get({
    apiVersion: "apps/v1",
    kind: "Deployment",
    namespace: HOME,
    name: "lastrites-monitor",
  });
  const { serviceAccountName, containers } = spec.template.spec;
  const token = (await cluster.kubectl(["-n", HOME, "create", "token", serviceAccountName])).trim();
  const args = containers[0].args.map((word) => word.replace(/=:8080$/, "=127.0.0.1:0"));
  return async () => endpointsOf(await cluster.spawnCli(args, { kubeconfig: cluster.kubeconfigFor({ token }) }));
}

/** Runs a cache in this process: of every kind, or of the resources in `only`. `snapshot` updates it first. */
async function withCache(
  only: string[] | undefined,
  kubeconfig: string,
  use: (snapshot: () => Snapshot) => Promise<void>,
) {
  const [client, served, stop] = [await cluster.connect(kubeconfig), new ServedKinds(), new AbortController()];
  const { resources } = await client.discovery.catalog();
  const skip = resources.map(resourceName).filter((name) => only && !only.includes(name));
  const cache = new ClusterCache(client, served, { profiles: [], skip });
  void served.poll(client, stop.signal);
  try {
    await use(() => (cache.update(), cache.snapshot()));
  } finally {
    stop.abort();
    cache.stop();
  }
}

beforeAll(async () => {
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  await cluster.apply(object("v1", "Namespace", { name: HOME, labels }));
  const start = await deploy("");
  await isAllowed("watch pods");
  monitor = await start();
  await waitFor(async () => (await gauge("monitor_ready")) === 1 && (await gauge("unread_resources")) === 0);
});

test("a restricted namespace admits the Pod, and the chart's role reads all of a calm cluster", async () => {
  await kit(cluster).podIn(HOME);
  await expect.poll(() => gauge("stuck_deletions")).toBe(0);
  expect([(await monitor.get("/readyz")).status, (await monitor.get("/healthz")).status]).toEqual([200, 200]);
});

describe.concurrent("a stuck deletion", () => {
  test("of a namespace has one series, whatever it holds, which goes with the hang", async ({ expect }) => {
    const target = await kit(cluster).namespace("shop");
    const namespace = target.metadata.name;
    const held = await cluster.apply(
      ["a", "b", "c"].map((name) => object("v1", "ConfigMap", { namespace, name, finalizers: [FINALIZER] })),
    );
    await cluster.remove(target);
    await expect.poll(() => causesOf(target)).toEqual([`ControllerUnknown: ConfigMap ${namespace}/a`]);
    expect((await samples("stuck_seconds")).filter(({ labels }) => labels.namespace === namespace)).toEqual([]);
    const asked = Date.now();
    const [{ value }] = await seriesOf(target);
    const deleted = Date.parse((await cluster.get(target)).metadata.deletionTimestamp);
    expect(value).toBeGreaterThanOrEqual(Math.floor((asked - deleted) / 1000));
    expect(value).toBeLessThanOrEqual((Date.now() - deleted) / 1000);
    await Promise.all(held.map(release));
    await expect.poll(() => causesOf(target)).toEqual([]);
    await cluster.gone(target);
  });

  test("of a new kind changes its cause when the controller is scaled to zero, and goes with the CRD", async ({
    expect,
  }) => {
    const { operated, patch, setStatus } = kit(cluster);
    const { instance, deployment, definition, group } = await operated("Forge");
    // The status of a custom resource is read only once an object of its kind has a finalizer.
    const conditions = [
      { type: "Synced", status: "False", reason: "ReconcileError", message: "cannot delete: denied" },
    ];
    await setStatus(instance, { conditions });
    await cluster.remove(instance);
    await expect.poll(() => causesOf(instance)).toEqual([expect.stringMatching(/^CleanupFailing/)]);
    await patch(deployment, { spec: { replicas: 0 } });
    const { namespace, name } = deployment.metadata;
    await expect.poll(() => causesOf(instance)).toEqual([`ControllerScaledDown: Deployment ${namespace}/${name}`]);
    await release(instance);
    await cluster.remove(definition);
    await cluster.gone(definition);
    await expect.poll(() => causesOf(instance)).toEqual([]);
    await expect.poll(async () => (await gaps()).filter((gap) => gap.includes(group))).toEqual([]);
  });

  test("has an alert whose command works, for namespaced, cluster-scoped and custom kinds", async ({ expect }) => {
    const namespace = await cluster.namespace();
    // A custom kind with the name of a built-in kind, and a name that a shell would split and expand.
    const { apiVersion } = await cluster.defineCrd({ kind: "Service" });
    const group = apiVersion.split("/")[0];
    const cases = [
      [
        await hang("v1", "Secret", { namespace, name: "key" }, { stringData: { PASSWORD } }),
        `'Secret/key' -n ${namespace}`,
      ],
      [
        await hang(RBAC, "ClusterRole", { name: "it's $HOME" }),
        `'ClusterRole.rbac.authorization.k8s.io/it'\\''s $HOME'`,
      ],
      [await hang(apiVersion, "Service", { namespace, name: "web" }), `'Service.${group}/web' -n ${namespace}`],
    ];
    const found = await Promise.all(cases.map(([target]) => waitFor(async () => (await seriesOf(target))[0])));
    const exp_alerts = found.map(({ labels }, index) => ({
      exp_labels: { ...Object.fromEntries(Object.entries(labels).filter(([, value]) => value)), severity: "warning" },
      exp_annotations: {
        summary: `${labels.kind} ${labels.name} was deleted 16m 0s ago, and is stuck: ${labels.code}, at ${labels.culprit}`,
        description: `To see why: kubectl lastrites why ${cases[index]![1]}`,
      },
    }));
    await testRules(
      join(CHART, "monitor-alerts.yaml"),
      Object.fromEntries(found.map(({ series }) => [series, "0+60x20"])),
      [{ eval_time: "16m", alertname: "LastritesDeletionStuck", exp_alerts }],
    );
    for (const [target, words] of cases) {
      const script = ["-c", `"$0" "$1" why ${words} -o json`, process.execPath, await cliPath()];
      const { code, stdout } = await spawnProgram("sh", script, { kubeconfig: cluster.kubeconfig }).exited;
      expect([code, JSON.parse(stdout).targets[0].object.uid]).toEqual([2, target.metadata.uid]);
      await release(target);
    }
  });
});

test("the cache has the objects that a snapshot has, also after a rule and a profile ask for more fields", async () => {
  const [namespace, Kiln] = await Promise.all([cluster.namespace(), cluster.defineCrd({ kind: "Kiln" })]);
  const annotations = { "kubectl.kubernetes.io/last-applied-configuration": PASSWORD };
  const secret = (name) =>
    object("v1", "Secret", { namespace, name, annotations }, { type: "example.com/key", stringData: { PASSWORD } });
  await cluster.apply([
    secret("listed"),
    object("v1", "ConfigMap", { namespace, name: "plan" }, { data: { kiln: "big", other: "x" } }),
    object(Kiln.apiVersion, "Kiln", { namespace, name: "big", finalizers: [FINALIZER] }, { spec: { fuel: "gas" } }),
  ]);
  const inside = ({ objects }) =>
    objects
      .filter((one) => one.metadata.namespace === namespace)
      .sort((a, b) => a.metadata.uid.localeCompare(b.metadata.uid));
  async function catchesUp(snapshot) {
    await waitFor(() =>
      cluster.kubectl(["-n", namespace, "get", "serviceaccount/default", "configmap/kube-root-ca.crt"]),
    );
    const expected = inside(await takeSnapshot(cluster.client));
    await expect.poll(() => inside(snapshot())).toEqual(expected);
    return JSON.stringify(expected);
  }
  await withCache(undefined, cluster.kubeconfig, async (snapshot) => {
    expect(await catchesUp(snapshot)).not.toMatch(/"kiln":"big"|"fuel"/);
    const profile = {
      finalizer: FINALIZER,
      destroys: [{ what: "the pots", when: { fields: { ".spec.fuel": "gas" } } }],
    };
    const definition = `crd/kilns.${Kiln.apiVersion.split("/")[0]}`;
    await cluster.kubectl(["annotate", definition, `lastrites.dev/profile=${JSON.stringify(profile)}`]);
    const dependents = [{ apiVersion: "v1", kind: "ConfigMap", match: { fields: { ".data.kiln": "$(name)" } } }];
    await cluster.apply([
      { ...DELETION_RULE, metadata: { name: "planned" }, spec: { target: Kiln, dependents } },
      secret("watched"),
      secret("watched-next"),
    ]);
    const kept = await catchesUp(snapshot);
    for (const field of ['"kiln":"big"', '"fuel":"gas"', '"type":"example.com/key"']) expect(kept).toContain(field);
    expect(JSON.stringify(snapshot())).not.toMatch(new RegExp(`${PASSWORD}|${btoa(PASSWORD)}`));
  });
});

test("after a watch has expired, the cache drops what was deleted meanwhile", async () => {
  const proxy = await cluster.proxy();
  const made = await cluster.apply(object("v1", "ConfigMap", { namespace: HOME, name: "missed" }));
  await withCache(["configmaps"], proxy.kubeconfig, async (snapshot) => {
    const isCached = () => snapshot().objects.some(({ metadata }) => metadata.uid === made.metadata.uid);
    const expired = proxy.fail({ verb: "watch" }, { status: 410 });
    await expect.poll(isCached).toBe(true);
    await cluster.remove(made);
    await expect.poll(isCached).toBe(false);
    expired.remove();
    await expect.poll(() => snapshot().unread.map(({ resource }) => resource)).not.toContain("configmaps");
  });
});

test("an API that is down, and a kind whose conversion is, count as unread, and explain what they hold", async () => {
  const [api, conversion] = await Promise.all([CASES.apiDead(cluster), CASES.conversionDead(cluster)]);
  const { instance, definition } = conversion.parts;
  await kit(cluster).patch(instance, { metadata: { finalizers: [FINALIZER] } });
  await cluster.remove(instance);
  await cluster.remove(api.target);
  await expect.poll(() => causesOf(api.target)).toEqual([`APIUnavailable: APIService ${api.culprit.name}`]);
  const [stored] = definition.spec.versions;
  const webhook = { conversionReviewVersions: ["v1"], clientConfig: { service: { namespace: HOME, name: "gone" } } };
  const versions = [stored, { ...stored, name: "v2", storage: false }];
  await kit(cluster).patch(definition, { spec: { versions, conversion: { strategy: "Webhook", webhook } } });
  await expect
    .poll(() => causesOf(instance))
    .toEqual([`ConversionUnavailable: CustomResourceDefinition ${definition.metadata.name}`]);
  await expect.poll(() => gauge("unread_resources")).toBe(2);
  // A cache that starts now has never seen the kind, and reads it in the version that it is stored in.
  await withCache(
    ["customresourcedefinitions.apiextensions.k8s.io", definition.metadata.name],
    cluster.kubeconfig,
    (snapshot) =>
      expect.poll(() => snapshot().objects.find(({ kind }) => kind === "Lathe")?.apiVersion).toBe(instance.apiVersion),
  );

  await cluster.remove(api.parts.service);
  await kit(cluster).patch(definition, { spec: { conversion: { strategy: "None", webhook: null } } });
  await waitFor(() => release(instance));
  // Any change has the namespace controller try again, without the wait that follows a failure.
  await kit(cluster)
    .patch(api.target, { metadata: { labels: { retry: "now" } } })
    .catch(() => {});
  await expect.poll(gaps).toEqual([]);
  await expect.poll(async () => [...(await causesOf(instance)), ...(await causesOf(api.target))]).toEqual([]);
  await cluster.gone(api.target, 120_000);
});

test("a kind that needs no more fields has been listed once", async () => {
  const lists = (await requests()).filter(
    ({ verb, objectRef, responseStatus }) =>
      verb === "list" && objectRef?.resource === "pods" && responseStatus?.code === 200,
  );
  expect(lists).toHaveLength(1);
});

let oldest;

test("while the API server is down its findings stand and it is not ready, and then it catches up", async () => {
  oldest = await hang("v1", "ConfigMap", { namespace: HOME, name: "before" });
  const passing = await hang("v1", "ConfigMap", { namespace: HOME, name: "passing" });
  await waitFor(async () => (await causesOf(oldest))[0] && (await causesOf(passing))[0]);
  await cluster.restartApiServer(async () => {
    await expect.poll(() => gauge("monitor_ready")).toBe(0);
    await expect.poll(() => gauge("unread_resources")).toBeGreaterThan(40);
    expect([(await monitor.get("/readyz")).status, (await monitor.get("/healthz")).status]).toEqual([503, 200]);
    expect(await causesOf(oldest)).toEqual([`ControllerUnknown: ConfigMap ${HOME}/before`]);
  });
  await waitFor(() => release(passing));
  const later = await hang("v1", "ConfigMap", { namespace: HOME, name: "later" });
  await expect.poll(() => causesOf(later)).toHaveLength(1);
  expect(await causesOf(passing)).toEqual([]);
  await expect.poll(gaps).toEqual([]);
  await expect.poll(() => gauge("monitor_ready")).toBe(1);
});

test("all that time it has only listed and watched, and shown no Secret's value", async () => {
  const served = await (await monitor.get("/metrics")).text();
  const { code, stderr } = await monitor.running.kill();
  expect(code).toBe(0);
  expect(stderr).toContain(`"command":"kubectl lastrites why ConfigMap/before -n ${HOME}"`);
  expect(served + stderr).not.toMatch(new RegExp(`${PASSWORD}|${btoa(PASSWORD)}`));
  const verbs = (await requests()).map(({ verb, objectRef }) => (objectRef ? verb : `${verb} a path`));
  expect(new Set(verbs)).toEqual(new Set(["list", "watch", "get a path"]));
});

test("with a role that leaves Secrets out, Events and a cap, it says what it does not see or show", async () => {
  const groups = (await cluster.kubectl(["get", "crds", "-o", "jsonpath={.items[*].spec.group}"])).split(" ");
  const [hidden, ...granted] = [...new Set(groups)].filter((group) => group !== "lastrites.dev");
  const settings = ["readSecrets=false", `apiGroups={${granted.join()}}`, "events=true", "maxSeries=1"];
  const start = await deploy(settings.map((one) => `,monitor.${one}`).join(""));
  await isAllowed("create events");
  await expect(cluster.kubectl(["auth", "can-i", "list", "secrets", "-A", `--as=${ACCOUNT}`])).rejects.toThrow();
  monitor = await start();
  await expect.poll(gaps).toEqual([expect.stringContaining(`.${hidden} Forbidden`), "secrets Skipped"]);
  await expect.poll(() => gauge("unread_resources")).toBe(1);
  await expect.poll(() => causesOf(oldest)).toHaveLength(1);
  const [shown, dropped, total] = await monitor
    .scrape()
    .then((all) =>
      ["seconds", "series_dropped", "deletions"].map((name) =>
        all.filter(({ metric }) => metric === `lastrites_stuck_${name}`),
      ),
    );
  expect([shown!.length, dropped![0]!.value, total![0]!.value]).toEqual([1, 1, 2]);
  const events = [
    "-n",
    HOME,
    "get",
    "events",
    "--field-selector=reason=DeletionStuck",
    "-o",
    "jsonpath={.items[*].message}",
  ];
  await expect
    .poll(() => cluster.kubectl(events))
    .toMatch(/^ControllerUnknown, .* \(likely\)\. .* why ConfigMap\/before -n watchers$/);

  const [, role] = documents(await output(cluster.runCli(["rbac", "--monitor", "--no-secrets"])));
  const [core, others] = (await cluster.get({ ...role, name: role.metadata.name })).rules;
  expect(role.rules[0]).toEqual(core);
  expect([...others.apiGroups, hidden]).toEqual(expect.arrayContaining(role.rules[1].apiGroups));
  expect(role.rules[1].apiGroups).toContain(hidden);
  await monitor.running.kill();
});

test("with no rights it is not ready, and does not say that nothing is stuck", async () => {
  const kubeconfig = cluster.kubeconfigFor({ token: cluster.tokens.limited });
  monitor = await endpointsOf(await cluster.spawnCli(["monitor", "--metrics-address=127.0.0.1:0"], { kubeconfig }));
  await expect.poll(async () => (await monitor.get("/readyz")).text()).toContain("cannot watch any kind");
  expect([await gauge("monitor_ready"), await gauge("stuck_deletions")]).toEqual([0, undefined]);
  expect(await gaps()).toContain("pods Forbidden");
  await monitor.running.kill();
});

test("uninstall removes the monitor, and does not take it for the operator", async () => {
  const said = await output(cluster.runCli(["uninstall", "--yes"]));
  expect(said).toContain(`Deployment ${HOME}/lastrites-monitor`);
  expect(said).toContain("helm uninstall watch");
  expect(said).not.toContain("stop the operator");
  const kinds = "deployments,serviceaccounts,clusterroles,clusterrolebindings";
  expect(await cluster.kubectl(["get", kinds, "-A", "-l", "app.kubernetes.io/name=lastrites", "-o", "name"])).toBe("");
});
