import { Pool } from "undici";
import type { ControlPlane } from "../src/testing/index.ts";
import type { Act, Place, Version } from "./history.ts";
import { TYPES } from "./world.ts";

export interface Content {
  labels?: Record<string, string | null>;
  annotations?: Record<string, string | null>;
  finalizers?: string[];
  ownerReferences?: object[];
  spec?: object;
}

/**
 * Somebody who writes to a cluster past every proxy. Each write is tried once, and only on the version given, so that
 * the history can tell it from an operator's. Each resolves to whether the server said yes.
 */
export class User {
  readonly #pool: Pool;
  readonly #token: string;
  readonly #acts: Act[];

  constructor(plane: ControlPlane, acts: Act[], token = plane.tokens.admin) {
    this.#pool = new Pool(plane.server, { connect: { ca: plane.ca }, headersTimeout: 30_000 });
    this.#token = token;
    this.#acts = acts;
  }

  create(place: Place, { spec = {}, ...metadata }: Content = {}): Promise<boolean> {
    const body = { ...TYPES[place.resource], metadata: { name: place.name, ...metadata }, spec };
    return this.#send("POST", { ...place, name: "" }, body);
  }

  edit(object: Version, { spec, ...metadata }: Content, act?: Act): Promise<boolean> {
    const body = { metadata: { resourceVersion: String(object.revision), ...metadata }, spec };
    return this.#send("PATCH", object, body, act);
  }

  setPhase(object: Version, phase: string): Promise<boolean> {
    const body = { metadata: { resourceVersion: String(object.revision) }, status: { phase } };
    return this.#send("PATCH", { ...object, name: `${object.name}/status` }, body);
  }

  drop(object: Version, finalizer: string): Promise<boolean> {
    const finalizers = object.finalizers.filter((one) => one !== finalizer);
    return this.edit(object, { finalizers }, { uid: object.uid, drops: finalizer });
  }

  delete(object: Version, propagationPolicy = "Background"): Promise<boolean> {
    const { uid, revision } = object;
    const body = { preconditions: { uid, resourceVersion: String(revision) }, propagationPolicy };
    return this.#send("DELETE", object, body, { uid, deletes: revision });
  }

  close(): Promise<void> {
    return this.#pool.destroy();
  }

  async #send(method: string, { resource, namespace, name }: Place, body: object, act?: Act): Promise<boolean> {
    const { apiVersion } = TYPES[resource]!;
    const path = [
      apiVersion === "v1" ? "/api" : "/apis",
      apiVersion,
      namespace && `namespaces/${namespace}`,
      resource,
      name,
    ];
    const type = method === "PATCH" ? "application/merge-patch+json" : "application/json";
    const headers = { authorization: `Bearer ${this.#token}`, "content-type": type };
    if (act) this.#acts.push(act);
    try {
      const sent = { method, path: path.filter(Boolean).join("/"), headers, body: JSON.stringify(body), reset: false };
      const { statusCode, body: reply } = await this.#pool.request(sent);
      await reply.dump();
      if (act && statusCode >= 400 && statusCode < 500) this.#acts.splice(this.#acts.lastIndexOf(act), 1);
      return statusCode < 300;
    } catch {
      // The server is down. The write may have been stored all the same, so the act stays on record.
      return false;
    }
  }
}
