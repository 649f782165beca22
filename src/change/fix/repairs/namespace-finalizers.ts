import { costOfForcing } from "../../../graph/finalizers.ts";
import type { Graph } from "../../../model/graph.ts";
import { isAutoCreated } from "../../../model/kinds.ts";
import { describe, refOf, type KubeObject } from "../../../model/object.ts";
import { sweptFrom } from "../../../model/ownership.ts";
import { namespaceFinalizers, SWEEP_FINALIZER } from "../../../model/propagation.ts";
import { count, sample } from "../../../model/words.ts";
import { judged, type Repair } from "../step.ts";

/** `3 objects (Secret a, Queue b and 1 more)`. */
export function listObjects(objects: readonly KubeObject[]): string {
  const names = objects.slice(0, 4).map(({ kind, metadata }) => `${kind} ${metadata.name}`);
  return `${count(objects.length, "object")} (${sample(names, 3, objects.length)})`;
}

const seesAll = ({ snapshot }: Graph) => snapshot.unread.length === 0 && snapshot.unavailable.length === 0;

/** Why the last finalizer of this namespace must not be removed, if there is a reason. */
export function reasonNotToFinalize(graph: Graph, namespace: KubeObject): string | undefined {
  const [left] = sweptFrom(graph, namespace.metadata.name);
  if (left) return `a namespace is never finalized with contents, and this one still holds ${describe(left)}`;
  return seesAll(graph) ? undefined : "a namespace is never finalized with contents, and not all kinds could be read";
}

export const removeSpecFinalizer: Repair = (graph, { object, finalizer = "" }) => [
  reasonNotToFinalize(graph, object) ?? {
    action: "RemoveFinalizer",
    summary: `Remove ${finalizer} from spec.finalizers of the empty namespace`,
    cost: costOfForcing(graph, object, finalizer),
    force: true,
    changes: [
      {
        ...judged(object),
        verb: "finalize",
        finalizers: namespaceFinalizers(object).filter((name) => name !== finalizer),
      },
    ],
  },
];

export const resumeSweep: Repair = (graph, { object }) => {
  const left = sweptFrom(graph, object.metadata.name).filter((one) => !isAutoCreated(refOf(one)));
  const harmless = left.length === 0 && seesAll(graph);
  return [
    {
      action: "ResumeSweep",
      summary: 'Put "kubernetes" back in spec.finalizers, so that the namespace is emptied and removed',
      cost: harmless
        ? "nothing: it is empty"
        : `all that it holds is deleted${left.length > 0 ? `: ${listObjects(left)}` : ""}`,
      force: !harmless,
      changes: [{ ...judged(object), verb: "finalize", finalizers: [...namespaceFinalizers(object), SWEEP_FINALIZER] }],
    },
  ];
};
