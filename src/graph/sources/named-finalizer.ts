import { isBuiltIn } from "../../model/kinds.ts";
import { describe, groupOf } from "../../model/object.ts";
import { lacks, type Source } from "../edges.ts";
import { waitForUsers } from "../evidence/dependencies.ts";
import { profilesIn } from "../profiles/index.ts";

/** `KIND.NAME`. A name with a dot would be a domain, and words such as `finalizer` name no object. */
const NAMES_OBJECT = /^([a-z\d]+)\.(?!.*(?:finaliz|protect|clean|delet|in-?use))([a-z\d-]+)$/;

/**
 * Some controllers put a finalizer that is named after one object on another object that the first uses. Only the
 * reconciling of the first takes the finalizer off again.
 */
export const namedFinalizer = {
  cleanup(graph, object, finalizer) {
    const [, word, name] = NAMES_OBJECT.exec(finalizer) ?? [];
    if (!name || isBuiltIn(object) || profilesIn(graph).forFinalizer(object, finalizer)) return [];
    const resource = graph.snapshot.resources.find(
      ({ apiVersion, kind }) => kind.toLowerCase() === word && groupOf(apiVersion) === groupOf(object.apiVersion),
    );
    const namespace = resource?.namespaced ? object.metadata.namespace : undefined;
    if (!resource || resource.kind === object.kind || (resource.namespaced && !namespace)) return [];
    const ref = { apiVersion: resource.apiVersion, kind: resource.kind, ...(namespace && { namespace }), name };
    const user = graph.find(ref);
    const evidence = `finalizer ${finalizer} is named after ${describe(ref)}`;
    if (user) return waitForUsers(graph, object, [user], evidence);
    if (!graph.isComplete(ref, namespace)) return [];
    return [
      lacks({
        code: "DependencyMissing",
        confidence: "likely",
        culprit: ref,
        summary: `its finalizer stands for ${describe(ref)}, which has gone without taking it off`,
        evidence: [evidence],
        remedy: "Waiting will not help. Remove this one finalizer, since the object that it stood for is gone.",
        forcing: `probably nothing, since ${describe(ref)} is gone`,
      }),
    ];
  },
} satisfies Source;
