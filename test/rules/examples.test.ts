import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { helm } from "../support/helm.ts";
import { PATIENCE_MS, useCluster, waitFor } from "../support/index.ts";

const cluster = useCluster();
const example = (path) => join(import.meta.dirname, "../../examples/rules", path);
const kubectl = (words) => cluster.kubectl(words.split(" "));
const apply = (path) => cluster.kubectl(["apply", "-f", example(path)]);
const isReady = (rule) => waitFor(() => kubectl(`wait --for=condition=Ready deletionrule/${rule} --timeout=1s`));
const exists = async (what) => (await kubectl(`get ${what} -o name --ignore-not-found`)) !== "";
const eventually = (check) => vi.waitFor(check, { timeout: PATIENCE_MS, interval: 200 });
const goes = (what) => eventually(async () => expect(await exists(what)).toBe(false));
const finalizers = (what) => kubectl(`get ${what} -o jsonpath={.metadata.finalizers}`);
const holds = (rule, message) =>
  eventually(async () =>
    expect(await kubectl(`get deletionrule ${rule} -o jsonpath={.status.held[*].message}`)).toBe(message),
  );
const guarded = (what, rule) => eventually(async () => expect(await finalizers(what)).toContain(rule));

let operator;
beforeAll(async () => {
  await cluster.runCli(["install", "--crds-only"]);
  await Promise.all(
    ["in-use", "ordered-teardown", "across-scopes", "refuse"].map((name) => apply(`${name}/crds.yaml`)),
  );
  await waitFor(() => kubectl("wait --for=condition=Established crd --all"));
  operator = await cluster.spawnCli(["operator", "--no-leader-election"]);
});
afterAll(() => operator?.kill());

async function setUp(name, rule) {
  await Promise.all([apply(`${name}/rule.yaml`), apply(`${name}/objects.yaml`)]);
  await isReady(rule);
}

describe.concurrent("examples/rules", () => {
  test("in use: a tier goes when no Space uses it", async () => {
    await setUp("in-use", "tier-in-use");
    await guarded("-n toolchain nstemplatetier/base", "tier-in-use");
    await kubectl("-n toolchain delete nstemplatetier/base --wait=false");
    await holds("tier-in-use", "waits for Space toolchain/alice and Space toolchain/bob");
    await kubectl("-n toolchain delete space/alice");
    await holds("tier-in-use", "waits for Space toolchain/bob");
    await kubectl("-n toolchain label space/bob toolchain.dev.openshift.com/base-tier-hash-");
    await goes("-n toolchain nstemplatetier/base");
  });

  test("ordered teardown: an agent keeps its rights until its cluster leaves and its work is gone", async () => {
    await setUp("ordered-teardown", "agent-rights");
    await guarded("-n edge-1 rolebinding/work-agent", "agent-rights");
    await kubectl("-n edge-1 delete rolebinding/work-agent --wait=false");
    await holds("agent-rights", "waits until Namespace edge-1 or ManagedCluster edge-1 is deleted");
    await kubectl("delete managedcluster/edge-1");
    await holds("agent-rights", "waits for ManifestWork edge-1/ingress");
    await kubectl("-n edge-1 delete manifestwork/ingress");
    await goes("-n edge-1 rolebinding/work-agent");
  });

  test("across scopes: a VMAgent takes its own ClusterRole and binding, which carry no finalizer", async () => {
    await setUp("across-scopes", "vmagent-rbac");
    const rights = (team) => `clusterrole,clusterrolebinding monitoring:${team}:vmagent-main`;
    await guarded("-n team-a vmagent/main", "vmagent-rbac");
    expect(await kubectl(`get ${rights("team-a")} -o jsonpath={.items[*].metadata.finalizers}`)).toBe("");
    await kubectl("-n team-a delete vmagent/main");
    expect(await exists(rights("team-a"))).toBe(false);
    expect((await kubectl(`get ${rights("team-b")} -o name`)).trim().split("\n")).toHaveLength(2);
  });

  test("a Secret that a Pod uses, in any way, cannot be deleted", async () => {
    const namespace = await cluster.namespace();
    const names = [];
    const secret = () => names[names.push(`s${names.length}`) - 1];
    const ref = () => ({ name: secret() });
    const container = (name) => ({
      name,
      image: "x",
      env: [{ name: "A", valueFrom: { secretKeyRef: { ...ref(), key: "k" } } }],
      envFrom: [{ secretRef: ref() }],
    });
    const volumes = [
      { secret: { secretName: secret() } },
      { projected: { sources: [{ secret: ref() }] } },
      { csi: { driver: "x", nodePublishSecretRef: ref() } },
      { azureFile: { shareName: "x", secretName: secret() } },
      { cephfs: { monitors: ["x"], secretRef: ref() } },
      { cinder: { volumeID: "x", secretRef: ref() } },
      { flexVolume: { driver: "x", secretRef: ref() } },
      { iscsi: { targetPortal: "x", iqn: "iqn.2001-04.com.example:x", lun: 0, secretRef: ref() } },
      { rbd: { monitors: ["x"], image: "x", secretRef: ref() } },
      { scaleIO: { gateway: "x", system: "x", volumeName: "x", secretRef: ref() } },
      { storageos: { volumeName: "x", secretRef: ref() } },
    ].map((volume, at) => ({ name: `v${at}`, ...volume }));
    const spec = {
      volumes,
      imagePullSecrets: [ref()],
      containers: [container("main")],
      initContainers: [container("init")],
    };
    const pod = await cluster.apply({ apiVersion: "v1", kind: "Pod", metadata: { name: "p", namespace }, spec });
    const merge = { spec: { ephemeralContainers: [container("debug")] } };
    await cluster.client.patch({ ...pod, ...pod.metadata }, { merge }, { subresource: "ephemeralcontainers" });
    const [unused, ...used] = await cluster.apply(
      ["unused", ...names].map((name) => ({ apiVersion: "v1", kind: "Secret", metadata: { name, namespace } })),
    );
    await apply("refuse/secret-in-use.yaml");
    await isReady("secret-in-use");

    expect(used).toHaveLength(18);
    for (const one of used) await expect(cluster.remove(one)).rejects.toThrow("DeletionRule secret-in-use refuses");
    await cluster.remove(unused);
    await cluster.gone(unused);
    await cluster.remove(pod);
    await waitFor(() => kubectl(`-n ${namespace} delete secrets --all`));
  });

  test("nor can a CRD with instances, or a namespace that holds them", async () => {
    const namespace = await cluster.namespace();
    const database = await cluster.apply({
      apiVersion: "example.com/v1",
      kind: "Database",
      metadata: { name: "main", namespace },
    });
    await Promise.all([apply("refuse/crd-in-use.yaml"), apply("refuse/namespace-in-use.yaml")]);
    await Promise.all([isReady("crd-in-use"), isReady("namespace-in-use")]);
    await expect(kubectl("delete crd/databases.example.com")).rejects.toThrow("DeletionRule crd-in-use refuses");
    await expect(kubectl(`delete namespace/${namespace}`)).rejects.toThrow("DeletionRule namespace-in-use refuses");
    await cluster.remove(database);
    await waitFor(() => kubectl("delete crd/databases.example.com --timeout=60s"));
    await waitFor(() => kubectl(`delete namespace/${namespace} --timeout=60s`));
  });

  test("uninstall order: Helm keeps an operator's Deployment and RBAC until its objects are gone", async () => {
    const namespace = await cluster.namespace();
    await helm(cluster, ["install", "queues", example("uninstall-order"), "-n", namespace]);
    const kinds = ["deployment", "role", "rolebinding"];
    const rules = kinds.map((kind) => `${namespace}.queue-operator.${kind}`);
    await Promise.all(rules.map(isReady));
    await helm(cluster, ["uninstall", "queues", "-n", namespace]);
    await Promise.all(rules.map((rule) => holds(rule, `waits for Queue ${namespace}/orders`)));

    // The operator's last request, with its own rights, while its Pod is still there.
    expect(await kubectl(`-n ${namespace} get pods -o name`)).toContain("queue-operator");
    await kubectl(
      `-n ${namespace} patch queue/orders --as=system:serviceaccount:${namespace}:queue-operator --type=merge -p {"metadata":{"finalizers":null}}`,
    );
    await goes(`-n ${namespace} ${kinds.join()} queue-operator`);
    await goes(`deletionrules ${rules.join(" ")}`);
  });
});
