import { getEventListeners, once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import { type AddressInfo, createServer as createTcpServer } from "node:net";
import { describe, expect, test } from "vitest";
import { loadConnection } from "../../src/kube/config/load.ts";
import { listAll } from "../../src/kube/snapshot/reader.ts";
import { Transport, type TransportOptions } from "../../src/kube/transport.ts";
import { spawnProgram, useCluster, waitFor } from "../support/index.ts";

const cluster = useCluster({ controllerManager: false });
const GET = { method: "GET", path: "/api/v1/namespaces/default" };
const PATCH = { ...GET, method: "PATCH", body: "{}", contentType: "application/merge-patch+json" };
const WATCH = {
  method: "GET",
  path: "/api/v1/namespaces?watch=1&resourceVersion=0&fieldSelector=metadata.name%3Ddefault",
};
const unreachable = (cause: string) => ({ code: "Unreachable", message: expect.stringContaining(cause) });
const ignore = () => {};

const to = (server: string, options: Partial<TransportOptions> = {}) =>
  new Transport(loadConnection({ kubeconfig: cluster.kubeconfig, server }, {}), { userAgent: "test", ...options });

async function faulty(options: Partial<TransportOptions> = {}) {
  const proxy = await cluster.proxy();
  const statuses: number[] = [];
  const transport = to(proxy.server, { onResponse: (_, status) => statuses.push(status), ...options });
  /** Keeps requests at the proxy until the returned function is called. */
  const hold = () => {
    let release = ignore;
    const released = new Promise<void>((resolve) => (release = resolve));
    proxy.before({ verb: ["get", "patch"] }, () => released);
    return release;
  };
  return { proxy, transport, statuses, hold };
}

describe.concurrent("send", () => {
  test("any status is a response", async () => {
    const reply = await to(cluster.server).send({ method: "GET", path: "/api/v1/namespaces/absent" });
    expect([reply.status, JSON.parse(reply.text).reason]).toEqual([404, "NotFound"]);
  });

  test("a large reply comes compressed, and whole", async () => {
    const data = { text: "é🙂".repeat(50_000) };
    await cluster.apply({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "large" }, data }, "default");
    const reply = await to(cluster.server).send({ method: "GET", path: `${GET.path}/configmaps/large`, gzip: true });
    expect([reply.headers["content-encoding"], JSON.parse(reply.text).data]).toEqual(["gzip", data]);
  });

  test("the server's path is put before the request's", async () => {
    const reply = await to(`${cluster.server}/api/v1/`).send({ method: "GET", path: "/namespaces/default" });
    expect(JSON.parse(reply.text).kind).toBe("Namespace");
  });

  test("Retry-After is obeyed, for writes too", async () => {
    const { proxy, transport, statuses } = await faulty();
    proxy.fail({}, { status: 429, retryAfter: 1, times: 1 });
    const start = performance.now();
    await transport.send(PATCH);
    expect(statuses).toEqual([429, 200]);
    expect(performance.now() - start).toBeGreaterThan(950);
  });

  test.each([
    [{ status: 429, retryAfter: 0 }, undefined, 11],
    [{ status: 503, retryAfter: 0 }, 2, 3],
    [{ status: 429, retryAfter: 0 }, 0, 1],
    [{ status: 429, retryAfter: 61 }, undefined, 1],
    [{ status: 503 }, undefined, 1],
    [{ status: 409, retryAfter: 0 }, undefined, 1],
  ])("%j for ever, with maxRetries %s, is tried %i times", async (refusal, maxRetries, attempts) => {
    const { proxy, transport } = await faulty();
    proxy.fail({}, refusal);
    expect((await transport.send({ ...GET, maxRetries })).status).toBe(refusal.status);
    expect(proxy.requests()).toHaveLength(attempts);
  });

  test("a request that waits to be retried holds no slot, and can be aborted", async () => {
    const { proxy, transport, statuses } = await faulty({ concurrency: 1 });
    proxy.fail({}, { status: 429, retryAfter: 59, times: 1 });
    const stop = new AbortController();
    const waiting = transport.send({ ...GET, signal: stop.signal });
    await transport.send(GET);
    stop.abort("enough");
    await expect(waiting).rejects.toBe("enough");
    expect(statuses).toEqual([429, 200]);
  });

  test("a DELETE with a body keeps its connection", async () => {
    const { proxy, transport } = await faulty();
    await transport.send({
      ...PATCH,
      method: "DELETE",
      path: `${GET.path}/configmaps/absent`,
      contentType: "application/json",
    });
    expect(proxy.requests().map(({ headers }) => headers.connection)).toEqual(["keep-alive"]);
  });

  test("a reset on a kept connection repeats a read once, and a write never", async () => {
    const { proxy, transport, statuses } = await faulty();
    await transport.send(GET);
    proxy.loseReply({}, { times: 1 });
    await transport.send(GET);
    proxy.loseReply({}, { times: 1 });
    await expect(transport.send(PATCH)).rejects.toMatchObject(unreachable(`${proxy.server}: the connection was reset`));
    await transport.send(GET);
    proxy.loseReply({});
    await expect(transport.send(GET)).rejects.toMatchObject(unreachable("reset"));
    expect(statuses).toEqual([200, 0, 200, 0, 200, 0, 0]);
    expect(proxy.requests({ method: "PATCH" })).toHaveLength(1);
  });

  test("concurrency is bounded, streams aside, and the fence is asked after the queue", async () => {
    let leading = true;
    const beforeSend = () => {
      if (!leading) throw new Error("deposed");
    };
    const { proxy, transport, hold } = await faulty({ concurrency: 2, beforeSend });
    const release = hold();
    const results = Promise.allSettled(Array.from({ length: 5 }, () => transport.send(PATCH)));
    await waitFor(() => proxy.requests().length >= 2);
    await transport.stream({ ...WATCH, path: `${WATCH.path}&timeoutSeconds=1` }, ignore);
    leading = false;
    release();
    const outcomes = (await results).map((result: any) => result.value?.status ?? result.reason.message);
    expect(outcomes).toEqual([200, 200, "deposed", "deposed", "deposed"]);
    expect(proxy.requests({ method: "PATCH" })).toHaveLength(2);
    leading = true;
    expect((await transport.send(PATCH)).status).toBe(200);
  });

  test("requests share one listener on a signal, leave none, and give their slots back when aborted", async () => {
    const { proxy, transport, hold } = await faulty({ concurrency: 2 });
    const stop = new AbortController();
    const request = { ...GET, signal: stop.signal };
    await transport.send(request);
    expect(getEventListeners(stop.signal, "abort")).toHaveLength(0);
    const release = hold();
    const all = Promise.all(Array.from({ length: 100 }, () => transport.send(request).catch((reason) => reason)));
    await waitFor(() => proxy.requests().length === 3);
    expect(getEventListeners(stop.signal, "abort")).toHaveLength(1);
    stop.abort("enough");
    expect(new Set(await all)).toEqual(new Set(["enough"]));
    await expect(transport.send(request)).rejects.toBe("enough");
    const after = Promise.all([transport.send(GET), transport.send(GET)]);
    await waitFor(() => proxy.requests().length === 5);
    release();
    await after;
  });

  test("close ends what is running, queued or streaming", async () => {
    const { proxy, transport, hold } = await faulty({ concurrency: 1 });
    const release = hold();
    const all = Promise.allSettled([transport.send(GET), transport.send(GET), transport.stream(WATCH, ignore)]);
    await waitFor(() => proxy.requests().length === 2);
    await transport.close();
    expect((await all).map((result: any) => result.reason.code)).toEqual(["Closed", "Closed", "Closed"]);
    await expect(transport.send(GET)).rejects.toMatchObject({ code: "Closed" });
    release();
  });

  test("a list whose continue token expires starts again, and keeps nothing of its first pages", async () => {
    const namespace = await cluster.namespace();
    const kind = { apiVersion: "v1", kind: "ConfigMap" };
    const create = (name: string) => cluster.client.create({ ...kind, metadata: { namespace, name } });
    await Promise.all(Array.from({ length: 1001 }, (_, index) => create(`b-${index}`)));
    const proxy = await cluster.proxy();
    const client = await cluster.connect(proxy.kubeconfig);
    const isContinued = ({ query }) => query.has("continue");
    const lists = [
      () => client.list(kind, { namespace }),
      async () => listAll(client, await client.discovery.resolve(kind), { namespace, detail: "full" }, (one) => one),
    ];
    for (const list of lists) {
      const first = await create("a");
      proxy.reset();
      proxy.after({ verb: "list" }, () => cluster.remove(first), { times: 1 });
      proxy.fail(isContinued, { status: 410, times: 1 });
      const names = (await list()).map(({ metadata }) => metadata.name);
      expect([names.length, names[0]]).toEqual([1001, "b-0"]);
    }
    proxy.reset();
    proxy.fail(isContinued, { status: 410 });
    await expect(lists[0]()).rejects.toMatchObject({ status: 410 });
    expect(proxy.requests(isContinued)).toHaveLength(3);
  });

  test("an idle connection does not keep the process alive", async () => {
    const script = `
      import { loadConnection } from "./src/kube/config/load.ts";
      import { Transport } from "./src/kube/transport.ts";
      await new Transport(loadConnection(), { userAgent: "test" }).send(${JSON.stringify(GET)});
      setImmediate(() => console.log(process.getActiveResourcesInfo().filter((kind) => /TCP|Timeout/.test(kind))));`;
    const args = ["--import=tsx", "--input-type=module", "--eval", script];
    const result = await spawnProgram(process.execPath, args, { kubeconfig: cluster.kubeconfig }).exited;
    expect(result).toMatchObject({ code: 0, stdout: "[]\n" });
  });
});

describe.concurrent("stream", () => {
  test("opens, gives whole lines, outlasts the time-out and ends with the watch", async () => {
    const seen: string[] = [];
    const reply = await to(cluster.server, { timeoutMs: 1 }).stream(
      { ...WATCH, path: `${WATCH.path}&timeoutSeconds=2`, gzip: true },
      (line) => seen.push(JSON.parse(line).type),
      () => seen.push("open"),
    );
    expect([reply.status, reply.text, seen]).toEqual([200, "", ["open", "ADDED"]]);
  });

  test("another status comes with its body, and opens nothing", async () => {
    const { proxy, transport } = await faulty();
    proxy.fail({}, { status: 403, message: "not for you" });
    const reply = await transport.stream(WATCH, expect.unreachable, expect.unreachable);
    expect([reply.status, JSON.parse(reply.text).message]).toEqual([403, "not for you"]);
  });

  test("ends on a throw, on an abort and on a reset", async () => {
    const { proxy, transport } = await faulty();
    await expect(transport.stream(WATCH, (line) => JSON.parse(`x${line}`))).rejects.toBeInstanceOf(SyntaxError);
    const stop = new AbortController();
    await expect(transport.stream({ ...WATCH, signal: stop.signal }, () => stop.abort("done"))).rejects.toBe("done");
    await expect(transport.stream(WATCH, () => proxy.cut())).rejects.toMatchObject({ code: "Unreachable" });
  });
});

// Faults of the wire itself, below anything that Kubernetes says.
describe.concurrent("a broken peer", () => {
  async function serve(listener: RequestListener) {
    const server = createServer({ keepAliveTimeout: 0 }, listener).unref();
    await once(server.listen(0, "127.0.0.1"), "listening");
    return { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
  }

  // It runs alone, since the other tests load modules, which can block this process for longer than the time-out.
  test.sequential("one time-out drops every half-open connection", async () => {
    const answered = new WeakSet();
    const { url } = await serve(({ socket }, response) => {
      if (!answered.has(socket)) response.end();
      answered.add(socket);
    });
    const transport = to(url, { timeoutMs: 8000 });
    await Promise.all([transport.send(GET), transport.send(GET), transport.send(GET)]);
    await expect(transport.send(GET)).rejects.toMatchObject(unreachable("timed out after 8s"));
    expect((await transport.send(GET)).status).toBe(200);
  });

  test("a stream that stops within a line is an error", async () => {
    const { url } = await serve((_, response) => response.end("whole\nhal"));
    const lines: string[] = [];
    await expect(to(url).stream(GET, (line) => lines.push(line))).rejects.toMatchObject(
      unreachable("middle of a line"),
    );
    expect(lines).toEqual(["whole"]);
  });

  test.for(["", "http", "socks5"])("close ends a handshake that gets no answer, with the proxy %j", async (scheme) => {
    const silent = createTcpServer().unref();
    await once(silent.listen(0, "127.0.0.1"), "listening");
    const host = `127.0.0.1:${(silent.address() as AddressInfo).port}`;
    const connection = loadConnection({ kubeconfig: cluster.kubeconfig, server: `https://${host}` }, {});
    const transport = new Transport(
      { ...connection, proxyUrl: scheme && `${scheme}://${host}` },
      { userAgent: "test" },
    );
    const refused = expect(transport.send(GET)).rejects.toMatchObject({ code: "Closed" });
    const [socket] = await once(silent, "connection");
    await transport.close();
    await refused;
    // Left open, the handshake would end only at its time limit of 30 s.
    await once(socket.resume(), "close", { signal: AbortSignal.timeout(20_000) }).catch((error) =>
      expect(error.code).toBe("ECONNRESET"),
    );
  });

  test("failures to connect are put in plain words, without the URL's password", async () => {
    const { server, url } = await serve(ignore);
    await expect(to(url.replace("http", "https")).send(GET)).rejects.toMatchObject(unreachable("does not speak TLS"));
    await once(server.close(), "close");
    await expect(to(url.replace("//", "//me:secret@")).send(GET)).rejects.toMatchObject({
      message: `cannot reach the API server ${url}: connection refused`,
    });
  });
});
