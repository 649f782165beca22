import type { Manager } from "../../lifecycle/manager.ts";
import { hasCode } from "../../model/errors.ts";
import { DELETION_RULE } from "../../model/rules/spec.ts";
import type { LabelSelector } from "../../model/selector.ts";

interface Readiness {
  /** Why this replica could not do the work, whether or not it leads. */
  problem(): string | undefined;
  close(): void;
}

const NOT_INSTALLED = 'the custom resource definitions are not installed: run "lastrites install --crds-only"';

/**
 * A replica is ready when it can read the DeletionRules. A standby is ready too, so that a rollout can finish. A replica
 * without rights is not, so that it never replaces a working replica. Problems of one rule show only in that rule's status.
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
      // An outage of the API server leaves the replica ready, since no other replica would do better.
      if (synced && !hasCode(error, "Forbidden", "Unauthorized")) return undefined;
      // Anyone can call the probe, so the server's message, which names the account, stays in the log.
      return error ? "cannot read DeletionRules: the log says why" : "DeletionRules have not been listed yet";
    },
    close: () => rules.close(),
  };
}
