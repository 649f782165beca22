import type { Kind } from "../model/object.ts";
import { RBAC } from "../model/rbac.ts";
import { VERSION } from "../version.ts";

/** An object that `install` applies. A test checks that the Helm chart has the same objects. */
export interface Installed extends Kind {
  metadata: { name: string; namespace?: string; labels?: Record<string, string> };
  [field: string]: unknown;
}

export interface PolicyRule {
  apiGroups: string[];
  resources: string[];
  resourceNames?: string[];
  verbs: string[];
}

export const OPERATOR = "lastrites";
export const DEFAULT_NAMESPACE = "lastrites-system";
export const DEFAULT_IMAGE = `lastrites:${VERSION}`;
/** The labels of every object of an installation, and of its Pods. */
export const OPERATOR_LABELS = { "app.kubernetes.io/name": OPERATOR, "app.kubernetes.io/component": "operator" };
/** Kubernetes adds a ClusterRole with this label to the operator's role. */
export const AGGREGATE = { "lastrites.dev/aggregate-to-operator": "true" };

/** The operator's rights before there is any rule. Rights over users' objects come with each rule, from `rbac`. */
const BASE_RIGHTS: PolicyRule[] = [
  {
    apiGroups: ["lastrites.dev"],
    resources: ["deletionrules", "mirrors", "protections"],
    verbs: ["get", "list", "watch", "patch"],
  },
  {
    apiGroups: ["lastrites.dev"],
    resources: ["deletionrules/status", "mirrors/status", "protections/status"],
    verbs: ["patch"],
  },
  { apiGroups: [""], resources: ["events"], verbs: ["create"] },
  { apiGroups: ["apiextensions.k8s.io"], resources: ["customresourcedefinitions"], verbs: ["get", "list"] },
  {
    apiGroups: ["admissionregistration.k8s.io"],
    resources: ["validatingadmissionpolicies", "validatingadmissionpolicybindings"],
    verbs: ["get", "list", "watch"],
  },
];

const LEASE_RIGHTS: PolicyRule[] = [
  // RBAC cannot limit a create to a name.
  { apiGroups: ["coordination.k8s.io"], resources: ["leases"], verbs: ["create"] },
  { apiGroups: ["coordination.k8s.io"], resources: ["leases"], resourceNames: [OPERATOR], verbs: ["get", "patch"] },
];

/** The fields of a binding that gives a role to the operator. */
export function grant(kind: "Role" | "ClusterRole", name: string, operatorNamespace: string) {
  return {
    roleRef: { apiGroup: RBAC, kind, name },
    subjects: [{ kind: "ServiceAccount", name: OPERATOR, namespace: operatorNamespace }],
  };
}

/** The operator's objects, in the order in which to apply them. Neither its namespace nor its definitions are here. */
export function operatorManifests({ namespace, image }: { namespace: string; image: string }): Installed[] {
  const apiVersion = `${RBAC}/v1`;
  const everywhere = { name: OPERATOR, labels: OPERATOR_LABELS };
  const metadata = { ...everywhere, namespace };
  const selector = { matchLabels: { ...OPERATOR_LABELS, "app.kubernetes.io/instance": OPERATOR } };
  return [
    { apiVersion: "v1", kind: "ServiceAccount", metadata },
    {
      apiVersion,
      kind: "ClusterRole",
      metadata: { name: `${OPERATOR}-base`, labels: { ...OPERATOR_LABELS, ...AGGREGATE } },
      rules: BASE_RIGHTS,
    },
    {
      apiVersion,
      kind: "ClusterRole",
      metadata: everywhere,
      aggregationRule: { clusterRoleSelectors: [{ matchLabels: AGGREGATE }] },
    },
    { apiVersion, kind: "ClusterRoleBinding", metadata: everywhere, ...grant("ClusterRole", OPERATOR, namespace) },
    { apiVersion, kind: "Role", metadata, rules: LEASE_RIGHTS },
    { apiVersion, kind: "RoleBinding", metadata, ...grant("Role", OPERATOR, namespace) },
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata,
      spec: {
        replicas: 2,
        selector,
        template: { metadata: { labels: selector.matchLabels }, spec: podSpec(image, selector) },
      },
    },
    {
      apiVersion: "policy/v1",
      kind: "PodDisruptionBudget",
      metadata,
      spec: { maxUnavailable: 1, unhealthyPodEvictionPolicy: "AlwaysAllow", selector },
    },
  ];
}

function podSpec(image: string, labelSelector: object) {
  const probe = (path: string) => ({ httpGet: { path, port: "health" }, timeoutSeconds: 5 });
  return {
    serviceAccountName: OPERATOR,
    securityContext: { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } },
    topologySpreadConstraints: [
      { maxSkew: 1, topologyKey: "kubernetes.io/hostname", whenUnsatisfiable: "ScheduleAnyway", labelSelector },
    ],
    containers: [
      {
        name: "operator",
        image,
        imagePullPolicy: "IfNotPresent",
        args: [
          "operator",
          `--lease-name=${OPERATOR}`,
          "--log-level=info",
          "--metrics-bind-address=:8080",
          "--health-probe-bind-address=:8081",
        ],
        ports: [
          { name: "metrics", containerPort: 8080 },
          { name: "health", containerPort: 8081 },
        ],
        livenessProbe: { ...probe("/healthz"), failureThreshold: 6 },
        readinessProbe: probe("/readyz"),
        resources: { requests: { cpu: "50m", memory: "128Mi" }, limits: { memory: "512Mi" } },
        securityContext: {
          allowPrivilegeEscalation: false,
          readOnlyRootFilesystem: true,
          capabilities: { drop: ["ALL"] },
        },
        terminationMessagePolicy: "FallbackToLogsOnError",
      },
    ],
  };
}
