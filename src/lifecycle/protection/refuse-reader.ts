import { isDeepStrictEqual } from "node:util";
import { fieldsReadOf } from "../../graph/protection/index.ts";
import type { Catalog } from "../../kube/discovery.ts";
import { Graph } from "../../model/graph.ts";
import { isCrd } from "../../model/kinds.ts";
import { groupKind, type Kind, type KubeObject } from "../../model/object.ts";
import type { Path } from "../../model/path.ts";
import type { Protection } from "../../model/protection/protection.ts";
import { EMPTY_SNAPSHOT } from "../../model/snapshot.ts";
import type { Subscription } from "../../runtime/informer.ts";
import { projectionOf } from "../../runtime/projection.ts";
import type { Cluster } from "../../runtime/runtime.ts";

interface WatchedKind {
  kind: Kind;
  reads: Path[];
  subscription: Subscription;
  since: number;
}

/** A graph, and for each kind that could not be read, by group and kind, the reason. */
export interface Reading {
  graph: Graph;
  errors: Map<string, unknown>;
}

/** Reads the kinds that one Protection's cover depends on: from watches, or by consistent lists. */
export class CoverReader {
  readonly #cluster: Cluster;
  readonly #onChange: (isDefinition: boolean) => void;
  #watched = new Map<string, WatchedKind>();

  constructor(cluster: Cluster, onChange: (isDefinition: boolean) => void) {
    this.#cluster = cluster;
    this.#onChange = onChange;
  }

  /** Watches exactly these kinds. */
  watch(kinds: readonly Kind[], { spec, targetPaths }: Protection): void {
    const next = new Map<string, WatchedKind>();
    for (const { apiVersion, kind: name } of kinds) {
      const kind = { apiVersion, kind: name };
      const key = groupKind(kind);
      if (next.has(key)) continue;
      const reads = [...fieldsReadOf(kind), ...(key === groupKind(spec.target) ? targetPaths : [])];
      const known = this.#watched.get(key);
      const isSame = known?.kind.apiVersion === apiVersion && isDeepStrictEqual(known.reads, reads);
      next.set(
        key,
        isSame ? known : { kind, reads, subscription: this.#subscribe(kind, reads), since: performance.now() },
      );
    }
    for (const [key, watched] of this.#watched) if (next.get(key) !== watched) watched.subscription.close();
    this.#watched = next;
  }

  /** For how many milliseconds the newest watch has had neither its first list nor an error. Undefined if none waits. */
  get waitingMs(): number | undefined {
    const waiting = [...this.#watched.values()].filter(
      ({ subscription }) => !subscription.synced && !subscription.error,
    );
    return waiting.length > 0 ? performance.now() - Math.max(...waiting.map(({ since }) => since)) : undefined;
  }

  cached(catalog: Catalog): Reading {
    const lists = [...this.#watched].map(([key, { subscription }]) => cachedList(key, subscription));
    return readingOf(catalog, lists);
  }

  async consistent(signal: AbortSignal): Promise<Reading> {
    const { client } = this.#cluster;
    const lists = [...this.#watched].map(async ([key, { kind, reads, subscription }]) => {
      // A list that the watch cannot get may hang, and would hold up the other kinds.
      if (!subscription.synced || subscription.error) return cachedList(key, subscription);
      const projection = projectionOf([reads]);
      let objects: KubeObject[] = [];
      const add = (page: KubeObject[]) => void objects.push(...page.map((object) => projection.keep(object)));
      const error = await client
        .scan(kind, { metadataOnly: projection.metadataOnly, signal }, add, () => (objects = []))
        .then(
          () => undefined,
          (failure: unknown) => failure,
        );
      return { key, objects, error, isComplete: error === undefined };
    });
    return readingOf(...(await Promise.all([client.discovery.refresh(), Promise.all(lists)])));
  }

  close(): void {
    for (const { subscription } of this.#watched.values()) subscription.close();
  }

  #subscribe(kind: Kind, reads: Path[]): Subscription {
    return this.#cluster.informers.subscribe(
      kind,
      {},
      {
        reads,
        onChange: (before, after, initial) => {
          if (initial) return;
          // Any change of a CRD may change what is served. Of other objects, most changes are to fields that are not read.
          if (isCrd(kind) || !isDeepStrictEqual(withoutVersion(before), withoutVersion(after)))
            this.#onChange(isCrd(kind));
        },
        onState: () => this.#onChange(false),
      },
    );
  }
}

/** A failing watch still gives the objects that it had, and its kind counts as unread. */
function cachedList(key: string, { objects, synced, error }: Subscription) {
  return { key, objects: [...objects.values()], error, isComplete: synced && !error };
}

const withoutVersion = (object: KubeObject | undefined) =>
  object && { ...object, metadata: { ...object.metadata, resourceVersion: "", generation: 0 } };

function readingOf(
  catalog: Catalog,
  lists: { key: string; objects: KubeObject[]; error: unknown; isComplete: boolean }[],
): Reading {
  const graph = new Graph({
    ...EMPTY_SNAPSHOT,
    ...catalog,
    objects: lists.flatMap(({ objects }) => objects),
    listed: Object.fromEntries(lists.flatMap(({ key, isComplete }) => (isComplete ? [[key, "all"]] : []))),
  });
  return { graph, errors: new Map(lists.flatMap(({ key, error }) => (error ? [[key, error]] : []))) };
}
