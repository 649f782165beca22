import fc from "fast-check";
import { expect, test } from "vitest";
import { FIELDS } from "./fields.ts";
import { redact } from "./redact.ts";
import { referencesIn } from "./references.ts";
import { ruleNeeds } from "./rule-fields.ts";
import { scrub } from "./shape.ts";

const metadata = { name: "x", uid: "u", resourceVersion: "1" };
const custom = (rest, more = {}) => ({
  apiVersion: "example.com/v1",
  kind: "Space",
  metadata: { ...metadata, ...more },
  ...rest,
});
const rule = (spec) => ({ apiVersion: "lastrites.dev/v1alpha1", kind: "DeletionRule", metadata, spec });

test.each([
  ["dial postgres://app:hunter2@db:5432/x", "dial postgres://[redacted]@db:5432/x"],
  ["app:hunter2@tcp(db:3306)/x refused", "app:[redacted]@tcp(db:3306)/x refused"],
  ["host=db password=hunter2 user=app", "host=db password=[redacted] user=app"],
  ["GET /b?X-Amz-Signature=abc123&x=1", "GET /b?X-Amz-Signature=[redacted]&x=1"],
  ['body {"token": "a b"} refused', 'body {"token": [redacted]} refused'],
  ["sent Bearer abc123.def456", "sent Bearer [redacted]"],
  ["bad eyJhbGciOiJSUzI1.eyJzdWIi.c2ln here", "bad [redacted] here"],
  ["key -----BEGIN RSA PRIVATE KEY-----\nMIIE", "key [redacted]"],
])("scrubs %s", (text, clean) => expect(scrub(text)).toBe(clean));

test.each([
  'cannot get secret: Secret "login" not found',
  "Basic authentication failed",
  'Post "https://hook.shop.svc:443/validate?timeout=10s": service "hook" not found',
])("leaves %s", (text) => expect(scrub(text)).toBe(text));

test.each([
  [{ secretRef: { name: "a", key: "k", value: "v" } }, { secretRef: { name: "a" } }],
  [{ tls: [{ hosts: ["h"] }, { secretName: "a" }] }, { tls: [{}, { secretName: "a" }] }],
  [{ parentRefs: [{ kind: "Gateway", name: "a" }] }, { parentRefs: [{ kind: "Gateway", name: "a" }] }],
  [
    { gatewayClassName: "a", deletionPolicy: "Orphan" },
    { gatewayClassName: "a", deletionPolicy: "Orphan" },
  ],
  [{ clientSecret: "abc", secret: "abc", secrets: ["abc"], href: "abc", name: "abc" }, undefined],
  [{ passwordRef: "Not A Name!" }, undefined],
])("references in %j", (spec, kept) => expect(referencesIn(spec)).toEqual(kept));

test("a custom resource is metadata alone, until it has a cleanup to explain", () => {
  const body = { spec: { secretName: "a", size: 3 }, status: { phase: "Failed", password: "p" } };
  expect(redact(custom(body))).toEqual(custom({}));
  const held = { finalizers: ["a/b"] };
  expect(redact(custom(body, held))).toEqual(custom({ spec: { secretName: "a" }, status: { phase: "Failed" } }, held));
});

test("nothing under a field that is not allowed survives, in any kind", () => {
  const kinds = [...Object.keys(FIELDS), "ConfigMap", "Thing.example.com"].filter(
    (kind) => !kind.endsWith("lastrites.dev"),
  );
  const path = fc.array(fc.constantFrom("spec", "status", "template", "containers", "env", "volumes"), {
    maxLength: 5,
  });
  const leaf = fc.constantFrom("data", "stringData", "value", "args", "command", "password", "caBundle");
  const property = fc.property(fc.constantFrom(...kinds), path, leaf, (groupKind, steps, field) => {
    const [kind, ...group] = groupKind.split(".");
    const body = [...steps, field].reduceRight((below, step) => ({ [step]: below }), "canary");
    const meta = { ...metadata, finalizers: ["a/b"], annotations: { "objectset.rio.cattle.io/applied": "canary" } };
    const apiVersion = group.length > 0 ? `${group.join(".")}/v1` : "v1";
    expect(JSON.stringify(redact({ ...body, apiVersion, kind, metadata: meta }))).not.toContain("canary");
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});

test("keeps the fields that rules read, and no more of them", () => {
  const fields = {
    ".spec.tiers[*].name": "$(name)",
    ".spec.settings": "x",
    ".metadata.annotations.team": "$(.spec.team)",
  };
  const needs = ruleNeeds([
    rule({
      target: { apiVersion: "example.com/v1", kind: "Tier" },
      dependents: [{ apiVersion: "example.com/v1", kind: "Space", matchAny: [{ fields }] }],
    }),
  ]);
  const space = custom(
    { spec: { tiers: [{ name: "a", key: "k" }], settings: { key: "k" } } },
    { annotations: { team: "t", other: "o" } },
  );
  expect(redact(space, [needs.fields.get("Space.example.com")])).toEqual(
    custom({ spec: { tiers: [{ name: "a" }], settings: {} } }, { annotations: { team: "t" } }),
  );
  expect(needs.fields.get("Tier.example.com")).toEqual({ spec: { team: "scalar" } });
});

test.each([
  ["Secret", ".data.token"],
  ["Pod", ".spec.containers[*].env[*].value"],
  ["Pod", ".spec.containers[0].args[1]"],
  ["Pod", ".metadata.annotations['kubectl.kubernetes.io/last-applied-configuration']"],
])("a rule cannot bring %s %s into a snapshot", (kind, path) => {
  const needs = ruleNeeds([
    rule({
      target: { apiVersion: "v1", kind: "Node" },
      dependents: [{ apiVersion: "v1", kind, match: { fields: { [path]: "$(name)" } } }],
    }),
  ]);
  expect([needs.fields.size, needs.withheld.map(({ resource }) => resource)]).toEqual([0, [`${kind} ${path}`]]);
});
