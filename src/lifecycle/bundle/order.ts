import { isBuiltIn, isContainer, isCrd } from "../../model/kinds.ts";
import { groupKind, groupOf, identify, type Kind, type KubeObject } from "../../model/object.ts";
import { namedBy } from "../../model/references.ts";
import { DELETION_RULE } from "../../model/rules/spec.ts";

const RBAC = "rbac.authorization.k8s.io";
const ADMISSION = "admissionregistration.k8s.io";

/** What others name, and what admission looks for when they are made. */
const FOUNDATIONS = new Set([
  "ServiceAccount",
  "Secret",
  "ConfigMap",
  "LimitRange",
  "ResourceQuota",
  `Role.${RBAC}`,
  `ClusterRole.${RBAC}`,
  "PriorityClass.scheduling.k8s.io",
  "RuntimeClass.node.k8s.io",
  "StorageClass.storage.k8s.io",
  "IngressClass.networking.k8s.io",
]);

/** What a controller runs as, and what it signs in with. */
const CONTROLLER_PARTS = new Set([
  "ServiceAccount",
  "Secret",
  "Pod",
  "Deployment.apps",
  "StatefulSet.apps",
  "DaemonSet.apps",
]);

export function isRule(kind: Kind): boolean {
  return groupKind(kind) === groupKind(DELETION_RULE);
}

/** Tells which of these objects a controller may run as, sign in with, start from or be reached through. */
export function controllerPartsAmong(objects: readonly KubeObject[]): (object: KubeObject) => boolean {
  const isPart = (kind: Kind) => CONTROLLER_PARTS.has(groupKind(kind)) || groupOf(kind.apiVersion) === RBAC;
  const needs = objects.filter((one) => isPart(one) || isCrd(one)).flatMap(namedBy);
  const named = new Set(needs.map(({ ref }) => identify(ref)));
  return (object) => isPart(object) || named.has(identify(object));
}

/** Calls from the API server to a workload go in after it: until it runs they would turn the rest away. */
function isHook(kind: Kind): boolean {
  return groupOf(kind.apiVersion) === ADMISSION || groupKind(kind) === "APIService.apiregistration.k8s.io";
}

export function applyWave(kind: Kind): number {
  if (isContainer(kind)) return 0;
  if (FOUNDATIONS.has(groupKind(kind)) || isRule(kind)) return 1;
  if (isHook(kind)) return 4;
  return isBuiltIn(kind) ? 2 : 3;
}

/** The reverse, except that a rule outlasts what it guards: it lets go of every target that is still live. */
export function pruneWave(kind: Kind): number {
  // A kind that vanishes while a Namespace is being searched would leave that search in doubt.
  if (isContainer(kind)) return isCrd(kind) ? 6 : 5;
  return isRule(kind) ? 4 : 4 - applyWave(kind);
}

/** The wave of a rule that guards a dropped Namespace or CRD. */
export const AFTER_CONTAINERS = 7;

export function inWaves<T>(items: readonly T[], waveOf: (item: T) => number): T[][] {
  const waves: T[][] = [];
  for (const item of items) (waves[waveOf(item)] ??= []).push(item);
  return waves.filter(Boolean);
}
