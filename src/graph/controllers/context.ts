import { definitionOf } from "../../model/definitions.ts";
import type { Graph } from "../../model/graph.ts";
import { isTerminating, type KubeObject } from "../../model/object.ts";
import { lastWordsOn } from "../evidence/reports.ts";
import { costOfForcing, removerOf } from "../finalizers.ts";
import type { Problem } from "../problem.ts";
import { controllerOf, type Controller } from "./find.ts";

/** When one of these causes is inferred, what the controller last said helps the reader to judge the guess. */
const GUESSED: Problem["code"][] = ["InUse", "DependencyMissing", "ControllerPaused"];

/** Adds to a problem what is known of the finalizer that it holds up: its controller, and the cost of removing it by hand. */
export function withFinalizerContext(graph: Graph, object: KubeObject, finalizer: string, problem: Problem): Problem {
  if (problem.code === "InProgress") return problem;
  const forcing = problem.forcing ?? costOfForcing(graph, object, problem.finalizer ?? finalizer);
  const named = Object.assign({ finalizer }, problem, { forcing });
  const remover = removerOf(graph, object, finalizer);
  if (remover === "kubernetes" || remover === "nobody") return named;
  const controller = controllerOf(graph, object, finalizer);
  const isGuess = problem.confidence === "likely" && GUESSED.includes(problem.code);
  const said = isGuess && remover === "other" ? lastWordsOn(graph, object).slice(0, 1) : [];
  const evidence = [
    ...new Set([...(problem.evidence ?? []), ...said]),
    ...definitionHistory(graph, object, controller),
  ];
  return Object.assign(named, { evidence, controller: controller.ref });
}

function definitionHistory(graph: Graph, object: KubeObject, { state }: Controller): string[] {
  const definition = definitionOf(graph, object);
  if (!definition) return [];
  if (isTerminating(definition) && state === "missing") {
    return ["only lastrites undo calls the CRD's deletion off: a fresh install made before it has gone loses its CRD"];
  }
  const older =
    Date.parse(object.metadata.creationTimestamp ?? "") < Date.parse(definition.metadata.creationTimestamp ?? "");
  return older ? ["it is older than its CRD: it was left in storage when an earlier CRD was forced away"] : [];
}
