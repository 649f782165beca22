import fc from "fast-check";
import { expect, test } from "vitest";
import { keepsAnnotation } from "../../kube/snapshot/fields.ts";
import { OWNER } from "../../model/marks.ts";
import { isLabelValue } from "../../model/selector.ts";
import { controllerId, APPLIED } from "./marks.ts";
import { recordedKinds } from "./child-kinds.ts";
import { wantedChild } from "./wanted.ts";

const CRD = "apps.example.com";
const ownerIn = (namespace, annotations?) => ({
  apiVersion: "example.com/v1",
  kind: "App",
  metadata: { name: "app", namespace, uid: "u", resourceVersion: "5", annotations },
});
const wanted = (child, namespaced = true, owner = ownerIn("home")) =>
  wantedChild({ controller: "c", owner }, child, namespaced, CRD);
const map = (metadata = {}, rest = {}) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name: "a", ...metadata },
  ...rest,
});

test.for([
  ["home", undefined, true, "ConfigMap"],
  ["home", "home", true, "ConfigMap"],
  ["home", "away", true, "ConfigMap/far"],
  ["home", "home", false, "ConfigMap/far"],
  [undefined, "away", true, "ConfigMap"],
  [undefined, undefined, false, "ConfigMap"],
])("owner in %s, child in %s, namespaced %s: %s", ([home, namespace, namespaced, childKind]) => {
  const child = wanted(map({ namespace }), namespaced, ownerIn(home));
  expect(child.childKind).toBe(childKind);
  expect(child.manifest.metadata.ownerReferences?.map(({ uid }) => uid)).toEqual(
    childKind.endsWith("/far") ? undefined : ["u"],
  );
});

test("a far child gets no reference to its owner or the CRD, even if the manifest has them", () => {
  const crd = { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", name: CRD, uid: "d" };
  const ownerReferences = [crd, { apiVersion: "example.com/v1", kind: "App", name: "app", uid: "u" }];
  expect(wanted(map({ ownerReferences }), false).manifest.metadata.ownerReferences).toBeUndefined();
});

test("the digest follows what is asked for, and nothing else", () => {
  const { digest } = wanted(map({}, { data: { a: "1", b: "2" } }));
  expect(wanted(map({ uid: "x", resourceVersion: "9" }, { data: { b: "2", a: "1" }, status: {} })).digest).toBe(digest);
  expect(wanted(map({}, { data: { a: "1" } })).digest).not.toBe(digest);
});

test.for([
  [{ metadata: { name: "a" } }, true, "home", "needs an apiVersion, a kind"],
  [map({ name: undefined, generateName: "a-" }), true, "home", "metadata.name"],
  [map(), true, undefined, "needs a namespace"],
  [{ apiVersion: "v1", kind: "Namespace", metadata: { name: "home" } }, false, "home", "each would wait"],
  [{ apiVersion: "example.com/v2", kind: "App", metadata: { name: "app" } }, true, "home", "each would wait"],
  [map({}, { kind: "Secret", stringData: { pin: 1234 } }), true, "home", /^stringData.pin of a Secret must be text$/],
])("refuses %j", ([child, namespaced, home, message]) => {
  expect(() => wanted(child, namespaced, ownerIn(home))).toThrow(message);
});

test("a record that somebody has edited gives only what is well formed", () => {
  const owner = ownerIn("home", { "children.lastrites.dev/c": "Secret,,../x,Role.rbac.authorization.k8s.io/far,a b" });
  expect(recordedKinds({ controller: "c", owner })).toEqual(["Secret", "Role.rbac.authorization.k8s.io/far"]);
});

test("a snapshot keeps whose child it is, and no digest of what it holds", () => {
  expect([OWNER, APPLIED].map(keepsAnnotation)).toEqual([true, false]);
});

test("any two names give two label values", () => {
  const name = fc.string({ minLength: 1, maxLength: 100, size: "max" });
  const distinct = (a) => isLabelValue(controllerId(a)) && controllerId(a) !== controllerId(`${a}!`);
  fc.assert(fc.property(name, distinct), { seed: 1 });
});
