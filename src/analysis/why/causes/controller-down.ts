import type { Graph } from "../../../model/graph.ts";
import { NAMESPACE } from "../../../model/kinds.ts";
import { describe, type KubeObject, type Ref } from "../../../model/object.ts";
import { SERVICE_ACCOUNT } from "../../../model/workloads.ts";
import type { Controller } from "../../../graph/controllers/find.ts";
import { dyingNamespace, kubectl, quote, type Finding } from "../finding.ts";

/** The controller is gone, scaled to zero, without something that its pods need, or failing to run. */
export function controllerDown(graph: Graph, object: KubeObject, controller: Controller): Finding[] {
  const { name, ref, state, confidence } = controller;
  if (!ref) return [];
  const base = { object, culprit: ref, confidence, evidence: controller.evidence.map(quote) };
  const dying = dyingNamespace(graph, ref.namespace);
  const elsewhere = `Run ${name} from another namespace until it has cleaned up.`;

  if (state === "missing") {
    const vanished = ref.namespace && graph.isComplete(NAMESPACE) && !graph.find({ ...NAMESPACE, name: ref.namespace });
    const here = ref.namespace === object.metadata.namespace ? "this namespace" : `namespace ${ref.namespace}`;
    const how = dying ? `: it ran in ${here}, which deletes its pods first` : vanished ? `, along with ${here}` : "";
    const again = ref.namespace
      ? `Install ${name} again`
      : `If it runs outside the cluster, check on it there. Otherwise install ${name} again`;
    const remedy = dying ? elsewhere : `${again}, and keep it until it has cleaned up.`;
    return [{ ...base, code: "ControllerMissing", summary: `${name} is gone${how}`, remedy }];
  }
  if (state === "scaled-down") {
    const remedy = dying
      ? elsewhere
      : `Start it until it has cleaned up: ${kubectl(graph, "scale", ref, "--replicas=1")}`;
    return [{ ...base, code: "ControllerScaledDown", summary: `${name} is scaled to zero`, remedy }];
  }
  if (state === "unhealthy" && dying) {
    const summary = `${name} runs in namespace ${ref.namespace}, which is being deleted and takes its pods first`;
    return [{ ...base, code: "ControllerUnhealthy", summary, remedy: elsewhere }];
  }
  const lost = controller.needs.find((need) => stops(graph, need, controller));
  if (lost) {
    return [
      {
        ...base,
        code: "DependencyMissing",
        via: [ref],
        culprit: lost,
        summary: `${name} cannot work without ${describe(lost)}, which no longer exists`,
        evidence: [`${describe(ref)} names it`, ...base.evidence],
        remedy: `Create ${describe(lost)} again, then: ${kubectl(graph, "rollout", ref).replace("rollout", "rollout restart")}`,
      },
    ];
  }
  if (state !== "unhealthy") return [];
  const look =
    controller.problem === "keeps crashing"
      ? kubectl(graph, "logs", ref, "--previous")
      : kubectl(graph, "describe", controller.pods[0] ?? ref);
  const remedy = `Get it running, and it will finish the job. Start with: ${look}`;
  return [{ ...base, code: "ControllerUnhealthy", summary: `${name} ${controller.problem}`, remedy }];
}

/** A pod that runs has its Secrets already, but its token dies with its ServiceAccount. */
function stops(graph: Graph, need: Ref, { state, problem }: Controller): boolean {
  if (need.uid || !graph.isComplete(need, need.namespace)) return false;
  if (need.kind === SERVICE_ACCOUNT.kind) return need.name !== "default";
  return state === "unhealthy" && problem !== "keeps crashing" && problem !== "cannot be scheduled";
}
