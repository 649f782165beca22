// A user's own profiles, through the command line and the library.
import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { syncBundle } from "../../src/index.ts";
import { CRD } from "../../src/model/kinds.ts";
import { argumentsOf, kit, object } from "../support/cases-kit.ts";
import { scratch, useCluster, waitFor } from "../support/index.ts";

const cluster = useCluster();

function saved(spec) {
  const file = `${scratch().dir}/${cluster.unique("profile")}.json`;
  writeFileSync(
    file,
    JSON.stringify({ apiVersion: "lastrites.dev/v1alpha1", kind: "DeletionProfile", metadata: { name: "own" }, spec }),
  );
  return file;
}
const targetOf = ({ apiVersion, kind }) => ({ apiVersion, kind });
async function json(args, env = {}) {
  const { code, stdout, stderr } = await cluster.runCli([...args, "-o", "json"], {
    env: { XDG_STATE_HOME: scratch().dir, ...env },
  });
  if (!stdout) throw new Error(stderr);
  return { exit: code, stderr, ...JSON.parse(stdout) };
}

test.concurrent("a scoped scan finds a user in another namespace, and a snapshot keeps only the field that shows it", async () => {
  const { instance, finalizer } = await kit(cluster).operated("Bucket");
  const data = { bucket: instance.metadata.uid, other: "canary" };
  await cluster.apply(object("v1", "ConfigMap", { name: "user", namespace: await cluster.namespace() }, { data }));
  const waitsFor = [
    { apiVersion: "v1", kind: "ConfigMap", match: { namespace: "*", fields: { ".data.bucket": "$(uid)" } } },
  ];
  const env = { LASTRITES_PROFILES: saved({ target: targetOf(instance), finalizer, role: "Guard", waitsFor }) };
  await cluster.remove(instance);

  const cause = { code: "InUse", culprit: { kind: "ConfigMap", name: "user" } };
  expect(await json(["why", ...argumentsOf(instance)], env)).toMatchObject({ exit: 2, targets: [{ causes: [cause] }] });
  const snapshot = async (options) => {
    const file = `${scratch().dir}/${cluster.unique("snapshot")}.json`;
    const { stdout } = await cluster.runCli(["snapshot", ...argumentsOf(instance)], options);
    writeFileSync(file, stdout);
    return { file, stdout };
  };
  const [knowing, blind] = await Promise.all([snapshot({ env }), snapshot({})]);
  expect(knowing.stdout).not.toContain("canary");
  expect(await json(["why", ...argumentsOf(instance), "--from", knowing.file])).toMatchObject({
    targets: [{ causes: [cause] }],
  });
  const { unread } = await json(["why", ...argumentsOf(instance), "--from", blind.file], env);
  expect(unread).toContainEqual(expect.objectContaining({ resource: "fields that DeletionProfiles read" }));
});

test.concurrent("a CRD's annotation describes its kind, and a broken one is reported and ignored", async () => {
  const { operated, patch } = kit(cluster);
  const { instance, finalizer, definition } = await operated("Vault");
  const annotate = (text) =>
    patch({ ...CRD, ...definition }, { metadata: { annotations: { "lastrites.dev/profile": text } } });
  await annotate(
    JSON.stringify({ finalizer, destroys: [{ what: "its keys", when: { fields: { ".spec.size": "1" } } }] }),
  );
  expect(await json(["plan", ...argumentsOf(instance)])).toMatchObject({
    dataLoss: [{ reason: expect.stringContaining("its keys") }],
    unknown: [],
  });
  await annotate(JSON.stringify({ finalizer, destroys: [{}] }));
  expect(await json(["plan", ...argumentsOf(instance)])).toMatchObject({
    dataLoss: [],
    unknown: [{ finalizer }],
    stderr: expect.stringContaining("spec.destroys[0].what: is required"),
  });
});

test.concurrent("fix takes the operator's way out, and leaves the finalizer to the controller", async () => {
  const { operated, patch, setStatus } = kit(cluster);
  const { instance, finalizer } = await operated("Disk");
  const wayOut = { how: "orphan it", cost: "the disk stays", patch: { spec: { orphan: true } } };
  const profiles = saved({ target: targetOf(instance), finalizer, wayOut });
  await cluster.remove(instance);
  await setStatus(instance, {
    conditions: [{ type: "Synced", status: "False", reason: "ReconcileError", message: "delete failed" }],
  });

  const fixing = json(["fix", ...argumentsOf(instance), "--profiles", profiles, "--apply", "--force"]);
  const patched = await waitFor(async () => {
    const now = await cluster.get(instance);
    return now.spec.orphan && now;
  });
  expect(patched).toMatchObject({ spec: { size: 1 }, metadata: { finalizers: [finalizer] } });
  await patch(instance, { metadata: { finalizers: null } });
  const { outcome, steps } = await fixing;
  expect([outcome, ...steps.map(({ action }) => action)]).toEqual(["Repaired", "WakeController", "UseWayOut"]);
});

test.concurrent("catalog prints a profile that loads again unchanged, and a broken file stops a command", async () => {
  const file = `${scratch().dir}/printed.yaml`;
  const { stdout } = await cluster.runCli(["catalog", "appprojects.argoproj.io"]);
  expect(stdout).toContain("name: argo-cd-project");
  writeFileSync(file, stdout);
  expect((await cluster.runCli(["catalog", "appproject", "--profiles", file])).stdout).toBe(stdout);
  writeFileSync(file, stdout.replace("role: Guard", "role: guard"));
  const { code, stderr } = await cluster.runCli(["why", "--profiles", file]);
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/printed\.yaml:\d+: spec\.role: must be Cleanup or Guard or Record/),
  ]);
});

test.concurrent("sync names the data that a dropped object's controller destroys", async () => {
  const [kind, namespace] = await Promise.all([cluster.defineCrd({ kind: "Ledger" }), cluster.namespace()]);
  const stays = object("v1", "ConfigMap", { name: "stays" });
  const ledger = object(kind.apiVersion, kind.kind, { name: "books" });
  await syncBundle(cluster.client, { name: "b", namespace, manifests: [stays, ledger] });
  const profiles = [saved({ target: kind, destroys: [{ what: "the books" }] })];
  const { dataLoss } = await syncBundle(cluster.client, {
    name: "b",
    namespace,
    manifests: [stays],
    profiles,
    dryRun: true,
  });
  expect(dataLoss).toMatchObject([{ object: { name: "books" }, reason: expect.stringContaining("the books") }]);
});
