// Law 12. Each seed builds a namespace with a random tree of owners and random faults, and deletes a random root.
// Set LASTRITES_SEEDS for a longer run.
import fc from "fast-check";
import { expect, test } from "vitest";
import { audit } from "../../src/analysis/audit/index.ts";
import { plan } from "../../src/analysis/plan/index.ts";
import { why } from "../../src/analysis/why/index.ts";
import { takeSnapshot } from "../../src/kube/snapshot/take.ts";
import { Graph } from "../../src/model/graph.ts";
import { identify, refOf } from "../../src/model/object.ts";
import { ADMISSION, CONTAINERS, kit, object, ownerReference } from "../support/cases-kit.ts";
import { useCluster } from "../support/index.ts";

const cluster = useCluster();
const SEEDS = Number(process.env.LASTRITES_SEEDS ?? 40);

/** Each makes one faulty object with this metadata. `world` holds what all seeds share. */
const FAULTS = {
  async scaledDown(metadata) {
    const name = `${metadata.namespace}-${metadata.name}-operator`;
    const template = { metadata: { labels: { name } }, spec: { containers: CONTAINERS } };
    const spec = { replicas: 0, selector: { matchLabels: { name } }, template };
    await cluster.apply(object("apps/v1", "Deployment", { name, namespace: "default" }, { spec }));
    await grantAll("default");
    const finalizers = [`example.com/${metadata.name}`];
    return cluster.client.create(object("v1", "ConfigMap", { ...metadata, finalizers }), { fieldManager: name });
  },
  paused: (metadata, world) => operated(world, { ...metadata, annotations: { "crossplane.io/paused": "true" } }, {}),
  secretMissing: (metadata, world) => operated(world, metadata, { credentialsSecretRef: { name: "login" } }),
  ruleGone: (metadata) =>
    cluster.client.create(object("v1", "ConfigMap", { ...metadata, finalizers: ["lastrites.dev/gone"] }), {
      fieldManager: "lastrites",
    }),
  nodeLost: (metadata) => cluster.apply(object("v1", "Pod", metadata, { spec: podOn("lost") })),
  webhookDead: (metadata) => cluster.apply(object("v1", "Secret", { ...metadata, labels: { checked: "yes" } })),
  // These two look like faults and are none.
  noGracePeriod: (metadata) =>
    cluster.apply(object("v1", "Pod", metadata, { spec: { ...podOn("lost"), terminationGracePeriodSeconds: 0 } })),
  unscheduled: (metadata) => cluster.apply(object("v1", "Pod", metadata, { spec: podOn(undefined) })),
};

const podOn = (nodeName) => ({ nodeName, containers: CONTAINERS, tolerations: [{ operator: "Exists" }] });

const grantAll = (namespace) =>
  cluster.apply(
    object(
      "rbac.authorization.k8s.io/v1",
      "ClusterRoleBinding",
      { name: "workloads" },
      {
        roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" },
        subjects: [{ kind: "ServiceAccount", namespace, name: "default" }],
      },
    ),
  );

const operated = ({ instance, finalizer, deployment }, metadata, spec) =>
  cluster.client.create(
    object(instance.apiVersion, instance.kind, { ...metadata, finalizers: [finalizer] }, { spec }),
    {
      fieldManager: deployment.metadata.name,
    },
  );

const scenarios = fc.record({
  parents: fc.array(fc.nat(), { minLength: 1, maxLength: 4 }),
  faults: fc.array(fc.tuple(fc.constantFrom(...Object.keys(FAULTS)), fc.nat()), { minLength: 1, maxLength: 3 }),
  root: fc.constantFrom("namespace", "top", "top", "fault"),
  cascade: fc.constantFrom("Background", "Foreground", "Foreground"),
});

async function build({ parents, faults, root, cascade }, world) {
  const place = await kit(cluster).namespace("seed");
  const namespace = place.metadata.name;
  const under = (owner) => (owner ? [ownerReference(owner)] : undefined);
  const tree = [];
  for (const [i, parent] of parents.entries()) {
    const ownerReferences = under(tree[parent % Math.max(i, 1)]);
    tree.push(await cluster.apply(object("v1", "ConfigMap", { name: `n${i}`, namespace, ownerReferences })));
  }
  const faulty = [];
  for (const [i, [fault, parent]] of faults.entries()) {
    const ownerReferences = under(tree[parent % tree.length]);
    faulty.push(await FAULTS[fault]({ name: `f${i}`, namespace, ownerReferences }, world));
  }
  return { target: { namespace: place, top: tree[0], fault: faulty[0] }[root], cascade };
}

async function buildWorld() {
  const { operated: operatedKind, setStatus, refused } = kit(cluster);
  const webhook = {
    name: "dead.example.com",
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    objectSelector: { matchLabels: { checked: "yes" } },
    rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["secrets"], operations: ["DELETE"] }],
    clientConfig: { service: { namespace: "default", name: "uninstalled" } },
  };
  const [node, canary] = await cluster.apply([
    object("v1", "Node", { name: "lost" }),
    object("v1", "Secret", { name: "canary", namespace: "default", labels: { checked: "yes" } }),
    object(ADMISSION, "ValidatingWebhookConfiguration", { name: "dead" }, { webhooks: [webhook] }),
  ]);
  await setStatus(node, { conditions: [{ type: "Ready", status: "Unknown" }] });
  await refused("delete", canary);
  const world = await operatedKind("Loom");
  // The collector then knows the new kind at once.
  await cluster.restartControllerManager();
  return world;
}

/** A cause of an object that is its own culprit stands for all objects that are held in the same way. */
const answers = (causes) =>
  causes.flatMap(({ code, culprit, otherCulprits = [] }) =>
    [culprit, ...otherCulprits].map((ref) => `${code} ${identify(ref)}`),
  );

test("the hang that plan predicts is the cause that why gives afterwards, and audit warned of it", async () => {
  const world = await buildWorld();
  const built = await Promise.all(fc.sample(scenarios, { seed: 12, numRuns: SEEDS }).map((one) => build(one, world)));
  const before = new Graph(await takeSnapshot(cluster.client));
  const { findings } = audit(before).report;
  const warnedOf = new Set(findings.flatMap(({ object: subject, related }) => [subject, ...related]).map(identify));
  const runs = built.flatMap(({ target, cascade }) => {
    const report = plan(before, [refOf(target)], { cascade });
    const isTarget = (entry) => entry.object.uid === target.metadata.uid;
    const causes = report.stuck.find(isTarget)?.causes ?? [];
    return report.refused.some(isTarget) ? [] : { target, cascade, causes };
  });
  const hanging = runs.filter(({ causes }) => causes.length > 0);
  expect(new Set(hanging.flatMap(({ causes }) => causes.map(({ code }) => code))).size).toBeGreaterThanOrEqual(5);
  expect(hanging.length).toBeLessThan(runs.length);
  const unwarned = hanging.flatMap(({ causes }) => causes).filter(({ culprit }) => !warnedOf.has(identify(culprit)));
  expect(unwarned).toEqual([]);

  await Promise.all(runs.map(({ target, cascade }) => cluster.remove(target, cascade)));
  async function disagreements() {
    const after = new Graph(await takeSnapshot(cluster.client));
    return runs.flatMap(({ target, causes }) => {
      const [{ state, causes: given }] = why(after, [refOf(target)]).targets;
      const [predicted, found] = [answers(causes), answers(given)];
      const certain = answers(causes.filter(({ confidence }) => confidence === "certain"));
      // No controller runs here, so whatever may hang does.
      const agrees =
        state === (causes.length > 0 ? "terminating" : "gone") &&
        found.every((answer) => predicted.includes(answer)) &&
        certain.every((answer) => found.includes(answer));
      return agrees ? [] : { target: identify(target), state, predicted, found };
    });
  }
  await expect.poll(disagreements, { interval: 2000 }).toEqual([]);
});
