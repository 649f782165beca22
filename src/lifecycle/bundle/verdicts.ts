/** What may be written over, and what may be deleted. Pure. */
import { isAutoCreated, isNamespace } from "../../model/kinds.ts";
import { keepMark } from "../../model/marks.ts";
import { describe, groupKind, identify, isTerminating, refOf, type KubeObject, type Ref } from "../../model/object.ts";
import { childAt } from "../../model/path.ts";
import { isMember, PART_OF } from "./applyset.ts";
import { ownFields } from "./compare.ts";
import type { BundleEntry } from "./report.ts";

export type Verdict = Omit<BundleEntry, "object">;

const SYSTEM_NAMESPACES = new Set(["default", "kube-system", "kube-public", "kube-node-lease"]);

export function judgeShipped(live: KubeObject | undefined, id: string, adopt: boolean): Verdict {
  if (!live) return { action: "create", status: "planned" };
  const ours = isMember(live, id);
  const set = live.metadata.labels?.[PART_OF];
  const whose = set && set !== id ? "another bundle's" : "not this bundle's";
  if (!ours && !adopt) return { action: "none", status: "conflict", reason: `it exists and is ${whose}` };
  if (isTerminating(live)) return { action: "none", status: "waiting" };
  if (ours) return { action: "update", status: "planned" };
  return { action: "adopt", status: "planned", reason: `it was ${whose}` };
}

/**
 * For an object that has the bundle's label and is not shipped. `wanted` names a shipped or kept object that it owns.
 * Undefined for one that merely inherited the label from its maker.
 */
export function judgeDropped(live: KubeObject, id: string, wanted: Ref | undefined): Verdict | undefined {
  const kept = (reason: string): Verdict => ({ action: "none", status: "kept", reason });
  const owners = live.metadata.ownerReferences ?? [];
  if (!isMember(live, id)) {
    if (owners.length > 0 || groupKind(live) === "Endpoints") return undefined;
    return kept("it has the bundle's label, but no sync applied it");
  }
  if (isTerminating(live)) return { action: "none", status: "waiting" };
  const mark = keepMark(live);
  if (mark) return kept(`it is marked ${mark}`);
  if (isNamespace(live) && SYSTEM_NAMESPACES.has(live.metadata.name)) return kept("the cluster needs it");
  const shippedOwners = childAt(childAt(ownFields(live), "f:metadata"), "f:ownerReferences");
  const taker = owners.find(({ controller, uid }) => controller && !childAt(shippedOwners, `k:{"uid":"${uid}"}`));
  if (taker) return kept(`${taker.kind} ${taker.name} now controls it`);
  if (wanted) return { action: "none", status: "held", reason: `it owns ${describe(wanted)}, which is to stay` };
  return { action: "delete", status: "planned" };
}

/**
 * The contents of a Namespace or CRD that its deletion must not take. The others are `going`: deleted by this sync,
 * collected with what is, or made by Kubernetes itself. `isScanned` tells the kinds of which `contents` has all.
 */
export function occupants(
  contents: readonly KubeObject[],
  going: ReadonlySet<string>,
  isScanned: (kind: string) => boolean,
): KubeObject[] {
  const byUid = new Map(contents.map((object) => [object.metadata.uid, object]));
  const byIdentity = new Map(contents.map((object) => [identify(object), object]));
  const verdicts = new Map<string, boolean>();

  function goes(object: KubeObject): boolean {
    const { uid } = object.metadata;
    // Set first, so that a cycle of owners stays.
    if (!verdicts.has(uid)) verdicts.set(uid, false).set(uid, decide(object));
    return verdicts.get(uid) === true;
  }

  function decide(object: KubeObject): boolean {
    const { uid, labels, ownerReferences = [] } = object.metadata;
    const ref = refOf(object);
    if (going.has(uid)) return true;
    if (keepMark(object) || isMember(object, labels?.[PART_OF] ?? "")) return false;
    if (isAutoCreated(ref)) return true;
    // Endpoints follow their Service with no ownerReference.
    if (groupKind(ref) === "Endpoints" && labels?.[PART_OF] && ownerReferences.length === 0) {
      const service = byIdentity.get(identify({ ...ref, kind: "Service" }));
      return !service || goes(service);
    }
    return (
      ownerReferences.length > 0 &&
      ownerReferences.every((reference) => {
        const owner = byUid.get(reference.uid);
        return owner ? goes(owner) : going.has(reference.uid) || isScanned(groupKind(reference));
      })
    );
  }

  return contents.filter((object) => !goes(object));
}
