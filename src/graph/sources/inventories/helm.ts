// What `helm uninstall` and `helm upgrade` delete. Checked against helm/helm at v4.2.0 and at e9b85e4de:
// pkg/action/{uninstall,upgrade,hooks,resource_policy}.go, pkg/kube/client.go and pkg/release/v1/util/kind_sorter.go.
import type { Graph } from "../../../model/graph.ts";
import {
  historyOf,
  hooksAt,
  MANAGED_BY,
  releaseMarkedOn,
  RESOURCE_POLICY,
  type HelmHook,
  type HelmMember,
  type HelmRelease,
} from "../../../model/helm.ts";
import { isCrd } from "../../../model/kinds.ts";
import type { Propagation } from "../../../model/marks.ts";
import { describe, describeSome, identify, type KubeObject, type Ref } from "../../../model/object.ts";
import { deletes, DROPPED, mayDelete, spares, unseenAmong, type ToolRun, type Treatment } from "../../tool-run.ts";

/** Helm deletes one kind after the other, and waits for nothing. All other kinds follow, in alphabetical order. */
const UNINSTALL_ORDER =
  `ValidatingWebhookConfiguration MutatingWebhookConfiguration APIService Ingress IngressClass Service
  CronJob Job StatefulSet HorizontalPodAutoscaler Deployment ReplicaSet ReplicationController Pod DaemonSet RoleBinding Role
  ClusterRoleBinding ClusterRole CustomResourceDefinition PersistentVolumeClaim PersistentVolume StorageClass ConfigMap Secret
  ServiceAccount PodDisruptionBudget LimitRange ResourceQuota NetworkPolicy Namespace PriorityClass`.split(/\s+/);

const UNINSTALLED = "Helm uninstalls it";
const PURGED = "Helm then purges the release's history";

function inUninstallOrder(members: readonly HelmMember[]): HelmMember[] {
  const rank = ({ kind }: Ref) => UNINSTALL_ORDER.indexOf(kind) + 1 || UNINSTALL_ORDER.length + 1;
  return members.toSorted((a, b) => rank(a) - rank(b) || Number(a.kind > b.kind) - Number(a.kind < b.kind));
}

const withLive = <T extends Ref>(graph: Graph, refs: readonly T[]) =>
  refs.flatMap((ref) => {
    const object = graph.find(ref);
    return object ? { ref, object } : [];
  });

/** Of several treatments of one object, the first counts. */
const distinct = (treatments: Treatment[]) => {
  const seen = new Set<KubeObject>();
  return treatments.filter(({ object }) => !seen.has(object) && seen.add(object));
};

export const runsProgram = ({ object }: HelmHook) => object.kind === "Job" || object.kind === "Pod";

/** `namespace` is where Helm looks for the objects whose manifests name none: for the `helm` command, that of `-n`. */
export function uninstallOf(
  graph: Graph,
  release: HelmRelease,
  policy: Propagation,
  namespace = release.record.namespace,
): ToolRun {
  const history = historyOf(graph, release).map((record) => deletes(record, PURGED));
  if (release.status === "uninstalled") {
    return {
      treatments: history,
      policy,
      unseen: [],
      notes: ["The release is uninstalled already, and only its history is left."],
    };
  }
  const doomed = release.members.filter((member) => !member.policy);
  const hooks = hooksAt(release.hooks, "pre-delete", "post-delete");
  const treatments = distinct([
    ...withLive(graph, inUninstallOrder(release.members)).map(({ ref, object }) =>
      onUninstall(release, ref, object, namespace),
    ),
    ...replacedBy(graph, hooks),
    ...withLive(
      graph,
      release.hooks.map(({ object }) => object),
    ).map(({ object }) => spares(object, "a hook made it, and Helm does not uninstall what hooks make")),
    ...withLive(graph, release.crds).map(({ object }) =>
      spares(object, "Helm never deletes a CRD from a chart's crds folder"),
    ),
    ...history,
  ]);
  const runsCode = hooksAt(hooks, "pre-delete").some(runsProgram);
  return {
    treatments,
    policy,
    unseen: unseenAmong(graph, doomed),
    failure: unservedFailure(graph, release, doomed, "uninstall"),
    runsCode,
    notes: hookNotes(hooks),
  };
}

/** Only the stored manifest counts here: a mark that somebody has put on the live object does not. */
function onUninstall(release: HelmRelease, { policy }: HelmMember, object: KubeObject, namespace?: string): Treatment {
  if (policy === "keep") return spares(object, `the release's manifest marks it ${RESOURCE_POLICY}=keep`);
  if (policy)
    return spares(
      object,
      `the release's manifest gives it a ${RESOURCE_POLICY}, and Helm then leaves it whatever the value`,
    );
  if (release.namespace !== namespace && object.metadata.namespace)
    return mayDelete(object, "the release is recorded in another namespace, where Helm may look for it");
  const marked = releaseMarkedOn(object);
  const isMarked =
    marked?.name === release.name &&
    marked.namespace === release.namespace &&
    object.metadata.labels?.[MANAGED_BY] === "Helm";
  return isMarked
    ? deletes(object, UNINSTALLED)
    : mayDelete(
        object,
        "it has lost the release's ownership marks: Helm up to 4.2 deletes it, and later versions do not",
      );
}

/** An upgrade to a revision with these objects and hooks. Helm compares objects without their API version. */
export function upgradeOf(
  graph: Graph,
  release: HelmRelease,
  shipped: readonly Ref[],
  newHooks: readonly HelmHook[],
): ToolRun {
  const members = release.lastDeployed ?? release.members;
  const hookObjects = new Set(newHooks.map(({ object }) => identify(object)));
  const staying = new Set(shipped.map(identify).filter((identity) => !hookObjects.has(identity)));
  const dropped = members.filter((member) => !staying.has(identify(member)));
  const hooks = hooksAt(newHooks, "pre-upgrade", "post-upgrade");
  const treatments = withLive(graph, dropped).map(({ object }) => {
    // Unlike an uninstall, an upgrade reads the live object, and takes only this exact spelling.
    if (object.metadata.annotations?.[RESOURCE_POLICY] === "keep")
      return spares(object, `the live object is marked ${RESOURCE_POLICY}=keep`);
    const isHook = hookObjects.has(identify(object));
    return deletes(object, isHook ? "it becomes a hook, which is no part of the release" : DROPPED);
  });
  const isBusy = /^(pending-|uninstall)/.test(release.status);
  return {
    treatments: distinct([...replacedBy(graph, hooks), ...treatments]),
    policy: "Background",
    unseen: unseenAmong(graph, dropped),
    failure: unservedFailure(graph, release, members, "upgrade"),
    runsCode: hooksAt(hooks, "pre-upgrade").some(runsProgram),
    notes: [
      ...(isBusy ? [`The release is ${release.status}, and Helm may refuse to upgrade it until that has ended.`] : []),
      ...hookNotes(hooks),
    ],
  };
}

/** What an earlier run of these hooks has left, and Helm deletes when it runs them again. */
function replacedBy(graph: Graph, hooks: readonly HelmHook[]): Treatment[] {
  const deleting = hooks.filter(({ object, deletePolicies }) => deletePolicies.length > 0 && !isCrd(object));
  return withLive(
    graph,
    deleting.map(({ object }) => object),
  ).map(({ object }) =>
    mayDelete(object, "a hook has its name: Helm deletes it only if that hook runs, as the hook's delete policy says"),
  );
}

function hookNotes(hooks: readonly HelmHook[]): string[] {
  const programs = hooks.filter(runsProgram).map(({ object }) => object);
  if (programs.length === 0) return [];
  return [`The plan assumes that hooks succeed, and cannot tell what they delete: ${describeSome(programs)}.`];
}

/**
 * Helm looks up every kind of the stored manifest first, in the version that is written there. It gets past a kind
 * that has gone only while its discovery cache, on the machine where it runs, still lists that kind.
 */
function unservedFailure(
  graph: Graph,
  release: HelmRelease,
  members: readonly Ref[],
  verb: string,
): ToolRun["failure"] {
  const unserved = graph.snapshot.origin === "cluster" ? members.find((member) => !graph.serves(member)) : undefined;
  return (
    unserved && {
      object: release.record,
      reason: `helm ${verb} fails before it deletes anything: the release's manifest has ${describe(unserved)} as ${unserved.apiVersion}, which the cluster does not serve`,
      remedy: "Install that API again, or rewrite the release's record, for example with the Helm plugin mapkubeapis.",
    }
  );
}
