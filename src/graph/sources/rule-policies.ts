import type { Graph } from "../../model/graph.ts";
import { RELEASE, type Propagation } from "../../model/marks.ts";
import { describeSome, refOf, type KubeObject } from "../../model/object.ts";
import { dependentList } from "../../model/rules/dependents.ts";
import { refusal } from "../../model/rules/policy.ts";
import { IN_USE_PREFIX } from "../../model/rules/spec.ts";
import { Unknown } from "../../model/rules/view.ts";
import { sample } from "../../model/words.ts";
import { lacks, waitsFor, type Hold, type WriteSource } from "../edges.ts";
import { ruleHolds } from "../evidence/rule-verdicts.ts";
import type { Problem } from "../problem.ts";
import { asGuarded, rulesTargeting, withFinalizers, type EnforcedRule } from "../rules.ts";

/** A rule's admission policy refuses to delete a target that is in use, and to orphan the dependents of a Cascade. */
export const rulePolicies: WriteSource = {
  write: (graph, target, { operation, policy = "Background" }) =>
    operation === "DELETE"
      ? rulesTargeting(graph, target).flatMap((enforced) => refusalBy(graph, enforced, target, policy))
      : [],

  notes(_, { metadata: { finalizers = [] } }) {
    const rules = finalizers
      .filter((name) => name.startsWith(IN_USE_PREFIX))
      .map((name) => name.slice(IN_USE_PREFIX.length));
    return [rules.length > 0 && `It is in use, so DeletionRule ${sample(rules)} refuses to let it be deleted.`];
  },
};

function refusalBy(graph: Graph, enforced: EnforcedRule, target: KubeObject, policy: Propagation): Hold[] {
  const { rule, object, view } = enforced;
  const marked = asGuarded(graph, target);
  const unused = withFinalizers(marked, marked.metadata.finalizers?.filter((name) => name !== rule.mark) ?? []);
  const shared = { code: "PolicyDenies", culprit: refOf(object) } as const;
  const lasting = refusal(rule, unused, policy);
  if (lasting) return [lacks({ ...shared, summary: lasting, remedy: "Do as the message says." }, { liftedBy: object })];
  if (!refusal(rule, marked, policy)) return [];

  const lists = rule.entries.flatMap((entry) =>
    entry.onDelete === "Refuse" ? [knownPart(dependentList(entry, target, view))] : [],
  );
  const inUse = (): Problem => {
    const dependents = lists.flatMap(({ objects }) => objects);
    return {
      ...shared,
      summary: `it is in use, and DeletionRule ${rule.name} refuses its deletion while it has dependents`,
      evidence: dependents.length > 0 ? [`its dependents: ${describeSome(dependents, 3)}`] : [],
      remedy: `Delete those first, or annotate it ${RELEASE}=${rule.name}.`,
    };
  };
  const explain = (blocker: KubeObject) => ruleHolds(graph, enforced, target, blocker);
  return [
    ...lists.map(({ objects }) => waitsFor(objects, "gone", { explain, refusal: inUse, liftedBy: object })),
    ...(lists.every(({ complete }) => complete) ? [] : [lacks(inUse(), { outlook: "mayHang", liftedBy: object })]),
  ];
}

const knownParts = new WeakMap<object, { objects: KubeObject[]; complete: boolean }>();

/** Targets that share a list of dependents share this result too. */
function knownPart(list: readonly (KubeObject | Unknown)[]) {
  if (!knownParts.has(list)) {
    const objects = list.filter((one): one is KubeObject => !(one instanceof Unknown));
    knownParts.set(list, { objects, complete: objects.length === list.length });
  }
  return knownParts.get(list)!;
}
