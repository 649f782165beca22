import { expect, test } from "vitest";
import { refOf } from "../../model/object.ts";
import { assumedResource, builtInResources } from "./built-in.ts";
import { ruleNeeds } from "./rule-fields.ts";
import { snapshotScopeOf } from "./scope.ts";

const SPACE = { apiVersion: "example.com/v1", kind: "Space" };
const resources = [
  ...builtInResources().filter((r) => r.preferred),
  assumedResource(SPACE.apiVersion, SPACE.kind, true),
];
const object = (kind, metadata, rest = {}) => ({
  apiVersion: "v1",
  kind,
  metadata: { name: "x", uid: "u", ...metadata },
  ...rest,
});
const dying = { deletionTimestamp: "2026-01-01T00:00:00Z" };
const local = (metadata = {}) => object("ConfigMap", { namespace: "shop", ...metadata });
const shop = (metadata = {}) => object("Namespace", { name: "shop", ...metadata });
const rule = (onDelete) =>
  object(
    "DeletionRule",
    {},
    { spec: { target: { apiVersion: "v1", kind: "ConfigMap" }, dependents: [{ ...SPACE, onDelete }] } },
  );
const binding = object("ClusterRoleBinding", {}, { subjects: [{ kind: "ServiceAccount", namespace: "shop" }] });
const webhook = object(
  "ValidatingWebhookConfiguration",
  {},
  { webhooks: [{ clientConfig: { service: { namespace: "hooks" } } }] },
);
const heldSpace = object("Space", { namespace: "shop", ...dying, finalizers: ["a/b"] }, SPACE);
const deployment = (replicas) => object("Deployment", { namespace: "ops" }, { spec: { replicas } });
const ownerReferences = [{ apiVersion: "scheduling.k8s.io/v1", kind: "PriorityClass" }];

test("a live namespace is only a place, when no deletion of it is previewed", () => {
  const wants = snapshotScopeOf([refOf(shop())], resources, [shop(), binding], ruleNeeds([]), false);
  expect(wants.filter(({ resource }) => resource.kind === "Space").map(({ namespace }) => namespace)).toEqual(["shop"]);
});

test.each([
  ["a live object", [local()], { Space: "shop", Pod: "shop", Event: "shop default", PriorityClass: "*" }],
  ["a terminating namespace", [shop(dying)], { Space: "shop", Node: "*", PriorityClass: "" }],
  ["a live namespace", [shop()], { Space: "*" }],
  ["a namespace in foreground deletion", [shop({ ...dying, finalizers: ["foregroundDeletion"] })], { Space: "*" }],
  ["a cluster-scoped object", [object("Node", dying)], { Space: "*" }],
  [
    "foreground deletion",
    [local({ ...dying, finalizers: ["foregroundDeletion"] })],
    { Pod: "shop", PriorityClass: "*" },
  ],
  ["a cluster-scoped owner", [local({ ...dying, ownerReferences })], { PriorityClass: "*" }],
  ["somebody's finalizer", [shop(dying), local({ finalizers: ["a/b"] })], { Pod: "*", Lease: "*", Space: "shop" }],
  ["a controller that runs", [heldSpace, deployment(1)], { Space: "shop" }],
  ["one that is scaled down", [heldSpace, deployment(0)], { Space: "*" }],
  ["a namespace with a controller in it", [local(), binding], { Space: "*" }],
  ["a webhook", [local(), webhook], { Service: "shop hooks", Space: "shop" }],
  ["a rule that waits", [local(), rule("Wait")], { Space: "*", Pod: "shop" }],
  ["a rule that cascades", [local(), rule("Cascade")], { Space: "*", Pod: "*" }],
])("where to read for %s", (_, seen, expected) => {
  const wants = snapshotScopeOf(
    [refOf(seen[0])],
    resources,
    seen,
    ruleNeeds(seen.filter(({ kind }) => kind === "DeletionRule")),
  );
  const where = (kind) =>
    wants
      .filter((want) => want.resource.kind === kind)
      .map((want) => want.namespace ?? "*")
      .join(" ");
  expect(Object.fromEntries(Object.keys(expected).map((kind) => [kind, where(kind)]))).toEqual(expected);
});
