import { syncBundle, type BundleOptions, type BundleReport } from "../../src/lifecycle/bundle/index.ts";
import type { Cluster } from "../support/cluster.ts";

export const PART_OF = "applyset.kubernetes.io/part-of";
export const KINDS = "applyset.kubernetes.io/contains-group-kinds";
export const NAMESPACES = "applyset.kubernetes.io/additional-namespaces";
export const RBAC = "rbac.authorization.k8s.io/v1";

export const object = (apiVersion: string, kind: string, name: string, metadata = {}, rest = {}): any => ({
  apiVersion,
  kind,
  metadata: { name, ...metadata },
  ...rest,
});
export const map = (name: string, metadata = {}, data = { a: "1" }) =>
  object("v1", "ConfigMap", name, metadata, { data });
export const account = (name: string, metadata = {}) => object("v1", "ServiceAccount", name, metadata);
export const space = (name: string) => object("v1", "Namespace", name);
export const service = (name: string, metadata = {}) =>
  object("v1", "Service", name, metadata, {
    spec: { clusterIP: "None", selector: { a: name }, ports: [{ port: 80 }] },
  });

export function deployment(name: string, metadata = {}) {
  const template = { metadata: { labels: { a: name } }, spec: { containers: [{ name: "main", image: "none" }] } };
  return object("apps/v1", "Deployment", name, metadata, {
    spec: { selector: { matchLabels: { a: name } }, template },
  });
}

export function widgets(group: string, ...versions: string[]) {
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const spec = {
    group,
    scope: "Namespaced",
    names: { kind: "Widget", plural: "widgets" },
    versions: versions.map((name, index) => ({ name, served: true, storage: index === 0, schema })),
  };
  return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", `widgets.${group}`, {}, { spec });
}

/** `Kind/name` to action and status. */
export function outcomes({ objects }: BundleReport) {
  return Object.fromEntries(
    objects.map(({ object, action, status }) => [`${object.kind}/${object.name}`, `${action} ${status}`]),
  );
}

export function entry({ objects }: BundleReport, name: string) {
  return objects.find(({ object }) => object.name === name)!;
}

/** For the fault proxy: a request that changes something. */
export const isWrite = ({ method, query, body }: any) =>
  method !== "GET" && !query.has("dryRun") && !body.includes("dryRun");

export const asJson = (...objects: object[]) => objects.map((one) => JSON.stringify(one)).join("\n");

/** A namespace, and a way to sync the bundle `app` in it through a proxy of its own. */
export async function setUpBundle(cluster: Cluster, namespace?: string) {
  namespace ??= await cluster.namespace();
  const proxy = await cluster.proxy();
  const client = await cluster.connect(proxy.kubeconfig);
  const get = (one: any) => cluster.get({ apiVersion: one.apiVersion, kind: one.kind, namespace, ...one.metadata });
  return {
    namespace,
    proxy,
    get,
    sync: (manifests: any[], options: Partial<BundleOptions> = {}) =>
      syncBundle(client, { name: "app", namespace, manifests, ...options }),
    cli: (input: string, ...args: string[]) =>
      cluster.runCli(["sync", "app", "-n", namespace, "-f", "-", ...args], { input }),
    parent: () => get(object("v1", "Secret", "app")),
    edit: (one: any, merge: object) => cluster.client.patch({ ...one, namespace, ...one.metadata }, { merge }),
    writes: () => proxy.requests(isWrite).map(({ method, resource, name }) => `${method} ${resource}/${name}`),
  };
}

export const KEEP = { annotations: { "lastrites.dev/keep": "true" } };

/** Metadata that makes these stored objects the owners. */
export const ownedBy = (...owners: any[]) => ({
  ownerReferences: owners.map(({ apiVersion, kind, metadata: { name, uid } }) => ({ apiVersion, kind, name, uid })),
});

const storage = { accessModes: ["ReadWriteOnce"], storageClassName: "" };
export const claim = (name: string, metadata = {}, volumeName?: string) =>
  object("v1", "PersistentVolumeClaim", name, metadata, {
    spec: { ...storage, volumeName, resources: { requests: { storage: "1Gi" } } },
  });

/** A volume that is reserved for a stored claim, and whose data goes with that claim. */
export const volumeFor = ({ metadata: { namespace, name, uid }, spec }: any) =>
  object(
    "v1",
    "PersistentVolume",
    spec.volumeName,
    {},
    {
      spec: {
        ...storage,
        capacity: { storage: "1Gi" },
        persistentVolumeReclaimPolicy: "Delete",
        claimRef: { namespace, name, uid },
        csi: { driver: "disks.example.com", volumeHandle: spec.volumeName },
      },
    },
  );

export const deletionRule = (name: string, target: object, dependents: object[]) =>
  object("lastrites.dev/v1alpha1", "DeletionRule", name, {}, { spec: { target, dependents } });
