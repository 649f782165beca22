import type { ApiResource } from "../../model/kinds.ts";
import { groupKind, type Ref } from "../../model/object.ts";
import type { LoadedManifest } from "./read.ts";

/** Gives the object that a manifest stands for, when it is applied with this default namespace. */
export type Placer = (manifest: LoadedManifest["manifest"], namespace: string) => Ref;

/** A kind that is not among `resources` is taken to be namespaced. The name is empty where the manifest has none. */
export function placerFor(resources: readonly ApiResource[]): Placer {
  const clusterScoped = new Set(resources.filter(({ namespaced }) => !namespaced).map(groupKind));
  return ({ apiVersion, kind, metadata }, namespace) => ({
    apiVersion,
    kind,
    ...(!clusterScoped.has(groupKind({ apiVersion, kind })) && { namespace: metadata.namespace || namespace }),
    name: metadata.name ?? "",
  });
}
