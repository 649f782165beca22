import { named } from "../../kube/url.ts";
import { hasCode } from "../../model/errors.ts";
import { groupBy } from "../../model/graph.ts";
import { groupKind, identify, type Ref } from "../../model/object.ts";
import type { Collection, Informers, Subscription } from "../../runtime/informer.ts";

/** Each watch holds a stream open. Past these numbers one wider watch replaces them, if the hub allows it. */
const NAMES_PER_NAMESPACE = 8;
const WATCHES_PER_KIND = 64;
const ADJUST_AFTER_MS = 20;

/** The companions that one watch covers: one by name, those of a namespace, or those of a whole kind. */
interface WatchScope extends Collection {
  key: string;
  refs: Ref[];
}

function scopeOf(refs: Ref[], collection: Collection): WatchScope {
  return { ...collection, refs, key: JSON.stringify([groupKind(refs[0]!), collection]) };
}

/** Watches the metadata of companions on the hub, as narrowly as the limits above allow. */
export class CompanionWatches {
  readonly #informers: Informers;
  readonly #onChange: (id: string) => void;
  readonly #refs = new Map<string, Ref>();
  readonly #forbiddenScopes = new Set<string>();
  #byScope = new Map<string, Subscription>();
  #byCompanion = new Map<string, Subscription>();
  #timer: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(informers: Informers, onChange: (id: string) => void) {
    this.#informers = informers;
    this.#onChange = onChange;
  }

  add(ref: Ref): void {
    if (!this.#refs.has(identify(ref))) this.#adjustSoon();
    this.#refs.set(identify(ref), ref);
  }

  remove(id: string): void {
    if (this.#refs.delete(id)) this.#adjustSoon();
  }

  /** Why this companion cannot be watched. */
  errorFor(id: string): Error | undefined {
    return this.#byCompanion.get(id)?.error;
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#timer);
    for (const watch of this.#byScope.values()) watch.close();
  }

  #adjustSoon(): void {
    if (!this.#closed) this.#timer ??= setTimeout(() => this.#adjust(), ADJUST_AFTER_MS);
  }

  #adjust(): void {
    this.#timer = undefined;
    const [open, covered] = [this.#byScope, this.#byCompanion];
    [this.#byScope, this.#byCompanion] = [new Map(), new Map()];
    for (const scope of this.#scopes()) {
      const watch = open.get(scope.key) ?? this.#open(scope);
      this.#byScope.set(scope.key, watch);
      for (const id of scope.refs.map(identify)) {
        this.#byCompanion.set(id, watch);
        // The companion may have changed after we read it, and before this watch was listening for it.
        if (watch.synced && covered.get(id) !== watch) this.#onChange(id);
      }
    }
    for (const [key, watch] of open) if (!this.#byScope.has(key)) watch.close();
  }

  #scopes(): WatchScope[] {
    const widen = (narrow: WatchScope[], limit: number, wide: WatchScope) =>
      narrow.length > limit && !this.#forbiddenScopes.has(wide.key) ? [wide] : narrow;
    return [...groupBy(this.#refs.values(), groupKind).values()].flatMap((ofKind) => {
      const narrow = [...groupBy(ofKind, (ref) => ref.namespace)].flatMap(([namespace, refs]) => {
        const byName = refs.map((ref) => scopeOf([ref], { namespace, fieldSelector: named(ref.name) }));
        return widen(byName, NAMES_PER_NAMESPACE, scopeOf(refs, { namespace }));
      });
      return widen(narrow, WATCHES_PER_KIND, scopeOf(ofKind, {}));
    });
  }

  #open(scope: WatchScope): Subscription {
    const watch: Subscription = this.#informers.subscribe(scope.refs[0]!, scope, {
      reads: [],
      onChange: (before, after, initial) => initial || this.#onChange(identify((after ?? before)!)),
      onState: () => {
        if (!scope.fieldSelector && hasCode(watch.error, "Forbidden")) {
          this.#forbiddenScopes.add(scope.key);
          return this.#adjustSoon();
        }
        for (const [id, covering] of this.#byCompanion) if (covering === watch) this.#onChange(id);
      },
    });
    return watch;
  }
}
