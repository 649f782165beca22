import type { Graph } from "../../model/graph.ts";
import { describe, type KubeObject } from "../../model/object.ts";
import { sweepsPodsFirst } from "../../model/snapshot.ts";
import { isPod } from "../../model/volumes.ts";
import { SERVICE_ACCOUNT } from "../../model/workloads.ts";
import { waysToRun } from "../backends.ts";
import type { ForecastCode } from "../codes.ts";
import { needs, type Needs } from "../edges.ts";
import type { Problem } from "../problem.ts";
import type { Controller } from "./find.ts";

export const DELETE_IN_ORDER =
  'Delete these first, while their cleanup can still run; "kubectl lastrites delete" does that.';

const known = new WeakMap<Controller, Map<string, Needs[]>>();

/** What a controller needs in order to remove its finalizer: its workload, its rights, and the objects that its pods name. */
export function controllerNeeds(graph: Graph, object: KubeObject, finalizer: string, controller: Controller): Needs[] {
  const { workload } = controller;
  if (!workload) return [];
  const byFinalizer = known.get(controller) ?? new Map<string, Needs[]>();
  known.set(controller, byFinalizer);
  if (!byFinalizer.has(finalizer)) byFinalizer.set(finalizer, build(graph, object, finalizer, controller, workload));
  return byFinalizer.get(finalizer)!.map((need) => ({ ...need }));
}

function build(
  graph: Graph,
  object: KubeObject,
  finalizer: string,
  controller: Controller,
  workload: KubeObject,
): Needs[] {
  const { name, ref, account, grants, confidence } = controller;
  const who = `${describe(workload)} removes the finalizer${confidence === "likely" ? ", by all signs" : ""}`;
  const inside = workload.metadata.namespace === object.metadata.namespace && !isPod(object);
  const sweptFirst = inside && sweepsPodsFirst(graph.snapshot);
  const deleted: Problem = {
    code: "ControllerDeleted",
    summary: `finalizer ${finalizer} needs ${name}, which this delete removes`,
    culprit: ref,
    evidence: [
      who,
      sweptFirst
        ? "they share a namespace, and a namespace ends its pods before all else"
        : "nothing makes it stay until they are gone",
    ],
    remedy: DELETE_IN_ORDER,
  };
  const losing =
    (code: ForecastCode, what: string) =>
    (lost: KubeObject): Problem => ({
      code,
      summary: `finalizer ${finalizer} needs ${name}, and this delete removes ${what}`,
      evidence: [who, `it needs ${describe(lost)}, which may go first`],
      remedy: DELETE_IN_ORDER,
    });
  const identity = account && account.name !== "default" ? [{ ...SERVICE_ACCOUNT, ...account }] : [];
  const settings = [...controller.needs, ...identity].flatMap((need) => (need.namespace && graph.find(need)) || []);
  const rights = grants.map(({ binding, role }) => [binding, role]);
  return [
    needs(waysToRun(graph, workload), () => deleted, {
      role: "controller",
      diesInSweep: inside && confidence === "certain",
    }),
    needs(rights, losing("RightsDeleted", "its rights"), { role: "rights" }),
    needs([settings], losing("DependencyDeleted", "its credentials or settings")),
  ];
}
