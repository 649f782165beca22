import { knownFinalizer, pruningFinalizer } from "../../model/known-finalizers.ts";
import type { Source } from "../edges.ts";

/** What a finalizer's cleanup does is known only from the table of well-known finalizers. */
export const finalizerWork: Source = {
  cleanup: (_, __, finalizer) => (knownFinalizer(finalizer) ? [] : [{ type: "unknown", finalizer }]),

  edges(_, object) {
    const pruner = object.metadata.finalizers && pruningFinalizer(object)?.controller;
    if (!pruner) return [];
    const reason = `if its cleanup runs, ${pruner} may delete all that it manages, which is not listed here`;
    return [{ type: "destroys", object, reason, likely: true }];
  },
};
