import { readFileSync } from "node:fs";
import { describe, test } from "vitest";
import { scratch, useCluster, waitFor } from "../support/index.ts";
import { boundClaim } from "../undo/support.ts";

const cluster = useCluster();
const HOLD = ["example.com/hold"];

const configMap = (namespace, name, finalizers?) =>
  cluster.apply({ apiVersion: "v1", kind: "ConfigMap", metadata: { namespace, name, finalizers } });

/** A user with these verbs on some common kinds, in one new namespace. */
async function tenant(verbs: string) {
  const namespace = await cluster.namespace();
  const kubectl = (words: string) => cluster.kubectl([...words.split(" "), "-n", namespace]);
  await kubectl(`create role r --verb=${verbs} --resource=configmaps,persistentvolumeclaims,pods`);
  await kubectl(`create rolebinding r --role=r --user=${namespace}`);
  const kubeconfig = cluster.kubeconfigFor({ certificate: cluster.certificateFor(namespace) });
  await waitFor(() => cluster.kubectl(["get", "configmaps", "-n", namespace], { kubeconfig }).then(() => true));
  return { namespace, run: (words: string) => cluster.runCli([...words.split(" "), "-n", namespace], { kubeconfig }) };
}

describe.concurrent("someone with rights in one namespace", () => {
  test("gets one line on what is hidden, and with --allow-unread exit code 0 from delete and undo", async ({
    expect,
  }) => {
    const { namespace, run } = await tenant("get,list,watch,create,patch,delete");
    const [one, other] = await Promise.all(["a", "b"].map((name) => configMap(namespace, name)));
    const held = await run("delete cm/a --yes --allow-unread --fail-on unread");
    expect([held.code, await cluster.get(one)]).toEqual([2, one]);

    const plain = await run("delete cm/a --yes");
    expect([plain.code, plain.stdout.match(/Could not be read.*\n.*/g)]).toEqual([
      3,
      [expect.stringMatching(/administrator.*\n$/)],
    ]);
    const allowed = await run("delete cm/b --yes --allow-unread -o json");
    expect([allowed.code, await cluster.get(other)]).toEqual([0, undefined]);
    expect(JSON.parse(allowed.stdout).unread).toContainEqual({ resource: "nodes", reason: "forbidden" });

    expect(await run("undo cm/b --yes --allow-unread")).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("Restored 1 object"),
    });
  });

  test("is told of data that may be lost, and of each remedy that takes an administrator", async ({ expect }) => {
    const { namespace, run } = await tenant("get,list");
    await cluster.remove((await boundClaim(cluster, namespace, "data", { finalizers: HOLD })).claim);
    const [why, fix] = await Promise.all([run("why pvc/data"), run("fix pvc/data")]);
    expect(why.stdout).toMatch(
      /probably destroys the data.*\n.* undo .*\n +You may not .*patch persistentvolumes: ask an administrator/,
    );
    expect(why.stdout).toMatch(/ fix .*--force\n +You may not patch persistentvolumeclaims in /);
    expect(fix.stdout).toMatch(/Rights: +You may not patch[^]*is probably destroyed[^]*ask an administrator to run it/);
  });
});

describe.concurrent("a report", () => {
  test("of a command that writes starts with the context, and lists what is left pointing at what went", async ({
    expect,
  }) => {
    const namespace = await cluster.namespace();
    await cluster.kubectl(["create", "serviceaccount", "ci", "-n", namespace]);
    await cluster.kubectl([
      "create",
      "clusterrolebinding",
      namespace,
      "--clusterrole=view",
      `--serviceaccount=${namespace}:ci`,
    ]);
    const { stdout } = await cluster.runCli(["delete", "sa/ci", "-n", namespace, "--yes"]);
    expect(stdout.split("\n")[0]).toContain(`Context ${cluster.client.connection.context} (${cluster.client.server})`);
    expect(stdout).toMatch(
      new RegExp(`Done[^]*what is gone\n  ClusterRoleBinding ${namespace} still grants ClusterRole view`),
    );
  });

  test("from a snapshot names the server that it was taken from, without a login", async ({ expect }) => {
    const { server } = cluster.client;
    const { metadata } = await configMap(await cluster.namespace(), "a");
    const [file, target] = [`${scratch().dir}/named.json`, ["cm/a", "-n", metadata.namespace]];
    const saved = await cluster.runCli([
      "snapshot",
      ...target,
      "-o",
      file,
      `--server=${server.replace("//", "//ann:canary@")}`,
    ]);
    expect(saved.stderr + readFileSync(file, "utf8")).not.toContain("canary");
    const { stdout } = await cluster.runCli(["plan", ...target, "--from", file, "-o", "json"]);
    expect(JSON.parse(stdout).source).toEqual({ server, files: [file], takenAt: expect.any(String) });
  });
});
