import { messageOf } from "../errors.ts";
import { append } from "../graph.ts";
import { NAMESPACE } from "../kinds.ts";
import { groupKind, keyOf, type Kind, type KubeObject, type Ref } from "../object.ts";
import { selects } from "../selector.ts";
import { queriesOf, termOf, termsOfDependent } from "./clause.ts";
import type { Entry, Rule } from "./rule.ts";

/** Forbidden, unavailable, timed out or not yet read. Unknown means hold. */
export class Unknown {
  readonly reason: string;

  constructor(reason: unknown) {
    this.reason = messageOf(reason);
  }
}

/** What a rule can see: a cache, a consistent read, a snapshot or a simulation. Look-ups may give too much, never too little. */
export interface View {
  /** The entry's objects that have this term. */
  dependents(entry: Entry, term: string, namespace: string | undefined): Iterable<KubeObject> | Unknown;
  /** The objects of the target's kind that have this term. */
  targets(term: string): Iterable<KubeObject> | Unknown;
  find(ref: Ref): KubeObject | undefined | Unknown;
  /** Whether the target once had the `orphan` finalizer, which the collector takes off within a moment. */
  wasOrphaning?(target: KubeObject): boolean;
}

export function entryTerms(entry: Entry, object: KubeObject): string[] {
  if (!selects(entry.selector, object.metadata.labels)) return [];
  return [...new Set(entry.clauses.flatMap((clause) => termsOfDependent(clause, object)))];
}

/** The term of a target whose placeholders cannot be read, and which may therefore want any dependent. */
export const ANY_TERM = "?";

export function targetTerms(rule: Rule, target: KubeObject): string[] {
  const terms = new Set<string>();
  try {
    for (const { clauses } of rule.entries) {
      for (const clause of clauses) for (const query of queriesOf(clause, target)) terms.add(termOf(query));
    }
    return [...terms];
  } catch {
    return [ANY_TERM];
  }
}

export function namespaceRef(name: string): Ref {
  return { ...NAMESPACE, name };
}

export interface Lists {
  /** Read at most once for each use of the kind in the rule. */
  of(kind: Kind): Iterable<KubeObject>;
  /** Why the list of this kind may lack something, in this namespace or anywhere. */
  blind(kind: Kind, namespace: string | undefined): Unknown | undefined;
  /** The object as it is now, or undefined once it is gone: for a simulation, in which the lists stand still. */
  now?(object: KubeObject): KubeObject | undefined;
  wasOrphaning?(target: KubeObject): boolean;
}

/** A view of plain lists, each indexed when it is first needed. */
export function viewOfLists(rule: Rule, lists: Lists): View {
  const indexes = new Map<unknown, Map<string, KubeObject[]>>();

  function* lookUp(id: unknown, kind: Kind, termsOf: (object: KubeObject) => string[], term: string) {
    let index = indexes.get(id);
    if (!index) {
      indexes.set(id, (index = new Map()));
      for (const object of lists.of(kind)) for (const one of termsOf(object)) append(index, one, object);
    }
    for (const object of index.get(term) ?? []) {
      const current = lists.now ? lists.now(object) : object;
      if (current) yield current;
    }
  }

  return {
    dependents: (entry, term, namespace) =>
      lists.blind(entry, namespace) ?? lookUp(entry, entry, (object) => entryTerms(entry, object), term),
    targets: (term) =>
      lists.blind(rule.target, undefined) ?? lookUp(rule, rule.target, (object) => targetTerms(rule, object), term),
    find(ref) {
      const [found] = lookUp(groupKind(ref), ref, ({ metadata }) => [keyOf(metadata)], keyOf(ref));
      return found ?? lists.blind(ref, ref.namespace);
    },
    wasOrphaning: (target) => lists.wasOrphaning?.(target) ?? false,
  };
}
