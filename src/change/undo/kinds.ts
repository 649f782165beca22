// What is particular to restoring each kind. A kind that is not in the table is created again as it was.
import { isAutoCreated, isBuiltIn } from "../../model/kinds.ts";
import { groupKind, isRecord, refOf, type Kind, type KubeObject } from "../../model/object.ts";
import { childAt } from "../../model/path.ts";
import { isFinished, type Pod } from "../../model/volumes.ts";
import { isJobFinished } from "../../model/workloads.ts";

/** An object as JSON, of which the table changes a copy. */
export type Body = KubeObject & { spec?: Record<string, unknown>; status?: unknown; [field: string]: unknown };

export interface Circumstances {
  /** The object's controlling owner, if that exists or is being restored. */
  controller?: KubeObject;
  /** The archived objects whose controlling owner is the same. */
  siblings: readonly KubeObject[];
  /** An archived or existing object of the same namespace. */
  find(this: void, kind: Kind, name: string): KubeObject | undefined;
}

interface Restoring {
  /** Lower goes first. */
  order?: number;
  /** Why a deleted object is not created again. */
  skip?(this: void, object: Body, circumstances: Circumstances): string | false | undefined;
  /** Changes the copy before it is created. `hasDependents` is set if some of the original's dependents still exist. */
  prepare?(this: void, copy: Body, original: Body, hasDependents: boolean): void;
  /** Takes out of the copy what the server gives to one object only. That is for a dry run, or if it has been taken. */
  release?(this: void, copy: Body): void;
  /** What the copy lacks if it has to be created with `release`. */
  released?: string;
  /** What every copy lacks. */
  loses?(this: void, object: Body): string | false;
  /** Whether the status is written back. Default: for a custom resource, and where a deletion is called off. */
  keepsStatus?(this: void, object: Body): boolean;
  /** A merge patch that takes back what `prepare` did, once the status has been written. */
  afterStatus?(this: void, original: Body): object | false;
}

/**
 * What others need comes first, and data comes before the controllers that would start without it. Whatever checks
 * other objects' writes comes last.
 */
export const ORDER = {
  container: 0,
  settings: 1,
  bindings: 2,
  volumes: 3,
  claims: 4,
  custom: 5,
  history: 6,
  workloads: 7,
  checks: 8,
};

const ROLLOUT = "deployment.kubernetes.io/revision";
const JOB_UID_LABELS = ["controller-uid", "batch.kubernetes.io/controller-uid"];
const TOKEN = "kubernetes.io/service-account-token";
const no = () => false;

const madeAgainBy = (controller: KubeObject | undefined) =>
  controller && isBuiltIn(controller) && `its ${controller.kind} makes it again`;
const MADE_BY_CONTROLLER: Restoring = { skip: (_, { controller }) => madeAgainBy(controller) };

function omit(record: unknown, ...keys: string[]): void {
  if (isRecord(record)) for (const key of keys) delete record[key];
}

const WORKLOAD: Restoring = { order: ORDER.workloads };
const CHECK: Restoring = { order: ORDER.checks };

const KINDS: Record<string, Restoring> = {
  "CustomResourceDefinition.apiextensions.k8s.io": { order: ORDER.container, keepsStatus: no },
  Namespace: { order: ORDER.container, keepsStatus: no },
  ConfigMap: { skip: (object) => isAutoCreated(refOf(object)) && "made by Kubernetes in every namespace" },
  ServiceAccount: { skip: (object) => isBlankDefault(object) && "made by Kubernetes in every namespace" },
  // Kubernetes deletes a token whose ServiceAccount it does not find, so Secrets come after ServiceAccounts.
  Secret: {
    order: ORDER.bindings,
    prepare: (copy) => copy.type === TOKEN && omit(copy, "data"),
    loses: ({ type }) =>
      type === TOKEN && "Kubernetes issues a new token, so whoever holds the old token needs the new one",
  },
  "RoleBinding.rbac.authorization.k8s.io": { order: ORDER.bindings },
  "ClusterRoleBinding.rbac.authorization.k8s.io": { order: ORDER.bindings },
  Service: {
    order: ORDER.bindings,
    release({ spec }) {
      if (spec?.clusterIP !== "None") omit(spec, "clusterIP", "clusterIPs");
      omit(spec, "healthCheckNodePort");
      for (const port of [spec?.ports].flat()) omit(port, "nodePort");
    },
    released: "its address or a node port has been given to another Service, so it has new ones",
  },
  "IPAddress.networking.k8s.io": { skip: () => "the API server makes it for its Service" },
  Endpoints: {
    order: ORDER.bindings,
    skip: ({ metadata }, { find }) =>
      childAt(childAt(find({ apiVersion: "v1", kind: "Service" }, metadata.name), "spec"), "selector") !== undefined &&
      "Kubernetes makes it again for its Service",
  },
  "EndpointSlice.discovery.k8s.io": {
    skip: ({ metadata }) =>
      /^endpointslice(mirroring)?-controller\.k8s\.io$/.test(
        metadata.labels?.["endpointslice.kubernetes.io/managed-by"] ?? "",
      ) && "Kubernetes makes it again for its Service",
  },
  "Lease.coordination.k8s.io": { skip: ({ spec }) => spec?.renewTime !== undefined && "its holder makes it again" },
  "VolumeAttachment.storage.k8s.io": { skip: () => "Kubernetes makes it again when a pod needs the volume" },
  "ResourceClaim.resource.k8s.io": { ...MADE_BY_CONTROLLER, keepsStatus: no },
  PersistentVolume: { order: ORDER.volumes, keepsStatus: no },
  PersistentVolumeClaim: {
    order: ORDER.claims,
    keepsStatus: no,
    // A claim that says that it is bound, while its volume still names the old uid, would be marked Lost.
    prepare: ({ metadata }) => omit(metadata.annotations, "pv.kubernetes.io/bind-completed"),
    release({ metadata, spec }) {
      omit(spec, "volumeName");
      omit(metadata.annotations, "pv.kubernetes.io/bound-by-controller", "volume.kubernetes.io/selected-node");
    },
  },
  Pod: {
    ...WORKLOAD,
    keepsStatus: no,
    skip(pod, { controller }) {
      if (isFinished(pod as Pod) || (controller?.kind === "Job" && isJobFinished(controller)))
        return "it had finished, and is not run again";
      return madeAgainBy(controller);
    },
    prepare({ spec }, { metadata }) {
      omit(spec, "ephemeralContainers");
      // The scheduler's choice of a node has no field manager, and the pod is scheduled anew.
      if (!metadata.managedFields?.some(({ fieldsV1 }) => childAt(childAt(fieldsV1, "f:spec"), "f:nodeName")))
        omit(spec, "nodeName");
    },
  },
  // Earlier revisions are what `kubectl rollout undo` needs, and no controller makes those again.
  "ReplicaSet.apps": {
    order: ORDER.history,
    skip: ({ metadata, spec }, { controller }) =>
      (spec?.replicas !== 0 || metadata.annotations?.[ROLLOUT] === controller?.metadata.annotations?.[ROLLOUT]) &&
      madeAgainBy(controller),
  },
  "ControllerRevision.apps": {
    order: ORDER.history,
    skip: ({ revision }, { controller, siblings }) =>
      !siblings.some((other) => Number(childAt(other, "revision")) > Number(revision)) && madeAgainBy(controller),
  },
  "Job.batch": {
    ...WORKLOAD,
    keepsStatus: isJobFinished,
    prepare({ spec = {} }, original, hasDependents) {
      // A finished Job is created suspended, so that it starts no pod before it has its status back.
      if (isJobFinished(original)) spec.suspend = true;
      // With its old selector, a running Job adopts the pods that are left instead of starting others.
      else if (hasDependents) spec.manualSelector = true;
      if (spec.manualSelector) return;
      omit(childAt(spec.selector, "matchLabels"), ...JOB_UID_LABELS);
      omit(childAt(childAt(spec.template, "metadata"), "labels"), ...JOB_UID_LABELS);
    },
    afterStatus: (job) => isJobFinished(job) && { spec: { suspend: job.spec?.suspend ?? false } },
  },
  "Deployment.apps": WORKLOAD,
  "StatefulSet.apps": WORKLOAD,
  "DaemonSet.apps": WORKLOAD,
  "CronJob.batch": WORKLOAD,
  ReplicationController: WORKLOAD,
  ResourceQuota: CHECK,
  LimitRange: CHECK,
  "APIService.apiregistration.k8s.io": {
    ...CHECK,
    skip: ({ metadata }) =>
      metadata.labels?.["kube-aggregator.kubernetes.io/automanaged"] !== undefined &&
      "the API server makes it for its CRD",
  },
  "MutatingWebhookConfiguration.admissionregistration.k8s.io": CHECK,
  "ValidatingWebhookConfiguration.admissionregistration.k8s.io": CHECK,
  "MutatingAdmissionPolicyBinding.admissionregistration.k8s.io": CHECK,
  "ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io": CHECK,
};

export function restoringOf(kind: Kind): Restoring & { order: number } {
  const key = groupKind(kind);
  return { order: isBuiltIn(kind) ? ORDER.settings : ORDER.custom, ...(Object.hasOwn(KINDS, key) && KINDS[key]) };
}

/** Whether this is a namespace's `default` ServiceAccount, as Kubernetes makes it. */
export function isBlankDefault(object: KubeObject): boolean {
  const { apiVersion: _version, kind, metadata, ...body } = object;
  const added = [
    ...Object.values(body),
    metadata.labels,
    metadata.annotations,
    metadata.ownerReferences,
    metadata.finalizers,
  ];
  return kind === "ServiceAccount" && isAutoCreated(refOf(object)) && added.every((value) => value === undefined);
}

/** Whether the object selects its dependents by labels that hold the original's uid, which then have to stay. */
export const keepsOldSelector = (copy: KubeObject) => childAt(childAt(copy, "spec"), "manualSelector") === true;

export function keepsStatus(object: Body, isCalledOff: boolean): boolean {
  const hasStatus = isRecord(object.status) && Object.keys(object.status).length > 0;
  return hasStatus && (restoringOf(object).keepsStatus?.(object) ?? (isCalledOff || !isBuiltIn(object)));
}
