import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { LastritesError, messageOf } from "../model/errors.ts";
import type { Logger } from "./logger.ts";

export interface Address {
  /** Default: every interface. */
  host?: string;
  port: number;
}

interface Endpoints {
  /** Where to serve `/healthz` and `/readyz`. */
  health?: Address;
  /** Where to serve `/metrics`. It may equal `health`. */
  metrics?: Address;
  /** Why this process is not ready, or undefined if it is ready. */
  whyNotReady(): string | undefined | Promise<string | undefined>;
  /** The body of `/metrics`. */
  scrape(): Promise<string>;
}

interface Reply {
  status: number;
  text: string;
  type?: string;
}

type Routes = Record<string, () => Reply | Promise<Reply>>;

const PROMETHEUS_TEXT = "text/plain; version=0.0.4; charset=utf-8";

/** Reads `host:port`, `[::1]:port` or `:port`. Undefined for anything else. */
export function parseAddress(text: string): Address | undefined {
  const [, bracketed, plain, port] = /^(?:\[([^\]]+)\]|([^:]*)):(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65_535) return undefined;
  return { host: bracketed ?? (plain || undefined), port: Number(port) };
}

/** Serves the health probes and the metrics, each if it has an address. Returns a function that stops serving. */
export async function serveEndpoints(endpoints: Endpoints, logger: Logger): Promise<() => void> {
  const probes: Routes = {
    // A leader that cannot renew its Lease stops by itself, and a restart would fix nothing else.
    "/healthz": () => ({ status: 200, text: "ok\n" }),
    async "/readyz"() {
      const problem = await endpoints.whyNotReady();
      return { status: problem ? 503 : 200, text: `${problem || "ok"}\n` };
    },
  };
  const metrics: Routes = {
    "/metrics": async () => ({ status: 200, text: await endpoints.scrape(), type: PROMETHEUS_TEXT }),
  };
  const wanted = [
    [endpoints.health, probes],
    [endpoints.metrics, metrics],
  ] as const;
  const byAddress = new Map<string, [Address, Routes]>();
  for (const [address, routes] of wanted) {
    const key = JSON.stringify(address);
    if (address) byAddress.set(key, [address, { ...byAddress.get(key)?.[1], ...routes }]);
  }
  const servers: Server[] = [];
  const stop = () => {
    for (const server of servers) server.close().closeAllConnections();
  };
  for (const [address, routes] of byAddress.values()) {
    const server = serverOf(new Map(Object.entries(routes)), logger);
    try {
      await once(server.listen(address), "listening");
    } catch (error) {
      stop();
      throw new LastritesError("CannotListen", `cannot serve ${Object.keys(routes).join(", ")}: ${messageOf(error)}`);
    }
    servers.push(server);
    const { address: host, port } = server.address() as AddressInfo;
    logger.info({ host, port, paths: Object.keys(routes) }, "listening");
  }
  return stop;
}

function serverOf(routes: Map<string, Routes[string]>, logger: Logger): Server {
  async function answer(method: string | undefined, path: string): Promise<Reply> {
    if (method !== "GET" && method !== "HEAD") return { status: 405, text: "only GET is served\n" };
    try {
      return (await routes.get(path)?.()) ?? { status: 404, text: "not found\n" };
    } catch (error) {
      logger.error({ path, error: messageOf(error) }, "could not answer a request");
      return { status: 500, text: "failed: the log says why\n" };
    }
  }
  return createServer(({ method, url = "" }, response) => {
    void answer(method, url.split("?", 1)[0]!).then(({ status, text, type = "text/plain; charset=utf-8" }) =>
      response.writeHead(status, { "content-type": type }).end(text),
    );
  });
}
