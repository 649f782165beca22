import { SOURCES } from "../../graph/sources/index.ts";
import { INVENTORY_FIELDS, PAUSE_ANNOTATION } from "../../model/conventions.ts";
import { DELETION_ANNOTATIONS } from "../../model/marks.ts";
import { parsePath } from "../../model/path.ts";
import { shapeOf, mergeShapes, whole, type Fields, type Shape } from "./shape.ts";

// Everything here is an allow-list: a field that Kubernetes or a vendor adds tomorrow stays out of snapshots.

const conditions: Fields = {
  ...whole("type status reason lastTransitionTime lastUpdateTime lastHeartbeatTime observedGeneration"),
  message: "prose",
};

/** Where controllers report how a cleanup is going. Kept for any object that is terminating or has a finalizer. */
export const REPORTED: Fields = {
  conditions,
  observedGeneration: "scalar",
  ...Object.fromEntries(
    "phase state reason message error errorMessage lastError failureReason failureMessage"
      .split(" ")
      .map((field) => [field, "prose"]),
  ),
  lastErrors: { description: "prose", message: "prose" },
  lastOperation: { state: "prose", description: "prose" },
};

const inventoryEntry: Fields = Object.fromEntries(
  "id apiVersion apiGroup group kind namespace name".split(" ").map((field) => [field, "scalar"]),
);

/** Where controllers list the objects that they have applied. */
export const INVENTORIES: Fields = Object.fromEntries(
  INVENTORY_FIELDS.map((field) => [field, { ...inventoryEntry, entries: inventoryEntry }]),
);

const optionalName = whole("name optional");
const container: Fields = {
  ...whole("name image restartPolicy"),
  env: { name: "all", valueFrom: whole("secretKeyRef configMapKeyRef") },
  envFrom: whole("secretRef configMapRef"),
};
const claimSpec = whole("storageClassName volumeName volumeMode accessModes resources dataSource dataSourceRef");
const podSpec: Fields = {
  ...whole("nodeName serviceAccountName serviceAccount automountServiceAccountToken imagePullSecrets restartPolicy"),
  ...whole("terminationGracePeriodSeconds priorityClassName runtimeClassName resourceClaims"),
  containers: container,
  initContainers: container,
  volumes: {
    ...whole("name persistentVolumeClaim"),
    secret: whole("secretName optional"),
    configMap: optionalName,
    projected: { sources: { secret: optionalName, configMap: optionalName } },
    csi: whole("driver nodePublishSecretRef"),
    ephemeral: { volumeClaimTemplate: { spec: claimSpec } },
  },
};
const template: Fields = { metadata: whole("labels"), spec: podSpec };
const workload: Fields = {
  spec: { ...whole("replicas selector paused"), template },
  status: {
    ...whole("replicas readyReplicas availableReplicas unavailableReplicas observedGeneration"),
    ...whole("desiredNumberScheduled numberReady numberAvailable"),
    conditions,
  },
};
const jobSpec: Fields = { ...whole("selector suspend ttlSecondsAfterFinished"), template };
// A container's termination message is its own output, so it can hold anything.
const containerState: Fields = {
  waiting: { reason: "all", message: "prose" },
  running: "all",
  terminated: whole("reason exitCode finishedAt"),
};
const containerStatus: Fields = {
  ...whole("name ready restartCount"),
  state: containerState,
  lastState: containerState,
};
const clientConfig: Fields = { service: whole("namespace name port"), url: "prose" };
const webhooks: Fields = {
  webhooks: {
    ...whole("name rules failurePolicy matchPolicy namespaceSelector objectSelector matchConditions"),
    ...whole("sideEffects timeoutSeconds"),
    clientConfig,
  },
};
const role = whole("rules aggregationRule");
const binding = whole("roleRef subjects");
const backend = whole("service resource");
const csiSecrets = ["provisioner", "controller-publish", "node-stage", "node-publish", "controller-expand"]
  .map((use) => `csi.storage.k8s.io/${use}-secret-name csi.storage.k8s.io/${use}-secret-namespace`)
  .join(" ");

/** What many sources of edges read. A source names what it alone reads in its own `reads`. */
const COMMON_FIELDS: Readonly<Record<string, Fields>> = {
  Namespace: { spec: whole("finalizers"), status: { phase: "all", conditions } },
  Node: { spec: whole("taints unschedulable"), status: { conditions, ...whole("volumesInUse volumesAttached") } },
  Pod: {
    spec: podSpec,
    status: {
      ...whole("phase reason startTime"),
      message: "prose",
      conditions,
      containerStatuses: containerStatus,
      initContainerStatuses: containerStatus,
    },
  },
  ReplicationController: workload,
  "Deployment.apps": workload,
  "ReplicaSet.apps": workload,
  "DaemonSet.apps": workload,
  "StatefulSet.apps": {
    ...workload,
    spec: {
      ...whole("replicas selector serviceName ordinals persistentVolumeClaimRetentionPolicy"),
      template,
      volumeClaimTemplates: { metadata: whole("name"), spec: claimSpec },
    },
  },
  "Job.batch": { spec: jobSpec, status: { ...whole("active succeeded failed completionTime"), conditions } },
  "CronJob.batch": { spec: { suspend: "all", jobTemplate: { spec: jobSpec } } },
  "HorizontalPodAutoscaler.autoscaling": { spec: whole("scaleTargetRef") },
  "PodDisruptionBudget.policy": {
    spec: whole("selector unhealthyPodEvictionPolicy"),
    status: whole("disruptionsAllowed currentHealthy desiredHealthy"),
  },
  ServiceAccount: whole("secrets imagePullSecrets automountServiceAccountToken"),
  Secret: whole("type"),
  Service: {
    spec: whole("type selector ports clusterIP externalName loadBalancerClass"),
    status: { loadBalancer: "all", conditions },
  },
  "EndpointSlice.discovery.k8s.io": { endpoints: whole("conditions targetRef nodeName") },
  "Ingress.networking.k8s.io": {
    spec: {
      ingressClassName: "all",
      defaultBackend: backend,
      tls: whole("secretName"),
      rules: { http: { paths: { backend } } },
    },
    status: whole("loadBalancer"),
  },
  "IngressClass.networking.k8s.io": { spec: whole("controller parameters") },
  PersistentVolumeClaim: { spec: claimSpec, status: { ...whole("phase capacity"), conditions } },
  PersistentVolume: {
    spec: {
      ...whole("claimRef persistentVolumeReclaimPolicy storageClassName capacity"),
      csi: whole("driver volumeHandle controllerPublishSecretRef nodeStageSecretRef nodePublishSecretRef"),
      hostPath: whole("path"),
      local: whole("path"),
    },
    status: { ...whole("phase reason"), message: "prose" },
  },
  "StorageClass.storage.k8s.io": {
    ...whole("provisioner reclaimPolicy volumeBindingMode"),
    parameters: whole(csiSecrets),
  },
  "VolumeAttachment.storage.k8s.io": {
    spec: { ...whole("attacher nodeName"), source: whole("persistentVolumeName") },
    status: { attached: "all", attachError: { message: "prose" }, detachError: { time: "all", message: "prose" } },
  },
  "Lease.coordination.k8s.io": { spec: whole("holderIdentity leaseDurationSeconds acquireTime renewTime") },
  Event: {
    ...whole("involvedObject type reason count series source reportingComponent"),
    ...whole("firstTimestamp lastTimestamp eventTime"),
    message: "prose",
  },
  "Role.rbac.authorization.k8s.io": role,
  "ClusterRole.rbac.authorization.k8s.io": role,
  "RoleBinding.rbac.authorization.k8s.io": binding,
  "ClusterRoleBinding.rbac.authorization.k8s.io": binding,
  "CustomResourceDefinition.apiextensions.k8s.io": {
    spec: {
      ...whole("group names scope"),
      versions: whole("name served storage subresources"),
      conversion: { strategy: "all", webhook: { clientConfig } },
    },
    status: { ...whole("storedVersions acceptedNames"), conditions },
  },
  "APIService.apiregistration.k8s.io": { spec: whole("group version service"), status: { conditions } },
  "ValidatingWebhookConfiguration.admissionregistration.k8s.io": webhooks,
  "MutatingWebhookConfiguration.admissionregistration.k8s.io": webhooks,
  "ValidatingAdmissionPolicy.admissionregistration.k8s.io": {
    spec: whole("failurePolicy paramKind matchConstraints matchConditions validations variables"),
  },
  "ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io": {
    spec: whole("policyName paramRef matchResources validationActions"),
  },
  "DeletionRule.lastrites.dev": whole("spec status"),
  "Mirror.lastrites.dev": whole("spec status"),
  "Protection.lastrites.dev": whole("spec status"),
};

/** The kinds that are read in full, by group and kind, and what is kept of them. Of all others, only metadata. */
export const FIELDS: Readonly<Record<string, Fields>> = SOURCES.flatMap(({ reads = {} }) =>
  Object.entries(reads),
).reduce(
  (fields, [kind, paths]) => ({
    ...fields,
    [kind]: paths.reduce<Shape>(
      (shape, path) => mergeShapes(shape, shapeOf(parsePath(path))),
      fields[kind] ?? {},
    ) as Fields,
  }),
  COMMON_FIELDS,
);

const ANNOTATIONS = new Set([
  ...DELETION_ANNOTATIONS,
  "argocd.argoproj.io/compare-options",
  "argocd.argoproj.io/deletion-approved",
  "argocd.argoproj.io/hook",
  "argocd.argoproj.io/sync-wave",
  "argocd.argoproj.io/tracking-id",
  "cert-manager.io/inject-ca-from",
  "control-plane.alpha.kubernetes.io/leader",
  "crossplane.io/external-name",
  "helm.sh/hook",
  "helm.sh/hook-delete-policy",
  "helm.sh/hook-weight",
  "kubernetes.io/config.mirror",
  "kubernetes.io/ingress.class",
  "kubernetes.io/service-account.name",
  "kubernetes.io/service-account.uid",
  "kustomize.toolkit.fluxcd.io/ssa",
  "meta.helm.sh/release-name",
  "meta.helm.sh/release-namespace",
  "operator-sdk/primary-resource",
  "operator-sdk/primary-resource-type",
  "pv.kubernetes.io/bind-completed",
  "pv.kubernetes.io/bound-by-controller",
  "pv.kubernetes.io/provisioned-by",
  "storageclass.kubernetes.io/is-default-class",
  "volume.kubernetes.io/provisioner-deletion-secret-name",
  "volume.kubernetes.io/provisioner-deletion-secret-namespace",
  "volume.kubernetes.io/storage-provisioner",
]);

/** kubectl, kapp, Rancher, kopf and others each keep a copy of the whole object in an annotation of their own. */
export function keepsAnnotation(key: string): boolean {
  // A digest of a child's manifest, against which a weak password in a Secret could be guessed.
  if (key === "lastrites.dev/applied") return false;
  return (
    ANNOTATIONS.has(key) ||
    PAUSE_ANNOTATION.test(key) ||
    key.startsWith("lastrites.dev/") ||
    key.includes(".lastrites.dev/")
  );
}
