import { beforeAll, expect, test } from "vitest";
import { CASES, POISONING, type Case } from "../support/cases.ts";
import { kit, object, ownerReference } from "../support/cases-kit.ts";
import { useCluster, waitFor } from "../support/index.ts";

const cluster = useCluster();
type Name = keyof typeof CASES;

/** The finding, and the part of the case that it is on. */
const BEFOREHAND: Partial<Record<Name, [code: string, part: string]>> = {
  operatorSwept: ["ControllerInNamespace", "instance"],
  operatorScaledDown: ["ControllerDown", "instance"],
  operatorCrashing: ["ControllerDown", "instance"],
  bindingSwept: ["RightsInNamespace", "instance"],
  credentialsSwept: ["CredentialsInNamespace", "instance"],
  webhookDead: ["WebhookUnavailable", "webhook"],
  orphaningBlocked: ["WebhookUnavailable", "webhook"],
  selfOwned: ["OwnerCycle", "target"],
  clusterScopedDependent: ["NamespacedOwner", "target"],
  unservedOwnerVersion: ["OwnerNotServed", "dependent"],
  nodeLost: ["NodeLost", "node"],
  claimHeldByFinishedPod: ["ClaimHeldByFinishedPod", "claim"],
  apiDead: ["APIUnavailable", "service"],
};

/** These are healthy until the very step that breaks them. */
const AFTERWARDS: Partial<Record<Name, [code: string, part: string]>> = {
  operatorUninstalledWithCrd: ["ControllerMissing", "instance"],
  namespaceForced: ["NamespaceLeftover", "target"],
  staleOwnerUid: ["StaleOwnerUID", "claim"],
};

const cases = new Map<string, Case>();
let before: any[];

async function findings(...args: string[]): Promise<any[]> {
  const { stdout, stderr } = await cluster.runCli(["audit", "-o", "json", ...args]);
  if (!stdout) throw new Error(stderr);
  return JSON.parse(stdout).findings;
}
const codesOn = (found: any[], ...objects: any[]) =>
  found.filter((one) => objects.some(({ metadata }) => metadata.uid === one.object.uid)).map(({ code }) => code);
const partOf = (name: string, part: string) => ({ ...cases.get(name)!.parts, target: cases.get(name)!.target })[part];

beforeAll(async () => {
  const names = Object.keys({ ...BEFOREHAND, ...AFTERWARDS }) as Name[];
  const build = async (name: Name) => cases.set(name, await CASES[name](cluster));
  await Promise.all(names.filter((name) => !POISONING.includes(name)).map(build));
  await build("apiDead");
  before = await waitFor(async () => {
    const found = await findings();
    return found.some(({ code }) => code === "APIUnavailable") && found;
  });
  await cluster.remove(partOf("apiDead", "service"));
});

test.each(Object.entries(BEFOREHAND))("warns before anything is deleted: %s", (name, [code, part]) => {
  expect(codesOn(before, partOf(name, part))).toEqual([code]);
});

test.concurrent.for(Object.entries(AFTERWARDS))(
  "finds it once it is broken: %s",
  async ([name, [code, part]], { expect }) => {
    expect(codesOn(before, partOf(name, part))).not.toContain(code);
    await cases.get(name)!.trigger();
    await expect.poll(async () => codesOn(await findings(), partOf(name, part))).toContain(code);
  },
);

test.concurrent("warns of two owners that block each other", async ({ expect }) => {
  const namespace = await cluster.namespace();
  const pair = await cluster.apply(["hen", "egg"].map((name) => object("v1", "ConfigMap", { name, namespace })));
  for (const [i, one] of pair.entries())
    await kit(cluster).patch(one, { metadata: { ownerReferences: [ownerReference(pair[1 - i])] } });
  expect(codesOn(await findings("-n", namespace), ...pair)).toEqual(["OwnerCycle"]);
});

test.concurrent("warns of a stale uid in a backup, before it is restored", async ({ expect }) => {
  const namespace = await cluster.namespace();
  const owner = await cluster.apply(object("v1", "ConfigMap", { name: "books", namespace }));
  await cluster.apply(object("v1", "Secret", { name: "key", namespace, ownerReferences: [ownerReference(owner)] }));
  const child = await cluster.kubectl(["get", "secret/key", "-n", namespace, "-o", "yaml"]);
  await cluster.remove(owner);
  await cluster.apply(object("v1", "ConfigMap", { name: "books", namespace }));
  const input = `${child}---\n${await cluster.kubectl(["get", "configmap/books", "-n", namespace, "-o", "yaml"])}`;
  const { code, stdout } = await cluster.runCli(["audit", "--from", "-", "-o", "json"], { input });
  expect([code, JSON.parse(stdout).findings]).toMatchObject([2, [{ code: "StaleOwnerUID", object: { name: "key" } }]]);
});

test("-n finds what the whole audit does there, and refuses a namespace that does not exist", async () => {
  for (const name of ["operatorSwept", "bindingSwept", "credentialsSwept"]) {
    const instance = partOf(name, "instance");
    const found = await findings("-n", instance.metadata.namespace);
    expect(found).toEqual(before.filter((one) => one.object.uid === instance.metadata.uid));
  }
  expect(await cluster.runCli(["audit", "-n", "defualt"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("did you mean default?"),
  });
});

test("blind is not clean", async () => {
  const kubeconfig = cluster.kubeconfigFor({ token: cluster.tokens.limited });
  const { code, stdout } = await cluster.runCli(["audit", "-o", "json"], { kubeconfig });
  expect([code, JSON.parse(stdout).findings]).toEqual([3, []]);
});

test("it only reads", async () => {
  const proxy = await cluster.proxy();
  expect((await cluster.runCli(["audit"], { kubeconfig: proxy.kubeconfig })).code).toBe(2);
  expect(new Set(proxy.requests().map(({ method }) => method))).toEqual(new Set(["GET"]));
});
