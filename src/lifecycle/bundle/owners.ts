import { hasStatus } from "../../kube/errors.ts";
import { resourceName } from "../../model/kinds.ts";
import { groupKind, refOf, type KubeObject, type OwnerReference, type Ref } from "../../model/object.ts";
import { each, noteUnread, type Sync } from "./context.ts";

/** By uid, every owner of these objects, at any remove, with one of them that the collector would take along. */
export async function ownersAbove(
  sync: Sync,
  objects: readonly KubeObject[],
  known: Iterable<KubeObject>,
): Promise<Map<string, Ref>> {
  const byUid = new Map([...known].map((object) => [object.metadata.uid, object]));
  const owners = new Map<string, Ref>();
  let level = objects.map((object) => ({ object, below: refOf(object) }));
  while (level.length > 0) {
    const next: typeof level = [];
    await each(level, async ({ object, below }) => {
      for (const reference of object.metadata.ownerReferences ?? []) {
        if (owners.has(reference.uid)) continue;
        owners.set(reference.uid, below);
        const owner = byUid.get(reference.uid) ?? (await read(sync, reference, object.metadata.namespace));
        if (owner?.metadata.uid === reference.uid) next.push({ object: owner, below });
      }
    });
    level = next;
  }
  return owners;
}

async function read(sync: Sync, reference: OwnerReference, namespace: string | undefined) {
  const { client, signal } = sync;
  const { resources } = await client.discovery.catalog();
  const resource = resources.find((one) => groupKind(one) === groupKind(reference));
  // The collector cannot follow such a reference either.
  if (!resource || (resource.namespaced && !namespace)) return undefined;
  const { apiVersion, kind } = resource;
  const ref = { apiVersion, kind, namespace, name: reference.name };
  return client.get(ref, { metadataOnly: true, signal }).catch((error: unknown) => {
    if (!hasStatus(error, 403)) throw error;
    noteUnread(sync, resourceName(resource), error);
  });
}
