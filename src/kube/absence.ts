import { CRD, isBuiltIn } from "../model/kinds.ts";
import { defineKind, groupOf, type Kind } from "../model/object.ts";
import type { Client } from "./client.ts";
import { hasStatus } from "./errors.ts";

const DEFINITION = defineKind<{ spec: { names: { kind: string } } }>(CRD.apiVersion, CRD.kind);

/**
 * Whether a kind that is not served can have no objects, because no definition of it exists.
 * False for a kind that is served in another version, defined but not served, or behind an API that is down.
 * Use it only for a kind that is known to have been served once.
 */
export async function isKindGone(client: Client, kind: Kind, signal?: AbortSignal): Promise<boolean> {
  const group = groupOf(kind.apiVersion);
  const [{ resources, unavailable }, definitions] = await Promise.all([
    client.discovery.refresh(),
    isBuiltIn(kind) ? [] : client.list(CRD, { metadataOnly: true, signal }),
  ]);
  const wanted = kind.kind.toLowerCase();
  const served = resources.filter(({ apiVersion }) => groupOf(apiVersion) === group);
  if (unavailable.some((apiVersion) => groupOf(apiVersion) === group)) return false;
  if (served.some((resource) => resource.kind.toLowerCase() === wanted || resource.plural === wanted)) return false;
  if (isBuiltIn(kind)) return true;
  for (const { metadata } of definitions) {
    const [plural, ...domain] = metadata.name.split(".");
    if (domain.join(".") !== group || served.some((resource) => resource.plural === plural)) continue;
    const definition = await client.get({ ...DEFINITION, name: metadata.name }, { signal });
    if (definition?.spec.names.kind.toLowerCase() === wanted) return false;
  }
  // An API server that has just started leaves aggregated APIs out of discovery, but answers for each at its own path.
  const { versions = [] } = await client
    .request<{ versions?: { groupVersion: string }[] }>("GET", `/apis/${group}`, { signal })
    .catch((error: unknown) => (hasStatus(error, 404) ? { versions: [] } : Promise.reject(error)));
  return versions.every(({ groupVersion }) => served.some(({ apiVersion }) => apiVersion === groupVersion));
}

/** `isKindGone` for a kind that a user typed. In a built-in group, an unknown kind is taken for a misspelling. */
export async function isTypedKindGone(client: Client, kind: Kind, signal?: AbortSignal): Promise<boolean> {
  return !isBuiltIn(kind) && isKindGone(client, kind, signal);
}

/** `isKindGone` for a kind that is on record as `Kind.group`, with no version. */
export function isNamedKindGone(client: Client, name: string, signal?: AbortSignal): Promise<boolean> {
  const [kind = "", ...domain] = name.split(".");
  return isKindGone(client, { apiVersion: `${domain.join(".")}/v1`, kind }, signal);
}
