// Guesses about an operator that no DeletionProfile describes, from the conventions that most operators follow. Each
// file is one convention. Every edge here is `likely` and gives its evidence, and the finalizer still counts as unknown.
import type { Graph } from "../../../model/graph.ts";
import { isBuiltIn } from "../../../model/kinds.ts";
import type { KubeObject } from "../../../model/object.ts";
import type { Source } from "../../edges.ts";
import { aboutFinalizer } from "../../finalizers.ts";
import { profilesIn } from "../../profiles/index.ts";
import { children } from "./children.ts";
import { deletionPolicy } from "./deletion-policy.ts";
import { drain } from "./drain.ts";
import { finalizerWords } from "./finalizer-words.ts";
import { inventory } from "./inventory.ts";
import { namedFinalizer } from "./named-finalizer.ts";
import { parentReferences } from "./parent-references.ts";
import { pause } from "./pause.ts";

/** These conventions read the finalizer's name. */
const OF_FINALIZER = [finalizerWords, namedFinalizer, drain];

/** These conventions read a custom resource's fields, which are about the work of the resource's own controller. */
const OF_RESOURCE = [pause, deletionPolicy, inventory, children, parentReferences];

const isUndescribed = (graph: Graph, object: KubeObject) =>
  !isBuiltIn(object) && profilesIn(graph).of(object).length === 0;

export const conventions: Source = {
  reads: deletionPolicy.reads,

  cleanup(graph, object, finalizer) {
    if (aboutFinalizer(graph, object, finalizer)) return [];
    const sources = isUndescribed(graph, object) ? [...OF_FINALIZER, ...OF_RESOURCE] : OF_FINALIZER;
    return sources.flatMap((source) => source.cleanup(graph, object, finalizer));
  },
};
