import { guessPlural, type ApiResource } from "../../model/kinds.ts";

/**
 * The kinds that every cluster serves, for input that comes without discovery: by API version, each as
 * `Kind` or `Kind:shortName`. A `*` marks a kind that is cluster-scoped.
 */
const KINDS: Record<string, string> = {
  v1: `ConfigMap:cm Endpoints:ep Event:ev LimitRange:limits *Namespace:ns *Node:no PersistentVolumeClaim:pvc
    *PersistentVolume:pv Pod:po PodTemplate ReplicationController:rc ResourceQuota:quota Secret ServiceAccount:sa
    Service:svc`,
  "apiregistration.k8s.io/v1": "*APIService",
  "apps/v1": "ControllerRevision DaemonSet:ds Deployment:deploy ReplicaSet:rs StatefulSet:sts",
  "autoscaling/v2": "HorizontalPodAutoscaler:hpa",
  "autoscaling/v1": "HorizontalPodAutoscaler:hpa",
  "batch/v1": "CronJob:cj Job",
  "certificates.k8s.io/v1": "*CertificateSigningRequest:csr",
  "networking.k8s.io/v1": "*IngressClass Ingress:ing *IPAddress:ip NetworkPolicy:netpol *ServiceCIDR",
  "policy/v1": "PodDisruptionBudget:pdb",
  "rbac.authorization.k8s.io/v1": "*ClusterRoleBinding *ClusterRole RoleBinding Role",
  "storage.k8s.io/v1":
    "*CSIDriver *CSINode CSIStorageCapacity *StorageClass:sc *VolumeAttachment *VolumeAttributesClass:vac",
  "admissionregistration.k8s.io/v1": `*MutatingWebhookConfiguration *ValidatingAdmissionPolicy
    *ValidatingAdmissionPolicyBinding *ValidatingWebhookConfiguration`,
  "apiextensions.k8s.io/v1": "*CustomResourceDefinition:crd:crds",
  "scheduling.k8s.io/v1": "*PriorityClass:pc",
  "coordination.k8s.io/v1": "Lease",
  "node.k8s.io/v1": "*RuntimeClass",
  "discovery.k8s.io/v1": "EndpointSlice",
  "resource.k8s.io/v1": "*DeviceClass ResourceClaim ResourceClaimTemplate *ResourceSlice",
  "flowcontrol.apiserver.k8s.io/v1": "*FlowSchema *PriorityLevelConfiguration",
};
/** The kinds that `kubectl get all` lists. */
const IN_ALL = new Set(
  "Pod ReplicationController Service DaemonSet Deployment ReplicaSet StatefulSet HorizontalPodAutoscaler CronJob Job".split(
    " ",
  ),
);

export function builtInResources(): ApiResource[] {
  return Object.entries(KINDS).flatMap(([apiVersion, kinds]) =>
    kinds.split(/\s+/).map((entry) => {
      const [kind = "", ...shortNames] = entry.replace("*", "").split(":");
      return {
        ...assumedResource(apiVersion, kind, !entry.startsWith("*")),
        shortNames,
        categories: IN_ALL.has(kind) ? ["all"] : [],
        preferred: apiVersion !== "autoscaling/v1",
      };
    }),
  );
}

const VERBS = ["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"];

/** The API resource to assume for a kind of which only the name and scope are known. */
export function assumedResource(apiVersion: string, kind: string, namespaced: boolean): ApiResource {
  const names = { plural: guessPlural(kind), singular: kind.toLowerCase(), shortNames: [], categories: [] };
  return { apiVersion, kind, ...names, namespaced, verbs: VERBS, subresources: [], preferred: true };
}
