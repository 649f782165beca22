import { describe, test } from "vitest";
import { waitFor } from "../support/index.ts";
import { hub, LOCAL, member, mirrored, patch, REMOTE, SECRET, WRITES } from "./pair.ts";

const finalizersOf = async (source: any) => (await hub.get(source))?.metadata.finalizers ?? [];

describe("teardown", () => {
  test.concurrent("waits for the copy to be gone, then for the companion, and says so", async ({ expect }) => {
    const c = await mirrored("order");
    for (const one of [c.copy, c.companion])
      await patch(member, one, { metadata: { finalizers: ["example.com/slow"] } });
    await hub.remove(c.a);
    await expect
      .poll(async () => (await c.status()).held)
      .toMatchObject([{ reason: "WaitingForCopy", heldBy: [{ name: "a" }] }]);
    expect((await member.get(c.companion)).metadata.deletionTimestamp).toBeUndefined();
    await patch(member, c.copy, { metadata: { finalizers: null } });
    await expect.poll(async () => (await c.status()).held).toMatchObject([{ reason: "WaitingForCompanions" }]);
    expect(await finalizersOf(c.a)).toHaveLength(1);
    await patch(member, c.companion, { metadata: { finalizers: null } });
    await hub.gone(c.a);
    expect(c.home.requests({ method: "DELETE" }).map(({ body }) => JSON.parse(body).preconditions.uid)).toEqual(
      [c.copy, c.companion].map(({ metadata }) => metadata.uid),
    );
  });

  test.concurrent("deletes a copy whose status changes during every read of the hub", async ({ expect }) => {
    const c = await mirrored("busy");
    let beat = 0;
    const touch = () => patch(member, c.copy, { status: { beat: beat++ } }, "status").catch(() => {});
    c.link.before({ verb: "get", resource: "remotes" }, touch);
    await hub.remove(c.a).then(() => hub.gone(c.a));
    expect([beat > 0, await member.get(c.copy)]).toEqual([true, undefined]);
  });

  const steps = ["start", "copy", "companion", "finalizer"] as const;
  test.concurrent.for(steps.flatMap((step) => (["killed", "cut"] as const).map((fault) => ({ step, fault }))))(
    "finishes in order when $fault at the $step",
    async ({ step, fault }, { expect }) => {
      const c = await mirrored(`${fault}-${step}`, {}, fault === "killed");
      const seen: unknown[] = [];
      const release = { ...WRITES, resource: "remotes" };
      c.home.before({ method: "DELETE", resource: "secrets" }, async () => seen.push(await member.get(c.copy)));
      c.link.before(release, async () => seen.push(await member.get(c.copy), await member.get(c.companion)));
      let struck = false;
      const strike = async () => {
        if (fault === "cut") c.link.cut();
        else await c.kill();
        struck = true;
      };
      if (step === "start") await strike();
      else if (step === "finalizer") c.link.before(release, strike, { times: 1 });
      else c.home.after({ method: "DELETE", resource: step === "copy" ? "locals" : "secrets" }, strike, { times: 1 });
      // Leaving the selector is the harder case after a restart, as no watch shows the source any more.
      await (fault === "killed" ? patch(hub, c.a, { metadata: { labels: null } }) : hub.remove(c.a));
      await waitFor(() => struck);
      if (fault === "cut") await c.reason("Unreachable");
      if (step === "start") expect(await member.get(c.copy)).toEqual(c.copy);
      if (step !== "finalizer") expect(await finalizersOf(c.a)).toHaveLength(1);
      if (fault === "cut") c.link.heal();
      else await c.start();
      await expect.poll(() => finalizersOf(c.a)).toEqual([]);
      expect(seen.length).toBeGreaterThanOrEqual(3);
      expect(seen.filter(Boolean)).toEqual([]);
    },
  );

  test.concurrent("collects the copy of a source that was stripped while we were away, and replaces a namesake's", async ({
    expect,
  }) => {
    const c = await mirrored("stripped");
    const b = await c.source("b");
    const old = await c.local(LOCAL, "b");
    await c.kill();
    for (const source of [c.a, b])
      await patch(hub, source, { metadata: { finalizers: null } }).then(() => hub.remove(source));
    await c.source("b", { again: true });
    const blind = c.link.fail({ verb: "get", resource: "remotes" }, { status: 500 });
    await c.start();
    await waitFor(async () => (await c.status()).heldSources === 1);
    expect(c.home.requests({ method: "DELETE" })).toEqual([]);
    blind.remove();
    for (const one of [c.copy, c.companion, old]) await member.gone(one);
    await c.local(LOCAL, "b", ({ spec }) => spec.again);
  });

  test.concurrent("deletes nothing on a watch that is behind, be it the hub's or the Mirror's", async ({ expect }) => {
    const c = await mirrored("stale");
    const lag = c.link.pauseWatches({ resource: "remotes" }, ({ type }) => type === "ADDED");
    const read = { verb: "get", resource: "remotes" };
    c.link.before(read, () => patch(hub, c.a, { metadata: { labels: { to: c.name } } }), { times: 1 });
    const before = c.link.requests(read).length;
    await patch(hub, c.a, { metadata: { labels: null } });
    await waitFor(() => c.link.requests(read).length > before + 1);
    lag.resume();
    await patch(hub, c.a, { spec: { step: 1 } });
    await c.local(LOCAL, "a", ({ spec }) => spec.step === 1);

    const behind = c.home.pauseWatches({ resource: "mirrors" });
    await patch(member, c.ref, { spec: { source: { selector: { matchLabels: { to: "elsewhere" } } } } });
    const reads = c.home.requests({ verb: "get", resource: "mirrors" }).length;
    await patch(hub, c.a, { metadata: { labels: { to: "elsewhere" } }, spec: { step: 2 } });
    await waitFor(() => c.home.requests({ verb: "get", resource: "mirrors" }).length > reads + 1);
    behind.resume();
    await c.local(LOCAL, "a", ({ spec }) => spec.step === 2);
    expect(c.home.requests({ method: "DELETE" })).toEqual([]);
  });

  test.concurrent.for(["Orphan", "Delete"])(
    "a Mirror deleted under %s waits for the hub, and holds its Secret",
    async (deletionPolicy, { expect }) => {
      const c = await mirrored(deletionPolicy.toLowerCase(), { deletionPolicy });
      c.link.cut();
      await member.remove(c.at(SECRET, "hub"));
      await member.remove(c.ref);
      expect(await c.reason("Unreachable")).toContain("abandon-hub=");
      expect(await member.get(c.at(SECRET, "hub"))).toBeDefined();
      expect(await member.get(c.copy)).toEqual(c.copy);
      c.link.heal();
      await member.gone(c.ref);
      expect(await finalizersOf(c.a)).toEqual([]);
      expect(await member.get(c.at(SECRET, "hub"))).toBeUndefined();
      for (const one of [c.copy, c.companion])
        expect(await member.get(one)).toEqual(deletionPolicy === "Orphan" ? one : undefined);
    },
  );

  test.concurrent("a namesake Mirror takes back what has a source, and spares other orphans and what is to be kept", async ({
    expect,
  }) => {
    const c = await mirrored("namesake");
    const b = await c.source("b");
    const orphan = await c.local(LOCAL, "b");
    await member.remove(c.ref).then(() => member.gone(c.ref));
    await hub.remove(b);
    await c.source("a", { secrets: ["s"], again: true });
    await c.mirror({ deletionPolicy: "Delete" });
    await c.local(LOCAL, "a", ({ spec }) => spec.again);
    await patch(member, c.copy, { metadata: { annotations: { "lastrites.dev/keep": "true" } } });
    await member.remove(c.ref).then(() => member.gone(c.ref));
    for (const one of [orphan, c.copy, c.companion]) expect(await member.get(one)).toBeDefined();
    expect(await finalizersOf(c.at(REMOTE, "a"))).toEqual([]);
  });
});
