import { POLICY, SERVICE } from "./admission.ts";
import type { Graph } from "./graph.ts";
import { CONFIG_MAP, SECRET } from "./kinds.ts";
import { groupKind, identify, type Kind, type KubeObject, type Ref } from "./object.ts";
import { childAt, parsePath, valuesAt, type Path } from "./path.ts";
import { RBAC } from "./rbac.ts";
import { CLAIM, VOLUME } from "./volumes.ts";
import { SERVICE_ACCOUNT } from "./workloads.ts";

/** An object that another object names in its spec, and that the other object needs in order to work. */
interface NamedReference {
  /** Has a uid if the named object is in the graph. */
  ref: Ref;
  /** The field with the name, such as `.spec.volumes[*].secret.secretName`. */
  field: string;
}

interface Row {
  field: string;
  /** The path to the record that has the name. That record may also have `namespace`, `kind` and `optional`. */
  holder: Path;
  key: string;
  /** Absent if the record has a `kind` field of its own. */
  kind?: Kind;
  clusterScoped: boolean;
}

function row(field: string, kind?: Kind, clusterScoped = false): Row {
  const path = parsePath(field);
  return { field, holder: path.slice(0, -1), key: String(path.at(-1)), kind, clusterScoped };
}

const podRows = (spec: string): Row[] => [
  row(`${spec}.serviceAccountName`, SERVICE_ACCOUNT),
  row(`${spec}.priorityClassName`, { apiVersion: "scheduling.k8s.io/v1", kind: "PriorityClass" }, true),
  row(`${spec}.runtimeClassName`, { apiVersion: "node.k8s.io/v1", kind: "RuntimeClass" }, true),
  row(`${spec}.imagePullSecrets[*].name`, SECRET),
  row(`${spec}.volumes[*].secret.secretName`, SECRET),
  row(`${spec}.volumes[*].configMap.name`, CONFIG_MAP),
  row(`${spec}.volumes[*].persistentVolumeClaim.claimName`, CLAIM),
  row(`${spec}.volumes[*].projected.sources[*].secret.name`, SECRET),
  row(`${spec}.volumes[*].projected.sources[*].configMap.name`, CONFIG_MAP),
  ...["containers", "initContainers"].flatMap((containers) => [
    row(`${spec}.${containers}[*].envFrom[*].secretRef.name`, SECRET),
    row(`${spec}.${containers}[*].envFrom[*].configMapRef.name`, CONFIG_MAP),
    row(`${spec}.${containers}[*].env[*].valueFrom.secretKeyRef.name`, SECRET),
    row(`${spec}.${containers}[*].env[*].valueFrom.configMapKeyRef.name`, CONFIG_MAP),
  ]),
];
const TEMPLATE = podRows(".spec.template.spec");
const WEBHOOKS = [row(".webhooks[*].clientConfig.service.name", SERVICE)];

/** The fields in which each kind names the objects that it needs, by `Kind.group`. */
const REFERENCES: Record<string, Row[]> = {
  Pod: podRows(".spec"),
  ReplicationController: TEMPLATE,
  "Deployment.apps": TEMPLATE,
  "ReplicaSet.apps": TEMPLATE,
  "DaemonSet.apps": TEMPLATE,
  "StatefulSet.apps": [...TEMPLATE, row(".spec.serviceName", SERVICE)],
  "Job.batch": TEMPLATE,
  "CronJob.batch": podRows(".spec.jobTemplate.spec.template.spec"),
  ServiceAccount: [row(".imagePullSecrets[*].name", SECRET)],
  PersistentVolumeClaim: [row(".spec.volumeName", VOLUME, true)],
  PersistentVolume: ["nodeStage", "nodePublish", "controllerPublish"].map((stage) =>
    row(`.spec.csi.${stage}SecretRef.name`, SECRET),
  ),
  "Ingress.networking.k8s.io": [
    row(".spec.ingressClassName", { apiVersion: "networking.k8s.io/v1", kind: "IngressClass" }, true),
    row(".spec.defaultBackend.service.name", SERVICE),
    row(".spec.rules[*].http.paths[*].backend.service.name", SERVICE),
    row(".spec.tls[*].secretName", SECRET),
  ],
  "HorizontalPodAutoscaler.autoscaling": [row(".spec.scaleTargetRef.name")],
  [`RoleBinding.${RBAC}`]: [row(".roleRef.name")],
  [`ClusterRoleBinding.${RBAC}`]: [row(".roleRef.name")],
  "APIService.apiregistration.k8s.io": [row(".spec.service.name", SERVICE)],
  "CustomResourceDefinition.apiextensions.k8s.io": [row(".spec.conversion.webhook.clientConfig.service.name", SERVICE)],
  "ValidatingWebhookConfiguration.admissionregistration.k8s.io": WEBHOOKS,
  "MutatingWebhookConfiguration.admissionregistration.k8s.io": WEBHOOKS,
  "ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io": [row(".spec.policyName", POLICY, true)],
  "Mirror.lastrites.dev": [row(".spec.source.kubeconfigSecretRef.name", SECRET)],
};

/** The objects that this object names and needs, without uids or repeats. References marked `optional` are left out. */
export function namedBy(object: KubeObject): NamedReference[] {
  const kind = groupKind(object);
  if (!Object.hasOwn(REFERENCES, kind)) return [];
  const needs = new Map<string, NamedReference>();
  for (const reference of REFERENCES[kind]!) {
    for (const holder of valuesAt(object, reference.holder)) {
      const ref = refAt(holder, reference, object);
      if (ref && !needs.has(identify(ref))) needs.set(identify(ref), { ref, field: reference.field });
    }
  }
  return [...needs.values()];
}

export function needsOf(graph: Graph, object: KubeObject): NamedReference[] {
  return namedBy(object).map((need) => {
    const uid = graph.find(need.ref)?.metadata.uid;
    return uid ? { ...need, ref: { ...need.ref, uid } } : need;
  });
}

function refAt(holder: unknown, reference: Row, object: KubeObject): Ref | undefined {
  const text = (key: string) => {
    const value = childAt(holder, key);
    return typeof value === "string" && value !== "" ? value : undefined;
  };
  const name = text(reference.key);
  const kind = reference.kind?.kind ?? text("kind");
  if (!name || !kind || childAt(holder, "optional") === true) return undefined;
  const apiVersion = reference.kind?.apiVersion ?? text("apiVersion") ?? (kind.endsWith("Role") ? `${RBAC}/v1` : "v1");
  const clusterScoped = reference.clusterScoped || kind === "ClusterRole";
  const namespace = clusterScoped ? undefined : (text("namespace") ?? object.metadata.namespace);
  return { apiVersion, kind, ...(namespace && { namespace }), name };
}
