import fc from "fast-check";
import { expect, test } from "vitest";
import { isMirrorFinalizer, MIRROR_FINALIZER, parseSourceFinalizer, sourceFinalizer } from "./mirror.ts";
import {
  ADOPT,
  CLAIM_PREFIX,
  companionMarks,
  copyMarks,
  isOurCopy,
  mayBeCompanion,
  mayBeCopy,
} from "./mirror/marks.ts";
import { desiredOf, mustBeRemade, undeclaredIn } from "./mirror/shape.ts";
import { mergedStatus, statusForSource } from "./mirror/status.ts";
import { mirrorWarnings } from "./mirror/warnings.ts";
import { isQualifiedName } from "./selector.ts";
import { satisfies } from "./satisfies.ts";

const CLUSTER = "1b4e28ba-2fa1-11d2-883f-0016d3cca427";
const me = { name: "m", uid: "mirror", hub: CLUSTER };
const object = (kind: string, body: object, metadata = {}): any => ({
  apiVersion: "v1",
  kind,
  metadata: { namespace: "n", name: "a", uid: "u", resourceVersion: "1", ...metadata },
  ...body,
});
const copyOf = (source: any): any => desiredOf(source, { kind: source, marks: copyMarks(me, source, []) });

test("a source's finalizer is valid, says whose it is, and is no other Mirror's", () => {
  const names = fc.stringMatching(/^[a-z][a-z.-]{0,60}[a-z]$/, { size: "max" });
  const property = fc.property(names, (name) => {
    const finalizer = sourceFinalizer(name, CLUSTER);
    expect(isQualifiedName(finalizer) && isMirrorFinalizer(finalizer)).toBe(true);
    const mirror = name.length > 49 ? `${name.slice(0, 40)}…` : name;
    expect(parseSourceFinalizer(finalizer)).toEqual({ mirror, cluster: "1b4e28ba-2fa1" });
    expect(sourceFinalizer(`${name}x`, CLUSTER)).not.toBe(finalizer);
  });
  fc.assert(property, { seed: 1 });
  expect(parseSourceFinalizer(MIRROR_FINALIZER)).toBeUndefined();
});

test.each([
  [{ clusterIP: "10.0.0.1", clusterIPs: ["10.0.0.1"], ports: [{ port: 1, nodePort: 2 }] }, { ports: [{ port: 1 }] }],
  [{ clusterIP: "None", healthCheckNodePort: 3 }, { clusterIP: "None" }],
])("a Service loses what its cluster allocated: %j", (spec, wanted) => {
  expect(copyOf(object("Service", { spec })).spec).toEqual(wanted);
});

test("a copy's marks show a lost key, and nothing of a value", () => {
  const annotations = { "kubectl.kubernetes.io/last-applied-configuration": "hunter2" };
  const one = copyOf(object("Secret", { data: { a: "1", b: "2" } }, { annotations }));
  expect(copyOf(object("Secret", { data: { a: "3", b: "4" } })).metadata).toEqual(one.metadata);
  expect(satisfies(one, copyOf(object("Secret", { data: { a: "1" } })))).toBe(false);
});

test("a user's clone of a copy is not ours", () => {
  const copy = copyOf(object("ConfigMap", {}));
  expect(isOurCopy(copy, me)).toBe(true);
  expect(isOurCopy({ ...copy, metadata: { ...copy.metadata, name: "clone" } }, me)).toBe(false);
});

test("a value that becomes null is a change", () => {
  const [before, after] = [1, null].map((value) => copyOf(object("X", { spec: { value } })));
  expect(satisfies(before, after)).toBe(false);
});

test("a ServiceAccount's token is never copied", () => {
  const token = object("Secret", { type: "kubernetes.io/service-account-token" });
  expect(() => copyOf(token)).toThrow("Secret n/a is a ServiceAccount's token");
});

test("what a Mirror has as a copy cannot be handed to it as a companion, nor the other way round", () => {
  const source = object("ConfigMap", {});
  const handed = ({ labels, annotations }: any) =>
    object("ConfigMap", {}, { labels, annotations: { ...annotations, [ADOPT]: me.name } });
  const { labels, annotations } = companionMarks(me.hub, source);
  const companion = handed({ annotations, labels: { ...labels, [CLAIM_PREFIX + me.name]: me.uid } });
  const roles = (local: any) => [mayBeCopy(local, me, source), mayBeCompanion(local, me)];
  expect(roles(handed({}))).toEqual([true, true]);
  expect(roles(handed(copyMarks(me, source, [])))).toEqual([true, false]);
  expect(roles(companion)).toEqual([false, true]);
});

test.each([
  ["Service", { spec: { clusterIP: "None" } }, { spec: { clusterIP: "10.0.0.1" } }, true],
  ["Service", { spec: { clusterIP: "10.0.0.2" } }, { spec: { clusterIP: "10.0.0.1" } }, false],
  ["Service", { spec: { type: "ExternalName" } }, { spec: { clusterIP: "None" } }, false],
  ["Secret", { type: "Opaque" }, { type: "kubernetes.io/tls" }, true],
  ["ConfigMap", { data: { a: "1" } }, { immutable: true, data: { a: "2" } }, false],
  ["ConfigMap", { immutable: true, data: { a: "1" } }, { immutable: true, data: { a: "1" } }, false],
  ["ConfigMap", { immutable: true, data: { a: "1" } }, { immutable: true, data: { a: "2" } }, true],
  ["ConfigMap", { immutable: true }, {}, true],
  ["PersistentVolumeClaim", { type: "a" }, { type: "b" }, false],
])("a %s %j must be made again to become %j: %s", (kind, local, original, wanted) => {
  expect(mustBeRemade(object(kind, local), object(kind, original))).toBe(wanted);
});

test("undeclared fields are found through lists and dotted keys", () => {
  const desired = copyOf(object("X", { spec: { "a.b": 1, list: [{ name: "]", new: 1 }] } }));
  const lines = [".spec.a.b", '.spec.list[name="]"].new'].map((path) => `  ${path}: field not declared in schema`);
  const found = undeclaredIn(desired, `failed to create typed patch object: errors:\n${lines.join("\n")}`);
  expect(found.map(({ text }) => text)).toEqual([".spec.a.b", ".spec.list[*].new"]);
});

test.each([
  [3, true, 7],
  [2, true, 6],
  [3, false, 6],
])("generation %i of 3 observed, copy up to date %s, reads as %i of 7", (observedGeneration, upToDate, wanted) => {
  const copy = object("X", { status: { conditions: [{ observedGeneration }] } }, { generation: 3 });
  const status = statusForSource(copy, object("X", {}, { generation: 7 }), upToDate);
  expect(status).toEqual({ conditions: [{ observedGeneration: wanted }] });
});

const ownedBy = (manager: string, fields?: object) => (fields ? [{ manager, fieldsV1: { "f:status": fields } }] : []);
const keyed = (type: string) => ({ "f:list": { [`k:{"type":"${type}"}`]: {} } });

test.each([
  ["a field of ours that the copy dropped goes", { a: 1, b: 1 }, { "f:a": {} }, { "f:b": {} }, {}, undefined, { b: 1 }],
  ["a field that nobody is known to own stays", { b: 1 }, undefined, undefined, { a: 1 }, undefined, { a: 1, b: 1 }],
  [
    "a field that we copied without changing it goes",
    { a: { x: 1 } },
    undefined,
    { "f:a": { "f:x": {} } },
    {},
    { a: { x: 1 } },
    {},
  ],
  ["an empty map of theirs stays", { b: {} }, undefined, { "f:b": {} }, { a: 1 }, undefined, { a: 1, b: {} }],
  [
    "the copy wins a field that both have",
    { a: { x: 1 } },
    undefined,
    { "f:a": {} },
    { a: false },
    undefined,
    { a: false },
  ],
  [
    "a list with no keys is one field",
    { list: [1] },
    undefined,
    { "f:list": {} },
    { list: [2] },
    undefined,
    { list: [2] },
  ],
  [
    "their element of a keyed list outlives ours",
    { list: [{ type: "A" }, { type: "B" }] },
    keyed("A"),
    keyed("B"),
    {},
    undefined,
    { list: [{ type: "B" }] },
  ],
])("in the source's status, %s", (_, status, ours, theirs, copied, copiedBefore, wanted) => {
  const source = object("X", { status }, { managedFields: [...ownedBy("us", ours), ...ownedBy("them", theirs)] });
  expect(mergedStatus(source, copied, copiedBefore, ["us"])).toEqual(wanted);
});

const BY_AGENT = { labels: { by: "agent" } };
const whenDeleted = (policy: string) => ({
  apiVersion: "apps/v1",
  spec: { persistentVolumeClaimRetentionPolicy: { whenDeleted: policy } },
});

test.each([
  ["a label", object("Secret", {}, BY_AGENT), true],
  ["an annotation", object("Secret", {}, { annotations: { by: "agent" } }), true],
  ["an owner that is no controller", object("Secret", {}, { ...BY_AGENT, ownerReferences: [{ name: "o" }] }), true],
  ["a StatefulSet that retains its claims", object("StatefulSet", whenDeleted("Retain"), BY_AGENT), true],
  ["a StatefulSet that deletes its claims", object("StatefulSet", whenDeleted("Delete"), BY_AGENT), false],
  ["a Namespace", object("Namespace", {}, BY_AGENT), false],
  ["another Mirror's copy", copyOf(object("Secret", {}, BY_AGENT)), false],
])("adopt, given %s", (_, local, wanted) => {
  const other = { name: "other", uid: "other", hub: CLUSTER, adopt: { matchLabels: BY_AGENT.labels } };
  expect([mayBeCopy(local, other, local), mayBeCompanion(local, other)]).toEqual([wanted, wanted]);
});

const secretNamed = (name: string, more = {}) => ({
  companions: [{ apiVersion: "v1", kind: "Secret", name, ...more }],
});

test.each([
  [{ copy: { omit: [".status", ".metadata.labels.app"] }, ...secretNamed("$(.spec.all[*].name)-tls") }, undefined],
  [{ copy: { omit: [".status.conditions"] } }, "Only .status as a whole"],
  [{ copy: { omit: [".metadata.name"] } }, "cannot be omitted"],
  [secretNamed("a", { if: { fields: { ".spec.mode": "!off" } } }), "write ifNot: {fields: {.spec.mode: off}}"],
  [secretNamed("a", { ifNot: { fields: { ".spec.mode": ["on", "*"] } } }), 'write if: {fields: {.spec.mode: ""}}'],
  [secretNamed("login-*"), "one plain name"],
  [secretNamed("${name}"), "one plain name"],
  [{ copy: { kind: "Secret" }, ...secretNamed("$(name)") }, "the copy itself"],
  [{ adopt: { matchExpressions: [{ key: "a", operator: "DoesNotExist" }] } }, "adopts nothing"],
])("the warning for %j is %s", (spec: object, words) => {
  const warnings = mirrorWarnings({ source: { apiVersion: "v1", kind: "ConfigMap" }, ...spec } as any);
  expect(warnings).toEqual(words ? [expect.stringContaining(words)] : []);
});
