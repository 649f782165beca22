// Finds the objects that an older tool marked as its own, for `--adopt-selector`.
import { LastritesError } from "../../model/errors.ts";
import { isAutoCreated, resourceName, type ApiResource } from "../../model/kinds.ts";
import { controllerReference, groupKind, refOf, type KubeObject } from "../../model/object.ts";
import { labelOf, parseSelector, requiresMark, selectsByMark } from "../../model/selector.ts";
import { isParent, PART_OF, type MemberScope } from "./applyset.ts";
import type { SyncContext } from "./context.ts";

/** Where to look for objects to adopt, and how to recognise them. */
interface Adoption extends MemberScope {
  isSelected(this: void, object: KubeObject): boolean;
}

/** Undefined without a selector. `shipped` has the kinds and namespaces of the manifests. */
export function adoptionOf(
  sync: SyncContext,
  shipped: MemberScope,
  served: readonly ApiResource[],
): Adoption | undefined {
  const { adoptSelector, adoptKinds, adoptNamespaces } = sync;
  if (adoptSelector === undefined) return undefined;
  const kinds = adoptKinds?.map((name) => kindNamed(name, served)) ?? shipped.kinds;
  const namespaces = [...(adoptNamespaces ?? shipped.namespaces)];
  return { kinds, namespaces, isSelected: matcherFor(adoptSelector) };
}

/** Reads a selector in kubectl's syntax. A key stands for the label or, if there is no such label, the annotation. */
export function matcherFor(text: string): (object: KubeObject) => boolean {
  const selector = parseSelector(text, { anyValue: true });
  if (!requiresMark(selector)) {
    const problem = `the selector ${JSON.stringify(text)} would adopt objects with no mark at all`;
    throw new LastritesError("InvalidSelector", `${problem}: name a label or annotation that they must have`);
  }
  return (object) => selectsByMark(selector, object.metadata) && mayAdopt(object);
}

/** Marks get copied to what controllers create, and an object of another bundle is that bundle's to delete. */
function mayAdopt(object: KubeObject): boolean {
  if (controllerReference(object)) return false;
  // Kubernetes copies a Service's labels to its Endpoints, and sets no owner.
  if (groupKind(object) === "Endpoints" || isAutoCreated(refOf(object))) return false;
  return !isParent(object) && labelOf(object.metadata.labels, PART_OF) === undefined;
}

function kindNamed(name: string, served: readonly ApiResource[]): string {
  const spellings = (one: ApiResource) => [groupKind(one), one.kind, resourceName(one), one.plural, ...one.shortNames];
  const matching = served.filter((one) => spellings(one).some((known) => known.toLowerCase() === name.toLowerCase()));
  const kinds = [...new Set(matching.map(groupKind))];
  // A core kind has no group to tell it from its namesakes.
  const kind = kinds.length === 1 ? kinds[0] : kinds.find((one) => !one.includes("."));
  if (kind) return kind;
  const problem = kinds.length > 0 ? `could be ${kinds.join(" or ")}: name one` : "is no kind that the cluster serves";
  throw new LastritesError("KindNotServed", `cannot adopt: ${JSON.stringify(name)} ${problem}`);
}
