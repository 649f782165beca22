import { conditionOf, formatCondition } from "../../model/conditions.ts";
import { instancesOf, isRejected, kindDefinedBy } from "../../model/definitions.ts";
import type { Graph } from "../../model/graph.ts";
import { isCrd } from "../../model/kinds.ts";
import { isTerminating, type KubeObject } from "../../model/object.ts";
import { parsePath, valuesAt } from "../../model/path.ts";
import { CRD_FINALIZER, isEmptiedFirst } from "../../model/propagation.ts";
import { kubectl } from "../commands.ts";
import { lacks, remark, takes, waitsFor, type Lacks, type Source } from "../edges.ts";
import { quote, unreadable } from "../problem.ts";
import { conversionHolds } from "./conversion-webhook.ts";

const SERVED = parsePath(".spec.versions[*].served");

/** Deleting a CRD deletes its instances in every namespace, past admission, and waits for them. */
export const crdCleanup: Source = {
  edges(graph, definition) {
    if (!isCrd(definition) || !isEmptiedFirst(definition)) return [];
    const instances = instancesOf(graph, definition);
    const dataLoss = "deleting a CRD deletes its instances, in every namespace";
    const stuck = isTerminating(definition) && !isRejected(definition) && !instances.some(isTerminating);
    return [
      takes(definition, instances, { route: "crd", direct: true, reason: "its CRD is deleted", dataLoss }),
      waitsFor(instances, "taken", { direct: true, finalizer: CRD_FINALIZER }),
      ...(stuck ? whyUndeleted(graph, definition).map((hold) => ({ ...hold, finalizer: CRD_FINALIZER })) : []),
    ];
  },
};

/** Why a terminating CRD has no terminating instance that it could be waiting for. */
function whyUndeleted(graph: Graph, definition: KubeObject): Lacks[] {
  const kind = kindDefinedBy(definition);
  const unconvertible = conversionHolds(graph, kind);
  if (unconvertible.length > 0) return unconvertible;
  const terminating = conditionOf(definition, "Terminating");
  const evidence = terminating ? [quote(formatCondition(terminating))] : [];
  if (terminating?.reason === "InstanceDeletionFailed") {
    const summary = "the API server reports that it cannot delete the instances";
    const remedy = "Mend what the message names. The server keeps trying.";
    return [lacks({ code: "SweepFailing", confidence: "likely", summary, evidence, remedy })];
  }
  if (graph.ofKind(kind).length > 0 || graph.isComplete(kind)) return [];
  const hidden = unreadable(graph, "its instances", ...evidence);
  const served = valuesAt(definition, SERVED);
  if (served.length === 0 || served.includes(true)) return [remark(hidden)];
  const serve = '[{"op":"replace","path":"/spec/versions/0/served","value":true}]';
  return [
    remark({
      ...hidden,
      summary: "it serves no version, so neither you nor a controller can reach its instances",
      remedy: `Serve one again, then ask again: ${kubectl(graph, "patch", definition, "--type=json", "-p", serve)}`,
    }),
  ];
}
