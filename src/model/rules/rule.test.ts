import { describe, expect, test } from "vitest";
import { compileRule } from "./rule.ts";

const SCOPES = { App: true, Secret: true, Thing: true, Tier: false, ClusterRole: false, Namespace: false, Node: false };
const kind = (name) => ({ apiVersion: "v1", kind: name });
const compile = (target, dependent, more = {}) =>
  compileRule(
    { name: "r", spec: { target: kind(target), dependents: [dependent], ...more } },
    (one) => SCOPES[one.kind],
  );
const selector = { matchLabels: { app: "x" } };
const requiring = (key, operator, values?) => ({ selector: { matchExpressions: [{ key, operator, values }] } });
const NAME_LABEL = "kubernetes.io/metadata.name";

describe("Cascade", () => {
  const cascade = (target, dependent, match, more = {}) =>
    compile(target, { ...kind(dependent), match, onDelete: "Cascade", ...more });

  test.each([
    ["App", "Thing", { labels: { app: "$(name)" } }],
    ["App", "Thing", { labels: { "of.example.com/$(name)": "*" }, namespace: "$(namespace)" }],
    ["App", "Thing", { name: "$(name)-x" }, { selector }],
    ["App", "Thing", { namespace: "*", labels: { owner: "$(uid)" } }],
    ["App", "Thing", { namespace: "*", fields: { ".spec.ref": "$(namespace)/$(name)" } }],
    ["App", "ClusterRole", { labels: { app: "$(name)", ns: "$(.metadata.namespace)" } }],
    ["App", "ClusterRole", { name: "monitoring:$(namespace):vmagent-$(name)" }, { selector }],
    ["Tier", "Thing", { fields: { ".spec.tier": "$(name)" } }],
    ["Tier", "Namespace", { labels: { [NAME_LABEL]: "$(name)" } }, { selector }],
    ["Tier", "Namespace", { labels: { [NAME_LABEL]: "$(name)", tier: "$(name)" } }],
    ["Tier", "Namespace", { labels: { "tier.example.com/$(.spec.key)": "*" } }],
    ["Tier", "Namespace", { name: "$(name)" }, requiring("managed", "Exists")],
    ["Tier", "Thing", { labels: { [NAME_LABEL]: "$(name)" } }],
  ])("%s may take %s by %j", (target, dependent, match, more?) => {
    expect(cascade(target, dependent, match, more).problem).toBeUndefined();
  });

  test.each([
    ["App", "Thing", undefined, { selector }, "point at the target"],
    ["App", "Thing", { labels: { app: "x" } }, {}, "point at the target"],
    ["App", "Thing", { name: "$(name)" }, {}, "point at the target"],
    ["App", "Thing", { name: "$(name)" }, { selector: {} }, "point at the target"],
    ["App", "Thing", { fields: { ".metadata.name": "$(.spec.victim)" } }, {}, "point at the target"],
    ["App", "Thing", { namespace: "$(name)" }, { selector }, "point at the target"],
    ["Tier", "Namespace", { labels: { [NAME_LABEL]: "$(name)" } }, {}, "repeats the dependent's name"],
    ["Tier", "Namespace", { fields: { [`.metadata.labels['${NAME_LABEL}']`]: "$(name)" } }, {}, "repeats"],
    ["Tier", "Namespace", { labels: { "kubernetes.io/$(name)": "*" } }, {}, "repeats"],
    ["Tier", "Namespace", { labels: { "$(.spec.key)": "$(.spec.value)" } }, {}, "repeats"],
    ["Tier", "Namespace", { name: "$(name)" }, requiring(NAME_LABEL, "Exists"), "requires a label"],
    ["Tier", "Namespace", { name: "$(name)" }, requiring(NAME_LABEL, "NotIn", ["kube-system"]), "requires a label"],
    ["Tier", "Node", { labels: { "kubernetes.io/hostname": "$(name)" } }, {}, "repeats"],
    ["App", "Thing", undefined, { matchAny: [{ labels: { app: "$(name)" } }, {}] }, "point at the target"],
    ["App", "Thing", { namespace: "*", labels: { app: "$(name)" } }, {}, "outside"],
    ["App", "Thing", { namespace: "kube-system", labels: { app: "$(name)" } }, {}, "outside"],
    ["App", "Thing", { namespace: "$(namespace)-system", labels: { app: "$(name)" } }, {}, "outside"],
    ["App", "Thing", { namespace: "$(.spec.where)", labels: { app: "$(name)" } }, {}, "outside"],
    ["App", "ClusterRole", { labels: { app: "$(name)" } }, {}, "outside"],
    ["App", "ClusterRole", { name: "$(namespace)-$(name)" }, { selector }, "outside"],
    ["App", "ClusterRole", { name: "x:$(name)$(namespace)" }, { selector }, "outside"],
  ])("%s may not take %s by %j %j", (target, dependent, match, more, problem) => {
    expect(cascade(target, dependent, match, more)).toMatchObject({
      problem: expect.stringContaining(problem),
      entries: [],
    });
  });

  test.each([
    [{ labels: { app: "$(name)" } }, false],
    [{ namespace: "*", labels: { owner: "$(uid)" } }, false],
    [{ namespace: "*", labels: { ns: "$(namespace)" } }, true],
    [{ fields: { ".spec.apps[*]": "$(name)" } }, true],
    [{ labels: { "of/$(name)": "*" } }, true],
    [{ labels: { pool: "$(.spec.pool)" } }, true],
    [{ labels: { app: "$(name)-$(.spec.x)" } }, true],
  ])("two targets can share a dependent under %j: %s", (match, shared) => {
    expect(cascade("App", "Thing", match).entries[0].shared).toBe(shared);
  });
});

test.each([
  ["App", { ...kind("Thing"), match: { fields: { "spec.x": "a" } } }, {}, "dependents[0]: path"],
  ["App", { ...kind("Thing"), match: { labels: { a: "$(name):x" } } }, {}, "no label can have a value"],
  ["App", { ...kind("Thing"), selector: { matchExpressions: [{ key: "a", operator: "In" }] } }, {}, "needs values"],
  ["App", { ...kind("ClusterRole"), match: { namespace: "x" } }, {}, "in no namespace"],
  ["Tier", { ...kind("Thing"), match: { name: "$(namespace)" } }, {}, "always empty"],
  ["App", { ...kind("Secret"), match: { fields: { ".data.key": "$(name)" } } }, {}, "data of a Secret"],
  ["Secret", { ...kind("Thing"), match: { name: "$(.data.key)" } }, {}, "data of a Secret"],
  ["Tier", kind("Thing"), { awaitDeletionOf: [{ ...kind("App"), name: "x" }] }, "one namespace must be given"],
  ["App", kind("Thing"), { dependents: [] }, "needs dependents"],
  ["App", kind("Thing"), { removeOnly: true }, "removeOnly needs finalizer"],
  ["App", kind("Thing"), { deadline: { after: "1 hour" } }, "deadline: after must be a duration"],
  ["App", { ...kind("Secret"), unless: { fields: { ".data.key": "x" } } }, {}, "data of a Secret"],
  ["App", { ...kind("Thing"), when: { fields: { ".spec.app": "$(name)" } } }, {}, "dependents[0]: when:"],
  ...[
    "kubernetes",
    "orphan",
    "kubernetes.io/pvc-protection",
    "customresourcecleanup.apiextensions.k8s.io",
    "lastrites.dev/x",
    "a b",
  ].map((finalizer) => ["App", kind("Thing"), { finalizer }, "finalizer:"]),
])("%s with %j %j is invalid", (target, dependent, more, problem) => {
  expect(compile(target, dependent, more).problem).toContain(problem);
});

test.each(["example.com/x", "cluster.cluster.x-k8s.io", "finalizers.fluxcd.io"])(
  "%s can be taken over",
  (finalizer) => {
    expect(compile("App", kind("Thing"), { finalizer })).toMatchObject({ finalizer, problem: undefined });
  },
);
