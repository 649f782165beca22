// The kinds of an owner's children. They are recorded in an annotation on the owner before any such child is created,
// so that the controller knows which kinds to list after a restart.
import { isNamedKindGone } from "../../kube/absence.ts";
import type { Client } from "../../kube/client.ts";
import type { Catalog } from "../../kube/discovery.ts";
import { LastritesError } from "../../model/errors.ts";
import { groupKind, type Kind, type KubeObject } from "../../model/object.ts";
import { isFar, type ChildRef, type ManagedOwner } from "./marks.ts";

/** One entry of the record: `Deployment.apps` for near children, and `ConfigMap/far` for far children. */
export type ChildKind = string;

export const RECORD_PREFIX = "children.lastrites.dev/";
const FAR = "/far";
const ENTRY = /^[A-Za-z][A-Za-z0-9-]*(\.[a-z0-9.-]+)?(\/far)?$/;

export function childKindOf(owner: KubeObject, child: ChildRef): ChildKind {
  return groupKind(child) + (isFar(owner, child.namespace) ? FAR : "");
}

export function isFarKind(childKind: ChildKind): boolean {
  return childKind.endsWith(FAR);
}

export function groupKindOf(childKind: ChildKind): string {
  return isFarKind(childKind) ? childKind.slice(0, -FAR.length) : childKind;
}

export function recordOf({ controller, owner }: ManagedOwner): string | undefined {
  return owner.metadata.annotations?.[RECORD_PREFIX + controller];
}

export function recordedKinds(managed: ManagedOwner): ChildKind[] {
  return (recordOf(managed) ?? "").split(",").filter((entry) => ENTRY.test(entry));
}

export function formatRecord(childKinds: ChildKind[]): string | undefined {
  return [...new Set(childKinds)].toSorted().join() || undefined;
}

/** The preferred version of `Kind.group`. Undefined if the kind no longer exists; throws if that cannot be told. */
export async function servedKind(client: Client, name: string, signal?: AbortSignal): Promise<Kind | undefined> {
  const findIn = ({ resources }: Catalog) => resources.find((it) => it.preferred && groupKind(it) === name);
  const found = findIn(await client.discovery.catalog()) ?? findIn(await client.discovery.refresh());
  if (found) return { apiVersion: found.apiVersion, kind: found.kind };
  if (await isNamedKindGone(client, name, signal)) return undefined;
  throw new LastritesError("ApiUnavailable", `cannot look for ${name}: it is defined, but not served now`);
}
