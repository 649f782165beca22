import { keepMark } from "../marks.ts";
import type { KubeObject } from "../object.ts";
import { matches, queriesOf, termOf, type Query } from "./clause.ts";
import type { DependentEntry } from "./rule.ts";
import { attempt, counts, Unknown, type View } from "./view.ts";

export function entryQueries(entry: DependentEntry, target: KubeObject, limit?: number): Query[] | Unknown {
  return attempt(() => entry.clauses.flatMap((clause) => queriesOf(clause, target, limit)));
}

/** The entry's objects that point at the target, each once and never the target itself. It ends at the first `Unknown`. */
export function* dependentsOf(entry: DependentEntry, target: KubeObject, view: View): Generator<KubeObject | Unknown> {
  for (const found of matching(entry, target, view)) {
    if (found instanceof Unknown || found.metadata.uid !== target.metadata.uid) yield found;
  }
}

function* matching(entry: DependentEntry, target: KubeObject, view: View): Generator<KubeObject | Unknown> {
  const queries = entryQueries(entry, target);
  if (queries instanceof Unknown) return yield queries;
  const seen = new Set<string>();
  for (const query of queries) {
    const candidates = view.dependents(entry, termOf(query), query.namespace);
    if (candidates instanceof Unknown) return yield candidates;
    for (const object of candidates) {
      if (seen.has(object.metadata.uid) || !counts(entry, object) || !matches(query, object)) continue;
      seen.add(object.metadata.uid);
      yield object;
    }
  }
}

/** What the Cascade entries among these match and is not marked to be kept, including what other targets share. */
export function cascadeMatches(entries: DependentEntry[], target: KubeObject, view: View): KubeObject[] {
  const found = entries.flatMap((entry) =>
    entry.onDelete === "Cascade" ? [...dependentsOf(entry, target, view)] : [],
  );
  return [...new Set(found)].filter((one): one is KubeObject => !(one instanceof Unknown) && !keepMark(one));
}

/** `dependentsOf` as a list. In a graph, targets with the same queries get the very same array: do not change it. */
export function dependentList(
  entry: DependentEntry,
  target: KubeObject,
  view: View,
): readonly (KubeObject | Unknown)[] {
  return shareAmongTargets("list", entry, target, view, () => [...dependentsOf(entry, target, view)]);
}

/**
 * Computes once for all targets that have the same queries, as under an entry with no `match`. A target that is among
 * those dependents, or owns one of them, gets a result of its own. `purpose` tells different computations apart.
 */
export function shareAmongTargets<T>(
  purpose: string,
  entry: DependentEntry,
  target: KubeObject,
  view: View,
  compute: () => T,
): T {
  const { sharedResults } = view;
  const queries = sharedResults && entry.commonQueries && entryQueries(entry, target);
  if (!queries || queries instanceof Unknown) return compute();
  const key = JSON.stringify([purpose, queries.map((query) => ({ ...query, clause: query.clause.id }))]);
  const known = sharedResults.get(key);
  if (known) return known.except.has(target.metadata.uid) ? compute() : (known.result as T);

  const except = new Set<string>();
  for (const found of matching(entry, target, view)) {
    if (found instanceof Unknown) break;
    for (const { uid } of [found.metadata, ...(found.metadata.ownerReferences ?? [])]) except.add(uid);
  }
  const result = compute();
  if (!except.has(target.metadata.uid)) sharedResults.set(key, { result, except });
  return result;
}
