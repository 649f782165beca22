import { defineKind, Manager, type Stored } from "lastrites";

interface Agent {
  spec: { image: string; autoscaling?: { maxReplicas: number }; disruptionBudget?: { maxUnavailable: number } };
}

const RBAC = "rbac.authorization.k8s.io";
const Agent = defineKind<Agent>("monitoring.example.com/v1", "Agent");
const manager = new Manager({ name: "monitoring-agent", leaderElection: true });

manager.control(Agent, {
  // Only the ClusterRole and its binding need it. The garbage collector takes the rest.
  finalizer: "monitoring.example.com/cluster-objects",
  // The first release put this on every Agent, Deployment and Service.
  retired: {
    finalizers: ["monitoring.example.com/finalizer"],
    children: [
      { apiVersion: "apps/v1", kind: "Deployment" },
      { apiVersion: "v1", kind: "Service" },
      { apiVersion: `${RBAC}/v1`, kind: "ClusterRole" },
      { apiVersion: `${RBAC}/v1`, kind: "ClusterRoleBinding" },
    ].map((kind) => ({ ...kind, selector: { matchLabels: { "app.kubernetes.io/name": "monitoring-agent" } } })),
  },
  async apply(agent, { children, setCondition }) {
    await children.sync(childrenOf(agent));
    await setCondition({ type: "Applied", status: true, reason: "ChildrenInSync" });
  },
});

await manager.run();

function childrenOf({ metadata: { name, namespace }, spec }: Stored<Agent>) {
  const labels = { "app.kubernetes.io/name": "monitoring-agent", "app.kubernetes.io/instance": name };
  const metadata = { name, labels };
  const selector = { matchLabels: labels };
  // Colons cannot be in a namespace or an Agent's name, so no two Agents get the same.
  const clusterWide = { name: `monitoring-agent:${namespace}:${name}`, labels };
  const container = {
    name: "agent",
    image: spec.image,
    ports: [{ name: "metrics", containerPort: 9100 }],
    resources: { requests: { cpu: "100m" } },
  };
  return [
    { apiVersion: "v1", kind: "ServiceAccount", metadata },
    {
      apiVersion: `${RBAC}/v1`,
      kind: "ClusterRole",
      metadata: clusterWide,
      rules: [{ apiGroups: [""], resources: ["nodes", "pods"], verbs: ["get", "list", "watch"] }],
    },
    {
      apiVersion: `${RBAC}/v1`,
      kind: "ClusterRoleBinding",
      metadata: clusterWide,
      roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: clusterWide.name },
      subjects: [{ kind: "ServiceAccount", namespace, name }],
    },
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata,
      // No replicas: a field that we apply is put back, which would undo the autoscaler.
      spec: {
        selector,
        template: { metadata: { labels }, spec: { serviceAccountName: name, containers: [container] } },
      },
    },
    {
      apiVersion: "v1",
      kind: "Service",
      metadata,
      spec: { selector: labels, ports: [{ name: "metrics", port: 9100 }] },
    },
    spec.autoscaling && {
      apiVersion: "autoscaling/v2",
      kind: "HorizontalPodAutoscaler",
      metadata,
      spec: { scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name }, ...spec.autoscaling },
    },
    spec.disruptionBudget && {
      apiVersion: "policy/v1",
      kind: "PodDisruptionBudget",
      metadata,
      spec: { selector, ...spec.disruptionBudget },
    },
  ];
}
