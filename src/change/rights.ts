import { isAllowed } from "../kube/access.ts";
import type { Client } from "../kube/client.ts";
import type { Graph } from "../model/graph.ts";
import { groupKind, groupOf, type Ref } from "../model/object.ts";
import { pluralOf } from "../model/rbac.ts";

export interface RequiredRight {
  verb: string;
  object: Ref;
  subresource?: string;
}

/** Asks the server what the caller may do. Each question is asked once. */
export function rightsOf(client: Client) {
  const answers = new Map<string, Promise<boolean>>();

  function ask(graph: Graph, { verb, object, subresource }: RequiredRight, name?: string): Promise<boolean> {
    // The server files a request about a Namespace under that namespace.
    const namespace = groupKind(object) === "Namespace" ? name : object.namespace;
    const resource = pluralOf(graph, object);
    const access = { verb, group: groupOf(object.apiVersion), resource, subresource, namespace, name };
    const key = JSON.stringify(access);
    if (!answers.has(key)) answers.set(key, isAllowed(client, access));
    return answers.get(key)!;
  }

  /** Those of the rights that the caller lacks, each as `patch pods in shop`. */
  return async function missingRightsFor(graph: Graph, rights: readonly RequiredRight[]): Promise<string[]> {
    const missing = await Promise.all(
      rights.map(async (right) => {
        const { verb, object, subresource } = right;
        // One answer for the kind serves any number of objects. A create is authorized before its name is known.
        if ((await ask(graph, right)) || (verb !== "create" && (await ask(graph, right, object.name)))) return [];
        const resource = [pluralOf(graph, object), groupOf(object.apiVersion)].filter(Boolean).join(".");
        return `${verb} ${resource}${subresource ? `/${subresource}` : ""}${object.namespace ? ` in ${object.namespace}` : ""}`;
      }),
    );
    return [...new Set(missing.flat())];
  };
}
