import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { matches, mayMatch, queriesOf } from "./clause.ts";
import { guard } from "./guard.ts";
import { judge } from "./judge.ts";
import { compileRule } from "./rule.ts";
import { Unknown, viewOfLists } from "./view.ts";

const kind = (name) => ({ apiVersion: "v1", kind: name });
const GOING = { deletionTimestamp: "2026-01-01T00:00:00Z" };
const object = (type, name, metadata = {}, spec = {}) => ({
  ...kind(type),
  metadata: {
    name,
    namespace: type === "Namespace" ? undefined : "ns",
    uid: `${type}-${name}`,
    resourceVersion: "1",
    ...metadata,
  },
  spec,
});
const app = (metadata = {}, spec = {}) => object("App", "a", { ...GOING, ...metadata }, spec);
const thing = (metadata = {}, spec = {}) => object("Thing", "t", metadata, spec);

function setUp(spec, objects, { blind = "", ...source } = {}) {
  const rule = compileRule(
    { name: "r", spec: { target: kind("App"), ...spec }, ...source },
    (one) => one.kind !== "Namespace",
  );
  const view = viewOfLists(rule, {
    of: (wanted) => objects.filter((one) => one.kind === wanted.kind),
    blind: (wanted) => (wanted.kind === blind ? new Unknown("forbidden") : undefined),
  });
  return { rule, view };
}

function verdict(spec, target, objects, options?) {
  const { rule, view } = setUp(spec, [target, ...objects], options);
  return judge(rule, target, view);
}

describe("matching", () => {
  const refs = { fields: { ".spec.refs[*].name": "$(name)", ".spec.refs[*].kind": "App" } };
  const optional = { fields: { ".spec.ref.name": "$(name)", ".spec.ref.namespace": "" } };
  test.each([
    ["no match: the namespace", undefined, {}, thing(), true],
    ["no match: not another", undefined, {}, thing({ namespace: "other" }), false],
    ["all namespaces", { namespace: "*" }, {}, thing({ namespace: "other" }), true],
    ["a name", { name: "$(.spec.x)" }, { x: "t" }, thing(), true],
    ["a list of names", { name: "$(.spec.x[*])" }, { x: ["s", "t"] }, thing(), true],
    ["a label key", { labels: { "of/$(name)": "*" } }, {}, thing({ labels: { "of/a": "" } }), true],
    ["another label key", { labels: { "of/$(name)": "*" } }, {}, thing({ labels: { "of/ab": "1" } }), false],
    ["all clauses", { name: "t", labels: { app: "$(name)" } }, {}, thing({ labels: { app: "b" } }), false],
    ["one element", refs, {}, thing({}, { refs: [{ name: "b" }, { name: "a", kind: "App" }] }), true],
    [
      "two elements",
      refs,
      {},
      thing(
        {},
        {
          refs: [
            { name: "a", kind: "X" },
            { name: "b", kind: "App" },
          ],
        },
      ),
      false,
    ],
    ["an absent field", optional, {}, thing({}, { ref: { name: "a" } }), true],
    ["a present field", optional, {}, thing({}, { ref: { name: "a", namespace: "x" } }), false],
    ["a number", { fields: { ".spec.n": "$(.spec.n)" } }, { n: "7" }, thing({}, { n: 7 }), true],
    ["a substituted * label", { labels: { app: "$(.spec.x)" } }, { x: "*" }, thing({ labels: { app: "b" } }), false],
    ["a substituted * namespace", { namespace: "$(.spec.x)" }, { x: "*" }, thing(), false],
    ["an empty value", { fields: { ".spec.x": "$(.spec.x)" } }, { x: "" }, thing(), false],
    ["an empty namespace", { namespace: "$(.spec.x)" }, {}, thing(), false],
  ])("%s", (_, match, spec, dependent, holds) => {
    expect(verdict({ dependents: [{ ...kind("Thing"), match }] }, app({}, spec), [dependent]).holds).toBe(holds);
  });

  test("an object is never its own dependent", () => {
    expect(verdict({ dependents: [kind("App")] }, app(), []).holds).toBe(false);
  });

  test("the index finds exactly what a scan would", () => {
    const text = fc.constantFrom("a", "b", "$(name)", "$(namespace)", "$(.spec.l[*])", "x$(.spec.v)");
    const value = fc.constantFrom("a", "b", "ns", "xa");
    const match = fc.record(
      {
        namespace: fc.constantFrom("*", "b", "$(name)"),
        name: text,
        labels: fc.dictionary(text, fc.oneof(text, fc.constantFrom("*", "")), { maxKeys: 1 }),
        fields: fc.dictionary(fc.constantFrom(".spec.v", ".spec.l[*]", ".spec.l[0]"), fc.oneof(text, fc.constant("")), {
          maxKeys: 2,
        }),
      },
      { requiredKeys: [] },
    );
    const spec = fc.record({ v: value, l: fc.array(value, { maxLength: 2 }) }, { requiredKeys: [] });
    const things = fc.array(fc.tuple(value, value, fc.dictionary(value, value), spec), {
      minLength: 10,
      maxLength: 20,
    });
    let found = 0;
    const check = (matchAny, targetSpec, rows) => {
      const all = rows.map(([name, namespace, labels, one], uid) =>
        object("Thing", name, { namespace, labels, uid: `${uid}` }, one),
      );
      const { rule, view } = setUp({ dependents: [{ ...kind("Thing"), matchAny }] }, all);
      const target = app({}, targetSpec);
      const queries = rule.entries[0].clauses.flatMap((clause) => queriesOf(clause, target));
      const scanned = all.filter((one) => queries.some((query) => matches(query, one)));
      found += scanned.length;
      expect(scanned.filter((one) => !rule.entries[0].clauses.some((clause) => mayMatch(clause, target, one)))).toEqual(
        [],
      );
      expect(new Set(judge(rule, target, view).blockers)).toEqual(new Set(scanned));
    };
    fc.assert(fc.property(fc.array(match, { minLength: 1, maxLength: 3 }), spec, things, check), {
      seed: 8,
      numRuns: 500,
    });
    expect(found).toBeGreaterThan(100);
  });
});

describe("Wait", () => {
  const wait = { dependents: [kind("Thing")] };
  const owner = (uid) => ({ ...kind("App"), name: "a", uid });
  test.each([
    ["a terminating dependent", app(), thing(GOING), true],
    ["one that only the target owns", app(), thing({ ownerReferences: [owner("App-a")] }), false],
    ["one with a second owner", app(), thing({ ownerReferences: [owner("App-a"), owner("other")] }), true],
    [
      "one that is about to be orphaned",
      app({ finalizers: ["orphan"] }),
      thing({ ownerReferences: [owner("App-a")] }),
      true,
    ],
    ["a release annotation", app({ annotations: { "lastrites.dev/release": "q, r" } }), thing(), false],
    ["a release for another rule", app({ annotations: { "lastrites.dev/release": "rr" } }), thing(), true],
  ])("%s", (_, target, dependent, holds) => expect(verdict(wait, target, [dependent]).holds).toBe(holds));

  test("unknown means hold", () => {
    expect(verdict(wait, app(), [], { blind: "Thing" })).toMatchObject({
      reason: "Unknown",
      message: expect.stringContaining("forbidden"),
    });
    expect(
      verdict({ dependents: [{ ...kind("Thing"), match: { name: "$(.spec.x)" } }] }, app({}, { x: [] }), []).reason,
    ).toBe("Unknown");
    expect(verdict({ dependents: [] }, app(), []).reason).toBe("InvalidRule");
  });
});

describe("Cascade", () => {
  const entry = { ...kind("Thing"), match: { labels: { pool: "$(.spec.pool)" } }, onDelete: "Cascade" };
  const rule = {
    target: { ...kind("App"), selector: { matchExpressions: [{ key: "out", operator: "DoesNotExist" }] } },
    dependents: [entry],
  };
  const pooled = (metadata = {}) => thing({ labels: { pool: "p" }, ...metadata });
  const other = (metadata = {}, pool = "p") => object("App", "b", metadata, { pool });
  const orphan = { annotations: { "lastrites.dev/orphan": "true" } };
  test.each([
    ["a plain dependent", {}, [pooled()], "deletes"],
    ["a terminating one", {}, [pooled(GOING)], "waits"],
    ["a live target shares it", {}, [pooled(), other()], "lets go"],
    ["a terminating target shares it", {}, [pooled(), other(GOING)], "deletes"],
    ["an orphaning target shares it", {}, [pooled(), other({ ...GOING, ...orphan })], "lets go"],
    ["an object outside the rule shares it", {}, [pooled(), other({ labels: { out: "" } })], "deletes"],
    ["another target has its own", {}, [pooled(), other({}, "q")], "deletes"],
    ["the orphan annotation", orphan, [pooled()], "lets go"],
    ["the orphan finalizer", { finalizers: ["orphan"] }, [pooled()], "lets go"],
    ...[
      { "lastrites.dev/keep": "true" },
      { "helm.sh/resource-policy": "keep" },
      { "kustomize.toolkit.fluxcd.io/prune": "disabled" },
      { "argocd.argoproj.io/sync-options": "Validate=false, Delete=false" },
    ].map((annotations) => [JSON.stringify(annotations), {}, [pooled({ annotations })], "lets go"]),
    ["keep as a label", {}, [pooled({ labels: { pool: "p", "lastrites.dev/keep": "true" } })], "lets go"],
    ["keep: false", {}, [pooled({ annotations: { "lastrites.dev/keep": "false" } })], "deletes"],
  ])("%s", (_, metadata, objects, expected) => {
    const { holds, doomed } = verdict(rule, app(metadata, { pool: "p" }), objects);
    expect(holds ? (doomed.length > 0 ? "deletes" : "waits") : "lets go").toBe(expected);
  });

  test.each([
    ["suspended", { suspend: true }, [], {}, "Suspended"],
    ["another target's placeholder cannot be read", {}, [other({}, ["p"])], {}, "Unknown"],
    ["other targets cannot be read", {}, [], { blind: "App" }, "Unknown"],
    [
      "an earlier entry has objects",
      { dependents: [kind("Job"), entry] },
      [object("Job", "j")],
      {},
      "DependentsRemain",
    ],
    [
      "something is awaited",
      { awaitDeletionOf: [{ ...kind("Job"), name: "j" }] },
      [object("Job", "j")],
      {},
      "AwaitingDeletion",
    ],
  ])("deletes nothing while %s", (_, more, objects, options, reason) => {
    expect(verdict({ ...rule, ...more }, app({}, { pool: "p" }), [pooled(), ...objects], options)).toMatchObject({
      reason,
      doomed: [],
    });
  });
});

describe("a dependent that two targets share", () => {
  const pool = { ...kind("Thing"), match: { labels: { pool: "$(.spec.pools[*])" } }, onDelete: "Cascade" };
  const jobs = (onDelete) => ({ ...kind("Job"), match: { labels: { app: "$(name)" } }, onDelete });
  const job = (metadata = {}) => object("Job", "j", { labels: { app: "b" }, ...metadata });
  const other = (metadata = {}, pools = ["p"]) => object("App", "b", { ...GOING, ...metadata }, { pools });
  const many = Array.from({ length: 10_001 }, (_, at) => String(at));
  test.each([
    ["the other waits for an earlier entry", [jobs("Wait"), pool], [other(), job()], undefined],
    ["the other still deletes an earlier entry", [jobs("Cascade"), pool], [other(), job()], undefined],
    [
      "the other spares its earlier entry",
      [jobs("Cascade"), pool],
      [other(), job({ labels: { app: "b", "lastrites.dev/keep": "true" } })],
      "DeletingDependents",
    ],
    ["the other waits for a later entry", [pool, jobs("Wait")], [other(), job()], "DeletingDependents"],
    [
      "the other is released",
      [jobs("Wait"), pool],
      [other({ annotations: { "lastrites.dev/release": "r" } }), job()],
      "DeletingDependents",
    ],
    ["both wait for each other's entries", [pool, pool], [other()], "DeletingDependents"],
    ["an oversized other lists it", [pool], [other({ deletionTimestamp: undefined }, [...many, "p"])], "Unknown"],
    [
      "an oversized other does not list it",
      [pool],
      [other({ deletionTimestamp: undefined }, many)],
      "DeletingDependents",
    ],
    [
      "an unreadable other is in another namespace",
      [pool],
      [other({ deletionTimestamp: undefined, namespace: "far" }, [["p"]])],
      "DeletingDependents",
    ],
  ])("%s", (_, dependents, objects, reason) => {
    const shared = thing({ labels: { pool: "p" } });
    expect(verdict({ dependents }, app({}, { pools: ["p"] }), [shared, ...objects]).reason).toBe(reason);
  });
});

test("targets with the same queries share one result, unless a target owns a dependent", () => {
  const [a, b, owner] = ["a", "b", "owner"].map((name) => object("App", name, GOING));
  const things = [thing(), object("Thing", "owned", { ownerReferences: [{ uid: "App-owner" }] })];
  const { rule, view } = setUp({ dependents: [kind("Thing")] }, things);
  const sharing = { ...view, sharedResults: new Map() };
  const blockers = [owner, a, b, owner].map((target) => judge(rule, target, sharing).blockers);
  expect(blockers).toEqual([[things[0]], things, things, [things[0]]]);
  expect(blockers[2]).toBe(blockers[1]);
});

describe("a deadline", () => {
  const cascade = { ...kind("Thing"), match: { labels: { app: "$(name)" } }, onDelete: "Cascade" };
  const release = { deadline: { after: "1h30m", then: "Release" } };
  test.each([
    [
      "is not reached",
      release,
      app(),
      89,
      { overdue: false, message: expect.stringContaining("releases it at 2026-01-01T01:30:00Z") },
    ],
    ["reports", { deadline: { after: "90m" } }, app(), 90, { holds: true, overdue: true }],
    ["releases", release, app(), 90, { holds: false, because: "deadline", left: { blockers: [{ kind: "Thing" }] } }],
    ["counts from a Pod's delete", release, app({ deletionGracePeriodSeconds: 60 }), 89, { because: "deadline" }],
    ["only reports while suspended", { ...release, suspend: true }, app(), 90, { holds: true, overdue: true }],
    ["lets a Cascade delete first", { ...release, dependents: [cascade] }, app(), 90, { reason: "DeletingDependents" }],
    [
      "has not begun for a live target",
      release,
      app({ deletionTimestamp: undefined }),
      900,
      { message: expect.stringContaining("after 1h30m") },
    ],
  ])("%s", (_, spec, target, minutes, expected) => {
    const { rule, view } = setUp({ dependents: [kind("Thing")], ...spec }, [thing({ labels: { app: "a" } })]);
    const time = () => Date.parse(GOING.deletionTimestamp) + minutes * 60_000;
    expect(judge(rule, target, { ...view, time })).toMatchObject(expected);
  });
});

describe("awaitDeletionOf", () => {
  const rule = {
    awaitDeletionOf: [
      { ...kind("Namespace"), name: "$(namespace)" },
      { ...kind("Job"), name: "$(.spec.job)" },
    ],
  };
  const [ns, job] = [object("Namespace", "ns"), object("Job", "j")];
  test.each([
    [{ job: "j" }, [ns, job], "AwaitingDeletion"],
    [{ job: "j" }, [ns], undefined],
    [{ job: "j" }, [object("Namespace", "ns", GOING), job], undefined],
    [{}, [ns], "Unknown"],
  ])("%j", (spec, objects, reason) => expect(verdict(rule, app({}, spec), objects).reason).toBe(reason));
});

describe("a live object", () => {
  const [ours, mark, taken] = ["lastrites.dev/r", "in-use.lastrites.dev/r", "example.com/old"];
  const refuse = { target: { ...kind("App"), names: ["a"] }, dependents: [{ ...kind("Thing"), onDelete: "Refuse" }] };
  const takeover = { ...refuse, finalizer: taken };
  const written = (manager) => [{ manager, fieldsV1: { "f:metadata": { "f:finalizers": { [`v:"${taken}"`]: {} } } } }];
  test.each([
    ["is covered", refuse, "a", {}, [], {}, [ours], []],
    ["is in use", refuse, "a", {}, [thing()], {}, [ours, mark], []],
    ["may be in use", refuse, "a", { finalizers: [ours] }, [], { blind: "Thing" }, [mark], []],
    ["is no longer in use", refuse, "a", { finalizers: [ours, mark] }, [], {}, [], [mark]],
    ["left the scope", refuse, "b", { finalizers: ["x/y", ours, mark] }, [thing()], {}, [], [ours, mark]],
    ["has a deleted rule", refuse, "a", { finalizers: [ours] }, [], { withdrawing: true }, [], [ours]],
    ["has an invalid rule", { ...refuse, dependents: [] }, "b", { finalizers: [ours] }, [], {}, [], []],
    ["was never taken over", takeover, "b", { finalizers: [taken], managedFields: written("old") }, [], {}, [], []],
    ["was taken over once", takeover, "b", { finalizers: [taken] }, [], { covered: [{ names: ["b"] }] }, [], [taken]],
    [
      "got the old name from us",
      takeover,
      "b",
      { finalizers: [taken], managedFields: written("lastrites") },
      [],
      {},
      [],
      [taken],
    ],
    ["lacks a removeOnly finalizer", { ...takeover, removeOnly: true }, "a", {}, [thing()], {}, [], []],
    [
      "has it, and is in use",
      { ...takeover, removeOnly: true },
      "a",
      { finalizers: [taken] },
      [thing()],
      {},
      [mark],
      [],
    ],
    [
      "has it, under a deleted rule",
      { ...takeover, removeOnly: true },
      "a",
      { finalizers: [taken, mark] },
      [],
      { withdrawing: true, covered: [{}] },
      [],
      [mark],
    ],
    [
      "has a retired finalizer",
      { ...takeover, removeOnly: true, dependents: [] },
      "a",
      { finalizers: [taken] },
      [],
      {},
      [],
      [taken],
    ],
    ["has a rule under dryRun", { ...refuse, dryRun: true }, "b", { finalizers: [ours] }, [], {}, [], []],
    ["has a rule that never started", takeover, "a", { finalizers: [taken] }, [], { withdrawing: true }, [], []],
  ])("%s", (_, spec, name, metadata, objects, options, add, remove) => {
    const { rule, view } = setUp(spec, objects, options);
    expect(guard(rule, object("App", name, metadata), view)).toMatchObject({ add, remove });
  });
});

test.each([
  ["the dependent's unless", "Thing", {}, { ".spec.retain": "true" }, "Unknown"],
  ["the target's unless", "App", { unless: { fields: { ".spec.retain": "true" } } }, undefined, "Unknown"],
  ["an unless on metadata", "Thing", {}, { ".metadata.name": "other" }, "DeletingDependents"],
  ["another kind's unless", "App", {}, { ".spec.retain": "true" }, "DeletingDependents"],
  ["no condition", "Thing", {}, undefined, "DeletingDependents"],
])("Cascade, where a kind is read in another version: %s", (_, converted, scope, fields, reason) => {
  const entry = {
    ...kind("Thing"),
    match: { labels: { app: "$(name)" } },
    onDelete: "Cascade",
    unless: fields && { fields },
  };
  const spec = { target: { ...kind("App"), ...scope }, dependents: [entry] };
  const moved = thing({ labels: { app: "a" } }, { policy: { retain: true } });
  expect(verdict(spec, app(), [moved], { convertedKinds: [converted] })).toMatchObject({ reason });
});
