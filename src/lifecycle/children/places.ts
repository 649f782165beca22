// Where an owner has children. It is stored on the owner before they are made, so that a restart knows where to look.
import { isNamedKindGone } from "../../kube/absence.ts";
import type { Client } from "../../kube/client.ts";
import type { Catalog } from "../../kube/discovery.ts";
import { LastritesError } from "../../model/errors.ts";
import { groupKind, type Kind, type KubeObject } from "../../model/object.ts";
import { isFar, type ChildRef, type Parent } from "./marks.ts";

/** `Deployment.apps` for children near the owner, and `ConfigMap/far` for the others. */
export type Place = string;

export const RECORD_PREFIX = "children.lastrites.dev/";
const FAR = "/far";
const PLACE = /^[A-Za-z][A-Za-z0-9-]*(\.[a-z0-9.-]+)?(\/far)?$/;

export function placeOf(owner: KubeObject, child: ChildRef): Place {
  return groupKind(child) + (isFar(owner, child.namespace) ? FAR : "");
}

export function isFarPlace(place: Place): boolean {
  return place.endsWith(FAR);
}

export function kindAt(place: Place): string {
  return isFarPlace(place) ? place.slice(0, -FAR.length) : place;
}

export function recordOf({ id, owner }: Parent): string | undefined {
  return owner.metadata.annotations?.[RECORD_PREFIX + id];
}

export function recordedPlaces(parent: Parent): Place[] {
  return (
    recordOf(parent)
      ?.split(",")
      .filter((place) => PLACE.test(place)) ?? []
  );
}

export function formatRecord(places: Iterable<Place>): string | undefined {
  return [...new Set(places)].toSorted().join() || undefined;
}

/** A served version of `Kind.group`. Undefined if it can have no objects, and an error if that is unknown. */
export async function servedKind(client: Client, name: string, signal?: AbortSignal): Promise<Kind | undefined> {
  const found = findKind(await client.discovery.catalog(), name) ?? findKind(await client.discovery.refresh(), name);
  if (found) return found;
  if (await isNamedKindGone(client, name, signal)) return undefined;
  throw new LastritesError("ApiUnavailable", `cannot look for ${name}: it is defined, but not served now`);
}

const kindsOf = new WeakMap<Catalog, Map<string, Kind>>();

function findKind(catalog: Catalog, name: string): Kind | undefined {
  let kinds = kindsOf.get(catalog);
  if (!kinds) {
    const preferred = catalog.resources.filter((resource) => resource.preferred);
    kinds = new Map(preferred.map(({ apiVersion, kind }) => [groupKind({ apiVersion, kind }), { apiVersion, kind }]));
    kindsOf.set(catalog, kinds);
  }
  return kinds.get(name);
}
