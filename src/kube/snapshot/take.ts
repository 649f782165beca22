import { isBuiltIn, isNamespace, namespaceRef, type ApiResource } from "../../model/kinds.ts";
import { groupKind, groupOf, identify, isTerminating, type KubeObject, type Ref } from "../../model/object.ts";
import type { DeletionProfile } from "../../model/profile/spec.ts";
import { PROTECTION } from "../../model/protection/spec.ts";
import { DELETION_RULE } from "../../model/rules/spec.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import type { Client } from "../client.ts";
import { isAddressable } from "../url.ts";
import { createListLimiter } from "./list-limiter.ts";
import { ProfileNeeds } from "./profile-needs.ts";
import { awaitsUsers } from "./redact.ts";
import { ruleNeeds } from "./rule-fields.ts";
import { ClusterScan } from "./scan.ts";
import { isControllerKind, namespacesOf, needsController, snapshotScopeOf, type WantedList } from "./scope.ts";
import { withHelmReleases } from "../helm/snapshot.ts";

interface SnapshotProgress {
  /** Lists finished, of those known to be needed so far. */
  done: number;
  total: number;
  objects: number;
}

export interface SnapshotOptions {
  /** Read only what can matter to these objects. Default, and when empty: the whole cluster. */
  focus?: readonly Ref[];
  /** Also read what deleting the live objects of the focus would reach. Default: true. */
  preview?: boolean;
  /** The user's DeletionProfiles, which add to the catalog. */
  profiles?: DeletionProfile[];
  /** DeletionRules that are not in the cluster. The fields that they read are kept too. */
  rules?: readonly KubeObject[];
  /** Read the record of every Helm release that is found. Default: only those that Flux would uninstall for the focus. */
  allReleases?: boolean;
  onProgress?: (progress: SnapshotProgress) => void;
  signal?: AbortSignal;
}

/** Without rights across the cluster, each kind is tried in each namespace: at most this many. */
const MAX_NAMESPACES = 40;
const MAX_OWNER_CHECKS = 100;

/**
 * Reads a cluster with GET requests only, several at once. What cannot be read is in `unread`.
 * Each kind is from one moment, but not all from the same one.
 */
export async function takeSnapshot(client: Client, options: SnapshotOptions = {}): Promise<Snapshot> {
  const stop = new AbortController();
  const signal = options.signal ? AbortSignal.any([options.signal, stop.signal]) : stop.signal;
  try {
    return await read(client, { ...options, focus: options.focus?.length ? options.focus : undefined }, signal);
  } catch (error) {
    stop.abort(error);
    throw error;
  }
}

/** Clients that have taken a snapshot. A client's first snapshot reuses the discovery that resolved the command's names. */
const scanned = new WeakSet<Client>();

async function read(
  client: Client,
  { focus, preview = true, profiles = [], rules: extraRules = [], allReleases, onProgress }: SnapshotOptions,
  signal: AbortSignal,
): Promise<Snapshot> {
  const { resources, unavailable } = await (scanned.has(client)
    ? client.discovery.refresh()
    : client.discovery.catalog());
  scanned.add(client);
  const kinds = new Map(resources.filter(isStored).map((resource) => [groupKind(resource), resource]));
  const scan = new ClusterScan(client, resources, new ProfileNeeds(profiles, resources), signal);
  const limited = createListLimiter();
  const progress = { done: 0, total: 0, objects: 0 };
  const list = async ({ resource, namespace }: WantedList, urgent = false) => {
    progress.total++;
    const objects = await limited(() => scan.list(resource, namespace), urgent);
    progress.done++;
    progress.objects += objects.length;
    onProgress?.({ ...progress });
    return objects;
  };

  const release = limited(() => releaseOf(client, signal));

  // Rules and Protections come first, since they say which fields to keep of everything else.
  const declaring = [DELETION_RULE, PROTECTION].flatMap((kind) => kinds.get(groupKind(kind)) ?? []);
  const declared = await Promise.all(declaring.map((resource) => list({ resource })));
  scan.needs = ruleNeeds([...declared.flat(), ...extraRules]);

  const snapshotSoFar = (): Snapshot => {
    const { objects, listed, unread } = scan.result();
    const dead = unavailable.map((resource) => ({ resource, reason: "the API is registered but does not answer" }));
    const known = { resources, unavailable, objects, listed, profiles, unread: [...dead, ...unread], probes: [] };
    return { origin: "cluster", takenAt: new Date().toISOString(), ...known };
  };

  let partial = false;
  for (let seen: KubeObject[] = []; ; seen = scan.objects()) {
    const homes = fallbackNamespaces(client, focus, seen);
    const scope = snapshotScopeOf(
      scan.profiles.spreads ? undefined : focus,
      [...kinds.values()],
      seen,
      scan.needs,
      preview,
    );
    partial = scope.filter(({ namespace }) => !namespace).length < kinds.size;
    const wants = distinct([...scope, ...scan.profiles.wanted.filter(({ resource }) => isStored(resource))])
      .flatMap(({ resource, namespace }): WantedList[] =>
        resource.namespaced && !namespace && scan.isForbidden(resource)
          ? homes.map((home) => ({ resource, namespace: home }))
          : [{ resource, namespace }],
      )
      .filter(({ resource, namespace }) => !scan.hasTried(resource, namespace));
    if (wants.length > 0) {
      await readRound(wants, namespacesOf(focus ?? []), list, scan);
      continue;
    }
    const more = scan.profiles.learn(seen, snapshotSoFar, partial ? focus : undefined);
    for (const kind of more?.stale ?? []) scan.forget(kind);
    if (more) continue;
    const singles = [...unlisted(focus, kinds, scan), ...ownersToRecheck(seen, kinds, scan)];
    await Promise.all(singles.map((ref) => scan.get(kinds.get(groupKind(ref))!, ref)));
    break;
  }
  await Promise.all(usersToRead(scan, [...kinds.values()], preview).map((want) => list(want)));

  const snapshot = await withHelmReleases(
    client,
    snapshotSoFar(),
    allReleases ? "all" : preview ? (focus ?? []) : [],
    signal,
  );
  return { ...snapshot, release: await release, ...(partial && { focus: preview ? [...(focus ?? [])] : [] }) };
}

/**
 * Reads one round of lists, the slow ones first. The server takes far longer over a custom resource than over a built-in
 * one. And if an object in `homes` has a finalizer, the next round would look for its controller in all other
 * namespaces. Those lists are the largest, so they start as soon as that is known, while the small ones are still read.
 */
async function readRound(
  wants: readonly WantedList[],
  homes: ReadonlySet<string>,
  list: (want: WantedList, urgent?: boolean) => Promise<readonly KubeObject[]>,
  scan: ClusterScan,
): Promise<void> {
  const custom = wants.filter(({ resource }) => !isBuiltIn(resource));
  const atHome = wants.filter(({ resource, namespace }) => namespace && isControllerKind(resource));
  const others = wants.filter((want) => !custom.includes(want) && !atHome.includes(want));
  const first = Promise.all([...custom, ...atHome].map((want) => list(want)));
  const elsewhere = first.then((lists) => {
    const held = lists.flat().some((one) => homes.has(one.metadata.namespace ?? "") && needsController(one));
    const kinds = held ? [...new Set(atHome.map(({ resource }) => resource))] : [];
    return Promise.all(kinds.filter((kind) => !scan.hasTried(kind)).map((resource) => list({ resource }, true)));
  });
  await Promise.all([elsewhere, ...others.map((want) => list(want))]);
}

/** Each list once, and no namespace of a kind that is wanted everywhere. */
function distinct(wants: readonly WantedList[]): WantedList[] {
  const key = ({ resource, namespace = "" }: WantedList) => `${groupKind(resource)} ${namespace}`;
  const all = new Map(wants.map((want) => [key(want), want]));
  return [...all.values()].filter(({ resource, namespace }) => !namespace || !all.has(key({ resource })));
}

/** Vendors add to the version, as in `v1.30.4-eks-a737599`. A server that does not tell is no gap in the snapshot. */
export async function releaseOf(client: Client, signal: AbortSignal): Promise<string | undefined> {
  const info = await client.request<{ gitVersion?: string }>("GET", "/version", { signal }).catch(() => undefined);
  return /^v(\d+\.\d+)/.exec(info?.gitVersion ?? "")?.[1];
}

/** The kinds whose objects may keep a guarded object in use. Their references have to be read, not just their metadata. */
function usersToRead(scan: ClusterScan, resources: readonly ApiResource[], preview: boolean): WantedList[] {
  const guarded = scan.objects().filter((object) => (preview || isTerminating(object)) && awaitsUsers(object));
  for (const { apiVersion } of guarded) scan.users.add(groupOf(apiVersion));
  return resources.flatMap((resource): WantedList[] => {
    const group = groupOf(resource.apiVersion);
    if (!scan.users.has(group)) return [];
    if (scan.hasListed(resource)) return [{ resource }];
    const homes = guarded.filter(({ apiVersion }) => groupOf(apiVersion) === group).map((o) => o.metadata.namespace);
    if (!resource.namespaced) return [];
    return [...new Set(homes)].map((namespace) => ({ resource, namespace }));
  });
}

/** Whether to read this resource. Metrics and reviews cannot be deleted, and `events.k8s.io` repeats the core Events. */
export function isStored(resource: ApiResource): boolean {
  const { preferred, verbs } = resource;
  return (
    preferred && verbs.includes("list") && verbs.includes("delete") && groupKind(resource) !== "Event.events.k8s.io"
  );
}

function fallbackNamespaces(client: Client, focus: readonly Ref[] | undefined, seen: readonly KubeObject[]): string[] {
  const homes = namespacesOf(focus ?? []);
  if (homes.size > 0) return [...homes];
  const all = seen.filter(isNamespace).map(({ metadata }) => metadata.name);
  return [...new Set([client.namespace, ...(all.length <= MAX_NAMESPACES ? all : [])])];
}

/** The focus and its Namespaces, where they could not be listed: a user may still have the right to get them. */
function unlisted(focus: readonly Ref[] = [], kinds: ReadonlyMap<string, ApiResource>, scan: ClusterScan): Ref[] {
  const homes = [...namespacesOf(focus)].map(namespaceRef);
  return [...focus.filter((ref) => !isNamespace(ref)), ...homes].filter((ref) => {
    const resource = kinds.get(groupKind(ref));
    return resource && !scan.hasListed(resource, ref.namespace);
  });
}

/** Owners to look up again. An owner that was created after its kind was listed would otherwise pass for absent. */
function ownersToRecheck(
  objects: readonly KubeObject[],
  kinds: ReadonlyMap<string, ApiResource>,
  scan: ClusterScan,
): Ref[] {
  const uids = new Set(objects.map(({ metadata }) => metadata.uid));
  const owners = new Map<string, Ref & { since: number }>();
  for (const { metadata } of objects) {
    for (const { apiVersion, kind, name, uid } of metadata.ownerReferences ?? []) {
      const resource = uids.has(uid) ? undefined : kinds.get(groupKind({ apiVersion, kind }));
      const namespace = resource?.namespaced ? metadata.namespace : undefined;
      if (!resource || (resource.namespaced && !namespace) || !isAddressable(name)) continue;
      if (!scan.hasListed(resource, namespace)) continue;
      const owner = { apiVersion, kind, namespace, name, since: Date.parse(metadata.creationTimestamp ?? "") || 0 };
      owners.set(identify(owner), owner);
    }
  }
  return [...owners.values()].sort((a, b) => b.since - a.since).slice(0, MAX_OWNER_CHECKS);
}
