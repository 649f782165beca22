import { isBuiltIn } from "../../../model/kinds.ts";
import type { Graph } from "../../../model/graph.ts";
import { describe, type KubeObject, type Ref } from "../../../model/object.ts";
import { dyingNamespace, quote, type Finding } from "../finding.ts";
import { inputsOf, mentionedIn } from "../mentions.ts";

const NOT_FOUND =
  /not ?found|(does not|doesn't|no longer) exists?|missing|(cannot|could not|unable to|failed to) find|is gone|deleted/i;

/** The controller reports that it cannot find something, and that thing is indeed gone. */
export function dependencyReported(graph: Graph, object: KubeObject, error: string): Finding[] {
  if (!NOT_FOUND.test(error)) return [];
  // Errors wrap one another, and the innermost, which comes last, is the reason.
  const lost = mentionedIn(graph, error, object).findLast(({ uid }) => !uid);
  if (!lost) return [];
  const proven = graph.isComplete(lost, lost.namespace);
  return [{ ...missing(graph, object, lost), confidence: proven ? "certain" : "likely", evidence: [quote(error)] }];
}

/** The object's spec names something that is gone, itself or through what it names: a ProviderConfig's Secret. */
export function dependencyNamed(graph: Graph, object: KubeObject): Finding[] {
  if (isBuiltIn(object)) return [];
  const isLost = (ref: Ref) =>
    !ref.uid && graph.isComplete(ref, ref.namespace) && (ref.namespace || !graph.resource(ref)?.namespaced);
  const readBy = (reader: KubeObject) => inputsOf(graph, reader).map(({ ref }) => ref);
  const named = readBy(object);
  const lost = named.find(isLost);
  if (lost) return [{ ...missing(graph, object, lost), evidence: [`its spec names ${describe(lost)}`] }];
  for (const ref of named) {
    const middle = graph.find(ref);
    const beyond = middle && !isBuiltIn(middle) && readBy(middle).find(isLost);
    if (!beyond) continue;
    const evidence = [`its spec names ${describe(ref)}, which names ${describe(beyond)}`];
    return [{ ...missing(graph, object, beyond), via: [ref], evidence }];
  }
  return [];
}

function missing(graph: Graph, object: KubeObject, lost: Ref): Omit<Finding, "evidence"> {
  return {
    code: "DependencyMissing",
    object,
    culprit: lost,
    confidence: "likely",
    summary: `its cleanup needs ${describe(lost)}, which was deleted first`,
    remedy: dyingNamespace(graph, lost.namespace)
      ? `Nothing can be created in namespace ${lost.namespace} now. Point the object at a copy elsewhere if it allows that; otherwise do its cleanup by hand, then remove the finalizer.`
      : `Create ${describe(lost)} again, and keep it until the cleanup has finished.`,
  };
}
