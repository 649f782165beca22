/** What a sync may do to one object, judged by that object alone. `prune/holds.ts` judges what a deletion takes. */
import { IMMORTAL_NAMESPACES, isNamespace } from "../../model/kinds.ts";
import { keepMark } from "../../model/marks.ts";
import { groupKind, isTerminating, type KubeObject } from "../../model/object.ts";
import { childAt } from "../../model/path.ts";
import { bundleOf, PART_OF } from "./applyset.ts";
import { ownFields } from "./compare.ts";
import type { BundleEntry } from "./report.ts";

type Decision = Omit<BundleEntry, "object">;

const SYSTEM_NAMESPACES = [...IMMORTAL_NAMESPACES, "kube-node-lease"];

/** For a shipped object, given the object that has its name. */
export function judgeShipped(live: KubeObject | undefined, id: string, mayAdopt: boolean): Decision {
  if (!live) return { action: "create", status: "planned" };
  const isOurs = bundleOf(live) === id;
  const set = live.metadata.labels?.[PART_OF];
  const whose = set && set !== id ? "another bundle's" : "not this bundle's";
  if (!isOurs && !mayAdopt) return { action: "none", status: "conflict", reason: `it exists and is ${whose}` };
  if (isTerminating(live)) return { action: "none", status: "waiting" };
  if (isOurs) return { action: "update", status: "planned" };
  return { action: "adopt", status: "planned", reason: `it was ${whose}` };
}

/**
 * For an object that is not shipped, and has the bundle's label or is selected for adoption.
 * Undefined for an object that only inherited the label from the object that it was made for.
 */
export function judgeDropped(live: KubeObject, id: string, isSelected = false): Decision | undefined {
  const kept = (reason: string): Decision => ({ action: "none", status: "kept", reason });
  const owners = live.metadata.ownerReferences ?? [];
  if (bundleOf(live) !== id && !isSelected) {
    if (owners.length > 0 || groupKind(live) === "Endpoints") return undefined;
    return kept("it has the bundle's label, but no sync applied it");
  }
  if (isTerminating(live)) return { action: "none", status: "waiting" };
  const mark = keepMark(live);
  if (mark) return kept(`it is marked ${mark}`);
  if (isNamespace(live) && SYSTEM_NAMESPACES.includes(live.metadata.name)) return kept("the cluster needs it");
  const shippedOwners = childAt(childAt(ownFields(live), "f:metadata"), "f:ownerReferences");
  const newOwner = owners.find(({ controller, uid }) => controller && !childAt(shippedOwners, `k:{"uid":"${uid}"}`));
  if (newOwner) return kept(`${newOwner.kind} ${newOwner.name} now controls it`);
  return { action: "delete", status: "planned", ...(isSelected && { reason: "it is selected, and not shipped" }) };
}
