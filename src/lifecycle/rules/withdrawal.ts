import { isKindGone } from "../../kube/absence.ts";
import type { Client } from "../../kube/client.ts";
import { hasStatus } from "../../kube/errors.ts";
import { hasCode } from "../../model/errors.ts";
import { finalizersOwned } from "../../model/rules/coverage.ts";
import { Unknown } from "../../model/rules/view.ts";
import type { RuleCache } from "./cache.ts";

/** Whether, by a consistent read, no object carries a finalizer of the rule's. */
export async function hasWithdrawn(client: Client, cache: RuleCache, signal: AbortSignal): Promise<boolean> {
  const { rule } = cache;
  let left = false;
  try {
    await client.scan(
      rule.target,
      { metadataOnly: true, signal },
      (page) => {
        left ||= page.some((object) => {
          const owned = finalizersOwned(rule, object, cache, client.fieldManager);
          return owned instanceof Unknown || owned.length > 0;
        });
      },
      () => (left = false),
    );
    return !left;
  } catch (error) {
    const missing = hasCode(error, "KindNotServed") || hasStatus(error, 404);
    if (missing && (await isKindGone(client, rule.target, signal))) return true;
    throw error;
  }
}
