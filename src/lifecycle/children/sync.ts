import { editFinalizers } from "../../kube/finalizers.ts";
import { hasCode, LastritesError, messageOf } from "../../model/errors.ts";
import { resourceName } from "../../model/kinds.ts";
import { keepMark } from "../../model/marks.ts";
import {
  describe,
  hasFinalizer,
  identify,
  isTerminating,
  refOf,
  type KubeObject,
  type Manifest,
  type Ref,
} from "../../model/object.ts";
import type { Family } from "./family.ts";
import { childRefOf, isChild } from "./marks.ts";
import { isFarPlace, recordedPlaces, type Place } from "./places.ts";
import { put, type Adopt } from "./put.ts";
import { deleteChild, sheltering } from "./remove.ts";
import { namedIn, wantedFrom, type Wanted } from "./wanted.ts";

/** Objects to write. `false`, `null` and `undefined` are skipped, so that `spec.hpa && hpaFor(owner)` works. */
export type ChildList<M extends Manifest = Manifest> = readonly (M | false | null | undefined)[];

export interface SyncOptions {
  /** Take over an object of the same name that no other owner has. Default: false, and it is an error. */
  adopt?: Adopt;
}

export interface SyncResult {
  /** Made or changed. */
  applied: Ref[];
  deleted: Ref[];
  /** Wanted, but being deleted: each is made again once it is gone. */
  terminating: Ref[];
}

export interface Children {
  /**
   * Makes these the object's children and deletes its others, so call it once with all of them. It writes nothing for
   * an owner that is gone, terminating or has changed, and deletes nothing after a failure.
   */
  sync<M extends readonly (Manifest | false | null | undefined)[]>(
    objects: M,
    options?: SyncOptions,
  ): Promise<SyncResult>;
}

/** `transient`: the finalizer has no other job, and so comes off with the last far child. */
export async function sync(
  family: Family,
  objects: ChildList,
  { adopt = false, transient = false }: SyncOptions & { transient?: boolean },
): Promise<SyncResult> {
  const { client, source, signal } = family;
  const result: SyncResult = { applied: [], deleted: [], terminating: [] };
  const crd = resourceName(await client.discovery.resolve(family.owner));
  const found = new Map<Place, Map<string, KubeObject>>();
  const look = async (place: Place) => {
    if (found.has(place)) return;
    const children = await source.find(family, place, signal);
    found.set(place, new Map(children.map((child) => [identify(childRefOf(child)), child])));
  };

  // One child's trouble does not stop the others: it may need one of them, as an object needs its CRD.
  const failures: Error[] = [];
  const attempt = async (ref: Ref, work: () => Promise<void>) => {
    try {
      await work();
    } catch (cause) {
      if (signal?.aborted || hasCode(cause, "OwnerGone", "OwnerChanged", "InvalidChild")) throw cause;
      const code = cause instanceof LastritesError ? cause.code : "ChildFailed";
      const message = `child ${describe(ref)}: ${messageOf(cause)}`;
      failures.push(code === "ChildTaken" ? (cause as Error) : new LastritesError(code, message, { cause }));
    }
  };

  const wanted = new Map<string, Wanted>();
  for (const object of objects) {
    if (!object) continue;
    const named = namedIn(object);
    await attempt(named, async () => {
      const child = wantedFrom(family, object, (await client.discovery.resolve(named)).namespaced, crd);
      check(family, child, wanted);
      // Before the place is recorded: one that we may not list would hold the owner for ever.
      await look(child.place);
      wanted.set(identify(child.ref), child);
    });
  }
  const needed = new Set([...wanted.values()].map(({ place }) => place));
  const places = [...new Set([...needed, ...recordedPlaces(family), ...source.places(family)])];
  await family.record(places);

  for (const [identity, child] of wanted) {
    await attempt(child.ref, async () => {
      const outcome = await put(family, child, found.get(child.place)?.get(identity), { adopt, crd });
      if (outcome !== "unchanged") result[outcome].push(child.ref);
    });
  }
  if (failures[0]) throw failures[0];

  for (const place of places) await look(place);
  const kept = [...found.values()].flatMap((children) => [...children.values()].filter(keepMark).map(childRefOf));
  const shelters = sheltering([...kept, ...[...wanted.values()].map(({ ref }) => ref)]);

  /** Whether it is on its way out, as far as a cache can tell. */
  const prune = async (child: KubeObject): Promise<boolean> => {
    if (wanted.has(identify(childRefOf(child))) || keepMark(child) || shelters(child) || isTerminating(child))
      return false;
    if (source.deleted.has(child)) return true;
    await family.confirm();
    const outcome = await deleteChild(family, child);
    if (outcome === "accepted") result.deleted.push(refOf(child));
    return outcome !== "spared";
  };
  const remaining: Place[] = [];
  for (const place of places) {
    let empty = !needed.has(place);
    for (const child of found.get(place)?.values() ?? []) {
      if (isChild(family, child) && !(await prune(child))) empty = false;
    }
    if (!empty || (await source.list(family, place, signal)).some((it) => isChild(family, it))) remaining.push(place);
  }
  for (const child of await source.old(family, signal)) await prune(child);
  await family.record(remaining);

  const { finalizer } = family;
  if (transient && finalizer && hasFinalizer(family.owner, finalizer) && !remaining.some(isFarPlace)) {
    await family.confirm();
    await editFinalizers(client, family.owner, { remove: [finalizer], signal });
  }
  return result;
}

function check({ finalizer }: Family, { ref, place }: Wanted, others: Map<string, Wanted>): void {
  if (others.has(identify(ref))) throw new LastritesError("InvalidChild", `${describe(ref)} is listed twice`);
  if (finalizer || !isFarPlace(place)) return;
  const message = `${describe(ref)} is outside its owner's namespace, where only a finalizer can clean up: set the option finalizer`;
  throw new LastritesError("InvalidChild", message);
}
