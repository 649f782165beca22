import { instancesOf } from "../../model/definitions.ts";
import type { Graph } from "../../model/graph.ts";
import { CRD } from "../../model/kinds.ts";
import { FOREGROUND_FINALIZER, ORPHAN_FINALIZER } from "../../model/marks.ts";
import { describe, describeSome, isTerminating, type KubeObject } from "../../model/object.ts";
import { blockingDependents, isCollectable, ownersOf } from "../../model/ownership.ts";
import { kubectl } from "../commands.ts";
import { lastResort, remark, waitsFor, type Edge, type Hold, type Source } from "../edges.ts";
import { unresolvableOwners } from "../evidence/unresolvable-owners.ts";
import { isCollectorFinalizer } from "../finalizers.ts";
import { unreadable } from "../problem.ts";
import { COLLECTOR, REACTION_MS, since, terminatingFor, upToKubernetes } from "../timing.ts";
import { isEvident, writeHolds } from "../writes.ts";

/** The collector looks for new kinds this often, and until then does not follow ownerReferences to or from them. */
const DISCOVERY_MS = 35_000;

/**
 * `foregroundDeletion` stays until no dependent with `blockOwnerDeletion` is left, and `orphan` until the collector has
 * taken its reference out of every dependent. Which dependents the collector deletes is in ../simulator/collector.ts.
 */
export const garbageCollector: Source = {
  edges(graph, owner) {
    const dependents = graph.dependents(owner.metadata.uid);
    if (dependents.length === 0) return [];
    const blocking = blockingDependents(graph, owner);
    const checked = dependents.filter((one) => isCollectable(one) && updateHolds(graph, one).length > 0);
    const edges: Edge[] = [];
    if (blocking.length > 0) {
      edges.push(
        waitsFor(blocking, "collected", {
          under: "Foreground",
          finalizer: FOREGROUND_FINALIZER,
          stalled: (dependent) => uncollected(graph, dependent, owner),
          breakCycle: (dependent) => unblocking(graph, dependent, owner),
        }),
      );
    }
    if (checked.length > 0) {
      const stalled = (dependent: KubeObject) => owedWriteHolds(graph, owner, updateHolds(graph, dependent));
      edges.push(waitsFor(checked, "disowned", { under: "Orphan", finalizer: ORPHAN_FINALIZER, stalled }));
    }
    return edges;
  },

  finalizer(graph, owner, finalizer) {
    if (!isCollectorFinalizer(finalizer) || !isTerminating(owner)) return [];
    const idle = upToKubernetes(graph, owner, COLLECTOR);
    const blind = graph.snapshot.origin !== "cluster" || graph.snapshot.unread.length > 0;
    return [
      lastResort(blind && idle.code !== "InProgress" ? unreadable(graph, "some kinds that may depend on it") : idle),
    ];
  },

  overdue(graph, object) {
    const owners = isCollectable(object) ? ownersOf(graph, object) : [];
    const present = owners.flatMap(
      (ownership) => ("owner" in ownership && ownership.state !== "wrong-namespace" && ownership.owner) || [],
    );
    const terminating = present.flatMap((owner) => terminatingAncestor(graph, owner) ?? []);
    if (owners.length === 0 || terminating.length < present.length) return [];
    const broken = unresolvableOwners(graph, object);
    if (broken.length > 0 || owners.some(({ state }) => state === "unknown")) return broken;
    // A dependent is left alone until its owner has really gone.
    if (owners.some(({ state }) => state === "solid")) return [waitsFor(terminating, "gone")];
    return uncollected(graph, object, present[0]);
  },

  notes: (graph, object) =>
    unresolvableOwners(graph, object).map(({ problem }) => `It will outlive its owner, since ${problem.summary}.`),

  assumptions(graph, deleted) {
    if (graph.snapshot.origin !== "cluster") return [];
    const isTied = ({ metadata }: KubeObject) => metadata.ownerReferences || graph.dependents(metadata.uid).length > 0;
    const unlearnt = graph
      .ofKind(CRD)
      .filter(({ metadata }) => since(graph, metadata.creationTimestamp) < DISCOVERY_MS)
      .filter((crd) => instancesOf(graph, crd).some((one) => isTied(one) && deleted.has(one)));
    const names = describeSome(unlearnt);
    return [unlearnt.length > 0 && `The collector may not know ${names} yet: wait half a minute before you delete.`];
  },
};

const updateHolds = (graph: Graph, dependent: KubeObject) =>
  writeHolds(graph, dependent, { operation: "UPDATE", sender: "collector" });

/** What the collector does to a dependent whose owner is going: if another owner keeps it, it only loses a reference. */
export function collectorWrite(graph: Graph, dependent: KubeObject): "DELETE" | "UPDATE" {
  return ownersOf(graph, dependent).some(({ state }) => state === "solid") ? "UPDATE" : "DELETE";
}

/** The holds on a write that the collector owes since `trigger` was deleted. A policy is suspected once it is late. */
function owedWriteHolds(graph: Graph, trigger: KubeObject, holds: Hold[]): Hold[] {
  const evident = holds.filter(isEvident);
  if (evident.length > 0 || terminatingFor(graph, trigger) < REACTION_MS) return evident;
  return holds.filter((hold) => hold.lastResort && !hold.later);
}

/** Why the collector has not dealt with a live dependent, as it should have since `trigger` was deleted. */
function uncollected(graph: Graph, dependent: KubeObject, trigger = dependent): Hold[] {
  const write = writeHolds(graph, dependent, { operation: collectorWrite(graph, dependent), sender: "collector" });
  const broken = unresolvableOwners(graph, dependent);
  const holds = broken.length > 0 ? [...broken, ...write.filter(isEvident)] : owedWriteHolds(graph, trigger, write);
  if (holds.length > 0) return holds;
  const idle = upToKubernetes(graph, dependent, COLLECTOR, trigger);
  const unseen = ownersOf(graph, dependent).find(({ state }) => state === "unknown")?.reference;
  if (!unseen || idle.code === "InProgress") return [remark(idle)];
  const risk = `if ${unseen.apiVersion} does not serve that kind, the collector leaves this object alone`;
  return [remark(unreadable(graph, `its owner ${unseen.kind} ${unseen.name}`, risk))];
}

/** The object, or the nearest of its sole owners, that is terminating. */
function terminatingAncestor(graph: Graph, object: KubeObject): KubeObject | undefined {
  const seen = new Set<KubeObject>();
  for (let at: KubeObject | undefined = object; at && !seen.has(at);) {
    if (isTerminating(at)) return at;
    seen.add(at);
    const owners: { uid: string }[] = at.metadata.ownerReferences ?? [];
    at = owners.length === 1 ? graph.byUid(owners[0]!.uid) : undefined;
  }
  return undefined;
}

/** How to make the dependent's reference to the owner stop blocking. */
export function unblocking(graph: Graph, dependent: KubeObject, owner: KubeObject) {
  const references = dependent.metadata.ownerReferences!;
  const index = references.findIndex(({ uid, blockOwnerDeletion }) => uid === owner.metadata.uid && blockOwnerDeletion);
  const patch = [{ op: "replace", path: `/metadata/ownerReferences/${index}/blockOwnerDeletion`, value: false }];
  const command = kubectl(graph, "patch", dependent, "--type=json", "-p", JSON.stringify(patch));
  return {
    reference: references[index],
    evidence: [
      `${describe(dependent)} names ${describe(owner)} as its owner with blockOwnerDeletion, and that owner is in foreground deletion`,
    ],
    forcing: "removing foregroundDeletion lets an owner go ahead of its other dependents",
    remedy: `Let that one reference stop blocking, and the collector finishes the rest: ${command}`,
  };
}
