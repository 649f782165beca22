import { DELETION_ANNOTATIONS } from "../model/marks.ts";
import type { KubeObject, ObjectMeta } from "../model/object.ts";
import { pathTree, pick, type Path } from "../model/path.ts";

/** What a reader needs of each object: all of it, or these paths beside the metadata that deletion reads. */
export type Reads = "all" | readonly Path[];

/** Cuts objects down to what is read, so that a cache is small and holds no Secret data by accident. */
export interface Projection {
  /** Equal for projections that keep the same. */
  id: string;
  metadataOnly: boolean;
  keep(object: KubeObject): KubeObject;
  covers(reads: Reads): boolean;
}

export function projectionOf(readers: readonly Reads[]): Projection {
  const lists = readers.filter((reads) => reads !== "all");
  if (lists.length < readers.length)
    return { id: "all", metadataOnly: false, keep: (object) => object, covers: () => true };
  const paths = lists.flat();
  const names = new Set(paths.map((path) => JSON.stringify(path)));
  const marks = DELETION_ANNOTATIONS.map((key) => ["metadata", "annotations", key]);
  const tree = pathTree([...marks, ...paths]);
  return {
    id: [...names].toSorted().join(),
    metadataOnly: paths.every(([root]) => root === "metadata"),
    covers: (reads) => reads !== "all" && reads.every((path) => names.has(JSON.stringify(path))),
    keep(object) {
      const { apiVersion, kind } = object;
      const {
        name,
        namespace,
        uid,
        resourceVersion,
        generation,
        deletionTimestamp,
        labels,
        finalizers,
        ownerReferences,
      } = object.metadata;
      const metadata: ObjectMeta = {
        name,
        namespace,
        uid,
        resourceVersion,
        generation,
        deletionTimestamp,
        labels,
        finalizers,
        ownerReferences,
      };
      if (paths.length === 0 && !object.metadata.annotations) return { apiVersion, kind, metadata };
      const picked = pick(object, tree) as Partial<KubeObject>;
      return { ...picked, apiVersion, kind, metadata: { ...picked.metadata, ...metadata } };
    },
  };
}
