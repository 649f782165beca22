import { LastritesError } from "../../model/errors.ts";
import type { KubeObject } from "../../model/object.ts";
import type { Cluster } from "../../runtime/runtime.ts";
import { groupKindOf, isFarKind, servedKind, type ChildKind } from "./child-kinds.ts";
import { ChildKindWatch } from "./kind-watch.ts";

interface ChildCacheOptions {
  controller: string;
  /** The controller's namespace. Near children are watched only there, since it may have no rights elsewhere. */
  namespace: string | undefined;
  /** Called when a child of the owner with this uid has changed. */
  wake(uid: string): void;
}

/** The children of one controller. Each kind is watched from the moment when it is first needed. */
export class ChildCache {
  /** Cached objects whose DELETE has been accepted, though the watch does not show that yet. */
  readonly deleted = new WeakSet<KubeObject>();
  readonly #cluster: Cluster;
  readonly #options: ChildCacheOptions;
  readonly #watches = new Map<string, ChildKindWatch>();
  #closed = false;

  constructor(cluster: Cluster, options: ChildCacheOptions) {
    this.#cluster = cluster;
    this.#options = options;
  }

  /** The watch for this kind of child, once it has been listed. Undefined if the kind no longer exists. */
  async open(owner: KubeObject, childKind: ChildKind, signal?: AbortSignal): Promise<ChildKindWatch | undefined> {
    const key = this.#keyOf(owner, childKind);
    if (!this.#watches.has(key)) {
      const kind = await servedKind(this.#cluster.client, groupKindOf(childKind), signal);
      if (!kind) return undefined;
      if (this.#closed) throw new LastritesError("Stopped", "the manager is stopping");
      const options = {
        ...this.#options,
        namespace: this.#namespaceOf(owner, childKind),
        onUnserved: () => this.#watches.delete(key),
      };
      if (!this.#watches.has(key)) this.#watches.set(key, new ChildKindWatch(this.#cluster, kind, options));
    }
    const watch = this.#watches.get(key)!;
    await watch.index.listed(signal);
    return watch;
  }

  /** The watch for this kind of child, if it is open. */
  watchOf(owner: KubeObject, childKind: ChildKind): ChildKindWatch | undefined {
    return this.#watches.get(this.#keyOf(owner, childKind));
  }

  /** The cached objects of all kinds that carry this owner's labels, and that we have not deleted. */
  allOf({ metadata: { uid } }: KubeObject): KubeObject[] {
    return [...this.#watches.values()].flatMap((watch) => watch.cached(uid)).filter((it) => !this.deleted.has(it));
  }

  close(): void {
    this.#closed = true;
    for (const watch of this.#watches.values()) watch.close();
  }

  #namespaceOf(owner: KubeObject, childKind: ChildKind): string | undefined {
    return isFarKind(childKind) || !owner.metadata.namespace ? undefined : this.#options.namespace;
  }

  #keyOf(owner: KubeObject, childKind: ChildKind): string {
    return `${groupKindOf(childKind)}/${this.#namespaceOf(owner, childKind) ?? ""}`;
  }
}
