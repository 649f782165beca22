import { LastritesError } from "../model/errors.ts";
import type { ApiResource } from "../model/kinds.ts";
import { groupKind, type Kind } from "../model/object.ts";
import { SharedTask } from "./shared-task.ts";

/** The API resources that a cluster serves. */
export interface Catalog {
  /** Every served version of every kind, in the server's order of priority. */
  resources: ApiResource[];
  /** Group versions that are registered and do not answer. */
  unavailable: string[];
}

interface GroupList {
  kind: string;
  items?: {
    metadata?: { name?: string };
    versions?: { version: string; freshness?: string; resources?: DiscoveredResource[] }[];
  }[];
}

interface DiscoveredResource {
  resource: string;
  responseKind?: { kind?: string };
  scope: string;
  singularResource?: string;
  shortNames?: string[];
  categories?: string[];
  verbs?: string[];
  subresources?: { subresource: string }[];
}

const AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json";

/** What the cluster serves, from two requests that succeed even while an API group is down. */
export class Discovery {
  readonly #reads: SharedTask<Catalog>;
  #catalog: Catalog | undefined;

  constructor(get: (path: string, accept: string) => Promise<unknown>) {
    this.#reads = new SharedTask(async () => {
      const lists = await Promise.all(["/api", "/apis"].map((path) => get(path, AGGREGATED)));
      return (this.#catalog = catalogOf(lists as GroupList[]));
    });
  }

  /** What the server last said that it serves. The server is asked only if it never has been. */
  async catalog(): Promise<Catalog> {
    return this.#catalog ?? this.#reads.any();
  }

  /** Asks the server again. The answer is no older than this call. */
  refresh(): Promise<Catalog> {
    return this.#reads.next();
  }

  /** Throws `KindNotServed` or `ApiUnavailable`, and only after asking the server again. */
  async resolve(kind: Kind): Promise<ApiResource> {
    const findIn = ({ resources }: Catalog) =>
      resources.find((resource) => resource.kind === kind.kind && resource.apiVersion === kind.apiVersion);
    const found = findIn(await this.catalog()) ?? findIn(await this.refresh());
    if (!found) throw notServed(kind, await this.catalog());
    return found;
  }

  /**
   * Every served version of this group and kind: the named version first, then in the server's order of priority.
   * The named version is left out only after asking the server again.
   */
  async servedVersions(kind: Kind): Promise<ApiResource[]> {
    const isNamed = (resource: Kind) => resource.apiVersion === kind.apiVersion;
    const versionsIn = ({ resources }: Catalog) =>
      resources.filter((resource) => resource.kind === kind.kind && groupKind(resource) === groupKind(kind));
    const known = versionsIn(await this.catalog());
    const versions = known.some(isNamed) ? known : versionsIn(await this.refresh());
    return [...versions.filter(isNamed), ...versions.filter((resource) => !isNamed(resource))];
  }

  /** Whether the kind has a status subresource. False only after asking the server again, since a CRD can gain the subresource. */
  async hasStatus(kind: Kind): Promise<boolean> {
    const has = async () => (await this.resolve(kind)).subresources.includes("status");
    return (await has()) || this.refresh().then(has);
  }
}

function notServed(kind: Kind, { resources, unavailable }: Catalog): LastritesError {
  if (unavailable.includes(kind.apiVersion)) {
    return new LastritesError("ApiUnavailable", `API ${kind.apiVersion} is registered but does not answer`);
  }
  const near =
    resources.find((resource) => groupKind(resource) === groupKind(kind)) ??
    resources.find((resource) => [resource.kind.toLowerCase(), resource.plural].includes(kind.kind.toLowerCase()));
  const hint = near ? `; it has ${near.kind} in ${near.apiVersion}` : "";
  return new LastritesError("KindNotServed", `the cluster serves no kind ${kind.kind} in ${kind.apiVersion}${hint}`);
}

function catalogOf(lists: GroupList[]): Catalog {
  if (lists.some((list) => list.kind !== "APIGroupDiscoveryList")) {
    throw new LastritesError(
      "UnsupportedServer",
      "the server has no aggregated discovery: Kubernetes 1.30 or later is needed",
    );
  }
  const catalog: Catalog = { resources: [], unavailable: [] };
  for (const group of lists.flatMap((list) => list.items ?? [])) {
    const seen = new Set<string>();
    for (const { version, freshness, resources = [] } of group.versions ?? []) {
      const apiVersion = group.metadata?.name ? `${group.metadata.name}/${version}` : version;
      if (freshness === "Stale") {
        catalog.unavailable.push(apiVersion);
        continue;
      }
      for (const entry of resources) {
        const kind = entry.responseKind?.kind;
        // An entry with no kind only carries subresources.
        if (!kind) continue;
        catalog.resources.push({
          apiVersion,
          kind,
          plural: entry.resource,
          singular: entry.singularResource || kind.toLowerCase(),
          shortNames: entry.shortNames ?? [],
          categories: entry.categories ?? [],
          namespaced: entry.scope === "Namespaced",
          verbs: entry.verbs ?? [],
          subresources: entry.subresources?.map(({ subresource }) => subresource) ?? [],
          preferred: !seen.has(entry.resource),
        });
        seen.add(entry.resource);
      }
    }
  }
  return catalog;
}
