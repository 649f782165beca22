// The admission policy of a Protection with `onDelete: Refuse`. It finds the targets by their selectors, and has a list of
// the other objects that it covers. That list is the operator's only record, and the inspecting commands read it too.
import { celIsReleased, celOrphans, celString, deletePolicy, type PolicyManifests } from "../admission-policy.ts";
import { isNamespace, resourceName, type ApiResource } from "../kinds.ts";
import { ORPHANING_RESOURCES, RELEASE } from "../marks.ts";
import { isRecord, type KubeObject } from "../object.ts";
import { childAt, elementsOf } from "../path.ts";
import { attempt } from "../rules/view.ts";
import { requirements, type LabelSelector } from "../selector.ts";
import type { Protection } from "./protection.ts";
import { PROTECTION, PROTECTION_LABEL } from "./spec.ts";

/** The most objects that one policy lists. */
export const MAX_LISTED = 2000;

/** The API server takes 100,000 characters in one expression. */
const MAX_EXPRESSION = 50_000;
const ENTRIES_PER_VARIABLE = 100;
const LIST_VARIABLE = "listed";
const IS_LISTED_TARGET = 'variables.entry[2] == "target"';

/** One object in a policy's list. */
export interface ListedObject {
  /** As in `statefulsets.apps`. */
  resource: string;
  /** Empty for a cluster-scoped object. */
  namespace: string;
  /**
   * `target`: its delete is refused until it is annotated as released. `owner`: its delete is refused unless it orphans
   * the dependents. `taker`: every delete is refused.
   */
  role: "target" | "owner" | "taker";
  /** A target that the delete would take, in words. */
  saves: string;
}

/** By uid. */
export type Listing = ReadonlyMap<string, ListedObject>;

/** No rule's policy can have this name. */
export const protectionPolicyName = (name: string) => `lastrites.protection.${name}`;

/** Whether the policy finds the targets by itself, from the moment when they are created. Otherwise it lists them. */
export function selectsTargets({ spec: { target } }: Protection): boolean {
  return !target.when && !target.unless && celScope(target).length <= MAX_EXPRESSION;
}

/** `selectsTargets`, for the version of the Protection that this stored policy was written for. */
export function policySelectsTargets(policy: KubeObject | undefined): boolean {
  const isTarget = variablesOf(policy).find((variable) => childAt(variable, "name") === "isTarget");
  return isTarget !== undefined && !String(childAt(isTarget, "expression")).startsWith(`(${IS_LISTED_TARGET})`);
}

const variablesOf = (policy: KubeObject | undefined) => elementsOf(childAt(childAt(policy, "spec"), "variables"));

/** `spec.message` on one line, since the API server discards a refusal that has a line break. */
export function messageOfProtection({ spec }: Protection): string | undefined {
  return spec.message?.replace(/[\s\p{Cc}]+/gu, " ").trim() || undefined;
}

export function refusePolicyOf(
  protection: Protection,
  uid: string,
  target: ApiResource,
  listing: Listing,
): PolicyManifests {
  const { name } = protection;
  const selected = `variables.resource == ${celString(resourceName(target))} && ${celScope(protection.spec.target)}`;
  const lists = listVariables(listing);
  const lookUps = lists.map((list) => `variables.${list.name}[?oldObject.metadata.uid]`);
  const variables = {
    resource: 'request.resource.resource + (request.resource.group == "" ? "" : "." + request.resource.group)',
    entry: `${lookUps.reduce((first, next) => `${first}.or(${next})`)}.orValue(["", "", "", ""])`,
    isTarget: `(${selectsTargets(protection) ? selected : IS_LISTED_TARGET}) && !${celIsReleased(name)}`,
    orphans: `variables.resource in ${JSON.stringify(ORPHANING_RESOURCES)} ? (${celOrphans(true)}) : (${celOrphans(false)})`,
    key: '(oldObject.metadata.?namespace.orValue("") == "" ? "" : string(oldObject.metadata.namespace) + "/") + string(oldObject.metadata.name)',
  };
  const ownWords = messageOfProtection(protection);
  const refuseIf = (condition: string, saved: string, advice: string) => ({
    expression: `request.operation != "DELETE" || has(oldObject.metadata.deletionTimestamp) || !(${condition})`,
    messageExpression: `${celString(`Protection ${name} protects `)} + ${saved} + ${celString(`${advice}${ownWords ? `. ${ownWords}` : ""}`)}`,
    // The server falls back on this for an object with a line break in its name.
    message: `Protection ${name} refuses this delete`,
  });
  const release = `${RELEASE}=${name}`;
  const taken = `, which this delete would take. To lift that, annotate the protected object ${release}`;
  const validations = [
    refuseIf(
      "variables.isTarget",
      `${celString(`${target.kind} `)} + variables.key`,
      `. To lift that, annotate it ${release}`,
    ),
    refuseIf('variables.entry[2] == "taker"', "variables.entry[3]", taken),
    refuseIf(
      'variables.entry[2] == "owner" && !variables.orphans',
      "variables.entry[3]",
      `${taken}. To keep it and delete this owner, pass --cascade=orphan`,
    ),
  ];
  const resources = new Set([resourceName(target), ...[...listing.values()].map(({ resource }) => resource)]);
  return deletePolicy(
    {
      name: protectionPolicyName(name),
      labels: { [PROTECTION_LABEL]: name },
      // The garbage collector removes the policy with its Protection, also while the operator is down.
      ownerReferences: [{ ...PROTECTION, name, uid }],
    },
    [...resources].sort().map((resource) => {
      const [plural = "", ...group] = resource.split(".");
      return { plural, group: group.join(".") };
    }),
    {
      variables: [...lists, ...Object.entries(variables).map(([key, expression]) => ({ name: key, expression }))],
      validations,
    },
  );
}

/** Each variable is a map from uid to a list of texts, which is both CEL and JSON. An empty map would have no type. */
function listVariables(listing: Listing): { name: string; expression: string }[] {
  const entries = [...listing]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([uid, { resource, namespace, role, saves }]) => [uid, [resource, namespace, role, saves]] as const);
  if (entries.length === 0) return [{ name: `${LIST_VARIABLE}0`, expression: '{"":[""]}' }];
  return Array.from({ length: Math.ceil(entries.length / ENTRIES_PER_VARIABLE) }, (_, page) => ({
    name: `${LIST_VARIABLE}${page}`,
    expression: JSON.stringify(
      Object.fromEntries(entries.slice(page * ENTRIES_PER_VARIABLE, (page + 1) * ENTRIES_PER_VARIABLE)),
    ),
  }));
}

/** The list of a stored policy. A variable that someone has rewritten lists nothing. */
export function listingOf(policy: KubeObject | undefined): Listing {
  const listing = new Map<string, ListedObject>();
  for (const variable of variablesOf(policy)) {
    if (!String(childAt(variable, "name")).startsWith(LIST_VARIABLE)) continue;
    const entries = attempt((): unknown => JSON.parse(String(childAt(variable, "expression"))));
    for (const [uid, texts] of Object.entries(isRecord(entries) ? entries : {})) {
      const [resource = "", namespace = "", role, saves = ""] = elementsOf(texts).map(String);
      if (role === "target" || role === "owner" || role === "taker")
        listing.set(uid, { resource, namespace, role, saves });
    }
  }
  return listing;
}

/** CEL for a target's `selector`, `namespaceSelector` and `names`. It must agree with `inScope`. */
function celScope(target: Protection["spec"]["target"]): string {
  const tests = [
    ...celSelector("oldObject", target.selector),
    ...celSelector(isNamespace(target) ? "oldObject" : "namespaceObject", target.namespaceSelector),
    ...(target.names ? [`oldObject.metadata.name in ${celList(target.names)}`] : []),
  ];
  return tests.join(" && ") || "true";
}

function celSelector(object: string, selector: LabelSelector | undefined): string[] {
  return requirements(selector).map(({ key, operator, values = [] }) => {
    const exists = `${object}.metadata.?labels[?${celString(key)}].hasValue()`;
    const hasValue = `${exists} && ${object}.metadata.labels[${celString(key)}] in ${celList(values)}`;
    const negated = operator === "NotIn" || operator === "DoesNotExist";
    return `${negated ? "!" : ""}(${operator.endsWith("In") ? hasValue : exists})`;
  });
}

const celList = (texts: readonly string[]) => `[${texts.map(celString).join(",")}]`;
