import type { Client } from "../../kube/client.ts";
import type { OwnerReference } from "../../model/object.ts";
import { policyOf } from "../../model/rules/policy.ts";
import type { Rule } from "../../model/rules/rule.ts";
import type { AdmissionPolicy } from "../admission-policy.ts";

/**
 * Keeps the policy in place while the rule refuses or cascades, and removes it otherwise. True once the policy is in force,
 * or not needed. False until its watch has synced.
 */
export async function ensureRulePolicy(
  policy: AdmissionPolicy,
  rule: Rule,
  { client, owner, signal }: { client: Client; owner: OwnerReference | undefined; signal: AbortSignal },
): Promise<boolean> {
  if (rule.spec.dryRun) return true;
  if (!rule.refuses && !rule.cascades) {
    if (policy.isPresent()) await policy.remove(signal);
    return true;
  }
  if (!policy.isRead()) return false;
  await policy.ensure(policyOf(rule, await client.discovery.resolve(rule.target), owner), signal);
  return true;
}
