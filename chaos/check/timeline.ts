import type { Change, Place, Version } from "../history.ts";

export const GROUP = "chaos.example.com";
export const DEFINITIONS = "customresourcedefinitions";
export const POLICY_RESOURCES = ["validatingadmissionpolicies", "validatingadmissionpolicybindings"];

export const pluralOf = ({ kind }: { kind: string }) => `${kind.toLowerCase()}s`;
export const describe = ({ resource, namespace, name }: Place) => [resource, namespace, name].filter(Boolean).join("/");

/** How many items at the start pass a test that, once failed, fails for all the rest. */
export function leading<T>(items: T[], passes: (item: T) => boolean): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (passes(items[middle]!)) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** One cluster, as it was at any revision. */
export class Timeline {
  /** By resource, then namespace, then name. */
  readonly #changes = new Map<string, Map<string, Map<string, Change[]>>>();
  readonly #orphaning = new Set<string>();
  readonly #terminatingSince = new Map<string, number>();

  constructor(changes: Change[] = []) {
    for (const change of changes) this.add(change);
  }

  add(change: Change): void {
    const namespaces = entry(this.#changes, change.resource, () => new Map<string, Map<string, Change[]>>());
    const names = entry(namespaces, change.namespace, () => new Map<string, Change[]>());
    entry(names, change.name, (): Change[] => []).push(change);
    if (change.gone || !change.terminating) return;
    entry(this.#terminatingSince, change.uid, () => change.revision);
    if (change.finalizers.includes("orphan")) this.#orphaning.add(change.uid);
  }

  /** Every change to objects of this name. */
  of({ resource, namespace, name }: Place): Change[] {
    return this.#changes.get(resource)?.get(namespace)?.get(name) ?? [];
  }

  at(place: Place, revision = Infinity): Version | undefined {
    return versionAt(this.of(place), revision);
  }

  /** The last version up to a revision, even if the object has gone since. */
  lastKnown(place: Place, revision: number): Version | undefined {
    const changes = this.of(place);
    return versionAt(changes, revision) ?? versionAt(changes, (lastUpTo(changes, revision)?.revision ?? 0) - 1);
  }

  /** The versions in force from one revision to another. Undefined stands for a time without the object. */
  between(place: Place, from: number, to: number): (Version | undefined)[] {
    const changes = this.of(place);
    const [start, end] = [from, to].map((limit) => leading(changes, ({ revision }) => revision <= limit));
    return [versionAt(changes, from), ...changes.slice(start, end).map((change) => (change.gone ? undefined : change))];
  }

  /** The objects in a namespace, or cluster-scoped ones. A create can race a CRD's deletion: such leftovers do not count. */
  list(resource: string, revision = Infinity, namespace?: string): Version[] {
    if (this.isUndefined(resource, revision)) return [];
    return this.places(resource, namespace).flatMap((place) => this.at(place, revision) ?? []);
  }

  places(resource: string, wanted?: string): Place[] {
    return [...(this.#changes.get(resource) ?? [])]
      .filter(([namespace]) => wanted === undefined || namespace === wanted || namespace === "")
      .flatMap(([namespace, names]) => [...names.keys()].map((name) => ({ resource, namespace, name })));
  }

  definition(resource: string, revision = Infinity): Version | undefined {
    return this.at(definitionOf(resource), revision);
  }

  /** Whether the kind's CRD has been deleted, and not made again. */
  isUndefined(resource: string, revision: number): boolean {
    return lastUpTo(this.of(definitionOf(resource)), revision)?.gone === true;
  }

  /** Whether no CRD has ever defined the kind, as with a misspelt one. */
  wasNeverDefined(resource: string): boolean {
    return this.of(definitionOf(resource)).length === 0;
  }

  /** Whether the object's delete had the policy Orphan. */
  wasDeletedOrphaning({ uid }: Version): boolean {
    return this.#orphaning.has(uid);
  }

  terminatingSince({ uid }: Version): number {
    return this.#terminatingSince.get(uid) ?? Infinity;
  }
}

export function definitionOf(resource: string): Place {
  return { resource: DEFINITIONS, namespace: "", name: `${resource}.${GROUP}` };
}

function lastUpTo(changes: Change[], limit: number): Change | undefined {
  return changes[leading(changes, ({ revision }) => revision <= limit) - 1];
}

function versionAt(changes: Change[], revision: number): Version | undefined {
  const change = lastUpTo(changes, revision);
  return change?.gone ? undefined : change;
}

export function entry<K, V>(map: Map<K, V>, key: K, make: () => V): V {
  if (!map.has(key)) map.set(key, make());
  return map.get(key)!;
}
