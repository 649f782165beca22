import { expect, test } from "vitest";
import { MANAGER } from "./applyset.ts";
import { takeOverFields } from "./managers.ts";

const ref = { apiVersion: "v1", kind: "Secret", name: "s" };
const data = (...keys: string[]) => ({ "f:data": Object.fromEntries(keys.map((key) => [`f:${key}`, {}])) });
const by = (manager: string, operation: string, fieldsV1: object, more = {}) => ({
  manager,
  operation,
  fieldsV1,
  ...more,
});
const ours = (...keys: string[]) => by(MANAGER, "Apply", data(...keys));
const stored = (managedFields: object[], annotations = {}): any => ({ metadata: { managedFields, annotations } });
const CLIENT_SIDE = "kubectl-client-side-apply";

/** The paths that go when key `a` alone is shipped. */
function removed(action: "adopt" | "update", live: any) {
  const entry = { object: ref, action, status: "planned" } as const;
  return takeOverFields(live, { ref, entry, applied: stored([ours("a")]) })?.removed;
}

test.for([
  ["all that kubectl applied", "adopt", [by(CLIENT_SIDE, "Update", data("a", "b"))], [".data.b"]],
  ["stringData as data", "adopt", [by("kubectl", "Apply", { "f:stringData": { "f:a": {}, "f:b": {} } })], [".data.b"]],
  ["only the shipped fields of another tool", "adopt", [by("helm", "Update", data("a", "b"))], []],
  [
    "no finalizer",
    "adopt",
    [by("kubectl", "Apply", { "f:metadata": { "f:finalizers": { 'v:"x/y"': {} } } })],
    undefined,
  ],
  [
    "a dropped field that an earlier update shares",
    "update",
    [ours("a", "b"), by("helm", "Update", data("b", "c"))],
    [".data.b"],
  ],
  [
    "no field that was handed over by an apply",
    "update",
    [ours("a", "b"), by("handover", "Apply", data("b"))],
    undefined,
  ],
  [
    "no field of a subresource",
    "update",
    [ours("a", "b"), by("hpa", "Update", data("b"), { subresource: "scale" })],
    undefined,
  ],
  ["nothing of a later kubectl apply", "update", [ours("a"), by(CLIENT_SIDE, "Update", data("b"))], undefined],
] as const)("takes %s", ([, action, managers, expected]) => {
  expect(removed(action, stored([...managers]))).toEqual(expected);
});

test("shows what a person had written, and not the server's defaults", () => {
  const ports = { 'k:{"port":80,"protocol":"TCP"}': { "f:name": {}, "f:protocol": {} } };
  const fields = { ...data("a", "b"), "f:type": {}, "f:ports": ports };
  const manifest = JSON.stringify({ stringData: { a: "", b: "" }, ports: [{ port: 80, name: "web" }] });
  const live = stored([by(CLIENT_SIDE, "Update", fields)], {
    "kubectl.kubernetes.io/last-applied-configuration": manifest,
  });
  expect(removed("adopt", live)).toEqual([".data.b", '.ports[{"port":80,"protocol":"TCP"}].name']);
});
