// Each way of going wrong is foretold just before its delete.
import { describe, expect, test } from "vitest";
import { kit, object, ownerReference } from "../support/cases-kit.ts";
import { argumentsOf, CASES } from "../support/cases.ts";
import { useCluster, waitFor } from "../support/index.ts";

const cluster = useCluster();

async function preview(args: string[], options?) {
  const { code, stdout, stderr } = await cluster.runCli(["plan", ...args, "-o", "json"], options);
  expect(stdout, stderr).not.toBe("");
  return { code, ...JSON.parse(stdout) };
}
const entryOf = (entries, { metadata }) => entries.find((entry) => entry.object.uid === metadata.uid);
const manifestOf = (...objects) =>
  objects
    .map(({ apiVersion, kind, metadata: { name, namespace } }) =>
      JSON.stringify({ apiVersion, kind, metadata: { name, namespace } }),
    )
    .join("\n---\n");

async function foretells(name, code, culprit, confidence, ...flags) {
  const { target, parts, trigger } = await CASES[name](cluster);
  const report = await preview([...argumentsOf(target), ...flags]);
  const stuck = entryOf(report.stuck, target);
  const uid = (parts[culprit] ?? target).metadata.uid;
  expect(stuck?.causes).toContainEqual(expect.objectContaining({ code, culprit: expect.objectContaining({ uid }) }));
  expect([report.code, stuck.confidence]).toEqual([2, confidence]);
  await trigger();
  expect((await cluster.get(target)).metadata.deletionTimestamp).toBeDefined();
}

describe.concurrent("on a sound cluster", () => {
  test.each([
    ["operatorSwept", "ControllerDeleted", "deployment", "certain"],
    ["operatorScaledDown", "ControllerScaledDown", "deployment", "certain"],
    ["bindingSwept", "RightsDeleted", "binding", "likely"],
    ["nodeLost", "NodeLost", "node", "certain"],
    ["claimHeldByFinishedPod", "ClaimHeldByFinishedPod", "job", "certain"],
    ["volumeBound", "VolumeBound", "claim", "certain"],
    ["orphaningBlocked", "WebhookUnavailable", "webhook", "certain", "--cascade=orphan"],
    ["policyDenies", "PolicyDenies", "policy", "likely", "--cascade=foreground", "--probe"],
    ["unservedOwnerVersion", "OwnerUnresolvable", "dependent", "certain", "--cascade=foreground"],
  ])("%s", foretells);

  test("an uninstall from standard input that takes the operator with its CRD", async () => {
    const { parts } = await CASES.operatorUninstalledWithCrd(cluster);
    const absent = object("v1", "ConfigMap", { name: "absent", namespace: "default" });
    const report = await preview(["-f", "-"], { input: manifestOf(parts.deployment, parts.definition, absent) });
    const [cause] = entryOf(report.stuck, parts.definition).causes;
    expect(cause.chain.map(({ kind }) => kind)).toEqual(["CustomResourceDefinition", "Mill", "Deployment"]);
    expect(report.missing.map(({ name }) => name)).toEqual(["absent"]);
  });

  test("a CRD takes its instances, what they own, and the data on their volumes", async () => {
    const { namespace, storage, patch } = kit(cluster);
    const kind = await cluster.defineCrd({ kind: "Vault" });
    await cluster.restartControllerManager();
    const place = await namespace("vaults");
    const { claim, volume } = await storage(place);
    const vault = await cluster.apply({ ...kind, metadata: { name: "main" } }, place.metadata.name);
    await patch(claim, { metadata: { ownerReferences: [ownerReference(vault)] } });
    const name = `vaults.${kind.apiVersion.split("/")[0]}`;

    const report = await preview([`crd/${name}`]);
    expect(report.deleted.map((entry) => `${entry.step} ${entry.object.kind} ${entry.confidence}`).sort()).toEqual([
      "1 Vault certain",
      "2 CustomResourceDefinition certain",
      "2 PersistentVolumeClaim certain",
      "3 PersistentVolume likely",
    ]);
    expect(report.dataLoss.map((entry) => entry.object.kind)).toEqual(["Vault", "PersistentVolume"]);
    expect([report.code, report.stuck]).toEqual([0, []]);

    await cluster.kubectl(["delete", "crd", name]);
    await cluster.gone(claim);
    await waitFor(async () => (await cluster.get(volume)).status.phase === "Released");
  });

  test("only --probe sends anything but reads, and it finds what the caller may not delete", async () => {
    const namespace = await cluster.namespace();
    const target = await cluster.apply(object("v1", "ConfigMap", { name: "a", namespace }));
    await cluster.kubectl(["create", "role", "r", "--verb=get,list", "--resource=configmaps", "-n", namespace]);
    await cluster.kubectl(["create", "rolebinding", "l", "--role=r", "--user=limited", "-n", namespace]);
    const proxy = await cluster.proxy({ token: cluster.tokens.limited });

    const blind = await preview(argumentsOf(target), { kubeconfig: proxy.kubeconfig });
    expect([blind.code, blind.deleted.length]).toEqual([3, 1]);
    expect(proxy.requests(({ method }) => method !== "GET")).toEqual([]);

    const probed = await preview([...argumentsOf(target), "--probe"], { kubeconfig: proxy.kubeconfig });
    expect([probed.code, probed.deleted, probed.refused[0].reason]).toEqual([
      2,
      [],
      expect.stringContaining("forbidden"),
    ]);
    expect(await cluster.get(target)).toEqual(target);
  });

  test.each([
    [[], "name what to delete"],
    [["cm/absent"], "not found"],
    [["cm/a", "--cascade=sideways"], "Choose from"],
  ])("a mistake gets a plain error: %j", async (args, message) => {
    expect(await cluster.runCli(["plan", ...args])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(message),
    });
  });
});

test("a dead API holds any namespace", async () => {
  const { target, parts } = await CASES.apiDead(cluster);
  await waitFor(async () => (await cluster.get(parts.service)).status.conditions?.[0].status === "False");
  const { causes, confidence } = entryOf((await preview(argumentsOf(target))).stuck, target);
  expect([confidence, causes[0].code, causes[0].culprit.kind]).toEqual(["certain", "APIUnavailable", "APIService"]);
});
