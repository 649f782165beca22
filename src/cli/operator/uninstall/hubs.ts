import { isKindGone } from "../../../kube/absence.ts";
import type { Client } from "../../../kube/client.ts";
import { connect } from "../../../lifecycle/connect.ts";
import { hasCode, LastritesError } from "../../../model/errors.ts";
import { NAMESPACE } from "../../../model/kinds.ts";
import { ABANDON_HUB, type Mirror } from "../../../model/mirror.ts";
import { defineKind, hasFinalizer, keyOf, type KubeObject, type Stored } from "../../../model/object.ts";

const SECRET = defineKind<{ data?: Record<string, string> }>("v1", "Secret");
const TIMEOUT_MS = 20_000;

/** Reaches each Mirror's hub with that Mirror's own credentials. */
export class Hubs {
  readonly #member: Client;
  /** By the Mirror's uid. A client outlasts its Secret, which may be gone as soon as a running operator lets it go. */
  readonly #clients = new Map<string, Client>();

  constructor(member: Client) {
    this.#member = member;
  }

  /** The sources that carry this Mirror's finalizer. Throws unless that is known for certain. */
  async marked(mirror: Stored<Mirror>) {
    const { metadata, spec, status } = mirror;
    const { finalizer, hub } = status ?? {};
    if (!finalizer || !hub || metadata.annotations?.[ABANDON_HUB] === hub) return [];
    const client = this.#clients.get(metadata.uid) ?? (await this.#connect(mirror));
    const system = await client.get({ ...NAMESPACE, name: "kube-system" }, { metadataOnly: true });
    if (system?.metadata.uid !== hub)
      throw new LastritesError("HubChanged", "its kubeconfig now leads to another cluster");

    const { apiVersion, kind, namespace } = spec.source;
    const sources: KubeObject[] = [];
    try {
      await client.scan({ apiVersion, kind }, { namespace, metadataOnly: true }, (page) => {
        sources.push(...page.filter((source) => hasFinalizer(source, finalizer)));
      });
    } catch (error) {
      if (!hasCode(error, "KindNotServed") || !(await isKindGone(client, spec.source))) throw error;
    }
    return sources.map((object) => ({ client, object, finalizers: [finalizer], hub: metadata.name }));
  }

  async close(): Promise<void> {
    await Promise.all([...this.#clients.values()].map((client) => client.close()));
  }

  async #connect({ metadata, spec }: Stored<Mirror>): Promise<Client> {
    const { key = "kubeconfig", ...where } = spec.source.kubeconfigSecretRef;
    const encoded = (await this.#member.get({ ...SECRET, ...where }))?.data?.[key];
    if (!encoded) throw new LastritesError("NoKubeconfig", `there is no Secret ${keyOf(where)} with the key ${key}`);
    const client = connect({ kubeconfigData: Buffer.from(encoded, "base64").toString() }, { timeoutMs: TIMEOUT_MS });
    this.#clients.set(metadata.uid, client);
    return client;
  }
}
