import { isNamespace } from "../../model/kinds.ts";
import type { KubeObject } from "../../model/object.ts";
import {
  FOREGROUND_FINALIZER,
  isEmptiedFirst,
  MISPLACED_SWEEP,
  namespaceFinalizers,
  ORPHAN_FINALIZER,
  SWEEP_FINALIZER,
  updatedFinalizers,
} from "../../model/propagation.ts";
import { CLAIM_PROTECTION, VOLUME_PROTECTION } from "../../model/volumes.ts";
import { childEffects } from "./children.ts";
import { kubernetesEffects, waitingFor } from "./kubernetes.ts";
import { mirrorEffects } from "./mirrors.ts";
import { ruleEffects } from "./rules.ts";
import type { State } from "./state.ts";
import type { Effects, Surroundings } from "./types.ts";

const COLLECTORS = [ORPHAN_FINALIZER, FOREGROUND_FINALIZER];
const SIMULATED = [CLAIM_PROTECTION, VOLUME_PROTECTION, SWEEP_FINALIZER];

/** All that asking this object to go sets off, the collector's cascade aside. */
export function effectsOf(state: State, object: KubeObject, world: Surroundings): Effects {
  const effects: Effects = { holds: [], asks: [] };
  kubernetesEffects(state, object, world, effects);
  childEffects(state.graph, object, effects);
  const ours = [
    ...ruleEffects(state.graph, object, world, effects),
    ...mirrorEffects(state.graph, object, world, effects),
  ];
  const finalizers = updatedFinalizers(object).filter((name) => !COLLECTORS.includes(name));
  for (const name of new Set([...finalizers, ...(isNamespace(object) ? namespaceFinalizers(object) : [])])) {
    if (!SIMULATED.includes(name) && !ours.includes(name)) effects.holds.push(...world.finalizer(object, name, false));
  }
  if (finalizers.includes(SWEEP_FINALIZER)) effects.holds.push({ outlook: "no", explain: () => MISPLACED_SWEEP });
  if (isEmptiedFirst(object)) effects.holds.push(...world.admission(object, "FINALIZE"));
  effects.holds.push(...world.infrastructure(object));

  // Taking a finalizer off is an update, which admission can refuse.
  if (state.gates(object, "UPDATE").length > 0) {
    const policies = finalizers.length > 0 ? [undefined] : (["Foreground", "Orphan"] as const);
    for (const under of policies) effects.holds.push({ under, until: "disowned", on: [object], explain: waitingFor });
  }
  return effects;
}
