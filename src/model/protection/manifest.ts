// Writes the Protections that `protect` prints and `audit` suggests.
import { shortDigest } from "../digest.ts";
import { groupBy } from "../graph.ts";
import { NAMESPACE_NAME_LABEL } from "../kinds.ts";
import { groupKind, type Kind, type Ref } from "../object.ts";
import type { LabelSelector } from "../selector.ts";
import { PROTECTION, type ProtectionSpec } from "./spec.ts";

export interface ProtectionManifest extends Kind {
  metadata: { name: string };
  spec: ProtectionSpec;
}

export type ProtectionSettings = Omit<ProtectionSpec, "target">;

/** The most names that the definition allows in one target. */
const MAX_NAMES = 1000;

/** A Protection for the objects of one kind, in one namespace or everywhere, that have these names or labels. */
export function protectionFor(
  {
    apiVersion,
    kind,
    namespace,
    names,
    selector,
  }: Kind & { namespace?: string; names?: string[]; selector?: LabelSelector },
  settings: ProtectionSettings,
): ProtectionManifest {
  const namespaceSelector = namespace ? { matchLabels: { [NAMESPACE_NAME_LABEL]: namespace } } : undefined;
  const target = { apiVersion, kind, namespaceSelector, names, selector };
  // A Protection for other objects must not replace this one, so the name ends in a hash of what it covers.
  const digest = shortDigest([groupKind(target), namespace, names, selector, settings.onDelete]).slice(0, 6);
  const words = `${namespace ?? ""} ${names?.length === 1 ? names[0] : kind}`.toLowerCase().slice(0, 56);
  const name = [...(words.match(/[a-z0-9]+/g) ?? []), digest].join("-");
  const spec = JSON.parse(JSON.stringify({ target, ...settings })) as ProtectionSpec;
  return { apiVersion: PROTECTION.apiVersion, kind: PROTECTION.kind, metadata: { name }, spec };
}

/** Protections for exactly these objects: one for each kind and namespace. */
export function protectionsFor(objects: readonly Ref[], settings: ProtectionSettings): ProtectionManifest[] {
  return [...groupBy(objects, (ref) => `${groupKind(ref)} ${ref.namespace}`).values()].flatMap((group) => {
    const names = group.map(({ name }) => name).sort();
    return Array.from({ length: Math.ceil(names.length / MAX_NAMES) }, (_, page) =>
      protectionFor({ ...group[0]!, names: names.slice(page * MAX_NAMES, (page + 1) * MAX_NAMES) }, settings),
    );
  });
}
