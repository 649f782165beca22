// What ties a child to its owner, and how to tell from metadata alone that it is as we left it. All pure.
import { createHash } from "node:crypto";
import { OWNER_UID } from "../../model/marks.ts";
import { identify, isRecord, type KubeObject, type OwnerReference, type Ref } from "../../model/object.ts";
import { isLabelValue } from "../../model/selector.ts";

/** A label. Like `OWNER_UID` it narrows a search, and proves nothing: tools copy labels. */
export const CONTROLLER = "lastrites.dev/controller";
/** Annotation: three digests, of who this is, of the manifest, and of the fields that applying it gave us. */
export const SEAL = "lastrites.dev/applied";

/** An owner, and the controller on whose behalf it has children. */
export interface Parent {
  /** The value of the label `CONTROLLER`, and the field manager. */
  id: string;
  owner: KubeObject;
}

export type ChildRef = Pick<Ref, "apiVersion" | "kind" | "namespace" | "name">;

export function digest(value: unknown): string {
  const sorted = (_: string, part: unknown) =>
    isRecord(part) ? Object.fromEntries(Object.entries(part).toSorted(([a], [b]) => (a < b ? -1 : 1))) : part;
  return createHash("sha256").update(JSON.stringify(value, sorted)).digest("hex").slice(0, 16);
}

/** A name as a label value. One that does not fit keeps a digest, so that two never meet. */
export function controllerId(name: string): string {
  if (name && isLabelValue(name)) return name;
  const readable = name.replace(/[^A-Za-z0-9]+/g, "-").replace(/^-/, "");
  return `${readable.slice(0, 46)}${digest(name)}`;
}

export function childRefOf({ apiVersion, kind, metadata: { namespace, name } }: KubeObject): ChildRef {
  return { apiVersion, kind, namespace, name };
}

/** Whether the child is out of an ownerReference's reach. */
export function isFar(owner: KubeObject, namespace: string | undefined): boolean {
  return Boolean(owner.metadata.namespace) && owner.metadata.namespace !== namespace;
}

export function referenceTo({ apiVersion, kind, metadata: { name, uid } }: KubeObject): OwnerReference {
  return { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true };
}

export function referenceIn(child: KubeObject, owner: KubeObject): OwnerReference | undefined {
  return child.metadata.ownerReferences?.find(({ uid }) => uid === owner.metadata.uid);
}

export function labelsFor({ id, owner }: Parent): Record<string, string> {
  return { [CONTROLLER]: id, [OWNER_UID]: owner.metadata.uid };
}

/** The first part of the seal. A copy under another name carries one that is not its own. */
export function stampFor({ id, owner }: Parent, child: ChildRef): string {
  return digest([id, owner.metadata.uid, identify(child)]);
}

export function sealOf(child: KubeObject): { stamp?: string; manifest?: string; fields?: string } {
  const [stamp, manifest, fields] = child.metadata.annotations?.[SEAL]?.split(".") ?? [];
  return { stamp, manifest, fields };
}

function appliedBy(id: string, child: KubeObject) {
  const entries = child.metadata.managedFields;
  return entries?.find(
    ({ manager, operation, subresource }) => manager === id && operation === "Apply" && !subresource,
  );
}

/** Whoever changes or removes a field that we applied takes it out of this set. Defaults and status are never in it. */
export function fieldsDigest(id: string, child: KubeObject): string {
  return digest(appliedBy(id, child)?.fieldsV1 ?? null);
}

export function isUntouched(id: string, child: KubeObject): boolean {
  return sealOf(child).fields === fieldsDigest(id, child);
}

/** Whether we made or adopted this very object for this very owner. */
export function isStamped(parent: Parent, child: KubeObject): boolean {
  const { stamp } = sealOf(child);
  if (stamp !== undefined) return stamp === stampFor(parent, childRefOf(child));
  return child.metadata.labels?.[OWNER_UID] === parent.owner.metadata.uid && appliedBy(parent.id, child) !== undefined;
}

/** Whether this is ours to delete. A near object whose ownerReference was taken off has been set free. */
export function isChild(parent: Parent, child: KubeObject): boolean {
  if (!isStamped(parent, child)) return false;
  return isFar(parent.owner, child.metadata.namespace) || referenceIn(child, parent.owner) !== undefined;
}

/** Whether an object without our marks is one that an earlier version made for this owner. */
export function isOldChild(owner: KubeObject, child: KubeObject): boolean {
  const reference = referenceIn(child, owner);
  if (!reference || child.metadata.labels?.[CONTROLLER] !== undefined) return false;
  // Near the owner, a plain reference may be a user's way to have their own object collected.
  const alone = child.metadata.ownerReferences?.length === 1;
  return reference.controller === true || (alone && isFar(owner, child.metadata.namespace));
}
