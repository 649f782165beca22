import { LastritesError } from "../../model/errors.ts";
import { describe, groupKind, type KubeObject, type Stored } from "../../model/object.ts";
import { DELETION_RULE, FINALIZER_PREFIX, finalizerOf, type DeletionRule } from "../../model/rules/spec.ts";
import { sample } from "../../model/words.ts";
import { refusalOf, type Sync } from "./context.ts";
import type { BundleEntry } from "./report.ts";

export type Rules = readonly Stored<DeletionRule>[];
type Explanation = Pick<BundleEntry, "reason" | "rule">;

/** Only to word the report: the rules hold whether or not we may read them. */
export async function readRules({ client, signal }: Sync): Promise<Rules> {
  const { resources } = await client.discovery.catalog();
  if (!resources.some((resource) => groupKind(resource) === groupKind(DELETION_RULE))) return [];
  return client.list(DELETION_RULE, { signal }).catch((error: unknown) => {
    if (signal?.aborted || !(error instanceof LastritesError)) throw error;
    return [];
  });
}

/** The rule whose finalizer this is. */
export function ruleOf(finalizer: string, object: KubeObject, rules: Rules): string | undefined {
  if (finalizer.startsWith(FINALIZER_PREFIX)) return finalizer.slice(FINALIZER_PREFIX.length);
  const owns = ({ metadata, spec }: Rules[number]) =>
    finalizerOf(metadata.name, spec) === finalizer && groupKind(spec.target) === groupKind(object);
  return rules.find(owns)?.metadata.name;
}

export function guardOf(object: KubeObject, rules: Rules): string | undefined {
  return object.metadata.finalizers?.map((finalizer) => ruleOf(finalizer, object, rules)).find(Boolean);
}

/** For a plan that cannot tell whether the object is in use. */
export function mayWait(rule: string): string {
  return `it will wait under DeletionRule ${rule} while it is in use`;
}

/** What a terminating object waits for. */
export function explainWait(object: KubeObject, rules: Rules): Explanation {
  const { uid, finalizers = [] } = object.metadata;
  const rule = guardOf(object, rules);
  if (!rule) {
    return { reason: finalizers.length > 0 ? `it waits for finalizer ${sample(finalizers)}` : "it is terminating" };
  }
  const status = rules.find(({ metadata }) => metadata.name === rule)?.status;
  const users = status?.held?.find((held) => held.object.uid === uid)?.heldBy ?? [];
  const by = users.length > 0 ? `, in use by ${sample(users.map(describe))}` : "";
  return { rule, reason: `it waits under DeletionRule ${rule}${by}` };
}

/** Why a delete was turned down. */
export function explainRefusal(error: unknown, { object }: BundleEntry): Explanation {
  const reason = refusalOf(error, object);
  const rule = /it is in use: DeletionRule (\S+) refuses/.exec((error as Error).message)?.[1];
  return { rule, reason: rule ? `it is in use, and DeletionRule ${rule} refuses its deletion` : reason };
}
