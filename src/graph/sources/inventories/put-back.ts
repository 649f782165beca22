import type { Graph } from "../../../model/graph.ts";
import { perKey } from "../../../model/memo.ts";
import { describe, isTerminating, type KubeObject } from "../../../model/object.ts";
import type { Source } from "../../edges.ts";
import { argoApplication } from "./argo-cd.ts";
import { textAt } from "./deployer.ts";
import { fluxHelmRelease } from "./flux.ts";
import { deployerKindOf, deployerOf, inventoryOf } from "./index.ts";

/** A deployer creates again what its source still ships. */
export const putBackByDeployer: Source = {
  reads: {
    "Application.argoproj.io": [".spec.syncPolicy.automated.selfHeal"],
    "HelmRelease.helm.toolkit.fluxcd.io": [".spec.driftDetection.mode"],
  },

  putBack(graph, object) {
    // Controllers copy a deployer's marks to the objects that they make.
    if (object.metadata.ownerReferences?.some(({ controller }) => controller) || object.kind === "Endpoints")
      return undefined;
    const found = deployerOf(graph, object);
    if (!found) return undefined;
    const deployer = graph.byUid(found.ref.uid ?? "");
    if (deployer && (isTerminating(deployer) || !has(graph, deployer, object))) return undefined;
    const when = deployer ? whenPutBack(deployer) : "may put it straight back";
    return {
      by: found.ref,
      reason: `${found.product} ${describe(found.ref)} ${when}. To be rid of it, remove it from the source`,
    };
  },
};

const deployedSets = perKey<Set<KubeObject> | undefined>();

function has(graph: Graph, deployer: KubeObject, object: KubeObject): boolean {
  const deployed = deployedSets(graph, deployer.metadata.uid, () => {
    const inventory = inventoryOf(graph, deployer);
    return inventory && new Set(inventory.deployed.map((entry) => entry.object));
  });
  return deployed?.has(object) ?? true;
}

function whenPutBack(deployer: KubeObject): string {
  const at = (path: string) => textAt(deployer, `.spec.${path}`);
  const kind = deployerKindOf(deployer);
  if (at("suspend") === "true") return "puts it back once it is no longer suspended";
  if (
    kind === argoApplication &&
    (at("syncPolicy.automated.selfHeal") !== "true" || at("syncPolicy.automated.enabled") === "false")
  )
    return "puts it back at its next sync";
  if (kind === fluxHelmRelease && at("driftDetection.mode") !== "enabled")
    return "puts it back at its next upgrade, or straight away if the release has been uninstalled";
  return "puts it straight back";
}
