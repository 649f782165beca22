// What a sync says about DeletionRules, and how it waits for the rules that it ships.
import { setTimeout as sleep } from "node:timers/promises";
import { conditionOf } from "../../../model/conditions.ts";
import { LastritesError } from "../../../model/errors.ts";
import { describeSome, groupKind, hasFinalizer, type KubeObject, type Stored } from "../../../model/object.ts";
import { DELETION_RULE, FINALIZER_PREFIX, finalizerOf, type DeletionRule } from "../../../model/rules/spec.ts";
import { selects } from "../../../model/selector.ts";
import { sample } from "../../../model/words.ts";
import { refusalOf, type BundleItems, type SyncContext } from "../context.ts";
import type { BundleEntry } from "../report.ts";

type StoredRule = Stored<DeletionRule>;

/** The name of the rule whose finalizer this is. A finalizer with our prefix names its rule, also an unread one. */
function ruleOf(finalizer: string, object: KubeObject, rules: readonly StoredRule[]): string | undefined {
  if (finalizer.startsWith(FINALIZER_PREFIX)) return finalizer.slice(FINALIZER_PREFIX.length);
  const isItsRule = ({ metadata, spec }: StoredRule) =>
    finalizerOf(metadata.name, spec) === finalizer && groupKind(spec.target) === groupKind(object);
  return rules.find(isItsRule)?.metadata.name;
}

/** The names of the rules that have a finalizer on this object. */
export function rulesGuarding(object: KubeObject, rules: readonly StoredRule[]): string[] {
  return (object.metadata.finalizers ?? []).flatMap((finalizer) => ruleOf(finalizer, object, rules) ?? []);
}

/** Writes into each `waiting` entry what its object waits for. */
export async function explainWaiting(sync: SyncContext, items: { entry: BundleEntry; live?: KubeObject }[]) {
  const waiting = items.flatMap(({ entry, live }) => (entry.status === "waiting" && live ? { entry, live } : []));
  const rules = waiting.length > 0 ? await readRules(sync) : [];
  for (const { entry, live } of waiting) {
    const { uid, finalizers = [] } = live.metadata;
    const [rule] = rulesGuarding(live, rules);
    const status = rules.find(({ metadata }) => metadata.name === rule)?.status;
    const users = status?.held?.find((held) => held.object.uid === uid)?.heldBy ?? [];
    const usedBy = users.length > 0 ? `, in use by ${describeSome(users)}` : "";
    if (rule) Object.assign(entry, { rule, reason: `it waits under DeletionRule ${rule}${usedBy}` });
    else entry.reason = finalizers.length > 0 ? `it waits for finalizer ${sample(finalizers)}` : "it is terminating";
  }
}

/** Gives no rules if they cannot be read, which only makes the report less detailed. */
async function readRules({ client, signal }: SyncContext): Promise<StoredRule[]> {
  const { resources } = await client.discovery.catalog();
  if (!resources.some((resource) => groupKind(resource) === groupKind(DELETION_RULE))) return [];
  return client.list(DELETION_RULE, { signal }).catch((error: unknown) => {
    if (signal?.aborted || !(error instanceof LastritesError)) throw error;
    return [];
  });
}

/** Why the server refused to delete an object. */
export function explainRefusal(error: unknown, { object }: BundleEntry): Pick<BundleEntry, "reason" | "rule"> {
  const reason = refusalOf(error, object);
  const rule = /it is in use: DeletionRule (\S+) refuses/.exec((error as Error).message)?.[1];
  return rule ? { rule, reason: `it is in use, and DeletionRule ${rule} refuses its deletion` } : { reason };
}

/**
 * Waits for the operator to enforce the shipped rules, and holds each dropped object that a rule has yet to reach.
 * Without the rule's finalizer, such an object would be deleted while it is in use.
 */
export async function awaitShippedRules(sync: SyncContext, { shipped, dropped }: BundleItems): Promise<void> {
  const { client, signal } = sync;
  const deadline = Date.now() + sync.timeoutMs;
  for (const { ref, manifest, entry: ruleEntry } of shipped.filter(
    (item) => groupKind(item.ref) === groupKind(DELETION_RULE),
  )) {
    const rule = manifest as unknown as StoredRule;
    // A rule cascades only for deletions made after it is ready, even if its targets have the finalizer already.
    const isNewCascade =
      ruleEntry.action !== "none" && rule.spec.dependents?.some(({ onDelete }) => onDelete === "Cascade");
    const unguarded = dropped
      .filter(({ entry, live }) => entry.action === "delete" && isTargetOf(rule, live))
      .filter(({ live }) => isNewCascade || !hasFinalizer(live, finalizerOf(ref.name, rule.spec)));
    while (unguarded.length > 0 && !isRuleReady(await client.get(ref, { signal }))) {
      if (Date.now() >= deadline) {
        const reason = `DeletionRule ${ref.name} is to guard it, and is not ready: is the operator running?`;
        for (const { entry } of unguarded) Object.assign(entry, { status: "held", rule: ref.name, reason });
        break;
      }
      await sleep(250, undefined, { signal });
    }
  }
}

function isTargetOf({ spec }: StoredRule, object: KubeObject): boolean {
  const { name, labels } = object.metadata;
  const { names = [name], selector } = spec.target;
  return groupKind(object) === groupKind(spec.target) && names.includes(name) && selects(selector, labels);
}

function isRuleReady(rule: (KubeObject & Pick<DeletionRule, "status">) | undefined): boolean {
  if (!rule?.status || rule.status.observedGeneration !== rule.metadata.generation) return false;
  return conditionOf(rule, "Ready")?.status === "True";
}
