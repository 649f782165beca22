// The operator: one controller each for DeletionRules, Mirrors and Protections, over the patterns in `lifecycle/`.
import type { ManagerOptions } from "../lifecycle/manager-options.ts";
import { Manager } from "../lifecycle/manager.ts";
import type { RuleStatus } from "../lifecycle/rules/enforcement.ts";
import type { LabelSelector } from "../model/selector.ts";
import { controlMirrors } from "./mirror/controller.ts";
import { controlProtections } from "./protection/controller.ts";
import { controlRules } from "./rule/controller.ts";

interface OperatorOptions extends Omit<ManagerOptions, "name"> {
  /** The DeletionRules, Mirrors and Protections that this operator takes. Default: all. */
  selector?: LabelSelector;
}

export interface Operator {
  manager: Manager;
  /** The latest status of each rule that is being enforced, by name. */
  rules(): Map<string, RuleStatus>;
}

export function createOperator({ selector, ...options }: OperatorOptions): Operator {
  const manager = new Manager({ name: "lastrites", ...options });
  controlMirrors(manager, { selector });
  controlProtections(manager, { selector });
  return { manager, rules: controlRules(manager, { selector }) };
}
