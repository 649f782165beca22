import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { Agent, request as send } from "node:https";
import type { AddressInfo, Socket } from "node:net";
import { buffer } from "node:stream/consumers";
import type { ControlPlane } from "../control-plane.ts";
import { type Fault, FaultList, type FaultSchedule } from "./faults.ts";
import { describeRequest, matches, type ProxiedRequest, type RequestMatch } from "./request.ts";
import { type FailureReply, sendFailure } from "./status.ts";
import { WatchRelay, type WatchEvent, type WatchPause } from "./watches.ts";

export type RequestHook = (request: ProxiedRequest) => unknown;

export interface FaultProxy {
  /** Path of a kubeconfig that goes through the proxy. */
  readonly kubeconfig: string;
  readonly server: string;
  /** The requests seen so far, oldest first. */
  requests(match?: RequestMatch): ProxiedRequest[];
  /** Resets every connection, and each new connection until `heal`. */
  cut(): void;
  /** Drops all traffic and closes nothing. A connection that lost traffic stays half-open, even after `heal`. */
  blackhole(): void;
  /** Ends `cut` and `blackhole`. */
  heal(): void;
  /** Holds back the events of matching watches: all of them, or from the first for which `from` is true. */
  pauseWatches(match?: RequestMatch, from?: (event: WatchEvent) => boolean): WatchPause;
  /** Answers matching requests with this status. The API server does not see them. */
  fail(match: RequestMatch, options: FailureReply & FaultSchedule): Fault;
  /** Lets the API server carry out matching requests, then resets the connection in place of the reply. */
  loseReply(match: RequestMatch, options?: FaultSchedule): Fault;
  /** Awaits `hook`, then sends the request on, unless its client has gone meanwhile. */
  before(match: RequestMatch, hook: RequestHook, options?: FaultSchedule): Fault;
  /** Awaits `hook` when the API server has answered, before the reply goes to the client. */
  after(match: RequestMatch, hook: RequestHook, options?: FaultSchedule): Fault;
  /** Heals, removes every fault, and forgets the requests seen. */
  reset(): void;
  /** Rejects with the error of the first hook that threw, so that a broken hook cannot pass unnoticed. */
  stop(): Promise<void>;
}

export interface FaultProxyOptions {
  /** The bearer token for requests that have none: kubectl sends none over HTTP. Default: the administrator's. */
  token?: string;
  /** @internal Called with each delivered reply, except those of watches. The body may be compressed. */
  onReply?: (request: ProxiedRequest, body: Buffer, encoding: string | undefined) => void;
}

/** Starts an HTTP proxy on loopback in front of the API server, to inject faults into a client's requests. */
export async function startFaultProxy(plane: ControlPlane, options: FaultProxyOptions = {}): Promise<FaultProxy> {
  const { token = plane.tokens.admin } = options;
  const agent = new Agent({ ca: plane.ca, keepAlive: true, noDelay: true });
  const [before, after] = [new FaultList<RequestHook>(), new FaultList<RequestHook>()];
  const failures = new FaultList<FailureReply>();
  const lostReplies = new FaultList<true>();
  const watches = new WatchRelay();
  const sockets = new Set<Socket>();
  const halfOpen = new WeakSet<Socket>();
  const busySockets = new Set<Socket>();
  const hookErrors: unknown[] = [];
  let seen: ProxiedRequest[] = [];
  let network: "up" | "cut" | "blackhole" = "up";

  async function runHooks(hooks: FaultList<RequestHook>, request: ProxiedRequest) {
    try {
      for (const hook of hooks.effectsFor(request)) await hook(request);
    } catch (error) {
      hookErrors.push(error);
      throw error;
    }
  }

  async function serve(incoming: IncomingMessage, response: ServerResponse) {
    const { socket, method = "GET", url = "/" } = incoming;
    const isLost = () => socket.destroyed || halfOpen.has(socket);
    const body = await buffer(incoming);
    const request = describeRequest(method, url, incoming.headers, body.toString());
    seen.push(request);
    if (isLost()) return;
    await runHooks(before, request);
    if (isLost()) return;
    const [failure] = failures.effectsFor(request);
    if (failure) {
      request.status = failure.status;
      return sendFailure(response, failure);
    }

    const { host: _, connection: __, ...headers } = incoming.headers;
    headers.authorization ??= `Bearer ${token}`;
    if (request.verb === "watch") delete headers["accept-encoding"];
    const outgoing = send(plane.server, { agent, method, path: url, headers });
    // An error before the reply rejects `once` below, and an error after the reply also ends the reply's stream.
    outgoing.on("error", () => {});
    response.once("close", () => outgoing.destroy());
    const [reply] = (await once(outgoing.end(body), "response")) as [IncomingMessage];
    const status = (request.status = reply.statusCode ?? 502);
    await runHooks(after, request);
    const [lose] = lostReplies.effectsFor(request);
    if (lose) return reset(socket);
    if (isLost()) return;

    const { connection: ___, ...replyHeaders } = reply.headers;
    response.writeHead(status, replyHeaders).flushHeaders();
    const deliver = (chunk: Buffer | string) => isLost() || response.write(chunk);
    const events = request.verb === "watch" && status === 200 && reply.headers["content-type"]?.includes("json");
    if (events) await watches.relay(request, reply, deliver);
    else if (options.onReply && request.verb !== "watch") {
      const whole = await buffer(reply);
      if (!isLost()) options.onReply(request, whole, reply.headers["content-encoding"]);
      deliver(whole);
    } else for await (const chunk of reply) deliver(chunk as Buffer);
    if (!isLost()) response.end();
  }

  // No time-outs of our own: the only faults are those that were asked for.
  const server = createServer({ requestTimeout: 0, headersTimeout: 0, keepAliveTimeout: 0 }, (incoming, response) => {
    const { socket } = incoming;
    if (network === "blackhole") halfOpen.add(socket);
    busySockets.add(socket);
    response.once("close", () => busySockets.delete(socket));
    serve(incoming, response).catch(() => halfOpen.has(socket) || reset(socket));
  });
  server.on("connection", (socket) => {
    sockets.add(socket.once("close", () => sockets.delete(socket)));
    if (network === "cut") reset(socket);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const address = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  return {
    kubeconfig: plane.kubeconfigFor({ server: address, token }),
    server: address,
    requests: (match = {}) => seen.filter((request) => matches(match, request)),
    cut() {
      network = "cut";
      sockets.forEach(reset);
    },
    blackhole() {
      network = "blackhole";
      for (const socket of busySockets) halfOpen.add(socket);
    },
    heal: () => void (network = "up"),
    pauseWatches: (match = {}, from) => watches.pause(match, from),
    fail: (match, failure) => failures.add(match, failure, failure),
    loseReply: (match, when) => lostReplies.add(match, true, when),
    before: (match, hook, when) => before.add(match, hook, when),
    after: (match, hook, when) => after.add(match, hook, when),
    reset() {
      network = "up";
      seen = [];
      for (const socket of sockets) if (halfOpen.has(socket)) reset(socket);
      for (const faults of [before, after, failures, lostReplies, watches]) faults.clear();
    },
    async stop() {
      const closed = new Promise((resolve) => server.close(resolve));
      for (const socket of sockets) socket.destroy();
      agent.destroy();
      await closed;
      if (hookErrors.length > 0) throw hookErrors.splice(0)[0];
    },
  };
}

function reset(socket: Socket): void {
  if (!socket.destroyed) socket.resetAndDestroy();
}
