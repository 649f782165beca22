// What a Flux Kustomization or an Argo CD Application deletes when its source stops shipping an object.
import { LastritesError } from "../../../model/errors.ts";
import type { Graph } from "../../../model/graph.ts";
import { HOOK, RESOURCE_POLICY, releaseMarkedOn } from "../../../model/helm.ts";
import { isNamespace } from "../../../model/kinds.ts";
import type { Propagation } from "../../../model/marks.ts";
import { describe, identify, isTerminating, type KubeObject, type Ref } from "../../../model/object.ts";
import { textOf } from "../../../model/path.ts";
import { deletes, DROPPED, mayDelete, spares, unseenAmong, type ToolRun, type Treatment } from "../../tool-run.ts";
import { argoApplication, optionOf } from "./argo-cd.ts";
import { allAt, textAt, type Deployed } from "./deployer.ts";
import { fluxKustomization } from "./flux.ts";
import { deployerKindOf, deployerOf, inventoryOf } from "./index.ts";

const ARGO_HOOK = "argocd.argoproj.io/hook";

export const canPrune = (object: Ref | KubeObject) =>
  [argoApplication, fluxKustomization].includes(deployerKindOf(object)!);

/** The namespace that the deployer gives to manifests that name none. */
export const defaultNamespaceOf = (deployer: KubeObject) =>
  textAt(deployer, ".spec.destination.namespace") || textAt(deployer, ".spec.targetNamespace") || "default";

/**
 * The name and namespace under which the deployer applies a manifest of its source. Flux and Argo CD can run kustomize
 * once more, with settings of their own. A name that has the prefix and suffix already is taken to be rendered with them.
 */
export function asApplied(deployer: KubeObject, ref: Ref): Ref {
  const at = (flux: string, argo: string) =>
    textAt(deployer, `.spec.${flux}`) || textAt(deployer, `.spec.source.kustomize.${argo}`);
  const [namespace, prefix, suffix] = [
    at("targetNamespace", "namespace"),
    at("namePrefix", "namePrefix"),
    at("nameSuffix", "nameSuffix"),
  ];
  if (isNamespace(ref)) return { ...ref, name: namespace || ref.name };
  const keepsName =
    ["CustomResourceDefinition", "APIService"].includes(ref.kind) ||
    (ref.name.startsWith(prefix) && ref.name.endsWith(suffix));
  return {
    ...ref,
    ...(namespace && ref.namespace && { namespace }),
    name: keepsName ? ref.name : prefix + ref.name + suffix,
  };
}

/** All that the deployer has, whether or not it could be read. */
export function refsDeployedBy(graph: Graph, deployer: KubeObject): (Ref | KubeObject)[] {
  const { deployed, notFound, remote } = inventoryOf(graph, deployer)!;
  if (remote && deployed.length === 0) {
    const advice = "Plan on that cluster, with -f OLD in place of it";
    throw new LastritesError(
      "RemoteDeployer",
      `${describe(deployer)} deploys to another cluster (${remote.cluster}). ${advice}`,
    );
  }
  return [...deployed.map(({ object }) => object), ...notFound];
}

export function pruneBy(graph: Graph, deployer: KubeObject, shipped: readonly Ref[]): ToolRun {
  const staying = new Set(shipped.map(identify));
  const { deployed, notFound } = inventoryOf(graph, deployer)!;
  const dropped = deployed.filter(({ object }) => !staying.has(identify(object)));
  return {
    treatments: dropped.map((entry) => onPrune(graph, deployer, entry)),
    policy: policyOf(deployer),
    unseen: unseenAmong(
      graph,
      notFound.filter((ref) => !staying.has(identify(ref))),
    ),
    notes: [],
  };
}

function onPrune(graph: Graph, deployer: KubeObject, { object, doubt }: Deployed): Treatment {
  const kind = deployerKindOf(deployer)!;
  if (kind === fluxKustomization && textAt(deployer, ".spec.prune") !== "true")
    return spares(object, `${describe(deployer)} has prune off`);
  const spared = kind.spares(graph, deployer, object, "prune");
  if (spared) return spares(object, spared);
  // A suspended Kustomization prunes once it is resumed, and any Application once somebody syncs it with pruning.
  const postponed = kind.sparesAll(deployer, "prune");
  const unsure = postponed
    ? `${describe(deployer)} ${postponed}`
    : (doubt ?? (kind === argoApplication ? argoDoubt(deployer, object) : undefined));
  return unsure ? mayDelete(object, unsure) : deletes(object, DROPPED);
}

function argoDoubt(application: KubeObject, object: KubeObject): string | undefined {
  const { annotations = {} } = object.metadata;
  if (ARGO_HOOK in annotations || HOOK in annotations)
    return "it is a hook, which Argo CD deletes only by the hook's own policy";
  if (annotations["argocd.argoproj.io/compare-options"]?.includes("IgnoreExtraneous"))
    return "it is marked IgnoreExtraneous, so it goes only if something else starts a sync";
  return optionOf(application, object, "Prune") === "confirm"
    ? "Argo CD prunes it only once a person approves"
    : undefined;
}

function policyOf(deployer: KubeObject): Propagation {
  if (deployerKindOf(deployer) !== argoApplication) return "Background";
  const options = allAt(deployer, ".spec.syncPolicy.syncOptions[*]").map(textOf);
  if (options.includes("PrunePropagationPolicy=background")) return "Background";
  return options.includes("PrunePropagationPolicy=orphan") ? "Orphan" : "Foreground";
}

/**
 * For manifests with no deployer named. Each dropped object goes by the rules of the tool that its own marks name, and
 * otherwise as `kubectl delete` would delete it.
 */
export function pruneOfFiles(graph: Graph, old: readonly Ref[], shipped: readonly Ref[]): ToolRun {
  const staying = new Set(shipped.map(identify));
  const dropped = old.filter((ref) => !staying.has(identify(ref)));
  const policies = new Set<Propagation>();
  const treatments = dropped
    .flatMap((ref) => graph.find(ref) ?? [])
    .map((object) => {
      const deployer = graph.byUid(deployerOf(graph, object)?.ref.uid ?? "");
      const isPruned = deployer && canPrune(deployer) && !isTerminating(deployer);
      policies.add(isPruned ? policyOf(deployer) : "Background");
      if (isPruned) return onPrune(graph, deployer, { object });
      const isKept = releaseMarkedOn(object) && object.metadata.annotations?.[RESOURCE_POLICY] === "keep";
      return isKept
        ? spares(object, `it belongs to a Helm release, and is marked ${RESOURCE_POLICY}=keep`)
        : deletes(object, DROPPED);
    });
  return {
    treatments,
    policy: policies.size === 1 ? [...policies][0]! : "Background",
    unseen: unseenAmong(graph, dropped),
    notes: [],
  };
}
