// Which deletion `undo OBJECT` means, and where it is on record: in the cluster's history or in an archive.
import { isSameCluster, readArchive, type Archive, type ArchiveFolder } from "../../change/archive/index.ts";
import { merged, recover, withSecretValues } from "../../change/undo/index.ts";
import type { Client } from "../../kube/client.ts";
import { hasCode, LastritesError } from "../../model/errors.ts";
import { groupBy } from "../../model/graph.ts";
import { guessPlural, type ApiResource } from "../../model/kinds.ts";
import { describe, identify, refOf, type Ref } from "../../model/object.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { kindsFor, parseArguments, usage } from "../targets/spelling.ts";

export interface UndoContext {
  client: Client;
  cluster: Archive["cluster"];
  folder: ArchiveFolder;
  profiles: Snapshot["profiles"];
  /** How a command that is printed begins. */
  program: string;
  readSnapshot(this: void, focus: readonly Ref[]): Promise<Snapshot>;
}

/** An archive that is older than the deletion by more than this is from an earlier attempt, which deleted something else. */
const MAX_RUN_MS = 3_600_000;

export interface Found {
  archive: Archive;
  source: "history" | "archive";
  /** Absent until what was read from history has been saved. */
  path?: string;
  /** `archive` holds something that no file has yet. */
  isUnsaved?: boolean;
  /** If `archive` is only the part of the file that went with one object: the arguments that name that object. */
  part?: string[];
  snapshot?: Snapshot;
}

export async function findDeletion(
  context: UndoContext,
  args: string[],
  from: string | undefined,
): Promise<Found | { ref: Ref; reason: string }> {
  const { client, cluster, folder } = context;
  const open = async (path: string, whole: Archive, root?: Ref): Promise<Found> => {
    const isPart = root !== undefined && (whole.roots.length > 1 || identify(whole.roots[0]!) !== identify(root));
    const stored = isPart ? partOf(whole, root, path) : whole;
    const withValues = isSameCluster(stored.cluster, cluster) ? await withSecretValues(client, stored) : undefined;
    const part = isPart ? [...args, ...(root.namespace ? ["-n", root.namespace] : [])] : undefined;
    return { archive: withValues ?? stored, source: "archive", path, part, isUnsaved: withValues !== undefined };
  };
  if (from !== undefined) {
    const archive = await readArchive(from);
    return open(
      from,
      archive,
      args.length > 0
        ? await refNamed(
            client,
            args,
            archive.entries.map(({ object }) => refOf(object)),
          )
        : undefined,
    );
  }

  const archives = await folder.list(cluster);
  const ref = await refNamed(
    client,
    args,
    archives.flatMap(({ roots }) => roots),
  );
  const saved = archives.flatMap((archive) =>
    archive.roots.filter((root) => identify(root) === identify(ref)).map((root) => ({ ...archive, root })),
  );
  const openSaved = async ({ path, root }: (typeof saved)[number]) => open(path, await readArchive(path), root);

  let snapshot: Snapshot | undefined;
  const recovered = await recover(
    client,
    ref,
    cluster,
    async () => (snapshot = await context.readSnapshot([ref])),
  ).catch((error: unknown) => {
    if (saved.length > 0 && hasCode(error, "HistoryUnread")) return undefined;
    throw error;
  });
  // An archive of the same deletion counts first: history shrinks, and an `undo` that has begun changes what it shows.
  const notBefore = Date.parse(recovered?.deletedAt ?? "") - MAX_RUN_MS || 0;
  const same = saved.filter(
    ({ root, savedAt }) =>
      root.uid === (recovered?.roots[0] ?? saved[0]?.root)?.uid && Date.parse(savedAt) >= notBefore,
  );
  const earlier =
    same.find(({ isUnfinished }) => isUnfinished) ?? same.find(({ savedBy }) => savedBy === "undo") ?? same.at(-1);
  if (earlier) {
    const found = { ...(await openSaved(earlier)), snapshot };
    // An archive of `fix` lacks what had gone by then, and a user with more rights reads more of history.
    if (!recovered || earlier.isUnfinished || earlier.unread.length <= recovered.unread.length) return found;
    return { archive: merged(found.archive, recovered), source: "history", isUnsaved: true, snapshot };
  }
  if (recovered) return { archive: recovered, source: "history", isUnsaved: true, snapshot };
  const exists = snapshot?.objects.some((object) => identify(object) === identify(ref));
  const reason = `${exists ? "it exists, and " : ""}no deletion of it is on record, in the cluster's history or in an archive in ${folder.path}`;
  return { ref, reason };
}

/** The object that the arguments name. Its kind may be one that only an archive still knows. */
async function refNamed(client: Client, args: string[], archived: readonly Ref[]): Promise<Ref> {
  const [spelled, ...others] = parseArguments(args);
  if (!spelled?.name || others.length > 0)
    throw usage("name one object, such as ns/shop. With no object, undo lists the recent deletions");
  const { resources, unavailable } = await client.discovery.catalog();
  const unserved = [...groupBy(archived, ({ apiVersion, kind }) => `${apiVersion} ${kind}`).values()].map(
    ([one]): ApiResource => {
      const { apiVersion, kind, namespace } = one!;
      const names = { plural: guessPlural(kind), singular: kind.toLowerCase(), shortNames: [], categories: [] };
      return {
        apiVersion,
        kind,
        ...names,
        namespaced: Boolean(namespace),
        verbs: [],
        subresources: [],
        preferred: true,
      };
    },
  );
  const [resource, ...more] = kindsFor(
    spelled.type,
    [...resources, ...unserved],
    unavailable,
    "; if its CRD was deleted, undo that: crd/NAME",
  );
  if (!resource || more.length > 0) throw usage(`"${spelled.type}" stands for several kinds: name one`);
  return {
    apiVersion: resource.apiVersion,
    kind: resource.kind,
    ...(resource.namespaced && { namespace: client.namespace }),
    name: spelled.name,
  };
}

/** The object, and all that went with it. */
function partOf(archive: Archive, ref: Ref, path: string): Archive {
  const root = archive.entries.find(({ object, survives }) => !survives && identify(object) === identify(ref));
  if (!root) throw new LastritesError("NoMatch", `${path} does not hold ${describe(ref)}`);
  const byVia = groupBy(archive.entries, ({ via }) => via);
  const entries = new Set([root]);
  for (const { object } of entries) for (const entry of byVia.get(object.metadata.uid) ?? []) entries.add(entry);
  return { ...archive, roots: [refOf(root.object)], entries: [...entries], lost: [] };
}
