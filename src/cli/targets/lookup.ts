import type { Client } from "../../kube/client.ts";
import { hasStatus } from "../../kube/errors.ts";
import { inAnyVersion, listAll, readOne } from "../../kube/snapshot/reader.ts";
import { named } from "../../kube/url.ts";
import { LastritesError } from "../../model/errors.ts";
import { isNamespace, type ApiResource } from "../../model/kinds.ts";
import { groupKind, keyOf, refOf, type KubeObject, type Ref } from "../../model/object.ts";
import { formatSelector, selects, type LabelSelector } from "../../model/selector.ts";
import type { Snapshot } from "../../model/snapshot.ts";

/** Where names are looked up: a cluster or a snapshot. */
export interface Lookup {
  resources: readonly ApiResource[];
  unavailable: readonly string[];
  /** The namespace of objects that do not state one. */
  namespace: string;
  get(resource: ApiResource, name: { namespace?: string; name: string }): Promise<Ref | undefined>;
  list(resource: ApiResource, where: { namespace?: string; name?: string; selector?: LabelSelector }): Promise<Ref[]>;
}

export async function clusterLookup(client: Client): Promise<Lookup> {
  const { resources, unavailable } = await client.discovery.catalog();
  return {
    resources,
    unavailable,
    namespace: client.namespace,
    async get(resource, name) {
      const read = (version: ApiResource) => readOne(client, version, name, { detail: "metadata" });
      const { result } = await inAnyVersion(resource, resources, read).catch((error: unknown) => {
        if (!hasStatus(error, 403) || !isNamespace(resource)) throw error;
        throw new LastritesError(
          error.code,
          `${error.message}; to look at what is in it, pass -n ${name.name} in its place`,
        );
      });
      return result && refOf(result);
    },
    async list(resource, { namespace, name, selector }) {
      const request = {
        namespace,
        fieldSelector: name && named(name),
        labelSelector: formatSelector(selector),
        detail: "metadata",
      } as const;
      return (await inAnyVersion(resource, resources, (version) => listAll(client, version, request, refOf))).result;
    },
  };
}

export function snapshotLookup({ resources, unavailable, objects }: Snapshot, namespace: string): Lookup {
  // Indexed a kind at a time: the command is about to build the whole graph itself.
  const kinds = new Map<string, Map<string, KubeObject>>();
  const ofKind = (resource: ApiResource) => {
    const kind = groupKind(resource);
    if (!kinds.has(kind)) {
      const found = objects.filter((object) => object.kind === resource.kind && groupKind(object) === kind);
      kinds.set(kind, new Map(found.map((object) => [keyOf(object.metadata), object])));
    }
    return kinds.get(kind)!;
  };
  return {
    resources,
    unavailable,
    namespace,
    async get(resource, name) {
      const object = ofKind(resource).get(keyOf(name));
      return object && refOf(object);
    },
    async list(resource, where) {
      return [...ofKind(resource).values()]
        .filter(
          ({ metadata }) =>
            (!where.namespace || metadata.namespace === where.namespace) && selects(where.selector, metadata.labels),
        )
        .filter(({ metadata }) => !where.name || metadata.name === where.name)
        .map(refOf);
    },
  };
}
