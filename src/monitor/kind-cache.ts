import type { Client } from "../kube/client.ts";
import type { SnapshotNeeds } from "../kube/snapshot/needs.ts";
import { isConversionFailure } from "../kube/snapshot/reader.ts";
import { scrub } from "../kube/snapshot/shape.ts";
import { LastritesError } from "../model/errors.ts";
import { resourceName, type ApiResource, type Unread } from "../model/kinds.ts";
import { groupKind, groupOf, type KubeObject } from "../model/object.ts";
import { Collection, type CollectionSink } from "./collection.ts";

/** A part of the cluster that the monitor does not see. `code` is one word, for a label, and `reason` is for the log. */
export interface Gap extends Unread {
  code: string;
}

export const LISTING = "Listing";

export function gapOf(resource: string, error: Error): Gap {
  return { resource, code: error instanceof LastritesError ? error.code : "Error", reason: scrub(error.message) };
}

/** One kind, in as much detail as a snapshot needs of it. When that grows, the kind is listed again. */
export class KindCache {
  readonly #client: Client;
  readonly #needs: SnapshotNeeds;
  readonly #sink: CollectionSink;
  #wanted: Collection | undefined;
  /** Serves while `#wanted` cannot: the collection that it replaces, or a version that needs no conversion webhook. */
  #standIn: Collection | undefined;
  /** What `#wanted` was started for. */
  #settings: string | undefined;
  #needsBodies = false;

  constructor(client: Client, needs: SnapshotNeeds, sink: CollectionSink) {
    this.#client = client;
    this.#needs = needs;
    this.#sink = {
      changed: () => sink.changed(),
      keep: (object) => {
        this.#needsBodies ||= needs.needsBody(object);
        return sink.keep(object);
      },
    };
  }

  /** The last state that was seen. Undefined if the kind was never listed. */
  get objects(): ReadonlyMap<string, KubeObject> | undefined {
    const collections = [this.#wanted, this.#standIn];
    return (collections.find((one) => one?.isCurrent) ?? collections.find((one) => one?.objects))?.objects;
  }

  /** Why `objects` may be out of date, or lack fields. */
  get gap(): Gap | undefined {
    if (!this.#wanted || this.#wanted.isCurrent) return undefined;
    const resource = resourceName(this.#wanted.resource);
    const { error } = this.#wanted;
    return error ? gapOf(resource, error) : { resource, code: LISTING, reason: "it is being listed" };
  }

  /** Fits the watch to what is served and needed now. `stored` is the kind in its storage version, if that is served. */
  follow(resource: ApiResource, stored: ApiResource | undefined): void {
    const needed = this.#needs.detailOf(resource);
    const detail = needed === "metadata" && this.#needsBodies ? "full" : needed;
    const ruleFields = this.#needs.needs.fields.get(groupKind(resource));
    const keepsReferences = this.#needs.users.has(groupOf(resource.apiVersion));
    const settings = JSON.stringify([resource.apiVersion, detail, ruleFields, keepsReferences]);
    const start = (version: ApiResource) => new Collection(this.#client, version, detail, this.#sink, this.objects);
    if (!this.#wanted || settings !== this.#settings) {
      if (this.#wanted?.objects) this.#setStandIn(this.#wanted);
      else this.#wanted?.stop();
      [this.#wanted, this.#settings] = [start(resource), settings];
    } else if (this.#wanted.isCurrent) {
      this.#setStandIn(undefined);
    } else if (isConversionFailure(this.#wanted.error) && stored && stored.apiVersion !== resource.apiVersion) {
      const isFit = this.#standIn?.resource.apiVersion === stored.apiVersion && this.#standIn.detail === detail;
      if (!isFit) this.#setStandIn(start(stored));
    }
  }

  /** Makes the next `follow` list the kind again, since a profile reads more of its fields. */
  invalidate(): void {
    this.#settings = undefined;
  }

  stop(): void {
    this.#wanted?.stop();
    this.#standIn?.stop();
  }

  #setStandIn(collection: Collection | undefined): void {
    this.#standIn?.stop();
    this.#standIn = collection;
  }
}
