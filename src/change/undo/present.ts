// The part of the cluster that an archive is compared with.
import type { Client } from "../../kube/client.ts";
import { readObjects } from "../../kube/history/index.ts";
import type { Graph } from "../../model/graph.ts";
import { NAMESPACE } from "../../model/kinds.ts";
import {
  groupKind,
  identify,
  isTerminating,
  refOf,
  type KubeObject,
  type OwnerReference,
  type Ref,
} from "../../model/object.ts";
import { CLAIM, isClaim, isVolume, VOLUME } from "../../model/volumes.ts";
import type { Archive } from "../archive/index.ts";

export interface Present {
  /** The object of that name, whatever its uid. */
  find(this: void, ref: Ref | KubeObject): KubeObject | undefined;
  /** Why it is not known whether the object exists. */
  whyUnreadable(this: void, ref: Ref | KubeObject): string | undefined;
  /** Where the garbage collector looks for this owner. */
  ownerRef(this: void, dependent: KubeObject, reference: OwnerReference): Ref;
  serves(this: void, object: KubeObject): boolean;
}

/** Reads the archived objects as they are now, and the namespaces, owners, volumes and claims that they name. */
export async function readPresent(client: Client, { entries }: Archive): Promise<Present> {
  const { resources } = await client.discovery.refresh();
  const namespaced = new Map(resources.map((resource) => [groupKind(resource), resource.namespaced]));
  const ownerRef: Present["ownerRef"] = ({ metadata }, { apiVersion, kind, name }) => {
    const namespace = namespaced.get(groupKind({ apiVersion, kind })) === false ? undefined : metadata.namespace;
    return { apiVersion, kind, namespace, name };
  };
  const refs = entries.flatMap(({ object }): Ref[] => {
    const { namespace, ownerReferences = [] } = object.metadata;
    const volumeName = isClaim(object) ? object.spec?.volumeName : undefined;
    const claim = isVolume(object) ? object.spec?.claimRef : undefined;
    return [
      refOf(object),
      ...ownerReferences.map((reference) => ownerRef(object, reference)),
      ...(namespace ? [{ ...NAMESPACE, name: namespace }] : []),
      ...(volumeName ? [{ ...VOLUME, name: volumeName }] : []),
      ...(claim?.name ? [{ ...CLAIM, namespace: claim.namespace, name: claim.name }] : []),
    ];
  });
  const { found, unreadable } = await readObjects(client, refs);
  return {
    find: (ref) => found.get(identify(ref)),
    whyUnreadable: (ref) => unreadable.get(identify(ref))?.message,
    ownerRef,
    serves: (object) => namespaced.has(groupKind(object)),
  };
}

/** The archive with the dependents that its terminating objects have gained since. Undefined if there are none. */
export function withNewDependents(archive: Archive, graph: Graph): Archive | undefined {
  const known = new Set(archive.entries.map(({ object }) => identify(object)));
  const added = archive.entries.flatMap(({ object: { metadata }, survives }) => {
    const owner = graph.byUid(metadata.uid);
    const dependents = owner && !survives && isTerminating(owner) ? graph.dependents(metadata.uid) : [];
    return dependents
      .filter((dependent) => !known.has(identify(dependent)) && known.add(identify(dependent)))
      .map(({ apiVersion, kind, metadata: kept }) => ({
        object: { apiVersion, kind, metadata: kept },
        via: metadata.uid,
        survives: true,
      }));
  });
  return added.length > 0 ? { ...archive, entries: [...archive.entries, ...added] } : undefined;
}
