// What the admission policies of DeletionRules and Protections have in common.
import { sha256 } from "./digest.ts";
import type { Match } from "./admission-match.ts";
import { POLICY, POLICY_BINDING } from "./admission.ts";
import { FOREGROUND_FINALIZER, ORPHAN_FINALIZER, RELEASE } from "./marks.ts";
import type { Kind, KubeObject, Manifest } from "./object.ts";
import { childAt } from "./path.ts";
import { isEmptySelector } from "./selector.ts";

/** A text as a CEL string. JSON's escapes are all CEL's too. */
export const celString = (text: string) => JSON.stringify(text.toWellFormed());

// CEL about the object that is being deleted.
export const celHasFinalizer = (name: string) => `${celString(name)} in oldObject.metadata.?finalizers.orValue([])`;
export const celAnnotation = (key: string) => `oldObject.metadata.?annotations[?${celString(key)}].orValue("")`;
export const celIsReleased = (name: string) =>
  `${celAnnotation(RELEASE)}.split(",").exists(n, n.trim() == ${celString(name)})`;

/** CEL: whether the DELETE orphans the dependents. `byDefault` says whether the kind does so when no policy is named. */
export function celOrphans(byDefault: boolean): string {
  const unset = byDefault ? `!(${celHasFinalizer(FOREGROUND_FINALIZER)})` : celHasFinalizer(ORPHAN_FINALIZER);
  return (
    'has(request.options.propagationPolicy) ? request.options.propagationPolicy == "Orphan" : ' +
    `has(request.options.orphanDependents) ? request.options.orphanDependents : ${unset}`
  );
}

/** A policy and its binding, and the name of the Event that only this version of the policy refuses. */
export interface PolicyManifests {
  probe: string;
  manifests: (Manifest & Kind)[];
}

/**
 * A policy that checks the DELETEs of these resources. A new policy takes a second to come into force, so it also refuses
 * an Event named `probe`, and a dry run of that Event shows when this version is in force.
 */
export function deletePolicy(
  metadata: Manifest["metadata"] & { name: string },
  resources: readonly { group: string; plural: string }[],
  checks: { validations: object[]; variables?: object[]; matchConditions?: object[] },
): PolicyManifests {
  const deletes = resources.map(({ group, plural }) => ({
    apiGroups: [group],
    apiVersions: ["*"],
    resources: [plural],
    operations: ["DELETE"],
  }));
  const probe = `lastrites-probe-${sha256(
    JSON.stringify([...deletes, checks.validations, ...(checks.variables ?? [])]),
  ).slice(0, 16)}`;
  const probes = {
    apiGroups: [""],
    apiVersions: ["*"],
    resources: ["events"],
    resourceNames: [probe],
    operations: ["CREATE"],
  };
  const refusesProbe = { expression: 'request.operation == "DELETE"', message: "the policy is in force" };
  const spec = {
    failurePolicy: "Fail",
    matchConstraints: { resourceRules: [...deletes, probes] },
    ...checks,
    validations: [...checks.validations, refusesProbe],
  };
  const manifests = [
    { apiVersion: POLICY.apiVersion, kind: POLICY.kind, metadata, spec },
    {
      apiVersion: POLICY_BINDING.apiVersion,
      kind: POLICY_BINDING.kind,
      metadata,
      spec: { policyName: metadata.name, validationActions: ["Deny"] },
    },
  ];
  return { probe, manifests };
}

/** Whether someone has added a field to our policy's `matchConstraints` that exempts deletes. Applying ours undoes that. */
export function isNarrowed(policy: KubeObject): boolean {
  const match = (childAt(childAt(policy, "spec"), "matchConstraints") ?? {}) as Match;
  const deletes = (match.resourceRules ?? []).filter(({ operations }) => operations?.includes("DELETE"));
  return (
    ![match.namespaceSelector, match.objectSelector].every(isEmptySelector) ||
    Boolean(match.excludeResourceRules?.length) ||
    deletes.some(({ resourceNames = [], scope = "*" }) => resourceNames.length > 0 || scope !== "*")
  );
}
