import type { Command } from "commander";
import type { SnapshotReader } from "../inspect/reader.ts";
import type { Client } from "../kube/client.ts";
import type { LoadOptions } from "../kube/snapshot/load.ts";
import type { SnapshotOptions } from "../kube/snapshot/take.ts";
import type { Ref } from "../model/object.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { count, sample } from "../model/words.ts";
import { setSource } from "./context.ts";
import { repeated } from "./flags.ts";
import { flagsToRepeat } from "./printed-commands.ts";
import { addProfilesFlag, brokenProfileNoter, userProfiles } from "./profiles.ts";
import { startProgress } from "./progress.ts";
import { addRecursiveFlag, type TargetFlags } from "./targets.ts";
import { clusterLookup, snapshotLookup, type Lookup } from "./targets/lookup.ts";
import { resolveTargets } from "./targets/resolve.ts";
import { usage } from "./targets/spelling.ts";
import { paint, printable } from "./terminal.ts";
import { LastritesError } from "../model/errors.ts";
import { describeRelease, findRelease, releaseRecordedBy, type HelmRelease, type ReleaseName } from "../model/helm.ts";
import { collectSooner } from "./v8-flags.ts";

/** What an inspecting command looks at: a cluster, or what `--from` names. */
export interface ObjectSource extends SnapshotReader {
  /** From `-n`, or else the context's, or else `default`. */
  namespace: string;
  /** The kinds that the last snapshot found. */
  resources?: Snapshot["resources"];
  /**
   * The objects that the arguments and flags name. One that is named and does not exist has no uid. The list is empty
   * both when no objects were asked for and when none matched: `namesTargets` tells the two apart.
   */
  resolve(args: readonly string[], flags?: TargetFlags): Promise<Ref[]>;
  /** A Helm release, if it is on record, and the names of all releases in its namespace. */
  release(wanted: ReleaseName): Promise<{ release?: HelmRelease; names: string[] }>;
  close(): Promise<void>;
}

type SourceFlags = TargetFlags & { from?: string[]; with?: string[]; after?: string[]; release?: string };

export function addSourceFlags(command: Command): Command {
  const description =
    "read a snapshot, kubectl dumps or manifests in place of a cluster: a file, a folder or -; can be repeated";
  return addProfilesFlag(addRecursiveFlag(command.option("--from <path>", description, repeated)));
}

export async function openSource(command: Command): Promise<ObjectSource> {
  collectSooner();
  const source = await openFilesOrCluster(command);
  const commandFlags = flagsToRepeat(command);
  const opened: ObjectSource = {
    ...source,
    async snapshot(focus, more) {
      const snapshot = await source.snapshot(focus, more);
      opened.resources = snapshot.resources;
      return { ...snapshot, commandFlags };
    },
  };
  return opened;
}

async function openFilesOrCluster(command: Command): Promise<ObjectSource> {
  const flags = command.optsWithGlobals<SourceFlags>();
  const resolver = (lookup: () => Lookup | Promise<Lookup>): ObjectSource["resolve"] => {
    return async (args, given) => resolveTargets(await lookup(), args, { ...flags, ...given }, note);
  };
  const profiles = await userProfiles(command);
  const readers = Object.entries({
    "--from": flags.from,
    "--with": flags.with,
    "--after": flags.after,
    "-f": flags.filename,
  });
  const piped = readers.flatMap(([flag, paths]) => (paths?.includes("-") ? flag : []));
  if (piped.length > 1) throw usage(`${piped[0]} and ${piped[1]} cannot both read standard input`);
  const overlay = flags.with && (await (await import("./overlay.ts")).readOverlay(flags.with, flags.recursive, note));
  const noteBroken = brokenProfileNoter(note);
  const options = {
    profiles,
    rules: overlay?.rules,
    ...(overlay && { allReleases: Boolean(flags.release ?? flags.after) }),
  };
  async function fixed(snapshot: Snapshot, namespace: string): Promise<ObjectSource> {
    noteBroken(snapshot);
    const { reusedFor } = await import("../kube/snapshot/load.ts");
    const saved = Boolean(flags.from) && snapshot.origin === "cluster";
    const laid = overlay?.layOver(snapshot, { namespace, saved }) ?? snapshot;
    const resolve = resolver(() => snapshotLookup(laid, namespace));
    const release: ObjectSource["release"] = async (wanted) => releaseIn(laid, wanted);
    return { namespace, resolve, release, snapshot: async (focus) => reusedFor(laid, focus), close: async () => {} };
  }

  if (flags.from) {
    const namespace = flags.namespace || "default";
    const snapshot = await readSaved(flags.from, { ...options, namespace, recursive: flags.recursive });
    const { cluster, origin } = snapshot;
    // A dump is dated by its file, and a pipe has no date.
    const takenAt = origin === "cluster" || !flags.from.includes("-") ? snapshot.takenAt : undefined;
    setSource(command, { context: cluster?.context, server: cluster?.server, files: flags.from, takenAt });
    return fixed(snapshot, namespace);
  }
  const client = (await import("./connect.ts")).connect(command);
  // The manifests can bring any part of the cluster into play, and the names to resolve can be theirs.
  if (overlay)
    return fixed(await readCluster(client, undefined, options).finally(() => client.close()), client.namespace);
  return {
    client,
    namespace: client.namespace,
    resolve: resolver(() => clusterLookup(client)),
    snapshot: (focus, more) => readCluster(client, focus, { ...more, ...options }).then(noteBroken),
    release: async (wanted) => (await import("../kube/helm/read.ts")).readRelease(client, wanted),
    close: () => client.close(),
  };
}

export async function readCluster(
  client: Client,
  focus: readonly Ref[] | undefined,
  options: SnapshotOptions,
): Promise<Snapshot> {
  const { takeSnapshot } = await import("../kube/snapshot/take.ts");
  const progress = startProgress("Reading the cluster");
  try {
    return await takeSnapshot(client, {
      ...options,
      focus,
      onProgress({ done, total, objects }) {
        progress.update(`Reading the cluster: ${done} of ${total} lists, ${count(objects, "object")}`);
      },
    });
  } finally {
    progress.end();
  }
}

async function readSaved(paths: string[], options: LoadOptions): Promise<Snapshot> {
  const { loadSnapshot } = await import("../kube/snapshot/load.ts");
  const skipped: string[] = [];
  const onSkipped = (folder: string) => void skipped.push(folder);
  const snapshot = await loadSnapshot(paths, { ...options, onSkipped }).finally(() => {
    if (skipped.length > 0) note(`${sample(skipped)} not read: pass -R to read folders inside a folder`);
  });
  if (snapshot.origin === "manifests") {
    const what = count(snapshot.objects.length, "object");
    note(`${what} never applied: what a cluster would add, such as pods and finalizers, is not known`);
  }
  return snapshot;
}

function releaseIn({ helmReleases = [], objects, unread }: Snapshot, wanted: ReleaseName) {
  const release = findRelease(helmReleases, wanted);
  const names = objects.flatMap(
    (one) => (one.metadata.namespace === wanted.namespace && releaseRecordedBy(one)?.name) || [],
  );
  if (!release && names.includes(wanted.name)) {
    const reason = unread.find(({ resource }) => resource === describeRelease(wanted))?.reason ?? "take a new snapshot";
    throw new LastritesError(
      "InvalidRelease",
      `the snapshot does not say what ${describeRelease(wanted)} has: ${reason}`,
    );
  }
  return { release, names: [...new Set(names)] };
}

export function note(text: string): void {
  process.stderr.write(`${paint("yellow", "note:", process.stderr)} ${printable(text)}\n`);
}
