import { groupBy, type Graph } from "../../../model/graph.ts";
import { isContainer } from "../../../model/kinds.ts";
import { describe, describeSome, isTerminating, type KubeObject, type Ref } from "../../../model/object.ts";
import { CLAIM } from "../../../model/volumes.ts";
import { count } from "../../../model/words.ts";
import { controllingOwner } from "../../../model/workloads.ts";
import { takes, waitsFor, type Destroys, type Edge, type Hold, type Source } from "../../edges.ts";
import type { Deployed, Teardown } from "./deployer.ts";
import { behaviourUnder } from "../../profiles/index.ts";
import { DEPLOYER_KINDS, deployerKindOf, deployerOf, inventoryOf, whyAllSpared } from "./index.ts";

/** Deleting a deployer deletes what it deployed, apart from what it spares. */
export const inventories: Source = {
  reads: Object.fromEntries(DEPLOYER_KINDS.flatMap(({ reads }) => Object.entries(reads))),

  edges(graph, deployer) {
    if (!deployerKindOf(deployer)) return [];
    return judge(graph, deployer).flatMap(({ object, spared, doubt }): Edge[] => {
      const reason = spared ?? (doubt && `${describe(deployer)} may leave it: ${doubt}`);
      return reason ? [{ type: "leaves", list: "kept", object, reason }] : [];
    });
  },

  cleanup(graph, deployer, finalizer) {
    const teardown = deployerKindOf(deployer)?.teardown(graph, deployer);
    if (teardown?.finalizer !== finalizer || whyAllSpared(graph, deployer, "delete")) return [];
    const doomed = judge(graph, deployer).filter(({ spared }) => !spared);
    return [...deletes(graph, deployer, teardown, doomed), ...lossesOutOfSight(graph, deployer, finalizer)];
  },

  notes(graph, object) {
    const deployer = controllingOwner(graph, object) ? undefined : deployerOf(graph, object);
    if (!deployer) return [];
    return [`${deployer.product} ${describe(deployer.ref)} manages it, and may make it again if it is deleted.`];
  },
};

/** The inventory, each object with the reason why the deployer's deletion spares it, if there is one. */
function judge(graph: Graph, deployer: KubeObject): (Deployed & { spared: string | undefined })[] {
  const allSpared = whyAllSpared(graph, deployer, "delete");
  return inventoryOf(graph, deployer)!.deployed.map((entry) => ({
    ...entry,
    spared: allSpared ?? deployerKindOf(deployer)!.spares(graph, deployer, entry.object, "delete"),
  }));
}

function deletes(graph: Graph, deployer: KubeObject, teardown: Teardown, doomed: Deployed[]): Edge[] {
  const { finalizer, policy, waits, waveOf = () => 0, pausedBy = [] } = teardown;
  const objectsOf = (some: Deployed[]) => some.map(({ object }) => object);
  const underWay = [...new Set([...pausedBy, ...objectsOf(doomed)])].filter(isTerminating);
  const edges: Edge[] = [...(teardown.holds?.(objectsOf(doomed)) ?? [])];
  const earlier: Hold[] = [];
  if (underWay.length > 0 && waits === "untilGone") {
    const wait = waitsFor(underWay, "gone");
    edges.push(wait);
    if (pausedBy.length > 0) earlier.push(wait);
  } else if (underWay.length > 0 && waits && isTerminating(deployer)) {
    edges.push(waitsFor(underWay, "gone", { likely: true, racy: true }));
  }

  // The controller skips the teardown if this need has gone first.
  const behaviour = behaviourUnder(graph, deployer, finalizer);
  const need = behaviour?.needs.find(({ spec }) => spec.otherwise === "Skip")?.objects[0];
  const reason = `${deployerKindOf(deployer)!.product} deletes it with the ${deployer.kind} that deployed it`;
  const request = { route: "controller", recorded: true, reason, policy, keep: behaviour?.profile.spec.keep } as const;
  const live = doomed.filter(({ object }) => !isTerminating(object));
  for (const [, wave] of [...groupBy(live, ({ object }) => waveOf(object))].sort(([a], [b]) => b - a)) {
    const after = [...earlier];
    for (const [isDoubted, some] of groupBy(wave, ({ doubt }) => doubt !== undefined)) {
      const objects = objectsOf(some);
      edges.push(takes(deployer, objects, { ...request, after, pausedBy, unsure: isDoubted || need }));
      if (waits !== "untilGone") continue;
      const wait = waitsFor(objects, "taken", { racy: isDoubted, likely: isDoubted });
      edges.push(wait);
      earlier.push(wait);
    }
  }
  return edges;
}

/** What the deployer deletes in another cluster, or among the objects that were not read, cannot be followed. */
function lossesOutOfSight(graph: Graph, deployer: KubeObject, finalizer: string): Destroys[] {
  const { deployed, remote, notFound } = inventoryOf(graph, deployer)!;
  const unread = notFound.filter((ref) => !graph.isComplete(ref, ref.namespace) && !isUnserved(graph, ref));
  const reasons = [
    remote && `${listing(remote.objects)} in another cluster (${remote.cluster}), with all that goes with them`,
    unread.length > 0 && `${listing(unread)} that could not be read`,
    // Manifests and older snapshots have no inventory.
    !remote && deployed.length + notFound.length === 0 && "whatever it deployed, of which no record was found",
  ].filter(Boolean);
  if (reasons.length === 0) return [];
  const product = deployerKindOf(deployer)!.product;
  const what = reasons.join(", and ");
  const keep = behaviourUnder(graph, deployer, finalizer)?.profile.spec.keep;
  return [{ type: "destroys", object: deployer, reason: `${product} deletes ${what}`, what, keep, likely: true }];
}

const isUnserved = (graph: Graph, ref: Ref) => graph.snapshot.origin === "cluster" && !graph.resource(ref);

/** Names first the objects that are most likely to hold data. */
function listing(objects: readonly Ref[]): string {
  if (objects.length === 0) return "whatever it deployed";
  const holdsData = (ref: Ref) => Number(isContainer(ref) || ref.kind === CLAIM.kind);
  const sorted = objects.toSorted((a, b) => holdsData(b) - holdsData(a));
  return `${count(objects.length, "object")} (${describeSome(sorted)})`;
}
