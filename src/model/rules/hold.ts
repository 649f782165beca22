// The reasons for which a rule holds a target, and their wording. Every command prints these same sentences.
import { CASCADE, RELEASE } from "../marks.ts";
import type { KubeObject } from "../object.ts";
import type { NotInForce } from "./in-force.ts";
import type { Rule } from "./rule.ts";
import type { Unknown } from "./view.ts";

export interface RuleHold {
  holds: true;
  reason:
    | "AwaitingDeletion"
    | "DependentsRemain"
    | "DeletingDependents"
    | "InvalidRule"
    | "NotInForce"
    | "Suspended"
    | "Unknown";
  /** Completes the sentence "The target …". */
  message: string;
  /** What has to go, or to start going, first. Targets can share this array: do not change it. */
  blockers: KubeObject[];
  /** The blockers that the rule is to delete now. */
  doomed: KubeObject[];
  /** Whether the rule's deadline has passed. */
  overdue?: boolean;
  /** For `NotInForce`: whether the annotation `lastrites.dev/cascade` would let the rule delete. */
  overridable?: boolean;
}

export function hold(reason: RuleHold["reason"], message: string, blockers: KubeObject[] = []): RuleHold {
  return { holds: true, reason, message, blockers, doomed: [] };
}

export function unknown({ reason }: Unknown, blockers: KubeObject[] = []): RuleHold {
  return hold("Unknown", `is held for want of an answer: ${reason}`, blockers);
}

/** `dependents` names what the rule would delete. */
export function notInForce(
  rule: Rule,
  { cause, overridable }: NotInForce,
  dependents: string,
  blockers: KubeObject[],
): RuleHold {
  const allow = overridable ? `${CASCADE}=${rule.name} to delete ${dependents}, or ` : "";
  const message =
    `is held because the rule cannot show that it was in force for this delete: ${cause}. ` +
    `Annotate it ${allow}${RELEASE}=${rule.name} to let it go ${overridable ? "alone" : `without ${dependents}`}`;
  return { ...hold("NotInForce", message, blockers), overridable };
}

/** Builds a kubectl command that acts on the held target, or on the rule. */
type CommandBuilder = (verb: string, object: "target" | "rule", ...words: string[]) => string;

/** What is wrong with the rule, and what a person can do. Undefined for a hold that ends when its blockers go. */
export function adviceFor(
  rule: Rule,
  { reason, overridable }: RuleHold,
  kubectl: CommandBuilder,
): { summary: string; remedy: string } | undefined {
  const advice = (state: string, remedy: string) => ({ summary: `DeletionRule ${rule.name} ${state}`, remedy });
  const annotate = (annotation: string) => kubectl("annotate", "target", `${annotation}=${rule.name}`);
  switch (reason) {
    case "InvalidRule":
      return advice("is invalid, and holds what it has", `Mend the rule: ${kubectl("edit", "rule")}`);
    case "Suspended":
      return advice(
        "is suspended",
        `Resume it: ${kubectl("patch", "rule", "--type=merge", "-p", '{"spec":{"suspend":false}}')}`,
      );
    case "Unknown":
      return advice("cannot tell whether dependents remain", "Restore what it cannot read, or correct the rule.");
    case "NotInForce":
      return advice(
        "cannot show that it was in force for this delete, so it deletes nothing",
        overridable
          ? `Decide whether the dependents should go. To have the rule delete them: ${annotate(CASCADE)}`
          : `Delete the dependents yourself, or keep them and let the target go: ${annotate(RELEASE)}`,
      );
    default:
      return undefined;
  }
}
