import { crc32 } from "node:zlib";
import { hasCode } from "../../model/errors.ts";
import { NAMESPACE } from "../../model/kinds.ts";
import { groupKind, isTerminating, keyOf, type Kind, type KubeObject, type Ref } from "../../model/object.ts";
import { mayMatch } from "../../model/rules/clause.ts";
import type { RuleHistory } from "../../model/rules/in-force.ts";
import { awaitedRefs } from "../../model/rules/judge.ts";
import type { DependentEntry, Rule } from "../../model/rules/rule.ts";
import { ANY_TERM, entryTerms, targetTerms, Unknown, unserved, type View } from "../../model/rules/view.ts";
import type { Informers, Subscriber, Subscription } from "../../runtime/informer.ts";
import { KeyIndex } from "../../runtime/key-index.ts";
import { entryReads, readsNamespaces, sharesDependents, targetReads, TERM_LIMIT } from "./reads.ts";

export interface CacheOptions {
  onTarget(before: KubeObject | undefined, after: KubeObject | undefined, initial: boolean): void;
  /** An object of another kind changed. These are the keys of the targets whose verdict may depend on it. */
  onRelated(keys: Iterable<string>): void;
  /** A watch synced, failed or recovered. */
  onState(): void;
  wasOrphaning: (target: KubeObject) => boolean;
  history: () => RuleHistory | undefined;
}

const refTerm = (ref: Omit<Ref, "uid">) => `${groupKind(ref)}|${keyOf(ref)}`;
/** The indexes hold small integers in place of the terms' text. A collision only adds a candidate, which is then compared. */
const hashOf = (term: string) => crc32(term) >> 1;

/** All that one version of a rule watches, indexed both ways: from a target to its dependents, and back. */
export class RuleCache implements View {
  readonly rule: Rule;
  readonly targetObjects: Subscription;
  readonly wasOrphaning: CacheOptions["wasOrphaning"];
  readonly history: CacheOptions["history"];
  readonly #all: Subscription[] = [];
  readonly #targets = new KeyIndex<number>();
  readonly #entries = new Map<
    DependentEntry,
    { subscription: Subscription; index: KeyIndex<number>; countByNamespace: Map<string, number> }
  >();
  /** The kinds whose objects are found by name: those in `awaitDeletionOf`, and Namespace. */
  readonly #byName = new Map<string, Subscription>();

  constructor(informers: Informers, rule: Rule, options: CacheOptions) {
    this.rule = rule;
    this.wasOrphaning = options.wasOrphaning;
    this.history = options.history;
    // Whole kinds are watched, with no selector: an object that left the rule's scope must still be found.
    const watch = (kind: Kind, reads: Subscriber["reads"], onChange: Subscriber["onChange"]) => {
      const subscription = informers.subscribe(kind, {}, { reads, onChange, onState: () => options.onState() });
      this.#all.push(subscription);
      return subscription;
    };

    this.targetObjects = watch(rule.target, targetReads(rule), (before, after, initial) => {
      this.#targets.move(keyOf((after ?? before)!.metadata), this.#hashesOf(before), this.#hashesOf(after));
      options.onTarget(before, after, initial);
    });

    for (const entry of rule.entries) {
      const index = new KeyIndex<number>();
      const countByNamespace = new Map<string, number>();
      const subscription = watch(entry, entryReads(entry), (before, after, initial) => {
        const [old = [], now = []] = [before, after].map((object) => object && entryTerms(entry, object).map(hashOf));
        const { metadata } = (after ?? before)!;
        const { namespace = "" } = metadata;
        index.move(keyOf(metadata), old, now);
        const count = (countByNamespace.get(namespace) ?? 0) + Number(!before) - Number(!after);
        if (count > 0) countByNamespace.set(namespace, count);
        else countByNamespace.delete(namespace);
        // After the initial list every target is judged anyway.
        if (initial || old.length + now.length === 0) return;
        const indexed = [...old, ...now].flatMap((hash) => [...this.#targets.get(hash)]);
        options.onRelated([...indexed, ...this.#unindexedTargetsOf(entry, before, after)]);
      });
      this.#entries.set(entry, { subscription, index, countByNamespace });
    }

    for (const kind of [...rule.awaited, ...(readsNamespaces(rule) ? [NAMESPACE] : [])]) {
      const subscription = watch(kind, [], (before, after, initial) => {
        const object = (after ?? before)!;
        if (!initial) options.onRelated(this.#targets.get(hashOf(refTerm({ ...object, ...object.metadata }))));
      });
      this.#byName.set(groupKind(kind), subscription);
    }
  }

  /** Whether some watch has neither synced nor failed yet. */
  get pending(): boolean {
    return this.#all.some(({ synced, error }) => !synced && !error);
  }

  get synced(): boolean {
    return this.#all.every(({ synced }) => synced);
  }

  get error(): Error | undefined {
    return this.#all.find(({ error }) => error)?.error;
  }

  dependents(entry: DependentEntry, term: string): Iterable<KubeObject> | Unknown {
    const { subscription, index } = this.#entries.get(entry)!;
    return (
      unserved(this.rule, entry) ?? whyUnread(subscription, entry) ?? objectsOf(subscription, index.get(hashOf(term)))
    );
  }

  targets(term: string): Iterable<KubeObject> {
    return objectsOf(this.targetObjects, this.#targets.get(hashOf(term)));
  }

  find(ref: Ref): KubeObject | Unknown | undefined {
    const subscription = this.#byName.get(groupKind(ref))!;
    return whyUnread(subscription, ref) ?? subscription.objects.get(keyOf(ref));
  }

  /** No deadline passes while the first lists are on their way, or a restart would release targets without cleanup. */
  time(): number {
    return this.pending || this.rule.spec.dryRun ? 0 : Date.now();
  }

  /** About how many objects a consistent read for this target has to go through. */
  readSizeFor({ metadata }: KubeObject): number {
    let size = 0;
    for (const [{ clauses }, { subscription, countByNamespace }] of this.#entries) {
      if (clauses.some(({ namespace }) => !namespace)) size += subscription.objects.size;
      else size += countByNamespace.get(metadata.namespace ?? metadata.name) ?? 0;
    }
    return size;
  }

  close(): void {
    for (const subscription of this.#all) subscription.close();
  }

  /** The keys of the targets that are too large to index, and that may match either version of this dependent. */
  #unindexedTargetsOf({ clauses }: DependentEntry, ...versions: (KubeObject | undefined)[]): string[] {
    const related = (target: KubeObject) =>
      versions.some((dependent) => dependent && clauses.some((clause) => mayMatch(clause, target, dependent)));
    return [...this.targets(ANY_TERM)].filter(related).map(({ metadata }) => keyOf(metadata));
  }

  #hashesOf(target: KubeObject | undefined): number[] {
    if (!target) return [];
    const { rule } = this;
    const { namespace } = target.metadata;
    const terminating = isTerminating(target);
    const awaited = terminating ? rule.awaited.map((one) => awaitedRefs(one, target)) : [];
    return [
      ...(namespace && readsNamespaces(rule) ? [refTerm({ ...NAMESPACE, name: namespace })] : []),
      // Dependents matter to a live target only for its in-use mark, or because it keeps them from another's Cascade.
      ...(terminating || rule.refuses || sharesDependents(rule) ? targetTerms(rule, target, TERM_LIMIT) : []),
      ...awaited.flatMap((refs) => (refs instanceof Unknown ? [] : refs.map(refTerm))),
    ].map(hashOf);
  }
}

function whyUnread({ synced, error }: Subscription, { kind }: Kind): Unknown | undefined {
  // A kind that is no longer served looks empty here. The consistent read decides whether it really is.
  if (hasCode(error, "KindNotServed")) return undefined;
  // The last list is kept through a lost connection, or a restart of the server would mark every target in use.
  if (synced && !hasCode(error, "Forbidden", "ApiUnavailable")) return undefined;
  return new Unknown(error ?? `${kind} has not been listed yet`);
}

function* objectsOf({ objects }: Subscription, keys: Iterable<string>): Generator<KubeObject> {
  for (const key of keys) {
    const object = objects.get(key);
    if (object) yield object;
  }
}
