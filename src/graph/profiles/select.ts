import { append, type Graph } from "../../model/graph.ts";
import { isNamespace, type ApiResource } from "../../model/kinds.ts";
import { perGraph, perKey } from "../../model/memo.ts";
import { groupKind, groupOf, type Kind, type KubeObject, type Ref } from "../../model/object.ts";
import { fitsWildcard, groupPattern, type Related } from "../../model/profile/index.ts";
import { matches, queriesOf, type Clause, type Query } from "../../model/rules/clause.ts";
import { selects } from "../../model/selector.ts";
import { render } from "../../model/template.ts";

/** The answer to one `match`, with one set of values for its placeholders. */
export interface Selection {
  objects: KubeObject[];
  /** Where they were looked for. */
  places: { resource: ApiResource; namespace: string | undefined }[];
  /** Whether all those places were read, so that there are no more such objects. */
  complete: boolean;
  /** The object that the match names, where it names one. */
  named: Ref | undefined;
}

/** The objects that `related` names for this subject. Throws a `LastritesError` if a placeholder is a list or a map. */
export function select(graph: Graph, related: Related, subject: KubeObject): Selection[] {
  return related.bindKind(subject).flatMap((binding) => {
    // A value from an object is literal, so a `*` in it must not widen anything.
    if ([...binding.values()].some((value) => value.includes("*"))) return [];
    const apiVersion = related.apiVersion && render(related.apiVersion, binding);
    const kinds = related.kinds.flatMap((kind) => render(kind, binding) ?? []);
    if (kinds.length === 0 || (related.apiVersion && !apiVersion)) return [];
    const resources = kinds.flatMap((kind) => servedKinds(graph, apiVersion, kind, subject));
    const asked = { apiVersion: apiVersion ?? subject.apiVersion, kind: kinds[0]! };
    return related.clauses.flatMap(({ clause, everywhere }) =>
      queriesOf(clause, subject).map((query) => {
        const home = query.namespace ?? (isNamespace(subject) ? subject.metadata.name : subject.metadata.namespace);
        const places = resources.map((resource) => ({
          resource,
          namespace: resource.namespaced && !everywhere ? home : undefined,
        }));
        const objects = places
          .flatMap(({ resource, namespace }) => matching(graph, resource, { ...query, namespace }))
          .filter((object) => selects(related.spec.selector, object.metadata.labels) && related.filter.holds(object));
        const { apiVersion, kind, namespaced } = resources[0] ?? { ...asked, namespaced: true };
        const namespace = namespaced ? home : undefined;
        const named = query.name ? { apiVersion, kind, ...(namespace && { namespace }), name: query.name } : undefined;
        const complete =
          places.length > 0
            ? places.every(({ resource, namespace }) => graph.isComplete(resource, namespace))
            : isSurelyNotServed(graph, asked);
        return { objects, places, complete, named };
      }),
    );
  });
}

function isSurelyNotServed({ snapshot }: Graph, { apiVersion }: Kind): boolean {
  const down = snapshot.unavailable.some((other) => fitsWildcard(groupPattern(apiVersion), groupOf(other)));
  return snapshot.origin === "cluster" && !down;
}

const servedCache = perKey<ApiResource[]>();

/** With no `apiVersion`: the kinds of that name in the subject's own group, or else in its nearest parent group. */
function servedKinds(graph: Graph, apiVersion: string | undefined, kind: string, subject: Kind): ApiResource[] {
  const own = groupOf(subject.apiVersion);
  return servedCache(graph, `${apiVersion ?? `.${own}`} ${kind}`, () => {
    const fitting = graph.snapshot.resources.filter(
      (one) => fitsWildcard(kind, one.kind) && graph.resource(one) === one,
    );
    if (apiVersion) return fitting.filter((one) => fitsWildcard(groupPattern(apiVersion), groupOf(one.apiVersion)));
    const groups = fitting.map((one) => groupOf(one.apiVersion)).filter((group) => `.${own}`.endsWith(`.${group}`));
    const [nearest] = groups.toSorted((a, b) => b.length - a.length);
    return fitting.filter((one) => groupOf(one.apiVersion) === nearest);
  });
}

const indexes = perGraph(() => new Map<Clause, Map<string, Map<string, KubeObject[]>>>());

/** Each kind is indexed once by the clause's most telling comparison, so that many targets cost one pass over it. */
function matching(graph: Graph, kind: Kind, query: Query): KubeObject[] {
  const { clause, namespace, name } = query;
  if (name !== undefined && (namespace !== undefined || !graph.resource(kind)?.namespaced)) {
    const object = graph.find({ ...kind, namespace, name });
    return object && matches(query, object) ? [object] : [];
  }
  const ofClause = indexes(graph).get(clause) ?? new Map<string, Map<string, KubeObject[]>>();
  indexes(graph).set(clause, ofClause);
  const key = `${groupKind(kind)} ${namespace ?? ""}`;
  let index = ofClause.get(key);
  if (!index) {
    ofClause.set(key, (index = new Map()));
    for (const object of graph.ofKind(kind, namespace)) {
      for (const term of new Set(clause.indexKey.ofDependent(object))) append(index, term, object);
    }
  }
  return index.get(clause.indexKey.ofQuery(query))?.filter((object) => matches(query, object)) ?? [];
}
