import { named } from "../../kube/url.ts";
import { hasCode } from "../../model/errors.ts";
import { groupBy } from "../../model/graph.ts";
import { keyOf, type KubeObject } from "../../model/object.ts";
import type { Informers, Subscription } from "../../runtime/informer.ts";
import type { Need } from "./plan.ts";

/** Each watch is a connection. Past these numbers one wider watch takes their place, if the hub allows it. */
const NAMES_PER_NAMESPACE = 8;
const WATCHES_PER_KIND = 64;
const SETTLE_MS = 20;

/** What one watch covers: a name, a namespace, or a whole kind. */
export interface Reach {
  id: string;
  namespace?: string;
  name?: string;
  needs: Need[];
}

function grouped<T>(items: Iterable<T>, keyFor: (item: T) => string): T[][] {
  return [...groupBy(items, keyFor).values()];
}

/** The narrowest watches that cover these companions at a bearable cost. */
export function reachesFor(all: Iterable<Need>, refused: ReadonlySet<string>): Reach[] {
  const reach = (needs: Need[], namespace?: string, name?: string): Reach => {
    const { apiVersion, kind } = needs[0]!;
    return { id: JSON.stringify([apiVersion, kind, namespace, name]), namespace, name, needs };
  };
  const widened = (narrow: Reach[], limit: number, wide: Reach) =>
    narrow.length > limit && !refused.has(wide.id) ? [wide] : narrow;
  return grouped(all, ({ apiVersion, kind }) => `${apiVersion}/${kind}`).flatMap((ofKind) => {
    const narrow = grouped(ofKind, ({ namespace }) => namespace ?? "").flatMap((needs) => {
      const byName = needs.map((need) => reach([need], need.namespace, need.name));
      return widened(byName, NAMES_PER_NAMESPACE, reach(needs, needs[0]!.namespace));
    });
    return widened(narrow, WATCHES_PER_KIND, reach(ofKind));
  });
}

/** Watches the metadata of companions on the hub. Their content is fetched by name, and only when it has changed. */
export class Lookout {
  readonly #informers: Informers;
  readonly #onChange: (term: string) => void;
  readonly #needs = new Map<string, Need>();
  readonly #refused = new Set<string>();
  readonly #watches = new Map<string, { subscription: Subscription; terms: Map<string, string> }>();
  #covering = new Map<string, Subscription>();
  #timer: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(informers: Informers, onChange: (term: string) => void) {
    this.#informers = informers;
    this.#onChange = onChange;
  }

  add(need: Need): void {
    if (this.#needs.has(need.term)) return;
    this.#needs.set(need.term, need);
    this.#adjustSoon();
  }

  drop(term: string): void {
    if (this.#needs.delete(term)) this.#adjustSoon();
  }

  /** Undefined until a watch knows. */
  see(need: Need): { object?: KubeObject; error?: Error } | undefined {
    const subscription = this.#covering.get(need.term);
    if (subscription?.error) return { error: subscription.error };
    return subscription?.synced ? { object: subscription.objects.get(keyOf(need)) } : undefined;
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#timer);
    for (const { subscription } of this.#watches.values()) subscription.close();
  }

  #adjustSoon(): void {
    if (!this.#closed) this.#timer ??= setTimeout(() => this.#adjust(), SETTLE_MS);
  }

  #adjust(): void {
    this.#timer = undefined;
    const unused = new Set(this.#watches.keys());
    const before = this.#covering;
    this.#covering = new Map();
    for (const reach of reachesFor(this.#needs.values(), this.#refused)) {
      const watch = this.#watches.get(reach.id) ?? this.#open(reach);
      unused.delete(reach.id);
      watch.terms = new Map(reach.needs.map((need) => [keyOf(need), need.term]));
      for (const { term } of reach.needs) {
        this.#covering.set(term, watch.subscription);
        // It may have changed between our read and now, while this watch was not listening for it.
        if (watch.subscription.synced && before.get(term) !== watch.subscription) this.#onChange(term);
      }
    }
    for (const id of unused) {
      this.#watches.get(id)?.subscription.close();
      this.#watches.delete(id);
    }
  }

  #open({ id, namespace, name, needs }: Reach) {
    const collection = { namespace, fieldSelector: name === undefined ? undefined : named(name) };
    const subscription: Subscription = this.#informers.subscribe(needs[0]!, collection, {
      reads: [],
      onChange: (before, after, initial) => {
        const term = watch.terms.get(keyOf((after ?? before)!.metadata));
        if (term && !initial) this.#onChange(term);
      },
      onState: () => {
        if (name !== undefined || !hasCode(subscription.error, "Forbidden")) {
          return watch.terms.forEach((term) => this.#onChange(term));
        }
        this.#refused.add(id);
        this.#adjustSoon();
      },
    });
    const watch = { subscription, terms: new Map<string, string>() };
    this.#watches.set(id, watch);
    return watch;
  }
}
