import { describe, expect, test } from "vitest";
import { kit, object, RBAC } from "../support/cases-kit.ts";
import { argumentsOf, CASES, POISONING } from "../support/cases.ts";
import { scratch, useCluster } from "../support/index.ts";

const cluster = useCluster();

async function ask(args, kubeconfig = cluster.kubeconfig) {
  const { code, stdout, stderr } = await cluster.runCli(["why", ...args, "-o", "json"], { kubeconfig });
  if (code === 1) throw new Error(stderr);
  return { exit: code, ...JSON.parse(stdout) };
}

async function broken(name) {
  const made = await CASES[name](cluster);
  await made.trigger();
  return made;
}

async function findsTheCause(name) {
  const { target, code, culprit } = await broken(name);
  const { exit, targets } = await ask(argumentsOf(target));
  const [first] = targets[0].causes;
  const found = { kind: first.culprit.kind, name: first.culprit.name, ...(!first.culprit.uid && { missing: true }) };
  expect({ exit, codes: targets[0].causes.map((cause) => cause.code), found }).toEqual({
    exit: 2,
    codes: [code],
    found: culprit,
  });
  expect([first.chain[0].uid, first.chain.at(-1)]).toEqual([target.metadata.uid, first.culprit]);
}

async function user(name, binding) {
  const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" };
  await cluster.apply(
    object(
      RBAC,
      binding.namespace ? "RoleBinding" : "ClusterRoleBinding",
      { name, ...binding },
      { roleRef, subjects: [{ kind: "User", name }] },
    ),
  );
  return cluster.kubeconfigFor({ certificate: cluster.certificateFor(name) });
}

describe.concurrent("why", () => {
  test.each(Object.keys(CASES).filter((name) => !POISONING.includes(name)))("%s", findsTheCause);

  test("law 9: it changes nothing, and tries a write only on what is being deleted", async ({ expect }) => {
    const { target, parts, trigger } = await CASES.policyDenies(cluster);
    const kubeconfig = await user("inspector", {});
    const writes = async () =>
      (await cluster.auditLog()).filter(
        ({ user, verb }) => user.username === "inspector" && verb !== "get" && verb !== "list",
      );

    const before = await ask([...argumentsOf(target), "configmap/precious"], kubeconfig);
    expect(before.targets).toMatchObject([
      { state: "live", causes: [] },
      { state: "live", causes: [] },
    ]);
    await trigger();
    await ask([...argumentsOf(target), "--no-probe"], kubeconfig);
    expect(await writes()).toEqual([]);

    expect((await ask(argumentsOf(target), kubeconfig)).targets[0].causes[0].evidence.join()).toContain(
      "ask the archivist",
    );
    await expect
      .poll(writes)
      .toMatchObject([{ verb: "delete", objectRef: { name: "precious" }, requestObject: { dryRun: ["All"] } }]);
    expect((await cluster.get(parts.dependent)).metadata.resourceVersion).toBe(
      parts.dependent.metadata.resourceVersion,
    );
  });

  test("with rights in one namespace it does what it can, and lists the rest", async () => {
    const { target, parts } = await broken("claimHeldByFinishedPod");
    const { namespace } = target.metadata;
    const kubeconfig = await user("tenant", { namespace });
    const held = await ask(["-n", namespace], kubeconfig);
    expect(held).toMatchObject({ exit: 2, targets: [{ causes: [{ culprit: { uid: parts.job.metadata.uid } }] }] });
    expect(held.unread).toContainEqual({ resource: "nodes", reason: "forbidden" });
    expect(await ask(argumentsOf(parts.job), kubeconfig)).toMatchObject({
      exit: 3,
      targets: [{ state: "live", causes: [] }],
    });
  });

  test("a controller out of sight is not called gone", async () => {
    const { target } = await broken("operatorScaledDown");
    const kubeconfig = await user("guest", { namespace: target.metadata.namespace });
    expect((await ask(argumentsOf(target), kubeconfig)).targets[0].causes).toMatchObject([
      { code: "ControllerUnknown" },
    ]);
  });

  test("a snapshot gives the same answer as its cluster", async () => {
    const { target } = await broken("operatorCrashing");
    const file = `${scratch().dir}/snapshot.json`;
    await cluster.runCli(["snapshot", ...argumentsOf(target), "-o", file]);
    const saved = await ask([...argumentsOf(target), "--from", file]);
    expect(saved.targets[0].causes).toMatchObject([{ code: "ControllerUnhealthy" }]);
    expect(saved.targets).toEqual((await ask(argumentsOf(target))).targets);
  });

  test("what is not stuck gets a plain answer", async () => {
    const { namespace, storage, setStatus } = kit(cluster);
    const place = await namespace("calm");
    const { name } = place.metadata;
    const { node, podSpec } = await storage(place);
    await setStatus(node, { conditions: [{ type: "Ready", status: "True" }] });
    await cluster.remove(
      await cluster.apply(
        object(
          "v1",
          "Pod",
          { name: "slow", namespace: name },
          { spec: { ...podSpec, terminationGracePeriodSeconds: 600 } },
        ),
      ),
    );
    const { code, stdout } = await cluster.runCli(["why", "pvc/data", "secret/none", "pod/slow", "-n", name]);
    expect(stdout).toContain(`persistentvolumeclaim/data in ${name} (1Gi, class ${name}) is not being deleted`);
    expect(stdout).toContain(`secret/none in ${name} is gone`);
    expect(stdout).toContain("its containers are shutting down");
    expect(code).toBe(0);
  });
});

test("with nothing named, every terminating namespace is explained", async () => {
  const items = await cluster.client.list({ apiVersion: "v1", kind: "Namespace" });
  const terminating = items.filter(({ metadata }) => metadata.deletionTimestamp).map(({ metadata }) => metadata.name);
  const explained = (await ask([])).targets.filter(({ object, stuck }) => object.kind === "Namespace" && stuck);
  expect(explained.map(({ object }) => object.name).sort()).toEqual(terminating.sort());
});

test.each(POISONING)("%s", findsTheCause);
