import { IMMORTAL_NAMESPACES, isBuiltIn, isNamespace } from "../../model/kinds.ts";
import { lacks, type WriteSource } from "../edges.ts";

/** The names that the API server never lets anyone delete, by kind. */
const UNDELETABLE: Record<string, { names: readonly string[]; remedy: string }> = {
  Namespace: { names: IMMORTAL_NAMESPACES, remedy: "Delete what is in it instead." },
  PriorityClass: { names: ["system-node-critical", "system-cluster-critical"], remedy: "Leave it out of the delete." },
};

export function canBeDeleted(namespace: string | undefined): namespace is string {
  return Boolean(namespace) && !IMMORTAL_NAMESPACES.includes(namespace!);
}

export const undeletableObjects: WriteSource = {
  write(_, object, { operation }) {
    const fixed = operation === "DELETE" && Object.hasOwn(UNDELETABLE, object.kind) && UNDELETABLE[object.kind];
    if (!fixed || !fixed.names.includes(object.metadata.name) || !isBuiltIn(object)) return [];
    const summary = `the API server never lets this ${isNamespace(object) ? "namespace" : object.kind} be deleted`;
    return [lacks({ code: "Forbidden", summary, remedy: fixed.remedy })];
  },
};
