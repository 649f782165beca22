import { CRD, isCustomGroup } from "../model/kinds.ts";
import { defineKind, groupOf, type Kind } from "../model/object.ts";
import type { Client } from "./client.ts";

const DEFINITION = defineKind<{ spec: { names: { kind: string } } }>(CRD.apiVersion, CRD.kind);

/**
 * Whether a kind that is not served can have no objects, because no definition of it exists.
 * False for one that is served in another version, defined but not served, or behind an API that is down.
 */
export async function isKindGone(client: Client, kind: Kind, signal?: AbortSignal): Promise<boolean> {
  const group = groupOf(kind.apiVersion);
  if (!isCustomGroup(group)) return false;
  const [{ resources, unavailable }, definitions] = await Promise.all([
    client.discovery.refresh(),
    client.list(CRD, { metadataOnly: true, signal }),
  ]);
  const wanted = kind.kind.toLowerCase();
  const served = resources.filter(({ apiVersion }) => groupOf(apiVersion) === group);
  if (unavailable.some((apiVersion) => groupOf(apiVersion) === group)) return false;
  if (served.some((resource) => resource.kind.toLowerCase() === wanted || resource.plural === wanted)) return false;
  for (const { metadata } of definitions) {
    const [plural, ...domain] = metadata.name.split(".");
    if (domain.join(".") !== group || served.some((resource) => resource.plural === plural)) continue;
    const definition = await client.get({ ...DEFINITION, name: metadata.name }, { signal });
    if (definition?.spec.names.kind.toLowerCase() === wanted) return false;
  }
  return true;
}
