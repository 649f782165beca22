import agent from "../../../examples/monitoring-agent/agent.yaml";
import { RBAC } from "../../model/rbac.ts";

export const OPERATOR = "monitoring-agent-operator";
/** The arguments that make this program run the example operator. */
export const RUN_OPERATOR = ["demo", "--as-example-operator"];

/** The manifests of the example operator and of one Agent, for a namespace. The ClusterRole and the CRD are in the example's own files. */
export function monitoringIn(namespace: string, node: string): string {
  const labels = { app: OPERATOR, node };
  const metadata = { namespace, name: OPERATOR };
  const spec = {
    serviceAccountName: OPERATOR,
    nodeName: node,
    terminationGracePeriodSeconds: 1,
    containers: [{ name: "operator", image: `example.com/${OPERATOR}:1.0` }],
  };
  const objects = [
    { apiVersion: "v1", kind: "ServiceAccount", metadata },
    {
      apiVersion: `${RBAC}/v1`,
      kind: "ClusterRoleBinding",
      metadata: { name: `${OPERATOR}-${namespace}` },
      roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: OPERATOR },
      subjects: [{ kind: "ServiceAccount", ...metadata }],
    },
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata,
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
    },
  ];
  return [...objects.map((object) => JSON.stringify(object)), agent].join("\n---\n");
}
