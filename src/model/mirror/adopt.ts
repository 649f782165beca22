// Which objects a Mirror's `adopt` takes over from an older agent.
import { groupKind, type KubeObject } from "../object.ts";
import { parsePath, valuesAt } from "../path.ts";
import { selects, type LabelSelector } from "../selector.ts";

/** What deleting an object of each kind can destroy. An adopted object is deleted with its source. */
const DESTROYS = new Map([
  ["PersistentVolumeClaim", "its volume"],
  ["PersistentVolume", "its data"],
  ["Namespace", "everything in it"],
  ["CustomResourceDefinition.apiextensions.k8s.io", "every object of its kind"],
]);
const CLAIMS_WHEN_DELETED = parsePath(".spec.persistentVolumeClaimRetentionPolicy.whenDeleted");

/** False for a selector that an object with no labels would match. */
export function requiresMark({ matchLabels = {}, matchExpressions = [] }: LabelSelector): boolean {
  return (
    Object.keys(matchLabels).length > 0 || matchExpressions.some(({ operator }) => ["In", "Exists"].includes(operator))
  );
}

/** A key in the selector stands for the label or, if there is no such label, the annotation. */
export function matchesAdopt(adopt: LabelSelector | undefined, { metadata }: KubeObject): boolean {
  return adopt !== undefined && requiresMark(adopt) && selects(adopt, { ...metadata.annotations, ...metadata.labels });
}

/** A controller often copies its own labels to what it creates, so such an object's marks prove nothing. */
export function controllerOf({ metadata }: KubeObject) {
  return metadata.ownerReferences?.find(({ controller }) => controller);
}

/** Why an object that the selector matches is not adopted all the same. */
export function reasonNotToAdopt(object: KubeObject): string | undefined {
  const controller = controllerOf(object);
  if (controller) return `${controller.kind} ${controller.name} controls it`;
  const takesClaims = valuesAt(object, CLAIMS_WHEN_DELETED).includes("Delete");
  const destroys = takesClaims ? "its claims and their volumes" : DESTROYS.get(groupKind(object));
  return destroys && `deleting it with its source would destroy ${destroys}`;
}
