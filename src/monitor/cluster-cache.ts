import type { Client } from "../kube/client.ts";
import { SnapshotNeeds } from "../kube/snapshot/needs.ts";
import { ProfileNeeds } from "../kube/snapshot/profile-needs.ts";
import { awaitsUsers } from "../kube/snapshot/redact.ts";
import { declaresFields, ruleNeeds } from "../kube/snapshot/rule-fields.ts";
import { isStored } from "../kube/snapshot/take.ts";
import { kindDefinedBy, type Definition } from "../model/definitions.ts";
import { CRD, isCrd, resourceName, type ApiResource } from "../model/kinds.ts";
import { groupKind, groupOf, isTerminating, type Kind, type KubeObject } from "../model/object.ts";
import { PROFILE_ANNOTATION, type DeletionProfile } from "../model/profile/spec.ts";
import type { Snapshot } from "../model/snapshot.ts";
import type { CollectionSink } from "./collection.ts";
import { Interner } from "./interner.ts";
import { KindCache, LISTING, type Gap } from "./kind-cache.ts";
import type { ServedKinds } from "./served.ts";

export interface CacheOptions {
  /** The user's DeletionProfiles, which add to the catalog. */
  profiles: DeletionProfile[];
  /** Resources not to watch, such as `secrets` or `reports.example.com`. */
  skip: string[];
}

/** The kinds that say which fields to keep of the others, and so are listed first. */
const isFirst = (kind: Kind) => isCrd(kind) || declaresFields(kind);

/** Gaps that are there on purpose. */
export const isIntended = ({ code }: Gap) => code === "Skipped" || code === "Withheld";

/** Every kind of a cluster, followed by watches. At any moment it gives the snapshot that `takeSnapshot` would read. */
export class ClusterCache {
  /** Counts the pages and events that have arrived. */
  changes = 0;
  readonly #client: Client;
  readonly #served: ServedKinds;
  readonly #options: CacheOptions;
  readonly #needs: SnapshotNeeds;
  readonly #sink: CollectionSink;
  readonly #kinds = new Map<string, KindCache>();
  #resources: ApiResource[] = [];
  #unwatched: Gap[] = [];
  #hasFirstKinds = false;
  #profileAnnotations = "";
  /** Whether the profiles have to be asked again which fields they read. */
  #mayNeedMore = true;

  constructor(client: Client, served: ServedKinds, options: CacheOptions) {
    this.#client = client;
    this.#served = served;
    this.#options = options;
    this.#needs = new SnapshotNeeds(new ProfileNeeds(options.profiles, served.catalog.resources));
    const interner = new Interner();
    this.#sink = {
      changed: () => this.changes++,
      keep: (object) => {
        if (isTerminating(object) && awaitsUsers(object)) this.#needs.users.add(groupOf(object.apiVersion));
        this.#mayNeedMore ||= this.#needs.profiles.mayReadOthersFor(object);
        return interner.intern(this.#needs.redact(object));
      },
    };
  }

  /** Whether any kind is being followed. */
  get seesAnything(): boolean {
    return [...this.#kinds.values()].some(({ gap }) => !gap);
  }

  get gaps(): Gap[] {
    const down = { code: "ApiUnavailable", reason: "the API is registered but does not answer" };
    return [
      ...this.#served.catalog.unavailable.map((resource) => ({ resource, ...down })),
      ...[...this.#kinds.values()].flatMap(({ gap }) => gap ?? []),
      ...this.#unwatched,
      ...this.#needs.withheld.map((unread) => ({ ...unread, code: "Withheld" })),
    ];
  }

  /** Starts, changes and stops watches, to fit the kinds that are served and the fields that are needed now. */
  update(): void {
    const definitions = new Map((this.#objectsOf(CRD) as Definition[]).map((one) => [one.metadata.name, one]));
    this.#updateResources(definitions);
    this.#updateNeeds([...definitions.values()]);
    const wanted = this.#resources.filter(isStored);
    this.#hasFirstKinds ||= wanted.filter(isFirst).every((resource) => {
      const cache = this.#kinds.get(groupKind(resource));
      return this.#whyNeverWatched(resource) ?? (cache && cache.gap?.code !== LISTING);
    });

    const left = new Map(this.#kinds);
    this.#unwatched = [];
    for (const resource of wanted) {
      const early = !this.#hasFirstKinds && !isFirst(resource);
      const gap = this.#whyNeverWatched(resource) ?? (early && { code: LISTING, reason: "it is about to be listed" });
      if (gap) {
        this.#unwatched.push({ resource: resourceName(resource), ...gap });
        continue;
      }
      const kind = groupKind(resource);
      if (!left.delete(kind)) this.#kinds.set(kind, new KindCache(this.#client, this.#needs, this.#sink));
      const definition = definitions.get(resourceName(resource));
      const storage = definition?.spec?.conversion?.strategy === "Webhook" && kindDefinedBy(definition).apiVersion;
      const stored = this.#resources.find((one) => one.apiVersion === storage && one.kind === resource.kind);
      this.#kinds.get(kind)!.follow(resource, stored);
    }
    for (const [kind, cache] of left) {
      cache.stop();
      this.#kinds.delete(kind);
    }
  }

  /** A kind that cannot be read at the moment is in `unread`, and in `objects` as it was last seen. */
  snapshot(): Snapshot {
    const objects = new Map<string, KubeObject>();
    const listed: Snapshot["listed"] = {};
    for (const [kind, cache] of this.#kinds) {
      const before = objects.size;
      for (const [uid, object] of cache.objects ?? []) if (!objects.has(uid)) objects.set(uid, object);
      // Of Events only the warnings are read. An earlier kind may serve the same objects. A lost right may stay lost.
      const isWhole = kind !== "Event" && objects.size - before === cache.objects?.size;
      if (isWhole && cache.gap?.code !== "Forbidden") listed[kind] = "all";
    }
    return {
      origin: "cluster",
      takenAt: new Date().toISOString(),
      release: this.#served.release,
      resources: this.#resources,
      unavailable: this.#served.catalog.unavailable,
      objects: [...objects.values()],
      listed,
      profiles: this.#options.profiles,
      unread: this.gaps.map(({ resource, reason }) => ({ resource, reason })),
      probes: [],
    };
  }

  stop(): void {
    for (const cache of this.#kinds.values()) cache.stop();
  }

  #objectsOf(kind: Kind): KubeObject[] {
    return [...(this.#kinds.get(groupKind(kind))?.objects?.values() ?? [])];
  }

  #whyNeverWatched(resource: ApiResource): Omit<Gap, "resource"> | undefined {
    if (this.#options.skip.includes(resourceName(resource))) return { code: "Skipped", reason: "--skip names it" };
    return resource.verbs.includes("watch") ? undefined : { code: "NotWatchable", reason: "its API offers no watch" };
  }

  /** An API server that has just started leaves custom kinds out of discovery, so a kind goes only when its CRD agrees. */
  #updateResources(definitions: ReadonlyMap<string, Definition>): void {
    const { resources } = this.#served.catalog;
    const served = new Set(resources.map(groupKind));
    const isStillDefined = (resource: ApiResource) =>
      definitions
        .get(resourceName(resource))
        ?.spec?.versions?.some((version) => version.served && resource.apiVersion.endsWith(`/${version.name}`));
    const late = this.#resources.filter((resource) => !served.has(groupKind(resource)) && isStillDefined(resource));
    this.#resources = [...resources, ...late];
  }

  #updateNeeds(definitions: Definition[]): void {
    const { profiles } = this.#needs;
    const declaring = this.#resources.filter((resource) => resource.preferred && declaresFields(resource));
    this.#needs.needs = ruleNeeds(declaring.flatMap((resource) => this.#objectsOf(resource)));
    const annotations = JSON.stringify(
      definitions.flatMap((one) => one.metadata.annotations?.[PROFILE_ANNOTATION] ?? []),
    );
    if (annotations !== this.#profileAnnotations) {
      [this.#profileAnnotations, this.#mayNeedMore] = [annotations, true];
      profiles.forgetAnnotations();
    }
    if (!this.#mayNeedMore) return;
    // What a profile reads can depend on other objects, so it is asked again until all of those have been listed.
    this.#mayNeedMore = this.gaps.some(({ code }) => code === LISTING);
    const snapshot = this.snapshot();
    for (let more; (more = profiles.learn(snapshot.objects, () => snapshot));) {
      for (const kind of more.stale) this.#kinds.get(groupKind(kind))?.invalidate();
      this.#mayNeedMore = true;
    }
  }
}
