import { LastritesError } from "../../model/errors.ts";
import { isNamespace } from "../../model/kinds.ts";
import { isOrphaning, keepMark, ORPHAN, propagationFor } from "../../model/marks.ts";
import { describe, isTerminating, refOf, type KubeObject, type Ref } from "../../model/object.ts";
import { reread } from "../finalizer.ts";
import type { Family } from "./family.ts";
import { childRefOf, isChild, isFar, isOldChild, isStamped, type ChildRef } from "./marks.ts";
import { isFarPlace, recordedPlaces, type Place } from "./places.ts";

const ATTEMPTS = 10;

/** Deletes the version that was judged. A newer one is judged again here, since its event may wake nobody. */
export async function deleteChild(family: Family, child: KubeObject): Promise<"accepted" | "gone" | "spared"> {
  const { client, source, signal } = family;
  let current: KubeObject | undefined = child;
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const outcome = current ? await client.delete(current, { propagation: propagationFor(current), signal }) : "gone";
    if (outcome !== "changed") {
      source.deleted.add(child);
      return outcome === "gone" ? "gone" : "accepted";
    }
    current = await reread(client, child, signal);
    const ours = current && (isChild(family, current) || isOldChild(family.owner, current));
    if (current && (!ours || keepMark(current))) return "spared";
  }
  throw new LastritesError("Contended", `could not delete ${describe(child)}: it keeps changing`);
}

/** Tells whether an object is the Namespace of one of these, and would take it along. */
export function sheltering(staying: readonly ChildRef[]): (object: KubeObject) => boolean {
  const homes = new Set(staying.map(({ namespace }) => namespace));
  return (object) => isNamespace(object) && homes.has(object.metadata.name);
}

function placesOf(family: Family): Place[] {
  return [...new Set([...recordedPlaces(family), ...family.source.places(family)])];
}

/** The `orphan` finalizer is gone in a moment, so what it meant is stored where a restart will find it. */
export async function rememberOrphaning(family: Family): Promise<void> {
  if (family.owner.metadata.annotations?.[ORPHAN] === "true" || !placesOf(family).some(isFarPlace)) return;
  await family.annotate(ORPHAN, "true");
}

/**
 * Deletes the children that the garbage collector cannot reach, and gives those that are still there.
 * An empty answer rests on a consistent read. `onlyOld` leaves alone all that have our marks.
 */
export async function removeFar(family: Family, { onlyOld = false } = {}): Promise<Ref[]> {
  const { source, signal } = family;
  if (isOrphaning(family.owner)) return [];
  const places = onlyOld ? [] : placesOf(family);
  const children = (await source.old(family, signal)).filter((it) => isFar(family.owner, it.metadata.namespace));
  for (const place of places.filter(isFarPlace)) {
    children.push(...(await source.list(family, place, signal)).filter((child) => isChild(family, child)));
  }
  const shelters = sheltering(children.filter(keepMark).map(childRefOf));
  const doomed = children.filter((child) => !keepMark(child) && !shelters(child));
  const standing = doomed.filter((child) => !isTerminating(child) && !source.deleted.has(child));
  if (standing.length > 0) {
    if (!(await family.refresh())) return [];
    if (isOrphaning(family.owner) || (await wasOrphaned(family, places))) {
      await rememberOrphaning(family);
      return [];
    }
  }
  const gone = new Set<KubeObject>();
  for (const child of standing) {
    if ((await deleteChild(family, child)) === "gone") gone.add(child);
  }
  return doomed.filter((child) => !gone.has(child)).map(refOf);
}

/** An orphaning delete that nobody saw leaves one trace: near children that have all lost their ownerReference. */
async function wasOrphaned(family: Family, places: Place[]): Promise<boolean> {
  let freed = false;
  for (const place of places) {
    if (isFarPlace(place)) continue;
    for (const child of await family.source.list(family, place, family.signal)) {
      if (isChild(family, child)) return false;
      freed ||= isStamped(family, child) && !child.metadata.ownerReferences?.length;
    }
  }
  return freed;
}
