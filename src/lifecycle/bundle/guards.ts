/** A rule that the bundle ships or drops must be at work whenever a sync deletes one of its targets. */
import { setTimeout as sleep } from "node:timers/promises";
import { groupKind, hasFinalizer, type KubeObject, type Stored } from "../../model/object.ts";
import { DELETION_RULE, finalizerOf, type DeletionRule } from "../../model/rules/spec.ts";
import { selects } from "../../model/selector.ts";
import type { Dropped, Sync } from "./context.ts";
import { isRule } from "./order.ts";
import type { Plan } from "./plan.ts";

type Rule = Stored<DeletionRule>;

export function isGuardedBy(object: KubeObject, rule: KubeObject): boolean {
  if (!isRule(rule)) return false;
  const { metadata, spec } = rule as Rule;
  return groupKind(object) === groupKind(spec.target) && hasFinalizer(object, finalizerOf(metadata.name, spec));
}

/**
 * Waits for the operator to take up the shipped rules, and holds each object that one of them has yet to reach.
 * Deleted any sooner, it would go while in use.
 */
export async function awaitShippedRules(sync: Sync, { applies }: Plan, deletes: readonly Dropped[]): Promise<void> {
  const { client, signal } = sync;
  const deadline = Date.now() + sync.timeoutMs;
  for (const { ref, manifest } of applies.map(({ shipped }) => shipped).filter(({ ref }) => isRule(ref))) {
    const rule = manifest as unknown as Rule;
    const exposed = deletes.filter(({ live }) => mayCover(rule, live) && !isGuardedBy(live, rule));
    while (exposed.length > 0 && !isReady(await client.get({ ...DELETION_RULE, name: ref.name }, { signal }))) {
      if (Date.now() >= deadline) {
        const reason = `DeletionRule ${ref.name} is to guard it, and is not ready: is the operator running?`;
        for (const { entry } of exposed) Object.assign(entry, { status: "held", rule: ref.name, reason });
        break;
      }
      await sleep(250, undefined, { signal });
    }
  }
}

function mayCover({ spec: { target } }: Rule, object: KubeObject): boolean {
  const { name, labels } = object.metadata;
  const named = target.names?.includes(name) ?? true;
  return groupKind(object) === groupKind(target) && named && selects(target.selector, labels);
}

function isReady(rule: Rule | undefined): boolean {
  if (!rule?.status || rule.status.observedGeneration !== rule.metadata.generation) return false;
  return rule.status.conditions?.some(({ type, status }) => type === "Ready" && status === "True") ?? false;
}
