import { deleteFarChildren, removeFinalizer, syncChildren } from "lastrites";
import { beforeAll, describe, test } from "vitest";
import { useCluster, waitFor } from "../support/index.ts";
import { gate, patch, useManagers, WRITES } from "./support.ts";

const cluster = useCluster();
const managed = useManagers(cluster);
const finalizer = "example.com/app";
const OTHER = "example.com/other";
let App, Fleet, Part;

beforeAll(async () => {
  [App, Fleet, Part] = await Promise.all([
    cluster.defineCrd({ kind: "App" }),
    cluster.defineCrd({ kind: "Fleet", scope: "Cluster" }),
    cluster.defineCrd({ kind: "Part" }),
  ]);
  await cluster.restartControllerManager();
});

const map = (name, metadata = {}, data = { a: "1" }) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, ...metadata },
  data,
});
const role = (metadata = {}) => ({
  apiVersion: "rbac.authorization.k8s.io/v1",
  kind: "ClusterRole",
  metadata: { name: cluster.unique("role"), ...metadata },
  rules: [{ apiGroups: [""], resources: ["pods"], verbs: ["get"] }],
});
const secret = (name) => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { name },
  stringData: { password: "hunter2" },
});
const deployment = (name) => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name },
  spec: {
    replicas: 0,
    selector: { matchLabels: { app: name } },
    template: {
      metadata: { labels: { app: name } },
      spec: {
        containers: [
          { name: "main", image: "agent:1", ports: [{ containerPort: 80 }], resources: { limits: { cpu: "0.5" } } },
        ],
      },
    },
  },
});
const referenceTo = ({ apiVersion, kind, metadata: { name, uid } }, more = {}) => ({
  apiVersion,
  kind,
  name,
  uid,
  controller: true,
  ...more,
});

/** A controller whose objects list their children in `spec.children`. It starts when `start` is called. */
async function setup({
  name = cluster.unique("operator"),
  namespace,
  kind = App,
  adopt,
  live,
  before,
  ...options
}: any = {}) {
  namespace ??= await cluster.namespace();
  const run = await managed({ name });
  const synced = [];
  const controller = run.manager.control(kind, {
    finalizer,
    namespace: kind === Fleet ? undefined : namespace,
    ...options,
    async apply(owner: any, { children }) {
      await before?.(owner);
      synced.push(await children.sync(owner.spec.children, { adopt, live }));
    },
  });
  const refTo = ({ apiVersion, kind, metadata }) => ({
    apiVersion,
    kind,
    namespace: metadata.namespace ?? namespace,
    name: metadata.name,
  });
  const read = (manifest) => cluster.get(refTo(manifest));
  const make = (children, metadata = {}) =>
    cluster.client.create({
      ...kind,
      metadata: { name: "app", namespace, ...metadata },
      spec: { children },
    }) as Promise<any>;
  /** Waits until a whole sync has come after this call and had nothing to do. */
  const rest = async (owner) => {
    const from = synced.length + 1;
    await waitFor(() => {
      controller.enqueue(owner.metadata);
      const last = synced.at(-1);
      return synced.length > from && last.applied.length + last.deleted.length === 0;
    });
  };
  return {
    ...run,
    namespace,
    synced,
    controller,
    read,
    make,
    rest,
    /** Starts with one owner, and waits for its children. */
    async begin(children, metadata?) {
      const owner = await make(children, metadata);
      run.start();
      await rest(owner);
      return owner;
    },
    async want(owner, children) {
      const { metadata } = await patch(cluster, owner, { spec: { children } });
      await waitFor(() => controller.get(metadata).metadata.generation === metadata.generation);
      await rest(owner);
    },
    again: (more?) => setup({ name, namespace, kind, adopt, ...options, ...more }),
    deletes: () => run.proxy.requests({ verb: "delete" }),
  };
}

describe.concurrent("near children", () => {
  test("law 5: get an ownerReference, and neither they nor the owner a finalizer or a DELETE", async ({ expect }) => {
    const s = await setup();
    const owner = await s.begin([map("a"), false, { ...Part, metadata: { name: "p" }, spec: { size: 1 } }]);
    const child = await s.read(map("a"));
    expect(child.metadata.ownerReferences).toEqual([referenceTo(owner, { blockOwnerDeletion: true })]);
    expect([child.metadata.finalizers, (await cluster.get(owner)).metadata.finalizers]).toEqual([undefined, undefined]);
    await cluster.remove(owner);
    await cluster.gone(child);
    expect(s.deletes()).toEqual([]);
    expect(s.errors()).toEqual([]);
  });

  test("come back whole with live: true, follow their status, and then cost no request", async ({ expect }) => {
    const s = await setup({ live: true });
    const owner = await s.begin([deployment("a"), false, { ...Part, metadata: { name: "p" }, spec: { size: 1 } }]);
    const [made, skipped, part] = s.synced[0].live;
    expect([made.spec.strategy.type, skipped, part.spec]).toEqual(["RollingUpdate", undefined, { size: 1 }]);
    await patch(cluster, part, { status: { ready: true } }, "status");
    await expect
      .poll(() => s.synced.at(-1).live)
      .toMatchObject([
        { status: { observedGeneration: made.metadata.generation } },
        undefined,
        { status: { ready: true } },
      ]);
    await expect
      .poll(async () => {
        const before = s.requests().length;
        await s.rest(owner);
        return s.requests().length - before;
      })
      .toBe(0);
    await s.want(owner, [{ ...Part, metadata: { name: "p" }, spec: { size: 2 } }]);
    const sizes = s.synced.filter(({ live }) => live.length === 1).map(({ live }) => live[0].spec.size);
    expect([new Set(sizes), s.errors()]).toEqual([new Set([2]), []]);
  });

  test("of a cluster-scoped owner are near wherever they are", async ({ expect }) => {
    const s = await setup({ kind: Fleet });
    const wanted = [map("a", { namespace: s.namespace }), role()];
    const owner = await s.begin(wanted);
    for (const child of wanted)
      expect((await s.read(child)).metadata.ownerReferences).toMatchObject([referenceTo(owner)]);
    await s.want(owner, []);
    for (const child of wanted) expect(await s.read(child)).toBeUndefined();
  });

  test("cost no request while unchanged, despite defaults, status and a restart", async ({ expect }) => {
    const s = await setup();
    const service = {
      apiVersion: "v1",
      kind: "Service",
      metadata: { name: "a" },
      spec: { selector: { app: "a" }, ports: [{ port: 80 }] },
    };
    const owner = await s.begin([deployment("a"), service, secret("a"), role()]);
    await waitFor(async () => (await s.read(deployment("a"))).status.observedGeneration);
    const before = s.requests().length;
    await patch(cluster, await s.read(service), { metadata: { annotations: { theirs: "x" } } });
    await s.rest(owner);
    expect(s.requests()).toHaveLength(before);
    await s.stop();
    const next = await s.again();
    next.start();
    await next.rest(owner);
    expect(next.requests()).toEqual([]);

    const reads = next.proxy.requests(({ resource }) => !["", "apps"].includes(resource));
    expect(new Set(reads.map(({ resource }) => resource))).toEqual(
      new Set(["deployments", "services", "secrets", "clusterroles"]),
    );
    for (const { query, headers } of reads) {
      expect(query.get("labelSelector")).toBe(`lastrites.dev/controller=${s.name}.app`);
      expect(headers.accept).toContain("as=PartialObjectMetadata");
    }
  });

  test("are only ever read by name or by the controller's label, so unrelated objects are never loaded", async ({
    expect,
  }) => {
    const s = await setup();
    await cluster.apply(deployment("unrelated"), s.namespace);
    const owner = await s.make([deployment("a")]);
    s.start();
    const child = await waitFor(() =>
      cluster.get({ apiVersion: "apps/v1", kind: "Deployment", namespace: s.namespace, name: "a" }),
    );
    await patch(cluster, owner, { spec: { children: [] } });
    await cluster.gone(child);
    const reads = s.proxy.requests({ resource: "deployments", verb: ["list", "watch"] });
    expect(new Set(reads.map(({ verb }) => verb))).toEqual(new Set(["list", "watch"]));
    for (const { query } of reads) expect(query.get("labelSelector")).toMatch(/lastrites\.dev\/controller(=| in )/);
    expect(s.proxy.requests({ name: "unrelated" })).toEqual([]);
  });

  test("are put back when deleted or edited, also while the controller was down", async ({ expect }) => {
    const s = await setup();
    const part = { ...Part, metadata: { name: "p" }, spec: { size: 1 } };
    const wanted = [
      map("deleted"),
      map("edited"),
      map("unlabelled"),
      map("disowned"),
      secret("s"),
      part,
      deployment("d"),
    ];
    const owner = await s.begin(wanted);
    const damage = async () => {
      const [deleted, edited, unlabelled, disowned, key, custom, workload] = await Promise.all(wanted.map(s.read));
      await cluster.remove(deleted);
      await patch(cluster, edited, { data: { a: "2" } });
      await patch(cluster, unlabelled, { metadata: { labels: null } });
      await patch(cluster, disowned, { metadata: { ownerReferences: null } });
      await patch(cluster, key, { data: { password: "eA==" } });
      await patch(cluster, custom, { spec: { size: null } });
      await patch(cluster, workload, {
        spec: { template: { spec: { containers: [{ name: "main", image: "other" }] } } },
      });
    };
    const healed = [
      { data: { a: "1" } },
      { data: { a: "1" } },
      { metadata: { labels: { "lastrites.dev/owner-uid": owner.metadata.uid } } },
      { metadata: { ownerReferences: [referenceTo(owner)] } },
      { data: { password: btoa("hunter2") } },
      { spec: { size: 1 } },
      { spec: { template: { spec: { containers: [{ image: "agent:1" }] } } } },
    ];
    await damage();
    await expect.poll(() => Promise.all(wanted.map(s.read))).toMatchObject(healed);
    await s.stop();
    await damage();
    (await s.again()).start();
    await expect.poll(() => Promise.all(wanted.map(s.read))).toMatchObject(healed);
  });

  test("laws 6 and 7: the last of a kind is pruned across a restart, by uid and version, and its kind forgotten", async ({
    expect,
  }) => {
    const s = await setup();
    const owner = await s.begin([map("a"), secret("s")]);
    const { uid, resourceVersion } = (await s.read(secret("s"))).metadata;
    await s.stop();
    await patch(cluster, owner, { spec: { children: [map("a")] } });
    const next = await s.again();
    next.start();
    await next.rest(owner);
    expect(next.deletes().map(({ body }) => JSON.parse(body))).toEqual([
      { preconditions: { uid, resourceVersion }, propagationPolicy: "Background" },
    ]);
    expect(await s.read(secret("s"))).toBeUndefined();
    expect((await cluster.get(owner)).metadata.annotations).toEqual({
      [`children.lastrites.dev/${s.name}.app`]: "ConfigMap",
    });
  });

  test("look-alikes, kept children, terminating ones and another controller's are not deleted", async ({ expect }) => {
    const s = await setup();
    const far = role();
    const owner = await s.begin([map("a"), map("kept"), map("dying", { finalizers: [OTHER] }), far]);
    await syncChildren(cluster.client, await cluster.get(owner), [map("theirs")], { controller: "another" });
    const { labels, annotations, ownerReferences } = (await s.read(map("a"))).metadata;
    const farMarks = (await s.read(far)).metadata;
    const alikes = await cluster.apply(
      [
        map("labels", { labels }),
        map("copy", { labels, annotations, ownerReferences }),
        role({ labels: farMarks.labels }),
        role({ labels: farMarks.labels, annotations: farMarks.annotations }),
      ],
      s.namespace,
    );
    await patch(cluster, await s.read(map("kept")), {
      metadata: { annotations: { "helm.sh/resource-policy": "keep" } },
    });
    await cluster.remove(await s.read(map("dying")), "Foreground");
    await s.want(owner, [far]);
    await cluster.remove(owner);
    await cluster.gone(owner);
    expect(
      s
        .deletes()
        .filter(({ status }) => status === 200)
        .map(({ name }) => name),
    ).toEqual(["a", far.metadata.name]);
    expect(
      s.proxy.requests({ method: WRITES, name: [...alikes.map(({ metadata }) => metadata.name), "theirs"] }),
    ).toEqual([]);
  });

  test("law 6: a keep mark that lands just before the DELETE wins", async ({ expect }) => {
    const s = await setup();
    const owner = await s.begin([map("a")]);
    const child = await s.read(map("a"));
    const race = s.proxy.before({ verb: "delete" }, () =>
      patch(cluster, child, { metadata: { labels: { "lastrites.dev/keep": "true" } } }),
    );
    await s.want(owner, []);
    expect(race.hits).toBeGreaterThan(0);
    expect(await cluster.get(child)).toBeDefined();
  });

  test("law 3: nothing is pruned for a version of the owner that is no longer the latest", async ({ expect }) => {
    const s = await setup();
    const owner = await s.begin([map("a")]);
    const lag = s.proxy.pauseWatches({ resource: "apps" }, (event) => event.object.metadata.generation === 3);
    const revert = s.proxy.before(
      { verb: "get", resource: "apps" },
      () => patch(cluster, owner, { spec: { children: [map("a")] } }),
      { times: 1 },
    );
    await patch(cluster, owner, { spec: { children: [] } });
    await waitFor(
      () => revert.hits && s.proxy.requests({ verb: "get", resource: "apps" }).every(({ status }) => status),
    );
    lag.resume();
    await s.rest(owner);
    expect(s.deletes()).toEqual([]);
    expect(s.errors()).toEqual([]);
  });

  test("after a failure the others are applied, and nothing is pruned", async ({ expect }) => {
    const s = await setup();
    const owner = await s.begin([map("old")]);
    const unknown = { apiVersion: "nowhere.example.com/v1", kind: "Ghost", metadata: { name: "g" } };
    await patch(cluster, owner, { spec: { children: [unknown, map("new")] } });
    await expect
      .poll(() => s.errors()[0])
      .toBe("child Ghost g: the cluster serves no kind Ghost in nowhere.example.com/v1");
    expect(await s.read(map("new"))).toBeDefined();
    expect(s.deletes()).toEqual([]);
  });

  test.for(["gone", "terminating"])(
    "none is made for an owner that is %s, whatever the cache says",
    async (state, { expect }) => {
      const [reached, hold] = [gate(), gate()];
      const s = await setup({ before: () => (reached.open(), hold.opened) });
      const owner = await s.make([map("a"), role()], { finalizers: state === "gone" ? [] : [OTHER] });
      s.start();
      await reached.opened;
      const lag = s.proxy.pauseWatches({ resource: "apps" });
      await cluster.remove(owner);
      hold.open();
      await waitFor(() => s.proxy.requests({ verb: "get", resource: "apps" })[0]?.status);
      await s.make([], { name: "marker" });
      lag.resume();
      await waitFor(() => s.synced.length);
      expect(s.proxy.requests({ method: WRITES })).toEqual([]);
      expect(s.errors()).toEqual([]);
    },
  );

  test("an existing object is adopted only on request, and never from another owner", async ({ expect }) => {
    const s = await setup();
    const part = { ...Part, metadata: { name: "p" }, spec: { size: 1 } };
    const existing = await cluster.apply([map("a", {}, { a: "theirs" }), { ...part, spec: { size: 9 } }], s.namespace);
    const far = role();
    const owner = await s.make([map("a"), part, far]);
    s.start();
    await expect.poll(() => s.errors()[0]).toContain(`ConfigMap ${s.namespace}/a exists and is no child of App`);
    await s.stop();
    expect(await Promise.all(existing.map(cluster.get))).toEqual(existing);
    const next = await s.again({ adopt: true });
    next.start();
    await next.rest(owner);
    expect(await cluster.get(existing[0])).toMatchObject({
      data: { a: "1" },
      metadata: { ownerReferences: [referenceTo(owner)] },
    });
    await next.make([map("a")], { name: "rival" });
    await next.make([far], { name: "far-rival" });
    await expect
      .poll(() => new Set(next.errors()))
      .toEqual(
        new Set([
          `ConfigMap ${s.namespace}/a is controlled by App app`,
          `ClusterRole ${far.metadata.name} is a child of App ${s.namespace}/app`,
        ]),
      );
  });
});

describe.concurrent("far children", () => {
  test("law 2: come after the finalizer and the record, have no ownerReference, and go before their owner", async ({
    expect,
  }) => {
    const s = await setup();
    const wanted = [role(), map("a", { namespace: await cluster.namespace(), finalizers: [OTHER] })];
    const stored = [];
    s.proxy.before(
      { verb: "patch", resource: ["clusterroles", "configmaps"] },
      async () => stored.push(await s.read({ ...App, metadata: { name: "app" } })),
      { times: 1 },
    );
    const owner = await s.begin(wanted);
    expect(stored[0].metadata.finalizers).toEqual([finalizer]);
    expect(Object.values(stored[0].metadata.annotations)).toEqual([
      "ClusterRole.rbac.authorization.k8s.io/far,ConfigMap/far",
    ]);
    const [first, held] = await Promise.all(wanted.map(s.read));
    expect([first.metadata.ownerReferences, held.metadata.ownerReferences]).toEqual([undefined, undefined]);
    await cluster.remove(owner);
    await cluster.gone(first);
    await waitFor(() =>
      s.logs.some(({ reason }) => reason === `waiting for ConfigMap ${held.metadata.namespace}/a to go`),
    );
    expect(await cluster.get(owner)).toBeDefined();
    await patch(cluster, held, { metadata: { finalizers: null } });
    // Well inside the fallback of 30 s: it is the event that releases.
    await cluster.gone(owner, 20_000);
    expect(s.deletes()).toHaveLength(2);
  });

  test("law 5: the finalizer goes with the last of them", async ({ expect }) => {
    const s = await setup();
    const owner = await s.begin([role(), map("a")]);
    await s.want(owner, [map("a")]);
    await expect.poll(async () => (await cluster.get(owner)).metadata.finalizers).toBeUndefined();
  });

  test("a finalizer and record that somebody wipes come back, and a manager confined to a namespace needs no more", async ({
    expect,
  }) => {
    const s = await setup({ filter: "generation" });
    const owner = await s.begin([map("a")]);
    expect(s.proxy.requests(({ resource, namespace }) => resource !== "" && namespace !== s.namespace)).toEqual([]);
    await s.want(owner, [map("a"), role()]);
    const { finalizers, annotations } = (await cluster.get(owner)).metadata;
    for (const wiped of [{ finalizers: null }, { annotations: null }]) {
      await patch(cluster, owner, { metadata: wiped });
      await expect.poll(async () => (await cluster.get(owner)).metadata).toMatchObject({ finalizers, annotations });
    }
  });

  test("are refused without a finalizer", async ({ expect }) => {
    const s = await setup({ finalizer: undefined });
    await s.make([role()]);
    s.start();
    await expect.poll(() => s.errors()[0]).toContain("set the option finalizer");
    expect(s.proxy.requests({ method: WRITES, resource: "clusterroles" })).toEqual([]);
  });

  test("law 3: are found though the cache has never seen them, and hold the owner while they cannot be listed", async ({
    expect,
  }) => {
    const s = await setup();
    const far = role();
    const lag = s.proxy.pauseWatches({ resource: "clusterroles" });
    s.proxy.after({ verb: "patch", resource: "clusterroles" }, () => cluster.remove(owner), { times: 1 });
    s.proxy.loseReply({ verb: "patch", resource: "clusterroles" });
    const refusal = s.proxy.fail((request) => request.query.get("labelSelector")?.includes("owner-uid"), {
      status: 403,
    });
    const owner = await s.make([far]);
    s.start();
    await waitFor(() => refusal.hits >= 2);
    expect(await cluster.get(owner)).toBeDefined();
    const child = await s.read(far);
    refusal.remove();
    await cluster.gone(child);
    lag.resume();
    await cluster.gone(owner);
  });

  test.for([0, 1, 2, 3, 4, 5, 6])(
    "law 7: none leaks when the process dies after write %i",
    async (skip, { expect }) => {
      const s = await setup();
      const wanted = [role(), map("a", { namespace: await cluster.namespace() })];
      const owner = await s.make(wanted);
      const writes = ({ method, resource }) => WRITES.includes(method) && resource !== "events";
      const death = s.proxy.after(writes, () => s.proxy.cut(), { skip, times: 1 });
      s.start();
      await waitFor(() => death.hits || s.synced.length);
      await cluster.remove(owner);
      await waitFor(() => death.hits);
      await s.stop();
      (await s.again()).start();
      await cluster.gone(owner);
      expect(await Promise.all(wanted.map(s.read))).toEqual([undefined, undefined]);
    },
  );

  test("are spared by a keep mark, and by the orphan annotation", async ({ expect }) => {
    const s = await setup();
    const [kept, taken, orphaned] = [role({ annotations: { "lastrites.dev/keep": "true" } }), role(), role()];
    const annotated = await s.make([orphaned], { name: "annotated", annotations: { "lastrites.dev/orphan": "true" } });
    const owner = await s.begin([kept, taken]);
    await waitFor(() => s.read(orphaned));
    for (const one of [owner, annotated]) await cluster.remove(one);
    for (const one of [owner, annotated]) await cluster.gone(one);
    expect(s.deletes().map(({ name }) => name)).toEqual([taken.metadata.name]);
  });

  test("are spared by an orphaning delete, which a restart remembers", async ({ expect }) => {
    const reached = gate();
    const s = await setup({ cleanup: () => (reached.open(), Promise.reject(new Error("not now"))) });
    const far = role();
    const owner = await s.begin([far]);
    await cluster.remove(owner, "Orphan");
    await reached.opened;
    await s.stop();
    await expect.poll(async () => (await cluster.get(owner)).metadata.finalizers).toEqual([finalizer]);
    (await s.again({ cleanup() {} })).start();
    await cluster.gone(owner);
    expect(await s.read(far)).toBeDefined();
  });

  test.for([
    ["Orphan", true],
    ["Background", false],
    ["Foreground", false],
  ] as const)(
    "after a %s delete that nobody saw, near children tell whether to spare them",
    async ([policy, spared], { expect }) => {
      const s = await setup();
      const far = role();
      const owner = await s.begin([far, map("a")]);
      await s.stop();
      await cluster.remove(owner, policy);
      await expect.poll(async () => (await cluster.get(owner)).metadata.finalizers).toEqual([finalizer]);
      (await s.again()).start();
      await cluster.gone(owner);
      expect((await s.read(far)) !== undefined).toBe(spared);
    },
  );

  test("a Namespace stays for a wanted or kept child in it", async ({ expect }) => {
    const s = await setup();
    const home = { apiVersion: "v1", kind: "Namespace", metadata: { name: cluster.unique("home") } };
    const namespace = home.metadata.name;
    const owner = await s.begin([home, map("a", { namespace })]);
    await s.want(owner, [map("a", { namespace })]);
    await s.want(owner, [map("a", { namespace, labels: { "lastrites.dev/keep": "true" } })]);
    await s.want(owner, []);
    await cluster.remove(owner);
    await cluster.gone(owner);
    expect(s.deletes()).toEqual([]);
  });

  test("of a kind whose CRD has gone do not hold their owner", async ({ expect }) => {
    const s = await setup();
    const kind = await cluster.defineCrd({ kind: "Gadget", scope: "Cluster" });
    const owner = await s.begin([{ ...kind, metadata: { name: "g" } }]);
    const crd = {
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      name: `gadgets.${kind.apiVersion.split("/")[0]}`,
    };
    await cluster.remove(crd);
    await cluster.gone(crd);
    await cluster.remove(owner);
    await cluster.gone(owner);
    expect(s.deletes()).toEqual([]);
  });

  test("nor do those of a kind that Kubernetes has removed", async ({ expect }) => {
    const s = await setup();
    const far = role();
    const owner = await s.begin([far]);
    const [key, places] = Object.entries((await cluster.get(owner)).metadata.annotations)[0];
    expect(places).toBe("ClusterRole.rbac.authorization.k8s.io/far");
    const pause = s.proxy.pauseWatches({ resource: "apps" });
    const annotations = { [key]: `${String(places)},ClusterCIDR.networking.k8s.io/far,PodSecurityPolicy.policy/far` };
    await patch(cluster, owner, { metadata: { annotations } });
    await cluster.remove(owner);
    pause.resume();
    await cluster.gone(owner);
    expect(await s.read(far)).toBeUndefined();
  });

  test("work with no manager", async ({ expect }) => {
    const { client } = cluster;
    const s = await setup();
    const options = { controller: "my operator", finalizer };
    const far = role();
    const owner = await s.make([]);
    const sync = (objects) => syncChildren(client, owner, objects, options);
    expect((await sync([map("a"), secret("s"), far])).applied).toHaveLength(3);
    expect(await sync([map("a"), far])).toMatchObject({ applied: [], deleted: [{ kind: "Secret" }] });
    await expect(deleteFarChildren(client, owner, options)).rejects.toMatchObject({ code: "OwnerAlive" });
    await patch(cluster, owner, { spec: { changed: true } });
    await expect(syncChildren(client, owner, [], options)).rejects.toMatchObject({ code: "OwnerChanged" });
    await cluster.remove(owner);
    await expect(sync([map("b")])).rejects.toMatchObject({ code: "OwnerGone" });
    expect(await deleteFarChildren(client, owner, options)).toEqual([]);
    expect(await s.read(far)).toBeUndefined();
    await removeFinalizer(client, owner, finalizer);
    await cluster.gone(owner);
  });
});

describe.concurrent("migration", () => {
  const OLD = "old.example.com/cleanup";
  const retired = {
    finalizers: [OLD],
    children: [
      { apiVersion: "v1", kind: "ConfigMap" },
      { apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRole" },
    ],
  };

  test("old finalizers come off children, also of an owner that is gone, and no others do", async ({ expect }) => {
    const s = await setup({ retired });
    const owner = await s.make([]);
    const [child, shared] = await cluster.apply(
      [map("a", { finalizers: [OLD], ownerReferences: [referenceTo(owner)] }), map("b", { finalizers: [OTHER, OLD] })],
      s.namespace,
    );
    await cluster.remove(owner);
    await waitFor(async () => (await cluster.get(child)).metadata.deletionTimestamp);
    s.start();
    await cluster.gone(child);
    await expect.poll(async () => (await cluster.get(shared)).metadata.finalizers).toEqual([OTHER]);
  });

  test("old children are taken over or pruned, and their wrong ownerReferences mended", async ({ expect }) => {
    const s = await setup({ retired, adopt: ({ kind }) => kind === "ClusterRole" });
    const [referring, tiedToCrd] = [role(), role()];
    const owner = await s.make([map("wanted"), referring, tiedToCrd], { finalizers: [OLD] });
    const crd = await cluster.get({
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      name: `apps.${App.apiVersion.split("/")[0]}`,
    });
    const withReference = (object, reference) => ({
      ...object,
      metadata: { ...object.metadata, ownerReferences: [reference] },
    });
    const [wanted, dropped, users, ...roles] = await cluster.apply(
      [
        withReference(map("wanted"), referenceTo(owner, { apiVersion: `${App.apiVersion}alpha1` })),
        withReference(map("dropped"), referenceTo(owner)),
        withReference(map("users"), referenceTo(owner, { controller: false })),
        withReference(referring, referenceTo(owner)),
        withReference(tiedToCrd, referenceTo(crd)),
      ],
      s.namespace,
    );
    s.start();
    await s.rest(owner);
    await cluster.gone(dropped);
    expect((await cluster.get(wanted)).metadata.ownerReferences).toMatchObject([referenceTo(owner)]);
    expect(await cluster.get(users)).toEqual(users);
    for (const one of roles) expect((await cluster.get(one)).metadata.ownerReferences).toBeUndefined();
    await expect.poll(async () => (await cluster.get(owner)).metadata.finalizers).toEqual([finalizer]);
    await cluster.remove(owner);
    for (const one of [owner, wanted, ...roles]) await cluster.gone(one);
  });

  test("a reference in a version no longer served is left alone where its owner lives in another namespace or was restored, or the child is kept", async ({
    expect,
  }) => {
    // The mending gets there before any apply does.
    const applying = gate();
    const s = await setup({
      before: () => applying.opened,
      retired: { children: [{ apiVersion: "v1", kind: "Secret", namespace: "*" }] },
    });
    const elsewhere = await cluster.namespace();
    const owner = await s.make([]);
    const odd = referenceTo(owner, { apiVersion: `${App.apiVersion}alpha1` });
    const absent = { ...odd, name: "absent", uid: "00000000-0000-4000-8000-000000000000" };
    const child = (name, reference, labels = {}) =>
      cluster.apply({ ...secret(name), metadata: { name, labels, ownerReferences: [reference] } }, elsewhere);
    const keep = { "lastrites.dev/keep": "true" };
    const spared = [await child("far", odd, keep), await child("kept", absent, keep)];
    const restored = { name: "restored", ownerReferences: [{ ...absent, name: owner.metadata.name }] };
    spared.push(await cluster.apply({ ...secret("restored"), metadata: restored }, s.namespace));
    const wanted = await child("wanted", odd);
    await patch(cluster, owner, {
      spec: { children: [{ ...secret("wanted"), metadata: { name: "wanted", namespace: elsewhere } }] },
    });
    s.start();
    await waitFor(() => s.proxy.requests({ verb: "watch", resource: "secrets" }).length > 0);
    await cluster.gone(await child("abandoned", absent));
    applying.open();
    await waitFor(async () => !(await cluster.get(wanted)).metadata.ownerReferences);
    for (const one of spared) expect(await cluster.get(one)).toEqual(one);
  });

  test("a child that names a version no longer served is collected, though its owner went long ago", async ({
    expect,
  }) => {
    const s = await setup({ retired });
    const owner = await s.make([]);
    await cluster.remove(owner);
    const child = await cluster.apply(
      map("a", { ownerReferences: [referenceTo(owner, { apiVersion: `${App.apiVersion}alpha1` })] }),
      s.namespace,
    );
    const living = await s.make([], { name: "living" });
    const reference = referenceTo(living, { apiVersion: "renamed.example.com/v1", controller: false });
    const mended = await cluster.apply(map("b", { ownerReferences: [reference] }), s.namespace);
    s.start();
    await waitFor(async () => (await cluster.get(mended)).metadata.ownerReferences[0].apiVersion === App.apiVersion);
    await cluster.gone(child);
    await cluster.remove(living);
    await cluster.gone(mended);
    expect(s.deletes().map(({ name }) => name)).toEqual(["a"]);
  });

  test.for([
    ["Background", [OLD]],
    ["Foreground", []],
  ] as const)(
    "an owner stuck in a %s delete before the upgrade goes, with its old far child",
    async ([policy, finalizers], { expect }) => {
      const s = await setup({ retired });
      const owner = await s.make([], { finalizers });
      const child = await cluster.apply(role({ ownerReferences: [referenceTo(owner, { blockOwnerDeletion: true })] }));
      // The collector says this once it knows of the child.
      await waitFor(
        async () =>
          (
            await cluster.client.list(
              { apiVersion: "v1", kind: "Event" },
              { fieldSelector: `involvedObject.uid=${child.metadata.uid}` },
            )
          ).length,
      );
      await cluster.remove(owner, policy);
      s.start();
      await cluster.gone(owner);
      expect(await cluster.get(child)).toBeUndefined();
    },
  );
});
