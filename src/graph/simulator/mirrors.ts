import type { Graph } from "../../model/graph.ts";
import { copyKindOf, isMirrorFinalizer, KUBECONFIG_PREFIX, MIRROR, MIRROR_FINALIZER } from "../../model/mirror.ts";
import { CLAIM_PREFIX, claimsOn, isKept, NAME_LABEL } from "../../model/mirror/marks.ts";
import type { KubeObject } from "../../model/object.ts";
import { labelOf } from "../../model/selector.ts";
import { waitingFor } from "./kubernetes.ts";
import type { Effects, Hold, Surroundings } from "./types.ts";

/**
 * Adds what Mirrors do for this object, and gives the finalizers that this accounts for. A source's finalizer belongs
 * to another cluster, which a snapshot does not show: it is expected to finish.
 */
export function mirrorEffects(graph: Graph, object: KubeObject, world: Surroundings, effects: Effects): string[] {
  const finalizers = object.metadata.finalizers?.filter(isMirrorFinalizer) ?? [];
  for (const finalizer of finalizers) {
    if (finalizer === MIRROR_FINALIZER) withdraw(graph, object, world, effects);
    if (!finalizer.startsWith(KUBECONFIG_PREFIX)) continue;
    const name = finalizer.slice(KUBECONFIG_PREFIX.length);
    const mirror = graph.find({ ...MIRROR, name });
    const explain = () => ({
      code: "MirrorHolds",
      summary: `Mirror ${name} reaches its hub with this Secret, and holds it for as long as it does`,
      remedy: "Delete the Mirror too, or give it another Secret first.",
    });
    effects.holds.push(...world.finalizer(object, finalizer, true), { until: "gone", on: mirror && [mirror], explain });
  }
  return finalizers;
}

function withdraw(graph: Graph, source: KubeObject, world: Surroundings, { holds, asks }: Effects): void {
  const { name } = source.metadata;
  const after = world.finalizer(source, MIRROR_FINALIZER, true);
  holds.push(...after);
  const { spec, status } = graph.find({ ...MIRROR, name }) ?? {};
  if (spec?.deletionPolicy !== "Delete" || !spec.source) return;
  const copies = graph
    .ofKind(copyKindOf(spec))
    .filter((copy) => labelOf(copy.metadata.labels, NAME_LABEL) === name && !isKept(copy));
  const companions = [
    ...new Set((status?.companionKinds ?? spec.companions ?? []).flatMap((kind) => graph.ofKind(kind))),
  ].filter((companion) => `${CLAIM_PREFIX}${name}` in claimsOn(companion) && !isKept(companion));
  const isShared = (companion: KubeObject) => Object.keys(claimsOn(companion)).length > 1;
  const own = companions.filter((companion) => !isShared(companion));
  const first: Hold = { until: "taken", on: copies, explain: waitingFor };
  holds.push(first, { until: "taken", on: own, explain: waitingFor });
  const ask = { route: "mirror", source, reason: `Mirror ${name} has deletionPolicy Delete` } as const;
  asks.push({ of: copies, ask: { ...ask, after } }, { of: own, ask: { ...ask, after: [...after, first] } });
  for (const companion of companions.filter(isShared)) {
    const on = Object.keys(claimsOn(companion)).flatMap(
      (key) => graph.find({ ...MIRROR, name: key.slice(CLAIM_PREFIX.length) }) ?? [],
    );
    const provided: Hold = { until: "asked", on, explain: waitingFor };
    asks.push({ of: [companion], ask: { ...ask, after: [...after, first], provided, unsure: true } });
  }
}
