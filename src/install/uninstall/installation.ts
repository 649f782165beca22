import { Executor } from "../../change/index.ts";
import type { Client } from "../../kube/client.ts";
import { isGone } from "../../kube/errors.ts";
import { waitUntilGone } from "../../kube/wait.ts";
import { LastritesError, messageOf } from "../../model/errors.ts";
import { CONFIG_MAP, CRD, type Unread } from "../../model/kinds.ts";
import { FIELD_MANAGER, MONITOR_LABELS } from "../../model/marks.ts";
import { describe, describeSome, groupKind, refOf, type Kind, type KubeObject } from "../../model/object.ts";
import { RBAC } from "../../model/rbac.ts";
import { selects } from "../../model/selector.ts";
import { isFinished, POD } from "../../model/volumes.ts";
import { DEPLOYMENT, JOB, SERVICE_ACCOUNT } from "../../model/workloads.ts";
import { OPERATOR, OPERATOR_LABELS } from "../manifests.ts";
import { deleteAnyVersion } from "./steps.ts";
import { reasonOf } from "./survey.ts";

const LEASE = { apiVersion: "coordination.k8s.io/v1", kind: "Lease" };

const named = (names: RegExp) => (object: KubeObject) => names.test(object.metadata.name);
const hasShardName = named(/^lastrites(-|$)/);
const hasFixedName = named(/^lastrites(-base|-uninstall|-monitor)?$/);
const labelled = (isOurs: (object: KubeObject) => boolean) => ({
  isOurs,
  selector: {
    matchLabels: { "app.kubernetes.io/name": OPERATOR },
    matchExpressions: [
      { key: "app.kubernetes.io/component", operator: "In", values: ["operator", "uninstall", "monitor"] },
    ],
  },
});

/** The kinds of an installation, in the order of deletion. Names are checked too, because users copy labels. */
const INSTALLED_KINDS: ({ kind: Kind } & Partial<ReturnType<typeof labelled>>)[] = [
  { kind: CRD, isOurs: named(/^(deletionrules|mirrors|protections)\.lastrites\.dev$/) },
  { kind: DEPLOYMENT, ...labelled(hasShardName) },
  { kind: { apiVersion: "policy/v1", kind: "PodDisruptionBudget" }, ...labelled(hasShardName) },
  {
    kind: LEASE,
    isOurs: (lease) => hasShardName(lease) && lease.metadata.managedFields?.[0]?.manager === FIELD_MANAGER,
  },
  { kind: JOB, ...labelled(hasFixedName) },
  ...["RoleBinding", "Role", "ClusterRoleBinding", "ClusterRole"].map((kind) => ({
    kind: { apiVersion: `${RBAC}/v1`, kind },
    ...labelled(hasFixedName),
  })),
  { kind: CONFIG_MAP, ...labelled(hasFixedName) },
  { kind: SERVICE_ACCOUNT, ...labelled(hasFixedName) },
];

const WAIT_MS = 60_000;
/** A Protection or a rule may have covered these objects, and admission hears of its deleted policy a moment late. */
const POLICY_LAG_MS = 5000;

export const isDeployment = ({ kind }: Kind) => kind === DEPLOYMENT.kind;

/** The monitor adds no finalizer, so it need not be stopped first. */
export const isOperator = (object: KubeObject) =>
  isDeployment(object) && !selects({ matchLabels: MONITOR_LABELS }, object.metadata.labels);

/** The operator's and the monitor's own objects, in any namespace. For Helm's hook, only the Deployments and Leases in the hook's namespace. */
export async function findInstallation(client: Client, helmHook: boolean) {
  const unread: Unread[] = [];
  const parts = INSTALLED_KINDS.filter(({ kind }) => !helmHook || kind === DEPLOYMENT || kind === LEASE);
  const namespace = helmHook ? client.namespace : undefined;
  const found = await Promise.all(
    parts.map(({ kind, selector, isOurs = () => true }) =>
      client.list(kind, { namespace, selector, metadataOnly: true }).then(
        (objects) => objects.filter(isOurs),
        (error: unknown) => (unread.push({ resource: groupKind(kind), reason: reasonOf(error) }), []),
      ),
    ),
  );
  return { objects: found.flat(), unread };
}

/** Scales the Deployments to 0. Returns false if a Pod is still there after the wait, as on a lost node. */
export async function stopOperator(client: Client, deployments: readonly KubeObject[]): Promise<boolean> {
  for (const deployment of deployments) {
    try {
      await client.patch(refOf(deployment), { merge: { spec: { replicas: 0 } } }, { subresource: "scale" });
    } catch (error) {
      if (isGone(error, refOf(deployment))) continue;
      throw new LastritesError("CannotStop", `cannot stop ${describe(deployment)}: ${messageOf(error)}`, {
        cause: error,
      });
    }
  }
  const namespaces = [...new Set(deployments.map(({ metadata }) => metadata.namespace))];
  const selector = { matchLabels: OPERATOR_LABELS };
  const lists = await Promise.all(namespaces.map((namespace) => client.list(POD, { namespace, selector })));
  const running = await waitUntilGone(client, lists.flat(), {
    timeoutMs: WAIT_MS,
    isDone: isFinished,
    readWhole: true,
  });
  return running.length === 0;
}

/** Deletes these objects in order, and waits until they are gone. */
export async function removeInstallation(client: Client, objects: readonly KubeObject[]): Promise<void> {
  const executor = new Executor(client);
  for (const object of objects) {
    const write = { ...deleteAnyVersion(object), retryRefusalMs: POLICY_LAG_MS };
    for (const { error } of (await executor.take({ writes: [write] })).refused) {
      throw new LastritesError("CannotDelete", `cannot delete ${describe(object)}: ${error.message}`, { cause: error });
    }
  }
  const { left } = await executor.take({ awaits: objects, wait: { timeoutMs: WAIT_MS } });
  if (left.length === 0) return;
  throw new LastritesError("StillThere", `deleted, but still there: ${describeSome(left, 5)}. Ask "lastrites why"`);
}
