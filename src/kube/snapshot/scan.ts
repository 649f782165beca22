import { setTimeout } from "node:timers/promises";
import { LastritesError } from "../../model/errors.ts";
import { isBuiltIn, isSecret, resourceName, type ApiResource, type Unread } from "../../model/kinds.ts";
import { groupKind, keyOf, type Kind, type KubeObject } from "../../model/object.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { sample } from "../../model/words.ts";
import type { Client } from "../client.ts";
import { ApiError, hasStatus } from "../errors.ts";
import { SnapshotNeeds } from "./needs.ts";
import type { ProfileNeeds } from "./profile-needs.ts";
import { inAnyVersion, listAll, readOne, type ListRequest } from "./reader.ts";
import { scrub } from "./shape.ts";

const ALL_NAMESPACES = "";
/** Up to this many objects that need more than metadata are fetched one by one, in place of a second list. */
const MAX_SINGLE_GETS = 8;

/** What has been read of one kind, and what could not be. */
interface KindReads {
  resource: ApiResource;
  /** By namespace. The list under `ALL_NAMESPACES` leaves out the namespaces that have a list of their own. */
  lists: Map<string, KubeObject[]>;
  /** Objects that were fetched by name, where the kind was not listed. */
  fetched: KubeObject[];
  tried: Set<string>;
  forbidden: Set<string>;
  problems: Set<string>;
}

/** The state of a snapshot while it is taken: the objects read so far, and the reads that failed. */
export class ClusterScan extends SnapshotNeeds {
  readonly #client: Client;
  readonly #resources: readonly ApiResource[];
  readonly #signal: AbortSignal;
  readonly #byKind = new Map<string, KindReads>();

  constructor(client: Client, resources: readonly ApiResource[], profiles: ProfileNeeds, signal: AbortSignal) {
    super(profiles);
    this.#client = client;
    this.#resources = resources;
    this.#signal = signal;
    // In the server's order, so that of two kinds that serve one object, the original comes first.
    for (const resource of resources) if (resource.preferred) this.#readsOf(resource);
  }

  hasTried(resource: ApiResource, namespace = ALL_NAMESPACES): boolean {
    const { tried, lists } = this.#readsOf(resource);
    return tried.has(namespace) || lists.has(ALL_NAMESPACES);
  }

  hasListed(resource: ApiResource, namespace = ALL_NAMESPACES): boolean {
    const { lists } = this.#readsOf(resource);
    return lists.has(namespace) || lists.has(ALL_NAMESPACES);
  }

  isForbidden(resource: ApiResource): boolean {
    return this.#readsOf(resource).forbidden.has(ALL_NAMESPACES);
  }

  /** Drops what was listed of a kind, so that it is listed again with more fields. */
  forget(kind: Kind): void {
    const reads = this.#byKind.get(groupKind(kind));
    for (const namespace of reads?.lists.keys() ?? []) reads?.tried.delete(namespace);
    reads?.lists.clear();
  }

  async list(resource: ApiResource, namespace?: string): Promise<readonly KubeObject[]> {
    const reads = this.#readsOf(resource);
    reads.tried.add(namespace ?? ALL_NAMESPACES);
    try {
      // A namespace that was read is not read again with the rest. An aggregated API may not know that selector.
      const read = !namespace && isBuiltIn(resource) ? [...reads.lists.keys()] : [];
      const objects = await this.#inAnyVersion(reads, (version) => this.#read(version, namespace, read));
      if (!namespace && read.length === 0) reads.lists.clear();
      reads.lists.set(namespace ?? ALL_NAMESPACES, objects);
      return objects;
    } catch (error) {
      if (hasStatus(error, 403)) reads.forbidden.add(namespace ?? ALL_NAMESPACES);
      else if (hasStatus(error, 404) && (await this.#isWithdrawn(resource))) reads.lists.set(ALL_NAMESPACES, []);
      else reads.problems.add(this.#reason(error));
      return [];
    }
  }

  async get(resource: ApiResource, name: { namespace?: string; name: string }): Promise<void> {
    const reads = this.#readsOf(resource);
    const request = { detail: isSecret(resource) ? "metadata" : "full", signal: this.#signal } as const;
    try {
      const object = await this.#inAnyVersion(reads, (version) => readOne(this.#client, version, name, request));
      if (object) reads.fetched.push(this.redact(object));
    } catch (error) {
      if (hasStatus(error, 403)) reads.forbidden.add(name.namespace ?? ALL_NAMESPACES);
      else reads.problems.add(this.#reason(error));
    }
  }

  objects(): KubeObject[] {
    return [...this.#byKind.values()].flatMap(({ lists, fetched }) => [...lists.values(), fetched]).flat();
  }

  result(): Pick<Snapshot, "objects" | "listed" | "unread"> {
    const objects = new Map<string, KubeObject>();
    const listed: Snapshot["listed"] = {};
    const unread: Unread[] = [];
    for (const [kind, reads] of this.#byKind) {
      // Events are incomplete because only warnings are read. So is a kind whose objects an earlier kind also serves.
      let complete = kind !== "Event";
      for (const object of [...reads.lists.values(), reads.fetched].flat()) {
        const first = objects.get(object.metadata.uid);
        if (!first) objects.set(object.metadata.uid, object);
        else if (groupKind(first) !== kind) complete = false;
      }
      if (complete && reads.lists.size > 0)
        listed[kind] = reads.lists.has(ALL_NAMESPACES) ? "all" : [...reads.lists.keys()].sort();
      for (const reason of [...refusals(reads), ...reads.problems]) {
        unread.push({ resource: resourceName(reads.resource), reason });
      }
    }
    return {
      objects: [...objects.values()],
      listed,
      unread: [...unread, ...this.withheld],
    };
  }

  async #read(resource: ApiResource, namespace: string | undefined, except: string[]): Promise<KubeObject[]> {
    const kind = groupKind(resource);
    const signal = this.#signal;
    const terms = [
      ...(kind === "Event" ? ["type=Warning"] : []),
      ...except.map((name) => `metadata.namespace!=${name}`),
    ];
    const fieldSelector = terms.join();
    const list = (detail: ListRequest["detail"]) => {
      return listAll(this.#client, resource, { namespace, detail, fieldSelector, signal }, (o) => this.redact(o));
    };
    const detail = this.detailOf(resource);
    if (detail !== "metadata") return list(detail);
    const objects = await list("metadata");
    const held = objects.filter((object) => this.needsBody(object));
    if (held.length > MAX_SINGLE_GETS) return list("full");
    const details = new Map<string, KubeObject | undefined>();
    await Promise.all(
      held.map(async ({ metadata }) => {
        const object = await readOne(this.#client, resource, metadata, { detail: "full", signal });
        details.set(keyOf(metadata), object && this.redact(object));
      }),
    );
    if (details.size === 0) return objects;
    return objects.flatMap((o) => (details.has(keyOf(o.metadata)) ? (details.get(keyOf(o.metadata)) ?? []) : o));
  }

  async #inAnyVersion<T>(reads: KindReads, read: (version: ApiResource) => Promise<T>): Promise<T> {
    const { result, version, failure } = await inAnyVersion(reads.resource, this.#resources, read);
    if (failure && reads.problems.size === 0) {
      reads.problems.add(`${scrub(failure.message)} (read as ${version.apiVersion} instead)`);
    }
    return result;
  }

  /** Whether the kind's CRD went during the scan. Discovery can lag a moment behind. */
  async #isWithdrawn(resource: ApiResource): Promise<boolean> {
    for (const delay of [0, 250, 750]) {
      await setTimeout(delay);
      const { resources, unavailable } = await this.#client.discovery.refresh();
      if (unavailable.includes(resource.apiVersion)) return false;
      if (!resources.some((served) => groupKind(served) === groupKind(resource))) return true;
    }
    return false;
  }

  /** One kind's failure is a gap in the snapshot. An interruption, lost credentials or a bug of ours ends the scan. */
  #reason(error: unknown): string {
    this.#signal.throwIfAborted();
    if (!(error instanceof LastritesError) || (error instanceof ApiError && error.status === 401)) throw error;
    return scrub(error.message);
  }

  #readsOf(resource: ApiResource): KindReads {
    const kind = groupKind(resource);
    let reads = this.#byKind.get(kind);
    if (!reads) {
      reads = { resource, lists: new Map(), fetched: [], tried: new Set(), forbidden: new Set(), problems: new Set() };
      this.#byKind.set(kind, reads);
    }
    return reads;
  }
}

/** Where the kind is forbidden. The wording is the same for every kind, so that a report can merge the lines. */
function refusals({ forbidden, lists }: KindReads): string[] {
  if (forbidden.size === 0 || lists.has(ALL_NAMESPACES)) return [];
  const where = (names: Iterable<string>) => {
    const sorted = [...names].sort();
    return `${sorted.length === 1 ? "namespace" : "namespaces"} ${sample(sorted, 3)}`;
  };
  if (!forbidden.has(ALL_NAMESPACES)) return [`forbidden in ${where(forbidden)}`];
  return [lists.size > 0 ? `forbidden outside ${where(lists.keys())}` : "forbidden"];
}
