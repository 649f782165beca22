// The labels and annotations that tie a child to its owner, and that show from metadata alone whether it has drifted.
import { APPLIED, childIdentity, CONTROLLER } from "../../model/child-marks.ts";
import { shortDigest } from "../../model/digest.ts";
import { OWNER_UID } from "../../model/marks.ts";
import { type KubeObject, type OwnerReference, type Ref } from "../../model/object.ts";
import { isLabelValue } from "../../model/selector.ts";

export { APPLIED, CONTROLLER };

/** An owner, and the controller that manages its children. */
export interface ManagedOwner {
  /** The value of the label `CONTROLLER`, and the field manager of the children. */
  controller: string;
  owner: KubeObject;
}

export type ChildRef = Pick<Ref, "apiVersion" | "kind" | "namespace" | "name">;

/** A controller's name as a label value. A name that has to be altered ends in a digest, so that it stays unique. */
export function controllerId(name: string): string {
  if (name && isLabelValue(name)) return name;
  const readable = name.replace(/[^A-Za-z0-9]+/g, "-").replace(/^-/, "");
  return `${readable.slice(0, 46)}${shortDigest(name)}`;
}

/** Whether a child in this namespace cannot have an ownerReference to the owner. */
export function isFar(owner: KubeObject, namespace: string | undefined): boolean {
  return Boolean(owner.metadata.namespace) && owner.metadata.namespace !== namespace;
}

export function referenceIn(child: KubeObject, owner: KubeObject): OwnerReference | undefined {
  return child.metadata.ownerReferences?.find(({ uid }) => uid === owner.metadata.uid);
}

export function labelsFor({ controller, owner }: ManagedOwner): Record<string, string> {
  return { [CONTROLLER]: controller, [OWNER_UID]: owner.metadata.uid };
}

export function identityDigest({ controller, owner }: ManagedOwner, child: ChildRef | KubeObject): string {
  return childIdentity(controller, owner.metadata.uid, child);
}

export function storedDigests(child: KubeObject): { identity?: string; manifest?: string; fields?: string } {
  const [identity, manifest, fields] = child.metadata.annotations?.[APPLIED]?.split(".") ?? [];
  return { identity, manifest, fields };
}

function appliedBy(controller: string, child: KubeObject) {
  return child.metadata.managedFields?.find(
    ({ manager, operation, subresource }) => manager === controller && operation === "Apply" && !subresource,
  );
}

/** A digest of the fields that the controller owns. Editing or removing such a field takes it from the controller. */
export function fieldsDigest(controller: string, child: KubeObject): string {
  return shortDigest(appliedBy(controller, child)?.fieldsV1 ?? null);
}

export function hasDrifted(controller: string, child: KubeObject): boolean {
  return storedDigests(child).fields !== fieldsDigest(controller, child);
}

/** Whether the controller created or adopted this object for this owner. */
export function wasAppliedFor(managed: ManagedOwner, child: KubeObject): boolean {
  const { identity } = storedDigests(child);
  if (identity !== undefined) return identity === identityDigest(managed, child);
  const labelled = child.metadata.labels?.[OWNER_UID] === managed.owner.metadata.uid;
  return labelled && appliedBy(managed.controller, child) !== undefined;
}

/** Whether the controller may delete this object. A near object that has lost its ownerReference is no child any more. */
export function isChild(managed: ManagedOwner, child: KubeObject): boolean {
  if (!wasAppliedFor(managed, child)) return false;
  return isFar(managed.owner, child.metadata.namespace) || referenceIn(child, managed.owner) !== undefined;
}

/** Whether an object without our marks was created for this owner by an earlier version of the controller. */
export function isRetiredChild(owner: KubeObject, child: KubeObject): boolean {
  const reference = referenceIn(child, owner);
  if (!reference || child.metadata.labels?.[CONTROLLER] !== undefined) return false;
  // On a near object, a reference without `controller` may be a user's way to have their own object collected.
  const soleOwner = child.metadata.ownerReferences?.length === 1;
  return reference.controller === true || (soleOwner && isFar(owner, child.metadata.namespace));
}
