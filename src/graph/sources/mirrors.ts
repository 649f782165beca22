import { conditionOf, formatCondition } from "../../model/conditions.ts";
import type { Graph } from "../../model/graph.ts";
import {
  ABANDON_HUB,
  copyKindOf,
  KUBECONFIG_PREFIX,
  MIRROR,
  MIRROR_FINALIZER,
  parseSourceFinalizer,
} from "../../model/mirror.ts";
import { CLAIM_PREFIX, claimsOn, isKept, MIRROR_NAME_LABEL } from "../../model/mirror/marks.ts";
import { describe, isTerminating, keyOf, type KubeObject } from "../../model/object.ts";
import { labelOf } from "../../model/selector.ts";
import { count } from "../../model/words.ts";
import { kubectl } from "../commands.ts";
import { lacks, remark, takes, waitsFor, type Edge, type Hold, type Source } from "../edges.ts";
import { quote, type Problem } from "../problem.ts";
import { CONTROLLER_PATIENCE_MS, inProgress, terminatingFor } from "../timing.ts";

/** The three finalizers of a Mirror: on the Mirror, on the Secret with its kubeconfig, and on its sources in the hub. */
export const mirrors: Source = {
  finalizer(graph, object, finalizer) {
    if (finalizer === MIRROR_FINALIZER) return [...hubHolds(graph, object), ...deletesOf(graph, object)];
    if (finalizer.startsWith(KUBECONFIG_PREFIX)) return kubeconfigInUse(graph, object, finalizer);
    const member = isTerminating(object) && parseSourceFinalizer(finalizer);
    if (!member) return [];
    // This is the hub, from which nothing can be seen of the cluster that pulls from it.
    const who = `Mirror ${member.mirror} in another cluster`;
    if (terminatingFor(graph, object) < CONTROLLER_PATIENCE_MS)
      return [remark(inProgress(`${who} is deleting its copy`))];
    const problem: Problem = {
      code: "MirrorHolds",
      summary: `${who} has not yet seen its copy go`,
      evidence: [`it is the cluster whose kube-system namespace has a uid that starts with ${member.cluster}`],
      remedy:
        "Ask why about the copy in that cluster, and check there that the Mirror is Ready and its operator is running.",
    };
    return [lacks(problem, { outlook: "mayHang" })];
  },

  edges(_, object) {
    if (!object.metadata.finalizers?.some((name) => parseSourceFinalizer(name))) return [];
    return [{ type: "destroys", object, reason: "a Mirror in another cluster deletes its copy there", likely: true }];
  },

  assumptions(_, deleted) {
    const sources = [...deleted].filter(({ metadata }) =>
      metadata.finalizers?.some((name) => parseSourceFinalizer(name)),
    );
    const copies = `The copies of ${count(sources.length, "mirrored object")} in other clusters`;
    return [sources.length > 0 && `${copies} are deleted first, which is taken to finish.`];
  },
};

/** A deleted Mirror has to release its sources on the hub. */
function hubHolds(graph: Graph, mirror: KubeObject): Hold[] {
  const { hub, held = [] } = graph.find({ ...MIRROR, name: mirror.metadata.name })?.status ?? {};
  const connected = conditionOf(mirror, "Connected");
  if (connected?.status !== "False") {
    const copies = held
      .flatMap(({ heldBy = [] }) => heldBy.flatMap((ref) => graph.find(ref) ?? []))
      .filter(isTerminating);
    return copies.length > 0 ? [waitsFor(copies, "gone", { racy: true })] : [];
  }
  const abandon =
    hub && ` or, if the hub is gone for good: ${kubectl(graph, "annotate", mirror, `${ABANDON_HUB}=${hub}`)}`;
  const problem: Problem = {
    code: "MirrorHolds",
    summary: "it cannot reach its hub, where it has finalizers to remove",
    evidence: [quote(formatCondition(connected))],
    remedy: `Restore the connection${abandon ?? "."}`,
  };
  return [lacks(problem, { outlook: "mayHang" })];
}

/** Under `deletionPolicy: Delete` a Mirror deletes its copies, and then the companions that no other Mirror needs. */
function deletesOf(graph: Graph, mirror: KubeObject): Edge[] {
  const { name } = mirror.metadata;
  const { spec, status } = graph.find({ ...MIRROR, name }) ?? {};
  if (spec?.deletionPolicy !== "Delete" || !spec.source) return [];
  const copies = graph
    .ofKind(copyKindOf(spec))
    .filter((copy) => labelOf(copy.metadata.labels, MIRROR_NAME_LABEL) === name && !isKept(copy));
  const companions = [
    ...new Set((status?.companionKinds ?? spec.companions ?? []).flatMap((kind) => graph.ofKind(kind))),
  ].filter((companion) => `${CLAIM_PREFIX}${name}` in claimsOn(companion) && !isKept(companion));
  const isShared = (companion: KubeObject) => Object.keys(claimsOn(companion)).length > 1;
  const own = companions.filter((companion) => !isShared(companion));
  const copiesGone = waitsFor(copies, "taken");
  const request = { route: "mirror", reason: `Mirror ${name} has deletionPolicy Delete` } as const;
  return [
    copiesGone,
    waitsFor(own, "taken"),
    takes(mirror, copies, request),
    takes(mirror, own, { ...request, after: [copiesGone] }),
    ...companions.filter(isShared).map((companion) => {
      const users = Object.keys(claimsOn(companion)).flatMap(
        (key) => graph.find({ ...MIRROR, name: key.slice(CLAIM_PREFIX.length) }) ?? [],
      );
      const provided = waitsFor(users, "asked");
      return takes(mirror, [companion], { ...request, after: [copiesGone], provided, unsure: true });
    }),
  ];
}

function kubeconfigInUse(graph: Graph, secret: KubeObject, finalizer: string): Hold[] {
  const mirror = graph.find({ ...MIRROR, name: finalizer.slice(KUBECONFIG_PREFIX.length) });
  const named = mirror?.spec?.source?.kubeconfigSecretRef;
  if (!mirror || !named || keyOf(named) !== keyOf(secret.metadata)) return [];
  const explain = (): Problem => ({
    code: "MirrorHolds",
    summary: `${describe(mirror)} needs it to reach its hub`,
    evidence: [`${describe(mirror)} names it in spec.source.kubeconfigSecretRef`],
    remedy: `Point the Mirror at another Secret or, if it is meant to go too: ${kubectl(graph, "delete", mirror)}`,
  });
  return [waitsFor([mirror], "gone", { explain })];
}
