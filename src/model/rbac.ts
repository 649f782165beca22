import { guessPlural } from "./kinds.ts";
import { append, type Graph } from "./graph.ts";
import { perGraph, perKey } from "./memo.ts";
import { defineKind, groupKind, groupOf, keyOf, type Kind, type Ref, type Stored } from "./object.ts";
import { selects, type LabelSelector } from "./selector.ts";

interface PolicyRule {
  apiGroups?: string[];
  resources?: string[];
  resourceNames?: string[];
  verbs?: string[];
}
interface RoleShape {
  rules?: PolicyRule[];
  aggregationRule?: { clusterRoleSelectors?: LabelSelector[] };
}
interface BindingShape {
  roleRef?: { kind?: string; name?: string };
  subjects?: { kind?: string; name?: string; namespace?: string }[];
}
export type Role = Stored<RoleShape>;
export type RoleBinding = Stored<BindingShape>;

export const RBAC = "rbac.authorization.k8s.io";
export const ROLE = defineKind<RoleShape>(`${RBAC}/v1`, "Role");
export const CLUSTER_ROLE = defineKind<RoleShape>(`${RBAC}/v1`, "ClusterRole");
export const ROLE_BINDING = defineKind<BindingShape>(`${RBAC}/v1`, "RoleBinding");
export const CLUSTER_ROLE_BINDING = defineKind<BindingShape>(`${RBAC}/v1`, "ClusterRoleBinding");

/** A ServiceAccount. */
export interface Account {
  namespace: string;
  name: string;
}

/** The binding and the role that together give an account a right. */
export interface Grant {
  binding: RoleBinding;
  role: Role;
}

const bindingsIn = perGraph((graph) => [...graph.ofKind(CLUSTER_ROLE_BINDING), ...graph.ofKind(ROLE_BINDING)]);

/** The ServiceAccounts that a binding names directly, and not through a group. They may not exist. */
export function accountsOf(binding: RoleBinding): Account[] {
  return (binding.subjects ?? []).flatMap(({ kind, name = "", namespace = binding.metadata.namespace ?? "" }) => {
    if (kind === "ServiceAccount") return [{ namespace, name }];
    const [, inNamespace, account] = /^system:serviceaccount:([^:]+):([^:]+)$/.exec(name) ?? [];
    return kind === "User" && inNamespace && account ? [{ namespace: inNamespace, name: account }] : [];
  });
}

// A binding is filed under `<subject>`, and under `<subject> <the namespace where it applies>`.
const bySubject = perGraph((graph) => {
  const index = new Map<string, RoleBinding[]>();
  for (const binding of bindingsIn(graph)) {
    const groups = (binding.subjects ?? []).filter(({ kind }) => kind === "Group").map(({ name }) => `@${name}`);
    for (const subject of new Set([...accountsOf(binding).map(keyOf), ...groups])) {
      append(index, subject, binding);
      append(index, `${subject} ${binding.metadata.namespace ?? ""}`, binding);
    }
  }
  return index;
});

/** Every binding that names this account, in any namespace. Bindings that name only its groups are left out. */
export function bindingsNaming(graph: Graph, account: Account): readonly RoleBinding[] {
  return bySubject(graph).get(keyOf(account)) ?? [];
}

/** The role that a binding refers to, which may not exist. */
export function roleRefOf({ roleRef, metadata: { namespace } }: RoleBinding): Ref {
  const name = roleRef?.name ?? "";
  return roleRef?.kind === "Role" ? { ...ROLE, namespace, name } : { ...CLUSTER_ROLE, name };
}

export function roleOf(graph: Graph, binding: RoleBinding): Role | undefined {
  return graph.find<RoleShape>(roleRefOf(binding));
}

const aggregated = perKey<PolicyRule[]>();

function rulesOf(graph: Graph, role: Role): PolicyRule[] {
  const selectors = role.aggregationRule?.clusterRoleSelectors;
  // A cluster fills in an aggregated role's rules. In manifests they are still empty.
  if (!selectors || role.rules?.length) return role.rules ?? [];
  return aggregated(graph, role.metadata.name, () =>
    graph
      .ofKind(CLUSTER_ROLE)
      .filter((part) => selectors.some((selector) => selects(selector, part.metadata.labels)))
      .flatMap((part) => part.rules ?? []),
  );
}

/** The kind's name in RBAC and admission rules. For a kind that discovery lacks, it is the usual English plural. */
export function pluralOf(graph: Graph, kind: Kind): string {
  return graph.resource(kind)?.plural ?? guessPlural(kind.kind);
}

const includesOrWildcard = (list: string[] | undefined, value: string) =>
  list?.includes(value) || list?.includes("*") || false;

/** The rules of a role that apply to a kind, or to one of the kind's subresources. */
export function rulesOn(graph: Graph, role: Role, kind: Kind, subresource?: string): PolicyRule[] {
  const resource = pluralOf(graph, kind) + (subresource ? `/${subresource}` : "");
  const group = groupOf(kind.apiVersion);
  return rulesOf(graph, role).filter(
    (rule) => includesOrWildcard(rule.apiGroups, group) && includesOrWildcard(rule.resources, resource),
  );
}

export function hasVerb(rule: PolicyRule, ...verbs: string[]): boolean {
  return verbs.some((verb) => includesOrWildcard(rule.verbs, verb));
}

/** The bindings that apply to an account in a namespace, or outside all namespaces. */
export function bindingsFor(graph: Graph, account: Account, namespace?: string): RoleBinding[] {
  const groups = ["system:authenticated", "system:serviceaccounts", `system:serviceaccounts:${account.namespace}`];
  const subjects = [keyOf(account), ...groups.map((group) => `@${group}`)];
  const scopes = namespace ? ["", namespace] : [""];
  const index = bySubject(graph);
  return [...new Set(subjects.flatMap((subject) => scopes.flatMap((scope) => index.get(`${subject} ${scope}`) ?? [])))];
}

/**
 * Each way in which RBAC lets an account use any of these verbs on a kind. Rules that are limited to named objects
 * count only if `name` is among the names. An empty result proves no refusal: a cluster may have other authorizers.
 */
export function allows(
  graph: Graph,
  account: Account,
  verbs: string | string[],
  kind: Kind,
  namespace?: string,
  name?: string,
): Grant[] {
  const applies = (rule: PolicyRule) =>
    hasVerb(rule, ...[verbs].flat()) && (!rule.resourceNames?.length || rule.resourceNames.includes(name ?? ""));
  return bindingsFor(graph, account, namespace).flatMap((binding) => {
    const role = roleOf(graph, binding);
    return role && rulesOn(graph, role, kind).some(applies) ? [{ binding, role }] : [];
  });
}

/** Whether every role and binding that could apply in this namespace was read. */
export function seesRbac(graph: Graph, namespace?: string): boolean {
  const kinds = namespace
    ? [CLUSTER_ROLE, CLUSTER_ROLE_BINDING, ROLE, ROLE_BINDING]
    : [CLUSTER_ROLE, CLUSTER_ROLE_BINDING];
  return kinds.every((kind) => graph.isComplete(kind, namespace));
}

const writers = perKey<Grant[]>();

/**
 * The grants to update a kind by a role that names the kind's API group. Operators' roles do so, and admins' use `*`.
 */
export function dedicatedGrants(graph: Graph, kind: Kind): Grant[] {
  const group = groupOf(kind.apiVersion);
  return writers(graph, groupKind(kind), () =>
    bindingsIn(graph).flatMap((binding) => {
      const role = roleOf(graph, binding);
      // Operators add their kinds to the roles `admin` and `edit` for human users, so these roles identify no
      // controller.
      const rules = role && !["admin", "edit"].includes(role.metadata.name) ? rulesOn(graph, role, kind) : [];
      const dedicated = rules.some((rule) => rule.apiGroups?.includes(group) && hasVerb(rule, "update", "patch"));
      return role && dedicated ? [{ binding, role }] : [];
    }),
  );
}
