import type { IncomingHttpHeaders } from "node:http";

/** A request that reached the proxy, in the terms of RBAC and the audit log. Parts that it lacks are `""`. */
export interface ProxiedRequest {
  method: string;
  /** Without the query. */
  path: string;
  query: URLSearchParams;
  /** get, list, watch, create, update, patch, delete or deletecollection. Discovery is a get with no resource. */
  verb: string;
  group: string;
  /** The plural, such as `configmaps`. */
  resource: string;
  subresource: string;
  namespace: string;
  name: string;
  /** Without `authorization`. */
  headers: IncomingHttpHeaders;
  body: string;
  /** Set once the API server, or a fault, has answered. */
  status?: number;
}

/** Fields that must all be equal (to one of the values, if a list), or a predicate. `{}` matches everything. */
export type RequestMatch =
  | {
      [F in "method" | "path" | "verb" | "group" | "resource" | "subresource" | "namespace" | "name"]?:
        | string
        | string[];
    }
  | ((request: ProxiedRequest) => boolean);

export function matches(match: RequestMatch, request: ProxiedRequest): boolean {
  if (typeof match === "function") return match(request);
  return Object.entries(match).every(
    ([field, wanted]) => wanted === undefined || [wanted].flat().includes(request[field as keyof typeof match]),
  );
}

const resourcePath = /^\/(?:api|apis\/([^/]+))\/[^/]+\/(.+)$/;
const namespaceSubresources = ["status", "finalize"];

function verbOf(method: string, name: string, query: URLSearchParams): string {
  if (method === "GET" && ["true", "1"].includes(query.get("watch") ?? "")) return "watch";
  if (method === "GET") return name ? "get" : "list";
  if (method === "DELETE") return name ? "delete" : "deletecollection";
  return { POST: "create", PUT: "update" }[method] ?? method.toLowerCase();
}

export function describeRequest(method: string, url: string, sent: IncomingHttpHeaders, body: string): ProxiedRequest {
  const { pathname: path, searchParams: query } = new URL(`http://proxy${url}`);
  const [, group = "", rest = ""] = resourcePath.exec(path) ?? [];
  const parts = rest.split("/").map(decodeURIComponent);
  const namespaced = parts[0] === "namespaces" && parts[2] !== undefined && !namespaceSubresources.includes(parts[2]);
  const namespace = namespaced ? (parts[1] ?? "") : "";
  const [resource = "", name = "", subresource = ""] = parts.slice(namespaced ? 2 : 0);
  const verb = resource ? verbOf(method, name, query) : method.toLowerCase();
  const { authorization: _, ...headers } = sent;
  return { method, path, query, verb, group, resource, subresource, namespace, name, headers, body };
}
