import { isAllowed } from "../../kube/access.ts";
import type { Client } from "../../kube/client.ts";
import { LastritesError } from "../../model/errors.ts";
import { resourceName } from "../../model/kinds.ts";
import { groupOf, type Kind } from "../../model/object.ts";
import type { Rule } from "../../model/rules/rule.ts";

/** Throws for a right that a rule needs only later, so that its absence shows now and not in the middle of a deletion. */
export async function checkRights(client: Client, rule: Rule, signal: AbortSignal): Promise<void> {
  async function check(verb: string, kind: Kind, name?: string): Promise<void> {
    const resource = await client.discovery.resolve(kind);
    const access = { verb, group: groupOf(kind.apiVersion), resource: resource.plural, name };
    if (await isAllowed(client, access, signal)) return;
    throw new LastritesError("Forbidden", `cannot ${verb} ${resourceName(resource)}: the right is missing`);
  }

  const cascading = rule.entries.filter(
    ({ onDelete, namespaced }) => onDelete === "Cascade" && namespaced !== undefined,
  );
  await Promise.all([
    check("patch", rule.target, rule.spec.target.names?.[0]),
    ...cascading.map((entry) => check("delete", entry)),
  ]);
}
