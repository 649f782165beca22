// Parses a Protection, and says which objects are its targets.
import { LastritesError } from "../errors.ts";
import { RELEASE } from "../marks.ts";
import { groupKind, type KubeObject } from "../object.ts";
import type { Path } from "../path.ts";
import { annotationNames, inScope } from "../rules/coverage.ts";
import { parseDuration } from "../rules/deadline.ts";
import { compileTarget } from "../rules/rule.ts";
import type { Unknown, View } from "../rules/view.ts";
import { CLAIM } from "../volumes.ts";
import type { ProtectionSpec } from "./spec.ts";

/** A name that is valid both for an object and as the value of a label. */
const NAME = /^[a-z0-9]([-a-z0-9.]{0,61}[a-z0-9])?$/;

/** The kinds for which the API server asks no admission policy, by kind and group. */
const EXEMPT_KINDS = /^(Validating|Mutating)AdmissionPolicy(Binding)?\.admissionregistration\.k8s\.io$/;

/** A Protection, parsed and checked. */
export interface Protection {
  name: string;
  spec: ProtectionSpec;
  onDelete: "Refuse" | "Retain";
  /** `retainFor` in milliseconds. 0 under `Refuse`. */
  retainForMs: number;
  /** The fields of a target that `when` and `unless` read, which caches must keep. */
  targetPaths: Path[];
  /** Why the Protection is invalid. An invalid Protection has no targets, and the operator undoes nothing for it. */
  problem: string | undefined;
}

/** Never throws: what is wrong is the result's `problem`. `namespaced` is the scope of the target's kind, if known. */
export function compileProtection(name: string, spec: ProtectionSpec, namespaced?: boolean): Protection {
  const { onDelete = "Refuse", retainFor, reach, message, target } = spec;
  const base = { name, spec, onDelete, retainForMs: 0, targetPaths: [] };
  const retains = onDelete === "Retain";
  const retainForMs = parseDuration(retainFor ?? "") ?? 0;
  const checks: [holds: boolean, problem: string][] = [
    [NAME.test(name), "the name must have at most 63 lower-case letters, digits, dashes and dots"],
    [retains || onDelete === "Refuse", "onDelete must be Refuse or Retain"],
    [[undefined, "Namespace", "Cluster"].includes(reach), "reach must be Namespace or Cluster"],
    [!retains || groupKind(target) === CLAIM.kind, `onDelete: Retain is only for the kind ${CLAIM.kind}`],
    [!retains || retainForMs > 0, "onDelete: Retain needs retainFor, a duration above zero such as 168h or 7d"],
    [!EXEMPT_KINDS.test(groupKind(target)), `no policy can refuse the delete of a ${target.kind}`],
    [retains || retainFor === undefined, "retainFor needs onDelete: Retain"],
    [!retains || (reach ?? message) === undefined, "reach and message are only for onDelete: Refuse"],
  ];
  const failed = checks.find(([holds]) => !holds);
  if (failed) return { ...base, problem: failed[1] };
  try {
    const { paths } = compileTarget(target, { ...target, namespaced });
    return { ...base, retainForMs, targetPaths: paths, problem: undefined };
  } catch (error) {
    if (error instanceof LastritesError) return { ...base, problem: error.message };
    throw error;
  }
}

/** Whether the object, terminating or not, is a target that no annotation releases. `view` finds its Namespace. */
export function protects(protection: Protection, object: KubeObject, view: Pick<View, "find">): boolean | Unknown {
  const { problem, spec } = protection;
  if (problem || groupKind(object) !== groupKind(spec.target)) return false;
  return !annotationNames(protection, object, RELEASE) && inScope(spec.target, object, view);
}
