import { backendOf, isDead } from "../../../model/admission.ts";
import { conditionOf } from "../../../model/conditions.ts";
import { isRejected, kindDefinedBy, type Definition, type DefinitionShape } from "../../../model/definitions.ts";
import type { Graph } from "../../../model/graph.ts";
import { CRD } from "../../../model/kinds.ts";
import { perGraph } from "../../../model/memo.ts";
import { defineKind, groupKind, refOf, type KubeObject } from "../../../model/object.ts";
import { kubectl, quote, type Finding } from "../finding.ts";
import { describeBackend } from "./admission.ts";

const converted = perGraph((graph) => {
  const definitions = graph.ofKind(defineKind<DefinitionShape>(CRD.apiVersion, CRD.kind));
  const hooked = definitions.filter((one) => one.spec?.conversion?.strategy === "Webhook" && !isRejected(one));
  return new Map(hooked.map((definition) => [groupKind(kindDefinedBy(definition)), definition]));
});

function backendFor(graph: Graph, { spec }: Definition) {
  const service = spec?.conversion?.webhook?.clientConfig?.service;
  return service && backendOf(graph, service);
}

/** Controllers read a kind in its preferred version, so one stored in another cannot be read without the webhook. */
export function conversionOf(graph: Graph, object: KubeObject): Finding[] {
  const definition = converted(graph).get(groupKind(object));
  if (!definition) return [];
  const backend = backendFor(graph, definition);
  const failed = graph.snapshot.unread.find(
    ({ resource, reason }) => resource.startsWith(definition.metadata.name) && reason.includes("conversion webhook"),
  );
  const needed = graph.resource(object)?.apiVersion !== kindDefinedBy(definition).apiVersion;
  return failed || (needed && backend && isDead(backend))
    ? [unconvertible(graph, object, definition, failed?.reason)]
    : [];
}

/** The same, where the instances themselves could not be read and only the namespace controller's error shows it. */
export function conversionsHolding(graph: Graph, namespace: KubeObject): Finding[] {
  const { status, message = "" } = conditionOf(namespace, "NamespaceDeletionContentFailure") ?? {};
  if (status !== "True" || !message.includes("conversion webhook")) return [];
  return [...converted(graph).values()].flatMap((definition) => {
    const kind = kindDefinedBy(definition);
    const blamed = message.includes(`for ${definition.spec?.group}/`) && message.includes(`Kind=${kind.kind} `);
    const seen = graph.ofKind(kind, namespace.metadata.name)[0];
    return blamed && !(seen && conversionOf(graph, seen).length > 0)
      ? [unconvertible(graph, namespace, definition, message)]
      : [];
  });
}

function unconvertible(graph: Graph, object: KubeObject, definition: Definition, error?: string): Finding {
  const backend = backendFor(graph, definition);
  const dead = backend && isDead(backend);
  const patch = kubectl(
    graph,
    "patch",
    definition,
    "--type=merge",
    "-p",
    '{"spec":{"conversion":{"strategy":"None","webhook":null}}}',
  );
  return {
    code: "ConversionUnavailable",
    object,
    culprit: refOf(definition),
    confidence: "certain",
    summary: `the conversion webhook of ${definition.metadata.name} does not answer, so controllers cannot read that kind`,
    evidence: [dead ? describeBackend(graph, backend) : quote(error ?? "")],
    remedy: `Bring its server back or, if it was uninstalled: ${patch}`,
    forcing: "with conversion off, instances are served in other versions with their fields unconverted",
    ...(backend && { related: [backend.service] }),
  };
}
