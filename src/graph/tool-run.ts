// What one run of a deploy tool deletes itself: an uninstall, an upgrade or a prune. The edges say what follows from that.
import type { Graph } from "../model/graph.ts";
import type { Propagation } from "../model/marks.ts";
import type { KubeObject, Ref } from "../model/object.ts";

/** What the tool does with one object. With `maybe` it can go either way, and `reason` says why it may stay. */
export interface Treatment {
  object: KubeObject;
  fate: "deleted" | "maybe" | "spared";
  reason: string;
}

export interface ToolRun {
  /** In the order in which the tool sends its DELETEs. */
  treatments: Treatment[];
  policy: Propagation;
  /** What the tool would delete if it is there, and the snapshot does not show whether it is. */
  unseen: Ref[];
  /** Why the tool is likely to fail before it deletes anything. */
  failure?: { object: Ref; reason: string; remedy: string };
  /** The tool first runs a program of the user's, which may clear away what would otherwise hang. */
  runsCode?: boolean;
  notes: string[];
}

export const DROPPED = "the new manifests no longer have it";

export const deletes = (object: KubeObject, reason: string): Treatment => ({ object, fate: "deleted", reason });
export const mayDelete = (object: KubeObject, reason: string): Treatment => ({ object, fate: "maybe", reason });
export const spares = (object: KubeObject, reason: string): Treatment => ({ object, fate: "spared", reason });

export const objectsThat = ({ treatments }: Pick<ToolRun, "treatments">, ...fates: Treatment["fate"][]) =>
  treatments.filter(({ fate }) => fates.includes(fate)).map(({ object }) => object);

/** The references whose objects are not in the snapshot, although they may exist. */
export function unseenAmong(graph: Graph, refs: readonly Ref[]): Ref[] {
  const { origin, unavailable } = graph.snapshot;
  const isUnserved = (ref: Ref) =>
    origin === "cluster" && !graph.resource(ref) && !unavailable.includes(ref.apiVersion);
  return refs.filter((ref) => !graph.find(ref) && !graph.isComplete(ref, ref.namespace) && !isUnserved(ref));
}
