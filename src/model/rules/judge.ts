import { isOrphaning, keepMark } from "../marks.ts";
import { describe, groupKind, hasFinalizer, isTerminating, type KubeObject, type Ref } from "../object.ts";
import { render } from "../template.ts";
import { count, sample } from "../words.ts";
import { isReleased, mayCascade } from "./coverage.ts";
import { dependentsOf, isWantedByAnother } from "./dependents.ts";
import type { Awaited, Entry, Rule } from "./rule.ts";
import { Unknown, type View } from "./view.ts";

export interface Hold {
  holds: true;
  reason: "InvalidRule" | "AwaitingDeletion" | "DependentsRemain" | "DeletingDependents" | "Suspended" | "Unknown";
  /** Completes the sentence "The target …". */
  message: string;
  /** What has to go, or to start going, first. */
  blockers: KubeObject[];
  /** Those of the blockers that the rule is to delete now. */
  doomed: KubeObject[];
}

/** `annotation`: a user released it. `orphaned`: it is clear only since the delete spares the rule's Cascade entries. */
export type Verdict = Hold | { holds: false; because: "clear" | "orphaned" | "annotation" };

/**
 * Whether the rule holds this target once it is being deleted, and what is to be deleted for it now.
 * The operator, `plan` and `why` all ask this function. `limit` bounds the blockers that are only waited for.
 */
export function judge(rule: Rule, target: KubeObject, view: View, limit = Infinity): Verdict {
  if (isReleased(rule, target)) return { holds: false, because: "annotation" };
  if (rule.problem) return hold("InvalidRule", `is held because the rule is invalid: ${rule.problem}`);
  const awaiting = judgeAwaited(rule, target, view);
  if (awaiting) return awaiting;
  const orphaning = rule.cascades && (isOrphaning(target) || view.wasOrphaning?.(target));
  const entitled = rule.cascades && !orphaning && mayCascade(rule, target, view);
  for (const entry of rule.entries) {
    const cascade = entry.onDelete === "Cascade";
    if (cascade && entitled instanceof Unknown) return unknown(entitled);
    if (cascade && !entitled) continue;
    const held = cascade ? judgeCascade(rule, entry, target, view) : judgeWait(entry, target, view, limit);
    if (held) return held;
  }
  return { holds: false, because: orphaning ? "orphaned" : "clear" };
}

/** The objects that an `awaitDeletionOf` names for this target. */
export function awaitedRefs(awaited: Awaited, target: KubeObject): Ref[] | Unknown {
  const { apiVersion, kind } = awaited;
  try {
    const refs = awaited.bind(target).flatMap((binding) => {
      const name = render(awaited.name, binding);
      const namespace = awaited.namespace && render(awaited.namespace, binding);
      return name && (namespace || !awaited.namespace) ? { apiVersion, kind, namespace, name } : [];
    });
    return refs.length > 0
      ? refs
      : new Unknown(`the ${kind} in awaitDeletionOf cannot be resolved, since a placeholder is empty`);
  } catch (error) {
    return new Unknown(error);
  }
}

function judgeAwaited(rule: Rule, target: KubeObject, view: View): Hold | undefined {
  if (rule.awaited.length === 0) return undefined;
  const found = rule.awaited.flatMap((awaited) => {
    const unheardOf = awaited.namespaced === undefined && !rule.awaitedKinds.includes(groupKind(awaited));
    if (unheardOf) return [new Unknown(`the cluster serves no kind ${awaited.kind} in ${awaited.apiVersion}`)];
    const refs = awaitedRefs(awaited, target);
    return refs instanceof Unknown ? [refs] : refs.map((ref) => view.find(ref));
  });
  const live: KubeObject[] = [];
  let doubt: Unknown | undefined;
  for (const object of found) {
    if (object instanceof Unknown) doubt = object;
    else if (!object || isTerminating(object)) return undefined;
    else live.push(object);
  }
  if (doubt) return unknown(doubt, live);
  const names = live.length > 3 ? `one of ${sample(live.map(describe))}` : live.map(describe).join(" or ");
  return hold("AwaitingDeletion", `waits until ${names} is deleted`, live);
}

function judgeWait(entry: Entry, target: KubeObject, view: View, limit: number): Hold | undefined {
  const blockers: KubeObject[] = [];
  for (const dependent of dependentsOf(entry, target, view)) {
    if (dependent instanceof Unknown) return unknown(dependent, blockers);
    if (goesAfterwards(dependent, target)) continue;
    if (blockers.length === limit) {
      return hold("DependentsRemain", `waits for more than ${count(limit, `${entry.kind} object`)}`, blockers);
    }
    blockers.push(dependent);
  }
  return blockers.length > 0 ? hold("DependentsRemain", `waits for ${named(blockers)}`, blockers) : undefined;
}

/** The collector removes it once the target is gone and no sooner, so to wait for it would be to wait for ever. */
function goesAfterwards({ metadata }: KubeObject, target: KubeObject): boolean {
  const { uid, namespace = metadata.namespace } = target.metadata;
  if (!metadata.ownerReferences?.length || namespace !== metadata.namespace || hasFinalizer(target, "orphan"))
    return false;
  return metadata.ownerReferences.every((owner) => owner.uid === uid);
}

function judgeCascade(rule: Rule, entry: Entry, target: KubeObject, view: View): Hold | undefined {
  const blockers: KubeObject[] = [];
  for (const dependent of dependentsOf(entry, target, view)) {
    if (dependent instanceof Unknown) return unknown(dependent, blockers);
    const spared =
      keepMark(dependent) !== undefined || (entry.shared && isWantedByAnother(rule, dependent, target, view));
    if (spared instanceof Unknown) return unknown(spared, [dependent]);
    if (!spared) blockers.push(dependent);
  }
  if (blockers.length === 0) return undefined;
  const doomed = blockers.filter((dependent) => !isTerminating(dependent));
  if (doomed.length === 0) return hold("DependentsRemain", `waits for ${named(blockers)}`, blockers);
  if (rule.spec.suspend)
    return hold("Suspended", `waits for ${named(blockers)}; the rule is suspended and deletes nothing`, blockers);
  return { ...hold("DeletingDependents", `waits for the deletion of ${named(blockers)}`, blockers), doomed };
}

/** In order of name, so that the same hold reads the same after a restart. */
function named(objects: KubeObject[]): string {
  return sample(objects.map(describe).sort());
}

function hold(reason: Hold["reason"], message: string, blockers: KubeObject[] = []): Hold {
  return { holds: true, reason, message, blockers, doomed: [] };
}

export function unknown({ reason }: Unknown, blockers: KubeObject[] = []): Hold {
  return hold("Unknown", `is held for want of an answer: ${reason}`, blockers);
}
