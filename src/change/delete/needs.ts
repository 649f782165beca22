import { waysToAnswer } from "../../graph/backends.ts";
import type { Needs } from "../../graph/edges.ts";
import { ASKED, CAUSED } from "../../graph/simulator/state.ts";
import { API_SERVICE, foreignGates, gatesIn, type ServiceReference } from "../../model/admission.ts";
import { instancesOf } from "../../model/definitions.ts";
import { append } from "../../model/graph.ts";
import { CRD, isBuiltIn } from "../../model/kinds.ts";
import { isTerminating, type KubeObject } from "../../model/object.ts";
import { parsePath, valuesAt } from "../../model/path.ts";
import { DELETION_RULE } from "../../model/rules/spec.ts";
import type { Reach } from "./reach.ts";

const CONVERTER = parsePath(".spec.conversion.webhook.clientConfig.service");

/** For each object that goes, what the delete takes too and must leave alone until that object is gone. */
export function needsIn(reach: Reach): Map<KubeObject, KubeObject[]> {
  const { graph, state } = reach;
  const needs = new Map<KubeObject, KubeObject[]>();
  const isTaken = (object: KubeObject) => state.can(object, CAUSED);

  function add(object: KubeObject, ways: Needs["ways"]): void {
    // One way that the delete does not touch is enough.
    if (!state.can(object, ASKED) || ways.some((way) => !way.some(isTaken))) return;
    for (const need of new Set(ways.flat().filter(isTaken))) append(needs, object, need);
  }

  for (const [object, holds] of reach.reliance) {
    for (const { ways, liftedBy } of holds) if (!liftedBy || !reach.takes(liftedBy)) add(object, ways);
  }
  const hasWebhooks = gatesIn(graph).some(({ type }) => type === "webhook");
  const apis = new Map<string, KubeObject>();
  for (const api of graph.ofKind(API_SERVICE)) {
    if (!api.spec?.service) continue;
    apis.set(api.metadata.name.replace(/^([^.]+)\.(.*)$/, "$2/$1"), api);
    if (reach.takes(api)) add(api, waysToAnswer(graph, api.spec.service));
  }
  // A registration that outlives its server stops other deletions, and more.
  for (const gate of gatesIn(graph)) {
    if (gate.type === "webhook" && gate.service && reach.takes(gate.source)) {
      add(gate.source, waysToAnswer(graph, gate.service));
    }
  }
  for (const crd of graph.ofKind(CRD)) {
    const [service] = valuesAt(crd, CONVERTER) as ServiceReference[];
    if (service) for (const instance of instancesOf(graph, crd)) add(instance, waysToAnswer(graph, service));
  }

  for (const { object, facts, holds } of state.outcomes.values()) {
    if (!(facts & ASKED)) continue;
    // A rule that is deleted first withdraws from its targets.
    for (const { liftedBy } of holds) if (liftedBy?.kind === DELETION_RULE.kind) add(object, [[liftedBy]]);
    const api = apis.get(object.apiVersion);
    if (api) for (const ways of [[[api]], serversOf(reach, api)]) add(object, ways);
    // Kubernetes makes many of its own objects again, so for those an early delete is no way past a webhook.
    if (!hasWebhooks || (isBuiltIn(object) && !reach.named.has(object) && !reach.cleanups.has(object))) continue;
    const gates = [
      ...(isTerminating(object) ? [] : foreignGates(graph, object, "DELETE")),
      ...(object.metadata.finalizers?.length ? foreignGates(graph, object, "UPDATE") : []),
    ];
    for (const gate of gates) {
      if (gate.type !== "webhook" || !gate.failsClosed || !gate.service || reach.takes(gate.source)) continue;
      add(object, waysToAnswer(graph, gate.service));
    }
  }
  return needs;
}

function serversOf({ graph }: Reach, api: KubeObject): KubeObject[][] {
  const service = graph.find({ ...API_SERVICE, name: api.metadata.name })?.spec?.service;
  return service ? waysToAnswer(graph, service) : [];
}
