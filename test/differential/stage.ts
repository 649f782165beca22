// What every graph shares: kinds, rules, the operator, and two controllers with finalizers of their own.
import { conditionOf } from "../../src/model/conditions.ts";
import { DELETION_RULE } from "../../src/model/rules/spec.ts";
import { POD } from "../../src/model/volumes.ts";
import { startCluster, type Cluster } from "../support/cluster.ts";
import { waitFor } from "../support/wait-for.ts";
import type { Keeper, KindName } from "./scenario.ts";

const GROUP = "graphs.example.com";
export const KINDS: Record<KindName, { apiVersion: string; kind: string }> = {
  ConfigMap: { apiVersion: "v1", kind: "ConfigMap" },
  Pod: { apiVersion: "v1", kind: "Pod" },
  Namespace: { apiVersion: "v1", kind: "Namespace" },
  Job: { apiVersion: "batch/v1", kind: "Job" },
  Widget: { apiVersion: `${GROUP}/v1`, kind: "Widget" },
  Gadget: { apiVersion: `${GROUP}/v1`, kind: "Gadget" },
};
export const KEEPERS: Record<Keeper, { finalizer: string; manager: string }> = {
  running: { finalizer: "sweeper.test/cleanup", manager: "sweeper-operator" },
  stopped: { finalizer: "sleeper.test/cleanup", manager: "sleeper-operator" },
  unknown: { finalizer: "stranger.test/cleanup", manager: "kubectl-patch" },
};
export const [HOME, AWAY] = ["graphs", "graphs-away"];

const containers = [{ name: "main", image: "example.com/placeholder:1" }];
export const SPECS: Partial<Record<KindName, object>> = {
  Pod: { containers },
  Job: { suspend: true, template: { spec: { containers, restartPolicy: "Never" } } },
};

function rulesFor(target: "Widget" | "Gadget") {
  const entry = (rule: string, kind: KindName, onDelete: string) => ({
    ...KINDS[kind],
    onDelete,
    match: { labels: { [`${rule}.test/$(name)`]: "*" } },
  });
  const awaited = {
    ...KINDS.ConfigMap,
    name: "$(.metadata.labels.awaits)",
    namespace: target === "Gadget" ? HOME : undefined,
  };
  const specs = {
    wait: { dependents: [entry("wait", "ConfigMap", "Wait"), entry("wait", "Widget", "Wait")] },
    cascade: { dependents: [entry("cascade", "ConfigMap", "Cascade")] },
    refuse: { dependents: [entry("refuse", "ConfigMap", "Refuse")] },
    ordered: {
      dependents: [
        entry("ordered", "Widget", "Cascade"),
        entry("ordered", "Pod", "Wait"),
        entry("ordered", "ConfigMap", "Cascade"),
      ],
    },
    await: { awaitDeletionOf: [awaited], dependents: [entry("await", "Widget", "Cascade")] },
  };
  return Object.entries(specs).map(([rule, spec]) => ({
    ...DELETION_RULE,
    metadata: { name: `${target.toLowerCase()}-${rule}` },
    spec: { ...spec, target: { ...KINDS[target], selector: { matchLabels: { [`rule.test/${rule}`]: "on" } } } },
  }));
}

function controller(name: string, replicas: number) {
  const rbac = "rbac.authorization.k8s.io";
  const metadata = { name, namespace: "controllers" };
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { serviceAccountName: name, containers } };
  return [
    { apiVersion: "v1", kind: "ServiceAccount", metadata },
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata,
      spec: { replicas, selector: { matchLabels: labels }, template },
    },
    {
      apiVersion: `${rbac}/v1`,
      kind: "ClusterRoleBinding",
      metadata: { name },
      roleRef: { apiGroup: rbac, kind: "ClusterRole", name: "cluster-admin" },
      subjects: [{ kind: "ServiceAccount", ...metadata }],
    },
  ];
}

export async function startStage(): Promise<Cluster> {
  const cluster = await startCluster();
  try {
    const installed = cluster.runCli(["install", "--crds-only"]);
    await cluster.defineCrd({ kind: "Widget", group: GROUP });
    await cluster.defineCrd({ kind: "Gadget", group: GROUP, scope: "Cluster" });
    const { code, stderr } = await installed;
    if (code !== 0) throw new Error(stderr);
    await cluster.apply([HOME, AWAY, "controllers"].map((name) => ({ ...KINDS.Namespace, metadata: { name } })));
    await cluster.apply([...controller(KEEPERS.running.manager, 1), ...controller(KEEPERS.stopped.manager, 0)]);
    await cluster.apply([...rulesFor("Widget"), ...rulesFor("Gadget")]);
    const operator = await cluster.spawnCli(["operator", "--no-leader-election"]);
    await cluster.restartControllerManager();

    // There is no kubelet to say that the pod runs.
    const pod = await waitFor(async () => (await cluster.client.list(POD, { namespace: "controllers" }))[0]);
    const status = { phase: "Running", conditions: [{ type: "Ready", status: "True" }] };
    await cluster.client.patch({ ...POD, ...pod.metadata }, { merge: { status } }, { subresource: "status" });
    const ready = async () =>
      (await cluster.client.list(DELETION_RULE)).every((rule) => conditionOf(rule, "Ready")?.status === "True");
    await waitFor(ready, { message: () => `the rules to be ready:\n${operator.output}` });
    return cluster;
  } catch (error) {
    await cluster.stop();
    throw error;
  }
}
