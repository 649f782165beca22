import { instancesOf } from "../../model/definitions.ts";
import type { Graph } from "../../model/graph.ts";
import { isCrd, isNamespace } from "../../model/kinds.ts";
import { describe, type KubeObject } from "../../model/object.ts";
import { isClaim, losesDataOnRelease, volumeOf } from "../../model/volumes.ts";
import { behavioursOf, type Behaviour } from "./behaviour.ts";

/** Data that a cleanup destroys, and the sentence that says how to keep it, where the profile has one. */
export interface DataAtStake {
  what: string;
  keep: string | undefined;
}

/** The first data that is destroyed if this finalizer's cleanup runs: by the cleanup, or with the objects that it takes. */
export function dataAtStake(graph: Graph, object: KubeObject, finalizer: string): DataAtStake | undefined {
  const own = behavioursOf(graph, object).find((behaviour) => behaviour.finalizer === finalizer);
  if (!own || own.skipped) return undefined;
  const keepWith = ({ profile: { spec } }: Behaviour, on: KubeObject) =>
    spec.keep && `To keep it, first ${spec.keep}${on === object ? "" : ` (${describe(on)})`}.`;
  const destroyed = ({ destroys, skipped }: Behaviour) =>
    skipped ? undefined : destroys.find(({ data }) => data !== false)?.what;
  const direct = destroyed(own);
  if (direct) return { what: direct, keep: keepWith(own, object) };

  const reached = new Set(takenBy([own]));
  for (const other of reached) {
    const behaviours = behavioursOf(graph, other);
    const destroying = behaviours.find(destroyed);
    if (destroying) return { what: `${destroyed(destroying)} (${describe(other)})`, keep: keepWith(destroying, other) };
    const volume = isClaim(other) && volumeOf(graph, other);
    if (volume && losesDataOnRelease(volume))
      return { what: `the data on ${describe(volume)}`, keep: keepWith(own, object) };
    const inside = isNamespace(other)
      ? graph.contents(other.metadata.name)
      : isCrd(other)
        ? instancesOf(graph, other)
        : [];
    for (const next of [inside, graph.dependents(other.metadata.uid), takenBy(behaviours)].flat()) reached.add(next);
  }
  return undefined;
}

/** The objects that the controllers delete, by their profiles. */
export function takenBy(behaviours: readonly Behaviour[]): KubeObject[] {
  return behaviours.flatMap(({ takes, skipped }) => (skipped ? [] : takes.flatMap(({ objects }) => objects)));
}
