import { groupBy, type Graph } from "../../model/graph.ts";
import { isOrphaning, ORPHAN_FINALIZER } from "../../model/marks.ts";
import {
  describe,
  groupKind,
  hasFinalizer,
  isOwnedBy,
  isTerminating,
  type KubeObject,
  type Ref,
} from "../../model/object.ts";
import { isReleased } from "../../model/rules/coverage.ts";
import { isWantedByAnother, judge, releasesAtDeadline } from "../../model/rules/judge.ts";
import type { Rule } from "../../model/rules/rule.ts";
import { RULE_FINALIZER } from "../../model/rules/spec.ts";
import { entryTerms, Unknown } from "../../model/rules/view.ts";
import {
  lacks,
  remark,
  takes,
  waitsFor,
  type Edge,
  type Hold,
  type Lacks,
  type Source,
  type Takes,
  type WaitsFor,
} from "../edges.ts";
import { ruleHolds, ruleUndecided } from "../evidence/rule-verdicts.ts";
import { unreadable, type Problem } from "../problem.ts";
import { enforcedIn, missingRuleOf, ruleOwning, withFinalizers, type EnforcedRule } from "../rules.ts";

/** What a DeletionRule deletes and waits for. Every answer comes from `judge`, the function that the operator asks. */
export const deletionRules: Source = {
  finalizer(graph, object, finalizer) {
    if (finalizer === RULE_FINALIZER) return withdrawal(graph, object);
    const owning = ruleOwning(graph, object, finalizer);
    if (owning) return owning.finalizers[0] === finalizer ? ruleEdges(graph, owning.enforced, object) : [];
    const missing = missingRuleOf(graph, object, finalizer);
    return missing ? [ruleAbsent(graph, missing)] : [];
  },
};

const stagesByRule = new WeakMap<Rule, Rule[]>();

/** The rule cut into stages: what it awaits, then each entry as if no other target shared its dependents. */
function stagesOf(rule: Rule): Rule[] {
  if (!stagesByRule.has(rule)) {
    const entries = rule.entries.map((entry) => ({ ...rule, awaited: [], entries: [{ ...entry, shared: false }] }));
    stagesByRule.set(rule, [{ ...rule, entries: [] }, ...entries]);
  }
  return stagesByRule.get(rule)!;
}

function ruleEdges(graph: Graph, enforced: EnforcedRule, target: KubeObject): Edge[] {
  const { rule, view } = enforced;
  const releases = releasesAtDeadline(rule);
  if (releases && isTerminating(target) && !judge(rule, target, view, 1).holds) return [];
  const holds: Hold[] = [];
  const deletes: Takes[] = [];
  for (const [index, stage] of stagesOf(enforced.rule).entries()) {
    const edges = stageEdges(graph, enforced, target, stage, enforced.rule.entries[index - 1]);
    // A stage starts when the stages above it have no objects left.
    const waiting = holds.some((hold) => !hold.later && !hold.under);
    const after = [...holds];
    for (const edge of edges) {
      if (edge.type === "takes") deletes.push({ ...edge, after });
      else if (edge.type === "waitsFor" && edge.on.length === 0) continue;
      else
        holds.push({
          ...(releases ? endingAtDeadline(edge) : edge),
          liftedBy: enforced.object,
          later: waiting || edge.later,
        });
    }
  }
  return [...holds, ...deletes];
}

/** The hold lasts until the rule's deadline at most, so all that follows the target's release can still happen. */
function endingAtDeadline(hold: Hold): Hold {
  if (hold.type === "waitsFor") return { ...hold, racy: true };
  return hold.type === "lacks" && hold.outlook === "hangs" ? { ...hold, outlook: "mayHang" } : hold;
}

/** `entry` is the stage's entry as the rule has it. The first stage has none. */
function stageEdges(
  graph: Graph,
  enforced: EnforcedRule,
  target: KubeObject,
  stage: Rule,
  entry: Rule["entries"][number] | undefined,
): (Hold | Takes)[] {
  const { rule, view } = enforced;
  // A later DELETE can take the `orphan` finalizer off, so the stage is judged without it.
  const finalizers = target.metadata.finalizers?.filter((name) => name !== ORPHAN_FINALIZER) ?? [];
  const plain = withFinalizers(target, finalizers);
  const alone = judge(stage, plain, view);
  // Whether a person has to decide, and about which dependents, depends on the sharing and on the later entries.
  const undecidedEntry = alone.holds && alone.reason === "NotInForce" ? entry : undefined;
  const whole =
    undecidedEntry &&
    judge({ ...rule, awaited: [], entries: rule.entries.slice(rule.entries.indexOf(undecidedEntry)) }, plain, view);
  const asksNow = whole?.holds && whole.reason === "NotInForce";
  const verdict = asksNow ? { ...whole, blockers: alone.holds ? alone.blockers : [] } : alone;
  const blockers = verdict.holds ? verdict.blockers : [];
  const undecided = verdict.holds ? ruleUndecided(graph, enforced, target, verdict) : undefined;
  if (verdict.holds && undecided) {
    if (verdict.reason === "InvalidRule") return entry ? [] : [lacks(undecided)];
    if (verdict.reason === "Unknown") return [lacks(undecided, { outlook: "mayHang" })];
    // The rule deletes nothing, and lets go if someone else deletes the dependents.
    const later = isOrphaning(target) || (whole !== undefined && !asksNow);
    return [
      remark(undecided, { later }),
      waitsFor(blockers, "gone", { explain: () => undecided, later: true, racy: later }),
    ];
  }
  const explain = (blocker: KubeObject) =>
    ruleHolds(graph, enforced, target, blocker, verdict.holds ? verdict : undefined);
  if (!entry) return [waitsFor(blockers, "anyAsked", { explain })];
  if (entry.onDelete === "Cascade") return cascadeEdges(enforced, target, blockers, entry.shared, explain);
  if (graph.dependents(target.metadata.uid).length === 0) return [waitsFor(blockers, "gone", { explain })];

  const orphaning = judge(stage, withFinalizers(target, [...finalizers, ORPHAN_FINALIZER]), view);
  const owned = graph.dependents(target.metadata.uid).filter((one) => groupKind(one) === groupKind(entry));
  const shared = owned.length > 0 ? blockers.filter((one) => isOwnedBy(one, target)) : [];
  return [
    waitsFor(shared.length > 0 ? blockers.filter((one) => !isOwnedBy(one, target)) : blockers, "gone", { explain }),
    // A dependent with several owners stops counting if the collector leaves the target as its only owner.
    waitsFor(shared, "gone", { explain, racy: true }),
    // What only the target owns does not hold it, unless the delete orphans that.
    waitsFor(owned.length > 0 && orphaning.holds && !rule.problem ? orphaning.blockers : [], "gone", {
      explain,
      under: "Orphan",
    }),
  ];
}

function cascadeEdges(
  enforced: EnforcedRule,
  target: KubeObject,
  blockers: KubeObject[],
  mayShare: boolean,
  explain: WaitsFor["explain"],
): (Hold | Takes)[] {
  const { rule, object, view } = enforced;
  // The delete may or may not take off an `orphan` finalizer that the target carries before the operator has seen it.
  const mayOrphan = hasFinalizer(target, ORPHAN_FINALIZER);
  const request = {
    route: "rule",
    unsure: mayOrphan || object,
    reason: `DeletionRule ${rule.name} cascades to it`,
  } as const;
  const isShared = (dependent: KubeObject) => mayShare && targetsWanting(enforced, dependent).length > 1;
  const own = blockers.filter((dependent) => !isShared(dependent));
  const shared = groupBy(
    blockers.filter(isShared),
    (dependent) => isWantedByAnother(rule, dependent, target, view) !== false,
  );
  return [
    waitsFor(own, "taken", { explain, racy: mayOrphan, later: mayOrphan }),
    ...[...shared].map(([wanted, on]) => waitsFor(on, "taken", { explain, racy: true, later: wanted || mayOrphan })),
    takes(target, own, request),
    // A shared dependent falls to whichever target is deleted last, and an earlier stage can hold that target up.
    ...[...shared.values()].flat().map((dependent) => {
      const targets = targetsWanting(enforced, dependent);
      const allCascade = targets.every(
        (one) => hasFinalizer(one, rule.finalizer) && !isOrphaning(one) && !isReleased(rule, one),
      );
      const unsure = !allCascade || rule.entries.length > 1 || rule.awaited.length > 0 || request.unsure;
      return takes(target, [dependent], { ...request, provided: waitsFor(targets, "asked"), unsure });
    }),
  ];
}

const wanting = new WeakMap<EnforcedRule, Map<KubeObject, KubeObject[]>>();

/** The targets of the rule that would keep this dependent if they were live. */
function targetsWanting(enforced: EnforcedRule, dependent: KubeObject): KubeObject[] {
  const { rule, view } = enforced;
  const known = wanting.get(enforced) ?? new Map<KubeObject, KubeObject[]>();
  wanting.set(enforced, known);
  if (known.has(dependent)) return known.get(dependent)!;
  const terms = rule.entries.flatMap((entry) =>
    groupKind(entry) === groupKind(dependent) ? entryTerms(entry, dependent) : [],
  );
  const lists = terms.map((term) => view.targets(term));
  const candidates = new Set(lists.flatMap((list) => (list instanceof Unknown ? [] : [...list])));
  const targets = [...candidates].filter((other) => {
    const live = { ...other, metadata: { ...other.metadata, deletionTimestamp: undefined } };
    return isWantedByAnother(rule, dependent, dependent, { ...view, targets: () => [live] }) !== false;
  });
  known.set(dependent, targets);
  return targets;
}

/** A deleted rule stays until it has seen its terminating targets through. */
function withdrawal(graph: Graph, object: KubeObject): Hold[] {
  const rule = enforcedIn(graph).find((enforced) => enforced.object === object)?.rule;
  const targets = rule ? graph.ofKind(rule.target).filter((target) => hasFinalizer(target, rule.finalizer)) : [];
  return [waitsFor(targets, "taken", { racy: true, direct: true })];
}

function ruleAbsent(graph: Graph, culprit: Ref): Lacks {
  const inCluster = graph.snapshot.origin === "cluster";
  const uninstalled = inCluster && !graph.resource(culprit);
  if (!uninstalled && !graph.isComplete(culprit)) return remark(unreadable(graph, describe(culprit)));
  const problem: Problem = {
    code: "RuleUndecided",
    culprit,
    summary: `${describe(culprit)} was removed before it could withdraw, so nothing will release this`,
    evidence: [
      uninstalled ? `the cluster does not serve ${culprit.kind}s` : `no ${culprit.kind} of that name covers it`,
    ],
    remedy: `Apply the ${culprit.kind} again with the operator running, or check its dependents yourself and remove this one finalizer.`,
  };
  return lacks(problem, { hazard: "RuleMissing" });
}
