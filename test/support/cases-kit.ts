// The parts that stuck deletions are built from, on a real control plane. No operator or kubelet runs there.
import type { WriteOptions } from "../../src/kube/client.ts";
import { refOf, type Ref } from "../../src/model/object.ts";
import type { Cluster } from "./cluster.ts";
import { waitFor } from "./wait-for.ts";

export const RBAC = "rbac.authorization.k8s.io/v1";
export const ADMISSION = "admissionregistration.k8s.io/v1";
export const CONTAINERS = [{ name: "main", image: "example.com/nothing:1" }];

/** A deletion that is set up to go wrong. Until `trigger` is called nothing has been deleted, so it can be audited. */
export interface Case {
  /** What a user would ask about. */
  target: any;
  code: string;
  culprit: Pick<Ref, "kind" | "name"> & { missing?: true };
  /** Deletes, and waits until it has gone wrong. */
  trigger(): Promise<unknown>;
  /** The other objects that a test may want to look at. */
  parts: Record<string, any>;
}

export const object = (apiVersion: string, kind: string, metadata: object, rest: object = {}) => ({
  apiVersion,
  kind,
  metadata,
  ...rest,
});
export const present = ({ kind, metadata }: any) => ({ kind, name: metadata.name });
export const missing = (gone: any) => ({ ...present(gone), missing: true as const });

export function ownerReference({ apiVersion, kind, metadata: { name, uid } }: any, more: object = {}) {
  return { apiVersion, kind, name, uid, blockOwnerDeletion: true, ...more };
}

/** How the command line is told of an object. */
export function argumentsOf({ apiVersion, kind, metadata: { name, namespace } }: any): string[] {
  const group = apiVersion.includes("/") ? `.${apiVersion.split("/")[0]}` : "";
  return [`${kind.toLowerCase()}${group}/${name}`, ...(namespace ? ["-n", namespace] : [])];
}

export function kit(cluster: Cluster) {
  const patch = (target: any, merge: object, options?: WriteOptions): Promise<any> =>
    cluster.client.patch(refOf(target), { merge }, options);
  const setStatus = (target: any, status: object) => patch(target, { status }, { subresource: "status" });
  const marked = (target: any) => waitFor(async () => (await cluster.get(target)).metadata.deletionTimestamp);
  const podIn = (namespace: string) =>
    waitFor(async () => (await cluster.client.list({ apiVersion: "v1", kind: "Pod" }, { namespace }))[0]);
  const namespace = (prefix: string) => cluster.apply(object("v1", "Namespace", { name: cluster.unique(prefix) }));

  return {
    patch,
    setStatus,
    marked,
    podIn,
    namespace,
    removeAndWait: async (target: any, condition: string) => {
      await cluster.remove(target);
      const isTrue = ({ type, status }: any) => type === condition && status === "True";
      await waitFor(async () => (await cluster.get(target)).status.conditions?.some(isTrue));
    },
    /** A Deployment with a ready pod and all rights, which stands for a controller that the catalog knows by this name. */
    runController: async (home: string, name: string) => {
      const [metadata, labels] = [{ namespace: home, name }, { program: name }];
      const template = { metadata: { labels }, spec: { serviceAccountName: name, containers: CONTAINERS } };
      const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" };
      await cluster.apply([
        object("v1", "ServiceAccount", metadata),
        object(RBAC, "ClusterRoleBinding", { name }, { roleRef, subjects: [{ kind: "ServiceAccount", ...metadata }] }),
        object("apps/v1", "Deployment", metadata, { spec: { selector: { matchLabels: labels }, template } }),
      ]);
      await setStatus(await podIn(home), { phase: "Running", conditions: [{ type: "Ready", status: "True" }] });
    },
    /** A new kind with one instance, and the operator that put its finalizer there, in `home` or a namespace of its own. */
    operated: async (kind: string, { inside = false, ready = true, bindLocally = false } = {}) => {
      const name = cluster.unique(`${kind.toLowerCase()}-operator`);
      const [type, place] = await Promise.all([cluster.defineCrd({ kind }), namespace(kind.toLowerCase())]);
      const home = (inside ? place : await namespace("operators")).metadata.name;
      const group = type.apiVersion.split("/")[0];
      const labels = { program: name };
      const template = { metadata: { labels }, spec: { serviceAccountName: name, containers: CONTAINERS } };
      const grant = {
        roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name },
        subjects: [{ kind: "ServiceAccount", namespace: home, name }],
      };
      const [account, role, binding, deployment, created] = await cluster.apply([
        object("v1", "ServiceAccount", { name, namespace: home }),
        object(RBAC, "ClusterRole", { name }, { rules: [{ apiGroups: [group], resources: ["*"], verbs: ["*"] }] }),
        bindLocally
          ? object(RBAC, "RoleBinding", { name, namespace: place.metadata.name }, grant)
          : object(RBAC, "ClusterRoleBinding", { name }, grant),
        object(
          "apps/v1",
          "Deployment",
          { name, namespace: home },
          { spec: { selector: { matchLabels: labels }, template } },
        ),
        // The server tracks no field managers on an object that was applied with no fields.
        object(type.apiVersion, kind, { name: "first", namespace: place.metadata.name }, { spec: { size: 1 } }),
      ]);
      const finalizer = `${group}/tidy`;

      const instance = await patch(created, { metadata: { finalizers: [finalizer] } }, { fieldManager: name });
      const pod = await podIn(home);
      if (ready) await setStatus(pod, { phase: "Running", conditions: [{ type: "Ready", status: "True" }] });
      const definition = await cluster.get({
        apiVersion: "apiextensions.k8s.io/v1",
        kind: "CustomResourceDefinition",
        name: `${kind.toLowerCase()}s.${group}`,
      });
      return { namespace: place, definition, group, instance, finalizer, deployment, pod, account, role, binding };
    },
    /** A bound claim whose volume is destroyed on release, and a pod spec that mounts it on a node. */
    storage: async (place: any) => {
      const { name } = place.metadata;
      const sized = { accessModes: ["ReadWriteOnce"], storageClassName: name };
      const [node, volume] = await cluster.apply([
        object("v1", "Node", { name }),
        object(
          "v1",
          "PersistentVolume",
          { name, annotations: { "pv.kubernetes.io/provisioned-by": "disks.example.com" } },
          {
            spec: {
              ...sized,
              capacity: { storage: "1Gi" },
              persistentVolumeReclaimPolicy: "Delete",
              csi: { driver: "disks.example.com", volumeHandle: name },
            },
          },
        ),
      ]);

      const claim = await cluster.apply(
        object(
          "v1",
          "PersistentVolumeClaim",
          { name: "data", namespace: name },
          { spec: { ...sized, volumeName: name, resources: { requests: { storage: "1Gi" } } } },
        ),
      );
      // After a conflict the binder waits a quarter of a minute, unless the claim changes.
      const nudge = () => patch(claim, { metadata: { annotations: { nudge: cluster.unique("n") } } });
      await waitFor(async () => (await cluster.get(claim)).status.phase === "Bound" || !(await nudge()));
      const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "data" } }];
      return {
        node,
        volume,
        claim,
        podSpec: { nodeName: name, containers: CONTAINERS, tolerations: [{ operator: "Exists" }], volumes },
      };
    },
    /** Waits until admission has taken up a new webhook or policy, which takes the server a moment. */
    refused: (verb: string, target: any, ...more: string[]) =>
      waitFor(() =>
        cluster.kubectl([verb, ...argumentsOf(target), ...more, "--dry-run=server"]).then(
          () => false,
          () => true,
        ),
      ),
  };
}
