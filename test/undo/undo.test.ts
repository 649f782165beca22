import { readdir, readFile, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { beforeAll, describe, test } from "vitest";
import { hasStatus } from "../../src/kube/errors.ts";
import { isChild } from "../../src/lifecycle/children/marks.ts";
import { APPLIED, childIdentity, CONTROLLER } from "../../src/model/child-marks.ts";
import { CRD } from "../../src/model/kinds.ts";
import { OWNER_UID } from "../../src/model/marks.ts";
import { DELETION_RULE } from "../../src/model/rules/spec.ts";
import { customResourceDefinitions } from "../../src/operator/crds.ts";
import { scratch, useCluster, waitFor } from "../support/index.ts";
import { atTerminal } from "../support/terminal.ts";
import {
  boundClaim,
  comparable,
  core,
  deployment,
  HOLD,
  mounting,
  names,
  namesake,
  NAMESPACE,
  ownedBy,
  podSpec,
  userOf,
} from "./support.ts";

const cluster = useCluster();
const PASSWORD = "aHVudGVyMi1odW50ZXIy";
const POD = { apiVersion: "v1", kind: "Pod" };
const REPLICA_SET = { apiVersion: "apps/v1", kind: "ReplicaSet" };
let Queue, Doomed, Tenant;

beforeAll(async () => {
  [Queue, Doomed, Tenant] = await Promise.all(["Queue", "Topic", "Tenant"].map((kind) => cluster.defineCrd({ kind })));
  await cluster.apply(customResourceDefinitions());
  await cluster.restartControllerManager();
});

const kubectl = (words: string) => cluster.kubectl(words.split(" "));
const now = (object) => namesake(cluster, object);
const setStatus = (object, status) => cluster.client.patch(object, { merge: { status } }, { subresource: "status" });
const ownerUids = async (object) => (await now(object)).metadata.ownerReferences?.map(({ uid }) => uid);

async function removeAndWait(object, ...alsoGone) {
  await cluster.remove(object);
  for (const one of [object, ...alsoGone]) await cluster.gone(one);
}

describe.concurrent("a deletion that has finished", () => {
  test("a namespace comes back working, without what was deleted before", async ({ expect }) => {
    const namespace = await cluster.namespace("restored-shop", { team: "shop" });
    const user = userOf(cluster);
    const { claim, volume } = await boundClaim(cluster, namespace);
    const job = {
      apiVersion: "batch/v1",
      kind: "Job",
      metadata: { name: "migrate" },
      spec: { suspend: true, template: { spec: podSpec({ restartPolicy: "Never" }) } },
    };
    const [secret, service, web, queue, account, old, migrate] = await cluster.apply(
      [
        core("Secret", "password", { data: { password: PASSWORD } }),
        core("Service", "web", { spec: { type: "NodePort", selector: { app: "web" }, ports: [{ port: 80 }] } }),
        deployment("web", mounting("data")),
        { ...Queue, metadata: { name: "orders" }, spec: { size: 3 } },
        core("ServiceAccount", "default", { imagePullSecrets: [{ name: "registry" }] }),
        core("ConfigMap", "old"),
        job,
      ],
      namespace,
    );
    const child = await cluster.apply(core("ConfigMap", "child", { data: { a: "1" } }, ownedBy(queue)), namespace);
    await setStatus(queue, { id: "q-17" });
    const time = new Date().toISOString().replace(/\.\d+/, "");
    const conditions = ["SuccessCriteriaMet", "Complete"].map((type) => ({ type, status: "True" }));
    await waitFor(async () => (await now(migrate)).status.conditions);
    await setStatus(migrate, { succeeded: 1, startTime: time, completionTime: time, conditions });
    await cluster.client.patch(migrate, { merge: { spec: { suspend: false } } });
    await cluster.apply(core("ConfigMap", "child", { data: { a: "2" } }, ownedBy(queue)), namespace);
    await removeAndWait(old);
    const same = [secret, service, queue, account, child, claim, volume, migrate];
    const before = comparable(await Promise.all(same.map(now)));
    await kubectl(`delete ns ${namespace}`);

    const listed = (await user.undo(`-n ${namespace}`)).deletions;
    expect(names(listed.map(({ root }) => root))).toEqual(["ConfigMap/old", `Namespace/${namespace}`]);
    expect(names(listed[0].took)).toEqual(
      expect.arrayContaining(["Secret/password", "Queue/orders", "Deployment/web"]),
    );

    const unasked = await user.run(`undo ns/${namespace}`);
    expect(unasked).toMatchObject({ code: 1, stderr: expect.stringContaining("pass --yes") });
    expect(await cluster.get({ ...NAMESPACE, name: namespace })).toBeUndefined();
    expect((await now(volume)).spec.persistentVolumeReclaimPolicy).toBe("Delete");
    const path = /Saved \d+ objects to (\S+)/.exec(unasked.stdout)![1]!;
    expect([(await stat(path)).mode & 0o777, (await stat(user.archives)).mode & 0o777]).toEqual([0o600, 0o700]);
    expect(await readFile(path, "utf8")).toContain(PASSWORD);

    const result = await user.undo(`--from ${path} --yes`);
    expect(result).toMatchObject({ code: 0, outcome: "restored", lost: [], failed: [], unread: [] });
    expect(unasked.stdout + result.stdout + result.stderr).not.toContain(PASSWORD);
    expect(comparable(await Promise.all(same.map(now)))).toEqual(before);
    expect(await now(old)).toBeUndefined();
    expect(names(result.restored).filter((name) => /^(Pod|ReplicaSet|Endpoint)/.test(name))).toEqual([]);
    await expect
      .poll(async () => (await cluster.client.list(POD, { namespace })).map((pod) => pod.metadata.labels!.app))
      .toEqual(["web"]);
    expect((await now(web)).spec).toEqual(web.spec);
    expect(await user.undo(`ns/${namespace} --yes`)).toMatchObject({ code: 0, restored: [] });
    expect(await readdir(user.archives)).toHaveLength(1);
  });

  test("a Deployment gets its rollout history back, and its orphans", async ({ expect }) => {
    const namespace = await cluster.namespace();
    const user = userOf(cluster);
    const sets = async () =>
      (await cluster.client.list<any>(REPLICA_SET, { namespace })).map(
        ({ metadata }) =>
          `${metadata.name} ${metadata.annotations["deployment.kubernetes.io/revision"]} ${metadata.ownerReferences?.[0].name}`,
      );
    const recreating = (pod) => ({
      ...deployment("web"),
      spec: { ...deployment("web", pod).spec, strategy: { type: "Recreate" } },
    });
    await cluster.apply(recreating({}), namespace);
    await expect.poll(sets).toHaveLength(1);
    await cluster.apply(recreating({ hostname: "second" }), namespace);
    await expect.poll(sets).toHaveLength(2);
    const before = await sets();
    for (const cascade of ["background", "orphan"]) {
      await kubectl(`delete deploy/web -n ${namespace} --cascade=${cascade}`);
      if (cascade === "background") await expect.poll(sets).toEqual([]);
      expect(await user.undo(`deploy/web -n ${namespace} --yes`)).toMatchObject({ code: 0 });
      await expect.poll(sets).toEqual(before);
    }
  });

  test("what someone else deleted while the root was held stays deleted", async ({ expect }) => {
    const namespace = await cluster.namespace();
    const root = await cluster.apply(core("ConfigMap", "root", {}, { finalizers: [HOLD] }), namespace);
    const [taken, other] = await cluster.apply(
      ["taken", "other"].map((name) => core("ConfigMap", name, {}, ownedBy(root))),
      namespace,
    );
    await cluster.remove(root);
    await removeAndWait(other);
    await cluster.client.patch(root, { merge: { metadata: { finalizers: null } } });
    await cluster.gone(taken);
    const result = await userOf(cluster).undo(`cm/root -n ${namespace} --yes`);
    expect(names(result.restored)).toEqual(["ConfigMap/root", "ConfigMap/taken"]);
    expect((await now(root)).metadata.finalizers).toEqual([HOLD]);
    expect(result.notes.join()).toContain("A cleanup may have run");
  });

  test("a reclaimed volume is lost, and its workload starts only with --force", async ({ expect }) => {
    const namespace = await cluster.namespace();
    const user = userOf(cluster);
    const root = await cluster.apply(core("ConfigMap", "root"), namespace);
    const { claim, volume } = await boundClaim(cluster, namespace, "data", ownedBy(root));
    const web = await cluster.apply(
      { ...deployment("web", mounting("data")), metadata: { name: "web", ...ownedBy(root) } },
      namespace,
    );
    await removeAndWait(root, claim, web);
    await removeAndWait(volume);

    const first = await user.undo(`cm/root -n ${namespace} --yes`);
    expect(first).toMatchObject({ code: 2, outcome: "incomplete" });
    expect([names(first.restored), names(first.lost)]).toEqual([
      ["ConfigMap/root"],
      [`PersistentVolume/${volume.metadata.name}`],
    ]);
    expect([await now(web), await now(claim)]).toEqual([undefined, undefined]);
    const second = await user.undo(`cm/root -n ${namespace} --yes --force`);
    expect(second).toMatchObject({ code: 2, outcome: "restored" });
    expect(names(second.restored)).toEqual(["Deployment/web", "PersistentVolumeClaim/data"]);
    expect((await now(claim)).spec.volumeName).toBeUndefined();
    expect(await ownerUids(web)).toEqual([(await now(root)).metadata.uid]);
  });

  test("nothing is overwritten, and another namespace or cluster needs --force", async ({ expect }) => {
    const namespace = await cluster.namespace();
    const user = userOf(cluster);
    const service = core("Service", "web", { spec: { ports: [{ port: 80 }] } });
    const [kept, remade, web] = await cluster.apply(
      [core("ConfigMap", "kept"), core("ConfigMap", "remade", { data: { a: "old" } }), service],
      namespace,
    );
    await kubectl(`delete ns ${namespace}`);
    await kubectl(`create ns ${namespace}`);
    await cluster.apply(core("ConfigMap", "remade", { data: { a: "new" } }), namespace);
    await cluster.apply(
      core("Service", "squatter", { spec: { ports: [{ port: 80 }], clusterIP: web.spec.clusterIP } }),
      namespace,
    );

    const blocked = await user.undo(`ns/${namespace} --yes`);
    expect(blocked).toMatchObject({ code: 2, outcome: "blocked", needsForce: [{ object: { name: namespace } }] });
    const foreign = join(user.archives, "..", "foreign.jsonl");
    const system = await cluster.get({ ...NAMESPACE, name: "kube-system" });
    await writeFile(foreign, (await readFile(blocked.archive, "utf8")).replace(system.metadata.uid, "another"));
    expect((await user.undo(`--from ${foreign} --yes`)).needsForce[0].reason).toContain("another cluster");
    expect(await now(kept)).toBeUndefined();

    const forced = await user.undo(`ns/${namespace} --yes --force`);
    expect([forced.code, names(forced.restored), names(forced.lost)]).toEqual([
      2,
      ["ConfigMap/kept", "Service/web"],
      ["Service/web"],
    ]);
    expect((await now(remade)).data).toEqual({ a: "new" });
  });

  test("a volume is not bound to a claim that someone else has made, without --force", async ({ expect }) => {
    const namespace = await cluster.namespace();
    const user = userOf(cluster);
    const { claim, volume } = await boundClaim(cluster, namespace);
    await removeAndWait(claim);
    await cluster.apply(
      core("PersistentVolumeClaim", "data", { spec: { ...claim.spec, volumeName: undefined } }),
      namespace,
    );
    expect(await user.undo(`pvc/data -n ${namespace} --yes`)).toMatchObject({ code: 2, outcome: "incomplete" });
    expect((await now(volume)).spec).toMatchObject({
      persistentVolumeReclaimPolicy: "Retain",
      claimRef: { uid: claim.metadata.uid },
    });
    expect(await user.undo(`pvc/data -n ${namespace} --yes --force`)).toMatchObject({ code: 0 });
    expect((await now(claim)).status.phase).toBe("Bound");
  });

  test("what a rule cascaded to comes back, and every mark of the old uid names the new one", async ({ expect }) => {
    const [home, far] = [await cluster.namespace(), await cluster.namespace()];
    const labels = { "example.com/tenant": "$(uid)" };
    const spec = {
      target: { ...Tenant },
      dependents: [{ ...Queue, match: { namespace: "*", labels }, onDelete: "Cascade" }],
    };
    await cluster.spawnCli(["operator", "--no-leader-election"]);
    await cluster.apply({ ...DELETION_RULE, metadata: { name: "tenants" }, spec });
    await kubectl("wait --for=condition=Ready deletionrule/tenants --timeout=120s");
    const tenant = await cluster.apply({ ...Tenant, metadata: { name: "blue" } }, home);
    const { uid } = tenant.metadata;
    const queue = await cluster.apply(
      {
        ...Queue,
        metadata: { name: "far", labels: { "example.com/tenant": uid } },
        spec: { tenant: uid, disk: `disk-${uid}` },
      },
      far,
    );
    const child = await cluster.apply(
      core("ConfigMap", "child", { data: { a: "1" } }, { labels: { [OWNER_UID]: uid, [CONTROLLER]: "tenants" } }),
      far,
    );
    await cluster.client.patch(child, {
      merge: { metadata: { annotations: { [APPLIED]: `${childIdentity("tenants", uid, child)}.a.b` } } },
    });
    await waitFor(async () => (await now(tenant)).metadata.finalizers);
    await removeAndWait(tenant, queue);

    const result = await userOf(cluster).undo(`tenant/blue -n ${home} --yes`);
    expect([result.code, names(result.restored), names(result.reattached)]).toEqual([
      0,
      ["Queue/far", "Tenant/blue"],
      ["ConfigMap/child"],
    ]);
    const restored = await now(tenant);
    const newUid = restored.metadata.uid;
    expect(await now(queue)).toMatchObject({
      metadata: { labels: { "example.com/tenant": newUid } },
      spec: { tenant: newUid, disk: `disk-${uid}` },
    });
    expect(isChild({ controller: "tenants", owner: restored }, await now(child))).toBe(true);
  });

  test("several deletions are undone together, or not at all if one is not on record", async ({ expect }) => {
    const [namespace, user] = [await cluster.namespace(), userOf(cluster)];
    const owners = await cluster.apply([core("ConfigMap", "a"), core("Secret", "b")], namespace);
    const ownerReferences = owners.flatMap((owner) => ownedBy(owner).ownerReferences);
    const child = await cluster.apply(core("ConfigMap", "child", {}, { ownerReferences }), namespace);
    for (const owner of owners) {
      await cluster.remove(owner, "Orphan");
      await cluster.gone(owner);
    }

    const mistyped = await user.undo(`cm/a secret/c -n ${namespace} --yes`);
    expect([mistyped.code, names(mistyped.lost), await now(owners[0])]).toEqual([2, ["Secret/c"], undefined]);
    const { archive } = await user.undo(`secret/b cm/a -n ${namespace} --dry-run`);
    const done = await user.undo(`secret/b cm/a -n ${namespace} --yes`);
    expect(done).toMatchObject({ code: 0, lost: [], archive });
    expect(names(done.restored)).toEqual(["ConfigMap/a", "Secret/b"]);
    const copies = await Promise.all(owners.map(now));
    expect(new Set(await ownerUids(child))).toEqual(new Set(copies.map(({ metadata }) => metadata.uid)));
  });

  test("a deletion that is not on record exits 2", async ({ expect }) => {
    const result = await userOf(cluster).undo("cm/never -n default --yes");
    expect(result).toMatchObject({ code: 2, outcome: "not-on-record", restored: [] });
  });

  test("a tenant undoes a deletion in their namespace, and is stopped before a write that they may not make", async ({
    expect,
  }) => {
    const namespace = await cluster.namespace();
    await kubectl(`create rolebinding tenant -n ${namespace} --clusterrole=edit --user=limited`);
    const tenant = userOf(cluster, { kubeconfig: cluster.kubeconfigFor({ token: cluster.tokens.limited }) });
    const root = await cluster.apply(core("ConfigMap", "root"), namespace);
    const secret = await cluster.apply(
      core("Secret", "child", { data: { password: PASSWORD } }, ownedBy(root)),
      namespace,
    );
    await removeAndWait(root, secret);
    const result = await tenant.undo(`cm/root -n ${namespace} --yes`);
    expect([result.code, names(result.restored)]).toEqual([3, ["ConfigMap/root", "Secret/child"]]);
    expect((await now(secret)).data).toEqual({ password: PASSWORD });

    const { claim } = await boundClaim(cluster, namespace, "data", { finalizers: ["example.com/in-use-protection"] });
    await cluster.remove(claim);
    const refused = await tenant.run(`undo pvc/data -n ${namespace} --yes --force`);
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("patch persistentvolumes") });
    expect((await now(claim)).metadata.uid).toBe(claim.metadata.uid);
  });
});

describe.concurrent("calling off", () => {
  test.for(["claim", "volume"])("a terminating %s is replaced under its running pod", async (which, { expect }) => {
    const namespace = await cluster.namespace();
    const bound = await boundClaim(cluster, namespace);
    const node = await cluster.apply(core("Node", `${namespace}-node`));
    const pod = await cluster.apply(
      core("Pod", "db", {
        spec: podSpec({ ...mounting("data"), nodeName: node.metadata.name, tolerations: [{ operator: "Exists" }] }),
      }),
      namespace,
    );
    const target = bound[which];
    await cluster.remove(target);
    const result = await userOf(cluster).undo(`${target.kind}/${target.metadata.name} -n ${namespace} --yes`);
    expect(result).toMatchObject({ code: 0, lost: [], restored: [{ object: { kind: target.kind }, from: "cluster" }] });
    expect(comparable([await now(bound.claim), await now(bound.volume)])).toEqual(
      comparable([bound.claim, bound.volume]),
    );
    expect((await cluster.get(pod)).metadata.deletionTimestamp).toBeUndefined();
  });

  test("a custom resource keeps its status, finalizers and dependents", async ({ expect }) => {
    const namespace = await cluster.namespace();
    const queue = await cluster.apply(
      { ...Queue, metadata: { name: "orders", finalizers: [HOLD] }, spec: { size: 1 } },
      namespace,
    );
    await cluster.client.patch(queue, { merge: { spec: { size: 2 } } });
    await setStatus(queue, { id: "q-17", observedGeneration: 2 });
    const child = await cluster.apply(
      core("ConfigMap", "child", { data: { a: "1" } }, ownedBy(queue, { controller: true })),
      namespace,
    );
    const before = comparable([await now(queue), child]);
    await cluster.remove(queue);
    const result = await userOf(cluster).undo(`queue/orders -n ${namespace} --yes`);
    expect([result.code, names(result.reattached)]).toEqual([0, ["ConfigMap/child"]]);
    expect(comparable([await now(queue), await cluster.get(child)])).toEqual(before);
    expect((await now(queue)).status.observedGeneration).toBe(1);
  });

  test("the original stays if the server would refuse its copy", async ({ expect }) => {
    const namespace = await cluster.namespace();
    const root = await cluster.apply(core("Secret", "root", {}, { finalizers: [HOLD] }), namespace);
    const child = await cluster.apply(core("ConfigMap", "child", {}, ownedBy(root)), namespace);
    const quota = await cluster.apply(core("ResourceQuota", "none", { spec: { hard: { secrets: "0" } } }), namespace);
    await waitFor(async () => (await now(quota)).status.used);
    await cluster.remove(root);
    expect(await userOf(cluster).undo(`secret/root -n ${namespace} --yes`)).toMatchObject({
      code: 1,
      failed: [{ object: { name: "root" } }],
    });
    expect(await cluster.get(root)).toBeDefined();
    expect(await ownerUids(child)).toEqual([root.metadata.uid]);
  });

  test("a running controller needs --force", async ({ expect }) => {
    const namespace = await cluster.namespace();
    const user = userOf(cluster);
    const spec = {
      holderIdentity: "drain-operator-1",
      leaseDurationSeconds: 600,
      renewTime: new Date().toISOString().replace("Z", "000Z"),
    };
    await cluster.client.create(
      { apiVersion: "coordination.k8s.io/v1", kind: "Lease", metadata: { namespace, name: "drain-operator" }, spec },
      { fieldManager: "drain-operator" },
    );
    const queue = await cluster.client.create(
      { ...Queue, metadata: { namespace, name: "orders", finalizers: ["example.com/drain"] } },
      { fieldManager: "drain-operator" },
    );
    await cluster.remove(queue);
    const blocked = await user.undo(`queue/orders -n ${namespace} --yes`);
    expect(blocked).toMatchObject({
      code: 2,
      outcome: "blocked",
      needsForce: [{ reason: expect.stringContaining("drain-operator") }],
    });
    expect(await cluster.get(queue)).toBeDefined();
    expect(await user.undo(`queue/orders -n ${namespace} --yes --force`)).toMatchObject({ code: 0 });
    expect((await now(queue)).metadata.deletionTimestamp).toBeUndefined();
  });

  test("a namespace that is half emptied keeps what is left, and gets the rest back", async ({ expect }) => {
    const namespace = await cluster.namespace();
    const objects = await cluster.apply(
      [core("ConfigMap", "swept", { data: { a: "1" } }), core("Secret", "held", {}, { finalizers: [HOLD] })],
      namespace,
    );
    const { claim, volume } = await boundClaim(cluster, namespace);
    const all = [await cluster.get({ ...NAMESPACE, name: namespace }), ...objects, claim, volume];
    await cluster.remove(all[0]);
    await cluster.gone(objects[0]);
    expect(await userOf(cluster).undo(`ns/${namespace} --yes`)).toMatchObject({ code: 0, lost: [] });
    expect(comparable(await Promise.all(all.map(now)))).toEqual(comparable(all));
  });
});

describe.concurrent("the other commands", () => {
  test("delete archives what it takes, with Secret values only if asked or at a terminal", async ({ expect }) => {
    const namespace = await cluster.namespace();
    const user = userOf(cluster);
    const archived = async (name: string, flags = "", by = user) => {
      const root = await cluster.apply(core("ConfigMap", name), namespace);
      const secret = await cluster.apply(
        core("Secret", name, { data: { password: PASSWORD } }, ownedBy(root)),
        namespace,
      );
      const result = await by.run(`delete cm/${name} -n ${namespace} --yes${flags}`);
      expect(result.code).toBe(0);
      const path = /Archived 2 objects.*: (\S+)/.exec(result.stderr)?.[1];
      return { ...result, path, text: path && (await readFile(path, "utf8")), objects: [root, secret] };
    };
    const unwritable = userOf(cluster, { env: { XDG_STATE_HOME: scratch().write(cluster.unique("file"), "") } });
    const [plain, asked, off, failed] = await Promise.all([
      archived("plain"),
      archived("asked", " --archive-secrets"),
      archived("off", " --no-archive"),
      archived("failed", "", unwritable),
    ]);
    expect(plain.text).not.toContain(PASSWORD);
    expect(asked.text).toContain(PASSWORD);
    expect([off.path, (await readdir(user.archives)).length]).toEqual([undefined, 2]);
    expect(failed.stderr).toContain("warning: going on without an archive");

    // History still has the values that the archive lacks.
    expect(await user.undo(`cm/plain -n ${namespace} --yes`)).toMatchObject({ code: 0, archive: plain.path, lost: [] });
    expect(comparable(await Promise.all(plain.objects.map(now)))).toEqual(comparable(plain.objects));

    const secret = await cluster.apply(core("Secret", "typed", { data: { password: PASSWORD } }), namespace);
    const { stderr } = await (
      await atTerminal(["delete", "secret/typed", "-n", namespace], cluster.kubeconfig)
    ).answer("y");
    expect(await readFile(/Archived.*: (\S+)/.exec(stderr)![1]!, "utf8")).toContain(secret.data.password);
  });

  test("what sync prunes and what fix lets go can be restored from their archives", async ({ expect }) => {
    const namespace = await cluster.namespace();
    const user = userOf(cluster);
    const sync = (...shipped: string[]) => {
      const input = shipped.map((name) => JSON.stringify(core("ConfigMap", name, { data: { name } }))).join("\n---\n");
      return cluster.runCli(`sync app -f - -n ${namespace} --yes`.split(" "), { ...user.cli, input });
    };
    await sync("kept", "dropped");
    const pruned = await sync("kept");
    const held = await cluster.apply(
      core("Secret", "held", { data: { password: PASSWORD } }, { finalizers: [HOLD] }),
      namespace,
    );
    await cluster.remove(held);
    const fix = () => user.run(`fix secret/held -n ${namespace} --apply --force --archive-secrets`);
    let fixed = await fix();
    while (await now(held)) fixed = await fix();
    for (const { stderr } of [pruned, fixed])
      await user.undo(`--from ${/Archived 1 object.*: (\S+)/.exec(stderr)![1]} --yes`);
    expect((await now(core("ConfigMap", "dropped", {}, { namespace }))).data).toEqual({ name: "dropped" });
    expect(comparable([await now(held)])).toEqual(comparable([held]));
  });

  test("why says what took a gone object, and offers undo before data is destroyed", async ({ expect }) => {
    const namespace = await cluster.namespace();
    const user = userOf(cluster);
    const root = await cluster.apply(core("ConfigMap", "root"), namespace);
    await removeAndWait(root, await cluster.apply(core("Secret", "child", {}, ownedBy(root)), namespace));
    const { stdout } = await user.run(`why secret/child -n ${namespace}`);
    expect(stdout).toMatch(
      new RegExp(`It went with ConfigMap ${namespace}/root, which was deleted at most \\d+[sm] ago`),
    );
    expect(stdout).toContain(`lastrites undo configmap/root -n ${namespace}`);

    await cluster.remove((await boundClaim(cluster, namespace, "data", { finalizers: [HOLD] })).claim);
    const [, first, second] = (await user.run(`why pvc/data -n ${namespace}`)).stdout.split("\n");
    expect(first).toContain(`destroys the data on PersistentVolume ${namespace}-data`);
    expect(second!.trim()).toBe(`lastrites undo persistentvolumeclaim/data -n ${namespace}`);
  });

  test("an archive of version 1 is restored", async ({ expect }) => {
    const result = await userOf(cluster).undo("--from src/change/archive/version-1.fixture --yes --force");
    expect([names(result.restored), names(result.lost)]).toEqual([
      ["ConfigMap/settings", "Namespace/archived", "Secret/database"],
      ["Secret/without-values"],
    ]);
    const [settings, secret] = await Promise.all(
      [
        core("ConfigMap", "settings", {}, { namespace: "archived" }),
        core("Secret", "database", {}, { namespace: "archived" }),
      ].map(now),
    );
    expect(secret).toMatchObject({
      data: { password: "ZXhhbXBsZQ==" },
      metadata: { ownerReferences: [{ uid: settings.metadata.uid }] },
    });
  });
});

// While a CRD is gone, every other undo reports that its instances cannot be read, so these tests run alone.
describe("CRDs", () => {
  test("a deleted CRD comes back first, and then its instances and their dependents", async ({ expect }) => {
    const namespace = await cluster.namespace();
    const user = userOf(cluster);
    const topic = await cluster.apply({ ...Doomed, metadata: { name: "news" }, spec: { partitions: 4 } }, namespace);
    await setStatus(topic, { ready: true });
    const child = await cluster.apply(core("ConfigMap", "child", {}, ownedBy(topic)), namespace);
    const before = comparable([await now(topic), child]);
    const name = `topics.${Doomed.apiVersion.split("/")[0]}`;
    await removeAndWait({ ...CRD, name });
    await cluster.remove(child);

    const planned = await user.undo(`crd/${name} --dry-run`);
    expect(names(planned.restored)).toEqual([`CustomResourceDefinition/${name}`]);
    expect(await readFile(planned.archive, "utf8")).toContain('"name":"child"');
    expect(await user.undo(`crd/${name} --yes`)).toMatchObject({ code: 0, lost: [], archive: planned.archive });
    expect(comparable([await now(topic), await now(child)])).toEqual(before);
  });

  test("a CRD that waits for an instance is replaced with that instance", async ({ expect }) => {
    const namespace = await cluster.namespace();
    const Bucket = await cluster.defineCrd({ kind: "Bucket" });
    const buckets = await cluster.apply(
      [
        { ...Bucket, metadata: { name: "held", finalizers: [HOLD] } },
        { ...Bucket, metadata: { name: "free" } },
      ],
      namespace,
    );
    const name = `buckets.${Bucket.apiVersion.split("/")[0]}`;
    await cluster.remove({ ...CRD, name });
    await cluster.gone(buckets[1]);
    expect(await userOf(cluster).undo(`crd/${name} --yes`)).toMatchObject({ code: 0, lost: [] });
    expect(comparable(await Promise.all(buckets.map(now)))).toEqual(comparable(buckets));
  });
});

describe("when history is short", () => {
  test("etcd serves what a restart took from the watch cache, and the cache what compaction took from etcd", async ({
    expect,
  }) => {
    const namespace = await cluster.namespace();
    const trees = {};
    for (const name of ["listed", "replayed", "forgotten"]) {
      const root = await cluster.apply(core("ConfigMap", name), namespace);
      trees[name] = [
        root,
        await cluster.apply(core("Secret", name, { data: { password: PASSWORD } }, ownedBy(root)), namespace),
      ];
    }
    const labels = { [OWNER_UID]: trees.listed[0].metadata.uid };
    const far = await cluster.apply(core("ConfigMap", "far", {}, { labels }), await cluster.namespace());
    const user = userOf(cluster);
    await cluster.compact();
    await removeAndWait(trees.forgotten[0], trees.forgotten[1]);
    await removeAndWait(trees.listed[0], trees.listed[1]);
    await cluster.restartApiServer();
    await cluster.restartControllerManager();
    const { deletions } = await user.undo(`-n ${namespace}`);
    expect(deletions.map(({ root, took }) => [root.name, names(took)]).toSorted()).toEqual([
      ["forgotten", ["Secret/forgotten"]],
      ["listed", ["Secret/listed"]],
    ]);
    expect(await user.undo(`cm/listed -n ${namespace} --yes`)).toMatchObject({ code: 0, unread: [] });
    expect(comparable(await Promise.all(trees.listed.map(now)))).toEqual(comparable(trees.listed));
    expect((await now(far)).metadata.labels).toEqual({ [OWNER_UID]: (await now(trees.listed[0])).metadata.uid });

    await removeAndWait(trees.replayed[0], trees.replayed[1]);
    await cluster.compact();
    expect(await user.undo(`cm/replayed -n ${namespace} --yes`)).toMatchObject({ code: 0, unread: [] });
    expect(comparable(await Promise.all(trees.replayed.map(now)))).toEqual(comparable(trees.replayed));
    await expect
      .poll(async () => (await userOf(cluster).undo(`cm/forgotten -n ${namespace} --dry-run`)).outcome)
      .toBe("not-on-record");
  });

  test("a compaction while undo reads a kind leaves that kind to the watch cache", async ({ expect }) => {
    const namespace = await cluster.namespace();
    const root = await cluster.apply(core("ConfigMap", "root"), namespace);
    const [child, unrelated] = await cluster.apply(
      [core("Secret", "child", {}, ownedBy(root)), core("Secret", "unrelated")],
      namespace,
    );
    await removeAndWait(root, child);
    const proxy = await cluster.proxy();
    const pastSecrets = ({ resource, query }) =>
      resource === "secrets" && query.get("resourceVersionMatch") === "Exact";
    // A Secret that goes after the replay makes undo read that Secret at the past revision.
    proxy.before(pastSecrets, () => removeAndWait(unrelated), { times: 1 });
    const readsUnrelated = (request) =>
      pastSecrets(request) && request.query.get("fieldSelector")?.endsWith("=unrelated");
    proxy.before(readsUnrelated, async ({ path, query }) => {
      await cluster.compact();
      await expect
        .poll(() =>
          cluster.client
            .request("GET", path, { query: Object.fromEntries(query) })
            .catch((error) => hasStatus(error, 410)),
        )
        .toBe(true);
    });
    const result = await userOf(cluster, { kubeconfig: proxy.kubeconfig }).undo(`cm/root -n ${namespace} --yes`);
    expect(proxy.requests(readsUnrelated).map(({ status }) => status)).toEqual([410]);
    expect([result.code, result.unread, names(result.restored)]).toEqual([0, [], ["ConfigMap/root", "Secret/child"]]);
  });

  test("a deletion that began before both records is called off, and the gap is reported", async ({ expect }) => {
    const namespace = await cluster.namespace();
    const root = await cluster.apply(core("ConfigMap", "root", {}, { finalizers: [HOLD] }), namespace);
    const child = (name: string, metadata = {}) =>
      core("Secret", name, {}, { ...ownedBy(root, { blockOwnerDeletion: true }), ...metadata });
    const [gone, held] = await cluster.apply([child("gone"), child("held", { finalizers: [HOLD] })], namespace);
    await cluster.remove(root, "Foreground");
    await cluster.gone(gone);
    await waitFor(async () => (await now(held)).metadata.deletionTimestamp);
    await cluster.compact();
    await cluster.restartApiServer();
    const result = await userOf(cluster).undo(`cm/root -n ${namespace} --yes`);
    expect([result.code, names(result.restored)]).toEqual([3, ["ConfigMap/root", "Secret/held"]]);
    expect(result.unread.map(({ resource }) => resource)).toContain(
      `the start of the deletion of ConfigMap ${namespace}/root`,
    );
    expect(comparable([await now(root), await now(held)])).toEqual(comparable([root, held]));
  });
});
