import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { Client } from "undici";
import { LastritesError, messageOf } from "../model/errors.ts";
import type { Ports } from "./flags.ts";
import { waitFor } from "./wait-for.ts";
import type { Daemon } from "./workspace.ts";

/** Sends a GET, or a POST if there is a body, and gives the HTTP status. */
type StatusRequest = (path: string, body?: object) => Promise<number>;

export function statusRequestFor(server: string, ca: string, token: string): StatusRequest {
  return async (path, body) => {
    const client = new Client(server, { connect: { ca }, headersTimeout: 10_000 });
    try {
      const reply = await client.request({
        path,
        method: body ? "POST" : "GET",
        headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
        body: body && JSON.stringify(body),
      });
      await reply.body.dump();
      return reply.statusCode;
    } finally {
      await client.destroy();
    }
  };
}

/** Ports that were free a moment ago. Another process can still take one first: see `lostPortRace`. */
export async function freePorts(): Promise<Ports> {
  const servers = [0, 1, 2].map(() => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const [api = 0, etcd = 0, peer = 0] = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return { api, etcd, peer };
}

export const lostPortRace = (error: unknown) => messageOf(error).includes("address already in use");

/** Waits for `ready`. Fails at once if a daemon ends. On a time-out, the error has the last daemon's log. */
export async function waitUntilReady(daemons: Daemon[], timeout: number, ready: () => Promise<boolean>): Promise<void> {
  const dead = () => daemons.find((daemon) => !daemon.running);
  const inTime = await waitFor(() => dead() !== undefined || ready(), { timeout }).catch(() => false);
  const failed = dead() ?? (inTime ? undefined : daemons.at(-1));
  if (!failed) return;
  const what = failed.running ? `was not ready after ${timeout / 1000} s` : "ended while starting";
  throw new LastritesError("ControlPlaneFailed", `${failed.name} ${what}. Its log ends:\n${failed.logTail()}`);
}

/** A condition that holds once the garbage collector has really collected something. */
export function collectorWorks(statusOf: StatusRequest): () => Promise<boolean> {
  const configMaps = "/api/v1/namespaces/kube-system/configmaps";
  const name = `lastrites-probe-${randomUUID()}`;
  const ownerReferences = [{ apiVersion: "v1", kind: "ConfigMap", name: "absent", uid: randomUUID() }];
  let created = false;
  return async () => {
    created ||= [201, 409].includes(await statusOf(configMaps, { metadata: { name, ownerReferences } }));
    return created && (await statusOf(`${configMaps}/${name}`)) === 404;
  };
}
