import { guardedDelete } from "../../kube/delete.ts";
import { isNamespace } from "../../model/kinds.ts";
import { isOrphaning, keepMark, ORPHAN } from "../../model/marks.ts";
import { isTerminating, refOf, type KubeObject, type Ref } from "../../model/object.ts";
import { isFarKind, type ChildKind } from "./child-kinds.ts";
import { isChild, isFar, isRetiredChild, wasAppliedFor, type ChildRef } from "./marks.ts";
import type { ChildrenPass } from "./pass.ts";

/** Deletes a child. If the child has changed, the new version is checked here, since its event may not wake the owner. */
export async function deleteChild(pass: ChildrenPass, child: KubeObject): Promise<"accepted" | "gone" | "spared"> {
  const stillApplies = (latest: KubeObject) =>
    (isChild(pass, latest) || isRetiredChild(pass.owner, latest)) && !keepMark(latest);
  const outcome = await guardedDelete(pass.client, child, { stillApplies, signal: pass.signal });
  if (outcome === "changed") return "spared";
  pass.cache?.deleted.add(child);
  return outcome === "gone" || outcome === "replaced" ? "gone" : "accepted";
}

/** Whether the object is the Namespace of a child that has to stay. */
export function isNamespaceOfAny(object: KubeObject, staying: readonly ChildRef[]): boolean {
  return isNamespace(object) && staying.some(({ namespace }) => namespace === object.metadata.name);
}

/** The collector removes the `orphan` finalizer within a moment, so an annotation keeps that choice across a restart. */
export async function recordOrphaning(pass: ChildrenPass): Promise<void> {
  if (pass.owner.metadata.annotations?.[ORPHAN] === "true" || !pass.childKinds().some(isFarKind)) return;
  await pass.annotateOwner(ORPHAN, "true");
}

/**
 * Deletes the children that the garbage collector cannot reach, and returns those that still exist.
 * An empty result rests on a consistent read. With `onlyRetired`, children that have our marks are left alone.
 */
export async function deleteFar(pass: ChildrenPass, { onlyRetired = false } = {}): Promise<Ref[]> {
  if (isOrphaning(pass.owner)) return [];
  const childKinds = onlyRetired ? [] : pass.childKinds();
  const children = (await pass.retiredChildren()).filter(({ metadata }) => isFar(pass.owner, metadata.namespace));
  for (const childKind of childKinds.filter(isFarKind)) {
    children.push(...(await pass.labelled(childKind, { consistent: true })).filter((child) => isChild(pass, child)));
  }
  const kept = children.filter(keepMark).map(refOf);
  const unwanted = children.filter((child) => !keepMark(child) && !isNamespaceOfAny(child, kept));
  const toDelete = unwanted.filter((child) => !isTerminating(child) && !pass.cache?.deleted.has(child));
  if (toDelete.length > 0) {
    if (!(await pass.rereadOwner())) return [];
    if (isOrphaning(pass.owner) || (await wasOrphaned(pass, childKinds))) {
      await recordOrphaning(pass);
      return [];
    }
  }
  const gone = new Set<KubeObject>();
  for (const child of toDelete) {
    if ((await deleteChild(pass, child)) === "gone") gone.add(child);
  }
  return unwanted.filter((child) => !gone.has(child)).map(refOf);
}

/** Detects an orphaning delete that the controller missed: all near children have lost their ownerReference. */
async function wasOrphaned(pass: ChildrenPass, childKinds: ChildKind[]): Promise<boolean> {
  let orphanFound = false;
  for (const childKind of childKinds) {
    if (isFarKind(childKind)) continue;
    for (const child of await pass.labelled(childKind, { consistent: true })) {
      if (isChild(pass, child)) return false;
      orphanFound ||= wasAppliedFor(pass, child) && !child.metadata.ownerReferences?.length;
    }
  }
  return orphanFound;
}
