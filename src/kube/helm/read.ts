// Finds the records of Helm releases, and reads the one or two revisions that matter.
import { LastritesError } from "../../model/errors.ts";
import { groupBy } from "../../model/graph.ts";
import {
  describeRelease,
  RECORD_KINDS,
  releaseRecordedBy,
  type HelmRelease,
  type ReleaseName,
} from "../../model/helm.ts";
import type { ApiResource, Unread } from "../../model/kinds.ts";
import { describe, keyOf, type KubeObject } from "../../model/object.ts";
import type { Client } from "../client.ts";
import { hasStatus } from "../errors.ts";
import { placerFor } from "../manifests/place.ts";
import { listAll, readOne } from "../snapshot/reader.ts";
import { decodeRecord, revisionOf } from "./record.ts";

/** Gives a record with its data. */
type Fetch = (record: KubeObject) => Promise<KubeObject>;

export function fetchFrom(client: Client, signal?: AbortSignal): Fetch {
  return async (record) => {
    const whole = await readOne(client, await client.discovery.resolve(record), record.metadata, {
      detail: "full",
      signal,
    });
    if (!whole) throw new LastritesError("NotFound", `${describe(record)} was deleted while it was being read`);
    return whole;
  };
}

/** The records of one release under one driver, newest first. `HELM_DRIVER` chooses where both drivers have some. */
function newestFirst(records: readonly KubeObject[]): KubeObject[] {
  const preferred = /^configmaps?$/.test(process.env.HELM_DRIVER ?? "") ? "ConfigMap" : "Secret";
  const chosen = records.filter(({ kind }) => kind === preferred);
  return (chosen.length > 0 ? chosen : records).toSorted((a, b) => revisionOf(b) - revisionOf(a));
}

async function decodeRelease(
  records: readonly KubeObject[],
  resources: readonly ApiResource[],
  fetch: Fetch,
): Promise<HelmRelease> {
  const history = newestFirst(records);
  const decode = async (record: KubeObject) => decodeRecord(await fetch(record), placerFor(resources));
  const deployed = history.find(({ metadata }) => metadata.labels?.status === "deployed");
  const release = await decode(history[0]!);
  return deployed && deployed !== history[0] ? { ...release, lastDeployed: (await decode(deployed)).members } : release;
}

/** The releases that these objects record. A release that cannot be read is in `unread`. */
export async function decodeReleases(objects: readonly KubeObject[], resources: readonly ApiResource[], fetch: Fetch) {
  const helmReleases: HelmRelease[] = [];
  const unread: Unread[] = [];
  // One at a time, since each can unpack to many megabytes.
  for (const records of groupBy(objects.filter(releaseRecordedBy), (one) => keyOf(releaseRecordedBy(one)!)).values()) {
    try {
      helmReleases.push(await decodeRelease(records, resources, fetch));
    } catch (error) {
      if (!(error instanceof LastritesError) || hasStatus(error, 401)) throw error;
      unread.push({ resource: describeRelease(releaseRecordedBy(records[0]!)!), reason: error.message });
    }
  }
  return { helmReleases, unread };
}

/** The metadata of the records of all releases in a namespace, and the refusal if one driver's could not be listed. */
export async function listRecords(client: Client, namespace: string) {
  const records: KubeObject[] = [];
  let refusal: Error | undefined;
  for (const kind of RECORD_KINDS) {
    try {
      const request = { namespace, detail: "metadata", labelSelector: "owner=helm" } as const;
      records.push(...(await listAll(client, await client.discovery.resolve(kind), request, (one) => one)));
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      refusal ??= error;
    }
  }
  return { records: records.filter(releaseRecordedBy), refusal };
}

/** The record of the newest revision, without its data. */
export async function newestRecord(client: Client, { namespace, name }: ReleaseName): Promise<KubeObject | undefined> {
  const { records } = await listRecords(client, namespace);
  return newestFirst(records.filter((record) => releaseRecordedBy(record)!.name === name))[0];
}

/** One release, if it is on record, and the names of all releases in its namespace. */
export async function readRelease(client: Client, { namespace, name }: ReleaseName) {
  const { records, refusal } = await listRecords(client, namespace);
  const byName = groupBy(records, (record) => releaseRecordedBy(record)!.name);
  const own = byName.get(name);
  if (!own && refusal) {
    const advice = "Without that right, use a snapshot that somebody who has it took";
    throw new LastritesError("Forbidden", `Helm's records cannot be listed: ${refusal.message}. ${advice}`);
  }
  const { resources } = await client.discovery.catalog();
  return { release: own && (await decodeRelease(own, resources, fetchFrom(client))), names: [...byName.keys()] };
}
