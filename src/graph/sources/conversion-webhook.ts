import { backendOf, isDead, type Backend } from "../../model/admission.ts";
import { conditionOf } from "../../model/conditions.ts";
import { isRejected, kindDefinedBy, type Definition, type DefinitionShape } from "../../model/definitions.ts";
import type { Graph } from "../../model/graph.ts";
import { CRD, isNamespace } from "../../model/kinds.ts";
import { perGraph } from "../../model/memo.ts";
import { defineKind, groupKind, isTerminating, refOf, type Kind, type KubeObject } from "../../model/object.ts";
import { describeBackend, waysToAnswer } from "../backends.ts";
import { kubectl } from "../commands.ts";
import { lacks, type Lacks, type WriteSource } from "../edges.ts";
import { quote, type Problem } from "../problem.ts";

/**
 * Controllers read a kind in its preferred version. Where the kind is stored in another version, they can neither list
 * nor release an instance without the CRD's conversion webhook.
 */
export const conversionWebhook: WriteSource = {
  // A user can still name the stored version.
  write: (graph, object, { sender }) =>
    conversionHolds(graph, object).map((hold) => (sender === "user" ? { ...hold, outlook: "mayHang" } : hold)),

  edges: (graph, object) => (isNamespace(object) && isTerminating(object) ? unconvertibleContents(graph, object) : []),

  // Any controller may read an instance in a version that needs converting.
  servers(graph, object) {
    const service = convertersIn(graph).get(groupKind(object));
    return service ? [waysToAnswer(graph, service)] : [];
  },

  *hazards(graph) {
    for (const [object, problem] of brokenIn(graph).values()) {
      yield {
        code: "ConversionUnavailable",
        object,
        related: problem.related,
        reaches: (namespace) => graph.ofKind(kindDefinedBy(object), namespace).length > 0,
        message: `its conversion webhook cannot answer, since ${problem.evidence![0]}, so a namespace with instances that need converting will hang`,
        remedy: problem.remedy,
      };
    }
  },
};

const convertedIn = (graph: Graph) =>
  graph
    .ofKind(defineKind<DefinitionShape>(CRD.apiVersion, CRD.kind))
    .filter((definition) => definition.spec?.conversion?.strategy === "Webhook" && !isRejected(definition));

/** The Service that converts each kind, by group and kind. */
const convertersIn = perGraph(
  (graph) =>
    new Map(
      convertedIn(graph).map((one) => [
        groupKind(kindDefinedBy(one)),
        one.spec?.conversion?.webhook?.clientConfig?.service,
      ]),
    ),
);

function backendFor(graph: Graph, { spec }: Definition): Backend | undefined {
  const service = spec?.conversion?.webhook?.clientConfig?.service;
  return service && backendOf(graph, service);
}

/** The kinds that cannot be read, by group and kind. */
const brokenIn = perGraph((graph) => {
  const broken = new Map<string, [Definition, Problem]>();
  for (const definition of convertedIn(graph)) {
    const stored = kindDefinedBy(definition);
    const backend = backendFor(graph, definition);
    const failed = graph.snapshot.unread.find(
      ({ resource, reason }) => resource.startsWith(definition.metadata.name) && reason.includes("conversion webhook"),
    );
    const needed = (graph.resource(stored) ?? stored).apiVersion !== stored.apiVersion;
    if (failed || (needed && backend && isDead(backend))) {
      broken.set(groupKind(stored), [definition, unconvertible(graph, definition, failed?.reason)]);
    }
  }
  return broken;
});

export function conversionHolds(graph: Graph, kind: Kind): Lacks[] {
  const [definition, problem] = (brokenIn(graph).size > 0 && brokenIn(graph).get(groupKind(kind))) || [];
  return definition && problem ? [lacks(problem, { outlook: "mayHang" })] : [];
}

/** For instances that could not be read, so that only the namespace controller's error shows them. */
export function unconvertibleContents(graph: Graph, namespace: KubeObject): Lacks[] {
  const { status, message = "" } = conditionOf(namespace, "NamespaceDeletionContentFailure") ?? {};
  if (status !== "True" || !message.includes("conversion webhook")) return [];
  return convertedIn(graph).flatMap((definition) => {
    const kind = kindDefinedBy(definition);
    const blamed = message.includes(`for ${definition.spec?.group}/`) && message.includes(`Kind=${kind.kind} `);
    const seen = graph.ofKind(kind, namespace.metadata.name).length > 0 && conversionHolds(graph, kind).length > 0;
    return blamed && !seen ? [lacks(unconvertible(graph, definition, message), { outlook: "mayHang" })] : [];
  });
}

function unconvertible(graph: Graph, definition: Definition, error = ""): Problem {
  const backend = backendFor(graph, definition);
  const turnOff = '{"spec":{"conversion":{"strategy":"None","webhook":null}}}';
  return {
    code: "ConversionUnavailable",
    culprit: refOf(definition),
    summary: `the conversion webhook of ${definition.metadata.name} does not answer, so controllers cannot read that kind`,
    evidence: [backend && isDead(backend) ? describeBackend(graph, backend) : quote(error)],
    remedy: `Bring its server back or, if it was uninstalled: ${kubectl(graph, "patch", definition, "--type=merge", "-p", turnOff)}`,
    forcing: "with conversion off, instances are served in other versions with their fields unconverted",
    ...(backend && { related: [backend.service] }),
  };
}
