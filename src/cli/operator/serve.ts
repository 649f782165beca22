import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { LastritesError, messageOf } from "../../model/errors.ts";
import type { Logger } from "../../runtime/logger.ts";
import type { Address } from "./flags.ts";

export interface Reply {
  status: number;
  text: string;
  type?: string;
}

export type Routes = Record<string, () => Reply | Promise<Reply>>;

/** Serves each set of paths at its address. Sets with the same address share a port. Gives a way to stop. */
export async function serve(wanted: [Address | undefined, Routes][], logger: Logger): Promise<() => void> {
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
