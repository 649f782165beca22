import { simulate } from "../../graph/simulator/index.ts";
import { ASKED } from "../../graph/simulator/state.ts";
import { fluxHelmRelease, releaseOfHelmRelease } from "../../graph/sources/inventories/flux.ts";
import { Graph } from "../../model/graph.ts";
import { releaseRecordedBy } from "../../model/helm.ts";
import { keyOf, type KubeObject, type Ref } from "../../model/object.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import type { Client } from "../client.ts";
import { inventoryOf } from "../../graph/sources/inventories/index.ts";

/**
 * Adds what the records of Helm releases say. A record holds secrets and is slow to read, so unless `all` are wanted,
 * only those are read that a deletion of the targets, or one under way, makes Flux uninstall.
 */
export async function withHelmReleases(
  client: Client,
  snapshot: Snapshot,
  targets: "all" | readonly Ref[],
  signal: AbortSignal,
): Promise<Snapshot> {
  const records = targets === "all" ? snapshot.objects.filter(releaseRecordedBy) : recordsReached(snapshot, targets);
  if (records.length === 0) return snapshot;
  const { decodeReleases, fetchFrom } = await import("./read.ts");
  const { helmReleases, unread } = await decodeReleases(records, snapshot.resources, fetchFrom(client, signal));
  signal.throwIfAborted();
  return { ...snapshot, helmReleases, unread: [...snapshot.unread, ...unread] };
}

function recordsReached(snapshot: Snapshot, targets: readonly Ref[]): KubeObject[] {
  if (!snapshot.objects.some(({ kind }) => kind === fluxHelmRelease.kind.kind)) return [];
  const graph = new Graph(snapshot);
  const named = targets.flatMap((ref) => graph.find(ref) ?? []);
  // A change can make a deployer prune what its own deletion would spare.
  const deployed = named.flatMap((one) => inventoryOf(graph, one)?.deployed ?? []).map(({ object }) => object);
  const state = simulate(graph, [...named, ...deployed], "Background", { assumeEnds: () => true });
  const reached = graph.ofKind(fluxHelmRelease.kind).filter((one) => state.can(one, ASKED));
  const names = new Set(reached.map(releaseOfHelmRelease).map(keyOf));
  return snapshot.objects.filter((object) => names.has(keyOf(releaseRecordedBy(object) ?? { name: "" })));
}
