import { LastritesError } from "../../model/errors.ts";
import type { Graph } from "../../model/graph.ts";
import type { ApiResource } from "../../model/kinds.ts";
import { perGraph } from "../../model/memo.ts";
import { describe, type KubeObject, type Ref } from "../../model/object.ts";
import type { Path } from "../../model/path.ts";
import { fitsWildcard, type ProfileEntry, type Pause, type Related } from "../../model/profile/index.ts";
import type {
  DestroySpec,
  EntrySpec,
  NeedSpec,
  PauseSpec,
  SpareSpec,
  TakeSpec,
  WaitSpec,
} from "../../model/profile/spec.ts";
import { profilesIn, type Applied } from "./profile-set.ts";
import { select, type Selection } from "./select.ts";

/** What one profile says that a controller will do when this very object is deleted. */
export interface Behaviour extends Applied {
  /** The first of the profile's pauses that applies. `on` is the target, or the object that `via` leads to. */
  pause: { spec: PauseSpec; on: KubeObject; annotation: string | undefined; sign: string } | undefined;
  /** Why the controller will let go without doing any of this, if it will. */
  skipped: string | undefined;
  waitsFor: Found<WaitSpec>[];
  takes: Found<TakeSpec>[];
  spares: Found<SpareSpec>[];
  /** Any one of a need's objects will do. With none, `missing` names the object that was looked for. */
  needs: (Found<NeedSpec> & { missing: Ref | undefined })[];
  destroys: DestroySpec[];
  /** Why the lists above may be short: kinds that were not read, and placeholders that could not be filled. */
  doubts: string[];
  /** Where objects were looked for, and which of their fields were read. A snapshot must have these. */
  reads: { resource: ApiResource; namespace: string | undefined; paths: Path[]; annotations?: string }[];
}

interface Found<Spec> {
  spec: Spec;
  objects: KubeObject[];
}

const NONE: readonly never[] = [];
const known = perGraph(() => new Map<KubeObject, Behaviour[]>());

export function behavioursOf(graph: Graph, object: KubeObject): readonly Behaviour[] {
  const applied = profilesIn(graph).of(object);
  if (applied.length === 0) return NONE;
  const table = known(graph);
  if (!table.has(object))
    table.set(
      object,
      applied.map((one) => behaviourOf(graph, object, one)),
    );
  return table.get(object)!;
}

export function behaviourUnder(graph: Graph, object: KubeObject, finalizer: string): Behaviour | undefined {
  return behavioursOf(graph, object).find((behaviour) => behaviour.finalizer === finalizer);
}

function behaviourOf(graph: Graph, target: KubeObject, { profile, finalizer }: Applied): Behaviour {
  const doubts = new Set<string>();
  const reads: Behaviour["reads"] = [];

  function look(related: Related, subject: KubeObject, more: Path[] = [], annotations?: string): Selection[] {
    try {
      const selections = select(graph, related, subject);
      for (const { places, complete } of selections) {
        for (const place of places) reads.push({ ...place, paths: [...related.paths, ...more], annotations });
        if (!complete) doubts.add(`not every ${[related.spec.kind].flat().join(" or ")} was read`);
      }
      return selections;
    } catch (error) {
      if (!(error instanceof LastritesError)) throw error;
      doubts.add(`its profile cannot be applied: ${error.message}`);
      return [];
    }
  }

  function selectionsOf(entry: ProfileEntry): Selection[] {
    if (entry.applies && !entry.applies.holds(target)) return [];
    const subjects = entry.via ? objectsIn(look(entry.via, target, entry.subjectPaths)) : [target];
    return subjects.flatMap((subject) => look(entry, subject));
  }

  const found = <Spec extends EntrySpec>(entries: ProfileEntry<Spec>[]): Found<Spec>[] =>
    entries
      .map((entry) => ({ spec: entry.spec, objects: objectsIn(selectionsOf(entry)).filter((one) => one !== target) }))
      .filter(({ objects }) => objects.length > 0);

  function pausesBy({ spec, filter, annotation, via }: Pause): NonNullable<Behaviour["pause"]>[] {
    const subjects = via ? objectsIn(look(via, target, filter.paths, annotation?.key)) : [target];
    return subjects.flatMap((on) => {
      const marks = annotation ? Object.entries(on.metadata.annotations ?? {}) : [];
      const mark = marks.find(
        ([key, value]) => fitsWildcard(annotation!.key, key) && fitsWildcard(annotation!.value, value),
      );
      if (!filter.holds(on) || (annotation && !mark)) return [];
      const fields = Object.entries(spec.when?.fields ?? {}).map(
        ([path, value]) => `${path} ${[value].flat().join(" or ")}`,
      );
      const shown = mark ? `is annotated ${mark[0]}` : fields.length > 0 ? `has ${fields.join(" and ")}` : "is paused";
      return [{ spec, on, annotation: mark?.[0], sign: `${on === target ? "it" : describe(on)} ${shown}` }];
    });
  }

  const needs = profile.needs.flatMap((entry) =>
    selectionsOf(entry)
      .map(({ objects, complete, named }) => {
        const unnamed = {
          apiVersion: entry.spec.apiVersion ?? target.apiVersion,
          kind: [entry.spec.kind].flat()[0]!,
          name: "*",
        };
        return {
          spec: entry.spec,
          objects,
          missing: objects.length === 0 && complete ? (named ?? unnamed) : undefined,
        };
      })
      .filter(({ objects, missing }) => objects.length > 0 || missing),
  );
  const [pause] = profile.pauses.flatMap(pausesBy);
  const lost = needs.find(({ spec, missing }) => missing && spec.otherwise === "Skip")?.missing;
  const destroyed = profile.destroys.filter(({ filter }) => filter.holds(target)).map(({ spec }) => spec);
  return {
    profile,
    finalizer,
    pause,
    skipped: pause
      ? pause.spec.outcome === "Skip"
        ? pause.sign
        : undefined
      : lost && `${describe(lost)} does not exist`,
    waitsFor: found(profile.waitsFor),
    takes: found(profile.takes),
    spares: found(profile.spares),
    needs,
    destroys: [...new Map(destroyed.map((spec) => [spec.what, spec])).values()],
    doubts: [...doubts],
    reads,
  };
}

function objectsIn(selections: Selection[]): KubeObject[] {
  return [...new Set(selections.flatMap(({ objects }) => objects))];
}

/** Whether the finalizer's profile shows what holds it now: a user, a missing need or a pause. */
export function isHeldByProfile(graph: Graph, object: KubeObject, finalizer: string): boolean {
  const behaviour = behaviourUnder(graph, object, finalizer);
  if (!behaviour || behaviour.skipped) return false;
  return (
    behaviour.waitsFor.length > 0 || behaviour.pause !== undefined || behaviour.needs.some(({ missing }) => missing)
  );
}
