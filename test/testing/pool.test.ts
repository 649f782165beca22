import { expect, test } from "vitest";
import { startCluster, waitFor } from "../support/index.ts";

const LEFTOVERS = `
{apiVersion: v1, kind: Namespace, metadata: {name: stuck}}
---
{apiVersion: left.example.com/v1, kind: Thing, metadata: {name: held, namespace: stuck, finalizers: [example.com/hold]}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {changed: "yes"}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: promoted}
roleRef: {kind: ClusterRole, name: cluster-admin}
subjects: [{kind: User, name: limited}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-secrets}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets]}]}
  validations: [{expression: "false"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-secrets}
spec: {policyName: no-secrets, validationActions: [Deny]}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.dead.example.com}
spec: {group: dead.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: stuck, name: absent}}
`;
const DEAD_WEBHOOK = `
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: dead}
webhooks:
  - name: dead.example.com
    clientConfig: {service: {namespace: stuck, name: absent}}
    rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*"]}]
    admissionReviewVersions: [v1]
    sideEffects: None
`;
const THING = { kind: "Thing", group: "left.example.com" };

test.skipIf(process.env.LASTRITES_TEST_NO_POOL)(
  "the next borrower of a control plane meets nothing that the last one left",
  async ({ onTestFinished }) => {
    const first = await startCluster();
    onTestFinished(() => first.stop());
    const createSecret = (cluster) => cluster.kubectl(["create", "secret", "generic", "s", "--dry-run=server"]);
    const isRefusedBy = (name) =>
      waitFor(() =>
        createSecret(first).then(
          () => false,
          ({ message }) => message.includes(name),
        ),
      );
    await first.defineCrd(THING);
    await first.apply(LEFTOVERS);
    await first.kubectl(["delete", "--wait=false", "ns/stuck", "crd/things.left.example.com", "clusterrole/view"]);
    await isRefusedBy("no-secrets");
    await first.apply(DEAD_WEBHOOK);
    await isRefusedBy("dead.example.com");
    await first.stop();

    const second = await startCluster({ controllerManager: false });
    onTestFinished(() => second.stop());
    expect(second.server).toBe(first.server);
    expect(await second.auditLog()).toEqual([]);
    await createSecret(second);
    await expect(second.kubectl(["get", "secrets", "--as=limited"])).rejects.toThrow("forbidden");
    expect(await second.kubectl(["api-resources"])).not.toContain("example.com");
    expect(await second.kubectl(["get", "ns", "--show-labels"])).not.toMatch(/stuck|changed/);
    expect(await second.kubectl(["get", "clusterrole/view", "-o=name"])).toContain("view");
    expect(await second.kubectl(["get", "serviceaccounts", "-A", "-o=name"])).toBe("");
    expect(await second.client.list(await second.defineCrd(THING))).toEqual([]);
    expect(await second.auditLog()).not.toEqual([]);
  },
);
