import { describe, expect, test } from "vitest";
import { snapshotOfFiles } from "../../kube/snapshot/dump.ts";
import { Graph } from "../../model/graph.ts";
import { checkProfile } from "../../model/profile/index.ts";
import { behavioursOf, profilesIn } from "./index.ts";

const BUCKET = { apiVersion: "s3.example.com/v1", kind: "Bucket" };
const FINALIZER = "example.com/bucket";

const make = (kind, name, { metadata = {}, ...rest }: any = {}) => ({
  ...kind,
  metadata: { name, namespace: "a", uid: `${kind.apiVersion} ${metadata.namespace} ${name}`, ...metadata },
  ...rest,
});
const core = (kind) => ({ apiVersion: "v1", kind });
const bucket = (spec = {}, metadata = {}) =>
  make(BUCKET, "logs", { spec, metadata: { finalizers: [FINALIZER], ...metadata } });
const profile = (spec, name = "own") =>
  checkProfile({
    apiVersion: "lastrites.dev/v1alpha1",
    kind: "DeletionProfile",
    metadata: { name },
    spec: { target: BUCKET, finalizer: FINALIZER, ...spec },
  });
const crd = (group, kind, annotation) =>
  make({ apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition" }, `${kind.toLowerCase()}s.${group}`, {
    metadata: {
      annotations: {
        "lastrites.dev/profile": typeof annotation === "string" ? annotation : JSON.stringify(annotation),
      },
    },
    spec: { group, names: { kind }, scope: "Namespaced", versions: [{ name: "v1" }] },
  });

/** The objects pass through a snapshot's redaction, so a field that a profile reads must also have been kept. */
function graphOf(objects, profiles = []) {
  const loaded = objects.map((manifest) => ({ manifest, file: "test", line: 1 }));
  return new Graph(snapshotOfFiles(loaded, { namespace: "a", takenAt: "2030-01-01T00:00:00Z", profiles }));
}
function behaviour(spec, ...objects) {
  const graph = graphOf(objects, [profile(spec)]);
  return behavioursOf(graph, graph.ofKind(BUCKET)[0])[0];
}
const names = (found) =>
  found.flatMap(({ objects }) => objects.map(({ metadata }) => `${metadata.namespace}/${metadata.name}`));

describe("entries", () => {
  const GRANT = { ...BUCKET, kind: "Grant" };
  const grant = (name, namespace, spec) => make(GRANT, name, { metadata: { namespace }, spec });
  const grants = [
    grant("x", "a", { of: "logs" }),
    grant("y", "a", { of: "logs", done: true }),
    grant("z", "b", { of: "logs" }),
    grant("w", "a", { of: "*" }),
  ];
  const match = { fields: { ".spec.of": "$(name)" } };

  test.each([
    [{ match }, ["a/x", "a/y"]],
    [{ match: { ...match, namespace: "*" } }, ["a/x", "a/y", "b/z"]],
    [{ match, unless: { fields: { ".spec.done": "true" } } }, ["a/x"]],
    [{ match, if: { fields: { ".spec.mode": "loose" } } }, []],
    [{ match: { name: "$(.spec.absent)" } }, []],
    [{ kind: "$(.spec.kind)", match: { name: "x" } }, ["a/x"]],
    [{ kind: "$(.spec.star)" }, []],
    [
      {
        via: { kind: "Grant", match: { name: "x" } },
        match: { namespace: "b", fields: { ".spec.of": "$(.spec.of)" } },
      },
      ["b/z"],
    ],
  ])("%j names %j", (entry, expected) => {
    const target = bucket({ kind: "Grant", star: "*" });
    expect(names(behaviour({ waitsFor: [{ kind: "Grant", ...entry }] }, target, ...grants).waitsFor)).toEqual(expected);
  });

  test("with no apiVersion, the nearest parent group counts, and no other", () => {
    const configs = ["com", "example.com", "other.com"].map((group) =>
      make({ apiVersion: `x.${group}/v1`, kind: "Config" }, "wrong"),
    );
    const right = make({ apiVersion: "example.com/v1", kind: "Config" }, "right");
    expect(names(behaviour({ takes: [{ kind: "Config" }] }, bucket(), right, ...configs).takes)).toEqual(["a/right"]);
  });

  test("an object that files lack is a doubt, and not missing", () => {
    const found = behaviour({ needs: [{ ...core("Secret"), match: { name: "login" } }] }, bucket());
    expect(found).toMatchObject({ needs: [], doubts: ["not every Secret was read"] });
  });

  test("a placeholder that is a list is a doubt", () => {
    const found = behaviour({ takes: [{ ...core("Pod"), match: { name: "$(.spec.pods)" } }] }, bucket({ pods: ["a"] }));
    expect(found.doubts).toEqual([expect.stringContaining("is a list")]);
  });
});

test.each([
  ["example.com/paused", { "example.com/paused": "" }, true],
  ["example.com/paused", {}, false],
  ["example.com/paused=true", { "example.com/paused": "false" }, false],
  ["hook.example.com/*", { "hook.example.com/backup": "x" }, true],
  ["example.com/flags=*protect=on*", { "example.com/flags": "a=b,protect=on" }, true],
])("the pause %s with %j is %s", (annotation, annotations, paused) => {
  expect(Boolean(behaviour({ paused: { annotation } }, bucket({}, { annotations })).pause)).toBe(paused);
});

test("a field that can hold a secret is not kept for a profile, and is listed as unread", () => {
  const spec = {
    takes: [{ ...core("Pod"), match: { name: "$(.spec.password)" } }],
    paused: { annotation: "kubectl.kubernetes.io/*" },
  };
  const annotations = { "kubectl.kubernetes.io/last-applied-configuration": "canary" };
  const { snapshot } = graphOf([bucket({ password: "canary" }, { annotations })], [profile(spec)]);
  expect(JSON.stringify(snapshot)).not.toContain("canary");
  expect(snapshot.unread).toContainEqual(expect.objectContaining({ resource: "Bucket.s3.example.com .spec.password" }));
});

describe("which profile counts", () => {
  const APPLICATION = { apiVersion: "argoproj.io/v1", kind: "Application" };
  const ARGO = "resources-finalizer.argocd.argoproj.io";
  const noteOf = (graph, kind, finalizer) => profilesIn(graph).forFinalizer(kind, finalizer)?.spec.note;

  test("the user's comes before the catalog's", () => {
    const graph = graphOf([bucket()], [profile({ target: APPLICATION, finalizer: ARGO, note: "mine" })]);
    expect(noteOf(graph, APPLICATION, ARGO)).toBe("mine");
  });

  test("an annotation adds to the catalog, and never overrides it", () => {
    const graph = graphOf([crd("argoproj.io", "Application", { finalizer: "*", note: "theirs" })]);
    expect([ARGO, "example.com/x", "orphan"].map((name) => noteOf(graph, APPLICATION, name))).toEqual([
      undefined,
      "theirs",
      undefined,
    ]);
  });

  test("an annotation gets its fields kept, and can neither patch nor claim to have been run", () => {
    const wayOut = { how: "a", cost: "b", patch: { spec: { a: 1 } } };
    const destroys = [{ what: "all", when: { fields: { ".spec.wipe": "true" } } }];
    const spec = { finalizer: FINALIZER, destroys, wayOut, source: { project: "p", checked: "Run" } };
    const graph = graphOf([crd("s3.example.com", "Bucket", spec), bucket({ wipe: true })]);
    const [found] = behavioursOf(graph, graph.ofKind(BUCKET)[0]);
    expect(found.destroys).toHaveLength(1);
    expect(found.profile.spec).toMatchObject({ wayOut: { patch: undefined }, source: { checked: "Read" } });
  });

  test.each([
    ["{", "not valid JSON"],
    ["null", "spec: must be a mapping"],
    [{ finalizer: FINALIZER, takes: [{}] }, "spec.takes[0].kind: is required"],
    [{ finalizer: FINALIZER, target: core("Secret") }, "spec.target: must be Bucket.s3.example.com"],
    [{ finalizer: FINALIZER, target: { ...BUCKET, kind: "*" } }, "spec.target: must be Bucket.s3.example.com"],
  ])("the annotation %j is reported and ignored", (annotation, problem) => {
    const profiles = profilesIn(graphOf([crd("s3.example.com", "Bucket", annotation)]));
    expect(profiles.broken).toMatchObject([{ problem: expect.stringContaining(problem) }]);
    expect(profiles.forFinalizer(BUCKET, FINALIZER)).toBeUndefined();
  });
});
