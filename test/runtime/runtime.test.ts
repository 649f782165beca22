import { describe, expect, test } from "vitest";
import { isKindGone } from "../../src/kube/absence.ts";
import { API_SERVICE } from "../../src/model/admission.ts";
import { Informers } from "../../src/runtime/informer.ts";
import { Runtime } from "../../src/runtime/runtime.ts";
import { useCluster, waitFor } from "../support/index.ts";

const cluster = useCluster({ controllerManager: false });
const SECRET = { apiVersion: "v1", kind: "Secret" };
const logger = { debug() {}, info() {}, warn() {}, error() {} };

async function watching({ onTestFinished }, kind = SECRET) {
  const [namespace, proxy] = await Promise.all([cluster.namespace(), cluster.proxy()]);
  const informers = new Informers(await cluster.connect(proxy.kubeconfig), logger);
  const subscribe = (reads = [], onChange = () => {}) => {
    const subscription = informers.subscribe(kind, { namespace }, { reads, onChange });
    onTestFinished(() => subscription.close());
    return subscription;
  };
  const seen = [];
  const cache = subscribe([], (before, after) =>
    seen.push(`${before ? (after ? "change" : "delete") : "add"} ${(after ?? before).metadata.name}`),
  );
  const make = (name, more = {}) =>
    cluster.apply({ ...kind, ...more, metadata: { name, namespace, ...more.metadata } });
  const watched = () => waitFor(() => proxy.requests({ verb: "watch" }).some(({ status }) => status === 200));
  return { proxy, subscribe, seen, cache, make, watched };
}

describe.concurrent("an informer", () => {
  test("keeps only what is read, and widens for a new reader without disturbing the old", async (context) => {
    const { proxy, subscribe, seen, cache, make } = await watching(context);
    const annotations = { "kubectl.kubernetes.io/last-applied-configuration": "hunter2", "lastrites.dev/keep": "true" };
    await make("a", { stringData: { password: "hunter2" }, metadata: { annotations } });
    await waitFor(() => cache.objects.size === 1);
    expect(
      proxy.requests({ resource: "secrets" }).every(({ headers }) => headers.accept.includes("PartialObjectMetadata")),
    ).toBe(true);

    const wide = subscribe([["type"]], () => {
      throw new Error("a bug in one handler");
    });
    await waitFor(() => wide.synced);
    const [kept] = wide.objects.values();
    expect(kept).toMatchObject({ type: "Opaque", metadata: { annotations: { "lastrites.dev/keep": "true" } } });
    expect(JSON.stringify(kept)).not.toMatch(/hunter2|aHVudGVy|managedFields/);
    await make("b");
    await context.expect.poll(() => seen).toEqual(["add a", "add b"]);
  });

  test("resumes after a reset without listing again", async (context) => {
    const { proxy, seen, make, watched } = await watching(context);
    await watched();
    proxy.cut();
    proxy.heal();
    await make("a");
    await context.expect.poll(() => seen).toEqual(["add a"]);
    expect(proxy.requests({ verb: "list", resource: "secrets" })).toHaveLength(1);
  });

  test("gives up on a half-open connection", async (context) => {
    const { proxy, seen, make, watched } = await watching(context);
    await watched();
    proxy.blackhole();
    await make("a");
    proxy.heal();
    await context.expect.poll(() => seen).toEqual(["add a"]);
    expect(proxy.requests({ verb: "watch" }).length).toBeGreaterThan(1);
  });

  test("follows a CRD that comes late, goes, and comes back", async (context) => {
    const define = () => cluster.defineCrd({ kind: "Late", group: "late.example.com" });
    const { seen, cache, make } = await watching(context, { apiVersion: "late.example.com/v1", kind: "Late" });
    await context.expect.poll(() => cache.error?.code).toBe("KindNotServed");
    await define();
    await make("a");
    await context.expect.poll(() => seen).toEqual(["add a"]);
    await cluster.kubectl(["delete", "crd/lates.late.example.com"]);
    await context.expect.poll(() => [cache.error?.code, cache.synced]).toEqual(["KindNotServed", false]);
    await define();
    await make("a");
    await context.expect.poll(() => [seen, cache.error]).toEqual([["add a", "delete a", "add a"], undefined]);
  });
});

test("after a compaction and a restart, a namesake is a delete and an add", async (context) => {
  const { proxy, seen, cache, make } = await watching(context);
  const [a, b] = [await make("a"), await make("b"), await make("same")];
  await waitFor(() => cache.objects.size === 3);
  proxy.cut();
  await Promise.all([cluster.remove(a), cluster.remove(b)]);
  await make("a");
  await cluster.compact();
  await cluster.restartApiServer();
  await waitFor(() => cache.error);
  proxy.heal();
  await context.expect.poll(() => seen.slice(3)).toEqual(["delete b", "delete a", "add a"]);
  await context.expect.poll(() => cache.error).toBeUndefined();
});

test("a leader that wakes from a pause past its lease sends no write, even before its timers fire", async () => {
  const [client, namespace] = [await cluster.connect(), await cluster.namespace()];
  const runtime = new Runtime({ name: "paused", client, logger, leaderElection: { namespace, leaseSeconds: 6 } });
  const write = (name) => client.create({ ...SECRET, metadata: { namespace, name } });
  runtime.add(async () => {
    await write("before");
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 4100);
    await write("after");
  });
  await expect(runtime.run(new AbortController().signal)).rejects.toMatchObject({ code: "LeadershipLost" });
  expect((await cluster.client.list(SECRET, { namespace })).map(({ metadata }) => metadata.name)).toEqual(["before"]);
});

test("an aggregated kind is never taken for gone while the API server starts", async ({ expect }) => {
  const group = "aggregated.example.com";
  const service = { namespace: "default", name: "elsewhere" };
  const spec = { group, version: "v1", groupPriorityMinimum: 1, versionPriority: 1, service };
  await cluster.apply({ ...API_SERVICE, metadata: { name: `v1.${group}` }, spec });
  await waitFor(async () => (await cluster.client.discovery.refresh()).unavailable.includes(`${group}/v1`));
  const answers = new Set();
  const restarted = new AbortController();
  const restart = cluster.restartApiServer().finally(() => restarted.abort());
  const kind = { apiVersion: `${group}/v1`, kind: "Far" };
  // With no pause, since the moment in which discovery is incomplete is short.
  while (!restarted.signal.aborted) answers.add(await isKindGone(cluster.client, kind).catch(() => false));
  await restart;
  expect([...answers]).toEqual([false]);
});
