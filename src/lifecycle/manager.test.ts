import { expect, test } from "vitest";
import { connect, Manager, notYet } from "../index.ts";

const KIND = { apiVersion: "v1", kind: "ConfigMap" };
// Never run, so nothing is sent.
const manager = () => new Manager({ name: "test", client: connect({ server: "https://127.0.0.1:1", token: "none" }) });

test.for([
  [{ cleanup() {} }, "cleanup needs a finalizer"],
  [{ finalizer: "cleanup" }, "must look like example.com/cleanup"],
  [{ finalizer: "kubernetes.io/pvc-protection" }, "Kubernetes' own"],
  [{ retired: { finalizers: ["orphan"] } }, "Kubernetes' own"],
  [{ finalizer: "a.io/b", retired: { finalizers: ["a.io/b"] } }, "both in use and retired"],
  [{ retired: { children: [KIND] } }, "is its own kind"],
  [{ concurrency: 0 }, "concurrency must be from 1"],
  [{ timeoutMs: Infinity }, "timeoutMs must be from 1"],
  [{ resyncMs: NaN }, "resyncMs must be from 1"],
  [{ selector: { matchLabels: { a: "b,c" } } }, "not a valid label value"],
])("control refuses %j", ([options, message]) => expect(() => manager().control(KIND, options)).toThrow(message));

test("two controllers cannot share a name, and so each other's children", () => {
  const one = manager();
  one.control(KIND, {});
  expect(() => one.control(KIND, {})).toThrow("already a controller named configmap");
  expect(() => one.control(KIND, { name: "second" }).watch(KIND, { by: { index: "x" } })).toThrow("no index named x");
});

test("a delay too long for a timer does not become an instant retry", () => {
  expect(notYet("for ever", { afterMs: Infinity }).afterMs).toBe(2 ** 31 - 1);
  expect(() => notYet("never", { afterMs: NaN })).toThrow("afterMs");
});
