import type { RuleStatus } from "../../lifecycle/rules/enforcement.ts";
import { conditionOf } from "../../model/conditions.ts";
import { MIRROR, type Mirror } from "../../model/mirror.ts";
import type { Kind, Stored } from "../../model/object.ts";
import { PROTECTION, type StoredProtection } from "../../model/protection/spec.ts";
import { DELETION_RULE } from "../../model/rules/spec.ts";
import type { LabelSelector } from "../../model/selector.ts";
import type { Operator } from "../../operator/operator.ts";
import type { Subscription } from "../../runtime/informer.ts";
import { aborted } from "../../runtime/time.ts";

type RuleSummary = Pick<RuleStatus, "ready" | "targets" | "heldTargets" | "held" | "overdueTargets" | "released">;

/** The status of each rule, Mirror and Protection of this operator, by name. Empty on a standby. */
export interface Statuses {
  rules: Map<string, RuleSummary>;
  mirrors: Map<string, Stored<Mirror>>;
  protections: Map<string, StoredProtection>;
}

/** Shares the controllers' watches, so it costs no request. */
export function watchStatuses(operator: Operator, selector: LabelSelector): () => Statuses {
  const { runtime } = operator.manager;
  function watch<T>(kind: Kind<T>): () => Map<string, Stored<T>> {
    let subscription: Subscription<T> | undefined;
    runtime.add(async (signal) => {
      subscription = runtime.home.informers.subscribe(kind, { selector }, { reads: "all", onChange() {} });
      await aborted(signal);
      subscription.close();
    });
    return () => new Map(subscription?.objects);
  }
  const [rules, mirrors, protections] = [watch(DELETION_RULE), watch(MIRROR), watch(PROTECTION)];
  return () => {
    // A rule that is displaced, or is starting, has no enforcement to ask. Its stored status is used instead.
    const stored = [...rules()].map(([name, rule]) => {
      const { targets = 0, heldTargets = 0, held = [], overdueTargets, released } = rule.status ?? {};
      return [
        name,
        { ready: conditionOf(rule, "Ready")?.status === "True", targets, heldTargets, held, overdueTargets, released },
      ] as const;
    });
    return {
      rules: new Map<string, RuleSummary>([...stored, ...operator.rules()]),
      mirrors: mirrors(),
      protections: protections(),
    };
  };
}
