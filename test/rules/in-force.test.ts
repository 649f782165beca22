// A rule cascades only for a delete that it was in force for, whatever happened to the rule and to the operator.
import { describe, expect, test } from "vitest";
import { POLICY, POLICY_BINDING } from "../../src/model/admission.ts";
import { editVersion, waitFor } from "../support/index.ts";
import { useRules } from "./support.ts";

const { cluster, scene } = useRules();
const ConfigMap = { apiVersion: "v1", kind: "ConfigMap" };
const policyOf = (s, kind = POLICY) => ({ ...kind, name: `lastrites-${s.name}` });
const cascading = (s, more = {}) => ({ dependents: [s.byLabel("Cascade")], ...more });
const selecting = (s, matchLabels) => ({ target: { ...s.App, selector: { matchLabels } } });

describe.concurrent("while the operator is down", () => {
  const forceAway = async (s) => {
    const rule = await s.stored();
    await cluster.remove(rule);
    await s.patch(rule, { metadata: { finalizers: null } });
  };
  const CHANGES = {
    "the rule is deleted": {
      change: async (s) => cluster.remove(await s.stored()),
      cause: "the rule was deleted first",
    },
    "the rule is narrowed": {
      change: (s) => s.rule(cascading(s, selecting(s, { tier: "gold" }))),
      cause: "does not select it",
    },
    "the rule is narrowed, and widened again after the delete": {
      change: (s) => s.rule(cascading(s, selecting(s, { tier: "gold" }))),
      afterwards: (s) => s.rule(cascading(s)),
      cause: "edited more than once",
    },
    "the target leaves the selector": {
      spec: (s) => cascading(s, selecting(s, { on: "1" })),
      change: (s, app) => s.patch(app, { metadata: { labels: null } }),
      cause: "does not select it",
    },
    "Wait becomes Cascade after the delete": {
      spec: (s) => ({ dependents: [s.byLabel()] }),
      afterwards: (s) => s.rule(cascading(s)),
      cause: "had not come into force",
    },
    "a Cascade entry is widened after the delete": {
      spec: (s) => ({ dependents: [{ ...s.byLabel("Cascade"), selector: { matchLabels: { only: "these" } } }] }),
      afterwards: (s) => s.rule(cascading(s)),
      cause: "the Cascade entry for Thing is new or changed",
    },
    "the policy is removed": { change: (s) => cluster.remove(policyOf(s)), cause: "policy was removed or changed" },
    "the binding only warns for a while": {
      change: (s) =>
        cluster.client.patch(policyOf(s, POLICY_BINDING), { merge: { spec: { validationActions: ["Warn"] } } }),
      afterwards: (s) =>
        cluster.client.patch(policyOf(s, POLICY_BINDING), { merge: { spec: { validationActions: ["Deny"] } } }),
      cause: "policy was removed or changed",
    },
    "the rule is removed by force and made again": {
      change: forceAway,
      afterwards: (s) => s.rule(cascading(s)),
      cause: "had not come into force",
    },
  };

  test.for(Object.entries(CHANGES))(
    "%s: why and the operator hold, until a person decides",
    async ([, row], context) => {
      const { spec = cascading, change, afterwards, cause } = row;
      const s = await scene(context);
      const [app, thing] = await Promise.all([s.app("a", { labels: { on: "1" } }), s.thing()]);
      const operator = await s.enforce(spec(s));
      await operator.kill("SIGKILL");
      await change?.(s, app);
      await cluster.remove(app);
      await afterwards?.(s);
      expect(await s.why(app)).toContainEqual(
        expect.objectContaining({
          code: "RuleUndecided",
          evidence: expect.arrayContaining([expect.stringContaining(cause)]),
          remedy: expect.stringContaining(`lastrites.dev/cascade=${s.name}`),
        }),
      );

      await s.start();
      expect(await s.held(app, "cannot show that it was in force")).toMatchObject({ reason: "NotInForce" });
      expect(await s.live(thing)).toBe(true);
      await s.patch(app, { metadata: { annotations: { "lastrites.dev/cascade": `other, ${s.name}` } } });
      await Promise.all([cluster.gone(app), cluster.gone(thing)]);
    },
  );

  test("an edit that leaves the target and the entry as they were changes nothing", async (context) => {
    const s = await scene(context);
    const [app, thing] = await Promise.all([s.app("a", { labels: { tier: "gold" } }), s.thing()]);
    const operator = await s.enforce(cascading(s, { suspend: true }));
    await operator.kill("SIGKILL");
    await cluster.remove(app);
    await s.rule(cascading(s, selecting(s, { tier: "gold" })));
    await s.start();
    await Promise.all([cluster.gone(app), cluster.gone(thing)]);
  });

  test("a target that is deleted a moment before its rule is seen through, and plan holds a later one", async (context) => {
    const s = await scene(context);
    const [app, later, thing] = await Promise.all([
      s.app(),
      s.app("b"),
      s.thing(),
      s.thing("u", { labels: { app: "b" } }),
    ]);
    const operator = await s.enforce(cascading(s));
    await operator.kill("SIGKILL");
    const rule = await s.stored();
    await cluster.remove(app);
    await cluster.remove(rule);
    const { deleted, stuck } = await s.inspect("plan", later);
    const names = (list) => list.map(({ object }) => object.name);
    expect(names(stuck)).toContain("b");
    expect(names(deleted)).not.toContain("u");
    await s.start();
    await Promise.all([app, thing, rule].map((object) => cluster.gone(object)));
    expect(await s.finalizers(later)).toEqual([]);
  });
});

test.concurrent("a delete that the operator has confirmed outlasts every later change", async (context) => {
  const s = await scene(context);
  const [app, thing, gate] = await Promise.all([
    s.app("a", { labels: { on: "1" } }),
    s.thing(),
    s.make(ConfigMap, "gate"),
  ]);
  const dependents = [{ ...ConfigMap, match: { name: "gate" } }, s.byLabel("Cascade")];
  const operator = await s.enforce({ ...selecting(s, { on: "1" }), dependents });
  await cluster.remove(app);
  await s.poll(async () => (await s.stored()).status.cascade.confirmed).toEqual([app.metadata.uid]);
  await operator.kill("SIGKILL");
  await s.patch(app, { metadata: { labels: null } });
  await s.rule({ ...selecting(s, { on: "2" }), dependents });
  await cluster.remove(policyOf(s));
  await cluster.remove(await s.stored());
  await cluster.remove(gate);
  await s.start();
  await Promise.all([cluster.gone(app), cluster.gone(thing)]);
});

test.concurrent("a lagging watch hides neither a deleted rule nor a removed policy", async (context) => {
  const s = await scene(context);
  const [a, b, ...things] = await Promise.all([s.app(), s.app("b"), s.thing(), s.thing("u", { labels: { app: "b" } })]);
  await s.enforce(cascading(s));
  const policies = s.proxy.pauseWatches({ resource: "validatingadmissionpolicies" });
  await cluster.remove(policyOf(s));
  await cluster.remove(a);
  await s.held(a, "policy was removed or changed");
  policies.resume();
  await s.held(a, "in force only since");

  const rules = s.proxy.pauseWatches({ resource: "deletionrules" });
  await cluster.remove(await s.stored());
  const reads = () => s.proxy.requests({ verb: "get", resource: "deletionrules" }).length;
  const before = reads();
  await s.nextSecond();
  await cluster.remove(b);
  await waitFor(() => reads() > before);
  rules.resume();
  await s.held(b, "the rule was deleted first");
  expect(await Promise.all(things.map(s.live))).toEqual([true, true]);
});

test.concurrent("the annotation gives no rights in a namespace that the rule does not select", async (context) => {
  const s = await scene(context);
  const annotations = { "lastrites.dev/cascade": s.name };
  const [thing, stranger] = [await s.thing(), await s.app("a", { finalizers: [s.finalizer], annotations })];
  await cluster.remove(stranger);
  await s.enforce(cascading(s, { target: { ...s.App, namespaceSelector: { matchLabels: { no: "one" } } } }));
  await s.held(stranger, "namespaceSelector does not select its namespace");
  expect(await s.live(thing)).toBe(true);
});

describe.concurrent("a shared dependent", () => {
  const byPool = (s, value) => ({ ...s.Thing, match: { labels: { pool: value } }, onDelete: "Cascade" });

  test("stays until the last target that shares it has passed its earlier entries", async (context) => {
    const s = await scene(context);
    const pooled = { spec: { pool: "p" } };
    const [a, b, shared, worker] = await Promise.all([
      s.app("a", pooled),
      s.app("b", pooled),
      s.thing("t", { labels: { pool: "p" } }),
      s.make(ConfigMap, "worker", { labels: { app: "b" } }),
    ]);
    await s.enforce({ dependents: [{ ...s.byLabel(), ...ConfigMap }, byPool(s, "$(.spec.pool)")] });
    await cluster.remove(b);
    await s.held(b, "waits for ConfigMap");
    await cluster.remove(a);
    await cluster.gone(a);
    expect(await s.live(shared)).toBe(true);
    await cluster.remove(worker);
    await Promise.all([cluster.gone(b), cluster.gone(shared)]);
  });

  test("holds only for an oversized target that may share it, and only while that exists", async (context) => {
    const s = await scene(context);
    const many = (count) => Array.from({ length: count }, (_, at) => `p${at}`);
    const [oversized, large, unrelated, sharing] = await Promise.all([
      s.app("oversized", { spec: { pools: many(10_001) } }),
      s.app("large", { spec: { pools: many(100).map((pool) => `large-${pool}`) } }),
      s.app("unrelated", { spec: { pools: ["own"] } }),
      s.app("sharing", { spec: { pools: ["p7"] } }),
    ]);
    const things = await Promise.all(
      ["own", "large-p99", "p7"].map((pool) =>
        s.thing(pool, { labels: { pool }, finalizers: pool === "large-p99" ? ["example.com/latch"] : [] }),
      ),
    );
    await s.enforce({ dependents: [byPool(s, "$(.spec.pools[*])")] });
    await Promise.all([unrelated, large, sharing].map((app) => cluster.remove(app)));
    await s.held(large, /^waits for Thing \S+large-p99$/);
    await s.patch(things[1], { metadata: { finalizers: null } });
    await Promise.all([unrelated, large, things[0]].map((object) => cluster.gone(object)));
    await s.held(sharing, `App ${s.namespace}/oversized may share Thing`);
    await s.patch(oversized, { spec: { pools: [] } });
    await Promise.all([cluster.gone(sharing), cluster.gone(things[2])]);
  });
});

describe.concurrent("when a version is retired", () => {
  const inV2 = (object) => ({ ...object, apiVersion: object.apiVersion.replace("/v1", "/v2") });

  test("Refuse follows the dependents to the next version, and says so", async (context) => {
    const s = await scene(context);
    const app = await s.app();
    await s.enforce({ dependents: [s.byLabel("Refuse")] });
    await editVersion(cluster, s.Thing, { name: "v2" });
    await waitFor(() => s.make(inV2(s.Thing), "t", { labels: { app: "a" } }));
    await s.guarded(app, s.mark);
    await s.poll(async () => (await s.stored()).status.warnings).toEqual([expect.stringContaining("Thing is read in")]);
    expect((await s.inspect("plan", app)).refused).toHaveLength(1);
  });

  test("Cascade holds while its unless may read the wrong fields", async (context) => {
    const s = await scene(context);
    const app = await s.app();
    const cascade = (kind, path) => ({ ...s.byLabel("Cascade"), ...kind, unless: { fields: { [path]: "true" } } });
    await s.enforce({ dependents: [cascade(s.Thing, ".spec.retain")] });
    await editVersion(cluster, s.Thing, { name: "v2" });
    const spec = { policy: { retain: true } };
    const thing = await waitFor(() => s.make(inV2(s.Thing), "t", { labels: { app: "a" }, spec }));
    await s.poll(async () => (await s.stored()).status.warnings).toHaveLength(1);
    await cluster.remove(app);
    await s.held(app, "version of Thing is no longer served");
    expect(JSON.stringify(await s.why(app))).toContain("version of Thing is no longer served");
    await s.rule({ dependents: [cascade(inV2(s.Thing), ".spec.policy.retain")] });
    await cluster.gone(app);
    expect(await s.live(thing)).toBe(true);
  });

  test("the rule follows its targets, and can be deleted", async (context) => {
    const s = await scene(context);
    const app = await s.app();
    await s.enforce({ dependents: [s.byLabel()] });
    await editVersion(cluster, s.App, { name: "v2" });
    await s.guarded(await waitFor(() => s.make(inV2(s.App), "new")));
    const rule = await s.stored();
    await cluster.remove(rule);
    await cluster.gone(rule);
    expect(await s.finalizers(inV2(app))).toEqual([]);
  });

  test("Refuse marks every target while no version is served", async (context) => {
    const s = await scene(context);
    const app = await s.app();
    await s.enforce({ dependents: [s.byLabel("Refuse")] });
    const patch = '[{"op":"replace","path":"/spec/versions/0/served","value":false}]';
    await cluster.kubectl(["patch", `crd/things.${s.name}.example.com`, "--type=json", "-p", patch]);
    await s.guarded(app, s.mark);
  });
});

test.concurrent("a custom kind that was never served holds, and the Cascade after it waits", async (context) => {
  const s = await scene(context);
  const [app, thing] = await Promise.all([s.app(), s.thing()]);
  await Promise.all([s.start(), s.rule({ dependents: [{ ...s.Thing, kind: "Bakup" }, s.byLabel("Cascade")] })]);
  await s.guarded(app);
  await cluster.remove(app);
  await s.held(app, "serves no kind Bakup");
  expect(JSON.stringify(await s.why(app))).toContain("serves no kind Bakup");
  expect(await s.live(thing)).toBe(true);
});
