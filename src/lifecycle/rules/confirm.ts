// The consistent reads behind a verdict. The cache may say "hold". Only these may say "release" or "delete".
import { isDeepStrictEqual } from "node:util";
import type { Client } from "../../kube/client.ts";
import { NAMESPACE, namespaceRef } from "../../model/kinds.ts";
import { groupKind, isTerminating, keyOf, type KubeObject, type Ref } from "../../model/object.ts";
import { valuesAt } from "../../model/path.ts";
import { mayMatch, termOf } from "../../model/rules/clause.ts";
import { dependentsOf, entryQueries } from "../../model/rules/dependents.ts";
import { awaitedRefs } from "../../model/rules/judge.ts";
import type { DependentEntry, Rule, ScopedKind } from "../../model/rules/rule.ts";
import { entryTerms, Unknown, viewOfLists, type View } from "../../model/rules/view.ts";
import { listPlaces, type ListRequest, type Place } from "./list.ts";
import { entryReads, readsNamespaces, sharesDependents, targetReads, TERM_LIMIT } from "./reads.ts";

/** What the server said, after every target of one batch had asked. */
export interface Confirmation {
  view: View;
  /** The target as the server has it. It is read only where a Cascade has something to delete. */
  latest: (target: KubeObject) => KubeObject | Unknown | undefined;
  /** A read that failed, which the view answers with `Unknown`. */
  failure: unknown;
}

export interface ConfirmOptions {
  signal: AbortSignal;
  wasOrphaning: (target: KubeObject) => boolean;
  /** Other terminating targets. Whether they still need a shared dependent depends on their own earlier entries. */
  terminating?: Iterable<KubeObject>;
}

/** Reads all that the verdicts on these targets depend on. It does not throw. */
export async function confirm(
  client: Client,
  rule: Rule,
  batch: KubeObject[],
  { signal, wasOrphaning, terminating: allTerminating = [] }: ConfirmOptions,
): Promise<Confirmation> {
  let failure: unknown;
  const deleted = batch.filter(isTerminating);
  const local = staysInNamespace(rule);
  const namespaces = new Set(deleted.map(({ metadata }) => metadata.namespace));
  const ordered = deleted.length > 0 && sharesDependents(rule) && rule.entries.length + rule.awaited.length > 1;
  const neighbours = ordered
    ? [...allTerminating].filter(({ metadata }) => !local || namespaces.has(metadata.namespace))
    : [];
  const terminating = [...deleted, ...neighbours];

  async function read(kind: ScopedKind, request: ListRequest, isAsked?: (term: string) => boolean) {
    const found = await listPlaces(client, kind, request, signal).catch(
      (error: unknown) => new Unknown((failure = error)),
    );
    const [objects, blind] = found instanceof Unknown ? [[], found] : [found, undefined];
    return viewOfLists(rule, { of: () => objects, blind: () => blind, termLimit: TERM_LIMIT, isAsked });
  }

  function readEntry(entry: DependentEntry) {
    // A live target asks only whether its in-use mark can come off.
    const asking = entry.onDelete === "Refuse" && !rule.withdrawing ? [...batch, ...neighbours] : terminating;
    const places: Place[] = [];
    const terms = new Set<string>();
    const large: KubeObject[] = [];
    for (const target of asking) {
      const queries = entryQueries(entry, target, TERM_LIMIT);
      if (queries instanceof Unknown) {
        large.push(target);
        places.push(local ? { namespace: target.metadata.namespace } : {});
      } else {
        places.push(...queries);
        for (const query of queries) terms.add(termOf(query));
      }
    }
    const keep = (object: KubeObject) =>
      entryTerms(entry, object).some((term) => terms.has(term)) ||
      large.some((target) => entry.clauses.some((clause) => mayMatch(clause, target, object)));
    const request = { places, reads: entryReads(entry), selector: entry.selector, keep };
    return read(entry, request, (term) => large.length > 0 || terms.has(term));
  }

  async function readByName(kind: ScopedKind, refs: Ref[] | "all") {
    const keys = refs === "all" ? undefined : new Set(refs.map(keyOf));
    const has = (ref: Pick<Ref, "namespace" | "name">) => keys?.has(keyOf(ref)) ?? true;
    const view = await read(kind, {
      places: refs === "all" ? [{}] : refs,
      reads: [],
      keep: ({ metadata }) => has(metadata),
    });
    return { view, covers: (ref: Ref) => groupKind(ref) === groupKind(kind) && has(ref) };
  }

  function readAwaited(awaited: Rule["awaited"][number]) {
    const refs: Ref[] = [];
    for (const target of terminating) {
      const found = awaitedRefs(awaited, target);
      if (found instanceof Unknown) continue;
      if (found.length > TERM_LIMIT) return readByName(awaited, "all");
      refs.push(...found);
    }
    return readByName(awaited, refs);
  }

  const [entries, byName] = await Promise.all([
    Promise.all(rule.entries.map(readEntry)),
    Promise.all(rule.awaited.map(readAwaited)),
  ]);

  // Targets are read after dependents, so that a target which began to share a dependent in between is seen.
  const hasDependents = (entry: DependentEntry, view: View) =>
    deleted.some((target) => !dependentsOf(entry, target, view).next().done);
  const cascading = rule.entries.filter(
    (entry, at) => entry.onDelete === "Cascade" && hasDependents(entry, entries[at]!),
  );
  const shared = cascading.some((entry) => entry.shared);
  const placeOf = ({ metadata: { namespace, name } }: KubeObject) =>
    !shared ? { namespace, name } : local ? { namespace } : {};
  const places = cascading.length > 0 ? deleted.map(placeOf) : [];
  const targets = await read(rule.target, { places, reads: targetReads(rule) });

  if (rule.target.namespaced && readsNamespaces(rule)) {
    const refs = shared && !local ? "all" : batch.map(({ metadata }) => namespaceRef(metadata.namespace!));
    byName.push(await readByName({ ...NAMESPACE, namespaced: false }, refs));
  }

  const asked = new Map(terminating.map((target) => [target.metadata.uid, target]));
  return {
    view: {
      dependents: (entry, term, namespace) => entries[rule.entries.indexOf(entry)]!.dependents(entry, term, namespace),
      targets: (term) => targets.targets(term),
      find(ref) {
        const list = byName.find(({ covers }) => covers(ref));
        return list ? list.view.find(ref) : new Unknown(`${ref.kind} ${keyOf(ref)} was not read`);
      },
      hasReadFor: (target) =>
        asked.has(target.metadata.uid) && hasSameValues(rule, target, asked.get(target.metadata.uid)!),
      wasOrphaning,
    },
    latest: (target) => (places.length === 0 ? target : targets.find({ ...rule.target, ...target.metadata })),
    failure,
  };
}

/** Whether the rule's placeholders read the same in two versions of a target. */
export function hasSameValues({ targetPaths }: Rule, a: KubeObject, b: KubeObject): boolean {
  return targetPaths.every((path) => isDeepStrictEqual(valuesAt(a, path), valuesAt(b, path)));
}

/** Whether a target's dependents are all in the target's own namespace. */
function staysInNamespace({ spec, target, entries }: Rule): boolean {
  const matches = (spec.dependents ?? []).flatMap(({ match, matchAny }) => matchAny ?? [match]);
  const local = matches.every((match) => [undefined, "$(namespace)"].includes(match?.namespace));
  return target.namespaced === true && local && entries.every(({ namespaced }) => namespaced);
}
