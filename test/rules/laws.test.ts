import { setTimeout } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { editFinalizers } from "../../src/kube/finalizers.ts";
import { POLICY } from "../../src/model/admission.ts";
import { waitFor } from "../support/index.ts";
import { useRules, WRITES } from "./support.ts";

const { cluster, scene } = useRules();
const PATCH = { method: "PATCH", resource: "apps" };

describe.concurrent("own finalizer only", () => {
  test("a second writer that gets in before each of our writes loses nothing", async (context) => {
    const s = await scene(context);
    const app = await s.app("a", { finalizers: ["example.com/first"] });
    const rival = async (edit) => await editFinalizers(cluster.client, await cluster.get(app), edit);
    let added = 0;
    s.proxy.before(PATCH, () => rival({ add: [`example.com/rival-${++added}`] }), { times: 2 });
    await s.enforce({ dependents: [s.byLabel()] });
    await rival({ add: ["example.com/last"] });
    expect(await s.finalizers(app)).toEqual([
      "example.com/first",
      "example.com/rival-1",
      "example.com/rival-2",
      s.finalizer,
      "example.com/last",
    ]);

    // Ours moves down by one, so its old position is now somebody else's.
    s.proxy.before(PATCH, () => rival({ remove: ["example.com/first"] }), { times: 1 });
    await cluster.remove(app);
    await s.poll(() => s.finalizers(app)).toEqual(["example.com/rival-1", "example.com/rival-2", "example.com/last"]);
  });

  test("a namesake made just before the release keeps its finalizer, and nothing is recreated", async (context) => {
    const s = await scene(context);
    const app = await s.app();
    await s.enforce({ dependents: [s.byLabel()] });
    let namesake;
    const swap = async () => {
      await s.patch(app, { metadata: { finalizers: null } });
      namesake = await s.app("a", { finalizers: [s.finalizer] });
    };
    s.proxy.before(PATCH, swap, { times: 1 });
    await cluster.remove(app);
    await waitFor(() => s.proxy.requests(PATCH)[1]?.status);
    expect((await cluster.get(namesake)).metadata.resourceVersion).toBe(namesake.metadata.resourceVersion);

    const b = { ...s.App, namespace: s.namespace, name: "b" };
    s.proxy.before({ ...PATCH, name: "b" }, () => cluster.remove(b), {
      times: 1,
    });
    await s.app("b");
    await waitFor(() => s.proxy.requests({ ...PATCH, name: "b" })[0]?.status);
    expect(await cluster.client.get(b)).toBeUndefined();
  });

  test("a write whose reply is lost is not made twice", async (context) => {
    const s = await scene(context);
    const app = await s.app();
    s.proxy.pauseWatches({ resource: "apps" });
    s.proxy.loseReply(PATCH, { times: 1 });
    await Promise.all([s.start(), s.rule({ dependents: [s.byLabel()] })]);
    await waitFor(() => s.proxy.requests(PATCH)[1]?.status);
    expect(await s.finalizers(app)).toEqual([s.finalizer]);
  });
});

test.concurrent("finalizer before side effect: the rule's own comes before its policy and any target's", async (context) => {
  const s = await scene(context);
  await s.app();
  const seen = [];
  const look = async () => void seen.push((await s.stored()).metadata.finalizers);
  s.proxy.before({ method: "PATCH", resource: ["apps", "validatingadmissionpolicies"] }, look);
  await s.enforce({ dependents: [s.byLabel("Cascade")] });
  expect(seen).toEqual([["operator.lastrites.dev/withdraw"], ["operator.lastrites.dev/withdraw"]]);
});

describe.concurrent("no release on a stale view", () => {
  test("a dependent that the watch has not delivered holds, and keeps the mark on", async (context) => {
    const s = await scene(context);
    const [a, b, old] = await Promise.all([s.app("a"), s.app("b"), s.thing("old", { labels: { app: "b" } })]);
    await s.enforce({ dependents: [s.byLabel("Refuse")] });
    const lag = s.proxy.pauseWatches({ resource: "things" }, (event) => event.type === "ADDED");
    const replace = s.proxy.before(
      { verb: "list", resource: "things" },
      async () => await s.thing("new", { labels: { app: "b" } }),
      { times: 1 },
    );
    await cluster.remove(old);
    await waitFor(() => replace.hits > 0);
    const thing = await s.thing();
    await cluster.remove(a);
    await s.held(a, "waits for Thing");
    expect(await s.finalizers(b)).toContain(s.mark);
    lag.resume();
    await cluster.remove(thing);
    await cluster.gone(a);
  });

  test("a dependent made after the consistent read holds if the cache has heard of it", async (context) => {
    const s = await scene(context);
    const [app, witness] = await Promise.all([s.app(), s.app("witness")]);
    await s.enforce({ dependents: [{ ...s.Thing, onDelete: "Refuse" }] });
    s.proxy.after({ verb: "list", resource: "things" }, () => s.thing().then(() => s.guarded(witness, s.mark)), {
      times: 1,
    });
    await cluster.remove(app);
    await s.held(app, "waits for Thing");
  });

  test("one read that hangs does not make the others look new", async (context) => {
    const s = await scene(context);
    const app = await s.app();
    await s.enforce({ dependents: [s.byLabel()] });
    s.proxy.pauseWatches({ resource: "things" });
    const hang = async () => {
      await waitFor(() => s.proxy.requests({ verb: "list", resource: "things" }).filter(({ status }) => status)[1]);
      await s.thing();
      await setTimeout(10_500);
    };
    s.proxy.after({ verb: "get", resource: "deletionrules" }, hang, { times: 1 });
    await cluster.remove(app);
    await s.held(app, "waits for Thing");
  });

  test("Cascade spares what a target began to share after the consistent read, if the cache has heard", async (context) => {
    const s = await scene(context);
    const [app, thing] = await Promise.all([s.app(), s.thing("t", { spec: { apps: ["a", "b"] } })]);
    const match = { fields: { ".spec.apps[*]": "$(name)" } };
    await s.enforce({ dependents: [{ ...s.Thing, match, onDelete: "Cascade" }] });
    s.proxy.after({ verb: "list", resource: "apps" }, async () => s.guarded(await s.app("b")), { times: 1 });
    await cluster.remove(app);
    await cluster.gone(app);
    expect(await s.live(thing)).toBe(true);
  });

  test("a release that is told to come back later is judged again", async (context) => {
    const s = await scene(context);
    const [app, witness] = await Promise.all([s.app(), s.app("witness")]);
    await s.enforce({ dependents: [{ ...s.Thing, onDelete: "Refuse" }] });
    const release = { ...PATCH, name: "a" };
    s.proxy.before(release, () => s.thing().then(() => s.guarded(witness, s.mark)), { times: 1 });
    const busy = s.proxy.fail(release, { status: 429, retryAfter: 1, times: 1 });
    await cluster.remove(app);
    await s.held(app, "waits for Thing");
    expect(busy.hits).toBe(1);
  });

  test("a DELETE that is told to come back later is judged again", async (context) => {
    const s = await scene(context);
    const [app, thing] = await Promise.all([s.app(), s.thing()]);
    await s.enforce({ dependents: [s.byLabel("Cascade")] });
    const orphan = async () => {
      await s.patch(app, { metadata: { annotations: { "lastrites.dev/orphan": "true" } } });
      // Events of one kind come in order, so the operator has then heard of the annotation.
      await s.guarded(await s.app("witness"));
    };
    s.proxy.before({ verb: "delete" }, orphan, { times: 1 });
    s.proxy.fail({ verb: "delete" }, { status: 429, retryAfter: 1, times: 1 });
    await cluster.remove(app);
    await cluster.gone(app);
    expect(await s.live(thing)).toBe(true);
  });

  test("a lagging watch of rules does not release under the old rule", async (context) => {
    const s = await scene(context);
    const [app] = await Promise.all([s.app(), s.thing("t", { labels: {} })]);
    await s.enforce({ dependents: [s.byLabel()] });
    const lag = s.proxy.pauseWatches({ resource: "deletionrules" });
    await s.rule({ dependents: [s.Thing] });
    await cluster.remove(app);
    await waitFor(() => s.proxy.requests({ verb: "get", resource: "deletionrules" }).length >= 2);
    lag.resume();
    await s.held(app, "waits for Thing");
  });

  test("Cascade deletes nothing that a lagging watch hides: a keep mark, a second target, an orphan annotation", async (context) => {
    const s = await scene(context);
    const pooled = (pool) => Promise.all([s.app(pool, { spec: { pool } }), s.thing(pool, { labels: { pool } })]);
    const [[a, kept], [b, shared], [c, orphan], gate] = await Promise.all([
      pooled("a"),
      pooled("b"),
      pooled("c"),
      s.make({ apiVersion: "v1", kind: "Secret" }, "gate"),
    ]);
    await s.enforce({
      dependents: [
        { apiVersion: "v1", kind: "Secret" },
        { ...s.Thing, match: { labels: { pool: "$(.spec.pool)" } }, onDelete: "Cascade" },
      ],
    });
    for (const app of [a, b, c]) await cluster.remove(app);
    await Promise.all([a, b, c].map((app) => s.held(app, "Secret")));
    const lag = s.proxy.pauseWatches({ resource: ["apps", "things"] });
    await s.patch(kept, { metadata: { annotations: { "lastrites.dev/keep": "true" } } });
    await s.app("b2", { spec: { pool: "b" } });
    await s.patch(c, { metadata: { annotations: { "lastrites.dev/orphan": "true" } } });
    await cluster.remove(gate);
    await waitFor(() => s.proxy.requests({ verb: "list", resource: "apps" }).length >= 3);
    lag.resume();
    await Promise.all([a, b, c].map((app) => cluster.gone(app)));
    expect(await Promise.all([kept, shared, orphan].map(s.live))).toEqual([true, true, true]);
  });

  test("a read that fails holds, with the reason", async (context) => {
    const s = await scene(context);
    const app = await s.app();
    await s.enforce({ dependents: [s.byLabel()] });
    const fault = s.proxy.fail({ verb: "list", resource: "things" }, { status: 500, message: "etcd is down" });
    await cluster.remove(app);
    await s.held(app, "etcd is down");
    fault.remove();
    await cluster.gone(app);
  });

  test("missing rights hold, are named, and are picked up when they come", async (context) => {
    const s = await scene(context, { token: cluster.tokens.limited });
    const group = `${s.name}.example.com`;
    const rbac = { apiVersion: "rbac.authorization.k8s.io/v1", metadata: { name: s.name } };
    const grant = (...verbs) =>
      cluster.apply({
        ...rbac,
        kind: "ClusterRole",
        rules: [
          { apiGroups: ["lastrites.dev", "admissionregistration.k8s.io"], resources: ["*"], verbs: ["*"] },
          { apiGroups: [""], resources: ["events"], verbs: ["create"] },
          { apiGroups: [group], resources: ["apps"], verbs: ["get", "list", "watch", "patch"] },
          { apiGroups: [group], resources: ["things"], verbs: ["get", ...verbs] },
        ],
      });
    await grant();
    await cluster.apply({
      ...rbac,
      kind: "ClusterRoleBinding",
      roleRef: { kind: "ClusterRole", name: s.name },
      subjects: [{ kind: "User", name: "limited" }],
    });
    const [app, thing] = await Promise.all([
      s.app(),
      s.thing(),
      s.start(),
      s.rule({ dependents: [s.byLabel("Cascade")] }),
    ]);
    expect((await s.is("Forbidden")).message).toContain('cannot list resource "things"');
    await s.guarded(app);
    await cluster.remove(app);
    await s.held(app, 'cannot list resource "things"');
    await grant("list", "watch");
    await s.held(app, "cannot delete Thing");
    await grant("list", "watch", "delete");
    await Promise.all([cluster.gone(app), cluster.gone(thing), s.is()]);
  });
});

test.concurrent("a rule becomes Ready though a target went while its dependents were being listed", async (context) => {
  const s = await scene(context);
  const [app, witness] = await Promise.all([s.app("a", { finalizers: ["example.com/x"] }), s.app("witness")]);
  const meanwhile = async () => {
    await Promise.all([s.guarded(app), s.guarded(witness)]);
    await cluster.remove(app);
    await s.patch(app, { metadata: { finalizers: null } });
    await s.guarded(await s.app("later"));
  };
  s.proxy.before({ verb: "list", resource: "things" }, meanwhile, { times: 1 });
  await s.enforce({ dependents: [s.byLabel()] });
});

test.concurrent("events, not polling: a held target costs no request until the event that frees it", async (context) => {
  const s = await scene(context);
  const [app, thing] = await Promise.all([s.app(), s.thing()]);
  await s.enforce({ dependents: [s.byLabel()] });
  const reads = () => s.proxy.requests({ verb: ["list", "get"], resource: ["things", "apps"] }).length;
  const before = reads();
  await cluster.remove(app);
  await s.held(app);
  const lag = s.proxy.pauseWatches({ resource: "things" });
  await cluster.remove(thing);
  await waitFor(async () => (await s.events(app)).length > 0);
  expect([reads(), await s.finalizers(app)]).toEqual([before, [s.finalizer]]);
  lag.resume();
  await cluster.gone(app);
  expect(reads()).toBe(before + 1);
});

test.concurrent("a DELETE names the uid and version that were judged, and spares what is terminating", async (context) => {
  const s = await scene(context);
  const [app, plain, changed, going] = await Promise.all([
    s.app(),
    s.thing("plain"),
    s.thing("changed"),
    s.thing("going", { finalizers: ["example.com/latch"] }),
  ]);
  await cluster.remove(going);
  await s.enforce({ dependents: [s.byLabel("Cascade")] });
  s.proxy.before(
    { method: "DELETE", name: "changed" },
    async () => await s.patch(changed, { metadata: { labels: null } }),
  );
  await cluster.remove(app);
  await s.held(app, /^waits for Thing \S+going$/);
  const deletes = Object.fromEntries(
    s.proxy.requests({ method: "DELETE" }).map(({ name, body, status }) => [name, { ...JSON.parse(body), status }]),
  );
  const judged = ({ metadata: { uid, resourceVersion } }, status) => ({
    preconditions: { uid, resourceVersion },
    propagationPolicy: "Background",
    status,
  });
  expect(deletes).toEqual({ plain: judged(plain, 200), changed: judged(changed, 409) });
  expect(await s.live(changed)).toBe(true);
});

test.concurrent("any crash, any moment: killed after every single write, the operator still does the whole job", async (context) => {
  const s = await scene(context);
  const ConfigMap = { apiVersion: "v1", kind: "ConfigMap" };
  const [app, idle, thing, map] = await Promise.all([
    s.app(),
    s.app("idle"),
    s.thing(),
    s.make(ConfigMap, "m", { labels: { app: "a" } }),
  ]);
  const stored = ({ method, resource, query }) =>
    WRITES.includes(method) &&
    !resource?.startsWith("selfsubject") &&
    !String(new URLSearchParams(query)).includes("dryRun");
  let [operator, kills, done] = [await s.start(), 0, false];
  s.proxy.after(stored, () => void (kills++, operator.kill("SIGKILL")));
  const restarts = (async () => {
    while ((await operator.exited, !done)) operator = await s.start();
  })();
  const order = [];
  s.proxy.before({ method: "DELETE", resource: "configmaps" }, async () => void order.push(await cluster.get(thing)));

  const rule = await s.rule({ dependents: [s.byLabel("Cascade"), { ...s.byLabel("Cascade"), ...ConfigMap }] });
  await Promise.all([s.guarded(app), s.guarded(idle), s.is()]);
  await cluster.remove(app);
  await cluster.gone(app);
  expect([order[0], await cluster.get(thing), await cluster.get(map)]).toEqual([undefined, undefined, undefined]);
  await cluster.remove(rule);
  await cluster.gone(rule);
  done = true;
  await operator.kill("SIGKILL");
  await restarts;
  expect([await s.finalizers(idle), await cluster.client.get({ ...POLICY, name: `lastrites-${s.name}` })]).toEqual([
    [],
    undefined,
  ]);
  expect(kills).toBeGreaterThanOrEqual(12);
});
