// Which objects a Mirror's `adopt` takes over from an older agent.
import { controllerReference, groupKind, type KubeObject } from "../object.ts";
import { parsePath, valuesAt } from "../path.ts";
import { requiresMark, selectsByMark, type LabelSelector } from "../selector.ts";

/** What deleting an object of each kind can destroy. An adopted object is deleted with its source. */
const DESTROYS = new Map([
  ["PersistentVolumeClaim", "its volume"],
  ["PersistentVolume", "its data"],
  ["Namespace", "everything in it"],
  ["CustomResourceDefinition.apiextensions.k8s.io", "every object of its kind"],
]);
const CLAIMS_WHEN_DELETED = parsePath(".spec.persistentVolumeClaimRetentionPolicy.whenDeleted");

export function matchesAdopt(adopt: LabelSelector | undefined, object: KubeObject): boolean {
  return adopt !== undefined && requiresMark(adopt) && selectsByMark(adopt, object.metadata);
}

/** Why an object that the selector matches is still not adopted. */
export function reasonNotToAdopt(object: KubeObject): string | undefined {
  // A controller often copies its own labels to what it creates, so such an object's marks prove nothing.
  const controller = controllerReference(object);
  if (controller) return `${controller.kind} ${controller.name} controls it`;
  const takesClaims = valuesAt(object, CLAIMS_WHEN_DELETED).includes("Delete");
  const destroys = takesClaims ? "its claims and their volumes" : DESTROYS.get(groupKind(object));
  return destroys && `deleting it with its source would destroy ${destroys}`;
}
