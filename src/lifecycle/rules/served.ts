import type { Catalog, Discovery } from "../../kube/discovery.ts";
import type { Kind } from "../../model/object.ts";
import type { RuleSpec } from "../../model/rules/spec.ts";

/** Whether each kind of a rule is namespaced, by `servedKey`. Undefined for one that is not served. */
export type Served = Map<string, boolean | undefined>;

export const servedKey = ({ apiVersion, kind }: Kind) => `${apiVersion}/${kind}`;

export function isAllServed(served: Served): boolean {
  return ![...served.values()].includes(undefined);
}

/** Asks the server again before it calls a kind not served. */
export async function servedFor(discovery: Discovery, spec: RuleSpec): Promise<Served> {
  const keys = [spec.target, ...(spec.dependents ?? []), ...(spec.awaitDeletionOf ?? [])].map(servedKey);
  const lookUp = ({ resources }: Catalog): Served =>
    new Map(keys.map((key) => [key, resources.find((one) => servedKey(one) === key)?.namespaced]));
  const known = lookUp(await discovery.catalog());
  return isAllServed(known) ? known : lookUp(await discovery.refresh());
}
