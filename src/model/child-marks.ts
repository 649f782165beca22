// The marks on a library controller's child that depend on its owner's uid.
import { shortDigest } from "./digest.ts";
import { OWNER_UID } from "./marks.ts";
import { identify, type KubeObject, type Ref } from "./object.ts";

/** A label that names the controller. Like `OWNER_UID` it narrows a search and proves nothing: tools copy labels. */
export const CONTROLLER = "lastrites.dev/controller";
/** An annotation with three digests, joined by dots: the child's identity, its manifest, and the fields that we own. */
export const APPLIED = "lastrites.dev/applied";

/** Covers the child's name, so a copy of the child under another name does not pass for a child. */
export function childIdentity(controller: string, ownerUid: string, child: Ref | KubeObject): string {
  return shortDigest([controller, ownerUid, identify(child)]);
}

/** The value of `APPLIED` once the owner has this uid. Undefined if the object is not a child by its marks. */
export function withNewOwner(child: KubeObject, ownerUid: string): string | undefined {
  const { labels: { [CONTROLLER]: controller = "", [OWNER_UID]: formerUid = "" } = {}, annotations } = child.metadata;
  const [identity, ...rest] = annotations?.[APPLIED]?.split(".") ?? [];
  return identity === childIdentity(controller, formerUid, child)
    ? [childIdentity(controller, ownerUid, child), ...rest].join(".")
    : undefined;
}
