import { conditionOf, formatCondition } from "../../../model/conditions.ts";
import type { Graph } from "../../../model/graph.ts";
import {
  ABANDON_HUB,
  KUBECONFIG_PREFIX,
  MIRROR,
  MIRROR_FINALIZER,
  parseSourceFinalizer,
} from "../../../model/mirror.ts";
import { describe, isTerminating, refOf, type KubeObject } from "../../../model/object.ts";
import { kubectl, PATIENCE, quote, terminatingFor, type FinalizerCheck, type Step } from "../finding.ts";
import { inProgress } from "./in-progress.ts";

/** The three finalizers of a Mirror. Where none of this explains one, it is the operator that has to be explained. */
export const mirrorHolds: FinalizerCheck = (graph, object, finalizer) => {
  if (finalizer === MIRROR_FINALIZER) return withdrawing(graph, object);
  if (finalizer.startsWith(KUBECONFIG_PREFIX)) return kubeconfigInUse(graph, object);
  const member = parseSourceFinalizer(finalizer);
  if (!member) return [];
  // This is the hub, from which nothing can be seen of the cluster that pulls from it.
  const who = `Mirror ${member.mirror} in another cluster`;
  if (terminatingFor(graph, object) < PATIENCE) return [inProgress(object, `${who} is deleting its copy`)];
  return [
    {
      code: "MirrorHolds",
      object,
      culprit: refOf(object),
      confidence: "certain",
      summary: `${who} has not yet seen its copy go`,
      evidence: [`it is the cluster whose kube-system namespace has a uid that starts with ${member.cluster}`],
      remedy:
        "Ask why about the copy in that cluster, and check there that the Mirror is Ready and its operator is running.",
    },
  ];
};

function withdrawing(graph: Graph, object: KubeObject): Step[] {
  const { hub, held = [] } = graph.find({ ...MIRROR, name: object.metadata.name })?.status ?? {};
  const connected = conditionOf(object, "Connected");
  if (connected?.status !== "False") {
    const copies = held.flatMap(({ heldBy = [] }) => heldBy.flatMap((ref) => graph.find(ref) ?? []));
    return copies.filter(isTerminating).map((on) => ({ on }));
  }
  const abandon =
    hub && ` or, if the hub is gone for good: ${kubectl(graph, "annotate", object, `${ABANDON_HUB}=${hub}`)}`;
  return [
    {
      code: "MirrorHolds",
      object,
      culprit: refOf(object),
      confidence: "certain",
      summary: "it cannot reach its hub, where it has finalizers to remove",
      evidence: [quote(formatCondition(connected))],
      remedy: `Restore the connection${abandon ?? "."}`,
    },
  ];
}

function kubeconfigInUse(graph: Graph, secret: KubeObject): Step[] {
  const { namespace, name } = secret.metadata;
  const mirrors = graph.ofKind(MIRROR).filter(({ spec }) => {
    const ref = spec?.source?.kubeconfigSecretRef;
    return ref?.namespace === namespace && ref?.name === name;
  });
  return mirrors.map((mirror): Step => {
    if (isTerminating(mirror)) return { on: mirror };
    return {
      code: "MirrorHolds",
      object: secret,
      culprit: refOf(mirror),
      confidence: "certain",
      summary: `${describe(mirror)} needs it to reach its hub`,
      evidence: [`${describe(mirror)} names it in spec.source.kubeconfigSecretRef`],
      remedy: `Point the Mirror at another Secret or, if it is meant to go too: ${kubectl(graph, "delete", mirror)}`,
    };
  });
}
