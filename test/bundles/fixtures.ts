import type { BundleReport } from "../../src/lifecycle/bundle/report.ts";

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
