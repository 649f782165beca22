// Hand-built snapshots, for judging without a cluster.
import { builtInResources } from "../../src/kube/snapshot/built-in.ts";
import { Graph } from "../../src/model/graph.ts";
import type { ApiResource } from "../../src/model/kinds.ts";
import { groupKind, groupOf } from "../../src/model/object.ts";
import type { Snapshot } from "../../src/model/snapshot.ts";

const BUILT_IN = builtInResources();
const NOW = Date.parse("2030-01-01T12:00:00Z");
const RBAC = "rbac.authorization.k8s.io/v1";
export const ago = (seconds: number) => new Date(NOW - seconds * 1000).toISOString();

/** `make("Pod", "ns/name")` for a built-in kind, or `make("example.com/v1 Kiln", "name")`. It is a day old. */
export function make(type: string, key: string, { metadata, ...rest }: any = {}): any {
  const [kind, apiVersion = BUILT_IN.find((one) => one.kind === kind)!.apiVersion] = type.split(" ").reverse();
  const [name, namespace] = key.split("/").reverse();
  const identity = { name, ...(namespace && { namespace }), uid: `${kind}:${key}`, resourceVersion: "1" };
  return { apiVersion, kind, ...rest, metadata: { ...identity, creationTimestamp: ago(86_400), ...metadata } };
}

export const withMeta = (object: any, metadata: object) => ({
  ...object,
  metadata: { ...object.metadata, ...metadata },
});

export const deleted = (object: any, seconds = 3600) => withMeta(object, { deletionTimestamp: ago(seconds) });

export function held(object: any, finalizer: string, manager?: string) {
  const { finalizers = [], managedFields = [] } = object.metadata;
  const fieldsV1 = { "f:metadata": { "f:finalizers": { [`v:"${finalizer}"`]: {} } } };
  return withMeta(object, {
    finalizers: [...finalizers, finalizer],
    managedFields: [...managedFields, ...(manager ? [{ manager, fieldsV1 }] : [])],
  });
}

export function owned(object: any, { apiVersion, kind, metadata: { name, uid } }: any, more: object = {}) {
  const reference = { apiVersion, kind, name, uid, blockOwnerDeletion: true, ...more };
  return withMeta(object, { ownerReferences: [...(object.metadata.ownerReferences ?? []), reference] });
}

export const condition = (type: string, status: string, message = "", reason = "") => ({
  type,
  status,
  message,
  reason,
});

export const dyingNamespace = (name: string, ...conditions: object[]) =>
  deleted(make("Namespace", name, { spec: { finalizers: ["kubernetes"] }, status: { conditions } }));

/** A healthy operator with rights on an API group. Spread `Object.values` of it, less the parts that are to be gone. */
export function operator(key: string, group: string) {
  const [namespace, name] = key.split("/");
  const spec = { serviceAccountName: name, containers: [{ name: "main", image: "example.com/program:1" }] };
  const deployment = make("Deployment", key, { spec: { replicas: 1, template: { spec } } });
  const status = { phase: "Running", conditions: [condition("Ready", "True")] };
  return {
    deployment,
    pod: owned(make("Pod", `${key}-0`, { spec, status }), deployment, { controller: true }),
    account: make("ServiceAccount", key),
    role: make("ClusterRole", `${name}-role`, { rules: [{ apiGroups: [group], resources: ["*"], verbs: ["*"] }] }),
    binding: make(`${RBAC} ClusterRoleBinding`, `${namespace}-${name}`, {
      roleRef: { kind: "ClusterRole", name: `${name}-role` },
      subjects: [{ kind: "ServiceAccount", namespace, name }],
    }),
  };
}

/** A cluster that was read in full. It serves the kinds of these objects, and has the namespaces that they are in. */
export function graphOf(
  objects: any[],
  { hidden = [], without = [], ...snapshot }: Partial<Snapshot> & { hidden?: string[]; without?: string[] } = {},
): Graph {
  const resources = new Map<string, ApiResource>(BUILT_IN.map((one) => [`${one.apiVersion} ${one.kind}`, one]));
  const namespaces = new Set<string>();
  for (const { apiVersion, kind, metadata } of objects) {
    if (metadata.namespace) namespaces.add(metadata.namespace);
    if (resources.has(`${apiVersion} ${kind}`) || !groupOf(apiVersion)) continue;
    const names = { plural: `${kind.toLowerCase()}s`, singular: kind.toLowerCase(), shortNames: [], categories: [] };
    const serving = {
      namespaced: Boolean(metadata.namespace),
      verbs: ["list", "delete"],
      subresources: [],
      preferred: true,
    };
    resources.set(`${apiVersion} ${kind}`, { apiVersion, kind, ...names, ...serving });
  }
  for (const { kind, metadata } of objects) if (kind === "Namespace") namespaces.delete(metadata.name);
  const homes = [...namespaces].filter((name) => !without.includes(name)).map((name) => make("Namespace", name));
  const readable = [...resources.values()].filter(({ kind }) => !hidden.includes(kind));
  return new Graph({
    origin: "cluster",
    takenAt: ago(0),
    resources: [...resources.values()],
    unavailable: [],
    objects: [...objects, ...homes].filter(({ kind }) => !hidden.includes(kind)),
    listed: Object.fromEntries(readable.map((resource) => [groupKind(resource), "all"])),
    unread: hidden.map((resource) => ({ resource, reason: "forbidden" })),
    probes: [],
    ...snapshot,
  });
}
