import { conditionOf, formatCondition } from "../../../model/conditions.ts";
import { isRejected, kindDefinedBy } from "../../../model/definitions.ts";
import { isCrd } from "../../../model/kinds.ts";
import { isTerminating, refOf } from "../../../model/object.ts";
import { parsePath, valuesAt } from "../../../model/path.ts";
import { CRD_FINALIZER } from "../../../model/propagation.ts";
import { kubectl, quote, type FinalizerCheck } from "../finding.ts";
import { conversionOf } from "./conversion.ts";
import { unreadable } from "./unreadable.ts";

const SERVED = parsePath(".spec.versions[*].served");

/** A CRD stays until its instances, in every namespace, are gone. */
export const instancesRemain: FinalizerCheck = (graph, definition, finalizer) => {
  if (finalizer !== CRD_FINALIZER || !isCrd(definition) || isRejected(definition)) return [];
  const kind = kindDefinedBy(definition);
  const instances = graph.ofKind(kind);
  const waits = instances.filter(isTerminating).map((on) => ({ on }));
  if (waits.length > 0) return waits;
  const unconvertible = conversionOf(graph, { ...definition, ...kind });
  if (unconvertible.length > 0) return unconvertible.map((finding) => ({ ...finding, object: definition }));
  const terminating = conditionOf(definition, "Terminating");
  const said = terminating ? [quote(formatCondition(terminating))] : [];
  if (terminating?.reason === "InstanceDeletionFailed") {
    return [
      {
        code: "SweepFailing",
        object: definition,
        culprit: refOf(definition),
        confidence: "likely",
        summary: "the API server reports that it cannot delete the instances",
        evidence: said,
        remedy: "Mend what the message names. The server keeps trying.",
      },
    ];
  }
  if (instances.length > 0 || graph.isComplete(kind)) return [];
  const hidden = unreadable(graph, definition, "its instances", ...said);
  const served = valuesAt(definition, SERVED);
  if (served.length === 0 || served.includes(true)) return [hidden];
  const serve = '[{"op":"replace","path":"/spec/versions/0/served","value":true}]';
  return [
    {
      ...hidden,
      summary: "it serves no version, so neither you nor a controller can reach its instances",
      remedy: `Serve one again, then ask again: ${kubectl(graph, "patch", definition, "--type=json", "-p", serve)}`,
    },
  ];
};
