// How the cluster serves the kinds of a rule. A kind is its group and name, whatever the version.
import { isTypedKindGone } from "../../kube/absence.ts";
import type { Client } from "../../kube/client.ts";
import { groupKind, type Kind } from "../../model/object.ts";
import type { RuleDefinition } from "./enforcement.ts";

export interface ServedKinds {
  /** The rule, with each version that the cluster no longer serves replaced by the preferred one. */
  definition: RuleDefinition;
  /** By group and kind. A kind that is served in no version is absent. */
  namespaced: Map<string, boolean>;
  /** Kinds of `Refuse` entries that are not served and may still have objects, so that targets must stay marked. */
  unreadable: string[];
  allServed: boolean;
  /** The kinds whose version was replaced. */
  converted: string[];
  /** One for each version that was replaced. */
  warnings: string[];
}

/** Asks the server again if `refresh` is set, and before it concludes that a version is not served. */
export async function servedKindsOf(
  client: Client,
  rule: RuleDefinition,
  { refresh, signal }: { refresh: boolean; signal: AbortSignal },
): Promise<ServedKinds> {
  const kinds: Kind[] = [rule.target, ...(rule.dependents ?? []), ...(rule.awaitDeletionOf ?? [])];
  if (refresh) await client.discovery.refresh();
  const versions = await Promise.all(kinds.map((kind) => client.discovery.servedVersions(kind)));

  const namespaced = new Map<string, boolean>();
  const warnings = new Set<string>();
  const converted: string[] = [];
  function follow<K extends Kind>(kind: K): K {
    const [resource] = versions[kinds.indexOf(kind)]!;
    if (resource) namespaced.set(groupKind(kind), resource.namespaced);
    if (!resource || resource.apiVersion === kind.apiVersion) return kind;
    converted.push(groupKind(kind));
    warnings.add(
      `${kind.apiVersion} is not served, so ${kind.kind} is read in ${resource.apiVersion}. ` +
        "Check that the rule's paths exist in that version, and write that version in the rule",
    );
    return { ...kind, apiVersion: resource.apiVersion };
  }
  const definition = {
    ...rule,
    target: follow(rule.target),
    dependents: rule.dependents?.map(follow),
    awaitDeletionOf: rule.awaitDeletionOf?.map(follow),
  };

  const unreadable: string[] = [];
  for (const kind of rule.dependents ?? []) {
    if (kind.onDelete !== "Refuse" || namespaced.has(groupKind(kind))) continue;
    if (!(await isTypedKindGone(client, kind, signal).catch(() => false))) unreadable.push(groupKind(kind));
  }
  const allServed = kinds.every((kind) => namespaced.has(groupKind(kind)));
  return { definition, namespaced, unreadable, allServed, converted, warnings: [...warnings] };
}
