import { POLICY_KINDS } from "../../model/admission.ts";
import { conditionOf, formatCondition } from "../../model/conditions.ts";
import type { Graph } from "../../model/graph.ts";
import { RELEASE, type Propagation } from "../../model/marks.ts";
import { perGraph } from "../../model/memo.ts";
import { describe, isTerminating, refOf, type KubeObject } from "../../model/object.ts";
import type { Protection } from "../../model/protection/protection.ts";
import {
  listingOf,
  messageOfProtection,
  protectionPolicyName,
  selectsTargets,
} from "../../model/protection/refuse-policy.ts";
import type { ListedObject, Listing } from "../../model/protection/refuse-policy.ts";
import type { StoredProtection } from "../../model/protection/spec.ts";
import { annotationNames } from "../../model/rules/coverage.ts";
import { kubectl } from "../commands.ts";
import { lacks, type Lacks, type WriteSource } from "../edges.ts";
import { confidenceOf, quote } from "../problem.ts";
import { coverIn, entriesOf, isTarget, protectionsIn, type Cover } from "../protection/index.ts";

/** A Protection's admission policy refuses the delete of a target, and of whatever would take a target. */
export const protections: WriteSource = {
  write(graph, object, { operation, policy = "Background" }) {
    if (operation !== "DELETE" || isTerminating(object)) return [];
    return refusersIn(graph).flatMap((refuser) => refusalBy(graph, refuser, object, policy));
  },

  notes: (graph, object) =>
    refusersIn(graph)
      .flatMap((refuser) => refusalBy(graph, refuser, object, "Background"))
      .map(({ problem }) => `${problem.summary}, so a delete of it is refused.`),
};

interface Refuser {
  object: StoredProtection;
  protection: Protection;
  /** What the Protection should cover in this graph, and the list that follows from that. */
  cover: Cover;
  wanted: Listing;
  /** The list that the API server enforces. Undefined where no policy is known to be in force. */
  enforced: Listing | undefined;
  /** Whether the policy was written for the present spec. */
  isCurrent: boolean;
}

const refusersIn = perGraph((graph) =>
  protectionsIn(graph).flatMap(({ object, protection }): Refuser | [] => {
    if (protection.onDelete !== "Refuse") return [];
    const cover = coverIn(graph, protection);
    const wanted = entriesOf(graph, protection, cover);
    // A Protection from a manifest has no resource version, and is judged as if the operator had acted on it.
    if (!object.metadata.resourceVersion)
      return { object, protection, cover, wanted, enforced: wanted, isCurrent: true };
    const [policy, binding] = POLICY_KINDS.map((kind) =>
      graph.find({ ...kind, name: protectionPolicyName(protection.name) }),
    );
    const isCurrent = object.status?.observedGeneration === object.metadata.generation;
    const isUnseen = !POLICY_KINDS.every((kind) => graph.isComplete(kind));
    const isReady = isCurrent && conditionOf(object, "Ready")?.status === "True";
    const enforced = policy && binding ? listingOf(policy) : isUnseen && isReady ? wanted : undefined;
    return { object, protection, cover, wanted, enforced, isCurrent };
  }),
);

/** A refusal is certain if the policy has it. If the operator has yet to write it, the delete may still go through. */
function refusalBy(graph: Graph, refuser: Refuser, object: KubeObject, policy: Propagation): Lacks[] {
  const { protection, cover, wanted, enforced } = refuser;
  const { uid } = object.metadata;
  const refuses = (entry: ListedObject | undefined) =>
    entry?.role === "target"
      ? !annotationNames(protection, object, RELEASE)
      : entry !== undefined && (entry.role === "taker" || policy !== "Orphan");
  const isSelected = isTarget(graph, protection, object);
  const listed = [enforced?.get(uid), wanted.get(uid)].find(refuses);
  if (!isSelected && !listed) return [];
  const certain =
    refuses(enforced?.get(uid)) ||
    (isSelected && enforced !== undefined && refuser.isCurrent && selectsTargets(protection));

  const isItself = isSelected || listed?.role === "target";
  const saved = isItself ? object : cover.takers.get(object)?.saves;
  const what = isItself ? "it" : `${saved ? describe(saved) : listed!.saves}, which its deletion would take`;
  const ready = conditionOf(refuser.object, "Ready");
  const lag =
    ready?.status === "False" ? `mend its status ${quote(formatCondition(ready))}` : "check that the operator runs";
  const release = `${RELEASE}=${[saved?.metadata.annotations?.[RELEASE], protection.name].filter(Boolean).join(",")}`;
  const ownWords = messageOfProtection(protection);
  const remedy = [
    !isItself && listed?.role === "owner" && "To delete only this owner, pass --cascade=orphan.",
    saved
      ? `To lift the Protection for ${describe(saved)}: ${kubectl(graph, "annotate", saved, "--overwrite", release)}`
      : `To lift the Protection, annotate ${listed!.saves} ${release}. If that object is released or gone already, ${lag}.`,
  ];
  return [
    lacks(
      {
        code: "PolicyDenies",
        culprit: refOf(refuser.object),
        ...(saved && { related: [refOf(saved)] }),
        confidence: confidenceOf(certain),
        summary: `Protection ${protection.name} protects ${what}`,
        evidence: [
          ownWords && `it says "${ownWords}"`,
          !certain && `its policy does not refuse this delete yet, so the delete may go through: ${lag}`,
        ].filter((text) => typeof text === "string"),
        remedy: remedy.filter(Boolean).join(" "),
      },
      { liftedBy: refuser.object },
    ),
  ];
}
