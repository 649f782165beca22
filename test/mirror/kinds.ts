// A kind is its group and kind, whatever the version; a kind that was never served is unknown; a bad source fails alone.
import { describe, test } from "vitest";
import { CRD } from "../../src/model/kinds.ts";
import { groupOf } from "../../src/model/object.ts";
import { editVersion, waitFor } from "../support/index.ts";
import { base64, corner, hub, LOCAL, member, mirrored, patch, SECRET, WRITES } from "./pair.ts";

const inV2 = (object: any) => ({ ...object, apiVersion: `${groupOf(object.apiVersion)}/v2` });
const range = (length: number) => Array.from({ length }, (_, n) => `n${n}`);

describe("a Mirror's kinds", () => {
  test.concurrent.for([
    ["source", "Delete"],
    ["source", "Orphan"],
    ["copy", "Delete"],
  ])(
    "once the %s's version is retired, copying waits and teardown goes on (%s)",
    async ([side, policy], { expect }) => {
      const c = await corner(`${side}-${policy.toLowerCase()}`);
      const kinds = { source: await hub.defineCrd({ kind: "From" }), copy: await member.defineCrd({ kind: "To" }) };
      const make = (name: string) =>
        hub.apply({ ...kinds.source, metadata: { name, labels: { to: c.name } }, spec: { secrets: [name] } }, c.name);
      let [a, b] = await Promise.all([make("a"), make("b"), c.secret("a"), c.secret("b")]);
      await Promise.all([c.mirror({ ...kinds, deletionPolicy: policy }), c.start()]);
      await c.reason("Mirrored");
      let [copyA, copyB] = [await c.local(kinds.copy, "a"), await c.local(kinds.copy, "b")];

      await editVersion(side === "source" ? hub : member, kinds[side], { name: "v2" });
      if (side === "source") [a, b] = [a, b].map(inV2);
      else [copyA, copyB] = [copyA, copyB].map(inV2);
      // The new version may keep the names elsewhere, so an empty path must cost neither the field nor the companion.
      await patch(hub, b, { spec: { secrets: null, logins: ["b"] } });
      await hub.remove(a).then(() => hub.gone(a));
      expect([await member.get(copyA), await member.get(c.at(SECRET, "a"))]).toEqual([undefined, undefined]);
      const advice = `set ${side}.apiVersion to ${inV2(kinds[side]).apiVersion}`;
      await expect.poll(() => c.reason("KindNotServed")).toContain(advice);
      expect((await member.get(copyB)).spec).toEqual({ secrets: ["b"] });
      expect(await member.get(c.at(SECRET, "b"))).toBeDefined();

      await member.remove(c.ref).then(() => member.gone(c.ref));
      expect((await hub.get(b)).metadata.finalizers).toBeUndefined();
      expect((await member.get(copyB)) === undefined).toBe(policy === "Delete");
    },
  );

  test.concurrent("a companion follows its kind to a version that both clusters serve", async ({ expect }) => {
    const c = await corner("followed");
    const defined = { kind: "Part", group: "followed.example.com" };
    const [kind] = await Promise.all([hub.defineCrd(defined), member.defineCrd(defined)]);
    const original = await hub.apply({ ...kind, metadata: { name: "p" }, spec: { size: 1 } }, c.name);
    const [source] = await Promise.all([c.source("a"), c.mirror({ companions: [{ ...kind, name: "p" }] }), c.start()]);
    const part = await c.local(kind, "p");
    for (const cluster of [hub, member]) await editVersion(cluster, kind, { name: "v2" });
    await patch(hub, inV2(original), { spec: { size: 2 } });
    expect((await c.local(inV2(kind), "p", ({ spec }) => spec.size === 2)).metadata.uid).toBe(part.metadata.uid);
    await c.reason("Mirrored");
    await hub.remove(source).then(() => hub.gone(source));
    expect(await member.get(inV2(part))).toBeUndefined();
  });

  test.concurrent("a misspelt companion kind does not cost a copy the companions that it has", async ({ expect }) => {
    const c = await mirrored("misspelt");
    await c.mirror({ companions: [{ apiVersion: "v1", kind: "Secert", name: "$(.spec.secrets[*])" }] });
    await c.reason("KindNotServed");
    // This source's teardown prunes the namespace.
    const other = await c.source("other");
    await c.local(LOCAL, "other");
    await hub.remove(other).then(() => hub.gone(other));
    expect(await member.get(c.companion)).toEqual(c.companion);
    await c.mirror({ companions: [] });
    await member.gone(c.companion);
  });

  test.concurrent("copies outlive a source kind that vanished, until the Mirror is deleted with them", async ({
    expect,
  }) => {
    const c = await corner("vanished");
    const kind = await hub.defineCrd({ kind: "Old" });
    const source = await hub.apply({ ...kind, metadata: { name: "a", labels: { to: c.name } } }, c.name);
    const [kill] = await Promise.all([c.start(), c.mirror({ source: kind, deletionPolicy: "Delete" })]);
    const copy = await c.local(LOCAL, "a");
    await kill();
    await patch(hub, source, { metadata: { finalizers: null } });
    const crd = { ...CRD, name: `olds.${groupOf(kind.apiVersion)}` };
    await hub.remove(crd).then(() => hub.gone(crd));
    await c.start();
    await c.reason("KindNotServed");
    expect(await member.get(copy)).toEqual(copy);
    await member.remove(c.ref).then(() => member.gone(c.ref));
    expect(await member.get(copy)).toBeUndefined();
  });

  test.concurrent("oversized sources fail alone, and leave room in the status for each other", async ({ expect }) => {
    const c = await mirrored("oversized");
    await Promise.all([
      c.source("bad-1", { secrets: range(12) }),
      c.source("bad-2", { secrets: ["x".repeat(1_200_000)] }),
      c.source("bad-3", { secrets: range(10_001) }),
      c.source("bad-4", { secrets: [{ not: "a name" }] }),
    ]);
    await waitFor(async () => (await c.status()).failingSources === 4);
    const { problems } = await c.status();
    expect(new Set(problems.map(({ object }) => object.name)).size).toBe(4);
    expect(c.link.requests().filter(({ path }) => path.length > 1000)).toEqual([]);
    await c.secret("s", "two");
    await c.local(SECRET, "s", ({ data }) => data.key === base64("two"));
    await hub.remove(c.a).then(() => hub.gone(c.a));
    expect(await member.get(c.companion)).toBeUndefined();
  });

  test.concurrent("sources that refuse to be released do not keep the finalizer on the others", async ({ expect }) => {
    const c = await corner("refusing");
    const [last] = await Promise.all(["z", ...range(40)].map((name) => c.source(name)));
    await Promise.all([c.mirror(), c.start()]);
    await c.reason("Mirrored");
    c.link.fail({ ...WRITES, resource: "remotes", name: range(40) }, { status: 403 });
    await member.remove(c.ref);
    await c.reason("Forbidden");
    expect((await hub.get(last)).metadata.finalizers).toBeUndefined();
  });
});
