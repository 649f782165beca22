import { expect, test } from "vitest";
import { graphOf, held, make } from "../../../test/support/cases-offline.ts";
import { describe, refOf } from "../../model/object.ts";
import { plan } from "./index.ts";

const shop = make("Namespace", "shop");
const account = make("ServiceAccount", "shop/ci");
const roleRef = { kind: "ClusterRole", name: "admin" };
const binding = (name, subject) => ({
  ...make(name.includes("/") ? "RoleBinding" : "ClusterRoleBinding", name),
  roleRef,
  subjects: [subject],
});
const ci = { kind: "ServiceAccount", namespace: "shop", name: "ci" };
const secretOf = (namespace) => ({
  ...make("storage.k8s.io/v1 StorageClass", "fast"),
  parameters: {
    "csi.storage.k8s.io/provisioner-secret-name": "login",
    "csi.storage.k8s.io/provisioner-secret-namespace": namespace,
  },
});
const alias = (externalName) => ({ ...make("Service", "web/db"), spec: { type: "ExternalName", externalName } });

test.each([
  [binding("a", ci), "ServiceAccount shop/ci"],
  [binding("web/a", ci), "ServiceAccount shop/ci"],
  [binding("a", { ...ci, name: "absent" }), "ServiceAccount shop/absent"],
  [binding("a", { kind: "User", name: "system:serviceaccount:shop:ci" }), "ServiceAccount shop/ci"],
  [binding("a", { kind: "Group", name: "system:serviceaccounts:shop" }), "Namespace shop"],
  [secretOf("shop"), "Secret shop/login"],
  [alias("db.shop.svc.cluster.local"), "Service shop/db"],
  [
    { ...make("networking.k8s.io/v1 IngressClass", "a"), spec: { parameters: { namespace: "shop" } } },
    "Namespace shop",
  ],
  [binding("shop/a", ci), undefined],
  [binding("a", { ...ci, namespace: "web" }), undefined],
  [binding("a", { kind: "Group", name: "system:serviceaccounts" }), undefined],
  [secretOf("${pvc.namespace}"), undefined],
  [alias("db.shop.example.com"), undefined],
])("what is left pointing into a deleted namespace: %#", (object, to) => {
  const { dangling } = plan(graphOf([shop, account, object]), [refOf(shop)]);
  expect(dangling?.map((entry) => [entry.object, describe(entry.to), entry.confidence])).toEqual(
    to && [[refOf(object), to, "certain"]],
  );
});

test("a binding is left by a delete of its account alone, but not if it is deleted too", () => {
  const objects = [account, binding("a", ci)];
  expect(plan(graphOf(objects), [refOf(account)]).dangling).toHaveLength(1);
  expect(plan(graphOf(objects), objects.map(refOf)).dangling).toBeUndefined();
});

test("a binding is only likely left by an account that hangs", () => {
  const { dangling } = plan(graphOf([held(account, "a.io/x"), binding("a", ci)]), [refOf(account)]);
  expect(dangling).toMatchObject([{ confidence: "likely" }]);
});

test.each([
  ["LoadBalancer", [{ ip: "203.0.113.7" }, { hostname: "lb.example.com" }], ["203.0.113.7", "lb.example.com"]],
  ["LoadBalancer", [], undefined],
  ["ClusterIP", [{ ip: "203.0.113.7" }], undefined],
])("a Service of type %s with %j gives up %j", (type, ingress, addresses) => {
  const service = { ...make("Service", "shop/web"), spec: { type }, status: { loadBalancer: { ingress } } };
  expect(plan(graphOf([shop, service]), [refOf(shop)]).addressesLost?.[0].addresses).toEqual(addresses);
});
