// One consistent list of a kind, narrowed to what a batch of targets asks for.
import { isTypedKindGone } from "../../kube/absence.ts";
import type { Client, ListOptions } from "../../kube/client.ts";
import { hasStatus } from "../../kube/errors.ts";
import { named } from "../../kube/url.ts";
import { hasCode, LastritesError } from "../../model/errors.ts";
import type { Kind, KubeObject } from "../../model/object.ts";
import type { Path } from "../../model/path.ts";
import type { Query } from "../../model/rules/clause.ts";
import type { ScopedKind } from "../../model/rules/rule.ts";
import { isLabelValue, isQualifiedName, type LabelSelector } from "../../model/selector.ts";
import { projectionOf } from "../../runtime/projection.ts";

/** Where objects are wanted from. `{}` is everywhere. */
export type Place = Partial<Pick<Query, "namespace" | "name" | "labels">>;

export interface ListRequest {
  places: Place[];
  /** The fields to keep. */
  reads: Path[];
  selector?: LabelSelector;
  /** Default: every object. */
  keep?: (object: KubeObject) => boolean;
}

/** Up to this many namespaces are listed one by one, which is cheaper than listing the whole cluster. */
const FEW_NAMESPACES = 3;

/** A kind whose CRD is confirmed gone has no objects. Any other failure throws. */
export async function listPlaces(
  client: Client,
  kind: ScopedKind,
  { places: asked, reads, selector, keep = () => true }: ListRequest,
  signal: AbortSignal,
): Promise<KubeObject[]> {
  // A placeholder can hold any text, and no object is in a namespace that cannot exist.
  const places = asked.filter(({ namespace }) => namespace === undefined || /^[a-z0-9-]{1,63}$/.test(namespace));
  if (places.length === 0) return [];
  const namespaces = new Set(places.map(({ namespace }) => namespace));
  const projection = projectionOf([reads]);
  const options = { ...commonFilters(places, selector), metadataOnly: projection.metadataOnly, signal };

  async function listIn(namespace: string | undefined): Promise<KubeObject[]> {
    let objects: KubeObject[] = [];
    const onPage = (page: KubeObject[]) => objects.push(...page.filter(keep).map((object) => projection.keep(object)));
    await client.scan(kind as Kind, { ...options, namespace }, onPage, () => (objects = []));
    return objects;
  }

  try {
    if ((await client.discovery.resolve(kind)).namespaced !== kind.namespaced) {
      throw new LastritesError("KindChanged", `${kind.kind} has only just been installed`);
    }
    const lists = namespaces.size > FEW_NAMESPACES || namespaces.has(undefined) ? [undefined] : [...namespaces];
    return (await Promise.all(lists.map(listIn))).flat();
  } catch (error) {
    if (isKindMissing(error) && (await isTypedKindGone(client, kind, signal))) return [];
    throw error;
  }
}

/** Whether a request failed because the kind, or that version of it, is not served. */
export function isKindMissing(error: unknown): boolean {
  return hasCode(error, "KindNotServed") || hasStatus(error, 404);
}

/** Selectors for the name and the labels that every place asks for. */
function commonFilters([first, ...rest]: Place[], selector: LabelSelector | undefined): ListOptions {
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
