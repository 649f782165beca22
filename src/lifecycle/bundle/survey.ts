import { isNamedKindGone } from "../../kube/absence.ts";
import { LastritesError } from "../../model/errors.ts";
import { resourceName, type ApiResource } from "../../model/kinds.ts";
import { groupKind, identify, type KubeObject } from "../../model/object.ts";
import { inventoryIn, inventoryOf, PART_OF, union, type Inventory } from "./applyset.ts";
import { each, noteUnread, type Sync } from "./context.ts";
import { copyInputs, kindsDefinedBy, prepare, type BundleInput, type Shipped } from "./shipped.ts";

/** All that a plan rests on. */
export interface Survey {
  parent: KubeObject | undefined;
  /** What the parent lists. */
  recorded: Inventory;
  /** Where members could not be looked for. */
  blind: Inventory;
  /** By identity: what has the bundle's label, and what has the name of a shipped object. */
  live: Map<string, KubeObject>;
}

/** Throws if the cluster does not serve a kind, and the bundle does not define it either. */
export async function resolveInputs({ client, parent }: Sync, inputs: readonly BundleInput[]): Promise<Shipped[]> {
  const copies = copyInputs(inputs);
  const defined = copies.flatMap(({ manifest }) => kindsDefinedBy(manifest));
  const resources = new Map(defined.map((kind) => [`${kind.apiVersion}/${kind.kind}`, kind]));
  await client.discovery.refresh();
  for (const { manifest, origin } of copies) {
    const key = `${manifest.apiVersion}/${manifest.kind}`;
    if (resources.has(key)) continue;
    const resource = await client.discovery.resolve(manifest).catch((error: unknown) => {
      throw error instanceof LastritesError ? new LastritesError(error.code, `${origin}: ${error.message}`) : error;
    });
    resources.set(key, resource);
  }
  return prepare(copies, parent, [...resources.values()]);
}

export async function survey(sync: Sync, shipped: readonly Shipped[]): Promise<Survey> {
  const { client, signal } = sync;
  const parent = await client.get(sync.parent, { metadataOnly: true, signal });
  const recorded = parent ? inventoryIn(parent, sync.parent, sync.adopt) : inventoryOf(sync.parent, []);
  const refs = shipped.map(({ ref }) => ref);
  const { kinds, namespaces } = union(recorded, inventoryOf(sync.parent, refs));
  const versions = new Map<string, ApiResource[]>();
  for (const resource of (await client.discovery.catalog()).resources) {
    versions.set(groupKind(resource), [...(versions.get(groupKind(resource)) ?? []), resource]);
  }
  const served = (kind: string, apiVersion?: string) =>
    versions.get(kind)?.find((resource) => resource.apiVersion === apiVersion) ?? versions.get(kind)?.[0];
  const shippedVersions = new Map(refs.map((ref) => [groupKind(ref), ref.apiVersion]));
  const live = new Map<string, KubeObject>();
  const blind: Inventory = { kinds: [], namespaces: [] };
  const selector = { matchLabels: { [PART_OF]: sync.id } };

  const places = kinds.flatMap((kind) => {
    const resource = served(kind, shippedVersions.get(kind));
    return (resource?.namespaced ? namespaces : [undefined]).map((namespace) => ({ kind, resource, namespace }));
  });
  await each(places, async ({ kind, resource, namespace }) => {
    try {
      if (!resource) return recorded.kinds.includes(kind) ? await assertGone(sync, kind) : undefined;
      for (const found of await client.list(resource, { namespace, selector, signal }))
        live.set(identify(found), found);
    } catch (error) {
      noteUnread(sync, `${resource ? resourceName(resource) : kind}${namespace ? ` in ${namespace}` : ""}`, error);
      blind.kinds.push(kind);
      blind.namespaces.push(...(namespace ? [namespace] : resource ? [] : namespaces));
    }
  });

  await each(refs, async (ref) => {
    const apiVersion = served(groupKind(ref), ref.apiVersion)?.apiVersion;
    if (!apiVersion || live.get(identify(ref))?.apiVersion === apiVersion) return;
    const found = await client.get({ ...ref, apiVersion }, { signal });
    if (found) live.set(identify(ref), found);
  });
  return { parent, recorded, blind, live };
}

async function assertGone({ client, signal }: Sync, name: string): Promise<void> {
  if (await isNamedKindGone(client, name, signal)) return;
  throw new LastritesError(
    "KindNotServed",
    "the cluster does not serve this kind now, but may still store its objects",
  );
}
