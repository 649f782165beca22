// Who is to remove each finalizer of an object.
import type { Graph } from "../model/graph.ts";
import { knownFinalizer, soundsLikeGuard, type KnownFinalizer } from "../model/known-finalizers.ts";
import { FOREGROUND_FINALIZER, ORPHAN_FINALIZER } from "../model/marks.ts";
import { latestPerFinalizer } from "../model/memo.ts";
import type { Kind, KubeObject } from "../model/object.ts";
import { SWEEP_FINALIZER } from "../model/propagation.ts";
import { profilesIn } from "./profiles/profile-set.ts";
import { asGuarded, missingRuleOf, ruleOwning } from "./rules.ts";

export const isCollectorFinalizer = (name: string) => name === ORPHAN_FINALIZER || name === FOREGROUND_FINALIZER;

const OUR_DOMAIN = /^([^/]*\.)?lastrites\.dev\//;

const hasOurDomain = (finalizer: string) => OUR_DOMAIN.test(finalizer);

/** The object's finalizers, each once. In manifests they include those that the operator will add. */
export function distinctFinalizers(graph: Graph, object: KubeObject): readonly string[] {
  const { finalizers = [] } = asGuarded(graph, object).metadata;
  return finalizers.length > 1 ? [...new Set(finalizers)] : finalizers;
}

/** `nobody`: no program works on the finalizer, or another finalizer of the object stands for the same work. */
export const removerOf = latestPerFinalizer(findRemover);

function findRemover(
  graph: Graph,
  object: KubeObject,
  finalizer: string,
): "kubernetes" | "lastrites" | "other" | "nobody" {
  if (finalizer === SWEEP_FINALIZER) return "nobody";
  if (knownFinalizer(finalizer)?.runs === "builtin") return "kubernetes";
  const owning = ruleOwning(graph, object, finalizer);
  if (owning) return owning.finalizers[0] === finalizer ? "lastrites" : "nobody";
  if (missingRuleOf(graph, object, finalizer)) return "nobody";
  return hasOurDomain(finalizer) ? "lastrites" : "other";
}

/** Providers and distributions run these controllers beside the API server, where no workload shows them. */
const HOSTED =
  /^([^/]*\.)?(gke\.io|gke\.networking\.io|cloud\.google\.com|eks\.amazonaws\.com|k8s\.aws|cattle\.io|openshift\.io)(\/|$)/;

export const isHosted = (finalizer: string) => HOSTED.test(finalizer);

/** What is known of a finalizer on this kind: from the table of Kubernetes' and ours, or else from a profile. */
export function aboutFinalizer(graph: Graph, kind: Kind, finalizer: string): Omit<KnownFinalizer, "names"> | undefined {
  const known = knownFinalizer(finalizer);
  const spec = known ? undefined : profilesIn(graph).forFinalizer(kind, finalizer)?.spec;
  if (!spec) return known;
  const { role = "Cleanup", controller, forcing } = spec;
  return {
    controller: controller?.name ?? "its controller",
    role: ROLES[role],
    programs: controller?.programs,
    forcing: forcing?.cost ?? UNKNOWN_COST,
    ...(controller?.outside && { runs: "outside" }),
    ...(forcing?.destroys && { destroys: true }),
  };
}

const ROLES = { Cleanup: "cleanup", Guard: "guard", Record: "record" } as const;
const UNKNOWN_COST = "its cleanup is skipped: whatever was made for it elsewhere will leak";

/** What removing this finalizer by hand would cost. */
export function costOfForcing(graph: Graph, kind: Kind, finalizer: string): string {
  return aboutFinalizer(graph, kind, finalizer)?.forcing ?? UNKNOWN_COST;
}

/** Whether the finalizer keeps its object for others, as opposed to cleaning up after the object. */
export function isGuard(graph: Graph, kind: Kind, finalizer: string): boolean {
  const known = aboutFinalizer(graph, kind, finalizer);
  return known ? known.role === "guard" : soundsLikeGuard(finalizer);
}

/** Whether some controller keeps this object with a finalizer of its own, as many do for their rights and Secrets. */
export function isHeldByOthers({ metadata }: KubeObject): boolean {
  return metadata.finalizers?.some((name) => !hasOurDomain(name) && knownFinalizer(name)?.runs !== "builtin") ?? false;
}
