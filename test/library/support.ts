import { afterAll } from "vitest";
import { connect, Manager, type ManagerOptions } from "../../src/index.ts";
import type { Cluster } from "../support/cluster.ts";

export const WRITES = ["POST", "PUT", "PATCH", "DELETE"];

/** Managers behind a fault proxy of their own, stopped after the file. Call it after `useCluster`. */
export function useManagers(cluster: Cluster) {
  const stops = [];
  afterAll(() => Promise.all(stops.map((stop) => stop())));

  return async function managed(options: Partial<ManagerOptions> = {}) {
    const proxy = await cluster.proxy();
    const name = options.name ?? cluster.unique("operator");
    const client = connect({ kubeconfig: proxy.kubeconfig }, { fieldManager: name });
    const logs = [];
    const at = (level) => (fields, msg) => logs.push({ level, msg, ...fields });
    const logger = { debug() {}, info: at("info"), warn: at("warn"), error: at("error") };
    const manager = new Manager({ client, logger, ...options, name });
    const stopping = new AbortController();
    let running;
    const stop = async () => {
      stopping.abort();
      await running;
      await client.close();
    };
    stops.push(stop);
    return {
      name,
      manager,
      proxy,
      logs,
      stop,
      start: () => void (running = manager.run(stopping.signal)),
      errors: () => logs.filter(({ level }) => level === "error").map(({ error }) => error),
      /** All but discovery, Events, and the lists and watches that fill a cache. */
      requests: () =>
        proxy.requests(
          ({ resource, verb, query }) =>
            !["", "events"].includes(resource) &&
            verb !== "watch" &&
            (verb !== "list" || (query.get("labelSelector") ?? "").includes("owner-uid")),
        ),
    };
  };
}

/** A promise that the test settles. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { opened, open };
}

export function patch(cluster: Cluster, object, merge: object, subresource?: string) {
  const { apiVersion, kind, metadata } = object;
  const ref = {
    apiVersion,
    kind,
    namespace: metadata?.namespace ?? object.namespace,
    name: metadata?.name ?? object.name,
  };
  return cluster.client.patch(ref, { merge }, { subresource }) as Promise<any>;
}
