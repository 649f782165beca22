import { setTimeout } from "node:timers/promises";
import { LastritesError } from "../../model/errors.ts";
import { isBuiltIn, isSecret, resourceName, type ApiResource, type Unread } from "../../model/kinds.ts";
import { groupKind, groupOf, keyOf, type KubeObject } from "../../model/object.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { sample } from "../../model/words.ts";
import type { Client } from "../client.ts";
import { ApiError, hasStatus } from "../errors.ts";
import { FIELDS } from "./fields.ts";
import { inAnyVersion, listAll, readOne, type ListRequest } from "./reader.ts";
import { needsDetail, redact } from "./redact.ts";
import { ruleNeeds, type RuleNeeds } from "./rule-fields.ts";
import { scrub } from "./shape.ts";

const ALL = "";
/** Up to this many objects that need more than metadata are fetched one by one, in place of a second list. */
const FEW = 8;

/** All that is known of one kind. */
interface Shelf {
  resource: ApiResource;
  /** By namespace. Under `ALL` is whatever the others lack. */
  lists: Map<string, KubeObject[]>;
  /** Fetched by name, so their neighbours are unknown. */
  singles: KubeObject[];
  tried: Set<string>;
  forbidden: Set<string>;
  problems: Set<string>;
}

/** One reading of a cluster, under way. It keeps what it could read apart from what it could not. */
export class Scan {
  needs: RuleNeeds = ruleNeeds([]);
  /** API groups whose objects are all read with their references. */
  readonly users = new Set<string>();
  readonly #client: Client;
  readonly #resources: readonly ApiResource[];
  readonly #signal: AbortSignal;
  readonly #shelves = new Map<string, Shelf>();

  constructor(client: Client, resources: readonly ApiResource[], signal: AbortSignal) {
    this.#client = client;
    this.#resources = resources;
    this.#signal = signal;
    // In the server's order, so that of two kinds that serve one object, the original comes first.
    for (const resource of resources) if (resource.preferred) this.#shelf(resource);
  }

  hasTried(resource: ApiResource, namespace = ALL): boolean {
    const { tried, lists } = this.#shelf(resource);
    return tried.has(namespace) || lists.has(ALL);
  }

  hasListed(resource: ApiResource, namespace = ALL): boolean {
    const { lists } = this.#shelf(resource);
    return lists.has(namespace) || lists.has(ALL);
  }

  isForbidden(resource: ApiResource): boolean {
    return this.#shelf(resource).forbidden.has(ALL);
  }

  async list(resource: ApiResource, namespace?: string): Promise<readonly KubeObject[]> {
    const shelf = this.#shelf(resource);
    shelf.tried.add(namespace ?? ALL);
    try {
      // A namespace that was read is not read again with the rest. An aggregated API may not know that selector.
      const read = !namespace && isBuiltIn(resource) ? [...shelf.lists.keys()] : [];
      const objects = await this.#inAnyVersion(shelf, (version) => this.#read(version, namespace, read));
      if (!namespace && read.length === 0) shelf.lists.clear();
      shelf.lists.set(namespace ?? ALL, objects);
      return objects;
    } catch (error) {
      if (hasStatus(error, 403)) shelf.forbidden.add(namespace ?? ALL);
      else if (hasStatus(error, 404) && (await this.#isWithdrawn(resource))) shelf.lists.set(ALL, []);
      else shelf.problems.add(this.#reason(error));
      return [];
    }
  }

  async get(resource: ApiResource, name: { namespace?: string; name: string }): Promise<void> {
    const shelf = this.#shelf(resource);
    const request = { detail: isSecret(resource) ? "metadata" : "full", signal: this.#signal } as const;
    try {
      const object = await this.#inAnyVersion(shelf, (version) => readOne(this.#client, version, name, request));
      if (object) shelf.singles.push(this.#redact(object));
    } catch (error) {
      if (hasStatus(error, 403)) shelf.forbidden.add(name.namespace ?? ALL);
      else shelf.problems.add(this.#reason(error));
    }
  }

  objects(): KubeObject[] {
    return [...this.#shelves.values()].flatMap(({ lists, singles }) => [...lists.values(), singles]).flat();
  }

  result(): Pick<Snapshot, "objects" | "listed" | "unread"> {
    const objects = new Map<string, KubeObject>();
    const listed: Snapshot["listed"] = {};
    const unread: Unread[] = [];
    for (const [kind, shelf] of this.#shelves) {
      // Only warnings are read of Events. An alias loses its objects to the kind that came first.
      let complete = kind !== "Event";
      for (const object of [...shelf.lists.values(), shelf.singles].flat()) {
        const first = objects.get(object.metadata.uid);
        if (!first) objects.set(object.metadata.uid, object);
        else if (groupKind(first) !== kind) complete = false;
      }
      if (complete && shelf.lists.size > 0)
        listed[kind] = shelf.lists.has(ALL) ? "all" : [...shelf.lists.keys()].sort();
      for (const reason of [...refusals(shelf), ...shelf.problems]) {
        unread.push({ resource: resourceName(shelf.resource), reason });
      }
    }
    return { objects: [...objects.values()], listed, unread: [...unread, ...this.needs.withheld] };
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
      return listAll(this.#client, resource, { namespace, detail, fieldSelector, signal }, (o) => this.#redact(o));
    };
    if (isSecret(resource)) return list("typed");
    if (Object.hasOwn(FIELDS, kind) || this.needs.fields.has(kind)) return list("full");
    if (this.users.has(groupOf(resource.apiVersion))) return list("full");
    const objects = await list("metadata");
    const held = objects.filter(needsDetail);
    if (held.length > FEW) return list("full");
    const details = new Map<string, KubeObject | undefined>();
    await Promise.all(
      held.map(async ({ metadata }) => {
        const object = await readOne(this.#client, resource, metadata, { detail: "full", signal });
        details.set(keyOf(metadata), object && this.#redact(object));
      }),
    );
    if (details.size === 0) return objects;
    return objects.flatMap((o) => (details.has(keyOf(o.metadata)) ? (details.get(keyOf(o.metadata)) ?? []) : o));
  }

  async #inAnyVersion<T>(shelf: Shelf, read: (version: ApiResource) => Promise<T>): Promise<T> {
    const { result, version, failure } = await inAnyVersion(shelf.resource, this.#resources, read);
    if (failure && shelf.problems.size === 0) {
      shelf.problems.add(`${scrub(failure.message)} (read as ${version.apiVersion} instead)`);
    }
    return result;
  }

  #redact(object: KubeObject): KubeObject {
    return redact(object, this.needs.fields.get(groupKind(object)), this.users.has(groupOf(object.apiVersion)));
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

  #shelf(resource: ApiResource): Shelf {
    const kind = groupKind(resource);
    let shelf = this.#shelves.get(kind);
    if (!shelf) {
      shelf = { resource, lists: new Map(), singles: [], tried: new Set(), forbidden: new Set(), problems: new Set() };
      this.#shelves.set(kind, shelf);
    }
    return shelf;
  }
}

/** Worded alike for every kind, so that a report can give them as one line. */
function refusals({ forbidden, lists }: Shelf): string[] {
  if (forbidden.size === 0 || lists.has(ALL)) return [];
  const where = (names: Iterable<string>) => {
    const sorted = [...names].sort();
    return `${sorted.length === 1 ? "namespace" : "namespaces"} ${sample(sorted, 3)}`;
  };
  if (!forbidden.has(ALL)) return [`forbidden in ${where(forbidden)}`];
  return [lists.size > 0 ? `forbidden outside ${where(lists.keys())}` : "forbidden"];
}
