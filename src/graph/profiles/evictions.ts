import type { Graph } from "../../model/graph.ts";
import { defineKind, isTerminating, type KubeObject } from "../../model/object.ts";
import { childAt, elementsOf } from "../../model/path.ts";
import { selects, type LabelSelector } from "../../model/selector.ts";

interface Budget {
  spec?: { selector?: LabelSelector; unhealthyPodEvictionPolicy?: string };
  status?: { disruptionsAllowed?: number; currentHealthy?: number; desiredHealthy?: number };
}

const DISRUPTION_BUDGET = defineKind<Budget>("policy/v1", "PodDisruptionBudget");

/** The PodDisruptionBudget for which the API server refuses to evict this pod now, and why. */
export function evictionRefusal(graph: Graph, pod: KubeObject): { budget: KubeObject; reason: string } | undefined {
  const status = childAt(pod, "status");
  if (isTerminating(pod) || ["Pending", "Succeeded", "Failed"].includes(String(childAt(status, "phase"))))
    return undefined;
  const [budget, second] = graph
    .ofKind(DISRUPTION_BUDGET, pod.metadata.namespace)
    .filter(({ spec }) => spec?.selector && selects(spec.selector, pod.metadata.labels));
  if (!budget) return undefined;
  if (second)
    return { budget, reason: `${second.metadata.name} covers it too, and a pod with two budgets cannot be evicted` };
  const { disruptionsAllowed, currentHealthy = 0, desiredHealthy = 0 } = budget.status ?? {};
  const ready = elementsOf(childAt(status, "conditions")).some(
    (condition) => childAt(condition, "type") === "Ready" && childAt(condition, "status") === "True",
  );
  const met = currentHealthy >= desiredHealthy && desiredHealthy > 0;
  if (!ready && (met || budget.spec?.unhealthyPodEvictionPolicy === "AlwaysAllow")) return undefined;
  if (disruptionsAllowed !== 0) return undefined;
  return { budget, reason: `it allows 0 disruptions, with ${currentHealthy} healthy and ${desiredHealthy} required` };
}
