import { isNamedKindGone } from "../../kube/absence.ts";
import { LastritesError } from "../../model/errors.ts";
import { groupBy } from "../../model/graph.ts";
import { resourceName } from "../../model/kinds.ts";
import { groupKind, identify, refOf, type KubeObject, type Ref } from "../../model/object.ts";
import { adoptionOf } from "./adopt.ts";
import { inventoryIn, memberScopeOf, PART_OF, mergeMemberScopes, type MemberScope } from "./applyset.ts";
import { inParallel, noteUnread, type SyncContext } from "./context.ts";
import { copyInputs, kindsDefinedBy, prepare, type Shipped } from "./shipped.ts";

/** The bundle as the cluster has it. */
export interface Survey {
  parent: KubeObject | undefined;
  /** What the parent lists. */
  recorded: MemberScope;
  /** Where members could not be looked for. */
  unlisted: MemberScope;
  /** By identity: the objects that have the bundle's label or a shipped name, or are selected for adoption. */
  live: Map<string, KubeObject>;
  /** The identities of the objects that are selected for adoption. */
  selected: Set<string>;
}

/** Throws if the cluster does not serve a kind, and the bundle does not define it either. */
export async function resolveManifests({ client, parent, manifests }: SyncContext): Promise<Shipped[]> {
  const copies = copyInputs(manifests);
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

export async function survey(sync: SyncContext, shipped: readonly Shipped[]): Promise<Survey> {
  const { client, signal } = sync;
  const parent = await client.get(sync.parent, { metadataOnly: true, signal });
  const recorded = parent ? inventoryIn(parent, sync.parent, sync.adopt) : memberScopeOf(sync.parent, []);
  const refs = shipped.map(({ ref }) => ref);
  const wanted = memberScopeOf(sync.parent, refs);
  const { resources } = await client.discovery.catalog();
  const versions = groupBy(resources, groupKind);
  const shippedVersions = new Map(refs.map((ref) => [groupKind(ref), ref.apiVersion]));
  const served = (kind: string, apiVersion = shippedVersions.get(kind)) =>
    versions.get(kind)?.find((resource) => resource.apiVersion === apiVersion) ?? versions.get(kind)?.[0];
  const placesIn = ({ kinds, namespaces }: MemberScope) =>
    kinds.flatMap((kind) => {
      const resource = served(kind);
      return (resource?.namespaced ? namespaces : [undefined]).map((namespace) => ({ kind, resource, namespace }));
    });
  const noteFailure = ({ kind, resource, namespace }: ReturnType<typeof placesIn>[number], error: unknown) => {
    signal?.throwIfAborted();
    if (!(error instanceof LastritesError)) throw error;
    const place = `${resource ? resourceName(resource) : kind}${namespace ? ` in ${namespace}` : ""}`;
    noteUnread(sync, [{ resource: place, reason: error.message }]);
  };

  const live = new Map<string, KubeObject>();
  const unlisted: MemberScope = { kinds: [], namespaces: [] };
  const searched = mergeMemberScopes(recorded, wanted);
  const selector = { matchLabels: { [PART_OF]: sync.id } };
  await inParallel(placesIn(searched), async (place) => {
    const { kind, resource, namespace } = place;
    try {
      if (!resource) return recorded.kinds.includes(kind) ? await assertKindGone(sync, kind) : undefined;
      for (const one of await client.list(resource, { namespace, selector, signal })) live.set(identify(one), one);
    } catch (error) {
      noteFailure(place, error);
      unlisted.kinds.push(kind);
      unlisted.namespaces.push(...(namespace ? [namespace] : resource ? [] : searched.namespaces));
    }
  });

  const adoption = adoptionOf(sync, wanted, resources);
  const candidates: Ref[] = [];
  await inParallel(adoption ? placesIn(adoption) : [], async (place) => {
    const { resource, namespace } = place;
    try {
      // The server cannot select by annotation, so this lists the metadata of the whole kind.
      const all = resource ? await client.list(resource, { namespace, metadataOnly: true, signal }) : [];
      for (const one of all) if (adoption?.isSelected(one)) candidates.push(refOf(one));
    } catch (error) {
      noteFailure(place, error);
    }
  });

  await inParallel(new Map([...candidates, ...refs].map((ref) => [identify(ref), ref])).values(), async (ref) => {
    const apiVersion = served(groupKind(ref), ref.apiVersion)?.apiVersion;
    if (!apiVersion || live.get(identify(ref))?.apiVersion === apiVersion) return;
    const found = await client.get({ ...ref, apiVersion }, { signal });
    if (found) live.set(identify(ref), found);
  });
  const isStillSelected = (object?: KubeObject) => object && adoption?.isSelected(object);
  const selected = new Set(candidates.map(identify).filter((identity) => isStillSelected(live.get(identity))));
  return { parent, recorded, unlisted, live, selected };
}

async function assertKindGone({ client, signal }: SyncContext, name: string): Promise<void> {
  if (await isNamedKindGone(client, name, signal)) return;
  const problem = "the cluster does not serve this kind now, but may still store its objects";
  throw new LastritesError("KindNotServed", problem);
}
