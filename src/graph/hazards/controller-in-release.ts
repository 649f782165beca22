import { definitionOf } from "../../model/definitions.ts";
import type { Graph } from "../../model/graph.ts";
import { keepMark } from "../../model/marks.ts";
import { describeSome, keyOf, refOf, type KubeObject } from "../../model/object.ts";
import { SERVICE_ACCOUNT } from "../../model/workloads.ts";
import { foreignFinalizersIn } from "./finalized.ts";
import type { Hazard } from "./hazard.ts";
import { isKeptFor, isRuleDependent, safeguard } from "./rules.ts";

/** Helm marks what it installs with annotations. What `helm template` prints has only the chart's labels. */
export function releaseOf(graph: Graph, object: KubeObject | undefined): string | undefined {
  if (!object || keepMark(object)?.startsWith("helm.sh/")) return undefined;
  const { annotations = {}, labels = {} } = object.metadata;
  const name = annotations["meta.helm.sh/release-name"];
  if (name) return keyOf({ namespace: annotations["meta.helm.sh/release-namespace"], name });
  const rendered = graph.snapshot.origin === "manifests" && labels["app.kubernetes.io/managed-by"] === "Helm";
  return rendered && !annotations["helm.sh/hook"] ? labels["app.kubernetes.io/instance"] : undefined;
}

/** `helm uninstall` deletes a controller, its account and its rights without waiting for the objects that need them. */
export function* controllerInRelease(graph: Graph): Generator<Hazard> {
  for (const { object, finalizer, controller } of foreignFinalizersIn(graph)) {
    const { workload, account, grants, name, confidence } = controller;
    const release = releaseOf(graph, workload);
    if (!workload || !release) continue;
    const definition = definitionOf(graph, object);
    const shipped = releaseOf(graph, object) === release;
    if (!shipped && (!definition || releaseOf(graph, definition) !== release)) continue;
    if (!shipped && definition && isRuleDependent(graph, definition, object, "Refuse")) continue;

    const goes = (part: KubeObject) => releaseOf(graph, part) === release && !isKeptFor(graph, part, object);
    const lostRights = grants.map(({ binding, role }) => [binding, role].filter(goes));
    const rights = lostRights.every(({ length }) => length > 0) ? (lostRights[0] ?? []) : [];
    const identity = account && graph.find({ ...SERVICE_ACCOUNT, ...account });
    // A ServiceAccount's tokens die with the delete, whatever finalizer holds it.
    const dies =
      identity && releaseOf(graph, identity) === release && !isRuleDependent(graph, identity, object, "Refuse");
    const waiting = [...[workload].filter(goes), ...rights];
    const parts = [...waiting, ...(dies ? [identity] : [])];
    if (parts.length === 0) continue;

    const everywhere = (part: KubeObject) =>
      part.metadata.namespace && object.metadata.namespace && !rights.some((one) => one === part)
        ? { namespace: "*" }
        : undefined;
    yield {
      code: "ControllerInRelease",
      object,
      related: parts.map(refOf),
      confidence,
      message: `uninstalling Helm release ${release} will leave it stuck: that deletes ${shipped ? "it" : "its CRD"} along with ${describeSome(parts)}, without which nobody removes the finalizer ${finalizer}`,
      remedy: shipped
        ? `Ship such objects in a release of their own, or delete them before you uninstall ${name}.`
        : `Annotate the CRD helm.sh/resource-policy=keep in the chart, or delete its instances before you uninstall ${name}.`,
      safeguards: [
        ...waiting.flatMap((part) => safeguard(part, object, "Wait", everywhere(part))),
        ...(dies ? safeguard(identity, object, "Refuse", everywhere(identity)) : []),
      ],
    };
  }
}
