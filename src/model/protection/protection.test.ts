import { expect, test } from "vitest";
import { Unknown } from "../rules/view.ts";
import { compileProtection, protects } from "./protection.ts";

const CLAIM = { apiVersion: "v1", kind: "PersistentVolumeClaim" };

test.for([
  [{ onDelete: "Retain" }, "needs retainFor"],
  [{ onDelete: "Retain", retainFor: "0h" }, "above zero"],
  [{ onDelete: "Retain", retainFor: "a week" }, "needs retainFor"],
  [{ onDelete: "Retain", retainFor: "1h", target: { apiVersion: "v1", kind: "Secret" } }, "only for the kind"],
  [{ onDelete: "Retain", retainFor: "1h", reach: "Cluster" }, "only for onDelete: Refuse"],
  [{ retainFor: "1h" }, "needs onDelete: Retain"],
  [{ onDelete: "refuse" }, "Refuse or Retain"],
  [{ reach: "cluster" }, "Namespace or Cluster"],
  [{ target: { ...CLAIM, when: { fields: {} } } }, "target: when"],
  [{ target: { apiVersion: "v1", kind: "Secret", when: { fields: { ".data.a": "b" } } } }, "data of a Secret"],
  [
    { target: { apiVersion: "admissionregistration.k8s.io/v1beta1", kind: "MutatingAdmissionPolicy" } },
    "no policy can",
  ],
])("%j is invalid", ([spec, problem]) => {
  expect(compileProtection("p", { target: CLAIM, ...spec }).problem).toContain(problem);
});

test("retainFor is a duration", () => {
  const spec = { target: CLAIM, onDelete: "Retain", retainFor: "1d2h" };
  expect(compileProtection("p", spec)).toMatchObject({ problem: undefined, retainForMs: 26 * 3_600_000 });
});

test.for([
  [{}, true],
  [{ namespace: "test" }, false],
  [{ namespace: "unread" }, expect.any(Unknown)],
  [{ annotations: { "lastrites.dev/release": "other, p" } }, false],
  [{ annotations: { "lastrites.dev/release": "pp" } }, true],
])("a claim with %j", ([metadata, answer]) => {
  const protection = compileProtection("p", {
    target: { ...CLAIM, namespaceSelector: { matchLabels: { a: "live" } } },
  });
  const find = ({ name }) => (name === "unread" ? undefined : { metadata: { name, labels: { a: name } } });
  const claim = { ...CLAIM, metadata: { name: "data", namespace: "live", ...metadata } };
  expect(protects(protection, claim, { find })).toEqual(answer);
});
