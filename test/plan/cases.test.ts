// Each way of going wrong is foretold just before its delete.
import { describe, expect, test } from "vitest";
import { CRD } from "../../src/model/kinds.ts";
import { ADMISSION, kit, object, ownerReference } from "../support/cases-kit.ts";
import { argumentsOf, CASES } from "../support/cases.ts";
import { isOlderThan, scratch, useCluster, waitFor } from "../support/index.ts";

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
    ["operatorSwept", "ControllerDeleted", "deployment", isOlderThan(33) ? "likely" : "certain"],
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

  test("a CRD whose kind was taken has no instances to take", async () => {
    const kind = await cluster.defineCrd({ kind: "Jar" });
    const group = kind.apiVersion.split("/")[0];
    const jar = await cluster.apply(
      { ...kind, metadata: { name: "a", finalizers: ["a.io/x"] } },
      await cluster.namespace(),
    );
    const { spec } = await cluster.get({ ...CRD, name: `jars.${group}` });
    const names = { kind: "Jar", plural: "jarz" };
    const twin = await cluster.apply({ ...CRD, metadata: { name: `jarz.${group}` }, spec: { ...spec, names } });
    await waitFor(async () => (await cluster.get(twin)).status.conditions?.length);
    expect((await preview(argumentsOf(twin))).deleted.map((entry) => entry.object.uid)).toEqual([twin.metadata.uid]);
    expect(await cluster.runCli(["delete", ...argumentsOf(twin), "--yes"])).toMatchObject({ code: 0 });
    expect([await cluster.get(twin), await cluster.get(jar)]).toEqual([undefined, jar]);
  });

  test("an owner's kind may be in lower case", async () => {
    const namespace = await cluster.namespace();
    const owner = await cluster.apply(object("v1", "Secret", { name: "a", namespace }));
    const ownerReferences = [ownerReference(owner, { kind: "secret" })];
    const dependent = await cluster.apply(object("v1", "ConfigMap", { name: "a", namespace, ownerReferences }));
    expect(entryOf((await preview(argumentsOf(owner))).deleted, dependent)).toMatchObject({ confidence: "certain" });
    await cluster.remove(owner);
    await cluster.gone(dependent);
  });

  test("nothing removes kubernetes from a Namespace's metadata, but fix", async () => {
    const target = await cluster.apply(object("v1", "Namespace", { name: "misplaced", finalizers: ["kubernetes"] }));
    expect(entryOf((await preview(argumentsOf(target))).stuck, target)).toMatchObject({ confidence: "certain" });
    await cluster.remove(target);
    await waitFor(async () => !(await cluster.get(target)).spec.finalizers);
    expect((await cluster.runCli(["why", "ns/misplaced"])).stdout).toContain("metadata.finalizers");
    expect(
      await cluster.runCli(["fix", "ns/misplaced", "--apply", "--force", "--yes"], { cwd: scratch().dir }),
    ).toMatchObject({ code: 0 });
    expect(await cluster.get(target)).toBeUndefined();
  });

  test.each([
    ["Namespace", "*/*", "*", true],
    ["Namespace", "namespaces/finalize", "v1", true],
    ["Namespace", "*/*", "v1beta1", false],
    ["Namespace", "*", "*", false],
    ["CustomResourceDefinition", "*/status", "*", true],
    ["CustomResourceDefinition", "*", "*", false],
  ])("a %s under a dead webhook for updates of %s in version %s", async (kind, resource, version, holds) => {
    const { patch, refused } = kit(cluster);
    const name = cluster.unique("gated");
    const labels = { gate: name };
    const canary = await cluster.apply(object("v1", "ConfigMap", { name, namespace: "default", labels }));
    if (kind === CRD.kind) await cluster.defineCrd({ kind: "Lid", group: `${name}.example.com` });
    const target = await (kind === CRD.kind
      ? patch({ ...CRD, metadata: { name: `lids.${name}.example.com` } }, { metadata: { labels } })
      : cluster.apply(object("v1", kind, { name, labels })));
    const rules = [
      { apiGroups: ["*"], apiVersions: [version], resources: [resource], operations: ["UPDATE"] },
      { apiGroups: [""], apiVersions: ["*"], resources: ["configmaps"], operations: ["DELETE"] },
    ];
    const webhook = {
      name: "dead.example.com",
      admissionReviewVersions: ["v1"],
      sideEffects: "None",
      clientConfig: { service: { namespace: "default", name: "uninstalled" } },
      objectSelector: { matchLabels: labels },
      rules,
    };
    await cluster.apply(object(ADMISSION, "ValidatingWebhookConfiguration", { name }, { webhooks: [webhook] }));
    await refused("delete", canary);
    const { stuck } = await preview(argumentsOf(target));
    expect(stuck.map(({ causes }) => causes[0].culprit.name)).toEqual(holds ? [name] : []);
    await cluster.remove(target);
    if (!holds) return cluster.gone(target);
    const { stdout } = await cluster.runCli(["why", ...argumentsOf(target), "-o", "json"]);
    expect(JSON.parse(stdout).targets[0].causes[0]).toMatchObject({ code: "WebhookUnavailable", culprit: { name } });
    const path = `${kind === CRD.kind ? "/apis/apiextensions.k8s.io" : "/api"}/v1/${kind.toLowerCase()}s/${target.metadata.name}`;
    const write = { body: await cluster.get(target), query: { dryRun: "All" } };
    const release = cluster.client.request("PUT", `${path}/${kind === CRD.kind ? "status" : "finalize"}`, write);
    await expect(release).rejects.toThrow("dead.example.com");
    expect(await cluster.get(target)).toBeDefined();
  });

  test("a policy can guard a webhook configuration", async () => {
    const name = cluster.unique("guarded");
    const target = await cluster.apply(object(ADMISSION, "ValidatingWebhookConfiguration", { name }));
    const rule = { apiGroups: ["*"], apiVersions: ["*"], operations: ["DELETE"], resourceNames: [name] };
    const matchConstraints = { resourceRules: [{ ...rule, resources: ["validatingwebhookconfigurations"] }] };
    await cluster.apply([
      object(
        ADMISSION,
        "ValidatingAdmissionPolicy",
        { name },
        { spec: { matchConstraints, validations: [{ expression: "false" }] } },
      ),
      object(
        ADMISSION,
        "ValidatingAdmissionPolicyBinding",
        { name },
        { spec: { policyName: name, validationActions: ["Deny"] } },
      ),
    ]);
    await kit(cluster).refused("delete", target);
    expect((await preview(argumentsOf(target))).refused).toMatchObject([{ object: { name }, confidence: "likely" }]);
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
