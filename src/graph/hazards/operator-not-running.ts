import { conditionOf } from "../../model/conditions.ts";
import type { Graph } from "../../model/graph.ts";
import { MIRROR } from "../../model/mirror.ts";
import { describe, hasFinalizer, type Kind, type KubeObject } from "../../model/object.ts";
import { childAt } from "../../model/path.ts";
import { isProtection, PROTECTION } from "../../model/protection/spec.ts";
import { covers } from "../../model/rules/coverage.ts";
import { judge } from "../../model/rules/judge.ts";
import { DELETION_RULE } from "../../model/rules/spec.ts";
import { workloadsIn } from "../../model/workloads.ts";
import { healthOf } from "../controllers/health.ts";
import { describeLease, isRenewed, leasesIn } from "../controllers/leases.ts";
import { namesOfWorkload } from "../controllers/names.ts";
import { enforcedIn } from "../rules.ts";
import { CONTROLLER_PATIENCE_MS, since } from "../timing.ts";
import type { Hazard } from "./hazard.ts";

/** The name of the operator's workload, image and Lease. */
const OPERATOR = "lastrites";

/** Rules, Mirrors and Protections that nobody is enforcing. Their finalizers hold until the operator is back. */
export function* operatorNotRunning(graph: Graph): Generator<Hazard> {
  if (graph.snapshot.origin !== "cluster") return;
  const sources: KubeObject[] = [DELETION_RULE, MIRROR, PROTECTION].flatMap((kind: Kind) => graph.ofKind(kind));
  const stopped = sources.length > 0 ? evidenceOfStop(graph, sources) : undefined;
  for (const object of sources) {
    const evidence = stopped ?? evidenceOfUnhandledChange(graph, object);
    if (!evidence) continue;
    const rule = enforcedIn(graph).find((one) => one.object === object)?.rule;
    const effect = isProtection(object)
      ? "it does not follow changes in the cluster"
      : "what has its finalizer cannot finish deleting, and nothing new is protected";
    yield {
      code: "OperatorNotRunning",
      object,
      confidence: "likely",
      reaches: (namespace) =>
        Boolean(rule && graph.ofKind(rule.target, namespace).some((one) => hasFinalizer(one, rule.finalizer))),
      message: `no operator is enforcing it, so ${effect}: ${evidence}`,
      remedy:
        'Start the operator ("lastrites install", or "lastrites operator"). If it runs, check its log and its --selector.',
    };
  }
}

function lastWriteTime({ metadata }: KubeObject, status: boolean): number {
  const entries = (metadata.managedFields ?? []).filter(({ subresource }) => (subresource === "status") === status);
  return Math.max(0, ...entries.map(({ time }) => Date.parse(time ?? "") || 0));
}

function evidenceOfStop(graph: Graph, sources: KubeObject[]): string | undefined {
  const leases = leasesIn(graph).filter(({ metadata }) => metadata.name === OPERATOR);
  if (leases.some((lease) => lease.spec?.holderIdentity && isRenewed(graph, lease))) return undefined;
  const copies = workloadsIn(graph).filter((workload) => namesOfWorkload(workload).includes(OPERATOR));
  const healths = copies.map((workload) => healthOf(graph, workload));
  if (healths.some(({ state }) => state === "running")) return undefined;
  // An operator that runs outside the cluster without a Lease is visible only by the status that it writes.
  const lastSeen = sources.reduce((last, source) => Math.max(last, lastWriteTime(source, true)), 0);
  const isBusy = Date.parse(graph.snapshot.takenAt) - lastSeen < CONTROLLER_PATIENCE_MS;
  const isNew = copies.some(({ metadata }) => since(graph, metadata.creationTimestamp) < 4 * CONTROLLER_PATIENCE_MS);
  if (healths[0]) return healths[0].state === "scaled-down" || !(isBusy || isNew) ? healths[0].evidence[0] : undefined;
  const [lease] = leases;
  const hasSuccessor = leases.every(({ spec }) => lastSeen > Date.parse(spec?.renewTime ?? "") + 15_000);
  if (!lease || hasSuccessor) return undefined;
  return lease.spec?.holderIdentity ? describeLease(graph, lease) : `${describe(lease)} has no holder`;
}

function evidenceOfUnhandledChange(graph: Graph, object: KubeObject): string | undefined {
  const observed = childAt(childAt(object, "status"), "observedGeneration");
  const changed = Math.max(
    lastWriteTime(object, false),
    Date.parse(object.metadata.deletionTimestamp ?? object.metadata.creationTimestamp ?? ""),
  );
  if (
    observed !== object.metadata.generation &&
    Date.parse(graph.snapshot.takenAt) - changed > CONTROLLER_PATIENCE_MS
  ) {
    return observed === undefined ? "it has never been given a status" : "its last change was never observed";
  }
  const enforced = enforcedIn(graph).find((one) => one.object === object);
  if (!enforced || conditionOf(object, "Ready")?.status !== "True") return undefined;
  const { rule, view } = enforced;
  const free = graph.ofKind(rule.target).find((target) => {
    const overdue =
      since(graph, target.metadata.deletionTimestamp) > CONTROLLER_PATIENCE_MS && hasFinalizer(target, rule.finalizer);
    return overdue && covers(rule, target, view) === true && !judge(rule, target, view, 1).holds;
  });
  return free && `${describe(free)} has no dependents left, and has not been let go`;
}
