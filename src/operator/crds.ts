import { deletionRuleCrd } from "./rule/crd.ts";

export function customResourceDefinitions() {
  return [deletionRuleCrd()];
}
