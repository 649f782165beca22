import type { Client } from "../../kube/client.ts";
import type { KubeObject } from "../../model/object.ts";
import type { ChildSource } from "./family.ts";
import { childRefOf, labelsFor, type Parent } from "./marks.ts";
import { isFarPlace, kindAt, placeOf, servedKind, type Place } from "./places.ts";

/** Children as the server lists them, with no cache. */
export class ListedChildren implements ChildSource {
  readonly deleted = new WeakSet<KubeObject>();
  readonly likelyFields = new Map<string, string>();
  readonly #client: Client;

  constructor(client: Client) {
    this.#client = client;
  }

  find(parent: Parent, place: Place, signal?: AbortSignal): Promise<KubeObject[]> {
    return this.list(parent, place, signal);
  }

  async list(parent: Parent, place: Place, signal?: AbortSignal): Promise<KubeObject[]> {
    const kind = await servedKind(this.#client, kindAt(place), signal);
    if (!kind) return [];
    const namespace = isFarPlace(place) ? undefined : parent.owner.metadata.namespace;
    const selector = { matchLabels: labelsFor(parent) };
    return at(parent, place, await this.#client.list(kind, { namespace, selector, metadataOnly: true, signal }));
  }

  places(): Place[] {
    return [];
  }

  async old(): Promise<KubeObject[]> {
    return [];
  }

  wrote(): void {}
}

export function at({ owner }: Parent, place: Place, objects: KubeObject[]): KubeObject[] {
  return objects.filter((object) => placeOf(owner, childRefOf(object)) === place);
}
