// Taking over from an older agent: its finalizers, its copies and companions, and the status that it wrote.
import { readFileSync } from "node:fs";
import { describe, test } from "vitest";
import { refOf } from "../../src/model/object.ts";
import { editVersion, waitFor } from "../support/index.ts";
import { base64, corner, hub, LOCAL, member, mirrored, patch, SECRET, SERVICE, WRITES } from "./pair.ts";

const CONFIG_MAP = { apiVersion: "v1", kind: "ConfigMap" };
const CLAIM = { apiVersion: "v1", kind: "PersistentVolumeClaim" };
const OLD = "example.com/old-agent";
const AGENT = { fieldManager: "old-agent" };
const TAKEOVER = { retiredFinalizers: [OLD], adopt: { matchLabels: { by: "agent" } } };

const setStatus = (cluster, object, status, fieldManager) =>
  cluster.client.patch(refOf(object), { merge: { status } }, { subresource: "status", fieldManager });
const annotate = (object, annotations) => patch(member, object, { metadata: { annotations } });
const leftBy = (c, kind, name, metadata = {}, body = {}) =>
  member.client.create(
    { ...kind, metadata: { namespace: c.name, name, labels: { by: "agent" }, ...metadata }, ...body },
    AGENT,
  );
const held = async (c, name) => (await c.status())?.held?.find(({ object }) => object.name === name)?.message;

describe("moving over", () => {
  test.concurrent("YDB's remote node sets move over with YAML alone", async ({ expect }) => {
    const c = await corner("ydb");
    const namespace = c.name;
    const define = (cluster, kind) => cluster.defineCrd({ kind, group: "ydb.tech", version: "v1alpha1" });
    const [RemoteDatabase, RemoteStorage, Database, Storage] = await Promise.all([
      define(hub, "RemoteDatabaseNodeSet"),
      define(hub, "RemoteStorageNodeSet"),
      define(member, "DatabaseNodeSet"),
      define(member, "StorageNodeSet"),
    ]);

    // The old agent marks what it makes with annotations alone, and gives every Service an address.
    const finalizers = ["ydb.tech/remote-finalizer"];
    const mark = (role, name) => ({ [`ydb.tech/primary-resource-${role}`]: name });
    const companion = async (kind, name, annotations, body, inMember = body) => {
      await hub.apply({ ...kind, metadata: { name }, ...body }, namespace);
      return member.client.create({ ...kind, metadata: { namespace, name, annotations }, ...inMember }, AGENT);
    };
    const services = (name, annotations) => {
      const spec = { ports: [{ port: 2135 }] };
      return [
        companion(SERVICE, `${name}-grpc`, annotations, { spec }),
        companion(SERVICE, `${name}-status`, annotations, { spec }),
        companion(SERVICE, `${name}-interconnect`, annotations, { spec: { ...spec, clusterIP: "None" } }, { spec }),
      ];
    };
    const remoteResources = [{ group: "", version: "v1", kind: "Secret", name: "login", state: "Synced" }];
    const nodeSet = async (from, to, name, annotations, spec) => {
      const metadata = { namespace, name, labels: { "ydb.tech/remote-cluster": "east" } };
      const source = await hub.client.create({ ...from, metadata: { ...metadata, finalizers }, spec });
      const copy = await member.client.create({ ...to, metadata: { ...metadata, annotations }, spec }, AGENT);
      await setStatus(member, copy, { state: "Ready" }, "ydb-operator");
      await setStatus(hub, source, { state: "Ready", remoteResources }, AGENT.fieldManager);
      return { source, copy };
    };
    const [ofDisks, ofShop, ofTrial] = [mark("storage", "disks"), mark("database", "shop"), mark("database", "trial")];
    const shared = { secrets: [{ name: "login" }], storageClusterRef: { name: "disks" }, nodes: 3 };
    const [storage, shop, trial] = await Promise.all([
      nodeSet(RemoteStorage, Storage, "disks-east", ofDisks, { storageRef: { name: "disks" } }),
      nodeSet(RemoteDatabase, Database, "shop-east", ofShop, {
        ...shared,
        databaseRef: { name: "shop" },
        configuration: "x",
      }),
      nodeSet(RemoteDatabase, Database, "trial-east", ofTrial, { ...shared, databaseRef: { name: "trial" } }),
    ]);
    const lasting = await Promise.all([
      companion(SECRET, "login", ofShop, { data: { key: base64("one"), revoked: base64("old") } }),
      companion(CONFIG_MAP, "disks", { ...ofDisks, ...ofTrial }, { data: { config: "storage" } }),
      companion(CONFIG_MAP, "shop", ofShop, { data: { config: "database" } }),
      ...services("disks", ofDisks),
      ...services("shop", ofShop),
    ]);
    const trialServices = await Promise.all(services("trial", ofTrial));
    const labels = { "ydb.tech/remote-cluster": "west" };
    const west = await hub.client.create({
      ...RemoteDatabase,
      metadata: { namespace, name: "west", labels, finalizers },
    });

    // After the old agent has stopped, the hub deletes a database with its Services, and changes the other database.
    for (const object of [trial.source, west, ...trialServices.map(({ metadata }) => c.at(SERVICE, metadata.name))]) {
      await hub.remove(object);
    }
    await patch(hub, c.at(SECRET, "login"), { data: { revoked: null } });
    await patch(hub, shop.source, { spec: { nodes: null } });

    await member.apply([
      { apiVersion: "v1", kind: "Namespace", metadata: { name: "lastrites-system" } },
      {
        ...SECRET,
        metadata: { namespace: "lastrites-system", name: "ydb-hub" },
        stringData: { kubeconfig: readFileSync(hub.kubeconfig, "utf8") },
      },
    ]);
    await c.start();
    const mirrors = await member.apply(
      readFileSync(new URL("../../examples/move-over/ydb.yaml", import.meta.url), "utf8"),
    );
    for (const mirror of mirrors) {
      await patch(member, mirror, { metadata: { labels: { shard: c.name } } });
      await c.reason("Mirrored", mirror.metadata.name);
    }

    await hub.gone(trial.source);
    for (const object of [trial.copy, ...trialServices]) expect(await member.get(object)).toBeUndefined();
    for (const object of [storage.copy, shop.copy, ...lasting]) {
      const { metadata, spec } = await member.get(object);
      expect([metadata.uid, spec?.clusterIP]).toEqual([object.metadata.uid, object.spec?.clusterIP]);
    }
    expect((await member.get(lasting[0])).data).toEqual({ key: base64("one") });
    expect((await member.get(shop.copy)).spec).not.toHaveProperty("nodes");
    await setStatus(member, shop.copy, { state: "Provisioning" }, "ydb-operator");
    await expect
      .poll(async () => (await hub.get(shop.source)).status)
      .toEqual({ state: "Provisioning", remoteResources });

    const states = async () =>
      (await c.status("ydb-databases")).companionStates.map(
        ({ object, reason }) => `${object.kind}/${object.name} ${reason}`,
      );
    await patch(hub, shop.source, { spec: { datastreams: { enabled: true } } });
    await expect
      .poll(states)
      .toEqual([
        "Service/shop-datastreams CompanionMissing",
        ...[
          "ConfigMap/shop",
          "Secret/login",
          "Service/shop-grpc",
          "Service/shop-interconnect",
          "Service/shop-status",
        ].map((name) => `${name} Mirrored`),
      ]);
    expect((await c.status("ydb-databases")).warnings).toBeUndefined();

    for (const { source } of [shop, storage]) await hub.remove(source).then(() => hub.gone(source));
    for (const object of [storage.copy, shop.copy, ...lasting]) expect(await member.get(object)).toBeUndefined();
    for (const mirror of mirrors) await member.remove(mirror).then(() => member.gone(mirror));
    expect((await hub.get(west)).metadata.finalizers).toEqual(finalizers);
  });

  test.concurrent("adopt takes only what a source names, and nothing that has a controller or holds data", async ({
    expect,
  }) => {
    const c = await corner("adopt");
    const owner = await leftBy(c, CONFIG_MAP, "owner");
    const ownerReferences = [{ ...CONFIG_MAP, name: "owner", uid: owner.metadata.uid, controller: true }];
    const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
    const untouched = await Promise.all([
      leftBy(c, LOCAL, "sourceless"),
      leftBy(c, SECRET, "unnamed"),
      leftBy(c, SECRET, "controlled", { ownerReferences }),
      leftBy(c, SECRET, "unmarked", { labels: {} }),
    ]);
    const [claim, copy] = await Promise.all([leftBy(c, CLAIM, "a", {}, { spec }), leftBy(c, LOCAL, "a")]);
    await Promise.all([
      c.secret("controlled"),
      c.secret("unmarked"),
      hub.apply({ ...CLAIM, metadata: { name: "a" }, spec }, c.name),
    ]);
    const source = await c.source("a", { secrets: ["controlled", "unmarked"] }, { finalizers: [OLD] });
    const companions = [
      { ...SECRET, name: "$(.spec.secrets[*])" },
      { ...CLAIM, name: "$(name)" },
    ];
    await Promise.all([c.mirror({ ...TAKEOVER, companions }), c.start()]);
    await c.reason("Conflict");
    expect((await c.status()).companionStates.map(({ message }) => message)).toEqual([
      expect.stringContaining("would destroy its volume"),
      expect.stringContaining("ConfigMap owner controls it"),
      expect.stringContaining("adopt does not match it"),
    ]);

    await hub.remove(source);
    await expect.poll(() => held(c, "a")).toContain("would destroy its volume");
    expect([await member.get(copy), await member.get(claim)]).toEqual([undefined, claim]);
    await annotate(claim, { "lastrites.dev/keep": "true" });
    await hub.gone(source);
    expect((await member.get(claim)).metadata.deletionTimestamp).toBeUndefined();
    expect(await Promise.all(untouched.map((object) => member.get(object)))).toEqual(untouched);
  });

  test.concurrent("a retired finalizer stays until the old copy has gone, and so do its companions", async ({
    expect,
  }) => {
    const c = await corner("retiring");
    const [shared, stranger, slow] = await Promise.all([
      leftBy(c, SECRET, "s"),
      leftBy(c, LOCAL, "unmarked", { labels: {} }),
      leftBy(c, LOCAL, "slow", { finalizers: ["example.com/slow"] }),
    ]);
    const sources = await Promise.all(
      ["gone", "unmarked", "slow"].map((name) => c.source(name, { secrets: ["s"] }, { finalizers: [OLD] })),
    );
    for (const source of sources) await hub.remove(source);
    await Promise.all([c.mirror(TAKEOVER), c.start()]);
    await hub.gone(sources[0]);
    await expect.poll(() => held(c, "unmarked")).toContain("adopt does not match it");
    await expect.poll(() => held(c, "slow")).toContain("example.com/slow");
    await patch(member, slow, { metadata: { finalizers: null } });
    await hub.gone(sources[2]);
    expect([await member.get(stranger), await member.get(shared)]).toMatchObject([stranger, { kind: "Secret" }]);

    await annotate(stranger, { "mirror.lastrites.dev/adopt": c.name });
    await hub.gone(sources[1]);
    expect([await member.get(stranger), await member.get(shared)]).toEqual([undefined, undefined]);
  });

  test.concurrent("a retired finalizer is not removed for a copy kind that was never served", async ({ expect }) => {
    const c = await corner("never-served");
    const source = await c.source("a", {}, { finalizers: [OLD] });
    await hub.remove(source);
    await Promise.all([c.mirror({ ...TAKEOVER, copy: { kind: "Locla" } }), c.start()]);
    await expect.poll(() => held(c, "a")).toContain("serves no kind Locla");
    await member.remove(c.ref).then(() => member.gone(c.ref));
    expect((await hub.get(source)).metadata.finalizers).toEqual([OLD]);
  });

  test.concurrent("a retired finalizer is not removed while the source's version is retired", async ({ expect }) => {
    const c = await corner("old-version");
    const kind = await hub.defineCrd({ kind: "Moved" });
    const metadata = { name: "a", labels: { to: c.name }, finalizers: [OLD] };
    const source = await hub.apply({ ...kind, metadata, spec: { logins: ["s"] } }, c.name);
    const [companion] = await Promise.all([leftBy(c, SECRET, "s"), hub.remove(source)]);
    await editVersion(hub, kind, { name: "v2" });
    await Promise.all([c.mirror({ ...TAKEOVER, source: kind }), c.start()]);
    await expect.poll(() => held(c, "a")).toContain("set source.apiVersion");
    const v2 = { ...kind, apiVersion: kind.apiVersion.replace("v1", "v2") };
    await c.mirror({ ...TAKEOVER, source: v2, companions: [{ ...SECRET, name: "$(.spec.logins[*])" }] });
    await hub.gone({ ...source, ...v2 });
    expect(await member.get(companion)).toBeUndefined();
  });

  test.concurrent("a Mirror that orphans its copies takes retired finalizers off with its own", async ({ expect }) => {
    const c = await mirrored("withdrawn", TAKEOVER);
    const { finalizer } = await c.status();
    await patch(hub, c.a, { metadata: { finalizers: [OLD, "example.com/other", finalizer] } });
    for (const name of ["foregroundDeletion", finalizer]) {
      await expect(c.mirror({ retiredFinalizers: [name] })).rejects.toThrow("cannot be taken over");
    }
    await member.remove(c.ref).then(() => member.gone(c.ref));
    expect((await hub.get(c.a)).metadata.finalizers).toEqual(["example.com/other"]);
  });

  test.concurrent("only copied status fields are ours, also where an earlier release wrote them", async ({
    expect,
  }) => {
    const c = await mirrored("owned");
    const { finalizer } = await c.status();
    await setStatus(member, c.copy, { state: "Up", detail: { ours: 1 }, dropped: 1 });
    await waitFor(async () => (await hub.get(c.a)).status);
    await c.kill();

    // An earlier release wrote the finalizer, and the whole status, as the field manager "lastrites".
    const earlier = await c.source("earlier");
    const write = (path, value, subresource?) =>
      hub.client.patch(
        refOf(earlier),
        { json: [{ op: "add", path, value }] },
        { subresource, fieldManager: "lastrites" },
      );
    await write("/metadata/finalizers", [finalizer]);
    await write("/status", { state: "Up", detail: { ours: 1 }, dropped: 1 }, "status");
    const theirs = { remoteResources: [{ name: "s" }], detail: { theirs: 1 } };
    await setStatus(hub, earlier, theirs, "hub-operator");
    // Another program that is built on the library has that field manager too.
    await setStatus(hub, c.a, theirs, "lastrites");
    await setStatus(member, c.copy, { state: "Down", detail: null, dropped: null });
    await c.start();
    await setStatus(member, await c.local(LOCAL, "earlier"), { state: "Down" });
    for (const source of [c.a, earlier]) {
      await expect.poll(async () => (await hub.get(source)).status).toEqual({ state: "Down", ...theirs });
    }
    const step = async (source, number) => {
      await patch(hub, source, { spec: { step: number } });
      await c.local(LOCAL, source.metadata.name, ({ spec }) => spec.step === number);
    };
    // Until its watch has caught up, the operator may repeat a write, which the hub then rejects as out of date.
    await Promise.all([c.a, earlier].map((source) => step(source, 1)));
    const writes = c.link.requests({ ...WRITES, resource: "remotes" }).length;
    await setStatus(hub, c.a, { more: true }, "hub-operator");
    await step(c.a, 2);
    expect(c.link.requests({ ...WRITES, resource: "remotes" })).toHaveLength(writes);
  });

  test.concurrent("other writers' conditions stay where the schema keys them by type", async ({ expect }) => {
    const c = await corner("keyed");
    const kind = await hub.defineCrd({ kind: "Keyed" });
    const text = { type: "string" };
    const items = { type: "object", required: ["type"], properties: { type: text, status: text } };
    const conditions = {
      type: "array",
      items,
      "x-kubernetes-list-type": "map",
      "x-kubernetes-list-map-keys": ["type"],
    };
    const openAPIV3Schema = { type: "object", properties: { status: { type: "object", properties: { conditions } } } };
    await editVersion(hub, kind, { name: "v2", schema: { openAPIV3Schema } });
    const keyed = { ...kind, apiVersion: kind.apiVersion.replace("v1", "v2") };
    const source = await hub.apply({ ...keyed, metadata: { name: "a", labels: { to: c.name } } }, c.name);
    await setStatus(hub, source, { conditions: [{ type: "Billed", status: "True" }] }, "hub-operator");
    await Promise.all([c.mirror({ source: keyed }), c.start()]);
    const copy = await c.local(LOCAL, "a");
    for (const type of ["Starting", "Ready"]) {
      await setStatus(member, copy, { conditions: [{ type, status: "True" }], notInSchema: type });
      await expect
        .poll(async () => (await hub.get(source)).status.conditions.map((one) => one.type))
        .toEqual([type, "Billed"]);
    }
  });

  test.concurrent("a Mirror that cannot mean what it seems to says how to write it", async ({ expect }) => {
    const c = await corner("warned");
    const [stranger] = await Promise.all([leftBy(c, LOCAL, "a"), c.source("a")]);
    await Promise.all([c.mirror({ adopt: {} }), c.start()]);
    await c.reason("Conflict");
    expect((await c.status()).warnings).toEqual([expect.stringContaining("adopts nothing")]);
    expect(await member.get(stranger)).toEqual(stranger);
    await member.remove(stranger);
    expect(await c.reason("Mirrored")).toContain("Warning: adopt");
    await c.mirror({ companions: [{ ...SECRET, name: "s", if: { fields: { ".spec.for": "$(name)" } } }] });
    expect(await c.reason("InvalidMirror")).toContain("companions[0].if");
    expect((await c.status()).warnings).toBeUndefined();
  });
});
