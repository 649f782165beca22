import type { WhyTarget } from "../../analysis/why/index.ts";
import { claimsWithUnseenVolumes, volumesAtStake } from "../../change/fix/data.ts";
import { argumentsFor } from "../../graph/commands.ts";
import { atStakeOf } from "../../graph/index.ts";
import { terminatingNamespace } from "../../graph/timing.ts";
import type { Graph } from "../../model/graph.ts";
import { isNamespace } from "../../model/kinds.ts";
import { asRef, describe, identify, isTerminating, refOf, type KubeObject, type Ref } from "../../model/object.ts";
import { CLAIM, claimOf, losesDataOnRelease, VOLUME, volumesIn } from "../../model/volumes.ts";
import { shellCommand } from "../../model/words.ts";
import type { DataLoss, Line } from "./index.ts";
import { command } from "./lines.ts";
import { describeFully, naming } from "./names.ts";

/** What `why` says first of a terminating object whose deletion would destroy data that can still be saved. */
export function undoOffer(graph: Graph, target: WhyTarget, program: string): Line[] {
  const object = graph.find(target.object);
  if (!object || !isTerminating(object)) return [];
  const warning = (effect: string) => `Finishing this deletion ${effect}. If it was a mistake, call it off now:`;
  const volumes = savableVolumes(graph, [object]);
  const claims = claimsWithUnseenVolumes(graph, [object]).map(refOf);
  const effectOnData = (refs: Ref[], effect: (names: string) => string) =>
    refs.length > 0 && naming(refs, volumesIn(graph), (names) => warning(effect(names)));
  const [cleanup] = cleanupLosses(graph, object, target);
  const loss =
    effectOnData(volumes, (names) => `destroys the data on ${names}${delayText(graph, volumes)}`) ||
    effectOnData(claims, (names) => `probably destroys the data of ${names}: volumes could not be read`) ||
    (cleanup && {
      text: warning(cleanup.effect + (cleanup.object === object ? "" : ` (${describe(cleanup.object)})`)),
      objects: [refOf(cleanup.object)],
    });
  if (!loss) return [];
  // An object cannot be replaced while its namespace is terminating.
  const root = refOf(terminatingNamespace(graph, object.metadata.namespace) ?? object);
  // The least that a call-off needs. `undo` itself checks every right before it writes.
  const patched = claims.length > 0 ? [{ ...VOLUME, name: "" }] : volumes;
  const rights = [{ verb: "create", object: root }, ...patched.map((volume) => ({ verb: "patch", object: volume }))];
  return [loss, { ...command(`${program} ${shellCommand("undo", ...argumentsFor(graph, root))}`), rights }];
}

/** All data that is destroyed if the deletions of these targets finish, and that can still be saved. */
export function dataAtStake(graph: Graph, targets: readonly WhyTarget[]): DataLoss[] {
  const terminating = targets.flatMap((target) => {
    const object = graph.find(target.object);
    return object && isTerminating(object) ? { object, target } : [];
  });
  const roots = terminating.map(({ object }) => object);
  const volumes = savableVolumes(graph, roots);
  const claims = claimsWithUnseenVolumes(graph, roots).map(refOf);
  const cleanups = terminating.flatMap(({ object, target }) => cleanupLosses(graph, object, target));
  const losses = [
    ...volumes.map((object) => ({ object, effect: "destroys its data", confidence: "certain" as const })),
    ...claims.map((object) => ({
      object,
      effect: "probably destroys the data on its volume, which could not be read",
      confidence: "likely" as const,
    })),
    ...cleanups.map(({ object, effect }) => ({ object: refOf(object), effect, confidence: "likely" as const })),
  ];
  return [...new Map(losses.map((loss) => [identify(loss.object), loss])).values()].map(
    ({ object, effect, confidence }) => ({
      object,
      description: describeFully(object, volumesIn(graph)),
      reason: `finishing the deletion ${effect}`,
      confidence,
    }),
  );
}

function savableVolumes(graph: Graph, objects: readonly KubeObject[]) {
  const homeOf = (object: KubeObject) => (isNamespace(object) ? object.metadata.name : object.metadata.namespace);
  const roots = objects.filter((object) => graph.ofKind(CLAIM, homeOf(object)).length > 0);
  // Once its claim has gone, a volume is past saving by a call-off.
  return volumesAtStake(graph, roots)
    .filter((volume) => claimOf(graph, volume))
    .map(refOf);
}

/** The diagnosis has asked the same of the held objects, so the answers are at hand. */
function cleanupLosses(graph: Graph, root: KubeObject, { causes }: WhyTarget) {
  const held = causes.flatMap((cause) => cause.held.flatMap((ref) => graph.find(ref) ?? []));
  return [...new Set([root, ...held])].flatMap((object) => {
    const effect = object.metadata.finalizers?.map((one) => atStakeOf(graph, object, one)?.effect).find(Boolean);
    return effect ? { object, effect } : [];
  });
}

/** Ends a sentence that says that the data on these volumes is destroyed. Empty unless a Protection delays all of it. */
export function delayText(graph: Graph, volumes: readonly (Ref | KubeObject)[]): string {
  const isImmediate = volumes.flatMap((volume) => graph.find(asRef(volume)) ?? []).some(losesDataOnRelease);
  return isImmediate ? "" : " after the time for which a Protection keeps it";
}
