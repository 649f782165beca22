// The sections of docs/operate/move-over.md that use rules. Each starts from what the old controller left behind.
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { useCluster, waitFor } from "../support/index.ts";

const cluster = useCluster();
const file = (path) => join(import.meta.dirname, "../..", path);
const kubectl = (words) => cluster.kubectl(words.split(" "));
const rbac = (kind) => ({ apiVersion: "rbac.authorization.k8s.io/v1", kind });
const core = (kind) => ({ apiVersion: "v1", kind });
const bindingTo = (kind, name) => ({ roleRef: { kind, name }, subjects: [{ kind: "Group", name: "agents" }] });
const finalizersOf = async (object) => (await cluster.get(object)).metadata.finalizers ?? [];
const allGone = (objects) => Promise.all(objects.map((object) => cluster.gone(object, 120_000)));
const heldBy = (rule) => kubectl(`get deletionrule ${rule} -o jsonpath={.status.held[*].message}`);

beforeAll(async () => {
  const crds = ["ordered-teardown", "across-scopes"].map(
    (name) => `--filename=${file(`examples/rules/${name}/crds.yaml`)}`,
  );
  await Promise.all([cluster.runCli(["install", "--crds-only"]), cluster.kubectl(["apply", ...crds])]);
  await waitFor(() => kubectl("wait --for=condition=Established crd --all"));
  await cluster.spawnCli(["operator", "--no-leader-election"]);
});

async function moveOver(name) {
  const path = file(`examples/move-over/${name}.yaml`);
  await cluster.kubectl(["apply", "-f", path]);
  await cluster.kubectl(["wait", "--for=condition=Ready", "--timeout=120s", "-f", path]);
}

describe.concurrent("moving over", () => {
  test("Open Cluster Management", async ({ expect: { poll } }) => {
    const finalizers = ["cluster.open-cluster-management.io/manifest-work-cleanup"];
    async function managedCluster() {
      const namespace = await cluster.namespace();
      const marked = (name) => ({ name, namespace, finalizers });
      const [registration, role, binding, plain, work] = await cluster.apply([
        { apiVersion: "cluster.open-cluster-management.io/v1", kind: "ManagedCluster", metadata: { name: namespace } },
        { ...rbac("Role"), metadata: marked("work") },
        { ...rbac("RoleBinding"), metadata: marked("work"), ...bindingTo("Role", "work") },
        { ...rbac("RoleBinding"), metadata: { name: "registration", namespace }, ...bindingTo("Role", "work") },
        { apiVersion: "work.open-cluster-management.io/v1", kind: "ManifestWork", metadata: marked("ingress") },
      ]);
      const finishWork = () => cluster.client.patch(work, { merge: { metadata: { finalizers: null } } });
      return {
        namespace: { ...core("Namespace"), name: namespace },
        registration,
        role,
        binding,
        plain,
        work,
        finishWork,
      };
    }
    const [staying, leaving, left] = await Promise.all([managedCluster(), managedCluster(), managedCluster()]);
    await left.finishWork();
    await Promise.all([left.registration, left.namespace, leaving.namespace].map((object) => cluster.remove(object)));

    await moveOver("ocm");
    await allGone([left.namespace]);
    await poll(() => heldBy("ocm-work-bindings")).toBe(`waits for ManifestWork ${leaving.namespace.name}/ingress`);
    await allGone([leaving.plain]);
    expect(await Promise.all([leaving.role, leaving.binding, leaving.work].map(finalizersOf))).toEqual([
      finalizers,
      finalizers,
      finalizers,
    ]);
    await leaving.finishWork();
    await allGone([leaving.namespace]);

    const untouched = [staying.role, staying.binding, staying.plain, staying.work];
    expect(await Promise.all(untouched.map((object) => cluster.get(object)))).toEqual(untouched);
  });

  test("VictoriaMetrics", async ({ expect: { poll } }) => {
    const finalizers = ["apps.victoriametrics.com/finalizer"];
    async function vmAgent() {
      const namespace = await cluster.namespace();
      const type = { apiVersion: "operator.victoriametrics.com/v1beta1", kind: "VMAgent" };
      const agent = await cluster.apply({ ...type, metadata: { name: "main", namespace, finalizers } });
      const labels = { "app.kubernetes.io/name": "vmagent", "app.kubernetes.io/instance": "main" };
      const ownerReferences = [{ ...type, name: "main", uid: agent.metadata.uid, controller: true }];
      const metadata = { name: "vmagent-main", namespace, labels, finalizers, ownerReferences };
      const far = { name: `monitoring:${namespace}:vmagent-main`, labels, finalizers };
      const template = { metadata: { labels }, spec: { containers: [{ name: "vmagent", image: "none" }] } };
      const children = await cluster.apply([
        {
          apiVersion: "apps/v1",
          kind: "Deployment",
          metadata,
          spec: { replicas: 0, selector: { matchLabels: labels }, template },
        },
        { ...core("Service"), metadata, spec: { clusterIP: "None" } },
        ...["Secret", "ConfigMap", "ServiceAccount"].map((kind) => ({ ...core(kind), metadata })),
        { ...rbac("ClusterRole"), metadata: far },
        { ...rbac("ClusterRoleBinding"), metadata: far, ...bindingTo("ClusterRole", far.name) },
      ]);
      const usersOwn = await cluster.apply({
        ...core("Secret"),
        metadata: { name: "scrape-configs", namespace, finalizers },
      });
      return { namespace, agent, children, usersOwn };
    }
    const [staying, later, stuck] = await Promise.all([vmAgent(), vmAgent(), vmAgent()]);
    const missed = await cluster.apply({
      ...core("ConfigMap"),
      metadata: { name: "renamed", namespace: staying.namespace, finalizers },
    });
    await Promise.all([cluster.remove(stuck.agent), cluster.remove(missed)]);

    await moveOver("victoriametrics");
    await allGone([missed]);
    await poll(() => heldBy("vmagent")).toMatch(/to delete ClusterRole \S+ and ClusterRoleBinding \S+, or/);
    await kubectl(`annotate vmagent main -n ${stuck.namespace} lastrites.dev/cascade=vmagent`);
    await kubectl("delete deletionrules -l retires=victoriametrics");
    await cluster.remove(later.agent);
    await allGone([stuck, later].flatMap(({ agent, children }) => [agent, ...children]));

    const kept = [...staying.children, staying.usersOwn, later.usersOwn, stuck.usersOwn];
    expect(await Promise.all(kept.map(finalizersOf))).toEqual(kept.map(() => []));
    expect(await finalizersOf(staying.agent)).toEqual(finalizers);
  });
});
