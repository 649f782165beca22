import { KubeConfig } from "@kubernetes/client-node";
import { addFinalizer, connect, notYet, PermanentError, removeFinalizer, requeueAfter } from "lastrites";
import { describe, test } from "vitest";
import { editVersion, useCluster, waitFor } from "../support/index.ts";
import { gate, patch, useManagers } from "./support.ts";

const cluster = useCluster({ controllerManager: false });
const managed = useManagers(cluster);
const finalizer = "example.com/cleanup";
const OTHER = "example.com/other";
const CONFIG_MAP = { apiVersion: "v1", kind: "ConfigMap" };
let widget;

/** A controller in a namespace of its own, which notes each call of a handler. */
async function setup(
  { managerOptions, ...options }: any = {},
  kindOf = () => (widget ??= cluster.defineCrd({ kind: "Widget" })),
) {
  const [kind, namespace, run] = await Promise.all([kindOf(), cluster.namespace(), managed(managerOptions)]);
  const calls = [];
  const noting = (handler) => (object, context) => {
    calls.push(`${handler} ${object.metadata.name}`);
    return options[handler]?.(object, context);
  };
  const cleanup = Array.isArray(options.cleanup) ? options.cleanup : noting("cleanup");
  const controller = run.manager.control(kind, { finalizer, namespace, ...options, apply: noting("apply"), cleanup });
  const make = (name, metadata = {}, rest = {}) =>
    cluster.client.create({ ...kind, metadata: { name, namespace, ...metadata }, ...rest }) as Promise<any>;
  const count = (call) => calls.filter((one) => one === call).length;
  const applied = async (name, metadata?, rest?) => {
    const object = await make(name, metadata, rest);
    await waitFor(() => count(`apply ${name}`));
    return object;
  };
  /** Events arrive in order, so once a new object has been applied, all earlier ones have been seen. */
  const settle = () => applied(cluster.unique("marker"));
  return { ...run, kind, namespace, calls, controller, make, applied, count, settle };
}

const finalizersOf = async (object) => (await cluster.get(object)).metadata.finalizers;
const started = async (options?, kindOf?) => {
  const s = await setup(options, kindOf);
  s.start();
  await waitFor(() => s.manager.synced);
  return s;
};

describe.concurrent("the finalizer", () => {
  test("costs two requests an object, with one apply and one cleanup", async ({ expect }) => {
    const s = await started();
    const objects = await Promise.all(Array.from({ length: 20 }, (_, n) => s.applied(`w${n}`)));
    await Promise.all(objects.map((object) => cluster.remove(object)));
    for (const object of objects) await cluster.gone(object);
    await s.stop();
    expect(s.requests().map(({ verb }) => verb)).toEqual(Array(40).fill("patch"));
    expect(s.proxy.requests({ resource: "events" })).toEqual([]);
    expect(s.calls).toHaveLength(40);
  });

  test("law 1: keeps others' finalizers, even those written in between", async ({ expect }) => {
    const s = await started();
    const intrude = (finalizers) =>
      s.proxy.before(
        { verb: "patch" },
        () => patch(cluster, { ...s.kind, namespace: s.namespace, name: "a" }, { metadata: { finalizers } }),
        { times: 1 },
      );
    intrude([OTHER]);
    const object = await s.applied("a");
    expect(await finalizersOf(object)).toEqual([OTHER, finalizer]);
    intrude([finalizer, OTHER]);
    await cluster.remove(object);
    await expect.poll(() => finalizersOf(object)).toEqual([OTHER]);
  });

  test("law 1: a late release and status write leave a namesake alone", async ({ expect }) => {
    const hold = gate();
    const s = await started({
      async cleanup(_, { setStatus }) {
        await hold.opened;
        await setStatus({ phase: "Done" });
      },
    });
    const old = await s.applied("a");
    await cluster.remove(old);
    await waitFor(() => s.count("cleanup a"));
    await patch(cluster, old, { metadata: { finalizers: null } });
    const namesake = await s.make("a", { finalizers: [finalizer] });
    hold.open();
    await waitFor(() => s.count("apply a") === 2);
    expect((await cluster.get(namesake)).metadata.resourceVersion).toBe(namesake.metadata.resourceVersion);
    expect(s.errors()).toEqual([]);
  });

  test("law 2: apply waits until the finalizer is stored", async ({ expect }) => {
    const seen = [];
    const s = await started({ apply: async (object) => void seen.push(await finalizersOf(object)) });
    const refusal = s.proxy.fail({ verb: "patch" }, { status: 403 });
    await s.make("a");
    await waitFor(() => refusal.hits >= 3);
    expect(s.calls).toEqual([]);
    refusal.remove();
    await expect.poll(() => seen).toEqual([[finalizer]]);
  });

  test("an object deleted before the finalizer lands is neither applied nor cleaned up", async ({ expect }) => {
    const s = await started();
    const race = s.proxy.before({ verb: "patch", name: "a" }, () =>
      cluster.remove({ ...s.kind, namespace: s.namespace, name: "a" }),
    );
    const object = await s.make("a", { finalizers: [OTHER] });
    await waitFor(() => race.hits && s.proxy.requests({ verb: "get", name: "a" }).length);
    await s.settle();
    expect(s.calls.filter((call) => call.endsWith(" a"))).toEqual([]);
    expect(await finalizersOf(object)).toEqual([OTHER]);
  });

  test("law 11: a throw, a time-out and not-yet each keep it, and say why", async ({ expect }) => {
    let done = false;
    let aborted;
    const cleanups = {
      throws: () => Promise.reject(new Error("the cloud said no")),
      hangs: ({ signal }) => new Promise(() => signal.addEventListener("abort", () => (aborted = signal.reason.code))),
      late: () => new Promise((resolve) => setTimeout(resolve, 400)),
      waits: () => notYet("draining", { afterMs: 50 }),
    };
    const s = await started({
      timeoutMs: 200,
      cleanup: ({ metadata }, context) => (done ? undefined : cleanups[metadata.name](context)),
    });
    const objects = await Promise.all(Object.keys(cleanups).map((name) => s.applied(name)));
    for (const object of objects) await cluster.remove(object);
    await waitFor(() => Object.keys(cleanups).every((name) => s.count(`cleanup ${name}`) >= 4));
    for (const object of objects) expect(await finalizersOf(object)).toEqual([finalizer]);
    expect(aborted).toBe("HandlerTimeout");
    expect(new Set(s.errors())).toEqual(new Set(["the cloud said no", "timed out after 200 ms"]));
    const events = async () =>
      (await cluster.client.list({ apiVersion: "v1", kind: "Event" }, { namespace: s.namespace }))
        .map((event: any) => `${event.involvedObject.name} ${event.type} ${event.reason}: ${event.message}`)
        .toSorted();
    await expect
      .poll(events)
      .toEqual([
        "hangs Warning CleanupFailed: timed out after 200 ms",
        "late Warning CleanupFailed: timed out after 200 ms",
        "throws Warning CleanupFailed: the cloud said no",
        "waits Normal CleanupWaiting: draining",
      ]);
    done = true;
    for (const object of objects) await cluster.gone(object);
  });

  test("cleanup waits for an apply that outlived its time-out", async ({ expect }) => {
    const hold = gate();
    const s = await started({ timeoutMs: 50, apply: () => hold.opened });
    const object = await s.applied("a");
    await cluster.remove(object);
    await waitFor(() => s.logs.some(({ reason }) => reason?.includes("still running")));
    expect(s.count("cleanup a")).toBe(0);
    hold.open();
    await cluster.gone(object);
  });

  test("law 7: a cleanup cut short by a stop is not taken for done, and the next process runs it", async ({
    expect,
  }) => {
    const s = await started({
      cleanup: (_, { signal }) => new Promise((resolve) => signal.addEventListener("abort", resolve)),
    });
    const object = await s.applied("a");
    await cluster.remove(object);
    await waitFor(() => s.count("cleanup a"));
    await s.stop();
    expect(await finalizersOf(object)).toEqual([finalizer]);
    const next = await started({ namespace: s.namespace });
    await cluster.gone(object);
    expect(next.calls).toEqual(["cleanup a"]);
  });

  test("steps run in order, and a waiting or failing one is named and stops the rest", async ({ expect }) => {
    const ran = [];
    const answers = [() => notYet("2 left", { afterMs: 0 }), () => Promise.reject(new Error("refused"))];
    const step = (name, answer?) => ({ name, run: () => (ran.push(name), answer?.()) });
    const s = await started({ cleanup: [step("stop"), step("drain", () => answers.shift()?.()), step("delete")] });
    const object = await s.applied("a");
    await cluster.remove(object);
    await cluster.gone(object);
    expect(ran).toEqual(["stop", "drain", "stop", "drain", "stop", "drain", "delete"]);
    expect(s.logs).toContainEqual(expect.objectContaining({ reason: "step drain: 2 left" }));
    expect(s.errors()).toEqual(["step drain: refused"]);
  });

  test("a cache that is behind our own writes causes no second write, apply or cleanup", async ({ expect }) => {
    const s = await started();
    let lag = s.proxy.pauseWatches({}, (event) => event.object.metadata.finalizers?.includes(finalizer));
    const object = await s.make("a");
    const nudge = async (writes) => {
      await waitFor(() => s.requests().filter(({ status }) => status === 200).length === writes);
      for (let n = 0; n < 20; n++) {
        s.controller.enqueue(object.metadata);
        await cluster.get(object);
      }
    };
    await nudge(1);
    lag.resume();
    await waitFor(() => s.count("apply a"));
    lag = s.proxy.pauseWatches({}, (event) => event.type === "DELETED");
    await cluster.remove(object);
    await nudge(2);
    expect(s.calls).toEqual(["apply a", "cleanup a"]);
    expect(s.requests()).toHaveLength(2);
    lag.resume();
  });

  test("a deletion during an outage of the watch is handled once it is back", async ({ expect }) => {
    const s = await started();
    const object = await s.applied("a");
    s.proxy.cut();
    await cluster.remove(object);
    await waitFor(() => s.logs.some(({ level }) => level === "warn"));
    s.proxy.heal();
    await cluster.gone(object);
    expect(s.calls).toEqual(["apply a", "cleanup a"]);
  });

  test("law 5: with no cleanup there is no finalizer, and no request", async ({ expect }) => {
    const [namespace, run] = await Promise.all([cluster.namespace(), managed()]);
    const applied = gate();
    run.manager.control(CONFIG_MAP, { namespace, finalizer, apply: applied.open });
    run.start();
    await cluster.apply({ ...CONFIG_MAP, metadata: { name: "a" } }, namespace);
    await applied.opened;
    await run.stop();
    expect(run.requests()).toEqual([]);
  });

  test("retired ones are replaced on live objects, and get their cleanup on terminating ones", async ({ expect }) => {
    const s = await setup({ retired: { finalizers: ["legacy"] } });
    const live = await s.make("live", { finalizers: ["legacy", OTHER] });
    const dying = await s.make("dying", { finalizers: ["legacy"] });
    await cluster.remove(dying);
    s.start();
    await cluster.gone(dying);
    await expect.poll(() => finalizersOf(live)).toEqual([OTHER, finalizer]);
    expect(s.calls.filter((call) => call.endsWith("dying"))).toEqual(["cleanup dying"]);
  });

  test("works with no manager, over a client-node KubeConfig", async ({ expect }) => {
    const config = new KubeConfig();
    config.loadFromFile(cluster.kubeconfig);
    const client = connect(config);
    const namespace = await cluster.namespace();
    const object = await cluster.apply({ ...CONFIG_MAP, metadata: { name: "a", finalizers: [OTHER] } }, namespace);
    expect(await addFinalizer(client, object, finalizer)).toBe(true);
    const claimed = await cluster.get(object);
    expect(claimed.metadata.finalizers).toEqual([OTHER, finalizer]);
    await cluster.remove(object);
    expect(await addFinalizer(client, claimed, finalizer)).toBe(false);
    await removeFinalizer(client, object, finalizer);
    expect(await finalizersOf(object)).toEqual([OTHER]);
    await removeFinalizer(client, object, OTHER);
    expect(await addFinalizer(client, object, finalizer)).toBe(false);
    expect(await cluster.get({ ...CONFIG_MAP, namespace, name: "a" })).toBeUndefined();
    await client.close();
  });
});

describe.concurrent("what is handled", () => {
  const labels = { team: "a" };
  const leave = (object) => patch(cluster, object, { metadata: { labels: null } });

  test("an object that leaves the selector is no longer applied, and is still cleaned up", async ({ expect }) => {
    const s = await started({ selector: { matchLabels: labels } });
    const stranger = await s.make("stranger");
    const object = await s.applied("a", { labels });
    await leave(object);
    await cluster.remove(object);
    await cluster.gone(object);
    expect(s.calls).toEqual(["apply a", "cleanup a"]);
    expect(await finalizersOf(stranger)).toBeUndefined();
  });

  test("an object that leaves the shard is forgotten with its finalizer", async ({ expect }) => {
    const forgotten = [];
    const s = await started({
      shard: { matchLabels: labels },
      forget: ({ metadata }) => void forgotten.push(metadata.name),
    });
    const object = await s.applied("a", { labels });
    await leave(object);
    await expect.poll(() => forgotten).toEqual(["a"]);
    expect(s.controller.list()).toEqual([]);
    expect(await finalizersOf(object)).toEqual([finalizer]);
  });

  test("a filter by generation skips other changes", async ({ expect }) => {
    const s = await started({ filter: "generation" });
    const object = await s.applied("a");
    await patch(cluster, object, { metadata: { labels } });
    await s.settle();
    expect(s.count("apply a")).toBe(1);
    await patch(cluster, object, { spec: { size: 2 } });
    await waitFor(() => s.count("apply a") === 2);
  });

  test.for([
    ["refuses all", () => false],
    ["throws", () => JSON.parse("")],
    ["is on labels", "labels"],
  ])("a filter that %s hides neither a lost finalizer nor a deletion", async ([, filter], { expect }) => {
    const s = await started({ filter }, () => CONFIG_MAP);
    const object = await s.applied("a");
    await patch(cluster, object, { metadata: { finalizers: null } });
    await waitFor(() => s.count("apply a") === 2);
    await cluster.remove(object);
    await cluster.gone(object);
    expect(s.count("cleanup a")).toBe(1);
  });

  test("other kinds wake their objects by owner, annotation, index and function, through any client", async ({
    expect,
  }) => {
    const s = await setup({
      indexes: { secret: ({ metadata, spec }) => spec && `${metadata.namespace}/${spec.secret}` },
    });
    const elsewhere = await cluster.proxy();
    const client = connect({ kubeconfig: elsewhere.kubeconfig });
    const maps = s.controller.watch(CONFIG_MAP, { by: "owner" });
    s.controller.watch(CONFIG_MAP, { by: { annotation: "example.com/widget" }, client });
    s.controller.watch(CONFIG_MAP, {
      by: ({ data }: any) => (data ? [{ namespace: s.namespace, name: data.widget }] : []),
    });
    const secrets = s.controller.watch(
      { apiVersion: "v1", kind: "Secret" },
      { by: { index: "secret" }, metadataOnly: true },
    );
    expect(() => maps.list()).toThrow("ConfigMap has not been listed yet");
    expect(s.manager.synced).toBe(false);
    s.start();
    await waitFor(() => s.manager.synced);
    const [a] = await Promise.all([
      s.applied("a"),
      s.applied("b"),
      s.applied("c"),
      s.applied("d", {}, { spec: { secret: "key" } }),
    ]);
    const ownerReferences = [{ ...s.kind, name: "a", uid: a.metadata.uid }];
    await cluster.apply(
      [
        { ...CONFIG_MAP, metadata: { name: "owned", ownerReferences } },
        { ...CONFIG_MAP, metadata: { name: "noted", annotations: { "example.com/widget": "b" } } },
        { ...CONFIG_MAP, metadata: { name: "naming" }, data: { widget: "c" } },
        { apiVersion: "v1", kind: "Secret", metadata: { name: "key" }, stringData: { password: "x" } },
      ],
      s.namespace,
    );
    await expect.poll(() => ["a", "b", "c", "d"].map((name) => s.count(`apply ${name}`))).toEqual([2, 2, 2, 2]);
    expect(s.controller.lookup("secret", `${s.namespace}/key`).map(({ metadata }) => metadata.name)).toEqual(["d"]);
    expect(secrets.get({ namespace: s.namespace, name: "key" })).toEqual({
      apiVersion: "v1",
      kind: "Secret",
      metadata: expect.anything(),
    });
    expect(elsewhere.requests({ verb: "watch", resource: "configmaps" })).not.toEqual([]);
    await s.stop();
    await client.close();
  });

  test("resyncMs applies again with no event", async ({ expect }) => {
    const s = await started({ resyncMs: 20 });
    await s.make("a");
    await waitFor(() => s.count("apply a") >= 3);
    expect(s.requests()).toHaveLength(1);
  });
});

describe.concurrent("status", () => {
  const statusWrites = (s, name = "a") => s.proxy.requests({ subresource: "status", name });

  test("is put right when a write that seemed to fail turns out to be stored", async ({ expect }) => {
    let phase = "Good";
    const s = await started({ filter: "generation", apply: (_, { setStatus }) => setStatus({ phase }) });
    const object = await s.applied("a");
    await waitFor(() => s.controller.get(object.metadata).status);
    const lag = s.proxy.pauseWatches({ resource: "widgets" });
    s.proxy.after({ subresource: "status" }, () => void (phase = "Good"));
    s.proxy.loseReply({ subresource: "status" }, { times: 1 });
    phase = "Bad";
    s.controller.enqueue(object.metadata);
    await waitFor(() => s.count("apply a") === 3);
    expect((await cluster.get(object)).status).toEqual({ phase: "Bad" });
    lag.resume();
    await expect.poll(async () => (await cluster.get(object)).status).toEqual({ phase: "Good" });
  });

  test("is written once the CRD has gained the subresource that the error asks for", async ({ expect }) => {
    const kind = await cluster.defineCrd({ kind: "Plain" });
    await editVersion(cluster, kind, { subresources: null });
    const s = await started({ apply: (_, { setStatus }) => setStatus({ phase: "Good" }) }, () => kind);
    const object = await s.applied("a");
    await expect.poll(s.errors).toContainEqual(expect.stringContaining("has no status subresource"));
    await editVersion(cluster, kind, { subresources: { status: {} } });
    await expect.poll(async () => (await cluster.get(object)).status).toEqual({ phase: "Good" });
  });

  test("is written only on change, keeps others' conditions, and does not run apply again", async ({ expect }) => {
    const s = await started({
      apply: ({ spec }, { setStatus }) =>
        setStatus({ size: spec?.size }, { type: "Ready", status: true, reason: "Made", message: "a<b" }),
    });
    const theirs = { type: "Billed", status: "True" };
    const ref = { ...s.kind, namespace: s.namespace, name: "a" };
    s.proxy.before(
      { subresource: "status", name: "a" },
      () => patch(cluster, ref, { status: { conditions: [theirs] } }, "status"),
      { times: 1 },
    );
    const object = await s.applied("a", {}, { spec: { size: 1 } });
    const ready = { type: "Ready", status: "True", reason: "Made", message: "a<b", observedGeneration: 1 };
    await expect
      .poll(async () => (await cluster.get(object)).status)
      .toMatchObject({ size: 1, conditions: [theirs, ready] });
    await waitFor(() => s.count("apply a") === 2);
    expect(statusWrites(s).map(({ status }) => status)).toEqual([422, 200]);

    await patch(cluster, object, { spec: { size: 2 } });
    await expect.poll(async () => (await cluster.get(object)).status.size).toBe(2);
    await s.settle();
    expect(s.count("apply a")).toBe(3);
    expect(statusWrites(s)).toHaveLength(3);
  });

  test("that differs on each try does not defeat a cleanup's delay", async ({ expect }) => {
    const s = await started({
      async cleanup(_, { setStatus }) {
        await setStatus({ at: performance.now() });
        return notYet("draining", { afterMs: 600_000 });
      },
    });
    const object = await s.applied("a");
    await cluster.remove(object);
    await waitFor(async () => (await cluster.get(object)).status);
    await s.settle();
    expect(s.count("cleanup a")).toBe(1);
  });

  test("on a kind that has none is a clear error", async ({ expect }) => {
    const s = await started({ apply: (_, { setStatus }) => setStatus({ a: 1 }) }, () => CONFIG_MAP);
    await s.make("a");
    await expect.poll(() => s.errors()[0]).toContain("ConfigMap has no status subresource");
  });
});

const eventsIn = async (namespace) =>
  (await cluster.client.list({ apiVersion: "v1", kind: "Event" }, { namespace })).map((event: any) => event.reason);

describe.concurrent("what a handler returns", () => {
  test("law 11: a cleanup's false, requeue or unfinished delete keeps the finalizer, and says why", async ({
    expect,
  }) => {
    const cleanups = {
      false: async () => false,
      requeue: async () => ({ requeueAfter: 5000 }),
      changed: ({ client }) => client.delete(stale, { propagation: "Background" }),
    };
    const s = await started({ cleanup: ({ metadata }, context) => cleanups[metadata.name](context) });
    const stale = await cluster.apply({ ...CONFIG_MAP, metadata: { name: "a" } }, s.namespace);
    await patch(cluster, stale, { data: { a: "1" } });
    const objects = await Promise.all(Object.keys(cleanups).map((name) => s.applied(name)));
    for (const object of objects) await cluster.remove(object);
    await waitFor(() => Object.keys(cleanups).every((name) => s.count(`cleanup ${name}`) >= 2));
    for (const object of objects) expect(await finalizersOf(object)).toEqual([finalizer]);
    const problems = new Set(s.errors().map((error) => error.split(",")[0]));
    expect(problems).toEqual(new Set(['"changed"', "false", "{requeueAfter}"].map((it) => `cleanup returned ${it}`)));
  });

  test("a cleanup may return the result of its last call, and pass its context on as options", async ({ expect }) => {
    const mapOf = ({ metadata: { namespace, name } }) => ({ ...CONFIG_MAP, metadata: { namespace, name } });
    const s = await started({
      apply: (object, context) => context.client.apply(mapOf(object), context),
      cleanup: (object, { client }) => client.delete(mapOf(object), { propagation: "Background" }),
    });
    const object = await s.applied("a");
    const map = await waitFor(() => cluster.client.get(mapOf(object)));
    await cluster.remove(object);
    await cluster.gone(object);
    expect([await cluster.get(map), s.errors()]).toEqual([undefined, []]);
  });

  test("a wrong call in a handler fails that handler, and a bare log message is kept", async ({ expect }) => {
    const calls = {
      sync: ({ children }) => children.sync([], { dryRun: true }),
      promise: ({ children }) => children.sync([Promise.resolve({})]),
      condition: ({ setCondition }) => setCondition({ type: "Ready", reason: "Made" }),
      event: ({ event }) => event("Made", "it is made"),
      thrown: ({ log }) => (log.info("hello"), Promise.reject(notYet("later"))),
    };
    const s = await started({ apply: ({ metadata }, context) => calls[metadata.name](context) });
    await Promise.all(Object.keys(calls).map((name) => s.applied(name)));
    await expect
      .poll(() => new Set(s.errors()))
      .toEqual(
        new Set([
          "children.sync: unknown option dryRun; the options are adopt, live",
          "a child must be an object, not a promise: await it",
          "a status write: conditions[0].status is required",
          "event: the Event must be an object, not a string",
        ]),
      );
    const thrown = s.logs.filter(({ object }) => object?.endsWith("/thrown"));
    expect(thrown.slice(0, 2)).toMatchObject([{ msg: "hello" }, { msg: "waiting", reason: "later" }]);
  });

  test("requeueAfter runs apply again as a success, with no Event and no log line", async ({ expect }) => {
    const attempts = [];
    const s = await started({
      retired: { finalizers: ["legacy"] },
      apply: (_, { attempt }) => (attempts.push(attempt), requeueAfter(200)),
    });
    const object = await s.make("a", { finalizers: ["legacy"] });
    await waitFor(() => attempts.length >= 8);
    expect(new Set(attempts)).toEqual(new Set([1]));
    expect(await finalizersOf(object)).toEqual([finalizer]);
    expect([await eventsIn(s.namespace), s.logs.filter((line) => line.object)]).toEqual([[], []]);
  });

  test("a permanent error is tried again only when the object changes, and keeps the finalizer", async ({ expect }) => {
    const run = ({ spec }) => {
      if (!spec?.fixed) throw new PermanentError("no such region");
    };
    const s = await started({ apply: run, cleanup: [{ name: "remove", run }] });
    const object = await s.applied("a");
    await expect.poll(() => eventsIn(s.namespace)).toContain("ApplyFailed");
    expect(s.count("apply a")).toBe(1);
    await cluster.remove(object);
    await expect.poll(() => reportOn(object)).toMatchObject({ state: "FailedPermanently" });
    await expect.poll(() => eventsIn(s.namespace)).toContain("CleanupFailed");
    const failures = s.logs.filter(({ msg, object }) => msg === "failed permanently" && object.endsWith("/a"));
    expect(failures.map(({ error }) => error)).toEqual(["no such region", "step remove: no such region"]);
    await patch(cluster, object, { spec: { fixed: true } });
    await cluster.gone(object);
  });

  test("the context counts attempts, and the time since deletion survives a restart", async ({ expect }) => {
    const seen = [];
    const handler = (_, { attempt, sinceDeletionMs }) => {
      seen.push({ attempt, sinceDeletionMs, at: Date.now() });
      if (attempt === 1) throw new Error("once");
      return attempt === 2 ? notYet("twice", { afterMs: 0 }) : undefined;
    };
    const s = await started({ apply: handler });
    const object = await s.make("a");
    await waitFor(() => seen.length === 3);
    await s.stop();
    await cluster.remove(object);
    const deletedAt = Date.parse((await cluster.get(object)).metadata.deletionTimestamp);
    const restartedAt = Date.now();
    await started({ namespace: s.namespace, cleanup: handler });
    await cluster.gone(object);
    expect(seen.map(({ attempt }) => attempt)).toEqual([1, 2, 3, 1, 2, 3]);
    expect(seen[0].sinceDeletionMs).toBe(0);
    expect(seen[3].sinceDeletionMs).toBeGreaterThanOrEqual(restartedAt - deletedAt);
    expect(seen[3].sinceDeletionMs).toBeLessThanOrEqual(seen[3].at - deletedAt);
  });
});

async function reportOn(object) {
  const annotations = Object.entries<string>((await cluster.get(object)).metadata.annotations ?? {});
  const [, report] = annotations.find(([key]) => key.startsWith("cleanup.lastrites.dev/")) ?? [];
  return report && JSON.parse(report);
}

describe.concurrent("the cleanup report", () => {
  test("follows the latest reason, hides credentials, and does not run the cleanup again", async ({ expect }) => {
    let outcome: () => unknown = () => notYet("3 files left", { afterMs: 600_000 });
    const s = await started({ cleanup: () => outcome() });
    const object = await s.applied("a");
    await cluster.remove(object);
    const waiting = { manager: s.name, finalizers: [finalizer], state: "Waiting", reason: "3 files left" };
    await expect.poll(() => reportOn(object)).toMatchObject(waiting);
    await s.settle();
    expect(s.count("cleanup a")).toBe(1);
    outcome = () => Promise.reject(new Error("cannot reach postgres://admin:hunter2@db"));
    s.controller.enqueue(object.metadata);
    const failing = { state: "Failing", reason: "cannot reach postgres://[redacted]@db" };
    await expect.poll(() => reportOn(object)).toMatchObject(failing);
  });

  test("shows a slow cleanup as running, unless it is turned off", async ({ expect }) => {
    const hold = gate();
    const [quiet, s] = await Promise.all([
      started({ reportCleanup: false, cleanup: () => notYet("draining") }),
      started({ cleanup: () => hold.opened }),
    ]);
    const [unreported, object] = await Promise.all([quiet.applied("a"), s.applied("a")]);
    for (const one of [unreported, object]) await cluster.remove(one);
    await expect.poll(() => reportOn(object)).toMatchObject({ state: "Running" });
    expect([quiet.count("cleanup a"), await reportOn(unreported)]).toEqual([1, undefined]);
    hold.open();
    await cluster.gone(object);
  });
});

describe.concurrent("the endpoints", () => {
  const address = "127.0.0.1:0";
  async function asking(s) {
    const { port } = await waitFor(() => s.logs.find(({ msg }) => msg === "listening"));
    return async (path) => {
      const response = await fetch(`http://127.0.0.1:${port}${path}`);
      return `${response.status} ${await response.text()}`;
    };
  }

  test("are ready once every kind is listed, count reconciles, and close with the manager", async ({ expect }) => {
    let problem = "the cloud is down";
    const endpoints = { health: address, metrics: address, whyNotReady: () => problem, moreMetrics: () => "mine 1\n" };
    const s = await setup({ managerOptions: { endpoints } });
    const refusal = s.proxy.fail({ verb: "list" }, { status: 403 });
    s.start();
    const ask = await asking(s);
    expect([await ask("/healthz"), await ask("/readyz")]).toEqual([
      "200 ok\n",
      expect.stringMatching(/^503 not every kind/),
    ]);
    refusal.remove();
    await expect.poll(() => ask("/readyz")).toBe("503 the cloud is down\n");
    problem = undefined;
    expect(await ask("/readyz")).toBe("200 ok\n");
    await s.applied("a");
    await expect
      .poll(() => ask("/metrics"))
      .toMatch(/^controller_runtime_reconcile_total{controller="widget",result="success"} 2$/m);
    expect(await ask("/metrics")).toMatch(/^process_resident_memory_bytes [^]*\nmine 1\n$/m);
    await s.stop();
    await expect(ask("/healthz")).rejects.toThrow("fetch failed");
  });

  test("show a standby as ready, and as not leading", async ({ expect }) => {
    const leaderElection = { name: cluster.unique("lease"), namespace: "default" };
    await started({ managerOptions: { leaderElection } });
    const standby = await setup({
      managerOptions: { leaderElection, endpoints: { health: address, metrics: address } },
    });
    standby.start();
    const ask = await asking(standby);
    expect(await ask("/readyz")).toBe("200 ok\n");
    expect(await ask("/metrics")).toContain(`leader_election_master_status{name="${leaderElection.name}"} 0`);
  });
});
