// How a report names objects, and which it names first.
import { groupBy } from "../../model/graph.ts";
import { isAutoCreated, isBuiltIn } from "../../model/kinds.ts";
import { describe, groupKind, identify, keyOf, type Ref } from "../../model/object.ts";
import { describeVolume, type VolumeDetails } from "../../model/volumes.ts";
import { count, sample } from "../../model/words.ts";

type Volumes = readonly VolumeDetails[];

export function groups<T>(items: readonly T[], key: (item: T) => string | number): T[][] {
  return [...groupBy(items, key).values()];
}

const CUSTOM = "custom resource";
const OTHER = "other";
/** From what holds data, through what runs and what configures, to what Kubernetes makes from other objects. */
const IMPORTANCE = [
  "Namespace PersistentVolume PersistentVolumeClaim CustomResourceDefinition".split(" "),
  CUSTOM,
  "StatefulSet Deployment DaemonSet CronJob Job Service Ingress Secret ConfigMap".split(" "),
  OTHER,
  "Pod ReplicaSet ControllerRevision Endpoints EndpointSlice Lease Event".split(" "),
].flat();

/** Lower for an object that a reader would miss more. */
export function rankOf(ref: Ref): number {
  if (isAutoCreated(ref)) return IMPORTANCE.length;
  const kind = !isBuiltIn(ref) ? CUSTOM : IMPORTANCE.includes(ref.kind) ? ref.kind : OTHER;
  return IMPORTANCE.indexOf(kind);
}

/** One list for each kind. The kinds, and the objects of each kind, that matter most come first. */
export function byKind(refs: readonly Ref[]): Ref[][] {
  const ranked = [...new Set(refs)].map((ref) => ({ ref, rank: rankOf(ref) })).sort((a, b) => a.rank - b.rank);
  return groups(
    ranked.map(({ ref }) => ref),
    groupKind,
  );
}

const indexes = new WeakMap<Volumes, Map<string, VolumeDetails>>();

function findVolume(ref: Ref, volumes: Volumes = []): VolumeDetails | undefined {
  if (volumes.length === 0) return undefined;
  if (!indexes.has(volumes)) indexes.set(volumes, new Map(volumes.map((one) => [identify(one.object), one])));
  return indexes.get(volumes)!.get(identify(ref));
}

/** For a volume or a claim: `claim shop/data, 10Gi, class fast`. */
export function detailsOf(ref: Ref, volumes?: Volumes): string | undefined {
  const volume = findVolume(ref, volumes);
  return (volume && describeVolume(volume)) || undefined;
}

/** A name in a list of several. A volume's own name says little, so its claim stands for it. */
export function shortNameOf(ref: Ref, volumes?: Volumes): string {
  const claim = findVolume(ref, volumes)?.claim;
  return claim ? `for ${claim}` : keyOf(ref);
}

/** `name` and, for a volume or a claim, its details in brackets. */
export function describeFully(ref: Ref, volumes?: Volumes, name = describe(ref)): string {
  const details = detailsOf(ref, volumes);
  return details ? `${name} (${details})` : name;
}

const plural = (kind: string) =>
  kind
    .replace(/(?<![aeiou])y$/, "ie")
    .replace(/(ss|x|ch|sh)$/, "$1e")
    .replace(/s?$/, "s");

export const countOf = (refs: readonly Ref[]) => count(refs.length, refs[0]!.kind, plural(refs[0]!.kind));

/** `Queue shop/orders`, `14 Queues (shop/orders, shop/refunds and 12 more)`, or for many kinds only counts. */
export function objects(refs: readonly Ref[], volumes?: Volumes): string {
  const kinds = byKind(refs);
  if (kinds.length > 2) {
    const more = kinds.length > 4 ? ` and ${count(kinds.length - 4, "more kind")}` : "";
    return kinds.slice(0, 4).map(countOf).join(", ") + more;
  }
  const ofOneKind = (all: Ref[]) =>
    all.length === 1
      ? describeFully(all[0]!, volumes)
      : `${countOf(all)} (${sample(
          all.slice(0, 3).map((ref) => shortNameOf(ref, volumes)),
          2,
          all.length,
        )})`;
  return kinds.map(ofOneKind).join(" and ");
}

/** A line that names objects. `sentence` puts their names into its text. */
export function naming(refs: readonly Ref[], volumes?: Volumes, sentence = (names: string) => names) {
  return { text: sentence(objects(refs, volumes)), objects: refs };
}

/** Each object once, even if several Refs name it. */
export function distinct(refs: readonly Ref[]): Ref[] {
  return groups(refs, identify).map(([first]) => first!);
}
