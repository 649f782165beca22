import type { Client } from "../../kube/client.ts";
import { probe } from "../../kube/snapshot/probe.ts";
import { LastritesError } from "../../model/errors.ts";
import { Graph } from "../../model/graph.ts";
import { isContainer } from "../../model/kinds.ts";
import { describe, type KubeObject } from "../../model/object.ts";
import { MAX_PROBES } from "../../analysis/plan/probes.ts";
import { schedule, type DeleteSchedule } from "./schedule.ts";

/** A namespace that turns out to be protected must not have been emptied first, so every step is tried beforehand. */
export async function withDryRuns(
  client: Client,
  { scope, waves, targets, cascade }: DeleteSchedule,
): Promise<DeleteSchedule> {
  const steps = waves.flatMap((wave) => wave.steps);
  const rank = (object: KubeObject) => (isContainer(object) ? 0 : scope.named.has(object) ? 1 : 2);
  const tried = steps
    .sort((a, b) => rank(a.object) - rank(b.object))
    .filter(({ object }, at) => at < MAX_PROBES || isContainer(object));
  const probes = await probe(
    client,
    tried.map(({ object }) => ({ object, propagation: scope.policyToSend(object), operation: "delete" })),
  );
  const answered = new Set(probes.map(({ uid }) => uid));
  const silent = tried.find(({ object }) => isContainer(object) && !answered.has(object.metadata.uid));
  if (silent && steps.some(({ object }) => rank(object) === 2)) {
    const problem = `a dry run did not tell whether ${describe(silent.object)} may be deleted`;
    throw new LastritesError("NoAnswer", `nothing was changed: ${problem}; try again`);
  }
  return schedule(new Graph({ ...scope.graph.snapshot, probes }), targets, cascade, scope.users);
}
