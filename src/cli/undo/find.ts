// Which deletion `undo OBJECT` means, and where it is on record: in the cluster's history or in an archive.
import pLimit from "p-limit";
import {
  isSameCluster,
  readArchive,
  type Archive,
  type ArchiveFolder,
  type ListedArchive,
} from "../../change/archive/index.ts";
import { combined, merged, recover, recoverFromBin, withSecretValues } from "../../change/undo/index.ts";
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
  /** If `archive` is only the part of the file that went with some objects: the arguments that name those objects. */
  part?: string[];
  snapshot?: Snapshot;
}

/** An object whose deletion cannot be undone. */
interface NotOnRecord {
  object: Ref;
  reason: string;
}

/** Gives the archive, or with `roots` the part that went with those objects. */
type OpenArchive = (path: string, whole: Archive, roots: Ref[]) => Promise<Found>;

/** Each object costs a reading of the history, which is held in memory. */
const READINGS_AT_ONCE = 3;

/** One archive with all that the deletions of the named objects took, or else the objects with no deletion on record. */
export async function findDeletions(
  context: UndoContext,
  args: string[],
  from: string | undefined,
): Promise<Found | NotOnRecord[]> {
  const { client, cluster, folder } = context;
  const open: OpenArchive = async (path, whole, roots) => {
    const names = (refs: Ref[]) => refs.map(identify).sort().join();
    const isPart = roots.length > 0 && names(roots) !== names(whole.roots);
    const stored = isPart ? partOf(whole, roots, path) : whole;
    const withValues = isSameCluster(stored.cluster, cluster) ? await withSecretValues(client, stored) : undefined;
    const part = isPart
      ? [...args, ...(roots.some((root) => root.namespace) ? ["-n", client.namespace] : [])]
      : undefined;
    return { archive: withValues ?? stored, source: "archive", path, part, isUnsaved: withValues !== undefined };
  };
  if (from !== undefined) {
    const archive = await readArchive(from);
    const known = archive.entries.map(({ object }) => refOf(object));
    return open(from, archive, args.length > 0 ? await refsNamed(client, args, known) : []);
  }

  const archives = await folder.list(cluster);
  const known = archives.flatMap(({ roots }) => roots);
  const refs = await refsNamed(client, args, known);
  const results = await pLimit(READINGS_AT_ONCE).map(refs, (ref) => findDeletion(context, archives, open, ref));
  const found = results.filter((result) => "archive" in result);
  if (found.length < results.length) return results.filter((result) => "reason" in result);
  if (found.length === 1) return found[0]!;

  // If an earlier run saved all of these deletions in one archive, this run goes on with that archive.
  const { path } = found[0]!;
  if (path && found.every((one) => one.path === path)) return open(path, await readArchive(path), refs);
  const source = found.some((one) => one.source === "history") ? "history" : "archive";
  return { archive: combined(found.map(({ archive }) => archive)), source, isUnsaved: true };
}

async function findDeletion(
  context: UndoContext,
  archives: ListedArchive[],
  open: OpenArchive,
  ref: Ref,
): Promise<Found | NotOnRecord> {
  const { client, cluster, folder } = context;
  const saved = archives.flatMap((archive) =>
    archive.roots.filter((root) => identify(root) === identify(ref)).map((root) => ({ ...archive, root })),
  );
  const openSaved = async ({ path, root }: (typeof saved)[number]) => open(path, await readArchive(path), [root]);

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
  const archive = recovered ?? (await recoverFromBin(client, ref, cluster));
  if (archive) return { archive, source: "history", isUnsaved: true, snapshot };
  const exists = snapshot?.objects.some((object) => identify(object) === identify(ref));
  const reason = `${exists ? "it exists, and " : ""}no deletion of it is on record, in the cluster's history or in an archive in ${folder.path}`;
  return { object: ref, reason };
}

/** The objects that the arguments name. A kind may be one that only an archive still knows. */
async function refsNamed(client: Client, args: string[], archived: readonly Ref[]): Promise<Ref[]> {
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
  const refs = parseArguments(args).map(({ type, name }) => {
    if (!name) throw usage("name what was deleted, such as ns/shop. With no object, undo lists the recent deletions");
    const advice = "; if its CRD was deleted, undo that: crd/NAME";
    const [resource, ...more] = kindsFor(type, [...resources, ...unserved], unavailable, advice);
    if (!resource || more.length > 0) throw usage(`"${type}" stands for several kinds: name one`);
    const { apiVersion, kind, namespaced } = resource;
    return { apiVersion, kind, ...(namespaced && { namespace: client.namespace }), name };
  });
  return [...new Map(refs.map((ref) => [identify(ref), ref])).values()];
}

/** The objects, and all that went with them. */
function partOf(archive: Archive, refs: Ref[], path: string): Archive {
  const roots = refs.map((ref) => {
    const root = archive.entries.find(({ object, survives }) => !survives && identify(object) === identify(ref));
    if (!root) throw new LastritesError("NoMatch", `${path} does not hold ${describe(ref)}`);
    return root;
  });
  const byVia = groupBy(archive.entries, ({ via }) => via);
  const entries = new Set(roots);
  for (const { object } of entries) for (const entry of byVia.get(object.metadata.uid) ?? []) entries.add(entry);
  return { ...archive, roots: roots.map(({ object }) => refOf(object)), entries: [...entries], lost: [] };
}
