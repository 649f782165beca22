// The laws that span two clusters. Their revisions are unrelated, so each change is placed between two ticks.
import type { Change, History, Side, Version } from "../history.ts";
import { companionsOf, isHeldByMirror, isWanted, MIRROR, originOf, SOURCES } from "./meaning.ts";
import type { Reads } from "./sight.ts";
import { leading, type Timeline } from "./timeline.ts";

export interface Clusters extends Record<Side, Timeline> {
  ticks: History["ticks"];
  reads: Record<Side, Reads>;
}

/** The first and last revision that the other cluster can have been at when this change was stored. */
function meanwhile({ ticks }: Clusters, side: Side, { revision }: Change): [number, number] {
  const next = leading(ticks, (tick) => tick[side] < revision);
  return side === "member"
    ? [ticks[next - 1]?.hub ?? 0, ticks[next + 1]?.hub ?? Infinity]
    : [ticks[next - 2]?.member ?? 0, ticks[next]?.member ?? Infinity];
}

/** The finalizer came off this version of a source. Its copy must have gone first. */
export function mayReleaseSource(clusters: Clusters, write: Change, source: Version, age: number): boolean {
  const { member, reads } = clusters;
  const [from, to] = meanwhile(clusters, "hub", write);
  const read = reads.member.before(write.time, age, "get", MIRROR.resource);
  const mirrors = [...member.between(MIRROR, from, to), ...read.map(({ revision }) => member.at(MIRROR, revision))];
  return (
    mirrors.some((mirror) => !isWanted(mirror, source)) &&
    member.between(source, from, to).some((copy) => !copy || originOf(copy) !== source.uid)
  );
}

/** A copy was made. The finalizer must have been on its source. */
export function mayCopy(clusters: Clusters, copy: Version, age: number): boolean {
  return sourcesSeen(clusters, copy, age).some((one) => one && one.uid === originOf(copy) && isHeldByMirror(one));
}

/** This version of a copy or companion was deleted. */
export function mayDeleteLocal(clusters: Clusters, write: Change, local: Version, age: number): boolean {
  const { hub, member, reads } = clusters;
  if (!originOf(local)) return false;
  const mirror = member.at(MIRROR, write.revision);
  if (local.resource === SOURCES) {
    return sourcesSeen(clusters, write, age).some((one) => one?.uid !== originOf(local) || !isWanted(mirror, one));
  }
  const [from, to] = meanwhile(clusters, "member", write);
  const changed = hub.places(SOURCES, local.namespace).flatMap((place) => hub.of(place).filter(within(from, to)));
  const listed = reads.hub
    .before(write.time, age, "list", SOURCES)
    .filter(({ namespace }) => ["", local.namespace].includes(namespace));
  const needs = (source: Version) => isWanted(mirror, source) && companionsOf(source).includes(local.name);
  return [{ revision: from }, ...changed, ...listed].some(
    ({ revision }) => !hub.list(SOURCES, revision, local.namespace).some(needs),
  );
}

function within(from: number, to: number) {
  return ({ revision }: Change) => revision > from && revision <= to;
}

/** The source of the same name as it was during a change in the member, and as it had been read within `age`. */
function sourcesSeen(clusters: Clusters, write: Change, age: number): (Version | undefined)[] {
  const { hub, reads } = clusters;
  const read = reads.hub
    .before(write.time, age, "get", SOURCES)
    .filter(({ namespace, only }) => namespace === write.namespace && only === write.name);
  return [
    ...hub.between(write, ...meanwhile(clusters, "member", write)),
    ...read.map(({ revision }) => hub.at(write, revision)),
  ];
}
