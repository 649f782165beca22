// Server-side apply removes a field that a manifest has dropped only if no other field manager owns the field too.
// The tool that deployed an object before the bundle did is such a manager, so its claims have to be taken over.
import type { KubeObject, ManagedFieldsEntry } from "../../model/object.ts";
import { childAt, elementsOf } from "../../model/path.ts";
import { MANAGER } from "./applyset.ts";
import { ownFields } from "./compare.ts";
import type { ShippedItem } from "./context.ts";

/** The managers of `kubectl apply`. What they own came from manifests, which the bundle's manifests replace. */
const KUBECTL_APPLY = /^kubectl(-client-side-apply|-last-applied|-applyset)?$/;

/** A field, as the keys that lead to it in `fieldsV1`, with a line break between them. */
type Field = string;

/**
 * The `managedFields` to store before applying to this object, and the paths that the apply then removes or resets
 * as a result. Undefined if no other manager is in the way.
 */
export function takeOverFields(
  live: KubeObject,
  { entry, ref, applied }: Pick<ShippedItem, "entry" | "ref" | "applied">,
): { managedFields: ManagedFieldsEntry[]; removed: string[] } | undefined {
  const isAdoption = entry.action === "adopt";
  const owned = new Set(fieldsIn(ownFields(live)));
  const shipped = applied ? new Set(fieldsIn(ownFields(applied))) : owned;

  function fieldsToTake({ manager = "", operation, subresource }: ManagedFieldsEntry, fields: Field[]): Field[] {
    if (subresource) return [];
    // A `kubectl apply` that shares none of our fields came after ours, and added fields that are not ours to remove.
    if (KUBECTL_APPLY.test(manager) && (isAdoption || fields.some((field) => owned.has(field)))) return fields;
    if (isAdoption) return fields.filter((field) => shipped.has(field));
    // An update shares a field with us only if it came first. An apply may share a field on purpose, to keep it.
    return operation === "Update" ? fields.filter((field) => owned.has(field) && !shipped.has(field)) : [];
  }

  const taken = new Set<Field>();
  const others = (live.metadata.managedFields ?? []).flatMap((other) => {
    if (other.manager === MANAGER && !other.subresource) return [];
    const fields = fieldsIn(other.fieldsV1);
    const lost = new Set(fieldsToTake(other, fields).filter(mayTake));
    // The server stores `stringData` as `data`, and does not record that.
    for (const field of lost) taken.add(ref.kind === "Secret" ? field.replace(/^f:stringData/, "f:data") : field);
    const left = fields.filter((field) => !lost.has(field));
    return left.length > 0 ? { ...other, fieldsV1: toFieldsV1(left) } : [];
  });
  if (taken.size === 0) return undefined;
  const fieldsV1 = toFieldsV1([...owned, ...taken]);
  const ours = { manager: MANAGER, operation: "Apply", apiVersion: ref.apiVersion, fieldsType: "FieldsV1", fieldsV1 };
  const lastApplied = lastAppliedTo(live);
  const isWorthShowing = (field: Field) => !shipped.has(field) && (!lastApplied || isSetIn(lastApplied, field));
  const removed = [...taken].filter(isWorthShowing).map(toPath);
  return { managedFields: [...others, ours], removed: applied ? removed : [] };
}

/** The manifest of the last `kubectl apply`. It tells the fields that a person wrote from the server's defaults. */
function lastAppliedTo({ metadata }: KubeObject): object | undefined {
  try {
    const manifest = JSON.parse(metadata.annotations?.["kubectl.kubernetes.io/last-applied-configuration"] ?? "");
    return manifest.stringData ? { ...manifest, data: { ...manifest.data, ...manifest.stringData } } : manifest;
  } catch {
    return undefined;
  }
}

function isSetIn(manifest: object, field: Field): boolean {
  const descend = (value: unknown, key: string): unknown => {
    if (key.startsWith("f:")) return childAt(value, key.slice(2));
    if (!key.startsWith("k:")) return value;
    // A part of an element's key, such as a port's protocol, may have been left to its default.
    const parts = Object.entries(JSON.parse(key.slice(2)) as object);
    return elementsOf(value).find((element) =>
      parts.every(([name, part]) => (childAt(element, name) ?? part) === part),
    );
  };
  return field.split("\n").reduce(descend, manifest) !== undefined;
}

/** Another writer's finalizers and owners are never ours to remove. */
function mayTake(field: Field): boolean {
  return !/^f:metadata\nf:(finalizers|ownerReferences)/.test(field);
}

/** The leaves. A map or list that is owned as such has the leaf `.`, which is left out: only its contents count. */
function fieldsIn(fieldsV1: object = {}): Field[] {
  return Object.entries(fieldsV1).flatMap(([key, inner]: [string, object]) => {
    const below = fieldsIn(inner).filter((field) => field !== "." || key.startsWith("k:"));
    if (Object.keys(inner).length === 0) return key;
    return below.map((field) => `${key}\n${field}`);
  });
}

function toFieldsV1(fields: readonly Field[]): object {
  interface Tree {
    [key: string]: Tree;
  }
  const root: Tree = {};
  for (const field of fields) field.split("\n").reduce((tree, key) => (tree[key] ??= {}), root);
  return root;
}

function toPath(field: Field): string {
  const step = (key: string) =>
    key.startsWith("f:") ? `.${key.slice(2).replaceAll(".", "\\.")}` : `[${key.slice(2)}]`;
  return field.replace(/\n\.$/, "").split("\n").map(step).join("");
}
