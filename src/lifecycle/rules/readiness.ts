// Whether a rule is ready, and if not, why.
import { isAllowed } from "../../kube/access.ts";
import type { Client } from "../../kube/client.ts";
import { hasStatus } from "../../kube/errors.ts";
import { LastritesError, messageOf } from "../../model/errors.ts";
import { resourceName } from "../../model/kinds.ts";
import { groupOf, type Kind } from "../../model/object.ts";
import type { Rule } from "../../model/rules/rule.ts";
import type { RuleStatus } from "./enforcement.ts";

/** Undefined while the rule is still being set up and nothing has failed. */
export function readinessOf(
  rule: Rule,
  failure: unknown,
  setUp: boolean,
): Pick<RuleStatus, "ready" | "reason" | "message"> | undefined {
  const notReady = (reason: string, message: string) => ({ ready: false, reason, message });
  const ready = (reason: string, message: string) => ({ ready: true, reason, message });
  if (rule.problem) return notReady("InvalidRule", rule.problem);
  if (failure) return notReady(codeOf(failure), messageOf(failure));
  if (rule.withdrawing) return notReady("Withdrawing", "the rule stays until its terminating targets are gone");
  if (!setUp) return undefined;
  if (rule.spec.dryRun) return ready("DryRun", "the rule changes nothing, and status.preview shows what it would do");
  if (rule.spec.suspend) return ready("Suspended", "the rule holds as usual, and deletes nothing");
  if (rule.retires) return ready("Enforcing", `the finalizer ${rule.finalizer} is removed from every target`);
  if (rule.spec.removeOnly) return ready("Enforcing", `the finalizer ${rule.finalizer} is removed, and never added`);
  return ready("Enforcing", `targets carry the finalizer ${rule.finalizer}`);
}

/** Adds the object to an error. For an object whose namespace was removed by force, the server names only the namespace. */
export function errorAbout(object: string, error: unknown): LastritesError {
  const stranded = hasStatus(error, 404) && error.details.kind === "namespaces";
  const advice = stranded ? "; create that namespace again, and the object can be written" : "";
  return new LastritesError(codeOf(error), `${object}: ${messageOf(error)}${advice}`, { cause: error });
}

function codeOf(error: unknown): string {
  return error instanceof LastritesError ? error.code : "Failed";
}

/** Throws if a right that the rule needs only later is missing, so that this shows now and not during a deletion. */
export async function checkRights(client: Client, rule: Rule, signal: AbortSignal): Promise<void> {
  async function check(verb: string, kind: Kind, name?: string): Promise<void> {
    const resource = await client.discovery.resolve(kind);
    const access = { verb, group: groupOf(kind.apiVersion), resource: resource.plural, name };
    if (await isAllowed(client, access, signal)) return;
    throw new LastritesError("Forbidden", `cannot ${verb} ${resourceName(resource)}: the right is missing`);
  }

  if (rule.spec.dryRun) return;
  const cascading = rule.entries.filter(
    ({ onDelete, namespaced }) => onDelete === "Cascade" && namespaced !== undefined,
  );
  await Promise.all([
    check("patch", rule.target, rule.spec.target.names?.[0]),
    ...cascading.map((entry) => check("delete", entry)),
  ]);
}
