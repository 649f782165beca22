import type { Graph } from "../../../model/graph.ts";
import { describe, refOf, type KubeObject } from "../../../model/object.ts";
import { quote, type Finding } from "../finding.ts";
import { mentionedIn } from "../mentions.ts";

/** The cleanup starts by creating something, such as a Job, and a terminating namespace accepts nothing new. */
export function cannotCreate(graph: Graph, object: KubeObject, error: string): Finding[] {
  if (!/unable to create new content in namespace|NamespaceTerminating|namespace \S+ is (being )?terminat/i.test(error))
    return [];
  const wanted = mentionedIn(graph, error, object).find(({ uid, kind }) => !uid && kind !== "Namespace");
  return [
    {
      code: "CleanupCannotCreate",
      object,
      culprit: refOf(object),
      confidence: "certain",
      summary: `its cleanup has to create ${wanted ? describe(wanted) : "something"}, and a terminating namespace accepts nothing new`,
      evidence: [quote(error)],
      remedy:
        "Run that cleanup from another namespace, or by hand, then remove the finalizer. Next time, delete such objects before their namespace.",
      ...(wanted && { related: [wanted] }),
    },
  ];
}
