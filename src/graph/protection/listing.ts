import type { Graph } from "../../model/graph.ts";
import { CRD, guessPlural, isContainer, resourceName } from "../../model/kinds.ts";
import { describe, type KubeObject } from "../../model/object.ts";
import type { Protection } from "../../model/protection/protection.ts";
import { MAX_LISTED, selectsTargets, type ListedObject, type Listing } from "../../model/protection/refuse-policy.ts";
import type { Cover } from "./cover.ts";

const DEFINITIONS = "customresourcedefinitions.apiextensions.k8s.io";
const MAX_DESCRIPTION = 200;

/** What a policy with no limit would list, the objects that take most first. */
export function entriesOf(graph: Graph, protection: Protection, { targets, takers }: Cover): Listing {
  const listsTargets = !selectsTargets(protection);
  const entry = (object: KubeObject, role: ListedObject["role"], saves: KubeObject) => {
    const served = graph.resource(object);
    const resource = served ? resourceName(served) : guessPlural(object.kind);
    // The name of a role can have any length and any character, and the size of the policy has to stay bounded.
    const words = describe(saves)
      .slice(0, MAX_DESCRIPTION)
      .replace(/[^\w .:/@-]/g, "?");
    return [object.metadata.uid, { resource, namespace: object.metadata.namespace ?? "", role, saves: words }] as const;
  };
  const others = [...takers.values()]
    .sort((a, b) => Number(isContainer(b.object)) - Number(isContainer(a.object)))
    .map(({ object, mayOrphan, saves }) =>
      entry(object, mayOrphan && !(listsTargets && targets.has(object)) ? "owner" : "taker", saves),
    );
  const own = listsTargets ? [...targets].filter((target) => !takers.has(target)) : [];
  return new Map([...others, ...own.map((target) => entry(target, "target", target))]);
}

/** Whether `next` lets a delete through that `previous` refuses. */
const isWeaker = (previous: ListedObject, next: ListedObject | undefined) =>
  !next || (next.role !== previous.role && next.role !== "taker");

export function weakens(previous: Listing, next: Listing): boolean {
  return [...previous].some(([uid, entry]) => isWeaker(entry, next.get(uid)));
}

/**
 * The list to write in place of `previous`. An entry stays wherever something unread could hide the reason for it, and
 * everywhere unless `mayShrink` is set. At the limit no entry gives way to a new one, and `leftOut` counts the new ones.
 */
export function nextListing(
  graph: Graph,
  { cover, wanted, previous, mayShrink }: { cover: Cover; wanted: Listing; previous: Listing; mayShrink: boolean },
): { listing: Listing; leftOut: number } {
  const blindIn = new Set(cover.blindIn);
  // Discovery can lose a kind for a moment, and a reference to that kind then looks like a reference to an unknown kind.
  const served = new Set(graph.snapshot.resources.map(resourceName));
  for (const { resource, namespace } of previous.values()) {
    if (!served.has(resource) && graph.find({ ...CRD, name: resource })) blindIn.add(namespace || undefined);
  }
  const mayBeHidden = ({ resource, namespace }: ListedObject) =>
    blindIn.has(undefined) || blindIn.has(namespace) || (resource === DEFINITIONS && blindIn.size > 0);

  const listing = new Map<string, ListedObject>();
  for (const [uid, entry] of previous) {
    const next = isWeaker(entry, wanted.get(uid)) && (!mayShrink || mayBeHidden(entry)) ? entry : wanted.get(uid);
    if (next) listing.set(uid, next);
  }
  const added = [...wanted].filter(([uid]) => !listing.has(uid));
  const room = Math.max(0, MAX_LISTED - listing.size);
  return { listing: new Map([...listing, ...added.slice(0, room)]), leftOut: Math.max(0, added.length - room) };
}
