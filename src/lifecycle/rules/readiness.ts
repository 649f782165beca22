import { hasStatus } from "../../kube/errors.ts";
import { LastritesError, messageOf } from "../../model/errors.ts";
import type { Rule } from "../../model/rules/rule.ts";
import type { RuleStatus } from "./enforcement.ts";

/** The server's message may not name the object: for one left in a namespace that was forced away, it names that. */
export function naming(object: string, error: unknown): LastritesError {
  const stranded = hasStatus(error, 404) && error.details.kind === "namespaces";
  const message = `${object}: ${messageOf(error)}${stranded ? "; create that namespace again, and the object can be written" : ""}`;
  return new LastritesError(error instanceof LastritesError ? error.code : "Failed", message, { cause: error });
}

export function readinessOf(
  rule: Rule,
  failure: unknown,
  done: boolean,
): Pick<RuleStatus, "ready" | "reason" | "message"> | undefined {
  if (rule.problem) return { ready: false, reason: "InvalidRule", message: rule.problem };
  if (failure)
    return {
      ready: false,
      reason: failure instanceof LastritesError ? failure.code : "Failed",
      message: messageOf(failure),
    };
  if (rule.withdrawing)
    return { ready: false, reason: "Withdrawing", message: "the rule stays until its terminating targets are gone" };
  if (!done) return undefined;
  if (rule.spec.suspend)
    return { ready: true, reason: "Suspended", message: "the rule holds as usual, and deletes nothing" };
  return { ready: true, reason: "Enforcing", message: `targets carry the finalizer ${rule.finalizer}` };
}
