import type { Client } from "../../kube/client.ts";
import { retiredFinalizersOf } from "../../lifecycle/mirror/config.ts";
import { Hub } from "../../lifecycle/mirror/hub.ts";
import { clientFrom, readSecret } from "../../lifecycle/mirror/kubeconfig.ts";
import { isAbandoned, type Mirror } from "../../model/mirror.ts";
import { hasFinalizer, type KubeObject, type Stored } from "../../model/object.ts";

/** Reaches each Mirror's hub with that Mirror's own credentials. */
export class Hubs {
  readonly #member: Client;
  /** By the Mirror's uid. Clients are kept, because a running operator may release the Secret, which then disappears. */
  readonly #clients = new Map<string, Client>();

  constructor(member: Client) {
    this.#member = member;
  }

  /** The sources that carry this Mirror's finalizer. Throws unless that is known for certain. */
  async marked(mirror: Stored<Mirror>) {
    const { metadata, status } = mirror;
    const { source } = mirror.spec;
    const { finalizer, hub: uid } = status ?? {};
    if (!finalizer || !uid || isAbandoned(mirror)) return [];
    const ref = source.kubeconfigSecretRef;
    const client = this.#clients.get(metadata.uid) ?? clientFrom(await readSecret(this.#member, ref), ref);
    this.#clients.set(metadata.uid, client);
    const hub = await Hub.open(client, uid, new AbortController().signal);
    const sources = await hub.holding(source, source.namespace, finalizer);
    const retiredOn = (object: KubeObject) =>
      retiredFinalizersOf(mirror.spec).filter((name) => hasFinalizer(object, name));
    return sources.map((object) => ({
      client,
      object,
      finalizers: [finalizer, ...retiredOn(object)],
      hub: metadata.name,
    }));
  }

  async close(): Promise<void> {
    await Promise.all([...this.#clients.values()].map((client) => client.close()));
  }
}
