// The marks on a library controller's child that depend on its owner's uid.
import { createHash } from "node:crypto";
import { OWNER_UID } from "./marks.ts";
import { identify, isRecord, type KubeObject, type Ref } from "./object.ts";

/** A label that names the controller. Like `OWNER_UID` it narrows a search and proves nothing: tools copy labels. */
export const CONTROLLER = "lastrites.dev/controller";
/** An annotation with three digests, joined by dots: the child's identity, its manifest, and the fields that we own. */
export const APPLIED = "lastrites.dev/applied";

export function digest(value: unknown): string {
  const sorted = (_: string, part: unknown) =>
    isRecord(part) ? Object.fromEntries(Object.entries(part).toSorted(([a], [b]) => (a < b ? -1 : 1))) : part;
  return createHash("sha256").update(JSON.stringify(value, sorted)).digest("hex").slice(0, 16);
}

/** Covers the child's name, so a copy of the child under another name does not pass for a child. */
export function childIdentity(controller: string, ownerUid: string, child: Ref | KubeObject): string {
  return digest([controller, ownerUid, identify(child)]);
}

/** The value of `APPLIED` once the owner has this uid. Undefined if the object is not a child by its marks. */
export function withNewOwner(child: KubeObject, ownerUid: string): string | undefined {
  const { labels: { [CONTROLLER]: controller = "", [OWNER_UID]: formerUid = "" } = {}, annotations } = child.metadata;
  const [identity, ...rest] = annotations?.[APPLIED]?.split(".") ?? [];
  return identity === childIdentity(controller, formerUid, child)
    ? [childIdentity(controller, ownerUid, child), ...rest].join(".")
    : undefined;
}
