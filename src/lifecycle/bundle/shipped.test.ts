import { expect, test } from "vitest";
import { parentOf } from "./applyset.ts";
import { copyInputs, prepare } from "./shipped.ts";

const resources = ["ConfigMap", "Secret"].map((kind) => ({ apiVersion: "v1", kind, namespaced: true }));
const ship = (...inputs: any[]) => prepare(copyInputs(inputs), parentOf("app", "shop"), resources);
const one = (kind: string, metadata: object, rest = {}) => ({ apiVersion: "v1", kind, metadata, ...rest });

test("a manifest that was saved from a cluster loses what the server wrote, and the input is left alone", () => {
  const saved = one("ConfigMap", { name: "a", uid: "u", resourceVersion: "7", managedFields: [], labels: { a: "b" } });
  const before = structuredClone(saved);
  expect(Object.keys(ship(saved)[0]!.manifest.metadata!).sort()).toEqual([
    "annotations",
    "labels",
    "name",
    "namespace",
  ]);
  expect(saved).toEqual(before);
});

test("an object that is written twice alike counts once", () => {
  expect(ship(one("ConfigMap", { name: "a" }), one("ConfigMap", { name: "a", namespace: "shop" }))).toHaveLength(1);
});

test.for([
  [
    [one("ConfigMap", { name: "a" }), one("ConfigMap", { name: "a" }, { data: {} })],
    "manifests[1]: ConfigMap shop/a is also at manifests[0]",
  ],
  [
    [{ manifest: one("ConfigMap", { generateName: "a-" }), file: "f", line: 3 }],
    "f:3: this ConfigMap needs a valid metadata.name",
  ],
  [[one("Secret", { name: "app" })], "where the bundle is recorded"],
  [[one("Secret", { name: "s" }, { stringData: { pin: 1234 } })], "is not text"],
  [[one("ConfigMap", { name: "a" }, { spec: [{ id: 2 ** 53 }] })], "would be rounded"],
  [[{ metadata: { name: "a" } }], "needs an apiVersion and a kind"],
] as const)("refuses %#", ([inputs, message]) => {
  expect(() => ship(...inputs)).toThrow(message);
});

test.for(["", "My App", "a,b", "../a", "pod/a"])("%j cannot name a bundle", (name) => {
  expect(() => parentOf(name, "shop")).toThrow("cannot name a bundle");
});
