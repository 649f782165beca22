import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../kube/client.ts";
import { isTerminating, refOf, type KubeObject } from "../../model/object.ts";
import { POD, type Pod } from "../../model/volumes.ts";
import { NODE } from "../../model/workloads.ts";
import { listWatch } from "../../runtime/list-watch.ts";
import type { ControlPlane } from "../../testing/index.ts";
import { Workspace, type Daemon } from "../../testing/workspace.ts";

const HEARTBEAT_MS = 10_000;

/**
 * Simulates one node. For each Pod labelled with the node's name, it runs a program under the token of the Pod's
 * ServiceAccount, and ends the program when the Pod is deleted.
 */
export class Kubelet {
  readonly #plane: ControlPlane;
  readonly #client: Client;
  readonly #name: string;
  readonly #command: string[];
  readonly #workspace = new Workspace();
  readonly #stopping = new AbortController();
  readonly #programs = new Map<string, Daemon>();
  #work: Promise<unknown> = Promise.resolve();
  #failure: unknown;

  /** `name` is the Node's, and the value of the label `node` on its Pods. `command` is run by Node.js. */
  constructor(plane: ControlPlane, client: Client, name: string, command: string[]) {
    this.#plane = plane;
    this.#client = client;
    this.#name = name;
    this.#command = command;
  }

  /** How many programs are running. Throws if a Pod could not be run or ended. */
  get running(): number {
    if (this.#failure) throw this.#failure;
    return [...this.#programs.values()].filter(({ running }) => running).length;
  }

  async start(): Promise<void> {
    const { signal } = this.#stopping;
    await this.#client.create({ ...NODE, metadata: { name: this.#name } });
    await this.#heartbeat();
    const enqueue = (pod: KubeObject) => {
      this.#work = this.#work.then(() => this.#sync(pod)).catch((error: unknown) => (this.#failure ??= error));
    };
    const sink = {
      listing: () => ({ add: (pods: KubeObject[]) => pods.forEach(enqueue), done() {} }),
      event: ({ object }: { object: KubeObject }) => enqueue(object),
      failing() {},
    };
    void listWatch(this.#client, POD, { selector: { matchLabels: { node: this.#name } }, signal }, sink);
    void (async () => {
      for (;;) await sleep(HEARTBEAT_MS, undefined, { signal }).then(() => this.#heartbeat());
    })().catch((error: unknown) => (this.#failure ??= error));
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#work;
    await this.#workspace.close();
  }

  async #heartbeat(): Promise<void> {
    const conditions = [{ type: "Ready", status: "True", lastHeartbeatTime: new Date().toISOString() }];
    await this.#client.patch(
      { ...NODE, name: this.#name },
      { merge: { status: { conditions } } },
      { subresource: "status" },
    );
  }

  async #sync(seen: KubeObject): Promise<void> {
    const { uid, name, namespace = "" } = seen.metadata;
    if (isTerminating(seen)) await this.#programs.get(uid)?.kill();
    const pod: Pod | undefined = await this.#client.get({ ...POD, namespace, name });
    if (pod?.metadata.uid !== uid) return this.#programs.get(uid)?.kill();
    if (isTerminating(pod)) {
      await this.#programs.get(uid)?.kill();
      await this.#client.delete(pod, { propagation: "Background", gracePeriodSeconds: 0 });
    } else if (!this.#programs.has(uid)) {
      const account = (pod.spec as { serviceAccountName: string }).serviceAccountName;
      const token = (await this.#plane.kubectl(["create", "token", account, "-n", namespace])).trim();
      const env = { KUBECONFIG: this.#plane.kubeconfigFor({ token, namespace }) };
      this.#programs.set(uid, this.#workspace.start(process.execPath, this.#command, env));
      const status = { phase: "Running", conditions: [{ type: "Ready", status: "True" }] };
      await this.#client.patch(refOf(pod), { merge: { status } }, { subresource: "status" });
    }
  }
}
