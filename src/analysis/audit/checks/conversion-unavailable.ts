import { backendOf, isDead, type ServiceReference } from "../../../model/admission.ts";
import { kindDefinedBy } from "../../../model/definitions.ts";
import type { Graph } from "../../../model/graph.ts";
import { CRD } from "../../../model/kinds.ts";
import { defineKind } from "../../../model/object.ts";
import { describeBackend } from "../../why/causes/admission.ts";
import { kubectl } from "../../why/finding.ts";
import type { Hazard } from "../hazard.ts";

const DEFINITION = defineKind<{
  spec?: { versions?: object[]; conversion?: { webhook?: { clientConfig?: { service?: ServiceReference } } } };
}>(CRD.apiVersion, CRD.kind);

/** A kind with several versions cannot be read in all of them without its conversion webhook. */
export function* conversionUnavailable(graph: Graph): Generator<Hazard> {
  for (const object of graph.ofKind(DEFINITION)) {
    const { versions = [], conversion } = object.spec ?? {};
    const service = conversion?.webhook?.clientConfig?.service;
    const backend = service && versions.length > 1 ? backendOf(graph, service) : undefined;
    if (!backend || !isDead(backend)) continue;
    const off = '{"spec":{"conversion":{"strategy":"None","webhook":null}}}';
    yield {
      code: "ConversionUnavailable",
      object,
      related: [backend.service],
      reaches: (namespace) => graph.ofKind(kindDefinedBy(object), namespace).length > 0,
      message: `its conversion webhook cannot answer, since ${describeBackend(graph, backend)}, so a namespace with instances that need converting will hang`,
      remedy: `Bring its server back or, if it was uninstalled, serve the instances unconverted: ${kubectl(graph, "patch", object, "--type=merge", "-p", off)}`,
    };
  }
}
