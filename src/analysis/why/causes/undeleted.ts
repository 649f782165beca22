import type { Graph } from "../../../model/graph.ts";
import type { KubeObject } from "../../../model/object.ts";
import type { Step } from "../finding.ts";
import { webhooksSuspected } from "./admission-untried.ts";
import { refusalsOf } from "./admission.ts";
import { conversionOf } from "./conversion.ts";
import { ruleRefuses } from "./rule.ts";

/** What keeps Kubernetes from so much as marking an object that it is trying to delete. */
export function undeleted(graph: Graph, object: KubeObject): Step[] {
  return [
    ...refusalsOf(graph, object, "DELETE"),
    ...webhooksSuspected(graph, object, "DELETE"),
    ...conversionOf(graph, object),
    ...ruleRefuses(graph, object),
  ];
}
