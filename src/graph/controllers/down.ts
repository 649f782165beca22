import type { Graph } from "../../model/graph.ts";
import { NAMESPACE } from "../../model/kinds.ts";
import { describe, isTerminating, type KubeObject, type Ref } from "../../model/object.ts";
import { sweepsPodsFirst } from "../../model/snapshot.ts";
import { SERVICE_ACCOUNT } from "../../model/workloads.ts";
import { kubectl } from "../commands.ts";
import { errorsReportedOn } from "../evidence/reports.ts";
import { quote, type Problem } from "../problem.ts";
import { terminatingNamespace } from "../timing.ts";
import type { Controller } from "./find.ts";

const known = new WeakMap<Controller, Problem | undefined>();

/** The problem if the controller is gone, is scaled to zero, lacks something that its pods need, or fails to run. */
export function controllerDown(graph: Graph, object: KubeObject, controller: Controller): Problem | undefined {
  // A controller that has left no trace in the cluster, and yet reports on this deletion, runs somewhere else.
  const untraced = controller.state === "missing" && !controller.ref?.namespace;
  if (untraced && isTerminating(object) && errorsReportedOn(graph, object).length > 0) return undefined;
  if (!known.has(controller)) known.set(controller, diagnose(graph, object.metadata.namespace, controller));
  return known.get(controller);
}

function diagnose(graph: Graph, home: string | undefined, controller: Controller): Problem | undefined {
  const { name, ref, state, confidence } = controller;
  if (!ref) return undefined;
  const shared = { culprit: ref, confidence, evidence: controller.evidence.map(quote) };
  const swept = terminatingNamespace(graph, ref.namespace);
  const order = sweepsPodsFirst(graph.snapshot) ? "deletes its pods first" : "is being deleted";
  const elsewhere = `Run ${name} from another namespace until it has cleaned up.`;

  if (state === "missing") {
    const vanished = ref.namespace && graph.isComplete(NAMESPACE) && !graph.find({ ...NAMESPACE, name: ref.namespace });
    const place = ref.namespace === home ? "this namespace" : `namespace ${ref.namespace}`;
    const how = swept ? `: it ran in ${place}, which ${order}` : vanished ? `, along with ${place}` : "";
    const again = ref.namespace
      ? `Install ${name} again`
      : `If it runs outside the cluster, check on it there. Otherwise install ${name} again`;
    const remedy = swept ? elsewhere : `${again}, and keep it until it has cleaned up.`;
    return { ...shared, code: "ControllerMissing", summary: `${name} is gone${how}`, remedy };
  }
  if (state === "scaled-down") {
    const remedy = swept
      ? elsewhere
      : `Start it until it has cleaned up: ${kubectl(graph, "scale", ref, "--replicas=1")}`;
    return { ...shared, code: "ControllerScaledDown", summary: `${name} is scaled to zero`, remedy };
  }
  if (state === "unhealthy" && swept) {
    const summary = `${name} runs in namespace ${ref.namespace}, which is being deleted and takes its pods`;
    return { ...shared, code: "ControllerUnhealthy", summary, remedy: elsewhere };
  }
  const lost = controller.needs.find((need) => isStoppedWithout(graph, need, controller));
  if (lost) {
    // Only these kinds have `rollout restart`.
    const restart = ["Deployment", "StatefulSet", "DaemonSet"].includes(ref.kind)
      ? `, then: ${kubectl(graph, "rollout restart", ref)}`
      : ", then restart its pods.";
    return {
      ...shared,
      code: "DependencyMissing",
      via: [ref],
      culprit: lost,
      summary: `${name} cannot work without ${describe(lost)}, which no longer exists`,
      evidence: [`${describe(ref)} names it`, ...shared.evidence],
      remedy: `Create ${describe(lost)} again${restart}`,
    };
  }
  if (state !== "unhealthy") return undefined;
  const command =
    controller.problem === "keeps crashing"
      ? kubectl(graph, "logs", ref, "--previous")
      : kubectl(graph, "describe", controller.pods[0] ?? ref);
  const remedy = `Get it running, and it will finish the job. Start with: ${command}`;
  return { ...shared, code: "ControllerUnhealthy", summary: `${name} ${controller.problem}`, remedy };
}

/** A running pod has already read its Secrets, but its token stops working when its ServiceAccount is deleted. */
function isStoppedWithout(graph: Graph, need: Ref, { state, problem }: Controller): boolean {
  if (need.uid || !graph.isComplete(need, need.namespace)) return false;
  if (need.kind === SERVICE_ACCOUNT.kind) return need.name !== "default";
  return state === "unhealthy" && problem !== "keeps crashing" && problem !== "cannot be scheduled";
}
