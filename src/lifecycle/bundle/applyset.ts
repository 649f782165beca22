/** The ApplySet convention (KEP-3659), by which kubectl too records a set of objects. */
import { sha256 } from "../../model/digest.ts";
import { LastritesError } from "../../model/errors.ts";
import { describe, groupKind, identify, isTerminating, type KubeObject, type Ref } from "../../model/object.ts";
import { labelOf } from "../../model/selector.ts";
import { VERSION } from "../../version.ts";

const ID = "applyset.kubernetes.io/id";
const TOOLING = "applyset.kubernetes.io/tooling";
const KINDS = "applyset.kubernetes.io/contains-group-kinds";
const NAMESPACES = "applyset.kubernetes.io/additional-namespaces";
export const PART_OF = "applyset.kubernetes.io/part-of";

/** An annotation with the member's own kind and name. It tells a member from an object that its marks were copied to. */
const BUNDLED_AS = "lastrites.dev/bundled-as";
/** An annotation on the parent, new for each sync that writes, so that an earlier sync notices a later one. */
export const SYNC_ID = "lastrites.dev/sync-id";
/** The same for each sync that finds nothing to write. */
export const CHECK_ID = "lastrites.dev/check-id";

const TOOL = "lastrites";
/** All bundles share one field manager, so that an object that moves to another bundle loses its old fields. */
export const MANAGER = `${TOOL}-applyset`;

export type Parent = Ref & { namespace: string };

/** Where members may be. It must cover each member from before the member is created until it is seen gone. */
export interface MemberScope {
  kinds: string[];
  namespaces: string[];
}

/** `name` is a Secret's, or `configmap/NAME`, as in kubectl's `--applyset`. */
export function parentOf(bundle: string, namespace: string): Parent {
  const [, resource = "secret", name] =
    /^(?:(secret|configmap)s?\/)?([a-z\d](?:[-.a-z\d]*[a-z\d])?)$/.exec(bundle) ?? [];
  if (!name || name.length > 253) {
    const problem = `${JSON.stringify(bundle)} cannot name a bundle: use lower-case letters, digits, dashes and dots`;
    throw new LastritesError("InvalidName", problem);
  }
  return { apiVersion: "v1", kind: resource === "secret" ? "Secret" : "ConfigMap", namespace, name };
}

export function idOf({ name, namespace, kind }: Parent): string {
  // The hashed text ends with the parent's API group, which is empty.
  return `applyset-${sha256(`${name}.${namespace}.${kind}.`, "base64url")}-v1`;
}

export function marksOf(member: Ref, id: string) {
  return { labels: { [PART_OF]: id }, annotations: { [BUNDLED_AS]: identify(member) } };
}

/** The id of the bundle that applied this object, if a bundle did. */
export function bundleOf(object: KubeObject): string | undefined {
  const { labels, annotations } = object.metadata;
  return annotations?.[BUNDLED_AS] === identify(object) ? labelOf(labels, PART_OF) : undefined;
}

/** Whether this object records a bundle, or another tool's ApplySet. */
export function isParent(object: KubeObject): boolean {
  return labelOf(object.metadata.labels, ID) !== undefined;
}

/** The kinds and namespaces that a stored parent lists. Throws if the object is not a parent that we may use. */
export function inventoryIn(stored: KubeObject, parent: Parent, adopt = false): MemberScope {
  const { labels, annotations = {} } = stored.metadata;
  const refuse = (problem: string) => new LastritesError("InvalidParent", `${describe(parent)} ${problem}`);
  const tool = annotations[TOOLING]?.replace(/\/[^/]*$/, "");
  if (tool === undefined) throw refuse("exists and is not the record of a bundle: give the bundle another name");
  if (labels?.[ID] !== idOf(parent)) throw refuse(`has a label ${ID} that is not its own: it may be a copy`);
  if (tool !== TOOL && !adopt) throw refuse(`records an ApplySet of ${tool}: pass --adopt to take it over`);
  if (annotations[KINDS] === undefined) throw refuse(`has no annotation ${KINDS}, so its members cannot be found`);
  if (isTerminating(stored)) throw refuse("is being deleted");
  const split = (list = "") => list.split(",").map((name) => name.trim());
  return mergeMemberScopes({
    kinds: split(annotations[KINDS]),
    namespaces: [parent.namespace, ...split(annotations[NAMESPACES])],
  });
}

export function memberScopeOf(parent: Parent, members: readonly Ref[]): MemberScope {
  const namespaces = [parent, ...members].map(({ namespace = "" }) => namespace);
  return mergeMemberScopes({ kinds: members.map(groupKind), namespaces });
}

export function mergeMemberScopes(...inventories: MemberScope[]): MemberScope {
  const all = (field: keyof MemberScope) =>
    [...new Set(inventories.flatMap((one) => one[field]))].filter(Boolean).sort();
  return { kinds: all("kinds"), namespaces: all("namespaces") };
}

export function parentManifest(parent: Parent, { kinds, namespaces }: MemberScope, syncId: string) {
  const { apiVersion, kind, namespace, name } = parent;
  const annotations = {
    [TOOLING]: `${TOOL}/v${VERSION}`,
    [KINDS]: kinds.join(),
    [NAMESPACES]: namespaces.filter((other) => other !== namespace).join(),
    [SYNC_ID]: syncId,
  };
  return { apiVersion, kind, metadata: { namespace, name, labels: { [ID]: idOf(parent) }, annotations } };
}
