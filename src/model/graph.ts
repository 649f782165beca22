import type { ControllerOutput } from "./controller-output.ts";
import type { ApiResource } from "./kinds.ts";
import { groupKind, keyOf, type Kind, type KubeObject, type Ref, type Stored } from "./object.ts";
import type { Snapshot } from "./snapshot.ts";

const NONE: readonly never[] = [];

/** An indexed snapshot. A look-up takes time in proportion to its result. Kinds are compared without their version. */
export class Graph {
  readonly snapshot: Snapshot;
  /** @internal Set only by a live `why`. */
  readonly output: ControllerOutput | undefined;
  readonly #byUid = new Map<string, KubeObject>();
  readonly #byKind = new Map<string, KubeObject[]>();
  readonly #byNamespace = new Map<string, KubeObject[]>();
  /** The next two indexes are built for a kind when that kind is first looked up, since most kinds never are. */
  readonly #byKey = new Map<string, Map<string, KubeObject>>();
  readonly #byKindAndNamespace = new Map<string, Map<string | undefined, KubeObject[]>>();
  readonly #byOwner = new Map<string, KubeObject[]>();
  readonly #resources = new Map<string, ApiResource[]>();

  constructor(snapshot: Snapshot, output?: ControllerOutput) {
    this.snapshot = snapshot;
    this.output = output;
    for (const resource of snapshot.resources) append(this.#resources, groupKind(resource), resource);
    for (const object of snapshot.objects) {
      const { uid, namespace, ownerReferences } = object.metadata;
      this.#byUid.set(uid, object);
      append(this.#byKind, groupKind(object), object);
      if (namespace) append(this.#byNamespace, namespace, object);
      if (ownerReferences) {
        for (const owner of new Set(ownerReferences.map((ref) => ref.uid))) append(this.#byOwner, owner, object);
      }
    }
  }

  byUid(uid: string): KubeObject | undefined {
    return this.#byUid.get(uid);
  }

  /** The object of that name, whatever its uid. */
  find<T>(ref: Kind<T> & Pick<Ref, "namespace" | "name">): Stored<T> | undefined {
    const kind = groupKind(ref);
    let byKey = this.#byKey.get(kind);
    if (!byKey) this.#byKey.set(kind, (byKey = new Map(this.ofKind(ref).map((one) => [keyOf(one.metadata), one]))));
    return byKey.get(keyOf(ref)) as Stored<T> | undefined;
  }

  ofKind<T>(kind: Kind<T>, namespace?: string): readonly Stored<T>[] {
    const key = groupKind(kind);
    const all = (this.#byKind.get(key) ?? NONE) as Stored<T>[];
    if (!namespace) return all;
    let byNamespace = this.#byKindAndNamespace.get(key);
    if (!byNamespace) this.#byKindAndNamespace.set(key, (byNamespace = groupBy(all, (one) => one.metadata.namespace)));
    return (byNamespace.get(namespace) ?? NONE) as Stored<T>[];
  }

  contents(namespace: string): readonly KubeObject[] {
    return this.#byNamespace.get(namespace) ?? NONE;
  }

  /** The objects with an ownerReference to this uid, whether or not the collector can resolve it. */
  dependents(uid: string): readonly KubeObject[] {
    return this.#byOwner.get(uid) ?? NONE;
  }

  /** The kind in its preferred version, if it is served in any. */
  resource(kind: Kind): ApiResource | undefined {
    const versions = this.#resources.get(groupKind(kind));
    return versions?.find((resource) => resource.preferred) ?? versions?.[0];
  }

  /** Whether this very version of the kind is served. */
  serves(kind: Kind): boolean {
    return this.#resources.get(groupKind(kind))?.some(({ apiVersion }) => apiVersion === kind.apiVersion) ?? false;
  }

  /** Whether the snapshot has every object of this kind, in one namespace or everywhere. Only then is absence proof. */
  isComplete(kind: Kind, namespace?: string): boolean {
    const listed = this.snapshot.listed[groupKind(kind)];
    return listed === "all" || (namespace !== undefined && Array.isArray(listed) && listed.includes(namespace));
  }
}

export function append<K, V>(groups: Map<K, V[]>, key: K, value: V): void {
  const group = groups.get(key);
  if (group) group.push(value);
  else groups.set(key, [value]);
}

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<K, V>(values: Iterable<V>, key: (value: V) => K): Map<K, V[]> {
  const groups = new Map<K, V[]>();
  for (const value of values) append(groups, key(value), value);
  return groups;
}
