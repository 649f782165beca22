import { terminatingNamespace } from "../../../graph/timing.ts";
import { kindDefinedBy } from "../../../model/definitions.ts";
import { describe, groupKind, isTerminating, type KubeObject } from "../../../model/object.ts";
import { edit, remove, type Repair } from "../step.ts";
import { RESTORE } from "./webhook.ts";

/** The stored version needs no webhook, so that is tried first. With conversion off, surviving instances can be misread. */
export const avoidConversion: Repair = (graph, { object, culprit }) => {
  const definition = graph.find(culprit)!;
  const kind = kindDefinedBy(definition);
  const isGoing = (one: KubeObject) => isTerminating(one) || terminatingNamespace(graph, one.metadata.namespace);
  if (groupKind(object) === groupKind(kind) && !isTerminating(object) && isGoing(object)) {
    return [
      {
        action: "DeleteInStoredVersion",
        summary: `Delete what the namespace controller cannot, in ${kind.apiVersion}, which needs no conversion`,
        cost: "nothing that deleting the namespace did not ask for; finalizers still hold",
        force: false,
        changes: [remove({ ...object, ...kind })],
      },
    ];
  }
  if (!isTerminating(definition)) {
    const staying = graph.ofKind(kind).find((one) => !isGoing(one));
    if (staying) return [`with conversion off, ${describe(staying)} could be misread and overwritten`];
    if (!graph.isComplete(kind)) {
      return [
        `with conversion off, instances elsewhere could be misread: ask about ${describe(definition)} to see them all`,
      ];
    }
  }
  return [
    {
      action: "StopConversion",
      summary: "Turn conversion off: every instance of the kind is being deleted",
      cost: "controllers read the instances with their fields unconverted, so a cleanup may miss something",
      force: true,
      better: RESTORE,
      changes: [edit(definition, { op: "replace", path: "/spec/conversion", value: { strategy: "None" } })],
    },
  ];
};
