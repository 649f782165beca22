import { hasFinalizer, type KubeObject } from "../object.ts";
import { covers, finalizersOwned, isReleased } from "./coverage.ts";
import { dependentsOf } from "./dependents.ts";
import type { Rule } from "./rule.ts";
import { Unknown, type View } from "./view.ts";

interface FinalizerChanges {
  add: string[];
  remove: string[];
  /** What could not be read, if that may be why a finalizer stays. */
  doubt?: Unknown;
}

/** The first dependent under a `Refuse` entry. While there is one, the target's delete is refused. */
export function refusingDependent(rule: Rule, target: KubeObject, view: View): KubeObject | Unknown | undefined {
  if (isReleased(rule, target)) return undefined;
  let doubt: Unknown | undefined;
  for (const entry of rule.entries) {
    if (entry.onDelete !== "Refuse") continue;
    const [first] = dependentsOf(entry, target, view);
    if (first instanceof Unknown) doubt = first;
    else if (first) return first;
  }
  return doubt;
}

/** The finalizers to put on, and take off, an object of the target's kind that is not being deleted. */
export function guard(rule: Rule, object: KubeObject, view: View, fieldManager?: string): FinalizerChanges {
  if (rule.spec.dryRun || (rule.problem && !rule.withdrawing)) return { add: [], remove: [] };
  const covered = !rule.withdrawing && covers(rule, object, view);
  if (covered instanceof Unknown) return { add: [], remove: [], doubt: covered };
  if (!covered || rule.retires) {
    const owned = finalizersOwned(rule, object, view, fieldManager);
    return owned instanceof Unknown ? { add: [], remove: [], doubt: owned } : { add: [], remove: owned };
  }
  const use = refusingDependent(rule, object, view);
  return {
    add: [rule.finalizer, ...(use ? [rule.mark] : [])].filter((finalizer) => !hasFinalizer(object, finalizer)),
    remove: !use && hasFinalizer(object, rule.mark) ? [rule.mark] : [],
    doubt: use instanceof Unknown ? use : undefined,
  };
}
