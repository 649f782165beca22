import { once } from "node:events";
import { createServer } from "node:https";
import { afterAll, beforeAll, describe, test } from "vitest";
import { diagnose } from "../../src/inspect/diagnose.ts";
import { takeSnapshot } from "../../src/kube/snapshot/take.ts";
import { refOf } from "../../src/model/object.ts";
import { createAuthority } from "../../src/testing/certificates.ts";
import { argumentsOf, kit, object, RBAC } from "../support/cases-kit.ts";
import { useCluster, waitFor } from "../support/index.ts";

const cluster = useCluster();

/** A stand-in for the kubelet's log endpoint, which the API server calls. Both maps are by the pod's namespace. */
const logs = new Map<string, string[]>();
const requests = new Map<string, URL[]>();
const kubelet = createServer(createAuthority().issue("kubelet"), (request, response) => {
  const url = new URL(request.url!, "https://localhost");
  const [, , namespace] = url.pathname.split("/");
  requests.get(namespace)?.push(url);
  const lines = logs.get(namespace);
  response.writeHead(lines ? 200 : 500).end(lines?.map((line) => `${new Date().toISOString()} ${line}\n`).join(""));
});
afterAll(() => kubelet.close().closeAllConnections());

beforeAll(async () => {
  await once(kubelet.listen(0, "127.0.0.1"), "listening");
  await kit(cluster).setStatus(await cluster.apply(object("v1", "Node", { name: "logs" })), {
    addresses: [{ type: "InternalIP", address: "127.0.0.1" }],
    daemonEndpoints: { kubeletEndpoint: { Port: kubelet.address().port } },
  });
});

/** A terminating object whose controller runs and logs `lines`. kubectl wrote its finalizer, so `why` allows no 30 s. */
async function stuck(lines?: (key: string) => string[]) {
  const { setStatus, patch } = kit(cluster);
  const [type, namespace, home] = await Promise.all([
    cluster.defineCrd({ kind: "Kiln" }),
    cluster.namespace(),
    cluster.namespace(),
  ]);
  const group = type.apiVersion.split("/")[0];
  const name = `${home}-operator`;
  const containers = [
    { name: "main", image: "example.com/nothing:1", args: ["--namespace=elsewhere", "--api-token=canary"] },
  ];
  const [, , , pod, kiln] = await cluster.apply([
    object("v1", "ServiceAccount", { name, namespace: home }),
    object(RBAC, "ClusterRole", { name }, { rules: [{ apiGroups: [group], resources: ["*"], verbs: ["*"] }] }),
    object(
      RBAC,
      "ClusterRoleBinding",
      { name },
      {
        roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name },
        subjects: [{ kind: "ServiceAccount", namespace: home, name }],
      },
    ),
    object(
      "v1",
      "Pod",
      { name, namespace: home },
      { spec: { nodeName: "logs", serviceAccountName: name, containers } },
    ),
    object(type.apiVersion, "Kiln", { name: "big", namespace }, { spec: { size: 1 } }),
  ]);
  await setStatus(pod, { phase: "Running", conditions: [{ type: "Ready", status: "True" }] });
  await patch(kiln, { metadata: { finalizers: [`${group}/cool`] } }, { fieldManager: "kubectl" });
  await cluster.remove(kiln);
  if (lines) logs.set(home, lines(`${namespace}/big`));
  requests.set(home, []);
  const why = (...flags) => cluster.runCli(["why", ...argumentsOf(kiln), ...flags]);
  return { kiln, why, asked: requests.get(home)! };
}

describe.concurrent("why and a controller's log", () => {
  test("follows the object that a line names, and shows no credential and no other line", async ({ expect }) => {
    const { why, asked } = await stuck((key) => [
      "cannot cool cellar/big: canary",
      `cannot cool ${key} with password=canary: secrets "gas" not found`,
    ]);
    const { code, stdout } = await why("-o", "json");
    expect(JSON.parse(stdout).targets[0].causes).toMatchObject([
      { code: "DependencyMissing", culprit: { kind: "Secret", name: "gas" } },
    ]);
    expect([code, stdout.includes("its controller logged: cannot cool"), stdout.includes("canary")]).toEqual([
      2,
      true,
      false,
    ]);
    expect(asked.map(({ searchParams }) => Object.fromEntries(searchParams))).toMatchObject([
      { tailLines: "2000", limitBytes: "2097152" },
    ]);
  });

  test("offers no force for a controller that logs a wait, and reads no log unless asked to", async ({ expect }) => {
    const { kiln, why, asked } = await stuck((key) => [`${key}: waiting for the bricks to cool`]);
    const snapshot = await takeSnapshot(cluster.client, { focus: [refOf(kiln)], preview: false });
    const { report } = await diagnose(snapshot, [refOf(kiln)], cluster.client);
    expect(report.targets[0].causes).toMatchObject([{ code: "ControllerSilent" }]);
    expect((await why("--no-logs")).stdout).not.toMatch(/bricks|--namespace|recent log/);
    expect(asked).toEqual([]);

    const { stdout } = await why("--no-probe");
    expect(stdout).toContain("waiting for the bricks to cool");
    expect(stdout).not.toContain("--force");
    const { graph } = await diagnose(snapshot, [refOf(kiln)], cluster.client, { logs: true });
    expect(JSON.stringify([snapshot, graph.snapshot])).not.toMatch(/bricks|--namespace|canary/);
  });

  test("quotes only the flags that narrow what a silent controller watches", async ({ expect }) => {
    const { stdout } = await (await stuck(() => ["started"])).why();
    expect(stdout).toMatch(/recent log[^]*--namespace=elsewhere[^]*We do not know what this finalizer does/);
    expect(stdout).not.toContain("canary");
  });

  test("a log that fails or is forbidden changes no exit code", async ({ expect }) => {
    const { kiln } = await stuck();
    const ask = async (client) => {
      const { report } = await diagnose(
        await takeSnapshot(cluster.client, { focus: [refOf(kiln)] }),
        [refOf(kiln)],
        client,
        { logs: true },
      );
      expect(report).toMatchObject({ unread: [], targets: [{ stuck: true, causes: [{ code: "ControllerSilent" }] }] });
      return report.targets[0].causes[0].evidence.join("\n");
    };
    expect(await ask(cluster.client)).toContain("its log was not read");

    const namespace = kiln.metadata.namespace!;
    await cluster.apply(object("v1", "ServiceAccount", { name: "reader", namespace }));
    const token = (await waitFor(() => cluster.kubectl(["create", "token", "reader", "-n", namespace]))).trim();
    expect(await ask(await cluster.connect(cluster.kubeconfigFor({ token, namespace })))).toContain(
      "you may not get pods/log",
    );
  });
});
