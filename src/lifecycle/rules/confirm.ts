import { isTypedKindGone } from "../../kube/absence.ts";
import type { Client, ListOptions } from "../../kube/client.ts";
import { hasStatus } from "../../kube/errors.ts";
import { named } from "../../kube/url.ts";
import { hasCode, LastritesError } from "../../model/errors.ts";
import { NAMESPACE } from "../../model/kinds.ts";
import { groupKind, isTerminating, keyOf, type Kind, type KubeObject, type Ref } from "../../model/object.ts";
import type { Path } from "../../model/path.ts";
import { termOf, type Query } from "../../model/rules/clause.ts";
import { entryQueries } from "../../model/rules/dependents.ts";
import { awaitedRefs } from "../../model/rules/judge.ts";
import type { Entry, Rule, ScopedKind } from "../../model/rules/rule.ts";
import { entryTerms, namespaceRef, Unknown, viewOfLists, type View } from "../../model/rules/view.ts";
import { isEmptySelector, isLabelValue, isQualifiedName, type LabelSelector } from "../../model/selector.ts";
import { projectionOf } from "../../runtime/projection.ts";
import { entryReads, targetReads } from "./reads.ts";

/** What the server said, after every target of one batch had asked. Only this may let go or delete. */
export interface Confirmation {
  view: View;
  /** The target as the server has it. It is read only where a Cascade has something to delete. */
  latest(target: KubeObject): KubeObject | Unknown | undefined;
  /** A read that failed, which the view answers with `Unknown`. */
  failure: unknown;
  /** After this it is asked for again, so that a long queue or a paused process does not act on it. */
  goodUntil: number;
}

/** Where objects are wanted from. One list covers all the places of a batch, narrowed by what they have in common. */
type Place = Partial<Pick<Query, "namespace" | "name" | "labels">>;

/** Up to this many namespaces are listed one by one, which beats listing the whole cluster. */
const FEW_NAMESPACES = 3;

/** Reads all that the verdicts on these targets rest on. It does not throw. */
export async function confirm(
  client: Client,
  rule: Rule,
  targets: KubeObject[],
  { signal, wasOrphaning }: { signal: AbortSignal; wasOrphaning: (target: KubeObject) => boolean },
): Promise<Omit<Confirmation, "goodUntil">> {
  let failure: unknown;

  /** A view of one consistent list, cut down to the objects that are `wanted`. */
  async function read(
    kind: ScopedKind,
    places: Place[],
    reads: Path[],
    selector?: LabelSelector,
    wanted?: (object: KubeObject) => boolean,
  ) {
    let objects: KubeObject[] = [];
    const forget = (namespace?: string) => {
      objects = objects.filter(({ metadata }) => namespace !== undefined && metadata.namespace !== namespace);
    };
    const projection = projectionOf([reads]);
    const keep = (page: KubeObject[]) => {
      for (const object of page) if (wanted?.(object) ?? true) objects.push(projection.keep(object));
    };
    const blind = await readPlaces(
      client,
      kind,
      places,
      { selector, metadataOnly: projection.metadataOnly, signal },
      keep,
      forget,
    ).then(
      () => undefined,
      (error: unknown) => new Unknown((failure = error)),
    );
    return { empty: objects.length === 0, view: viewOfLists(rule, { of: () => objects, blind: () => blind }) };
  }

  const terminating = targets.filter(isTerminating);
  const readEntry = async (entry: Entry) => {
    // A live target asks only whether its mark can come off.
    const asking = entry.onDelete === "Refuse" && !rule.withdrawing ? targets : terminating;
    const queries = asking.flatMap((target) => known(entryQueries(entry, target)));
    const terms = new Set(queries.map(termOf));
    const wanted = (object: KubeObject) => entryTerms(entry, object).some((term) => terms.has(term));
    return [entry, await read(entry, queries, entryReads(entry), entry.selector, wanted)] as const;
  };

  const found = new Map<string, View>();
  const lookUp = async (kind: ScopedKind, refs: Ref[]) => {
    const keys = new Set(refs.map(keyOf));
    const { view } = await read(kind, refs, [], undefined, ({ metadata }) => keys.has(keyOf(metadata)));
    for (const ref of refs) found.set(`${groupKind(ref)}|${keyOf(ref)}`, view);
  };

  const [dependents] = await Promise.all([
    Promise.all(rule.entries.map(readEntry)).then((pairs) => new Map(pairs)),
    ...rule.awaited.map((awaited) =>
      lookUp(
        awaited,
        terminating.flatMap((target) => known(awaitedRefs(awaited, target))),
      ),
    ),
  ]);

  // Targets come after dependents, so that one which started to share a dependent in between is seen.
  const doomed = rule.entries.filter((entry) => entry.onDelete === "Cascade" && !dependents.get(entry)!.empty);
  const everywhere = doomed.some(({ shared }) => shared) && !staysInNamespace(rule);
  const places =
    doomed.length === 0
      ? []
      : terminating.map(({ metadata: { namespace, name } }) =>
          everywhere ? {} : doomed.some(({ shared }) => shared) ? { namespace } : { namespace, name },
        );
  const { view: others } = await read(rule.target, places, targetReads(rule));

  let namespaces: View | undefined;
  if (
    rule.target.namespaced &&
    [rule.spec.target, ...rule.covered].some((scope) => !isEmptySelector(scope.namespaceSelector))
  ) {
    const names = everywhere ? [{}] : targets.map(({ metadata }) => namespaceRef(metadata.namespace!));
    namespaces = (await read({ ...NAMESPACE, namespaced: false }, names, [])).view;
  }

  return {
    view: {
      dependents: (entry, term, namespace) => dependents.get(entry)!.view.dependents(entry, term, namespace),
      targets: (term) => others.targets(term),
      find: (ref) => {
        const view =
          found.get(`${groupKind(ref)}|${keyOf(ref)}`) ?? (ref.kind === NAMESPACE.kind ? namespaces : undefined);
        return view ? view.find(ref) : new Unknown(`${ref.kind} ${keyOf(ref)} was not read`);
      },
      wasOrphaning,
    },
    latest: (target) => (places.length === 0 ? target : others.find({ ...rule.target, ...target.metadata })),
    failure,
  };
}

function known<T>(items: T[] | Unknown): T[] {
  return items instanceof Unknown ? [] : items;
}

/** Whether two targets can share a dependent only within one namespace. */
function staysInNamespace({ spec, target, entries }: Rule): boolean {
  const matches = (spec.dependents ?? []).flatMap(({ match, matchAny }) => matchAny ?? [match]);
  const local = matches.every((match) => [undefined, "$(namespace)"].includes(match?.namespace));
  return target.namespaced === true && local && entries.every(({ namespaced }) => namespaced);
}

async function readPlaces(
  client: Client,
  kind: ScopedKind,
  asked: Place[],
  options: ListOptions,
  onPage: (page: KubeObject[]) => void,
  onRestart: (namespace?: string) => void,
): Promise<void> {
  // A placeholder can hold any text, and no object is in a namespace that cannot exist.
  const places = asked.filter(({ namespace }) => namespace === undefined || /^[a-z0-9-]{1,63}$/.test(namespace));
  if (places.length === 0) return;
  const namespaces = new Set(places.map(({ namespace }) => namespace));
  const lists = namespaces.size > FEW_NAMESPACES || namespaces.has(undefined) ? [undefined] : [...namespaces];
  try {
    if ((await client.discovery.resolve(kind)).namespaced !== kind.namespaced) {
      throw new LastritesError("KindChanged", `${kind.kind} has only just been installed`);
    }
    const narrowed = { ...options, ...narrowing(places, options.selector) };
    await Promise.all(
      lists.map((namespace) =>
        client.scan(kind as Kind, { ...narrowed, namespace }, onPage, () => onRestart(namespace)),
      ),
    );
  } catch (error) {
    const missing = hasCode(error, "KindNotServed") || hasStatus(error, 404);
    if (!missing || !(await isTypedKindGone(client, kind, options.signal))) throw error;
  }
}

/** The name and labels that every place asks for. */
function narrowing([first, ...rest]: Place[], selector: LabelSelector | undefined): ListOptions {
  const { name, labels = [] } = first!;
  const common = labels
    .filter(({ key, value }) => isQualifiedName(key) && isLabelValue(value ?? ""))
    .filter(({ key, value }) =>
      rest.every((place) => place.labels?.some((label) => label.key === key && label.value === value)),
    )
    .map(({ key, value }) =>
      value === undefined ? { key, operator: "Exists" } : { key, operator: "In", values: [value] },
    );
  const oneName = name !== undefined && /^[^/%]{1,253}$/.test(name) && rest.every((place) => place.name === name);
  return {
    selector: { ...selector, matchExpressions: [...(selector?.matchExpressions ?? []), ...common] },
    fieldSelector: oneName ? named(name) : undefined,
  };
}
