import { Fresh } from "../../kube/fresh.ts";
import { hasCode } from "../../model/errors.ts";
import { isClaimed } from "../../model/mirror/marks.ts";
import { groupKind, keyOf, refOf, type Kind, type KubeObject } from "../../model/object.ts";
import type { Informers, Subscription } from "../../runtime/informer.ts";
import { KeyIndex } from "../../runtime/key-index.ts";
import { Queue } from "../../runtime/queue.ts";
import { Companion } from "./companion.ts";
import { isWanted, type Context } from "./context.ts";
import { noteOf, type Note } from "./ledger.ts";
import { Lookout } from "./lookout.ts";
import type { Need } from "./plan.ts";
import { claimSelector, needsIfKnown, prune, termFor, termsListedBy, type Lingering } from "./prune.ts";

/** Starts a ledger key that is no source's, as no name has a `%`. */
export const SWEEP = "%";

const isEmpty = (keys: Iterable<string>) => keys[Symbol.iterator]().next().done === true;

/** Knows which source needs which companion, wakes the sources that an event concerns, and sweeps up the unneeded. */
export class Companions {
  readonly sweeps: Queue;
  readonly #context: Context;
  readonly #lookout: Lookout;
  readonly #local = new Map<string, Subscription>();
  readonly #companions = new Map<string, Companion>();
  readonly #prunes = new Map<string, Fresh<Map<string, Lingering>>>();
  /** Terms by source key, and source keys by term. */
  readonly #terms = new Map<string, string[]>();
  readonly #named = new KeyIndex();
  readonly #listed = new KeyIndex();
  readonly #awaited = new KeyIndex();
  readonly #claimed = new Map<string, KubeObject>();

  constructor(context: Context, hub: Informers, member: Informers, wake: (key: string) => void, onState: () => void) {
    this.#context = context;
    const concern = (term: string) => {
      for (const index of [this.#named, this.#awaited]) for (const key of index.get(term)) wake(key);
    };
    this.#lookout = new Lookout(hub, concern);
    this.sweeps = new Queue({
      name: `mirror/${context.me.name}/companions`,
      concurrency: 16,
      work: (term) => this.#sweep(term).finally(onState),
      onError() {},
    });
    const onChange = (before: KubeObject | undefined, after: KubeObject | undefined, initial: boolean) => {
      const term = termFor((after ?? before)!);
      if (after && isClaimed(after, context.me)) this.#claimed.set(term, after);
      else this.#claimed.delete(term);
      if (!initial) concern(term);
      this.sweeps.add(term);
    };
    const kinds: Kind[] = [...context.plan.companionKinds, ...(context.record.value.companionKinds ?? [])];
    for (const kind of kinds) {
      if (this.#local.has(groupKind(kind))) continue;
      const reads = [["metadata", "annotations"]];
      this.#local.set(
        groupKind(kind),
        member.subscribe(kind, { selector: claimSelector(context) }, { reads, onChange, onState }),
      );
    }
  }

  /** Those that have to work. A kind that the mirror no longer lists is free to be uninstalled. */
  get subscriptions(): Subscription[] {
    const listed = new Set(this.#context.plan.companionKinds.map(groupKind));
    return [...this.#local].flatMap(([kind, one]) =>
      listed.has(kind) || !hasCode(one.error, "KindNotServed") ? one : [],
    );
  }

  get count(): number {
    return this.#claimed.size;
  }

  sourceChanged(key: string, source: KubeObject | undefined): void {
    const before = this.#terms.get(key) ?? [];
    const after =
      source && isWanted(this.#context, source) ? needsIfKnown(this.#context, source).map(({ term }) => term) : [];
    if (after.length > 0) this.#terms.set(key, after);
    else this.#terms.delete(key);
    this.#named.move(key, before, after);
    for (const term of before) this.#forgetIfUnnamed(term);
  }

  copyChanged(key: string, before: KubeObject | undefined, after: KubeObject | undefined): void {
    const terms = termsListedBy(before);
    this.#listed.move(key, terms, termsListedBy(after));
    for (const term of terms) if (isEmpty(this.#listed.get(term))) this.sweeps.add(term);
  }

  async ensure(need: Need): Promise<Note | undefined> {
    const cached = () => this.#local.get(groupKind(need))?.objects.get(keyOf(need));
    const companion = this.#companions.get(need.term) ?? new Companion(this.#context, need, this.#lookout, cached);
    this.#companions.set(need.term, companion);
    try {
      return await companion.ensure();
    } finally {
      this.#forgetIfUnnamed(need.term);
    }
  }

  /** Wakes this key on an event for these terms, in place of those before. */
  await(key: string, before: string[], after: string[]): void {
    this.#awaited.move(key, before, after);
  }

  /** One that starts after this call. All who ask for a namespace meanwhile share it. */
  prune(namespace: string | undefined): Promise<Map<string, Lingering>> {
    const isNamed = (term: string) => !isEmpty(this.#named.get(term));
    const prunes = this.#prunes.get(namespace ?? "") ?? new Fresh(() => prune(this.#context, namespace, isNamed));
    this.#prunes.set(namespace ?? "", prunes);
    return prunes.next();
  }

  close(): void {
    this.#lookout.close();
    for (const subscription of this.#local.values()) subscription.close();
  }

  #forgetIfUnnamed(term: string): void {
    if (!isEmpty(this.#named.get(term))) return;
    this.#companions.delete(term);
    this.#lookout.drop(term);
    this.sweeps.add(term);
  }

  async #sweep(term: string): Promise<number | undefined> {
    const { ledger, signal } = this.#context;
    const object = this.#claimed.get(term);
    const needed = [this.#named, this.#listed].some((index) => !isEmpty(index.get(term)));
    if (!object || needed) return ledger.clear(SWEEP + term);
    const notes = await this.sweeps.park(this.prune(object.metadata.namespace)).then(
      (lingering): Note[] => {
        const message = lingering.get(term)?.failure;
        return message ? [{ reason: "CompanionNotRemoved", message, retry: true }] : [];
      },
      (error: unknown) => [noteOf(error)],
    );
    return signal.aborted ? undefined : ledger.set(SWEEP + term, { ref: refOf(object), local: object }, notes);
  }
}
