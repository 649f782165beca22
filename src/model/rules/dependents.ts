import { isOrphaning } from "../marks.ts";
import { describe, groupKind, isTerminating, type KubeObject } from "../object.ts";
import { selects } from "../selector.ts";
import { matches, queriesOf, termOf, type Query } from "./clause.ts";
import { inScope } from "./coverage.ts";
import type { Entry, Rule } from "./rule.ts";
import { ANY_TERM, entryTerms, Unknown, type View } from "./view.ts";

export function entryQueries(entry: Entry, target: KubeObject): Query[] | Unknown {
  try {
    if (entry.clauses.length === 1) return queriesOf(entry.clauses[0]!, target);
    return entry.clauses.flatMap((clause) => queriesOf(clause, target));
  } catch (error) {
    return new Unknown(error);
  }
}

/** The entry's objects that point at the target, each once and never itself. It ends at the first `Unknown`. */
export function* dependentsOf(entry: Entry, target: KubeObject, view: View): Generator<KubeObject | Unknown> {
  const queries = entryQueries(entry, target);
  if (queries instanceof Unknown) return yield queries;
  const seen = new Set([target.metadata.uid]);
  for (const query of queries) {
    const candidates = view.dependents(entry, termOf(query), query.namespace);
    if (candidates instanceof Unknown) return yield candidates;
    for (const object of candidates) {
      if (seen.has(object.metadata.uid) || !selects(entry.selector, object.metadata.labels) || !matches(query, object))
        continue;
      seen.add(object.metadata.uid);
      yield object;
    }
  }
}

/** Whether another target of the rule still wants this dependent: one that is live, or that is orphaning its own. */
export function isWantedByAnother(
  rule: Rule,
  dependent: KubeObject,
  target: KubeObject,
  view: View,
): boolean | Unknown {
  let doubt: Unknown | undefined;
  for (const entry of rule.entries.filter((one) => groupKind(one) === groupKind(dependent))) {
    const terms = entryTerms(entry, dependent);
    for (const term of terms.length > 0 ? [...terms, ANY_TERM] : []) {
      const others = view.targets(term);
      if (others instanceof Unknown) return others;
      for (const other of others) {
        if ([target, dependent].some(({ metadata }) => metadata.uid === other.metadata.uid)) continue;
        if (isTerminating(other) && !isOrphaning(other) && !view.wasOrphaning?.(other)) continue;
        const queries = entryQueries(entry, other);
        if (!(queries instanceof Unknown) && !queries.some((query) => matches(query, dependent))) continue;
        const covered = inScope(rule.spec.target, other, view);
        if (covered instanceof Unknown) doubt = covered;
        else if (covered && queries instanceof Unknown)
          doubt = new Unknown(`${describe(other)} may share it: ${queries.reason}`);
        else if (covered) return true;
      }
    }
  }
  return doubt ?? false;
}
