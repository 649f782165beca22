import { perGraph } from "../../model/memo.ts";
import { controllerOf } from "../controllers/find.ts";
import { distinctFinalizers, removerOf } from "../finalizers.ts";

/** Every finalizer that neither Kubernetes nor lastrites removes, with its object and its controller. */
export const foreignFinalizersIn = perGraph((graph) =>
  graph.snapshot.objects.flatMap((object) =>
    distinctFinalizers(graph, object)
      .filter((finalizer) => removerOf(graph, object, finalizer) === "other")
      .map((finalizer) => ({ object, finalizer, controller: controllerOf(graph, object, finalizer) })),
  ),
);
