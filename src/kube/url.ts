import { LastritesError } from "../model/errors.ts";
import type { ApiResource } from "../model/kinds.ts";

export type Query = Record<string, string | number | boolean | undefined>;

export function collectionPath({ apiVersion, plural, namespaced }: ApiResource, namespace?: string): string {
  const root = apiVersion.includes("/") ? "apis" : "api";
  return `/${root}/${apiVersion}${namespaced && namespace ? `/namespaces/${segment(namespace)}` : ""}/${plural}`;
}

export function objectPath(resource: ApiResource, { namespace, name }: { namespace?: string; name?: string }): string {
  if (resource.namespaced && !namespace) {
    throw new LastritesError("NamespaceMissing", `${resource.kind} ${name} needs a namespace`);
  }
  return `${collectionPath(resource, namespace)}/${segment(name ?? "")}`;
}

/** Whether an object could have this name. In a URL, any other name would address something else, such as the whole collection. */
export function isAddressable(name: string): boolean {
  return name !== "" && name !== "." && name !== ".." && !/[/%]/.test(name) && name.isWellFormed();
}

function segment(name: string): string {
  if (!isAddressable(name))
    throw new LastritesError("InvalidName", `${JSON.stringify(name)} cannot be an object's name`);
  return encodeURIComponent(name);
}

export function withQuery(path: string, query: Query = {}): string {
  let url = path;
  for (const [key, value] of Object.entries(query)) {
    if (value !== undefined && value !== "") url += `${url === path ? "?" : "&"}${key}=${encodeURIComponent(value)}`;
  }
  return url;
}

/** A field selector for one name. */
export function named(name: string): string {
  return `metadata.name=${name.replace(/[\\,=]/g, "\\$&")}`;
}

const DEFAULT_PORTS: Record<string, number> = { "http:": 80, "https:": 443, "socks5:": 1080, "socks5h:": 1080 };

export function addressOf(url: URL): { host: string; port: number } {
  return { host: url.hostname.replace(/^\[|\]$/g, ""), port: Number(url.port || DEFAULT_PORTS[url.protocol]) };
}

/** The Accept header that asks for objects as a kind of `meta.k8s.io`, such as `Table`, or else as plain JSON. */
export const metadataAs = (kind: string) => `application/json;as=${kind};g=meta.k8s.io;v=v1,application/json`;
