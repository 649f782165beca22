/** The ApplySet convention (KEP-3659), by which kubectl too records a set of objects. */
import { createHash } from "node:crypto";
import { LastritesError } from "../../model/errors.ts";
import { describe, groupKind, identify, isTerminating, type KubeObject, type Ref } from "../../model/object.ts";
import { labelOf } from "../../model/selector.ts";
import { VERSION } from "../../version.ts";

const ID = "applyset.kubernetes.io/id";
const TOOLING = "applyset.kubernetes.io/tooling";
const KINDS = "applyset.kubernetes.io/contains-group-kinds";
const NAMESPACES = "applyset.kubernetes.io/additional-namespaces";
export const PART_OF = "applyset.kubernetes.io/part-of";

/** On a member, naming that very member. Labels get copied to other objects; a copy of this gives itself away. */
const BUNDLED_AS = "lastrites.dev/bundled-as";
/** On the parent, new for each sync that writes, so that two at once notice each other. */
export const SYNC_ID = "lastrites.dev/sync-id";

const TOOL = "lastrites";
/** One for all bundles, so that an object that moves between two sheds the fields of the first. */
export const MANAGER = `${TOOL}-applyset`;

export type Parent = Ref & { namespace: string };

/** Where members may be. It must cover each of them from before it is made until it is seen gone. */
export interface Inventory {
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
  // What is hashed ends with the parent's group, which is the empty one.
  return `applyset-${createHash("sha256").update(`${name}.${namespace}.${kind}.`).digest("base64url")}-v1`;
}

export function marksOf(member: Ref, id: string) {
  return { labels: { [PART_OF]: id }, annotations: { [BUNDLED_AS]: identify(member) } };
}

export function isMember(object: KubeObject, id: string): boolean {
  const { labels, annotations } = object.metadata;
  return labelOf(labels, PART_OF) === id && annotations?.[BUNDLED_AS] === identify(object);
}

/** What a stored parent lists, if it is a parent that we may use. */
export function inventoryIn(stored: KubeObject, parent: Parent, adopt: boolean): Inventory {
  const { labels, annotations = {} } = stored.metadata;
  const refuse = (problem: string) => new LastritesError("InvalidParent", `${describe(parent)} ${problem}`);
  const tool = annotations[TOOLING]?.replace(/\/[^/]*$/, "");
  if (tool === undefined) throw refuse("exists and is not the record of a bundle: give the bundle another name");
  if (labels?.[ID] !== idOf(parent)) throw refuse(`has a label ${ID} that is not its own: it may be a copy`);
  if (tool !== TOOL && !adopt) throw refuse(`records an ApplySet of ${tool}: pass --adopt to take it over`);
  if (annotations[KINDS] === undefined) throw refuse(`has no annotation ${KINDS}, so its members cannot be found`);
  if (isTerminating(stored)) throw refuse("is being deleted");
  const split = (list = "") => list.split(",").map((name) => name.trim());
  return union({ kinds: split(annotations[KINDS]), namespaces: [parent.namespace, ...split(annotations[NAMESPACES])] });
}

export function inventoryOf(parent: Parent, members: readonly Ref[]): Inventory {
  const namespaces = [parent, ...members].map(({ namespace = "" }) => namespace);
  return union({ kinds: members.map(groupKind), namespaces });
}

export function union(...inventories: Inventory[]): Inventory {
  const all = (field: keyof Inventory) => [...new Set(inventories.flatMap((one) => one[field]))].filter(Boolean).sort();
  return { kinds: all("kinds"), namespaces: all("namespaces") };
}

export function parentManifest(parent: Parent, { kinds, namespaces }: Inventory, syncId: string) {
  const { apiVersion, kind, namespace, name } = parent;
  const annotations = {
    [TOOLING]: `${TOOL}/v${VERSION}`,
    [KINDS]: kinds.join(),
    [NAMESPACES]: namespaces.filter((other) => other !== namespace).join(),
    [SYNC_ID]: syncId,
  };
  return { apiVersion, kind, metadata: { namespace, name, labels: { [ID]: idOf(parent) }, annotations } };
}
