import type { Client } from "../../kube/client.ts";
import type { Graph } from "../../model/graph.ts";
import { isBuiltIn, isNamespace } from "../../model/kinds.ts";
import { refOf, type KubeObject } from "../../model/object.ts";
import { isClaim, VOLUME, type Volume } from "../../model/volumes.ts";
import { rightsOf, type RequiredRight } from "../rights.ts";
import { keepsStatus } from "./kinds.ts";
import { isUnfinished } from "./mark.ts";
import type { UndoPlan } from "./plan.ts";
import { unsettledVolumes, volumesAtRisk } from "./plan-volumes.ts";

/** The rights that the plan needs and the caller lacks. */
export function missingRights(
  client: Client,
  graph: Graph,
  plan: UndoPlan,
  alsoRetained: readonly Volume[] = [],
): Promise<string[]> {
  const { restores, existing, volumes, ties } = plan;
  const may = (verb: string, object: KubeObject, subresource?: string): RequiredRight => ({
    verb,
    object: refOf(object),
    subresource,
  });
  const mayEditVolume = (name: string) => ["get", "patch"].map((verb) => ({ verb, object: { ...VOLUME, name } }));
  const rights = restores.flatMap(({ original, replaces }) => [
    may("create", original),
    may("patch", original),
    ...(replaces && isNamespace(original) ? [may("update", original, "finalize")] : []),
    // An object that is still there is not given up for a copy without its status or its data.
    ...(replaces && !isBuiltIn(original) && keepsStatus(original, true) ? [may("patch", original, "status")] : []),
    ...(replaces && isClaim(replaces) && replaces.spec?.volumeName ? mayEditVolume(replaces.spec.volumeName) : []),
  ]);
  for (const { original, current } of existing) {
    if (restores.length > 0 || isUnfinished(current) || ties.mend(original, current))
      rights.push(may("patch", original));
  }
  const restored = new Set<KubeObject | undefined>(restores.map(({ original }) => original));
  const rebound = volumes.filter(({ claim }) => restored.has(claim)).map(({ name }) => name);
  const patched = [...volumesAtRisk(plan), ...unsettledVolumes(plan), ...alsoRetained].map(
    ({ metadata }) => metadata.name,
  );
  for (const name of [...rebound, ...patched]) rights.push(...mayEditVolume(name));
  return rightsOf(client)(graph, rights);
}
