import type { Graph } from "../../model/graph.ts";
import { isBuiltIn, resourceName } from "../../model/kinds.ts";
import { perKey } from "../../model/memo.ts";
import {
  describe,
  groupKind,
  groupOf,
  keyOf,
  refOf,
  type Kind,
  type KubeObject,
  type Ref,
} from "../../model/object.ts";
import {
  accountsOf,
  allows,
  bindingsFor,
  bindingsNaming,
  CLUSTER_ROLE,
  CLUSTER_ROLE_BINDING,
  hasVerb,
  ROLE,
  ROLE_BINDING,
  roleOf,
  roleRefOf,
  rulesOn,
  seesRbac,
  type Account,
  type Role,
  type RoleBinding,
} from "../../model/rbac.ts";
import { SERVICE_ACCOUNT } from "../../model/workloads.ts";
import { kubectlCommand } from "../commands.ts";
import { resourceCalled } from "../evidence/mentions.ts";
import { quote, type Problem } from "../problem.ts";
import { terminatingNamespace } from "../timing.ts";
import { WRITE_VERBS, type Controller } from "./find.ts";

interface WantedRight {
  account: Account;
  verbs: string[];
  kind: Kind;
  namespace?: string;
}

/** The problem if the controller exists, and RBAC does not let it remove its finalizer. */
export function rightsMissing(
  graph: Graph,
  object: KubeObject,
  { workload, account, grants, name }: Controller,
): Problem | undefined {
  const { namespace } = object.metadata;
  if (!workload || !account || grants.length > 0 || !seesRbac(graph, namespace)) return undefined;
  if (allows(graph, account, WRITE_VERBS, object, namespace, object.metadata.name).length > 0) return undefined;
  return { ...lacking(graph, name, { account, verbs: WRITE_VERBS, kind: object, namespace }), via: [refOf(workload)] };
}

const FORBIDDEN =
  /system:serviceaccount:([\w.-]+):([\w.-]+)\\?" cannot (\w+) resource \\?"([\w.-]+)\\?" in API group \\?"([\w.-]*)\\?"(?: in the namespace \\?"([\w-]+))?/;

/** The problem if the controller reports that RBAC refused a step of its cleanup. */
export function rightsReported(
  graph: Graph,
  object: KubeObject,
  controller: Controller,
  error: string,
): Problem | undefined {
  const [, home, name = "", verb = "", plural, group, namespace] = FORBIDDEN.exec(error) ?? [];
  const kind = home && resourceCalled(graph, group ? `${plural}.${group}` : `${plural}`, object);
  if (!kind || !seesRbac(graph, namespace)) return undefined;
  const account = { namespace: home, name };
  if (allows(graph, account, verb, kind, namespace).length > 0) return undefined;
  const problem = lacking(graph, controller.name, { account, verbs: [verb], kind, namespace });
  return {
    ...problem,
    via: controller.ref && [controller.ref],
    evidence: [quote(error), ...problem.evidence!.slice(1)],
  };
}

const explained = perKey<Problem>();

function lacking(graph: Graph, name: string, right: WantedRight): Problem {
  const { account, verbs, kind, namespace } = right;
  return explained(graph, JSON.stringify([name, account, verbs, groupKind(kind), namespace]), () => {
    const resource = graph.resource(kind);
    const what = `${verbs[0]} ${resource ? resourceName(resource) : kind.kind}${namespace ? ` in ${namespace}` : ""}`;
    const { culprit, role, evidence, remedy } = gapIn(graph, right, what);
    return {
      code: "RightsMissing",
      culprit,
      // A cluster may have authorizers other than RBAC.
      confidence: "likely",
      summary: `${name} is not allowed to ${what}`,
      evidence: [`no binding gives ServiceAccount ${keyOf(account)} that right`, ...evidence],
      remedy,
      related: [graph.find({ ...SERVICE_ACCOUNT, ...account }) ?? [], role ?? []].flat().map(refOf),
    };
  });
}

function gapIn(
  graph: Graph,
  right: WantedRight,
  what: string,
): { culprit: Ref; role?: Role; evidence: string[]; remedy: string } {
  const { account, verbs, kind, namespace } = right;
  const own = bindingsFor(graph, account, namespace).filter((binding) =>
    accountsOf(binding).some((one) => keyOf(one) === keyOf(account)),
  );
  const dangling = own.find((binding) => !roleOf(graph, binding));
  if (dangling) {
    const culprit = roleRefOf(dangling);
    const remedy = `Create ${describe(culprit)} again, from the controller's manifests.`;
    return {
      culprit,
      evidence: [`${describe(dangling)} refers to ${describe(culprit)}, which no longer exists`],
      remedy,
    };
  }

  const { sibling, clusterRole } = precedents(graph, JSON.stringify([account, verbs, groupKind(kind)]), () => ({
    sibling: bindingsNaming(graph, account).find((binding) => fits(graph, roleOf(graph, binding), right)),
    clusterRole: madeFor(graph, graph.ofKind(CLUSTER_ROLE), right),
  }));
  const role =
    (sibling && roleOf(graph, sibling)) ??
    madeFor(graph, namespace ? graph.ofKind(ROLE, namespace) : [], right) ??
    clusterRole;
  const swept = terminatingNamespace(graph, namespace);
  const narrow = own
    .map((binding) => roleOf(graph, binding)!)
    .find((bound) => rulesNaming(graph, bound, kind).length > 0);
  if (narrow && !sibling && !(swept && role)) {
    const evidence = [`${describe(narrow)} covers the kind, but not that verb`];
    return { culprit: refOf(narrow), evidence, remedy: `Add the right to ${what} to ${describe(narrow)}.` };
  }

  // The binding is gone, so we guess its name from a like binding in another namespace, or else from the ServiceAccount.
  const name = sibling?.metadata.name ?? account.name;
  const culprit =
    namespace && (swept || sibling || role?.kind === ROLE.kind)
      ? { ...ROLE_BINDING, namespace, name }
      : { ...CLUSTER_ROLE_BINDING, name };
  const evidence = swept ? ["a namespace deletes its RoleBindings with the rest, and accepts no new one"] : [];
  if (role?.kind !== CLUSTER_ROLE.kind) {
    const how = swept
      ? "with a ClusterRole and a ClusterRoleBinding, and take them away once it has finished"
      : "as its manifests do";
    return { culprit, role, evidence, remedy: `Let it ${what}, ${how}.` };
  }
  const bind = kubectlCommand(
    graph,
    "create",
    "clusterrolebinding",
    `${account.name}-cleanup`,
    `--clusterrole=${role.metadata.name}`,
    `--serviceaccount=${account.namespace}:${account.name}`,
  );
  return {
    culprit,
    role,
    evidence,
    remedy: `Lend it the role until it has finished, then delete the binding: ${bind}`,
  };
}

const precedents = perKey<{ sibling?: RoleBinding; clusterRole?: Role }>();

/** The role's rules that spell out the kind's API group. */
function rulesNaming(graph: Graph, role: Role, kind: Kind) {
  return rulesOn(graph, role, kind).filter((rule) => rule.apiGroups?.includes(groupOf(kind.apiVersion)));
}

function fits(graph: Graph, role: Role | undefined, { kind, verbs }: WantedRight): boolean {
  return role !== undefined && rulesNaming(graph, role, kind).some((rule) => hasVerb(rule, ...verbs));
}

/** The role that was probably written for this controller. For a built-in kind, which many roles cover, the names must match. */
function madeFor(graph: Graph, roles: readonly Role[], right: WantedRight): Role | undefined {
  const fitting = roles.filter((role) => !role.aggregationRule && fits(graph, role, right));
  return (
    fitting.find(({ metadata }) => metadata.name.includes(right.account.name)) ??
    (isBuiltIn(right.kind) ? undefined : fitting[0])
  );
}
