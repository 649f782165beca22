import { mirrorCrd } from "./mirror/crd.ts";
import { deletionRuleCrd } from "./rule/crd.ts";

export function customResourceDefinitions() {
  return [deletionRuleCrd(), mirrorCrd()];
}
