// Two control planes, and a corner of them for each test: its own namespace, Mirror, operator and fault proxies.
import { readFileSync } from "node:fs";
import { afterAll, beforeAll } from "vitest";
import { Manager } from "../../src/index.ts";
import { conditionOf } from "../../src/model/conditions.ts";
import { MIRROR } from "../../src/model/mirror.ts";
import { refOf } from "../../src/model/object.ts";
import { customResourceDefinitions } from "../../src/operator/crds.ts";
import { controlMirrors } from "../../src/operator/mirror/controller.ts";
import { cleanup, type Cluster, startCluster, waitFor } from "../support/index.ts";

export const REMOTE = { apiVersion: "test.example.com/v1", kind: "Remote" };
export const LOCAL = { apiVersion: "test.example.com/v1", kind: "Local" };
export const SECRET = { apiVersion: "v1", kind: "Secret" };
export const SERVICE = { apiVersion: "v1", kind: "Service" };
export const WRITES = { method: ["POST", "PUT", "PATCH", "DELETE"] };
export const base64 = (text: string) => Buffer.from(text).toString("base64");
export const example = (file: string) =>
  readFileSync(new URL(`../../examples/mirror/${file}`, import.meta.url), "utf8");

export const hub = {} as Cluster;
export const member = {} as Cluster;
const stops: (() => unknown)[] = [];

export function usePair() {
  beforeAll(async () => {
    await Promise.all(
      [hub, member].map(async (one) => Object.assign(one, await startCluster({ controllerManager: false }))),
    );
    await member.apply(customResourceDefinitions());
    await hub.defineCrd({ kind: "Remote", group: "test.example.com" });
    // So that the member can pass for a hub that has lost every source.
    await member.defineCrd({ kind: "Remote", group: "test.example.com" });
    await member.defineCrd({ kind: "Local", group: "test.example.com" });
    await waitFor(() => member.client.list(MIRROR));
  });
  afterAll(async () => {
    await Promise.all(stops.map((stop) => stop()));
    await Promise.all([hub.stop?.(), member.stop?.()]);
    await cleanup();
  });
}

/** Runs a manager in this process, on a client of its own. `kill` cuts it off in mid-request. */
export async function startManager(kubeconfig: string, setUp: (manager: Manager) => void, log: string[] = []) {
  const write = (fields: object, message: string) => void log.push(JSON.stringify({ ...fields, message }));
  const client = await member.connect(kubeconfig);
  const manager = new Manager({
    name: "lastrites",
    client,
    logger: { debug: write, info: write, warn: write, error: write },
  });
  const stop = new AbortController();
  setUp(manager);
  const running = manager.run(stop.signal);
  const kill = async () => {
    stop.abort();
    await client.close();
    await running;
  };
  stops.push(kill);
  return kill;
}

export const patch = (cluster: Cluster, object: any, merge: object, subresource?: string): Promise<any> =>
  cluster.client.patch(object.metadata ? refOf(object) : object, { merge }, { subresource });

export async function corner(name: string) {
  for (const cluster of [hub, member]) await cluster.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name } });
  const [link, home] = [await hub.proxy(), await member.proxy()];
  const at = (kind: object, called: string) => ({ ...kind, namespace: name, name: called }) as any;
  const log: string[] = [];
  const setKubeconfig = (text: string) =>
    member.apply({ ...SECRET, metadata: { namespace: name, name: "hub" }, data: { kubeconfig: base64(text) } });
  await setKubeconfig(readFileSync(link.kubeconfig, "utf8"));
  const status = async (called = name) => (await member.get({ ...MIRROR, name: called })).status;
  return {
    name,
    link,
    home,
    log,
    at,
    status,
    setKubeconfig,
    ref: { ...MIRROR, name },
    start: (shard = name) =>
      startManager(
        home.kubeconfig,
        (manager) => controlMirrors(manager, { selector: { matchLabels: { shard } } }),
        log,
      ),
    /** The real program, for a real SIGKILL. */
    async spawn() {
      const args = ["operator", "--no-leader-election", "--selector", `shard=${name}`];
      const operator = await member.spawnCli(args, { kubeconfig: home.kubeconfig });
      return () => operator.kill("SIGKILL");
    },
    mirror: ({ source, ...spec }: any = {}, called = name) =>
      member.apply({
        ...MIRROR,
        metadata: { name: called, labels: { shard: called } },
        spec: {
          source: {
            ...REMOTE,
            kubeconfigSecretRef: { namespace: name, name: "hub" },
            selector: { matchLabels: { to: called } },
            ...source,
          },
          copy: LOCAL,
          companions: [{ ...SECRET, name: "$(.spec.secrets[*])" }],
          ...spec,
        },
      }),
    source: (called: string, spec: object = {}, metadata: object = {}) =>
      hub.apply({ ...REMOTE, metadata: { name: called, labels: { to: name }, ...metadata }, spec }, name),
    secret: (called: string, value = "one", more: object = {}) =>
      hub.apply({ ...SECRET, metadata: { name: called }, data: { key: base64(value) }, ...more }, name),
    /** Waits for an object of the member. */
    local: (kind: object, called: string, holds: (object: any) => unknown = () => true): Promise<any> =>
      waitFor(
        async () => {
          const found = await member.get(at(kind, called));
          return found && holds(found) && found;
        },
        { message: () => `${called} in the member:\n${log.slice(-8).join("\n")}` },
      ),
    /** Waits for the Ready condition to give this reason for the present generation, and gives its message. */
    async reason(wanted: string, called = name) {
      let last: unknown;
      const found = await waitFor(
        async () => {
          const mirror = await member.get({ ...MIRROR, name: called });
          const ready = (last = conditionOf(mirror, "Ready"));
          return mirror.status?.observedGeneration === mirror.metadata.generation && ready?.reason === wanted && ready;
        },
        { message: () => `${wanted}, not ${JSON.stringify(last)}:\n${log.slice(-8).join("\n")}` },
      );
      return (found as { message: string }).message;
    },
    events: async (cluster: Cluster) =>
      (await cluster.client.list({ apiVersion: "v1", kind: "Event" }, { namespace: name })).map(
        (event: any) => event.reason,
      ),
  };
}

/** A corner in which source `a` has been mirrored with its Secret `s`. */
export async function mirrored(name: string, spec?: object, spawned = false) {
  const c = await corner(name);
  const [source] = await Promise.all([c.source("a", { secrets: ["s"] }), c.secret("s"), c.mirror(spec)]);
  const kill = await (spawned ? c.spawn() : c.start());
  await c.reason("Mirrored");
  return { ...c, kill, a: source, copy: await c.local(LOCAL, "a"), companion: await c.local(SECRET, "s") };
}
