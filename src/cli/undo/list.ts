import { recentDeletions, type RecentDeletion } from "../../change/undo/index.ts";
import { homeNamespace } from "../../model/kinds.ts";
import type { Ref } from "../../model/object.ts";
import type { UndoContext } from "./find.ts";

/** The deletions in the cluster's history and in the user's archives, newest first. Default: in every namespace. */
export async function listDeletions({ client, cluster, folder, profiles }: UndoContext, namespace: string | undefined) {
  const [recent, archives] = await Promise.all([
    recentDeletions(client, { namespace: client.namespace, isConfined: namespace !== undefined, profiles }),
    folder.list(cluster),
  ]);
  const byUid = new Map<string | undefined, RecentDeletion>();
  for (const { isRoutine, ...deletion } of recent.deletions) if (!isRoutine) byUid.set(deletion.root.uid, deletion);
  for (const { roots, savedAt, deletedAt, savedBy, path, count } of archives.toReversed()) {
    for (const root of roots) {
      const deletion = byUid.get(root.uid) ?? {
        root,
        state: "gone",
        deletedAt: deletedAt ?? savedAt,
        isEstimate: deletedAt !== undefined,
        took: [],
      };
      byUid.set(root.uid, { archive: { path, savedBy, objects: count }, ...deletion });
    }
  }
  const isHere = (ref: Ref) => homeNamespace(ref) === namespace;
  const deletions = [...byUid.values()].filter(
    ({ root, took }) => !namespace || isHere(root) || took.some(({ object }) => isHere(object)),
  );
  // The sort is stable, and the estimated times of history are in the order of the deletions already.
  return {
    deletions: deletions.toSorted((a, b) => (b.deletedAt ?? "").localeCompare(a.deletedAt ?? "")),
    unread: recent.unread,
  };
}
