// Mirrors with the least rights on both sides, and what an uninstall does to them. In order.
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { readFileSync } from "node:fs";
import { MIRROR } from "../../src/model/mirror.ts";
import { useCluster, waitFor } from "../support/index.ts";
import { CHART, documents, helm, isReady, oursOn, output, root, SECRET } from "./support.ts";

const member = useCluster();
const hub = useCluster({ controllerManager: false });
const namespace = "lastrites-system";
const example = (name) => root("examples/mirror", `${name}.yaml`);
const [mirror] = documents(readFileSync(example("mirror"), "utf8"));
const on = (cluster) => (words) => cluster.kubectl(words.split(" "));
const [here, there] = [on(member), on(hub)];
const source = (name) => ({
  apiVersion: "db.example.com/v1",
  kind: "RemoteNodeSet",
  metadata: { namespace: "shop", name, labels: mirror.spec.source.selector.matchLabels },
  spec: { database: "orders", nodes: 1 },
});
/** The copies and companions that are there and not being deleted. */
const copies = async () =>
  JSON.parse(await here("get nodesets,secrets,services -n shop -o json")).items.flatMap(({ metadata }) =>
    metadata.deletionTimestamp ? [] : [metadata.name],
  );
const EXAMPLE = ["orders-east", "orders-login", "orders-grpc"];

let hubToken;
const credentials = (kubeconfig) =>
  member.apply({
    ...SECRET,
    metadata: { namespace, name: "hub" },
    stringData: { kubeconfig: readFileSync(kubeconfig, "utf8") },
  });

async function asOperator(words) {
  const token = (await here(`-n ${namespace} create token lastrites`)).trim();
  const running = await member.spawnCli(words, { kubeconfig: member.kubeconfigFor({ token, namespace }) });
  onTestFinished(() => running.kill("SIGKILL"));
  return running;
}

async function mirrored() {
  const operator = await asOperator(["operator", "--no-leader-election", "--metrics-bind-address=127.0.0.1:0"]);
  await member.apply({ ...mirror, spec: { ...mirror.spec, deletionPolicy: "Delete" } });
  await isReady(member, "node-sets", MIRROR);
  expect(await oursOn(hub, "remotenodesets")).not.toEqual([]);
  return operator;
}

async function expectOnlyCopies(names) {
  expect(await oursOn(hub, "remotenodesets")).toEqual([]);
  expect(await oursOn(member, "secrets")).toEqual([]);
  expect(await copies()).toEqual(names);
}

beforeAll(async () => {
  await Promise.all([
    member.kubectl(["apply", "-f", example("member-crd")]),
    hub.kubectl(["apply", "-f", example("hub-crd")]),
  ]);
  await waitFor(() => hub.kubectl(["apply", "-f", example("source")]));
  await output(member.runCli(["install"]));
  for (const [cluster, flags] of [
    [member, []],
    [hub, ["--hub"]],
  ]) {
    await cluster.apply(await output(cluster.runCli(["rbac", "-f", example("mirror"), ...flags])));
  }
  await there("-n default create serviceaccount member");
  await there("create clusterrolebinding member --clusterrole=lastrites-hub-node-sets --serviceaccount=default:member");
  hubToken = (await there("-n default create token member")).trim();
  await credentials(hub.kubeconfigFor({ token: hubToken }));
  await waitFor(() => here(`auth can-i create services -A --as=system:serviceaccount:${namespace}:lastrites`));
});

test("the example runs with the roles that rbac prints, and the chart's hook leaves its copies", async () => {
  const operator = await mirrored();
  await hub.apply(source("brief"));
  await waitFor(() =>
    here(`-n shop patch nodeset/brief --subresource=status --type=merge -p {"status":{"state":"Up"}}`),
  );
  await expect.poll(() => there("-n shop get remotenodeset/brief -o jsonpath={.status.state}")).toBe("Up");
  await there("-n shop delete remotenodeset/brief");
  expect(await copies()).toEqual(EXAMPLE);
  const [, port] = /"port":(\d+)/.exec(operator.stderr);
  const scrape = async () => (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  await expect
    .poll(scrape)
    .toMatch(/_mirror_ready\{mirror="node-sets"\} 1\n[^]*_mirror_sources\{mirror="node-sets"\} 1\n/);
  for (const cluster of [member, hub]) {
    const ours = (await cluster.auditLog()).filter(({ user }) => /:(lastrites|member)$/.test(user.username));
    expect(ours.length).toBeGreaterThan(0);
    expect(
      ours.filter(({ responseStatus }) => responseStatus?.code === 403).map(({ requestURI }) => requestURI),
    ).toEqual([]);
  }
  await operator.kill("SIGKILL");

  // Rendering the hook takes a cluster, and Helm refuses one that has the operator already.
  const hook = documents(
    await output(helm(hub, "template", CHART, "-n", namespace, "-s", "templates/uninstall.yaml", "--dry-run=server")),
  );
  const rules = hook.flatMap((one) => one.rules ?? []);
  expect(rules.length).toBeGreaterThan(5);
  expect(JSON.stringify(rules)).not.toMatch(/\*|secrets|escalate|"bind"|impersonate/);
  await member.apply(hook.filter(({ kind }) => kind !== "Job"));
  await output(await asOperator(hook.find(({ kind }) => kind === "Job").spec.template.spec.containers[0].args));
  expect(await member.client.list(MIRROR)).toEqual([]);
  await expectOnlyCopies(EXAMPLE);
});

test("uninstall changes nothing while the hub is out of reach, and under a running operator deletes no copy", async () => {
  const proxy = await hub.proxy({ token: hubToken });
  await credentials(proxy.kubeconfig);
  const held = await hub.apply(source("held"));
  const operator = await mirrored();
  await waitFor(() =>
    here(`-n shop patch nodeset/held --type=merge -p {"metadata":{"finalizers":["example.com/drain"]}}`),
  );
  await hub.remove(held);
  await expect.poll(copies).toEqual(EXAMPLE);

  const down = proxy.fail({ resource: "remotenodesets", verb: "list" }, { status: 403 });
  expect(await member.runCli(["uninstall", "--yes"])).toMatchObject({
    code: 3,
    stdout: expect.stringMatching(/the hub of Mirror node-sets: .*\n+Nothing was changed/),
  });
  expect((await member.client.list(MIRROR))[0].spec.deletionPolicy).toBe("Delete");
  down.remove();

  // The operator gets all the time that it needs to act on the Mirror's deletion.
  const slow = await member.proxy();
  const released = async () =>
    (await there("-n shop get remotenodeset/orders-east -o jsonpath={.metadata.finalizers}")) === "";
  const waited = slow.after({ verb: "delete", resource: "mirrors" }, () => waitFor(released));
  expect(await output(member.runCli(["uninstall", "--yes"], { kubeconfig: slow.kubeconfig }))).toContain(
    "RemoteNodeSet shop/held on the hub of Mirror node-sets",
  );
  expect(waited.hits).toBeGreaterThan(0);
  await output(operator.kill());
  expect(await hub.get(held)).toBeUndefined();
  await expectOnlyCopies(EXAMPLE);
});
