// Deployers: objects that deploy other objects and keep a record of them. Each product's file fills in a `DeployerKind`
// (deployer.ts), the functions here answer for any deployer, and source.ts turns the answers into edges.
import type { Graph } from "../../../model/graph.ts";
import { perKey } from "../../../model/memo.ts";
import { describe, groupKind, type Kind, type KubeObject, type Ref } from "../../../model/object.ts";
import { behaviourUnder } from "../../profiles/index.ts";
import { argoApplication } from "./argo-cd.ts";
import { claimOfComposite } from "./crossplane.ts";
import type { DeployerKind, Inventory, Removal } from "./deployer.ts";
import { fluxHelmRelease, fluxKustomization } from "./flux.ts";
import { appliedManifestWork, manifestWork } from "./open-cluster-management.ts";

export type { Deployed, Inventory, Removal } from "./deployer.ts";

export const DEPLOYER_KINDS = [argoApplication, fluxHelmRelease, fluxKustomization, appliedManifestWork, manifestWork];

/** The annotations by which deployers claim or spare an object, beside the keep marks. */
export const DEPLOYER_ANNOTATIONS = [
  "argocd.argoproj.io/tracking-id",
  "kustomize.toolkit.fluxcd.io/ssa",
  "meta.helm.sh/release-name",
];

const BY_KIND = new Map(DEPLOYER_KINDS.map((one) => [one.kind.kind, one]));

/** Every object of a plan is looked up here, so the group is compared only once the kind's name fits. */
export function deployerKindOf(object: Kind): DeployerKind | undefined {
  const found = BY_KIND.get(object.kind);
  return found && groupKind(found.kind) === groupKind(object) ? found : undefined;
}

const inventories = perKey<Inventory | undefined>();

/** What a deployer has now, apart from itself. Undefined for an object that is no deployer. */
export function inventoryOf(graph: Graph, deployer: KubeObject): Inventory | undefined {
  const kind = deployerKindOf(deployer);
  if (!kind) return undefined;
  return inventories(graph, deployer.metadata.uid, () => {
    const inventory = kind.inventory(graph, deployer);
    return { ...inventory, deployed: inventory.deployed.filter(({ object }) => object !== deployer) };
  });
}

/** Why a prune by this deployer, or its deletion, removes nothing at all. Undefined if it does remove objects. */
export function whyAllSpared(graph: Graph, deployer: KubeObject, removal: Removal): string | undefined {
  const kind = deployerKindOf(deployer);
  const reason = kind?.sparesAll(deployer, removal) ?? (removal === "delete" && whyNoTeardown(graph, deployer));
  return reason ? `${describe(deployer)} ${reason}` : undefined;
}

function whyNoTeardown(graph: Graph, deployer: KubeObject): string | undefined {
  const teardown = deployerKindOf(deployer)?.teardown(graph, deployer);
  if (!teardown) return "has no finalizer under which it would delete anything";
  const skipped = behaviourUnder(graph, deployer, teardown.finalizer)?.skipped;
  return skipped && `skips its cleanup, since ${skipped}`;
}

/**
 * The deployer that would put this object back if it were deleted, going by the object's own marks. The `ref` has no
 * uid if the deployer is not in the snapshot. Undefined too if the snapshot shows that the deployer is gone.
 */
export function deployerOf(graph: Graph, object: KubeObject): { ref: Ref; product: string } | undefined {
  for (const kind of DEPLOYER_KINDS) {
    const named = kind.namedOn?.(graph, object);
    if (!named) continue;
    const uid = named.uid ?? graph.find(named)?.metadata.uid;
    if (uid) return { ref: { ...named, uid }, product: kind.product };
    // An Argo CD in another cluster may have deployed the object.
    if (kind === argoApplication || !graph.isComplete(named, named.namespace))
      return { ref: named, product: kind.product };
  }
  const claim = claimOfComposite(graph, object);
  return claim && { ref: claim, product: "Crossplane" };
}
