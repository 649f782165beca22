import { isStored } from "../kube/snapshot/take.ts";
import { isSecret, type ApiResource } from "../model/kinds.ts";
import { MONITOR, MONITOR_LABELS } from "../model/marks.ts";
import { groupOf } from "../model/object.ts";
import { RBAC } from "../model/rbac.ts";
import type { Installed, PolicyRule } from "./manifests.ts";

interface MonitorAccountOptions {
  namespace: string;
  events: boolean;
  /** RBAC cannot say "all but Secrets". So to leave them out, the role names the rest of these served resources. */
  withoutSecretsOf?: readonly ApiResource[];
}

/** No `get`: on every resource, that verb would also open `pods/exec`, `pods/log` and `nodes/proxy`. */
const verbs = ["list", "watch"];

/** The monitor's ServiceAccount, with its role and binding. A test checks that the Helm chart has the same objects. */
export function monitorAccount({ namespace, events, withoutSecretsOf }: MonitorAccountOptions): Installed[] {
  const apiVersion = `${RBAC}/v1`;
  const metadata = { name: MONITOR, labels: MONITOR_LABELS };
  const rules = [
    ...(withoutSecretsOf ? allButSecrets(withoutSecretsOf) : [{ apiGroups: ["*"], resources: ["*"], verbs }]),
    ...(events ? [{ apiGroups: [""], resources: ["events"], verbs: ["create"] }] : []),
  ];
  return [
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { ...metadata, namespace } },
    { apiVersion, kind: "ClusterRole", metadata, rules },
    {
      apiVersion,
      kind: "ClusterRoleBinding",
      metadata,
      roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: MONITOR },
      subjects: [{ kind: "ServiceAccount", name: MONITOR, namespace }],
    },
  ];
}

function allButSecrets(served: readonly ApiResource[]): PolicyRule[] {
  const watched = served.filter((resource) => isStored(resource) && !isSecret(resource));
  const core = watched.filter(({ apiVersion }) => apiVersion === "v1").map(({ plural }) => plural);
  const groups = new Set(watched.flatMap(({ apiVersion }) => groupOf(apiVersion) || []));
  return [
    { apiGroups: [""], resources: core.toSorted(), verbs },
    { apiGroups: [...groups].toSorted(), resources: ["*"], verbs },
  ];
}
