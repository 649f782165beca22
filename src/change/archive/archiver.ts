// Archiving for the commands that delete.
import { deletedAt } from "../../graph/timing.ts";
import type { Client } from "../../kube/client.ts";
import { LastritesError } from "../../model/errors.ts";
import type { Graph } from "../../model/graph.ts";
import { releaseRecordedBy } from "../../model/helm.ts";
import { isSecret, type Unread } from "../../model/kinds.ts";
import { propagationFor, type RequestedPropagation } from "../../model/marks.ts";
import { describe, isTerminating, refOf, type KubeObject, type Ref } from "../../model/object.ts";
import { clusterOf } from "./cluster.ts";
import { archivedEntries } from "./entries.ts";
import { ArchiveFolder } from "./folder.ts";
import { takenBy } from "./taken.ts";

export interface ArchiverOptions {
  /** The command. */
  savedBy: string;
  withSecretValues: boolean;
  onSaved(saved: { path: string; objects: number; secretsWithoutValues: number; unread: Unread[] }): void;
  /** It throws to stop the command. */
  onFailure(error: LastritesError): void;
}

/** What a command deletes, or lets go. */
export interface Deletion {
  graph: Graph;
  roots: readonly Ref[];
  /** Default: the policy that the first root carries. */
  policy?: RequestedPropagation;
}

/** Saves what deletions are about to take. */
export class Archiver {
  readonly #client: Client;
  readonly #options: ArchiverOptions;
  readonly #covered = new Set<string>();

  constructor(client: Client, options: ArchiverOptions) {
    this.#client = client;
    this.#options = options;
  }

  /** Does nothing for roots that an earlier call has covered. */
  async save({ graph, roots: refs, policy }: Deletion): Promise<void> {
    const roots = refs.flatMap(({ uid = "" }) => (this.#covered.has(uid) ? [] : (graph.byUid(uid) ?? [])));
    if (roots.length === 0) return;
    const taken = takenBy(
      graph,
      roots,
      policy ?? propagationFor(roots[0]!),
      (object, { source }) => !wasDeletedBefore(object, source),
    );
    for (const { metadata } of taken.keys()) this.#covered.add(metadata.uid);
    const { savedBy, withSecretValues } = this.#options;
    try {
      const folder = new ArchiveFolder();
      const [cluster, { entries, unread }] = await Promise.all([
        clusterOf(this.#client),
        archivedEntries(this.#client, graph, taken, {
          withoutValues: (object) => !withSecretValues && holdsSecrets(object),
        }),
      ]);
      const earlier = roots.filter(isTerminating).map((root) => ({
        resource: `what ${describe(root)} had already taken`,
        reason: `it was gone before ${savedBy} saved the archive`,
      }));
      const header = { cluster, savedAt: new Date().toISOString(), savedBy, roots: roots.map(refOf), lost: [] };
      const path = await folder.save({ ...header, unread: [...graph.snapshot.unread, ...unread, ...earlier], entries });
      const secretsWithoutValues = entries.filter(({ withoutValues }) => withoutValues).length;
      this.#options.onSaved({
        path,
        objects: entries.filter(({ survives }) => !survives).length,
        secretsWithoutValues,
        unread,
      });
    } catch (error) {
      if (!(error instanceof LastritesError)) throw error;
      this.#options.onFailure(error);
    }
  }
}

/** Someone deleted such an object on its own, so undoing the source's deletion is not to bring it back. */
function wasDeletedBefore(object: KubeObject, source: KubeObject): boolean {
  return isTerminating(object) && !(deletedAt(object) >= deletedAt(source));
}

/** Helm's record of a release can be a ConfigMap, and holds the release's values and Secrets. */
const holdsSecrets = (object: KubeObject) => isSecret(object) || releaseRecordedBy(object) !== undefined;
