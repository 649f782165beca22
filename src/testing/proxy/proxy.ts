import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { Agent, request as send } from "node:https";
import type { AddressInfo, Socket } from "node:net";
import { buffer } from "node:stream/consumers";
import type { ControlPlane } from "../control-plane.ts";
import { type Fault, Faults, type FaultSchedule } from "./faults.ts";
import { describeRequest, matches, type ProxiedRequest, type RequestMatch } from "./request.ts";
import { type FailureReply, refuse } from "./status.ts";
import { Watches, type WatchEvent, type WatchPause } from "./watches.ts";

export type RequestHook = (request: ProxiedRequest) => unknown;

export interface FaultProxy {
  /** Path of a kubeconfig that goes through the proxy. */
  readonly kubeconfig: string;
  readonly server: string;
  /** The requests seen so far, oldest first. */
  requests(match?: RequestMatch): ProxiedRequest[];
  /** Resets every connection, and each new one until `heal`. */
  cut(): void;
  /** Drops all traffic and closes nothing. A connection that lost something stays half-open, even after `heal`. */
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
  /** Awaits `hook` when the API server has answered, before the client hears of it. */
  after(match: RequestMatch, hook: RequestHook, options?: FaultSchedule): Fault;
  /** Heals, removes every fault, and forgets the requests seen. */
  reset(): void;
  /** Rejects with the error of the first hook that threw, so that a broken hook cannot pass unnoticed. */
  stop(): Promise<void>;
}

export interface FaultProxyOptions {
  /** Whom requests are made as, if they bring no token: over HTTP, kubectl sends none. Default: the administrator. */
  token?: string;
  /** @internal Called with each reply that is delivered whole, watches aside. The body may be compressed. */
  onReply?: (request: ProxiedRequest, body: Buffer, encoding: string | undefined) => void;
}

/** Starts an HTTP proxy on loopback in front of the API server, which misbehaves on request. */
export async function startFaultProxy(plane: ControlPlane, options: FaultProxyOptions = {}): Promise<FaultProxy> {
  const { token = plane.tokens.admin } = options;
  const agent = new Agent({ ca: plane.ca, keepAlive: true, noDelay: true });
  const [before, after] = [new Faults<RequestHook>(), new Faults<RequestHook>()];
  const refusals = new Faults<FailureReply>();
  const lostReplies = new Faults<true>();
  const watches = new Watches();
  const sockets = new Set<Socket>();
  const halfOpen = new WeakSet<Socket>();
  const answering = new Set<Socket>();
  const hookErrors: unknown[] = [];
  let seen: ProxiedRequest[] = [];
  let network: "up" | "cut" | "blackhole" = "up";

  async function runHooks(hooks: Faults<RequestHook>, request: ProxiedRequest) {
    try {
      for (const hook of hooks.striking(request)) await hook(request);
    } catch (error) {
      hookErrors.push(error);
      throw error;
    }
  }

  async function serve(incoming: IncomingMessage, response: ServerResponse) {
    const { socket, method = "GET", url = "/" } = incoming;
    const lost = () => socket.destroyed || halfOpen.has(socket);
    const body = await buffer(incoming);
    const request = describeRequest(method, url, incoming.headers, body.toString());
    seen.push(request);
    if (lost()) return;
    await runHooks(before, request);
    if (lost()) return;
    const [refusal] = refusals.striking(request);
    if (refusal) {
      request.status = refusal.status;
      return refuse(response, refusal);
    }

    const { host: _, connection: __, ...headers } = incoming.headers;
    headers.authorization ??= `Bearer ${token}`;
    if (request.verb === "watch") delete headers["accept-encoding"];
    const outgoing = send(plane.server, { agent, method, path: url, headers });
    // An error before the reply rejects `once` below, and one after it also ends the reply's stream.
    outgoing.on("error", () => {});
    response.once("close", () => outgoing.destroy());
    const [reply] = (await once(outgoing.end(body), "response")) as [IncomingMessage];
    const status = (request.status = reply.statusCode ?? 502);
    await runHooks(after, request);
    const [lose] = lostReplies.striking(request);
    if (lose) return reset(socket);
    if (lost()) return;

    const { connection: ___, ...replyHeaders } = reply.headers;
    response.writeHead(status, replyHeaders).flushHeaders();
    const deliver = (chunk: Buffer | string) => lost() || response.write(chunk);
    const events = request.verb === "watch" && status === 200 && reply.headers["content-type"]?.includes("json");
    if (events) await watches.relay(request, reply, deliver);
    else if (options.onReply && request.verb !== "watch") {
      const whole = await buffer(reply);
      if (!lost()) options.onReply(request, whole, reply.headers["content-encoding"]);
      deliver(whole);
    } else for await (const chunk of reply) deliver(chunk as Buffer);
    if (!lost()) response.end();
  }

  // No time-outs of our own: the only faults are those that were asked for.
  const server = createServer({ requestTimeout: 0, headersTimeout: 0, keepAliveTimeout: 0 }, (incoming, response) => {
    const { socket } = incoming;
    if (network === "blackhole") halfOpen.add(socket);
    answering.add(socket);
    response.once("close", () => answering.delete(socket));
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
      for (const socket of answering) halfOpen.add(socket);
    },
    heal: () => void (network = "up"),
    pauseWatches: (match = {}, from) => watches.pause(match, from),
    fail: (match, refusal) => refusals.add(match, refusal, refusal),
    loseReply: (match, when) => lostReplies.add(match, true, when),
    before: (match, hook, when) => before.add(match, hook, when),
    after: (match, hook, when) => after.add(match, hook, when),
    reset() {
      network = "up";
      seen = [];
      for (const socket of sockets) if (halfOpen.has(socket)) reset(socket);
      for (const faults of [before, after, refusals, lostReplies, watches]) faults.clear();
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
