import { mirrorCrd } from "./mirror/crd.ts";
import { protectionCrd } from "./protection/crd.ts";
import { deletionRuleCrd } from "./rule/crd.ts";

export function customResourceDefinitions() {
  return [deletionRuleCrd(), mirrorCrd(), protectionCrd()];
}
