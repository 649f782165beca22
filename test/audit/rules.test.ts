import { fileURLToPath } from "node:url";
import { beforeAll, expect, test } from "vitest";
import { DELETION_RULE } from "../../src/model/rules/spec.ts";
import { CASES } from "../support/cases.ts";
import { argumentsOf, kit, ownerReference } from "../support/cases-kit.ts";
import { helm } from "../support/helm.ts";
import { useCluster, waitFor } from "../support/index.ts";

const cluster = useCluster();
const example = (path: string) => fileURLToPath(new URL(`../../examples/rules/${path}`, import.meta.url));
let operator: Awaited<ReturnType<typeof cluster.spawnCli>>;

async function audit() {
  const { code, stdout } = await cluster.runCli(["audit", "-o", "json"]);
  return { code, found: JSON.parse(stdout).findings.map((one: any) => `${one.code} ${one.object.kind}`) as string[] };
}

const rulesReady = () =>
  waitFor(async () => {
    const items = await cluster.client.list(DELETION_RULE);
    return (
      items.every(({ status }) => status?.conditions?.[0]?.status === "True" && status.targets !== undefined) && items
    );
  });

beforeAll(async () => {
  await cluster.runCli(["install", "--crds-only"]);
  await waitFor(() => cluster.client.list(DELETION_RULE));
  operator = await cluster.spawnCli(["operator"]);
});

test("a cluster with the operator and the examples has no findings", async () => {
  const folders = ["across-scopes", "in-use", "ordered-teardown"];
  const apply = (...files: string[]) => cluster.kubectl(["apply", ...files.flatMap((file) => ["-f", example(file)])]);
  await apply(...[...folders, "refuse"].map((folder) => `${folder}/crds.yaml`));
  await waitFor(() => apply("refuse", ...folders));
  await helm(cluster, ["install", "queues", example("uninstall-order")]);
  await rulesReady();
  expect(await audit()).toEqual({ code: 0, found: [] });
});

test("suggested rules become Ready, end their findings, and do what they promise", async () => {
  const { operated, patch, storage } = kit(cluster);
  const [inside, rights, credentials, leak, data, release] = await Promise.all([
    CASES.operatorSwept(cluster),
    CASES.bindingSwept(cluster),
    CASES.credentialsSwept(cluster),
    CASES.clusterScopedDependent(cluster),
    operated("Ledger"),
    operated("Mill"),
  ]);
  const { claim } = await storage(data.namespace);
  await patch(claim, { metadata: { ownerReferences: [ownerReference(data.instance)] } });
  const { definition, deployment, account, role, binding } = release;
  const shipped = [deployment, binding, role, definition];
  for (const part of [...shipped, account])
    await patch(part, { metadata: { annotations: { "meta.helm.sh/release-name": "mills" } } });
  expect((await audit()).found).toEqual([
    "NamespacedOwner ClusterRole",
    "ControllerInNamespace Loom",
    "RightsInNamespace Crane",
    "CredentialsInNamespace Silo",
    "ControllerInRelease Mill",
    "CRDInRelease CustomResourceDefinition",
    "CRDTakesData CustomResourceDefinition",
  ]);

  const { stdout } = await cluster.runCli(["audit", "--suggest-rules"]);
  await cluster.kubectl(["apply", "-f", "-"], { input: stdout });
  await rulesReady();
  expect(await audit()).toEqual({ code: 0, found: [] });

  const marked = (target: any) =>
    waitFor(async () => (await cluster.get(target)).metadata.finalizers?.join().includes("-outlives-"));
  for (const target of [inside.target, data.definition, definition, account]) {
    await expect
      .poll(() => cluster.kubectl(["delete", ...argumentsOf(target), "--dry-run=server"]).catch(String))
      .toMatch(/in use: DeletionRule \S+-outlives-/);
  }
  const waiting = [rights.parts.binding, credentials.parts.secret, deployment, binding, role];
  await Promise.all(waiting.map(marked));
  await waitFor(async () => (await cluster.get(leak.parts.owner)).metadata.finalizers);
  await Promise.all([
    rights.trigger(),
    credentials.trigger(),
    leak.trigger(),
    ...[deployment, binding, role, release.instance].map((part) => cluster.remove(part)),
  ]);
  await cluster.gone(leak.target);
  for (const part of waiting) expect((await cluster.get(part)).metadata.deletionTimestamp).toBeDefined();
  // This stands for the controllers, which still have what they need.
  for (const { instance } of [rights.parts, credentials.parts, release])
    await patch(instance, { metadata: { finalizers: null } });
  await Promise.all(waiting.map((part) => cluster.gone(part)));
  await cluster.kubectl(["delete", "-f", "-"], { input: stdout });
});

test("it notices when the operator has stopped, and when a rule was forced away", async () => {
  await operator.kill("SIGTERM");
  expect((await audit()).found).toContain("OperatorNotRunning DeletionRule");
  const rule = await cluster.get({ ...DELETION_RULE, name: "tier-in-use" });
  await kit(cluster).patch(rule, { metadata: { finalizers: null } });
  await cluster.remove(rule);
  expect((await audit()).found).toContain("RuleMissing NSTemplateTier");
});
