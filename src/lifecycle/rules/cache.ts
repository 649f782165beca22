import { hasCode } from "../../model/errors.ts";
import { NAMESPACE } from "../../model/kinds.ts";
import { groupKind, isTerminating, keyOf, type Kind, type KubeObject, type Ref } from "../../model/object.ts";
import { awaitedRefs } from "../../model/rules/judge.ts";
import type { Entry, Rule } from "../../model/rules/rule.ts";
import { entryTerms, targetTerms, Unknown, type View } from "../../model/rules/view.ts";
import { isEmptySelector } from "../../model/selector.ts";
import type { Informers, Subscriber, Subscription } from "../../runtime/informer.ts";
import { KeyIndex } from "../../runtime/key-index.ts";
import { entryReads, targetReads } from "./reads.ts";

export interface CacheListener {
  target(before: KubeObject | undefined, after: KubeObject | undefined, initial: boolean): void;
  /** Something changed that this target's verdict rests on. */
  concerns(key: string): void;
  /** A watch synced, failed or recovered. */
  state(): void;
  wasOrphaning(target: KubeObject): boolean;
}

const refTerm = (ref: Omit<Ref, "uid">) => `${groupKind(ref)}|${keyOf(ref)}`;

/** All that one version of a rule watches, indexed both ways: from a target to its dependents, and back. */
export class RuleCache implements View {
  readonly rule: Rule;
  readonly targetObjects: Subscription;
  readonly wasOrphaning: (target: KubeObject) => boolean;
  readonly #all: Subscription[] = [];
  readonly #targets = new KeyIndex();
  readonly #entries = new Map<Entry, { subscription: Subscription; index: KeyIndex; sizes: Map<string, number> }>();
  readonly #lookedUp = new Map<string, Subscription>();
  readonly #byNamespace: boolean;

  constructor(informers: Informers, rule: Rule, listener: CacheListener) {
    this.rule = rule;
    this.wasOrphaning = (target) => listener.wasOrphaning(target);
    this.#byNamespace = [rule.spec.target, ...rule.covered].some((scope) => !isEmptySelector(scope.namespaceSelector));
    const concern = (terms: string[]) => {
      for (const term of terms) for (const key of this.#targets.get(term)) listener.concerns(key);
    };
    // Whole kinds are watched, with no selector: an object that left the rule's scope must still be found.
    const watch = (kind: Kind, reads: Subscriber["reads"], onChange: Subscriber["onChange"]) => {
      const subscription = informers.subscribe(kind, {}, { reads, onChange, onState: () => listener.state() });
      this.#all.push(subscription);
      return subscription;
    };

    this.targetObjects = watch(rule.target, targetReads(rule), (before, after, initial) => {
      this.#targets.move(keyOf((after ?? before)!.metadata), this.#termsOf(before), this.#termsOf(after));
      listener.target(before, after, initial);
    });

    for (const entry of rule.entries) {
      const index = new KeyIndex();
      const sizes = new Map<string, number>();
      const subscription = watch(entry, entryReads(entry), (before, after, initial) => {
        const [old, now] = [before ? entryTerms(entry, before) : [], after ? entryTerms(entry, after) : []];
        const { metadata } = (after ?? before)!;
        index.move(keyOf(metadata), old, now);
        const size = (sizes.get(metadata.namespace ?? "") ?? 0) + Number(!before) - Number(!after);
        if (size > 0) sizes.set(metadata.namespace ?? "", size);
        else sizes.delete(metadata.namespace ?? "");
        // After the initial list every target is judged anyway.
        if (!initial) concern([...old, ...now]);
      });
      this.#entries.set(entry, { subscription, index, sizes });
    }

    for (const kind of [...rule.awaited, ...(this.#byNamespace ? [NAMESPACE] : [])]) {
      const subscription = watch(kind, [], (before, after, initial) => {
        const object = (after ?? before)!;
        if (!initial) concern([refTerm({ ...object, ...object.metadata })]);
      });
      this.#lookedUp.set(groupKind(kind), subscription);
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

  dependents(entry: Entry, term: string): Iterable<KubeObject> | Unknown {
    const { subscription, index } = this.#entries.get(entry)!;
    return blind(subscription, entry) ?? objectsOf(subscription, index.get(term));
  }

  targets(term: string): Iterable<KubeObject> {
    return objectsOf(this.targetObjects, this.#targets.get(term));
  }

  find(ref: Ref): KubeObject | Unknown | undefined {
    const subscription = this.#lookedUp.get(groupKind(ref))!;
    return blind(subscription, ref) ?? subscription.objects.get(keyOf(ref));
  }

  /** About how many objects a consistent read for this target has to go through. */
  crowdAround({ metadata }: KubeObject): number {
    let crowd = 0;
    for (const [{ clauses }, { subscription, sizes }] of this.#entries) {
      if (clauses.some(({ namespace }) => !namespace)) crowd += subscription.objects.size;
      else crowd += sizes.get(metadata.namespace ?? metadata.name) ?? 0;
    }
    return crowd;
  }

  close(): void {
    for (const subscription of this.#all) subscription.close();
  }

  #termsOf(target: KubeObject | undefined): string[] {
    if (!target) return [];
    const { rule } = this;
    const { namespace } = target.metadata;
    const terms = this.#byNamespace && namespace ? [refTerm({ ...NAMESPACE, name: namespace })] : [];
    const terminating = isTerminating(target);
    // What happens to dependents matters to a live target only for its mark, or for what it keeps from a Cascade.
    if (terminating || rule.refuses || rule.entries.some(({ onDelete, shared }) => onDelete === "Cascade" && shared)) {
      terms.push(...targetTerms(rule, target));
    }
    for (const awaited of terminating ? rule.awaited : []) {
      const refs = awaitedRefs(awaited, target);
      if (!(refs instanceof Unknown)) terms.push(...refs.map(refTerm));
    }
    return terms;
  }
}

function blind({ synced, error }: Subscription, { kind }: Kind): Unknown | undefined {
  // A kind that is not served looks empty here. Whether it truly is, the consistent read decides.
  if (hasCode(error, "KindNotServed")) return undefined;
  // Through a lost connection the last list stands, or a restart of the server would mark every target in use.
  if (synced && !hasCode(error, "Forbidden", "ApiUnavailable")) return undefined;
  return new Unknown(error ?? `${kind} has not been listed yet`);
}

function* objectsOf({ objects }: Subscription, keys: Iterable<string>): Generator<KubeObject> {
  for (const key of keys) {
    const object = objects.get(key);
    if (object) yield object;
  }
}
