import { readFileSync } from "node:fs";
import { describe, test } from "vitest";
import { defineKind, type Mirroring } from "../../src/index.ts";
import { MIRROR } from "../../src/model/mirror.ts";
import { waitFor } from "../support/index.ts";
import {
  base64,
  corner,
  example,
  hub,
  LOCAL,
  member,
  patch,
  REMOTE,
  SECRET,
  SERVICE,
  startManager,
  WRITES,
} from "./pair.ts";

describe("copies", () => {
  test.concurrent("follow their sources, finalizer first, and leave the hub's own behind", async ({ expect }) => {
    const c = await corner("follow");
    const service = await hub.apply(
      { ...SERVICE, metadata: { name: "grpc" }, spec: { type: "NodePort", ports: [{ port: 1 }] } },
      c.name,
    );
    const metadata = {
      labels: { to: c.name, "applyset.kubernetes.io/part-of": "x" },
      annotations: { note: "kept", "lastrites.dev/keep": "true" },
      finalizers: ["example.com/hub"],
      ownerReferences: [{ ...SERVICE, name: "grpc", uid: service.metadata.uid }],
    };
    const source = await c.source("a", { nodes: 1, old: true, secrets: ["late"] }, metadata);
    const other = await c.source("other", {}, { labels: {} });
    const held: string[][] = [];
    c.home.before({ ...WRITES, resource: ["locals", "services"] }, async () =>
      held.push((await hub.get(source)).metadata.finalizers),
    );
    await c.mirror({
      companions: [
        { ...SECRET, name: "$(.spec.secrets[*])" },
        { ...SERVICE, name: "grpc" },
      ],
    });
    await c.start();

    expect(await c.reason("CompanionMissing")).toContain("Secret follow/late");
    const { finalizer } = await c.status();
    expect(held).toEqual([0, 1].map(() => ["example.com/hub", finalizer]));
    const copy = await c.local(LOCAL, "a");
    expect(copy.spec).toEqual(source.spec);
    expect(copy.metadata.annotations.note).toBe("kept");
    expect(JSON.stringify(copy)).not.toMatch(/applyset|lastrites.dev\/keep|ownerReferences|finalizers/);
    expect(c.home.requests({ ...WRITES, resource: "services" })[0]!.body).not.toMatch(/clusterIP|nodePort/);
    expect(await hub.get(other)).toEqual(other);

    await c.secret("late");
    await c.reason("Mirrored");
    await c.secret("late", "two");
    await c.local(SECRET, "late", ({ data }) => data.key === base64("two"));
    const allocated = (await c.local(SERVICE, "grpc")).spec;
    await patch(hub, service, { spec: { selector: { app: "x" } } });
    expect((await c.local(SERVICE, "grpc", ({ spec }) => spec.selector)).spec).toMatchObject(allocated);
    await patch(hub, source, { spec: { nodes: 2, old: null } });
    await c.local(LOCAL, "a", ({ spec }) => spec.nodes === 2 && !("old" in spec));

    const { generation } = (await member.get(copy)).metadata;
    await patch(member, copy, { status: { state: "Ready", observedGeneration: generation } }, "status");
    await expect.poll(async () => (await hub.get(source)).status).toEqual({ state: "Ready", observedGeneration: 2 });
    for (const cluster of [hub, member]) await expect.poll(() => c.events(cluster)).toContain("Copied");
    expect(await c.status()).toMatchObject({ sources: 1, copies: 1, companions: 2, heldSources: 0, failingSources: 0 });
    for (const { namespace, name, query } of c.link.requests({ resource: "secrets" })) {
      expect([namespace, name || query.get("fieldSelector")]).toEqual([c.name, expect.stringContaining("late")]);
    }
  });

  test.concurrent("drift is put back, and a steady state costs no write, even across a restart", async ({ expect }) => {
    const c = await corner("drift");
    await Promise.all([
      c.secret("s"),
      c.source("a", { nodes: 1, secrets: ["s"] }),
      c.mirror({ copy: { ...LOCAL, omit: [".spec.mine"] } }),
    ]);
    const kill = await c.start();
    const copy = await c.local(LOCAL, "a");
    await member.client.patch(
      c.at(LOCAL, "a"),
      { merge: { spec: { nodes: 9, extra: 1, mine: 1 } } },
      { fieldManager: "kubectl-edit" },
    );
    await patch(member, copy, { spec: { byController: 1 }, status: { state: "Ready" } });
    await expect
      .poll(async () => (await member.get(copy)).spec)
      .toEqual({ nodes: 1, secrets: ["s"], mine: 1, byController: 1 });
    await patch(member, c.at(SECRET, "s"), { data: { extra: base64("x") } });
    await c.local(SECRET, "s", ({ data }) => !data.extra);
    await member.remove(c.at(SECRET, "s"));
    await member.remove(copy);
    await Promise.all([c.local(SECRET, "s"), c.local(LOCAL, "a")]);
    await patch(member, c.at(LOCAL, "a"), { status: { state: "Ready" } }, "status");
    await waitFor(async () => (await hub.get(c.at(REMOTE, "a"))).status);
    await c.reason("Mirrored");
    await waitFor(async () => (await c.status()).copies === 1 && (await c.status()).companions === 1);

    await kill();
    const restarted = new Date().toISOString();
    for (const proxy of [c.link, c.home]) proxy.reset();
    await c.start();
    // Something to wait for, which comes after all that the restart sets off.
    await waitFor(() => c.link.requests({ verb: "watch", resource: "secrets" }).length > 0);
    await c.source("marker");
    await waitFor(async () => (await c.status()).copies === 2);
    const writes = [...c.link.requests(WRITES), ...c.home.requests(WRITES)];
    const others = writes.filter(
      ({ name, body, resource }) => name !== "marker" && !body.includes("marker") && resource !== "mirrors",
    );
    // An Event that the first operator had already sent may reach the proxy after the reset.
    const late = (body: string) => JSON.parse(body).firstTimestamp <= restarted;
    expect(others.filter(({ body }) => !late(body)).map(({ path, body }) => [path, body])).toEqual([]);
  });

  test.concurrent("what is not ours is never written or deleted, until it is handed over", async ({ expect }) => {
    const c = await corner("conflict");
    const foreign = {
      labels: { "mirror.lastrites.dev/hub": "other", "mirror.lastrites.dev/name": c.name },
      annotations: { "mirror.lastrites.dev/source": "conflict/b" },
    };
    const strangers = await member.apply(
      [
        { ...LOCAL, metadata: { name: "a" }, spec: { x: 1 } },
        { ...LOCAL, metadata: { name: "b", ...foreign } },
        { ...SECRET, metadata: { name: "s" } },
      ],
      c.name,
    );
    const sources = await Promise.all([
      c.source("a"),
      c.source("b"),
      c.source("c", { secrets: ["s"] }),
      c.source("raced"),
      c.secret("s"),
    ]);
    c.home.before(
      { ...WRITES, name: "raced" },
      async () => strangers.push(await member.apply({ ...LOCAL, metadata: { name: "raced" } }, c.name)),
      { times: 1 },
    );
    await Promise.all([c.mirror(), c.start()]);
    await waitFor(async () => (await c.status()).failingSources === 4);
    const [a, b] = (await c.status()).problems;
    expect([a.reason, a.message, b.message]).toEqual([
      "Conflict",
      expect.stringContaining("not made by a Mirror"),
      expect.stringContaining("another hub"),
    ]);
    for (const source of sources.slice(0, 4)) await hub.remove(source).then(() => hub.gone(source));
    await c.reason("Mirrored");
    expect(await Promise.all(strangers.map((one) => member.get(one)))).toEqual(strangers);

    await c.source("a", { x: 2 });
    await patch(member, strangers[0], { metadata: { annotations: { "mirror.lastrites.dev/adopt": c.name } } });
    await c.local(
      LOCAL,
      "a",
      ({ spec, metadata }) => spec.x === 2 && !metadata.annotations["mirror.lastrites.dev/adopt"],
    );
  });

  test.concurrent("a missing namespace is waited for, and a Secret's value is never shown", async ({ expect }) => {
    const c = await corner("missing");
    const namespace = await hub.namespace("hub-only");
    await c.source("far", {}, { namespace });
    await Promise.all([c.mirror(), c.start()]);
    expect(await c.reason("NamespaceMissing")).toContain(namespace);
    await member.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } });
    await c.reason("Mirrored");

    const refusing = c.home.fail(
      { ...WRITES, name: "s" },
      { status: 422, reason: "Invalid", message: "bad value hunter2" },
    );
    await Promise.all([c.secret("s", "hunter2", { immutable: true }), c.source("a", { secrets: ["s"] })]);
    await c.reason("Invalid");
    await expect.poll(() => c.events(hub)).toContain("Invalid");
    const shown = [c.log, await c.status(), ...[c.link, c.home].map((proxy) => proxy.requests({ resource: "events" }))];
    expect(JSON.stringify(shown)).not.toMatch(/hunter2|aHVudGVy/);
    refusing.remove();
    await c.reason("Mirrored");
    await hub.remove(c.at(SECRET, "s"));
    await c.secret("s", "again", { immutable: true });
    await c.local(SECRET, "s", ({ data }) => data.key === base64("again"));
  });

  test.concurrent("a companion lives while any source of any Mirror needs it, in any operator", async ({ expect }) => {
    const c = await corner("shared");
    const many = Array.from({ length: 10 }, (_, n) => `s${n}`);
    await Promise.all(["all", ...many].map((name) => c.secret(name)));
    const [a, b] = await Promise.all([
      c.source("a", { secrets: ["all", ...many] }),
      c.source("b", { secrets: ["all"] }),
    ]);
    const far = await c.source("far", { secrets: ["all"] }, { labels: { to: "shared-2" } });
    await Promise.all([c.mirror(), c.mirror({}, "shared-2"), c.start()]);
    const kill = await c.start("shared-2");
    await Promise.all([c.reason("Mirrored"), c.reason("Mirrored", "shared-2")]);
    await c.secret("s9", "two");
    await c.local(SECRET, "s9", ({ data }) => data.key === base64("two"));
    const shared = await c.local(SECRET, "all");
    await kill();
    await patch(hub, a, { spec: { secrets: [] } });
    for (const name of many) await member.gone(c.at(SECRET, name));
    await hub.remove(b).then(() => hub.gone(b));
    expect(await member.get(shared)).toBeDefined();
    await c.start("shared-2");
    await c.reason("Mirrored", "shared-2");
    // Its kind is no longer in the spec, but is still on record.
    await c.mirror({ companions: [] }, "shared-2");
    await member.gone(shared);
    expect((await hub.get(far)).metadata.finalizers).toHaveLength(1);
  });

  test.concurrent("of two members the first reports the status, and the second after it; one that is gone can be given up", async ({
    expect,
  }) => {
    const c = await corner("members");
    const source = await c.source("a");
    await Promise.all([c.mirror(), c.start()]);
    const first = await c.local(LOCAL, "a");
    // The hub is its own second member.
    await hub.defineCrd({ kind: "Local", group: "test.example.com" });
    const options = {
      name: c.name,
      source: { ...REMOTE, namespace: c.name, client: await hub.connect() },
      copy: LOCAL,
    };
    const kill = await startManager(hub.kubeconfig, (manager) => manager.mirror(options));
    const second = await waitFor(() => hub.get(c.at(LOCAL, "a")));
    await patch(member, first, { status: { from: "first" } }, "status");
    await patch(hub, second, { status: { from: "second" } }, "status");
    await expect.poll(async () => (await hub.get(source)).status).toEqual({ from: "first" });
    const { finalizers } = (await hub.get(source)).metadata;
    expect(new Set(finalizers).size).toBe(2);
    await member.remove(c.ref);
    await expect.poll(async () => (await hub.get(source)).status).toEqual({ from: "second" });

    await kill();
    await hub.remove(source);
    const args = ["abandon", "remotes.test.example.com", "--finalizer", finalizers[1]];
    expect(await hub.runCli(args)).toMatchObject({ code: 1, stdout: expect.stringContaining("members/a") });
    expect(await hub.get(source)).toBeDefined();
    expect(await hub.runCli([...args, "--yes"])).toMatchObject({ code: 0 });
    await hub.gone(source);
    const records = await hub.client.list({ apiVersion: "v1", kind: "ConfigMap" }, { namespace: "default" });
    expect(records.map(({ data }: any) => data?.sources)).toContain("members/a");
  });

  test.concurrent("from code, functions shape the copy and name its companions", async ({ expect }) => {
    const c = await corner("code");
    const [source] = await Promise.all([c.source("a", { nodes: 3 }), c.secret("a-login")]);
    const client = await hub.connect();
    let mirroring!: Mirroring;
    await startManager(member.kubeconfig, (manager) => {
      mirroring = manager.mirror({
        name: "code",
        source: {
          ...defineKind<{ spec: { nodes: number } }>(REMOTE.apiVersion, REMOTE.kind),
          client,
          namespace: c.name,
        },
        copy: {
          ...defineKind<{ data: object }>("v1", "ConfigMap"),
          shape: ({ spec }) => ({ data: { nodes: `${spec.nodes}` } }),
        },
        companions: [{ ...SECRET, name: ({ metadata }) => `${metadata.name}-login` }],
      });
    });
    const made = [await c.local({ apiVersion: "v1", kind: "ConfigMap" }, "a"), await c.local(SECRET, "a-login")];
    expect(made[0].data).toEqual({ nodes: "3" });
    await waitFor(() => mirroring.status?.ready);
    expect(await mirroring.withdraw("Delete")).toBe(true);
    for (const one of made) expect(await member.get(one)).toBeUndefined();
    expect((await hub.get(source)).metadata.finalizers).toBeUndefined();
  });

  test.concurrent("the example runs from start to end with the least rights on the hub", async ({ expect }) => {
    const c = await corner("lastrites-system");
    // The hub's schema is ahead of the member's by one field.
    await hub.apply(
      example("hub-crd.yaml").replace("nodes: {", "newer: { type: string, default: x }\n                nodes: {"),
    );
    await member.apply(example("member-crd.yaml"));
    const source = (await waitFor(() => hub.apply(example("source.yaml")))).at(-1);
    await hub.apply(example("hub-rights.yaml"));
    const token = (await hub.kubectl(["create", "token", "member-east", "-n", "default"])).trim();
    await c.setKubeconfig(readFileSync(hub.kubeconfigFor({ token }), "utf8"));
    const [mirror] = await member.apply(example("mirror.yaml"));
    await patch(member, mirror, { metadata: { labels: { shard: c.name } } });
    await c.start();
    await c.reason("Mirrored", "node-sets");
    const copy = await member.get({
      apiVersion: "db.example.com/v1",
      kind: "NodeSet",
      namespace: "shop",
      name: "orders-east",
    });
    expect(copy.spec).toEqual({ ...source.spec, newer: undefined });
    await patch(member, copy, { status: { state: "Ready" } }, "status");
    await expect.poll(async () => (await hub.get(source)).status).toEqual({ state: "Ready" });
    await expect.poll(() => hub.kubectl(["get", "events", "-n", "shop"])).toContain(".spec.newer");
    for (const spec of [{ copy: { kind: null } }, { source: { kind: "Other" } }, { source: { namespace: "shop" } }]) {
      await expect(patch(member, mirror, { spec })).rejects.toThrow("cannot be changed");
    }
    await hub.remove(source).then(() => hub.gone(source));
    expect(await member.client.list(SECRET, { namespace: "shop" })).toEqual([]);
    await member.remove({ ...MIRROR, name: "node-sets" }).then(() => member.gone(mirror));
    const mine = (await hub.auditLog()).filter(({ user }) => user.username?.endsWith("member-east"));
    expect(mine.length).toBeGreaterThan(0);
    expect(mine.filter(({ responseStatus }) => responseStatus?.code === 403)).toEqual([]);
  });
});
