import type { Diagnosis } from "../../../analysis/why/trail.ts";
import { controllerOf } from "../../../graph/controllers/find.ts";
import { terminatingNamespace } from "../../../graph/timing.ts";
import type { Graph } from "../../../model/graph.ts";
import { describe, groupOf, identify, keyOf, refOf, type KubeObject, type Ref } from "../../../model/object.ts";
import { isAwaitingDependents } from "../../../model/ownership.ts";
import {
  bindingsNaming,
  CLUSTER_ROLE,
  CLUSTER_ROLE_BINDING,
  ROLE,
  ROLE_BINDING,
  type Role,
} from "../../../model/rbac.ts";
import { sample } from "../../../model/words.ts";
import { SERVICE_ACCOUNT } from "../../../model/workloads.ts";
import { create, remove, touch, type Repair, type RepairStep } from "../step.ts";

/** On a binding that `fix` made and must take away again. */
const LOAN = "lastrites.dev/loan";
/** An annotation on a loan: a JSON list of the objects that `fix` was asked about. */
const LENT_FOR = "lastrites.dev/lent-for";
const MAX_LENT_FOR = 100;
const isLoan = ({ metadata }: KubeObject) => metadata.labels?.[LOAN] !== undefined;

const RBAC_GROUP = groupOf(ROLE.apiVersion);
/** Resources through which an account could turn a temporary role binding into a permanent one. */
const ESCALATING_RESOURCES =
  /^(\*|secrets|pods|replicationcontrollers|.*\/(exec|attach|ephemeralcontainers|token|proxy))$/;
/** The escalating resources that are harmless to read. */
const HARMLESS_TO_READ = ["pods", "replicationcontrollers"];
/** On these resources, the verb `*` includes impersonate, escalate or bind. */
const IDENTITIES = ["*", "serviceaccounts", "users", "groups", "roles", "clusterroles"];
const RUNS_PODS = ["apps", "batch"];

/** The controller is healthy and has only lost its binding, so it can still do its own cleanup. */
export const lendRole: Repair = (graph, { object, finalizer = "", culprit, related = [] }) => {
  const account = related.find(({ kind }) => kind === SERVICE_ACCOUNT.kind);
  const roleRef = related.find(({ kind }) => kind === ROLE.kind || kind === CLUSTER_ROLE.kind);
  const role = roleRef && graph.find({ ...ROLE, ...roleRef });
  if (!account || !role)
    return ["there is no role to lend it, and the cleanup of a controller that exists is not skipped"];
  if (controllerOf(graph, object, finalizer).state !== "running")
    return ["it is not running, so a loan would not help"];

  const terminating = terminatingNamespace(graph, culprit.namespace);
  const namespace = terminating ? undefined : culprit.namespace;
  if (!namespace && role.kind === ROLE.kind)
    return [`${describe(role)} cannot be bound: its namespace accepts nothing new`];
  const where = namespace ? `in namespace ${namespace}` : "in every namespace";
  if (isTooPowerful(role, !namespace)) return [`${describe(role)} is too powerful to lend ${where}`];

  const binding = create({
    ...(namespace ? ROLE_BINDING : CLUSTER_ROLE_BINDING),
    metadata: {
      name: `lastrites-loan:${account.namespace}:${account.name}`,
      ...(namespace && { namespace }),
      labels: { [LOAN]: "true" },
      // If this process is killed, the collector ends the loan when the namespace goes.
      ...(terminating &&
        !isAwaitingDependents(terminating) && {
          ownerReferences: [{ ...refOf(terminating), uid: terminating.metadata.uid }],
        }),
    },
    roleRef: { apiGroup: RBAC_GROUP, kind: role.kind, name: role.metadata.name },
    subjects: [{ kind: account.kind, namespace: account.namespace, name: account.name }],
  });
  const groups = new Set(
    role.rules?.flatMap(({ apiGroups = [] }) => apiGroups.map((group) => group || "the core API")),
  );
  return [
    {
      action: "LendRole",
      summary: `Lend ${describe(role)} to ServiceAccount ${keyOf(account)}, let it clean up, and take it away again`,
      cost: `until then it has that role's rights on ${sample([...groups], 4)} ${where}`,
      force: true,
      changes: [binding, touch(graph, object)],
      waits: [{ object: refOf(object), finalizer }],
      afterwards: [{ object: binding.object, verb: "delete", propagation: "Background", stillApplies: isLoan }],
      temporary: true,
    },
  ];
};

function isTooPowerful({ rules = [] }: Role, everywhere: boolean): boolean {
  return rules.some(({ apiGroups = [], resources = [], verbs = [] }) => {
    if (apiGroups.includes("*") || verbs.some((verb) => ["impersonate", "escalate", "bind"].includes(verb)))
      return true;
    const ofAccess = apiGroups.includes("") || apiGroups.includes(RBAC_GROUP);
    if (ofAccess && verbs.includes("*") && resources.some((one) => IDENTITIES.includes(one))) return true;
    if (!everywhere) return false;
    const writes = verbs.some((verb) => !["get", "list", "watch"].includes(verb));
    if (writes && apiGroups.some((group) => RUNS_PODS.includes(group) || group.endsWith(".k8s.io"))) return true;
    return (
      apiGroups.includes("") &&
      resources.some((one) => ESCALATING_RESOURCES.test(one) && (writes || !HARMLESS_TO_READ.includes(one)))
    );
  });
}

/** Notes on each loan of this step which objects `fix` was asked about, so that a later run about them finds the loan. */
export function withLentFor<T extends RepairStep>(step: T, refs: readonly Ref[]): T {
  if (step.action !== "LendRole") return step;
  const annotations = { [LENT_FOR]: JSON.stringify(refs.slice(0, MAX_LENT_FOR).map(identify)) };
  const changes = step.changes.map((change) =>
    change.verb === "create"
      ? { ...change, manifest: { ...change.manifest, metadata: { ...change.manifest.metadata, annotations } } }
      : change,
  );
  return { ...step, changes };
}

/** The loans that earlier runs about these objects were killed before they could end. */
export function loansLentFor(graph: Graph, refs: readonly Ref[]): RepairStep[] {
  const isAboutThese = ({ metadata }: KubeObject) =>
    refs.some((ref) => metadata.annotations?.[LENT_FOR]?.includes(JSON.stringify(identify(ref))));
  const loans = [...graph.ofKind(CLUSTER_ROLE_BINDING), ...graph.ofKind(ROLE_BINDING)].filter(isLoan);
  return loans.filter(isAboutThese).map(endLoan);
}

/** The loans that the controller in this finding still has. A loan hides the real cause, so nothing else is planned. */
export function loansHeldIn(graph: Graph, { object, finalizer, controller }: Diagnosis): RepairStep[] {
  const account = finalizer && controller && controllerOf(graph, object, finalizer).account;
  return (account ? bindingsNaming(graph, account) : []).filter(isLoan).map(endLoan);
}

function endLoan(binding: KubeObject): RepairStep {
  return {
    action: "EndLoan",
    summary: "Take away a binding that an earlier fix lent",
    cost: "nothing: the controller is left with the rights that it had",
    force: false,
    changes: [remove(binding)],
  };
}
