import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startControlPlane, startFaultProxy } from "lastrites/testing";
import { describe, expect, test } from "vitest";
import { scratch, useCluster, waitFor } from "../support/index.ts";

const cluster = useCluster();
const ConfigMap = { apiVersion: "v1", kind: "ConfigMap" };
const configMap = (namespace, name, more = {}) => ({ ...ConfigMap, metadata: { namespace, name, ...more } });
const names = async (namespace) =>
  (await cluster.client.list(ConfigMap, { namespace })).map((o) => o.metadata.name).filter((n) => n.length === 1);

/** A proxy of its own, and a client with no retries, so that each fault is seen as it is. */
async function proxied() {
  const [proxy, namespace] = await Promise.all([cluster.proxy(), cluster.namespace()]);
  const url = `${proxy.server}/api/v1/namespaces/${namespace}/configmaps`;
  const headers = { "content-type": "application/json" };
  const create = (name, signal?) =>
    fetch(url, { method: "POST", headers, body: JSON.stringify(configMap(namespace, name)), signal });
  async function watch(query = "") {
    const { body } = await fetch(`${url}?watch=true&labelSelector=watched${query}`);
    const stream = { text: "", state: "open", seen: () => stream.text.match(/(?<="name":")\w(?=")/g)?.join("") ?? "" };
    const sink = new WritableStream({ write: (chunk) => void (stream.text += Buffer.from(chunk).toString()) });
    body!.pipeTo(sink).then(
      () => (stream.state = "ended"),
      () => (stream.state = "broken"),
    );
    return stream;
  }
  const add = (name) => cluster.apply(configMap(namespace, name, { labels: { watched: "" } }));
  return { proxy, namespace, url, create, watch, add };
}

describe.concurrent("the fault proxy", () => {
  test("serves kubectl and our client, as the user that it is given", async () => {
    const proxy = await cluster.proxy({ token: cluster.tokens.limited });
    expect(await cluster.kubectl(["auth", "whoami"], { kubeconfig: proxy.kubeconfig })).toContain("limited");
    await expect((await cluster.connect(proxy.kubeconfig)).list(ConfigMap)).rejects.toThrow('"limited"');
    expect(proxy.requests({ resource: "configmaps" })).toMatchObject([{ verb: "list", status: 403 }]);
  });

  test("answers in the server's place, on the chosen occurrences", async () => {
    const { proxy, namespace, create } = await proxied();
    const fault = proxy.fail({ verb: "create" }, { status: 429, retryAfter: 7, skip: 1, times: 1 });
    const replies = [await create("a"), await create("b"), await create("c")];
    expect(replies.map((reply) => reply.status)).toEqual([201, 429, 201]);
    expect(replies[1].headers.get("retry-after")).toBe("7");
    expect(await replies[1].json()).toMatchObject({ kind: "Status", code: 429, reason: "TooManyRequests" });
    expect([fault.hits, await names(namespace)]).toEqual([1, ["a", "c"]]);
  });

  test("lets a write succeed and loses its reply", async () => {
    const { proxy, namespace, create } = await proxied();
    const fault = proxy.loseReply({ verb: "create" });
    await expect(create("a")).rejects.toThrow("fetch failed");
    expect(await names(namespace)).toEqual(["a"]);
    fault.remove();
    expect((await create("a")).status).toBe(409);
  });

  test("runs hooks before the server hears, and before the client does", async () => {
    const { proxy, namespace, create } = await proxied();
    const steps: unknown[] = [];
    proxy.before({}, async () => steps.push(await names(namespace)));
    proxy.after({}, async ({ status }) => steps.push(await names(namespace), status));
    await create("a");
    expect(steps).toEqual([[], ["a"], 201]);
  });

  test("reports a hook that threw when it is stopped", async () => {
    const proxy = await startFaultProxy(cluster);
    proxy.before({}, () => Promise.reject(new Error("broken hook")));
    await expect(fetch(`${proxy.server}/version`)).rejects.toThrow("fetch failed");
    await expect(proxy.stop()).rejects.toThrow("broken hook");
  });

  test("holds a watch from a chosen event on, and resumes in order", async () => {
    const { proxy, watch, add } = await proxied();
    const lag = proxy.pauseWatches(
      ({ query }) => query.has("slow"),
      ({ object }) => object.metadata?.name === "b",
    );
    const [slow, quick] = [await watch("&slow"), await watch()];
    for (const name of "abc") await add(name);
    await waitFor(() => quick.seen() === "abc" && slow.seen() && lag.hits === 1);
    expect(slow.seen()).toBe("a");
    lag.resume();
    await waitFor(() => slow.seen() === "abc");
  });

  test("holds the end of a paused watch too", async () => {
    const { proxy, watch, add } = await proxied();
    await add("a");
    const lag = proxy.pauseWatches(({ query }) => query.has("slow"));
    const [slow, later] = [await watch("&slow&timeoutSeconds=2"), await watch("&timeoutSeconds=3")];
    await waitFor(() => later.state === "ended" && lag.hits === 1);
    expect([slow.state, slow.seen()]).toEqual(["open", ""]);
    lag.resume();
    await waitFor(() => slow.state === "ended" && slow.seen() === "a");
  });

  test("cuts open and new connections until it is healed", async () => {
    const { proxy, namespace, watch, create } = await proxied();
    const stream = await watch();
    proxy.cut();
    await waitFor(() => stream.state === "broken");
    await expect(create("a")).rejects.toThrow("fetch failed");
    proxy.heal();
    await create("b");
    expect(await names(namespace)).toEqual(["b"]);
  });

  test("leaves a watch half-open after a black hole, while new ones work", async () => {
    const { proxy, namespace, watch, create, add } = await proxied();
    const old = await watch();
    proxy.blackhole();
    const giveUp = new AbortController();
    const swallowed = create("x", giveUp.signal);
    await waitFor(() => proxy.requests({ verb: "create" }).length);
    proxy.heal();
    const fresh = await watch();
    await add("a");
    await waitFor(() => fresh.seen() === "a");
    expect([old.state, old.seen(), await names(namespace)]).toEqual(["open", "", ["a"]]);
    giveUp.abort();
    await expect(swallowed).rejects.toMatchObject({ name: "AbortError" });
    proxy.reset();
    await waitFor(() => old.state === "broken");
    expect(proxy.requests()).toEqual([]);
  });
});

describe("the control plane", () => {
  test("accepts the client certificates that it issues", async () => {
    const kubeconfig = cluster.kubeconfigFor({ certificate: cluster.certificateFor("zoë", ["ops"]) });
    const { status } = JSON.parse(await cluster.kubectl(["auth", "whoami", "-o", "json"], { kubeconfig }));
    expect(status.userInfo).toMatchObject({ username: "zoë", groups: ["ops", "system:authenticated"] });
    await expect(cluster.kubectl(["get", "pods"], { kubeconfig })).rejects.toThrow("forbidden");
  });

  test("audits users' requests with the bodies of deletes and patches, but never a Secret's data", async () => {
    const namespace = await cluster.namespace();
    const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "s" }, data: { key: "aHVzaGh1c2g=" } };
    const [, stored] = await cluster.apply([configMap(namespace, "a"), secret], namespace);
    await cluster.remove(stored, "Foreground");
    await cluster.gone(stored);
    const log = await cluster.auditLog();
    const writes = log.filter((entry) => entry.objectRef?.namespace === namespace && entry.verb !== "get");
    expect(writes).toMatchObject([
      { verb: "patch", userAgent: expect.stringMatching(/^lastrites\//), requestObject: { kind: "ConfigMap" } },
      { verb: "patch", objectRef: { resource: "secrets" } },
      { verb: "delete", user: { username: "admin" }, requestObject: { propagationPolicy: "Foreground" } },
    ]);
    expect(JSON.stringify(log)).not.toContain(secret.data.key);
  });

  test("collects the dependents of a new kind once the controller manager is restarted", async () => {
    const [Thing, namespace] = [await cluster.defineCrd({ kind: "Thing" }), await cluster.namespace()];
    const owner = await cluster.apply({ ...Thing, metadata: { namespace, name: "owner" } });
    const ownerReferences = [{ ...Thing, name: "owner", uid: owner.metadata.uid }];
    const child = await cluster.apply(configMap(namespace, "a", { ownerReferences }));
    await cluster.restartControllerManager(async () => {
      await cluster.remove(owner);
      expect(await cluster.get(child)).toBeDefined();
    });
    await cluster.gone(child);
  });

  test("keeps objects over a restart, and loses history to a compaction", async () => {
    const { url, namespace, add } = await proxied();
    const { resourceVersion } = (await add("a")).metadata;
    const old = () => fetch(`${url}?resourceVersion=${resourceVersion}&resourceVersionMatch=Exact`);
    expect((await old()).status).toBe(200);
    await add("b");
    await cluster.compact();
    await cluster.restartApiServer(() => expect(old()).rejects.toThrow("fetch failed"));
    expect((await old()).status).toBe(410);
    expect(await names(namespace)).toEqual(["a", "b"]);
  });

  test("says at once which program failed to start, with its log", async () => {
    const start = startControlPlane({ apiServerFlags: ["--no-such-flag"] });
    await expect(start).rejects.toThrow(/^kube-apiserver ended while starting.*unknown flag: --no-such-flag/s);
  });

  test("starts again when it loses a port, and leaves nothing when stopped", async () => {
    const binDir = join(scratch().dir, "racing");
    mkdirSync(binDir);
    for (const name of readdirSync(cluster.bin)) {
      if (name !== "etcd") symlinkSync(join(cluster.bin, name), join(binDir, name));
    }
    // The first time, etcd is sent to a port that our other control plane holds.
    const taken = `--listen-client-urls=${cluster.server.replace("https", "http")}`;
    const etcd = `[ -e "$0.pids" ] || set -- "$@" ${taken}; echo $$ >> "$0.pids"; exec "${cluster.bin}/etcd" "$@"`;
    writeFileSync(join(binDir, "etcd"), `#!/bin/sh\n${etcd}\n`, { mode: 0o755 });

    const plane = await startControlPlane({ binDir, controllerManager: false });
    expect(await plane.kubectl(["get", "--raw", "/readyz"])).toBe("ok");
    await Promise.all([plane.stop(), plane.stop()]);
    const pids = readFileSync(join(binDir, "etcd.pids"), "utf8").trim().split("\n");
    expect(pids.length).toBeGreaterThan(1);
    for (const pid of pids) expect(() => process.kill(Number(pid), 0)).toThrow("ESRCH");
    expect(existsSync(plane.dir)).toBe(false);
  });
});
