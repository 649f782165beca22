import type { Graph } from "../../../model/graph.ts";
import { describe, groupKind } from "../../../model/object.ts";
import { credentialsIn } from "../credentials.ts";
import type { Hazard } from "../hazard.ts";

/** The Secret that a cleanup will ask for has gone already. */
export function* credentialsMissing(graph: Graph): Generator<Hazard> {
  for (const { object, secret, path } of credentialsIn(graph)) {
    if (secret.uid || !secret.namespace || !graph.isComplete(secret, secret.namespace)) continue;
    yield {
      code: "CredentialsMissing",
      object,
      related: [secret],
      confidence: "likely",
      likeness: `${groupKind(object)} ${path}`,
      message: `${describe(secret)} does not exist, and its cleanup may need it: ${path} names it`,
      remedy: "Create the Secret again, or point the object at one that exists, before you delete the object.",
    };
  }
}
