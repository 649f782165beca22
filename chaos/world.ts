// The kinds, rules, Mirror and Protections that a run is made of.
import { GROUP, pluralOf } from "./check/timeline.ts";
import type { Side } from "./history.ts";

export const NAMESPACES = ["north", "south", "east", "west"];
export const KINDS: Record<Side, string[]> = {
  member: ["App", "Task", "Part", "Grant", "Claim", "Site", "Source", "Setting", "Vault"],
  hub: ["Source", "Setting"],
};

/** Rules and the Mirror name v1, which a fault can retire. Users write v2, which is always served. */
export const of = (kind: string, version = "v1") => ({ apiVersion: `${GROUP}/${version}`, kind });
export const tasks = { ...of("Task"), match: { labels: { app: "$(name)" } }, onDelete: "Wait" };
export const parts = { ...of("Part"), match: { fields: { ".spec.apps[*]": "$(name)" } }, onDelete: "Cascade" };
const grants = { ...of("Grant"), match: { labels: { owner: "$(uid)" } }, onDelete: "Cascade" };
const claims = { ...of("Claim"), match: { fields: { ".spec.app": "$(name)" } }, onDelete: "Refuse" };

const SPECS: Record<string, object> = {
  wait: { dependents: [tasks] },
  ordered: { dependents: [tasks, parts, grants] },
  refuse: { dependents: [claims] },
  await: { awaitDeletionOf: [{ ...of("Site"), name: "$(.spec.site)" }], dependents: [grants] },
};
export const RULE_NAMES = Object.keys(SPECS);

/** A rule takes the Apps that have its name as a label. Narrowed, it takes only the gold ones. */
export const selectorOf = (rule: string, narrow: boolean) => ({
  matchLabels: { [rule]: "yes", tier: narrow ? "gold" : null },
});

export const ruleSpec = (name: string, spec = SPECS[name]) => ({
  target: { ...of("App"), selector: { matchLabels: { [name]: "yes" } } },
  ...spec,
});

export const HUB_SECRET = { namespace: "default", name: "hub" };
export const MIRROR_SPEC = {
  source: { kubeconfigSecretRef: HUB_SECRET, ...of("Source"), selector: { matchLabels: { member: "here" } } },
  companions: [{ ...of("Setting"), name: "$(.spec.settings[*])" }],
  deletionPolicy: "Delete",
};

export const GUARD_SPEC = { target: { ...of("Vault"), selector: { matchLabels: { guarded: "yes" } } } };

/** The Protections that retain, by name. Each takes the claims that have its name as a label. */
export const RETAIN_FOR: Record<string, string> = { brief: "1s", longer: "2s" };

export const retainSpec = (name: string, retainFor = RETAIN_FOR[name]) => ({
  target: { apiVersion: "v1", kind: "PersistentVolumeClaim", selector: { matchLabels: { [name]: "yes" } } },
  onDelete: "Retain",
  retainFor,
});

/** The apiVersion and kind of each resource that users write. */
export const TYPES: Record<string, { apiVersion: string; kind: string }> = Object.fromEntries(
  [
    ...KINDS.member.map((kind) => of(kind, "v2")),
    { apiVersion: "lastrites.dev/v1alpha1", kind: "DeletionRule" },
    { apiVersion: "lastrites.dev/v1alpha1", kind: "Mirror" },
    { apiVersion: "lastrites.dev/v1alpha1", kind: "Protection" },
    ...["Namespace", "PersistentVolume", "PersistentVolumeClaim"].map((kind) => ({ apiVersion: "v1", kind })),
    { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition" },
  ].map((type) => [pluralOf(type), type]),
);

export function definitionSpec(resource: string, servesV1 = true) {
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  return {
    group: GROUP,
    scope: resource === "grants" ? "Cluster" : "Namespaced",
    names: { kind: TYPES[resource]!.kind, plural: resource },
    versions: [
      { name: "v1", served: servesV1, storage: false, schema, subresources: { status: {} } },
      { name: "v2", served: true, storage: true, schema, subresources: { status: {} } },
    ],
  };
}

export const VERBS = ["get", "list", "watch", "create", "patch", "delete"];

/** The operators' role. It may delete anything of the run's, so that a wrong delete would succeed and be seen. */
export function role(side: Side, revoked?: { resource: string; verbs: string[] }) {
  const others = ["", "lastrites.dev", "coordination.k8s.io", "apiextensions.k8s.io", "admissionregistration.k8s.io"];
  const ours = KINDS[side]
    .map((kind) => pluralOf({ kind }))
    .flatMap((resource) => {
      const verbs = VERBS.filter((verb) => resource !== revoked?.resource || !revoked.verbs.includes(verb));
      return verbs.length > 0 ? { apiGroups: [GROUP], resources: [resource, `${resource}/status`], verbs } : [];
    });
  return {
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "ClusterRole",
    metadata: { name: "chaos" },
    rules: [{ apiGroups: others, resources: ["*"], verbs: VERBS }, ...ours],
  };
}
