import { keyOf, type Kind, type KubeObject } from "../../model/object.ts";
import type { Collection, Informers, Subscriber, Subscription } from "../../runtime/informer.ts";
import { KeyIndex } from "../../runtime/key-index.ts";

/** A cache of one kind in which objects are found by their owner's uid. */
export class OwnerIndex {
  readonly subscription: Subscription;
  readonly #index = new KeyIndex();
  readonly #waiting = new Set<() => void>();

  constructor(
    informers: Informers,
    kind: Kind,
    collection: Collection,
    subscriber: Subscriber & { ownersOf(object: KubeObject): string[] },
  ) {
    const owners = (object: KubeObject | undefined) => (object ? subscriber.ownersOf(object) : []);
    this.subscription = informers.subscribe(kind, collection, {
      reads: subscriber.reads,
      onChange: (before, after, initial) => {
        this.#index.move(keyOf((after ?? before)!.metadata), owners(before), owners(after));
        subscriber.onChange(before, after, initial);
      },
      onState: () => {
        for (const check of this.#waiting) check();
        subscriber.onState?.();
      },
    });
  }

  ownedBy(uid: string): KubeObject[] {
    return [...this.#index.get(uid)].flatMap((key) => this.subscription.objects.get(key) ?? []);
  }

  /** Resolves once the kind has been listed. Rejects with the reason why the kind cannot be listed. */
  async listed(signal?: AbortSignal): Promise<void> {
    if (this.subscription.synced) return;
    await new Promise<void>((resolve, reject) => {
      const check = () => {
        const { synced, error } = this.subscription;
        if (!synced && !error && !signal?.aborted) return;
        this.#waiting.delete(check);
        signal?.removeEventListener("abort", check);
        if (synced) resolve();
        else reject(error ?? signal?.reason);
      };
      this.#waiting.add(check);
      signal?.addEventListener("abort", check);
      check();
    });
  }
}
