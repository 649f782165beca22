import { backendOf, foreignGates, SERVICE, type Gate, type Operation } from "../../../model/admission.ts";
import type { Graph } from "../../../model/graph.ts";
import { perGraph } from "../../../model/memo.ts";
import { describe, refOf, type KubeObject } from "../../../model/object.ts";
import { kubectl, terminatingFor, type Finding } from "../finding.ts";
import { unavailable, wasTried, writeOf } from "./admission.ts";

/** The collector makes a write within a second, unless it is refused. */
const NOTICE = 5000;

/** A policy checks a write that the collector owes since `cue` was deleted, and no dry run could ask it. */
export function policiesSuspected(graph: Graph, object: KubeObject, operation: Operation, cue: KubeObject): Finding[] {
  if (terminatingFor(graph, cue) < NOTICE || wasTried(graph, object, operation)) return [];
  const policies = foreignGates(graph, object, operation).filter((gate) => gate.type === "policy");
  return policies.map(({ name, source, binding }) => ({
    code: "PolicyDenies",
    object,
    culprit: refOf(source),
    via: [refOf(binding)],
    related: [refOf(binding)],
    confidence: "likely",
    summary: `policy ${name} checks ${writeOf(operation)}, and may be refusing it`,
    evidence: [`the garbage collector has not made that write, and ${describe(binding)} denies what fails the check`],
    remedy: `If it refuses, have its owner exempt this object. To see what it asks: ${kubectl(graph, "get", source, "-o", "yaml")}`,
    forcing: "whatever it was put there to protect is no longer protected",
  }));
}

/** Every cluster has this Service, so a dump that holds it, and other namespaces too, was probably asked for all. */
const hasAllServices = perGraph(
  (graph) =>
    graph.snapshot.origin === "dump" &&
    graph.find({ ...SERVICE, namespace: "default", name: "kubernetes" }) !== undefined &&
    graph.snapshot.objects.some(({ metadata }) => metadata.namespace && metadata.namespace !== "default"),
);

/** In a dump no absence is proof, but a webhook whose Service is not among all the others is probably dead. */
export function webhooksSuspected(graph: Graph, object: KubeObject, operation: Operation): Finding[] {
  if (!hasAllServices(graph)) return [];
  const lost = (gate: Gate) => {
    const backend = gate.type === "webhook" && gate.failsClosed && gate.service && backendOf(graph, gate.service);
    return backend && !backend.service.uid ? backend.service : undefined;
  };
  return foreignGates(graph, object, operation).flatMap((gate): Finding[] => {
    const service = lost(gate);
    const said = service && `the files have other Services, but no ${describe(service)}`;
    return said ? [{ ...unavailable(graph, object, gate, operation, said), confidence: "likely" }] : [];
  });
}
