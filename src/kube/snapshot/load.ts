import { createReadStream, readFileSync } from "node:fs";
import { stat } from "node:fs/promises";
import { text as textOf } from "node:stream/consumers";
import { ProfileSet, withCatalog } from "../../graph/profiles/index.ts";
import { LastritesError } from "../../model/errors.ts";
import { describe, identify, type KubeObject, type Ref } from "../../model/object.ts";
import type { DeletionProfile } from "../../model/profile/spec.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { sample } from "../../model/words.ts";
import { LIMITS } from "../manifests/document.ts";
import { readFiles, type ReadManifestsOptions } from "../manifests/files.ts";
import { manifestsIn, parseDocuments, type LoadedManifest } from "../manifests/read.ts";
import { snapshotOfFiles } from "./dump.ts";
import { damaged, isSavedSnapshot, openSnapshot, SNAPSHOT_START } from "./format.ts";
import { releaseRecordedBy } from "../../model/helm.ts";
import { decodeReleases } from "../helm/read.ts";
import { markRenderedChart } from "./rendered-chart.ts";

export interface LoadOptions extends ReadManifestsOptions {
  /** For objects that name none. */
  namespace: string;
  /** The user's DeletionProfiles. Default for a saved snapshot: those that it was taken with. */
  profiles?: DeletionProfile[];
  /** DeletionRules from other files. Of dumps and manifests, the fields that they read are kept too. */
  rules?: readonly KubeObject[];
}

/** One saved snapshot, or any number of dumps and manifests, from files, folders or `-`. */
export async function loadSnapshot(paths: readonly string[], options: LoadOptions): Promise<Snapshot> {
  const [only] = paths;
  if (only && paths.length === 1 && (await isSnapshotFile(only))) {
    return withProfiles(openSnapshot(parseSnapshot(readFileSync(only, "utf8"), only), only), options.profiles);
  }
  const saved: { snapshot: Snapshot; file: string }[] = [];
  const loaded: LoadedManifest[][] = [];
  let writtenAt = 0;
  for await (const { file, text } of readFiles(paths, options)) {
    // The general reader keeps line numbers, which costs time and memory that a large snapshot should not pay.
    if (text.startsWith(SNAPSHOT_START)) {
      saved.push({ snapshot: openSnapshot(parseSnapshot(text, file), file), file });
      continue;
    }
    const start = loaded.length;
    for (const document of await parseDocuments(text, file)) {
      if (isSavedSnapshot(document.value)) saved.push({ snapshot: openSnapshot(document.value, file), file });
      else loaded.push(manifestsIn(document));
    }
    markRenderedChart(text, loaded.slice(start).flat(), options.namespace);
    // A dump has no date but its file's. Judged against today, every Lease in it would look expired.
    const info = await stat(file).catch(() => undefined);
    writtenAt = Math.max(writtenAt, info?.isFile() ? info.mtimeMs : Date.now());
  }
  const [first] = saved;
  if (first && saved.length + loaded.length > 1) {
    throw new LastritesError(
      "InvalidSnapshot",
      `${first.file} is a snapshot, which cannot be combined with other input`,
    );
  }
  if (first) return withProfiles(first.snapshot, options.profiles);
  // Empty input usually comes from a failed `helm template`, and must not pass for a clean result.
  if (loaded.every((objects) => objects.length === 0)) {
    const where = paths.map((path) => (path === "-" ? "standard input" : path)).join(", ");
    throw new LastritesError("NoObjects", `there are no objects in ${where}`);
  }
  const snapshot = snapshotOfFiles(loaded.flat(), { ...options, takenAt: new Date(writtenAt).toISOString() });
  const records = loaded
    .flat()
    .map(({ manifest }) => manifest as KubeObject)
    .filter((one) => "data" in one && one.metadata.name && releaseRecordedBy(one));
  if (records.length === 0) return snapshot;
  const { helmReleases, unread } = await decodeReleases(records, snapshot.resources, async (record) => record);
  return { ...snapshot, helmReleases, unread: [...snapshot.unread, ...unread] };
}

/** A saved snapshot has only the fields that its own profiles read, so another profile that reads any is a gap. */
function withProfiles(snapshot: Snapshot, given: DeletionProfile[] = []): Snapshot {
  if (snapshot.profiles && given.length === 0) return snapshot;
  const saved = new Set(snapshot.profiles && withCatalog(snapshot.profiles).map(({ spec }) => JSON.stringify(spec)));
  const profiles = new ProfileSet(given);
  const applied = new Set(snapshot.objects.flatMap((object) => profiles.of(object).map(({ profile }) => profile)));
  const blind = [...applied].some(
    ({ spec, related, targetPaths, pauses }) =>
      related.length + targetPaths.length + pauses.length > 0 && !saved.has(JSON.stringify(spec)),
  );
  const gap = {
    resource: "fields that DeletionProfiles read",
    reason: "the snapshot was taken without these profiles",
  };
  return {
    ...snapshot,
    ...(given.length > 0 && { profiles: given }),
    unread: [...snapshot.unread, ...(blind ? [gap] : [])],
  };
}

/** A snapshot in a regular file is read in one call. Reading it as a stream would hold three copies of it in memory. */
async function isSnapshotFile(path: string): Promise<boolean> {
  const info = path === "-" ? undefined : await stat(path).catch(() => undefined);
  if (!info?.isFile() || info.size > LIMITS.fileBytes) return false;
  const start = await textOf(createReadStream(path, { end: SNAPSHOT_START.length - 1 })).catch(() => "");
  return start === SNAPSHOT_START;
}

/** The snapshot, with a gap listed if it was taken for other objects than these. */
export function reusedFor(snapshot: Snapshot, focus: readonly Ref[] = []): Snapshot {
  const covered = snapshot.focus && new Set(snapshot.focus.map(identify));
  if (!covered || (focus.length > 0 && focus.every((ref) => covered.has(identify(ref))))) return snapshot;
  const purpose = sample(snapshot.focus?.map(describe) ?? []) || "one namespace";
  const gap = { resource: "objects outside the snapshot", reason: `it was taken for ${purpose} only` };
  return { ...snapshot, unread: [...snapshot.unread.filter(({ resource }) => resource !== gap.resource), gap] };
}

function parseSnapshot(text: string, file: string): Record<string, unknown> {
  try {
    return JSON.parse(text) as Record<string, unknown>;
  } catch {
    throw damaged(file, "it is cut short, or is no longer one JSON object");
  }
}
