// What a rule can see of a cluster. Targets and dependents are indexed under the same terms, such as a label's value,
// so that each side finds the other without a scan.
import { messageOf } from "../errors.ts";
import { append } from "../graph.ts";
import { groupKind, keyOf, type Kind, type KubeObject, type Ref } from "../object.ts";
import { selects } from "../selector.ts";
import { queriesOf, termOf, termsOfDependent } from "./clause.ts";
import type { RuleHistory } from "./in-force.ts";
import type { DependentEntry, Rule, ScopedKind } from "./rule.ts";

/** Forbidden, unavailable, timed out or not yet read. Unknown means hold. */
export class Unknown {
  readonly reason: string;

  constructor(reason: unknown) {
    this.reason = messageOf(reason);
  }
}

/** The result, or `Unknown` with the error that was thrown. */
export function attempt<T>(compute: () => T): T | Unknown {
  try {
    return compute();
  } catch (error) {
    return new Unknown(error);
  }
}

/** True if the test is true for any item. Otherwise an `Unknown` answer if there was one, and else false. */
export function anyOf<T>(items: Iterable<T>, test: (item: T) => boolean | Unknown): boolean | Unknown {
  let doubt: Unknown | undefined;
  for (const item of items) {
    const answer = test(item);
    if (answer === true) return true;
    if (answer) doubt ??= answer;
  }
  return doubt ?? false;
}

/** A cache, a consistent read, a snapshot or a simulation. Look-ups may give too many objects, never too few. */
export interface View {
  /** The entry's objects that have this term. */
  dependents(entry: DependentEntry, term: string, namespace: string | undefined): Iterable<KubeObject> | Unknown;
  /** The objects of the target's kind that have this term. */
  targets(term: string): Iterable<KubeObject> | Unknown;
  find(ref: Ref): KubeObject | undefined | Unknown;
  /** Whether the target once had the `orphan` finalizer, which the collector takes off within a moment. */
  wasOrphaning?(target: KubeObject): boolean;
  /** False for a target whose dependents were not read. Default: true. */
  hasReadFor?(target: KubeObject): boolean;
  /** Undefined for a rule that lives in code or in a file. Such a rule counts as having always been in force. */
  history?(): RuleHistory | undefined;
  /** The present time, for deadlines. Without it no deadline passes. */
  time?(): number;
  /** Only for a view that never changes: results that serve every target with the same queries. */
  sharedResults?: Map<string, { result: unknown; except: Set<string> }>;
}

/** Whether the object passes the entry's `selector`, `when` and `unless`. */
export function counts(entry: DependentEntry, object: KubeObject): boolean {
  return selects(entry.selector, object.metadata.labels) && entry.condition.holds(object);
}

export function entryTerms(entry: DependentEntry, object: KubeObject): string[] {
  if (!counts(entry, object)) return [];
  return [...new Set(entry.clauses.flatMap((clause) => termsOfDependent(clause, object)))];
}

/** The term of a target whose placeholders cannot be read, or have too many values to index. It may match any dependent. */
export const ANY_TERM = "?";

/** `limit` is the most combinations of values that are indexed for one clause. */
export function targetTerms(rule: Rule, target: KubeObject, limit?: number): string[] {
  const clauses = rule.entries.flatMap((entry) => entry.clauses);
  const terms = attempt(() => clauses.flatMap((clause) => queriesOf(clause, target, limit).map(termOf)));
  return terms instanceof Unknown ? [ANY_TERM] : [...new Set(terms)];
}

interface Lists {
  /** Read at most once for each use of the kind in the rule. */
  of(kind: Kind): Iterable<KubeObject>;
  /** Why the list of this kind may lack something, in this namespace or anywhere. */
  blind(kind: Kind, namespace: string | undefined): Unknown | undefined;
  /** As for `targetTerms`. */
  termLimit?: number;
  /** Whether this term of a dependent will be looked up. Default: all are indexed. */
  isAsked?(term: string): boolean;
}

/** A view of plain lists, each indexed when it is first needed. */
export function viewOfLists(rule: Rule, lists: Lists): View {
  const indexes = new Map<unknown, Map<string, KubeObject[]>>();

  function lookUp(id: unknown, kind: Kind, termsOf: (object: KubeObject) => string[], term: string): KubeObject[] {
    let index = indexes.get(id);
    if (!index) {
      indexes.set(id, (index = new Map()));
      for (const object of lists.of(kind)) for (const one of termsOf(object)) append(index, one, object);
    }
    return index.get(term) ?? [];
  }

  return {
    dependents: (entry, term, namespace) =>
      unserved(rule, entry) ??
      lists.blind(entry, namespace) ??
      lookUp(
        entry.clauses,
        entry,
        (object) => entryTerms(entry, object).filter((one) => lists.isAsked?.(one) ?? true),
        term,
      ),
    targets: (term) =>
      lists.blind(rule.target, undefined) ??
      lookUp(rule, rule.target, (object) => targetTerms(rule, object, lists.termLimit), term),
    find: (ref) =>
      lookUp(groupKind(ref), ref, ({ metadata }) => [keyOf(metadata)], keyOf(ref))[0] ??
      lists.blind(ref, ref.namespace),
  };
}

/** `Unknown` for a kind that the cluster does not serve, unless the rule has seen it served. It may be misspelt. */
export function unserved(rule: Rule, kind: ScopedKind): Unknown | undefined {
  if (kind.namespaced !== undefined || rule.servedKinds.includes(groupKind(kind))) return undefined;
  return new Unknown(`the cluster serves no kind ${kind.kind} in ${kind.apiVersion}`);
}
