import { isDeepStrictEqual } from "node:util";
import type { Client } from "../kube/client.ts";
import { withKindAndUid, type ListRequest } from "../kube/snapshot/reader.ts";
import type { ApiResource } from "../model/kinds.ts";
import { groupKind, type KubeObject } from "../model/object.ts";
import { listWatch } from "../runtime/list-watch.ts";

/** A page of whole objects is held in memory several times over while it is parsed. */
const FULL_PAGE_SIZE = 250;

/**
 * Events have no watch cache, and so no bookmarks: once etcd has compacted, a quiet watch cannot be resumed, and the
 * Events have to be listed again. So that watch is kept open for long.
 */
const EVENT_OPTIONS = { fieldSelector: "type=Warning", watchSeconds: 86_400 };

export interface CollectionSink {
  /** The copy of an object to store. */
  keep(object: KubeObject): KubeObject;
  /** A page or an event has arrived. */
  changed(): void;
}

/** The objects of one version of one kind, listed once and then kept up to date by a watch, through any failure. */
export class Collection {
  readonly resource: ApiResource;
  readonly detail: ListRequest["detail"];
  /** By uid. Undefined until the first list is whole. During a failure, the last state that was seen. */
  objects: Map<string, KubeObject> | undefined;
  /** Why the collection does not follow the server. */
  error: Error | undefined;
  #isListing = true;
  readonly #stop = new AbortController();

  /** The objects in `earlier` that have not changed are reused, so that a new list does not double the memory. */
  constructor(
    client: Client,
    resource: ApiResource,
    detail: ListRequest["detail"],
    sink: CollectionSink,
    earlier?: ReadonlyMap<string, KubeObject>,
  ) {
    this.resource = resource;
    this.detail = detail;
    const store = (objects: Map<string, KubeObject>, object: KubeObject) => {
      const kept = sink.keep(withKindAndUid(object, resource));
      const known = (this.objects ?? earlier)?.get(kept.metadata.uid);
      objects.set(kept.metadata.uid, known && isDeepStrictEqual(known, kept) ? known : kept);
    };
    const options = {
      signal: this.#stop.signal,
      metadataOnly: detail === "metadata",
      asTable: detail === "typed",
      // A dead conversion webhook answers 429 for ever, and waiting that out would hide the failure for minutes.
      maxRetries: 0,
      ...(detail === "full" && { pageSize: FULL_PAGE_SIZE }),
      ...(groupKind(resource) === "Event" && EVENT_OPTIONS),
    };
    void listWatch(client, resource, options, {
      listing: () => {
        this.#isListing = true;
        const listed = new Map<string, KubeObject>();
        return {
          add(page) {
            for (const object of page) store(listed, object);
            sink.changed();
          },
          done: () => {
            [this.objects, this.#isListing, earlier] = [listed, false, undefined];
            sink.changed();
          },
        };
      },
      event: ({ type, object }) => {
        if (type === "DELETED") this.objects!.delete(withKindAndUid(object, resource).metadata.uid);
        else store(this.objects!, object);
        sink.changed();
      },
      failing: (error) => void (this.error = error),
    });
  }

  get isCurrent(): boolean {
    return !this.#isListing && !this.error;
  }

  stop(): void {
    this.#stop.abort();
  }
}
