import { roleRefOf, type RoleBinding } from "../../model/rbac.ts";
import type { RequiredRight } from "../rights.ts";
import type { RepairStep, RepairWrite } from "./step.ts";

export function rightsForStep({ changes, afterwards = [] }: RepairStep): RequiredRight[] {
  return [...changes, ...afterwards].flatMap(rightsFor);
}

function rightsFor(change: RepairWrite): RequiredRight[] {
  const { verb, object } = change;
  if (verb === "create") {
    const role = "roleRef" in change.manifest && roleRefOf(change.manifest as RoleBinding);
    return [{ verb, object }, ...(role ? [{ verb: "bind", object: { ...role, namespace: object.namespace } }] : [])];
  }
  const write = verb === "finalize" ? { verb: "update", object, subresource: verb } : { verb, object };
  return [{ verb: "get", object }, write];
}
