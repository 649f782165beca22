// `--release` and `--after` through the command line, with the real Helm.
import { readFileSync } from "node:fs";
import { describe, test } from "vitest";
import crd from "../../examples/monitoring-agent/crd.yaml";
import rbac from "../../examples/monitoring-agent/rbac.yaml";
import { Kubelet } from "../../src/cli/demo/kubelet.ts";
import { monitoringIn, RUN_OPERATOR } from "../../src/cli/demo/monitoring.ts";
import { CONTAINERS, kit, object, RBAC } from "../support/cases-kit.ts";
import { asYaml, definition, helm, helmHome, writeChart } from "../support/helm.ts";
import { cliPath, scratch, useCluster, waitFor } from "../support/index.ts";

const cluster = useCluster();
const { patch, marked, operated, storage, namespace: place } = kit(cluster);
const SECRET_VALUE = "hunter2-hunter2";
const KEEP = { annotations: { "helm.sh/resource-policy": "keep" } };
const map = (name, metadata = {}) => object("v1", "ConfigMap", { name, ...metadata });
const names = (entries) => entries.map((entry) => (entry.object ?? entry).name).sort();
const withHelm = () => ({ PATH: `${cluster.bin}:${process.env.PATH}`, ...helmHome() });
const cli = (words, options = {}) => cluster.runCli(words.split(" "), { env: withHelm(), ...options });
async function json(words, options = {}) {
  const { code, stdout, stderr } = await cli(`${words} -o json`, options);
  return { code, stderr, ...JSON.parse(stdout || "{}") };
}
const exists = async (what) => (await cluster.kubectl(`get ${what} -o name --ignore-not-found`.split(" "))) !== "";

describe.concurrent("a Helm release", () => {
  test("with the example operator and an Agent hangs under helm uninstall, and goes under delete --release", async ({
    expect,
    onTestFinished,
  }) => {
    const kubelet = new Kubelet(cluster, cluster.client, "stand-in", [await cliPath(), ...RUN_OPERATOR]);
    onTestFinished(() => kubelet.stop());
    await kubelet.start();
    async function install(namespace) {
      const hook = map("farewell", { annotations: { "helm.sh/hook": "post-delete" } });
      await helm(cluster, [
        "install",
        "agents",
        writeChart([rbac, monitoringIn(namespace, "stand-in"), hook], [crd]),
        "-n",
        namespace,
      ]);
      const agent = { apiVersion: "monitoring.example.com/v1", kind: "Agent", namespace, name: "metrics" };
      await waitFor(async () => (await cluster.get(agent)).status?.conditions);
      return { agent, role: `clusterrole/monitoring-agent:${namespace}:metrics` };
    }

    const green = await cluster.namespace("green");
    const clean = await install(green);
    const preview = await json(`plan --release agents -n ${green}`);
    expect(preview).toMatchObject({ code: 2, release: { hooks: [{ event: "post-delete" }] } });
    expect([preview.stuck, preview.kept].map(names)).toEqual([["metrics"], ["agents.monitoring.example.com"]]);

    const without = await cli(`delete --release agents -n ${green} --yes`, { env: { PATH: scratch().dir } });
    expect(without).toMatchObject({ code: 1, stderr: expect.stringContaining("no helm on the PATH") });
    expect((await cluster.get(clean.agent)).metadata.deletionTimestamp).toBeUndefined();

    const done = await json(`delete --release agents -n ${green} --yes`, {
      env: { ...withHelm(), HELM_KUBECONTEXT: "another" },
    });
    expect(done, done.stderr).toMatchObject({
      code: 0,
      outcome: "deleted",
      handedOver: true,
      stuck: [],
      sent: [{ kind: "Agent" }],
    });
    expect([await exists(clean.role), await exists(`cm/farewell -n ${green}`), kubelet.running]).toEqual([
      false,
      true,
      0,
    ]);
    expect(await helm(cluster, ["list", "-n", green, "-q"])).toBe("");

    const blue = await cluster.namespace("blue");
    const hanging = await install(blue);
    await helm(cluster, ["uninstall", "agents", "-n", blue]);
    await waitFor(async () => !(await exists(`pods -n ${blue} -l node=stand-in`)));
    // The operator's Lease would show it as running for another minute.
    await cluster.kubectl(["delete", "leases", "--all", "-n", blue]);
    await expect
      .poll(() => json(`why --release agents -n ${blue}`), { interval: 4000 })
      .toMatchObject({ code: 2, targets: [{ object: { kind: "Agent" }, state: "terminating", stuck: true }] });
    expect(await exists(hanging.role)).toBe(true);
  });

  test("in ConfigMaps is read, planned from a snapshot and deleted, and no value is shown", async ({ expect }) => {
    const namespace = await cluster.namespace();
    const secret = object("v1", "Secret", { name: "login" }, { stringData: { password: "{{ .Values.password }}" } });
    const install = [
      "install",
      "web",
      writeChart([secret, map("kept", KEEP)]),
      "-n",
      namespace,
      `--set=password=${SECRET_VALUE}`,
    ];
    await helm(cluster, install, { HELM_DRIVER: "configmap" });
    const file = scratch().write("release-snapshot.json", "");
    await cli(`snapshot -n ${namespace} -o ${file}`);
    const [live, saved, typo] = await Promise.all([
      json(`plan --release web -n ${namespace}`),
      json(`plan --release web -n ${namespace} --from ${file}`),
      cli(`plan --release wep -n ${namespace}`),
    ]);
    expect([live.deleted, live.kept].map(names)).toEqual([["login", "sh.helm.release.v1.web.v1"], ["kept"]]);
    expect([saved.deleted, saved.kept]).toEqual([live.deleted, live.kept]);
    expect(typo).toMatchObject({ code: 1, stderr: expect.stringMatching(/did you mean web/i) });

    const done = await cli(`delete --release web -n ${namespace} --yes`);
    expect(done).toMatchObject({ code: 0, stdout: expect.stringContaining("except what is kept") });
    expect([await exists(`secret/login -n ${namespace}`), await exists(`cm/kept -n ${namespace}`)]).toEqual([
      false,
      true,
    ]);
    const shown = JSON.stringify([live, saved, done]) + readFileSync(file, "utf8");
    for (const form of [SECRET_VALUE, btoa(SECRET_VALUE), "H4sI"]) expect(shown).not.toContain(form);
  });

  test("that waits for a hook is explained", async ({ expect }) => {
    const namespace = await cluster.namespace();
    const template = { spec: { restartPolicy: "Never", containers: CONTAINERS } };
    const job = object(
      "batch/v1",
      "Job",
      { name: "backup", annotations: { "helm.sh/hook": "pre-delete" } },
      { spec: { template } },
    );
    await helm(cluster, ["install", "web", writeChart([map("a"), job]), "-n", namespace]);
    const running = await cluster.spawnCli(["delete", "--release", "web", "-n", namespace, "--yes"], {
      env: withHelm(),
    });
    await waitFor(() => exists(`job/backup -n ${namespace}`));
    expect(await running.kill("SIGINT")).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("Helm was started"),
    });
    expect(await json(`why --release web -n ${namespace}`)).toMatchObject({
      code: 2,
      targets: [{ causes: [{ code: "UninstallUnfinished", culprit: { kind: "Job", name: "backup" } }] }],
    });
  });

  test("that is upgraded while the first wave waits is not uninstalled", async ({ expect }) => {
    const { instance, deployment } = await operated("Oven", { inside: true });
    const { namespace } = instance.metadata;
    const members = [instance, deployment].map(({ apiVersion, kind, metadata: { name }, spec }) =>
      object(apiVersion, kind, { name }, { spec }),
    );
    const deploy = (verb, objects) =>
      helm(cluster, [verb, "web", writeChart(objects), "-n", namespace, "--take-ownership", "--force-conflicts"]);
    await deploy("install", members);
    const running = await cluster.spawnCli(["delete", "--release", "web", "-n", namespace, "--yes"], {
      env: withHelm(),
    });
    await marked(instance);
    await deploy("upgrade", [members[1], map("new")]);
    await patch(instance, { metadata: { finalizers: null } });
    expect(await running.exited).toMatchObject({
      code: 2,
      stdout: expect.stringContaining("the release has a new revision"),
    });
    expect(await exists(`cm/new -n ${namespace}`)).toBe(true);
  });

  test("whose CRD has gone is refused, as Helm with no discovery cache then fails", async ({ expect }) => {
    const namespace = await cluster.namespace();
    const kiln = definition("Kiln", "gone.example.com");
    await helm(cluster, [
      "install",
      "web",
      writeChart([map("a"), object("gone.example.com/v1", "Kiln", { name: "a" })], [kiln]),
      "-n",
      namespace,
    ]);
    await cluster.kubectl(["delete", "crd", kiln.metadata.name]);
    await waitFor(
      async () => !(await cluster.client.discovery.refresh()).resources.some(({ kind }) => kind === "Kiln"),
    );
    const report = await json(`delete --release web -n ${namespace} --yes`);
    expect(report).toMatchObject({ code: 2, outcome: "blocked", refused: [{ confidence: "likely" }] });
    await expect(helm(cluster, ["uninstall", "web", "-n", namespace])).rejects.toThrow("failed to delete release");
    expect(await exists(`cm/a -n ${namespace}`)).toBe(true);
  });
});

describe.concurrent("--after", () => {
  test("fails a renamed claim and passes a change that drops nothing, with read-only rights", async ({ expect }) => {
    const home = await place("after");
    const namespace = home.metadata.name;
    const { claim } = await storage(home);
    const claimCalled = (name) => object("v1", "PersistentVolumeClaim", { name }, { spec: claim.spec });
    await helm(cluster, ["install", "db", writeChart([claimCalled("data")]), "-n", namespace, "--take-ownership"]);
    const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "reader" };
    await cluster.apply([
      object(
        RBAC,
        "ClusterRole",
        { name: "reader" },
        { rules: [{ apiGroups: ["*"], resources: ["*"], verbs: ["get", "list"] }] },
      ),
      object(RBAC, "ClusterRoleBinding", { name: "reader" }, { roleRef, subjects: [{ kind: "User", name: "reader" }] }),
    ]);
    const kubeconfig = cluster.kubeconfigFor({ certificate: cluster.certificateFor("reader", []) });
    const review = (input) =>
      cli(`plan --release db -n ${namespace} --after - --fail-on data-loss,unread -o markdown`, { input, kubeconfig });
    const rendered = await helm(cluster, ["template", "db", writeChart([claimCalled("storage")]), "-n", namespace]);
    const [renamed, same, empty] = await Promise.all(
      [rendered, asYaml([claimCalled("data"), map("new")]), "---\n"].map(review),
    );
    expect(renamed).toMatchObject({
      code: 2,
      stdout: expect.stringMatching(/^### 🛑.*lost for good[^]*A renamed object/),
    });
    expect(same).toMatchObject({ code: 0, stdout: expect.stringMatching(/^### ✅ Deletes nothing/) });
    expect(empty).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("no objects") });
  });

  test("of a bundle says what sync then does, and of -f what the files drop", async ({ expect }) => {
    const namespace = await cluster.namespace();
    const own = object("v1", "Namespace", { name: `${namespace}-own` });
    const old = scratch().write("old.yaml", asYaml([map("stays"), map("goes"), map("marked", KEEP), own]));
    const input = asYaml([map("stays")]);
    expect(await cli(`sync site -n ${namespace} -f ${old} --yes`)).toMatchObject({ code: 0 });
    await cluster.apply(map("tenant", { namespace: own.metadata.name }));
    const [bundle, files] = await Promise.all(
      ["--bundle site", `-f ${old}`].map((subject) => json(`plan ${subject} -n ${namespace} --after -`, { input })),
    );
    expect([bundle.deleted, bundle.kept].map(names)).toEqual([["goes"], ["marked", own.metadata.name]]);
    expect(names(files.deleted)).toEqual(expect.arrayContaining(["goes", "marked", "tenant"]));
    const synced = await json(`sync site -n ${namespace} -f - --yes`, { input });
    expect(names(synced.objects.filter(({ action, status }) => action === "delete" && status === "done"))).toEqual([
      "goes",
    ]);
  });

  test("of a Flux Kustomization or HelmRelease follows its record", async ({ expect }) => {
    const namespace = await cluster.namespace();
    const [KUSTOMIZATION, HELM_RELEASE] = await Promise.all([
      cluster.defineCrd({ kind: "Kustomization", group: "kustomize.toolkit.fluxcd.io" }),
      cluster.defineCrd({ kind: "HelmRelease", group: "helm.toolkit.fluxcd.io", version: "v2" }),
    ]);
    await helm(cluster, ["install", "web", writeChart([map("goes"), map("kept", KEEP)]), "-n", namespace]);
    await patch({ ...map("kept", { namespace }) }, { metadata: { annotations: { "helm.sh/resource-policy": null } } });
    const labels = { "kustomize.toolkit.fluxcd.io/name": "apps", "kustomize.toolkit.fluxcd.io/namespace": namespace };
    const [apps] = await cluster.apply([
      { ...KUSTOMIZATION, metadata: { namespace, name: "apps" }, spec: { prune: true, targetNamespace: namespace } },
      { ...HELM_RELEASE, metadata: { namespace, name: "web", labels, finalizers: ["finalizers.fluxcd.io"] }, spec: {} },
    ]);
    const entries = [{ id: `${namespace}_web_helm.toolkit.fluxcd.io_HelmRelease`, v: "v2" }];
    await patch(apps, { status: { inventory: { entries } } }, { subresource: "status" });
    const [dropped, upgraded] = await Promise.all(
      ["kustomization/apps", "helmrelease/web"].map((subject) =>
        json(`plan ${subject} -n ${namespace} --after -`, { input: asYaml([map("goes")]) }),
      ),
    );
    expect([dropped.deleted, dropped.kept].map(names)).toEqual([
      ["goes", "sh.helm.release.v1.web.v1", "web"],
      ["kept"],
    ]);
    expect(names(upgraded.deleted)).toEqual(["kept"]);

    // With -f, the Kustomization is found by the labels of an object in another namespace.
    const far = await cluster.namespace();
    const spared = map("spared", {
      namespace: far,
      labels: { ...labels, "kustomize.toolkit.fluxcd.io/prune": "disabled" },
    });
    await cluster.apply(spared);
    const old = scratch().write("flux-old.yaml", asYaml([spared]));
    const files = await json(`plan -f ${old} -n ${far} --after -`, { input: asYaml([map("new")]) });
    expect([files.deleted, files.kept].map(names)).toEqual([[], ["spared"]]);
  });
});

test("audit finds a rendered chart's unkept CRD, and not one that is kept or in crds/", async ({ expect }) => {
  const chart = writeChart(
    [definition("Kiln", "a.example.com"), definition("Pot", "a.example.com", KEEP)],
    [definition("Urn", "a.example.com")],
  );
  const input = await helm(cluster, ["template", "web", chart, "--include-crds"]);
  const { code, findings } = await json("audit --from -", { input });
  expect([code, findings.map((one) => `${one.code} ${one.object.name}`)]).toEqual([
    2,
    ["CRDInRelease kilns.a.example.com"],
  ]);
});
