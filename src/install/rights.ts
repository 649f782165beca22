import { DEPLOYER_KINDS } from "../graph/sources/inventories/index.ts";
import { POLICY_KINDS } from "../model/admission.ts";
import { CRD, guessPlural, NAMESPACE, SECRET } from "../model/kinds.ts";
import { copyKindOf, type MirrorSpec } from "../model/mirror.ts";
import { groupKind, groupOf, type Kind } from "../model/object.ts";
import { protectionPolicyName } from "../model/protection/refuse-policy.ts";
import { protectionRoleName, type ProtectionSpec } from "../model/protection/spec.ts";
import { RBAC } from "../model/rbac.ts";
import { policyName } from "../model/rules/policy.ts";
import type { RuleSpec } from "../model/rules/spec.ts";
import { isEmptySelector } from "../model/selector.ts";
import { CLAIM, POD, VOLUME } from "../model/volumes.ts";
import { JOB, WORKLOAD_KINDS } from "../model/workloads.ts";
import { AGGREGATE, grant, OPERATOR, type Installed, type PolicyRule } from "./manifests.ts";

/** A right, with a kind in place of its resource. */
interface KindAccess {
  kind: Kind;
  /** The resource, where it is known without a look-up. */
  plural?: string;
  verbs: string[];
  /** Default: every object. */
  names?: string[];
  subresource?: string;
}

/** A role whose kinds have not been resolved to resources yet. */
interface WantedRole {
  name: string;
  /** Default: the whole cluster. */
  namespace?: string;
  /** Whether the role is granted to the operator of the cluster in which it is applied. */
  forOperator: boolean;
  needs: KindAccess[];
}

const VERBS = ["get", "list", "watch", "create", "patch", "delete"];
const WATCH = ["list", "watch"];
const READ = ["get", ...WATCH];
const EVENT = { apiVersion: "v1", kind: "Event" };

export function ruleRoles(name: string, { target, dependents = [], awaitDeletionOf = [] }: RuleSpec): WantedRole[] {
  const admits = dependents.some(({ onDelete }) => onDelete === "Refuse" || onDelete === "Cascade");
  const needs: KindAccess[] = [
    { kind: target, verbs: READ },
    { kind: target, verbs: ["patch"], names: target.names },
    ...dependents.map((kind) => ({ kind, verbs: kind.onDelete === "Cascade" ? [...WATCH, "delete"] : WATCH })),
    ...awaitDeletionOf.map((kind) => ({ kind, verbs: WATCH })),
    ...(isEmptySelector(target.namespaceSelector) ? [] : [{ kind: NAMESPACE, verbs: WATCH }]),
    // A server-side apply names what it creates, so even `create` can be limited by name. A rule that needs no policy
    // must still be able to delete the policy of an earlier version.
    ...POLICY_KINDS.map((kind) => ({
      kind,
      verbs: admits ? ["create", "patch", "delete"] : ["delete"],
      names: [policyName({ name })],
    })),
  ];
  return [{ name: `${OPERATOR}-rule-${name}`, forOperator: true, needs }];
}

/** The built-in kinds that own other objects. */
const USUAL_OWNERS = [...WORKLOAD_KINDS, POD, JOB, { apiVersion: "batch/v1", kind: "CronJob" }];

export function protectionRoles(name: string, { target, onDelete, reach }: ProtectionSpec): WantedRole[] {
  const role = { name: protectionRoleName(name), forOperator: true };
  if (onDelete === "Retain") {
    const needs = [
      ...[CLAIM, NAMESPACE].map((kind) => ({ kind, verbs: READ })),
      { kind: VOLUME, verbs: [...READ, "patch"] },
    ];
    return [{ ...role, needs }];
  }
  const claims = reach === "Cluster" || groupKind(target) === VOLUME.kind ? [CLAIM] : [];
  const needs: KindAccess[] = [
    ...[target, ...claims, NAMESPACE, CRD, ...USUAL_OWNERS].map((kind) => ({ kind, verbs: WATCH })),
    // A deployer may be installed later, so these rights do not depend on what the cluster serves now.
    ...DEPLOYER_KINDS.map(({ kind }) => ({ kind, plural: guessPlural(kind.kind), verbs: WATCH })),
    ...POLICY_KINDS.map((kind) => ({
      kind,
      verbs: ["create", "patch", "delete"],
      names: [protectionPolicyName(name)],
    })),
  ];
  return [{ ...role, needs }];
}

/** The role with which Protections follow the owners of one resource, such as `clusters.postgresql.cnpg.io`. */
export function ownerRole(resource: string): WantedRole {
  const [plural = "", ...group] = resource.split(".");
  const kind = { apiVersion: `${group.join(".")}/*`, kind: plural };
  return { name: `${OPERATOR}-owners-${resource}`, forOperator: true, needs: [{ kind, plural, verbs: WATCH }] };
}

/** The roles that a Mirror needs in the cluster that receives the copies. */
export function mirrorRoles(mirror: string, spec: MirrorSpec): WantedRole[] {
  const name = `${OPERATOR}-mirror-${mirror}`;
  const secret = spec.source.kubeconfigSecretRef;
  const needs = [
    ...[copyKindOf(spec), ...(spec.companions ?? [])].map((kind) => ({ kind, verbs: VERBS })),
    { kind: NAMESPACE, verbs: spec.missingNamespace === "Create" ? ["get", "create"] : ["get"] },
  ];
  const credentials = [{ kind: SECRET, verbs: [...READ, "patch"], names: [secret.name] }];
  return [
    { name, forOperator: true, needs },
    // In a ClusterRole, the name would stand for that Secret of every namespace.
    { name, namespace: secret.namespace, forOperator: true, needs: credentials },
  ];
}

/** The roles that the account in a Mirror's kubeconfig needs on the hub. */
export function hubRoles(mirror: string, { source, companions = [] }: MirrorSpec): WantedRole[] {
  const role = { name: `${OPERATOR}-hub-${mirror}`, forOperator: false };
  const identity = [
    { kind: NAMESPACE, verbs: ["get"], names: ["kube-system"] },
    { kind: CRD, verbs: ["get", "list"] },
  ];
  const objects = [
    { kind: source, verbs: [...READ, "patch"] },
    { kind: source, subresource: "status", verbs: ["patch"] },
    ...companions.map((kind) => ({ kind, verbs: READ })),
    { kind: EVENT, verbs: ["create"] },
  ];
  if (!source.namespace) return [{ ...role, needs: [...identity, ...objects] }];
  return [
    { ...role, needs: identity },
    { ...role, namespace: source.namespace, needs: objects },
  ];
}

/** The role. A namespaced role also gets a binding, since only ClusterRoles are aggregated. */
export function manifestsOf(
  role: WantedRole,
  pluralOf: (kind: Kind) => string,
  operatorNamespace: string,
): Installed[] {
  const { name, namespace, forOperator } = role;
  const apiVersion = `${RBAC}/v1`;
  const rules = policyRules(role.needs, pluralOf);
  if (!namespace) {
    return [{ apiVersion, kind: "ClusterRole", metadata: { name, ...(forOperator && { labels: AGGREGATE }) }, rules }];
  }
  const metadata = { name, namespace };
  return [
    { apiVersion, kind: "Role", metadata, rules },
    ...(forOperator ? [{ apiVersion, kind: "RoleBinding", metadata, ...grant("Role", name, operatorNamespace) }] : []),
  ];
}

/** Merges the rights into one RBAC rule for each resource and set of names. */
function policyRules(needs: readonly KindAccess[], pluralOf: (kind: Kind) => string): PolicyRule[] {
  const merged = new Map<string, PolicyRule>();
  for (const { kind, plural = pluralOf(kind), verbs, names, subresource } of needs) {
    const subject = {
      apiGroups: [groupOf(kind.apiVersion)],
      resources: [subresource ? `${plural}/${subresource}` : plural],
      ...(names && { resourceNames: names }),
    };
    const key = JSON.stringify(subject);
    const all = [...verbs, ...(merged.get(key)?.verbs ?? [])];
    merged.set(key, { ...subject, verbs: VERBS.filter((verb) => all.includes(verb)) });
  }
  return [...merged.values()];
}
