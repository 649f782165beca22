// One installation's life, in order. No kubelet runs here, so each Pod's command is run by the test, with its account's token.
import { expect, test } from "vitest";
import { DELETION_RULE } from "../../src/model/rules/spec.ts";
import { useCluster, waitFor } from "../support/index.ts";
import { CHART, helm, isReady, LEASE, oursOn, output, POD, policiesIn, root } from "./support.ts";

const cluster = useCluster();
const namespace = "guards";
const ACCOUNT = `system:serviceaccount:${namespace}:lastrites`;
const RULES = [
  "in-use/rule",
  "ordered-teardown/rule",
  "across-scopes/rule",
  "refuse/crd-in-use",
  "refuse/namespace-in-use",
  "refuse/secret-in-use",
];
const KINDS = "deletionrules,crds,namespaces,secrets,rolebindings,vmagents,nstemplatetiers";

const files = (...names) => names.flatMap((name) => ["-f", root("examples/rules", `${name}.yaml`)]);
const kubectl = (words) => cluster.kubectl(words.split(" "));
const exists = async (what) => (await kubectl(`get ${what} -o name --ignore-not-found`)) !== "";
const goes = (what) => expect.poll(() => exists(what)).toBe(false);
const holds = (rule, text) =>
  expect.poll(() => kubectl(`get deletionrule ${rule} -o jsonpath={.status.held[*].message}`)).toContain(text);
const pods = (component) =>
  cluster.client.list(POD, { namespace, selector: { matchLabels: { "app.kubernetes.io/component": component } } });
const denials = async () =>
  (await cluster.auditLog())
    .filter(({ user, responseStatus }) => user.username === ACCOUNT && responseStatus?.code === 403)
    .map(({ verb, requestURI }) => `${verb} ${requestURI}`);

async function run({ spec }) {
  const token = (await kubectl(`-n ${namespace} create token ${spec.serviceAccountName}`)).trim();
  const args = spec.containers[0].args.map((word) => word.replace(/-address=:\d+$/, "-address=127.0.0.1:0"));
  return cluster.spawnCli(args, { kubeconfig: cluster.kubeconfigFor({ token, namespace }) });
}

let operator;

test("Helm installs two replicas that a restricted namespace admits, with no right over users' objects", async () => {
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  await cluster.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: namespace, labels } });
  await output(helm(cluster, "install", "lastrites", CHART, "-n", namespace, "--set=monitor.enabled=true"));
  await expect.poll(() => pods("operator")).toHaveLength(2);
  await waitFor(() => kubectl(`auth can-i list deletionrules --as=${ACCOUNT}`));
  for (const right of [
    "get secrets",
    "list pods",
    "patch crds",
    "delete deletionrules",
    "create validatingadmissionpolicies",
  ]) {
    await expect(kubectl(`auth can-i ${right} -A --as=${ACCOUNT}`), right).rejects.toThrow();
  }
  expect(await cluster.runCli(["install", "-n", namespace])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("helm upgrade"),
  });
});

test("the examples run under the ServiceAccount's token, with the roles that rbac prints and no refusal", async () => {
  await cluster.kubectl([
    "apply",
    ...files("in-use/crds", "ordered-teardown/crds", "across-scopes/crds", "refuse/crds"),
  ]);
  await waitFor(() => kubectl("wait --for=condition=Established crd --all"));
  const roles = await output(cluster.runCli(["rbac", ...files(...RULES)]));
  expect(roles).not.toContain("*");
  await cluster.kubectl(["apply", "-f", "-"], { input: roles });
  await waitFor(() => kubectl(`auth can-i patch secrets -A --as=${ACCOUNT}`));
  await cluster.kubectl([
    "apply",
    ...files("in-use/objects", "ordered-teardown/objects", "across-scopes/objects", ...RULES),
  ]);
  await cluster.apply(
    [
      { apiVersion: "example.com/v1", kind: "Database", metadata: { name: "main" } },
      { apiVersion: "v1", kind: "Secret", metadata: { name: "used" } },
      {
        ...POD,
        metadata: { name: "user" },
        spec: { imagePullSecrets: [{ name: "used" }], containers: [{ name: "c", image: "x" }] },
      },
    ],
    "team-b",
  );
  operator = await run((await pods("operator"))[0]);
  await Promise.all((await cluster.client.list(DELETION_RULE)).map(({ metadata }) => isReady(cluster, metadata.name)));

  for (const what of ["namespace/team-b", "crd/databases.example.com", "-n team-b secret/used"]) {
    await expect(kubectl(`delete ${what}`)).rejects.toThrow("-in-use refuses");
  }
  await kubectl("-n team-a delete vmagent/main");
  expect(await exists("clusterrole,clusterrolebinding monitoring:team-a:vmagent-main")).toBe(false);
  await kubectl("-n edge-1 delete rolebinding/work-agent --wait=false");
  await holds("agent-rights", "waits until");
  await kubectl("-n edge-1 delete managedcluster/edge-1 manifestwork/ingress");
  await goes("-n edge-1 rolebinding/work-agent");
  await kubectl("-n toolchain delete nstemplatetier/base --wait=false");
  await holds("tier-in-use", "waits for Space");
  await expect.poll(() => kubectl("-n toolchain get events -o jsonpath={.items[*].reason}")).toContain("DeletionHeld");
  await kubectl("delete deletionrule/secret-in-use");
  expect(await oursOn(cluster, "secrets")).toEqual([]);
  expect(await denials()).toEqual([]);
});

test("an upgrade does not turn the operator off while a rule exists", async () => {
  const upgrade = ["upgrade", "lastrites", CHART, "-n", namespace, "--set=operator.enabled=false"];
  const { code, stderr } = await helm(cluster, ...upgrade).exited;
  expect([code, stderr]).toEqual([1, expect.stringContaining("Delete every DeletionRule first")]);
});

test("helm uninstall leaves no finalizer, policy or right of ours, and deletes nothing of the user's", async () => {
  expect(await oursOn(cluster, KINDS)).not.toEqual([]);
  expect(await policiesIn(cluster)).toHaveLength(6);
  // In place of the kubelet, which would stop it when its Deployment is scaled down.
  await output(operator.kill());
  const uninstalling = helm(cluster, "uninstall", "lastrites", "-n", namespace);
  const pod = await waitFor(async () => (await pods("uninstall"))[0]);
  expect(await kubectl(`-n ${namespace} get job/lastrites-uninstall -o jsonpath={.spec.activeDeadlineSeconds}`)).toBe(
    "300",
  );
  expect(await output(await run(pod))).toContain("NSTemplateTier toolchain/base");
  expect(await pods("operator")).toEqual([]);
  await cluster.client.patch(
    { ...pod, ...pod.metadata },
    { merge: { status: { phase: "Succeeded" } } },
    { subresource: "status" },
  );
  await output(uninstalling);

  expect(await oursOn(cluster, KINDS)).toEqual([]);
  expect(await policiesIn(cluster)).toEqual([]);
  expect(await cluster.client.list(DELETION_RULE)).toEqual([]);
  expect(await cluster.client.list(LEASE, { namespace })).toEqual([]);
  await goes(
    "clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts,deployments,jobs -A -l app.kubernetes.io/name=lastrites",
  );
  expect(await exists("-n toolchain nstemplatetier/base")).toBe(false);
  await kubectl("-n team-b get database/main vmagent/main clusterrole/monitoring:team-b:vmagent-main");
  await kubectl("delete crd/databases.example.com --dry-run=server");
});
