// Checked against fluxcd/kustomize-controller at 186fb3b and fluxcd/helm-controller at 0f61a86: internal/controller.
import { groupBy, type Graph } from "../../../model/graph.ts";
import { perGraph, perKey } from "../../../model/memo.ts";
import { groupOf, hasFinalizer, keyOf, type Kind, type KubeObject, type Ref } from "../../../model/object.ts";
import { allAt, helmKeepMark, inOtherCluster, inventoryFrom, listedRef, pathsUnder, textAt } from "./deployer.ts";
import type { DeployerKind } from "./deployer.ts";
import { findRelease, releaseRecordedBy, type ReleaseName } from "../../../model/helm.ts";
import type { ToolRun, Treatment } from "../../tool-run.ts";
import { uninstallOf } from "./helm.ts";

const KUSTOMIZATION = { apiVersion: "kustomize.toolkit.fluxcd.io/v1", kind: "Kustomization" };
const HELM_RELEASE = { apiVersion: "helm.toolkit.fluxcd.io/v2", kind: "HelmRelease" };
const FINALIZER = "finalizers.fluxcd.io";
const SHARED_FIELDS = [
  ...pathsUnder(".spec", "suspend targetNamespace kubeConfig.secretRef.name kubeConfig.configMapRef.name"),
  ...pathsUnder(".status.inventory.entries[*]", "id v"),
];
/** Labels or annotations that exempt an object from a Kustomization's garbage collection. */
const EXEMPTIONS = Object.entries({
  "kustomize.toolkit.fluxcd.io/prune": "disabled",
  "kustomize.toolkit.fluxcd.io/reconcile": "disabled",
  "kustomize.toolkit.fluxcd.io/ssa": "ignore",
});

/** A Kustomization deletes the objects of its inventory that still carry its labels. */
export const fluxKustomization: DeployerKind = {
  kind: KUSTOMIZATION,
  product: "Flux",
  reads: {
    "Kustomization.kustomize.toolkit.fluxcd.io": [
      ...SHARED_FIELDS,
      ...pathsUnder(".spec", "prune deletionPolicy namePrefix nameSuffix"),
    ],
  },

  inventory(graph, kustomization) {
    const cluster = otherClusterOf(kustomization);
    return cluster ? inOtherCluster(cluster, listedBy(kustomization)) : inventoryFrom(graph, listedBy(kustomization));
  },

  spares(_, kustomization, object) {
    const labelled = labelledOwner(KUSTOMIZATION, object);
    if (!labelled) return "it no longer carries the Kustomization's labels";
    if (keyOf(labelled) !== keyOf(kustomization.metadata)) return `Kustomization ${keyOf(labelled)} has taken it over`;
    const { labels, annotations } = object.metadata;
    const exemption = EXEMPTIONS.find(([key, value]) =>
      [labels, annotations].some((marks) => marks?.[key]?.toLowerCase() === value),
    );
    return exemption && `it is marked ${exemption.join("=")}`;
  },

  sparesAll(kustomization, removal) {
    if (isSuspended(kustomization)) return "is suspended";
    const policy = (removal === "delete" && textAt(kustomization, ".spec.deletionPolicy")) || "MirrorPrune";
    if (policy === "MirrorPrune") return textAt(kustomization, ".spec.prune") === "true" ? undefined : "has prune off";
    return policy === "Delete" || policy === "WaitForTermination" ? undefined : `has deletionPolicy ${policy}`;
  },

  teardown(_, kustomization) {
    if (!hasFinalizer(kustomization, FINALIZER)) return undefined;
    const waits = textAt(kustomization, ".spec.deletionPolicy") === "WaitForTermination";
    return { finalizer: FINALIZER, policy: "Background", waits: waits ? "untilTimeout" : undefined };
  },

  namedOn: (_, object) => labelledOwner(KUSTOMIZATION, object),
};

/** A HelmRelease uninstalls its Helm release. Without the release's record, the marks on live objects tell what that holds. */
export const fluxHelmRelease: DeployerKind = {
  kind: HELM_RELEASE,
  product: "Flux",
  reads: {
    "HelmRelease.helm.toolkit.fluxcd.io": [
      ...SHARED_FIELDS,
      ...pathsUnder(".spec.uninstall", "deletionPropagation disableWait keepHistory"),
      ...pathsUnder(".spec", "releaseName storageNamespace"),
      ...pathsUnder(".status", "storageNamespace history[*].name"),
    ],
  },

  inventory(graph, release) {
    const cluster = otherClusterOf(release);
    if (cluster) return inOtherCluster(cluster, listedBy(release));
    const uninstall = uninstallBy(graph, release);
    if (uninstall) {
      const doubtOf = ({ fate, reason }: Treatment) => (fate === "maybe" ? reason : uninstall.failure?.reason);
      const deployed = [...uninstall.byObject.values()].map((one) => ({ object: one.object, doubt: doubtOf(one) }));
      return { deployed, notFound: uninstall.unseen };
    }
    const { deployed, notFound } = inventoryFrom(graph, listedBy(release));
    const listed = new Set(deployed.map(({ object }) => object));
    const unlisted = (installedByRelease(graph).get(keyOf(release.metadata)) ?? []).filter((one) => !listed.has(one));
    const doubt = "only its labels and annotations say that it is in the Helm release";
    return { deployed: [...deployed, ...unlisted.map((object) => ({ object, doubt }))], notFound };
  },

  spares(graph, release, object) {
    const treatment = uninstallBy(graph, release)?.byObject.get(object);
    if (!treatment)
      return isInHelmRelease(object) ? helmKeepMark(object) : "Helm does not count it as part of the release";
    if (releaseRecordedBy(object) && textAt(release, ".spec.uninstall.keepHistory") === "true")
      return "keepHistory is on";
    return treatment.fate === "spared" ? treatment.reason : undefined;
  },

  sparesAll: (release) => (isSuspended(release) ? "is suspended" : undefined),

  teardown(_, release) {
    if (!hasFinalizer(release, FINALIZER)) return undefined;
    const propagation = textAt(release, ".spec.uninstall.deletionPropagation");
    return {
      finalizer: FINALIZER,
      policy: propagation === "foreground" ? "Foreground" : propagation === "orphan" ? "Orphan" : "Background",
      waits: textAt(release, ".spec.uninstall.disableWait") === "true" ? undefined : "untilTimeout",
    };
  },

  namedOn: (_, object) => (isInHelmRelease(object) ? labelledOwner(HELM_RELEASE, object) : undefined),
};

/** The Helm release that a HelmRelease has installed, or will. */
export function releaseOfHelmRelease(release: KubeObject): ReleaseName {
  const at = (path: string) => textAt(release, path);
  const derived = [at(".spec.targetNamespace"), release.metadata.name].filter(Boolean).join("-");
  return {
    namespace: at(".status.storageNamespace") || at(".spec.storageNamespace") || release.metadata.namespace!,
    name: at(".status.history[*].name") || at(".spec.releaseName") || derived,
  };
}

const uninstalls = perKey<(ToolRun & { byObject: Map<KubeObject, Treatment> }) | undefined>();

/** Undefined if the release's record was not read. */
function uninstallBy(graph: Graph, release: KubeObject) {
  return uninstalls(graph, release.metadata.uid, () => {
    const recorded = findRelease(graph.snapshot.helmReleases, releaseOfHelmRelease(release));
    // Flux looks for the objects in the release's own namespace, wherever it keeps the record.
    const run = recorded && uninstallOf(graph, recorded, "Background", recorded.namespace);
    return run && { ...run, byObject: new Map(run.treatments.map((one) => [one.object, one])) };
  });
}

const isSuspended = (deployer: KubeObject) => textAt(deployer, ".spec.suspend") === "true";

function otherClusterOf(deployer: KubeObject): string | undefined {
  const [secret, map] = ["secretRef", "configMapRef"].map((ref) => textAt(deployer, `.spec.kubeConfig.${ref}.name`));
  if (!secret && !map) return undefined;
  return `that of ${secret ? "Secret" : "ConfigMap"} ${deployer.metadata.namespace}/${secret || map}`;
}

/** An entry's id is `namespace_name_group_kind`. A colon in the name, which RBAC allows, is written `__`. */
function listedBy(deployer: KubeObject): Ref[] {
  return allAt(deployer, ".status.inventory.entries[*]").flatMap((entry) => {
    const [namespace = "", ...rest] = textAt(entry, ".id").split("_");
    const [group = "", kind = ""] = rest.splice(-2);
    const name = rest.join("_").replaceAll("__", ":");
    return name ? listedRef({ group, version: textAt(entry, ".v"), kind, namespace, name }) : [];
  });
}

function labelledOwner(kind: Kind, { metadata: { labels } }: KubeObject): Ref | undefined {
  const group = groupOf(kind.apiVersion);
  const name = labels?.[`${group}/name`];
  return name ? { ...kind, namespace: labels[`${group}/namespace`], name } : undefined;
}

/** Hooks, and the CRDs of a chart's `crds` folder, get Flux's labels but not this annotation, and outlive an uninstall. */
const isInHelmRelease = ({ metadata }: KubeObject) => metadata.annotations?.["meta.helm.sh/release-name"] !== undefined;

const installedByRelease = perGraph((graph) => {
  const installed = graph.snapshot.objects.filter(
    (object) => isInHelmRelease(object) && !object.metadata.ownerReferences?.some(({ controller }) => controller),
  );
  return groupBy(installed, (object) => keyOf(labelledOwner(HELM_RELEASE, object) ?? { name: "" }));
});
