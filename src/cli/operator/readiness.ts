import type { Manager } from "../../lifecycle/manager.ts";
import { hasCode } from "../../model/errors.ts";
import { DELETION_RULE } from "../../model/rules/spec.ts";
import type { LabelSelector } from "../../model/selector.ts";

export interface Readiness {
  /** Why this copy could not do the work, whether or not it leads. */
  problem(): string | undefined;
  close(): void;
}

const NOT_INSTALLED = 'the custom resource definitions are not installed: run "lastrites install --crds-only"';

/**
 * Ready means able to read the DeletionRules. A standby passes, so that a rollout ends, and a copy without rights
 * does not, so that it never replaces one that works. What is wrong with a single rule is for that rule's status.
 */
export function watchReadiness(manager: Manager, selector: LabelSelector): Readiness {
  let announced = false;
  const rules = manager.runtime.home.informers.subscribe(
    DELETION_RULE,
    { selector },
    {
      reads: [],
      onChange() {},
      onState() {
        const missing = hasCode(rules.error, "KindNotServed");
        if (missing && !announced) manager.logger.error({}, `${NOT_INSTALLED}; waiting for them`);
        announced = missing;
      },
    },
  );
  return {
    problem() {
      const { synced, error } = rules;
      if (hasCode(error, "KindNotServed")) return NOT_INSTALLED;
      // Through an outage of the API server the last list stands: no other copy would do better.
      if (synced && !hasCode(error, "Forbidden", "Unauthorized")) return undefined;
      // Anyone may ask for this, so the server's message, which names the account, stays in the log.
      return error ? "cannot read DeletionRules: the log says why" : "DeletionRules have not been listed yet";
    },
    close: () => rules.close(),
  };
}
