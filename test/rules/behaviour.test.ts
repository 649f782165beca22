import { describe, expect, test } from "vitest";
import { POLICY, POLICY_BINDING } from "../../src/model/admission.ts";
import { DELETION_RULE } from "../../src/model/rules/spec.ts";
import { waitFor } from "../support/index.ts";
import { ready, useRules, WRITES } from "./support.ts";

const { cluster, scene } = useRules();
const LATCH = { finalizers: ["example.com/latch"] };
const unlatch = { metadata: { finalizers: null } };

describe.concurrent("a rule", () => {
  test("holds a target until its last dependent is gone, and says why", async (context) => {
    const s = await scene(context);
    const [app, first, last] = await Promise.all([s.app(), s.thing("first"), s.thing("last", LATCH)]);
    await s.enforce({ dependents: [s.byLabel()] });
    expect(await s.finalizers(app)).toEqual([s.finalizer]);
    await cluster.remove(app);
    await s.held(app, `waits for Thing ${s.namespace}/first and Thing ${s.namespace}/last`);
    await s
      .poll(() => s.events(app))
      .toMatchObject([{ reason: "DeletionHeld", message: expect.stringContaining(s.name) }]);
    expect(await cluster.kubectl(["get", "deletionrules", s.name])).toMatch(
      /TARGET +TARGETS +HELD +READY +REASON.*\n\S+ +App +1 +1 +True +Enforcing/,
    );

    await Promise.all([cluster.remove(first), cluster.remove(last)]);
    expect((await s.held(app, /^waits for Thing \S+\/last$/)).heldBy).toMatchObject([
      { name: "last", uid: last.metadata.uid },
    ]);
    await s.patch(last, unlatch);
    await cluster.gone(app);
    await s.poll(async () => (await s.stored()).status).toMatchObject({ targets: 0, heldTargets: 0, held: [] });
    expect(s.proxy.requests({ method: "PATCH", resource: "apps" })).toHaveLength(2);
  });

  test("runs its entries in order, and deletes nothing while suspended", async (context) => {
    const s = await scene(context);
    const ConfigMap = { apiVersion: "v1", kind: "ConfigMap" };
    const [app, thing, map] = await Promise.all([
      s.app(),
      s.thing("t", LATCH),
      s.make(ConfigMap, "m", { labels: { app: "a" } }),
    ]);
    const dependents = [s.byLabel("Cascade"), { ...s.byLabel("Cascade"), ...ConfigMap }];
    await s.enforce({ dependents, suspend: true });
    await cluster.remove(app);
    await s.held(app, "suspended");
    expect(await s.live(thing)).toBe(true);

    await s.rule({ dependents });
    await s.held(app, /^waits for Thing \S+$/);
    expect([await s.live(thing), await s.live(map)]).toEqual([false, true]);
    await s.patch(thing, unlatch);
    await cluster.gone(app);
    expect(await cluster.get(map)).toBeUndefined();
  });

  test("with Cascade spares what is kept, shared or orphaned", async (context) => {
    const s = await scene(context);
    const using = (name, apps, more = {}) => s.thing(name, { spec: { apps }, ...more });
    const [a, b, c, own, shared, kept, orphan] = await Promise.all([
      s.app("a"),
      s.app("b"),
      s.app("c"),
      using("own", ["a"]),
      using("shared", ["a", "b"]),
      using("kept", ["a"], { annotations: { "helm.sh/resource-policy": "keep" } }),
      using("orphan", ["c"]),
    ]);
    await s.enforce({
      dependents: [{ ...s.Thing, match: { fields: { ".spec.apps[*]": "$(name)" } }, onDelete: "Cascade" }],
    });
    await cluster.remove(a);
    await cluster.gone(a);
    expect(await Promise.all([own, shared, kept].map(s.live))).toEqual([false, true, true]);
    await cluster.remove(b);
    await cluster.gone(shared);

    await expect(cluster.remove(c, "Orphan")).rejects.toThrow("annotate it lastrites.dev/orphan=true");
    await s.patch(c, { metadata: { annotations: { "lastrites.dev/orphan": "true" } } });
    await cluster.remove(c, "Orphan");
    await s.poll(() => s.finalizers(c)).not.toContain(s.finalizer);
    expect(await s.live(orphan)).toBe(true);
  });

  test("remembers an orphan finalizer that was there for only a moment", async (context) => {
    const s = await scene(context);
    const ConfigMap = { apiVersion: "v1", kind: "ConfigMap" };
    const [target, gate, thing] = await Promise.all([
      s.make(ConfigMap, "a", { labels: { s: s.name } }),
      s.app("gate"),
      s.thing(),
    ]);
    await s.enforce({
      target: { ...ConfigMap, selector: { matchLabels: { s: s.name } } },
      dependents: [s.App, s.byLabel("Cascade")],
    });
    // Past the policy by the annotation, which then goes: only the collector's finalizer told of the user's wish.
    await s.patch(target, { metadata: { annotations: { "lastrites.dev/orphan": "true" } } });
    await cluster.remove(target, "Orphan");
    await s.patch(target, { metadata: { annotations: null } });
    await s.poll(() => s.finalizers(target)).toEqual([s.finalizer]);
    await cluster.remove(gate);
    await cluster.gone(target);
    expect(await s.live(thing)).toBe(true);
  });

  test("with Refuse rejects a delete while in use, never replays it, and keeps its policy in place", async (context) => {
    const s = await scene(context);
    const [app, thing] = await Promise.all([s.app(), s.thing()]);
    await s.enforce({ dependents: [s.byLabel("Refuse")] });
    await expect(cluster.remove(app)).rejects.toThrow(`DeletionRule ${s.name} refuses`);
    const binding = () => cluster.client.get({ ...POLICY_BINDING, name: `lastrites-${s.name}` });
    await cluster.remove(await binding());
    await waitFor(binding);

    await cluster.remove(thing);
    await s.poll(() => s.finalizers(app)).toEqual([s.finalizer]);
    expect(await s.live(app)).toBe(true);
    await s.rule({ dependents: [s.byLabel("Wait")] });
    await s.poll(() => cluster.client.get({ ...POLICY, name: `lastrites-${s.name}` })).toBeUndefined();
    expect(await binding()).toBeUndefined();
  });

  test("holds a delete that slips past Refuse, until the release annotation lets it go", async (context) => {
    const s = await scene(context);
    const app = await s.app();
    const operator = await s.enforce({ dependents: [s.byLabel("Refuse")] });
    await operator.kill("SIGTERM");
    expect(await operator.exited).toMatchObject({ code: 0 });
    const thing = await s.thing();
    await cluster.remove(app);
    await s.start();
    await s.held(app, "waits for Thing");

    await s.patch(app, { metadata: { annotations: { "lastrites.dev/release": s.name } } });
    await cluster.gone(app);
    expect(await s.live(thing)).toBe(true);
    expect(await s.events(app)).toContainEqual(
      expect.objectContaining({ type: "Warning", reason: "ReleasedWithoutCleanup" }),
    );
  });

  test("withdraws when narrowed or deleted while the operator was down, and sees terminating targets through", async (context) => {
    const s = await scene(context);
    const [a, b, c, thing] = await Promise.all([s.app("a"), s.app("b"), s.app("c"), s.thing()]);
    const dependents = [s.byLabel("Refuse")];
    let operator = await s.enforce({ dependents: [s.byLabel()] });
    await operator.kill("SIGKILL");
    await cluster.remove(a);
    await s.rule({ target: { ...s.App, names: ["c"] }, dependents });
    operator = await s.start();
    await s.is();
    expect(await Promise.all([a, b, c].map(s.finalizers))).toEqual([[s.finalizer], [], [s.finalizer]]);

    await operator.kill("SIGKILL");
    const rule = await s.stored();
    await cluster.remove(rule);
    await s.start();
    await s.is("Withdrawing");
    expect(await s.finalizers(c)).toEqual([]);
    await s.held(a);
    await cluster.remove(thing);
    await Promise.all([cluster.gone(a), cluster.gone(rule)]);
    expect(await cluster.client.get({ ...POLICY, name: `lastrites-${s.name}` })).toBeUndefined();
  });

  test("follows the labels of targets and of their namespaces, and withdraws even if it is forced away", async (context) => {
    const s = await scene(context);
    const app = await s.app("a", { labels: { on: "1" } });
    const namespace = { apiVersion: "v1", kind: "Namespace", metadata: { name: s.namespace } };
    const selector = { matchLabels: { on: "1" } };
    await s.enforce({ target: { ...s.App, selector, namespaceSelector: selector }, dependents: [s.byLabel()] });
    expect(await s.finalizers(app)).toEqual([]);
    for (const [object, on] of [
      [namespace, "1"],
      [app, null],
      [app, "1"],
      [namespace, null],
      [namespace, "1"],
    ]) {
      await s.patch(object, { metadata: { labels: { on } } });
      await s.poll(() => s.finalizers(app)).toEqual(on ? [s.finalizer] : []);
    }
    const lag = s.proxy.pauseWatches({ resource: "deletionrules" });
    await cluster.remove(await s.stored());
    await s.patch(await s.stored(), unlatch);
    lag.resume();
    await s.poll(() => s.finalizers(app)).toEqual([]);
  });

  test("takes over a finalizer only where it has covered, and only if no other rule has", async (context) => {
    const s = await scene(context);
    const old = { finalizers: ["example.com/old"] };
    const [once, never, still] = await Promise.all([s.app("once", old), s.app("never", old), s.app("still", old)]);
    const spec = (...names) => ({
      target: { ...s.App, names },
      finalizer: "example.com/old",
      dependents: [s.byLabel()],
    });
    const operator = await s.enforce(spec("once", "still"));
    const rival = await s.rule(spec("never"), `a-${s.name}`);
    expect((await s.is("FinalizerTaken", rival.metadata.name)).message).toContain(s.name);
    await cluster.remove(rival);
    await cluster.gone(rival);

    await operator.kill("SIGKILL");
    await s.rule(spec("still"));
    await Promise.all([cluster.remove(never), cluster.remove(still)]);
    await s.start();
    await s.is();
    await cluster.gone(still);
    expect([await s.finalizers(once), await s.finalizers(never)]).toEqual([[], old.finalizers]);
    await s.poll(async () => (await s.stored()).status.covered).toEqual([{ names: ["still"] }]);
  });

  test("names a missing kind, recovers when it comes, and lets go once its CRD is confirmed gone", async (context) => {
    const s = await scene(context);
    const Late = { apiVersion: s.App.apiVersion, kind: "Late" };
    const app = await s.app();
    await Promise.all([s.start(), s.rule({ dependents: [Late] })]);
    expect(await s.is("KindNotServed")).toMatchObject({ status: "False", message: expect.stringContaining("Late") });
    await cluster.defineCrd({ kind: "Late", group: `${s.name}.example.com` });
    await s.is();
    await s.make(Late, "l");
    await cluster.remove(app);
    await s.held(app, "Late");

    // Defined but not served: the instances are still stored, so nothing is proven.
    const crd = `crd/lates.${s.name}.example.com`;
    await cluster.kubectl([
      "patch",
      crd,
      "--type=json",
      "-p",
      '[{"op":"replace","path":"/spec/versions/0/served","value":false}]',
    ]);
    await s.held(app, "serves no kind Late");
    await cluster.kubectl([
      "patch",
      crd,
      "--type=json",
      "-p",
      '[{"op":"replace","path":"/spec/versions/0/served","value":true}]',
    ]);
    await s.held(app, "waits for Late");
    const second = await s.app("b");
    await s.guarded(second);
    await cluster.kubectl(["delete", crd]);
    await s.is("KindNotServed");
    await cluster.remove(second);
    await Promise.all([cluster.gone(app), cluster.gone(second)]);
  });

  test("that is wrong says so, holds what it has, disturbs no other, and can be deleted", async (context) => {
    const s = await scene(context, { scope: "Cluster" });
    const app = await s.app();
    await s.enforce({ dependents: [s.byLabel()] });
    const typo = await s.rule(
      { target: { apiVersion: "v1", kind: "Secrt" }, dependents: [s.byLabel()] },
      `typo-${s.name}`,
    );
    await s.is("KindNotServed", typo.metadata.name);
    await cluster.remove(typo);
    await cluster.gone(typo);
    expect(ready(await s.stored()).status).toBe("True");

    await s.rule({ dependents: [s.byLabel("Cascade")] });
    expect((await s.is("InvalidRule")).message).toContain("dependents[0]: Cascade outside the target's namespace");
    await cluster.remove(app);
    await s.held(app, "the rule is invalid");
    await s.rule({ dependents: [s.byLabel()] });
    await cluster.gone(app);
  });

  test("costs no write after a restart with nothing to do, and one list a kind", async (context) => {
    const s = await scene(context);
    const [app] = await Promise.all([s.app(), s.app("b"), s.thing(), s.thing("u", { labels: { app: "b" } })]);
    const other = `other-${s.name}`;
    await s.rule({ dependents: [{ ...s.Thing, match: { fields: { ".spec.app": "$(name)" } } }] }, other);
    await s.rule({ target: { ...s.App, names: ["b"] }, dependents: [s.byLabel("Refuse")] }, `refuse-${s.name}`);
    const operator = await s.enforce({ dependents: [s.byLabel()] });
    await Promise.all([s.is("Enforcing", other), s.is("Enforcing", `refuse-${s.name}`)]);
    await cluster.remove(app);
    await Promise.all([
      s.held(app),
      waitFor(async () => (await s.events(app)).length > 0),
      waitFor(async () => (await s.stored(other)).status.targets === 1),
    ]);
    await operator.kill("SIGTERM");
    await operator.exited;

    const before = s.proxy.requests().length;
    const second = await s.start();
    await waitFor(() => second.output.match(/"the rule is ready"/g)?.length === 3);
    const requests = s.proxy.requests().slice(before);
    expect(requests.filter(({ method }) => WRITES.includes(method))).toEqual([]);
    expect(requests.filter(({ verb, resource }) => verb === "list" && resource === "apps")).toHaveLength(1);
  });
});

describe.concurrent("kubectl apply rejects", () => {
  const Pod = { apiVersion: "v1", kind: "Pod" };
  const good = { target: { ...Pod, names: ["none"] }, dependents: [Pod] };
  const apply = (name, spec) =>
    cluster.kubectl(["apply", "-f", "-"], { input: JSON.stringify({ ...DELETION_RULE, metadata: { name }, spec }) });

  test.each([
    [{ dependents: [] }, "needs dependents or awaitDeletionOf"],
    [{ dependents: [{ ...Pod, onDelete: "Restrict" }] }, "Unsupported value"],
    [{ dependents: [{ ...Pod, match: {}, matchAny: [{}] }] }, "not both"],
    [{ dependents: [{ ...Pod, match: { name: "$(nmae)" } }] }, "should match"],
    [{ dependents: [{ ...Pod, match: { fields: { "spec.x": "a" } } }] }, "starts with a dot"],
    [{ dependents: [{ ...Pod, onDelete: "Cascade" }] }, "point at the target"],
    [
      { dependents: [{ ...Pod, onDelete: "Cascade", matchAny: [{ labels: { a: "$(name)" } }, { name: "$(name)" }] }] },
      "point at the target",
    ],
    [{ finalizer: "kubernetes.io/pvc-protection" }, "cannot be taken over"],
  ])("%j", (spec, message) => expect(apply("bad", { ...good, ...spec })).rejects.toThrow(message));

  test("a long name, and a change of kind or finalizer", async () => {
    await expect(apply("x".repeat(64), good)).rejects.toThrow("at most 63");
    await apply("fixed", good);
    await expect(apply("fixed", { ...good, target: { ...Pod, kind: "Secret" } })).rejects.toThrow(
      "kind cannot be changed",
    );
    await expect(apply("fixed", { ...good, finalizer: "example.com/x" })).rejects.toThrow(
      "finalizer cannot be changed",
    );
    expect(await cluster.kubectl(["explain", "deletionrule.spec.dependents.match"])).toContain("$(namespace)");
  });
});
