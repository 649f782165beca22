// A control plane with a client and everyday helpers. Nothing here needs vitest, so benchmarks can use it too.
import { parseAllDocuments } from "yaml";
import { Client, type ClientOptions } from "../../src/kube/client.ts";
import { loadConnection } from "../../src/kube/config/load.ts";
import { describe, type KubeObject, type Ref, refOf } from "../../src/model/object.ts";
import { type ControlPlaneOptions, startControlPlane, startFaultProxy } from "../../src/testing/index.ts";
import type { FaultProxy, FaultProxyOptions } from "../../src/testing/proxy/proxy.ts";
import { type CliOptions, runCli, type Running, spawnCli } from "./cli.ts";
import { borrowControlPlane } from "./plane-pool.ts";
import { waitFor } from "./wait-for.ts";

export type Cluster = Awaited<ReturnType<typeof startCluster>>;

export interface CrdOptions {
  kind: string;
  /** Default: a new group, so that concurrent tests do not share a kind. */
  group?: string;
  scope?: "Namespaced" | "Cluster";
  version?: string;
  plural?: string;
}

/** Under vitest, a control plane with no special options comes from the worker's pool, and `stop()` gives it back. */
export async function startCluster(options: ControlPlaneOptions = {}) {
  const { controllerManager, ...special } = options;
  const pooled = process.env.VITEST && !process.env.LASTRITES_TEST_NO_POOL && Object.keys(special).length === 0;
  const plane = await (pooled ? borrowControlPlane(controllerManager) : startControlPlane(options));
  const commands: Running[] = [];
  const clients: Client[] = [];
  const proxies: FaultProxy[] = [];
  let counter = 0;
  const unique = (prefix: string) => `${prefix}-${++counter}`;

  /** Another client, closed with the cluster. */
  async function connect(kubeconfig = plane.kubeconfig, clientOptions?: ClientOptions) {
    const another = new Client(loadConnection({ kubeconfig }), clientOptions);
    clients.push(another);
    return another;
  }
  // A separate field manager, so that a test's writes are not mistaken for the product's.
  const client = await connect(plane.kubeconfig, { fieldManager: "test" });

  /** Server-side applies, in order. Gives the stored object, or a list of them if the input is a list or YAML. */
  async function apply(input: string | object[], namespace?: string): Promise<any[]>;
  async function apply(input: object, namespace?: string): Promise<any>;
  async function apply(input: string | object, namespace?: string) {
    const stored = [];
    for (const object of typeof input === "string" ? parse(input) : [input].flat()) {
      const placed = namespace ? { ...object, metadata: { namespace, ...object.metadata } } : object;
      stored.push(await client.apply(placed, { force: true }));
    }
    return typeof input === "string" || Array.isArray(input) ? stored : stored[0];
  }

  /** The object as it is now. Undefined if it is gone, or if another object now has its name. */
  async function get(object: KubeObject | Ref): Promise<any> {
    const ref = "metadata" in object ? refOf(object) : object;
    const found = await client.get(ref);
    return ref.uid && found?.metadata.uid !== ref.uid ? undefined : found;
  }

  /** Makes a CRD with no schema and a status subresource, and gives its kind once it is served. */
  async function defineCrd(wanted: CrdOptions) {
    const { kind, group = `${unique("group")}.example.com`, scope = "Namespaced", version = "v1" } = wanted;
    const { plural = `${kind.toLowerCase()}s` } = wanted;
    const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
    const versions = [{ name: version, served: true, storage: true, schema, subresources: { status: {} } }];
    await apply({
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      metadata: { name: `${plural}.${group}` },
      spec: { group, scope, names: { kind, plural }, versions },
    });
    const defined = { apiVersion: `${group}/${version}`, kind };
    await waitFor(() => client.list(defined), { message: `${kind} to be served` });
    return defined;
  }

  return {
    ...plane,
    client,
    connect,
    apply,
    get,
    defineCrd,
    unique,
    /** Makes a fresh namespace, and gives its name. */
    async namespace(prefix = "test", labels?: Record<string, string>) {
      const name = unique(prefix);
      await client.create({ apiVersion: "v1", kind: "Namespace", metadata: { name, labels } });
      return name;
    },
    /** Deletes an object, whatever its version is by now. Does not wait. */
    async remove(object: KubeObject | Ref, propagation: "Background" | "Foreground" | "Orphan" = "Background") {
      for (let current; (current = await get(object));) {
        if ((await client.delete(current, { propagation })) !== "changed") return;
      }
    },
    /** Waits until an object is gone. */
    async gone(object: KubeObject | Ref, timeout?: number) {
      let last: KubeObject | undefined;
      const message = () => `${describe(object)} to go (finalizers: ${last?.metadata.finalizers?.join() ?? "none"})`;
      await waitFor(async () => !(last = await get(object)), { timeout, message });
    },
    /** A fault proxy, stopped with the cluster. */
    async proxy(proxyOptions?: FaultProxyOptions) {
      const proxy = await startFaultProxy(plane, proxyOptions);
      proxies.push(proxy);
      return proxy;
    },
    runCli: (args: string[], cli?: CliOptions) => runCli(args, { kubeconfig: plane.kubeconfig, ...cli }),
    /** A command that keeps running, killed with the cluster. */
    async spawnCli(args: string[], cli?: CliOptions) {
      const command = await spawnCli(args, { kubeconfig: plane.kubeconfig, ...cli });
      commands.push(command);
      return command;
    },
    async stop() {
      try {
        await Promise.all(commands.map((command) => command.kill("SIGKILL")));
        await Promise.all(proxies.map((proxy) => proxy.stop()));
      } finally {
        // Clients first, so that none can write to a control plane that has its next borrower.
        await Promise.allSettled(clients.map((each) => each.close()));
        await plane.stop();
      }
    },
  };
}

function parse(text: string): any[] {
  const documents = parseAllDocuments(text, { merge: true });
  const [error] = documents.flatMap((document) => document.errors);
  if (error) throw error;
  return documents.map((document) => document.toJS()).filter(Boolean);
}
