// The toolchain host operator, as docs/operate/move-over.md moves it over. Part of prune.test.ts, whose operator it uses.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { conditionOf } from "../../src/model/conditions.ts";
import { waitFor, type Cluster } from "../support/index.ts";
import { asJson, object, outcomes } from "./fixtures.ts";

const GROUP = "toolchain.dev.openshift.com";
const FINALIZER = `finalizer.${GROUP}`;
const BUNDLED = { annotations: { [`${GROUP}/bundled-with`]: "host-operator" } };
const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");

export function testToolchainMoveOver(cluster: Cluster): void {
  test("the toolchain's tiers move over with nothing stuck, lost or left behind", async () => {
    const kinds = ["NSTemplateTier", "TierTemplate", "Space"];
    const defined = await Promise.all(
      kinds.map((kind) => cluster.defineCrd({ kind, group: GROUP, version: "v1alpha1" })),
    );
    const namespace = await cluster.namespace("host");
    const make = (kind: string, name: string, metadata: object, spec: object) =>
      object(`${GROUP}/v1alpha1`, kind, name, { namespace, ...metadata }, { spec });
    const tier = (name: string, metadata = {}, spec = {}) =>
      make("NSTemplateTier", name, metadata, { namespaces: [{ templateRef: `${name}-dev` }], ...spec });
    const template = (tierName: string, name: string, metadata = {}) =>
      make("TierTemplate", name, metadata, { tierName });
    const space = (name: string, tierName: string, provisioned = tierName) =>
      make(
        "Space",
        name,
        { finalizers: [FINALIZER], labels: { [`${GROUP}/${provisioned}-tier-hash`]: "1f" } },
        { tierName },
      );
    const stored = async () => {
      const lists = await Promise.all(defined.map((kind) => cluster.client.list(kind, { namespace })));
      return new Map(lists.flat().map((one) => [one.metadata.name, one]));
    };
    const live = async () =>
      [...(await stored())].filter(([, one]) => !one.metadata.deletionTimestamp).map(([name]) => name);

    // The old operator applied what it bundled, and its controller put the finalizer on every tier.
    const bundled = ["base", "unused", "used", "leaving", "waiting"];
    const old = [
      ...bundled.map((name) => tier(name, BUNDLED, { parameters: [{ name: "IDLER_TIMEOUT" }] })),
      ...["base", "unused", "used", "leaving"].map((name) => template(name, `${name}-dev`, BUNDLED)),
      template("base", "base-dev-earlier", BUNDLED),
    ];
    for (const one of old) await cluster.client.apply(one, { fieldManager: "kubesaw-host-operator" });
    const spaces = [
      space("ann", "base"),
      space("bob", "used"),
      space("cat", "base", "leaving"),
      space("dan", "waiting"),
    ];
    await cluster.apply([...spaces, tier("custom"), template("custom", "custom-dev")]);
    for (const name of [...bundled, "custom"]) {
      await cluster.client.patch((await stored()).get(name)!, { merge: { metadata: { finalizers: [FINALIZER] } } });
    }
    // It had dropped this tier, deleted its templates, and was holding it for a Space.
    await cluster.remove((await stored()).get("waiting")!);
    const before = await stored();

    const yaml = read("examples/move-over/toolchain.yaml");
    const manual = read("docs/operate/move-over.md");
    const [rule] = await cluster.apply(yaml);
    await waitFor(async () => conditionOf(await cluster.get(rule), "Ready")?.status === "True");
    const adoptFlags = manual.match(/--adopt-(selector|kind) \S+/g)!.flatMap((flag) => flag.split(" "));
    const sync = async (manifests: object[], ...flags: string[]) => {
      const args = ["sync", "tiers", "-n", namespace, "-f", "-", "--yes", "-o", "json", ...flags];
      const { code, stdout, stderr } = await cluster.runCli(args, { input: asJson(...manifests) });
      expect(stderr).not.toContain("error");
      return { code, report: JSON.parse(stdout) };
    };
    const release = [
      tier("base", BUNDLED, { parameters: [{ name: "IDLER_TIMEOUT" }] }),
      template("base", "base-dev", BUNDLED),
    ];
    const first = await sync(release, "--adopt", ...adoptFlags);
    expect(outcomes(first.report)).toEqual({
      "NSTemplateTier/base": "adopt done",
      "TierTemplate/base-dev": "adopt done",
      "NSTemplateTier/unused": expect.stringMatching(/^delete (done|waiting)$/),
      "NSTemplateTier/used": "delete waiting",
      "NSTemplateTier/leaving": "delete waiting",
      "NSTemplateTier/waiting": "none waiting",
    });
    expect(first.report.deleted.map((entry: any) => entry.object.name)).toEqual(
      expect.arrayContaining(["unused-dev", "used-dev", "leaving-dev"]),
    );
    await waitFor(async () => !(await stored()).has("unused"));
    expect([...(await stored()).keys()]).toEqual(expect.arrayContaining(["used", "leaving", "waiting"]));
    expect(await live()).toEqual(expect.arrayContaining(["used-dev", "leaving-dev"]));

    // The Spaces arrive in the tier that stays.
    await cluster.apply(["bob", "cat", "dan"].map((name) => space(name, "base")));
    const staying = ["base", "custom", "base-dev", "base-dev-earlier", "custom-dev", "ann", "bob", "cat", "dan"];
    await waitFor(async () => (await stored()).size <= staying.length);
    expect(await live()).toEqual(staying);
    for (const [name, { metadata }] of await stored()) {
      expect([metadata.uid, metadata.finalizers]).toEqual([
        before.get(name)!.metadata.uid,
        before.get(name)!.metadata.finalizers,
      ]);
    }

    // From here on plain syncs do, and they can drop a field that the old operator had set.
    const next = await sync([tier("base", BUNDLED), release[1]]);
    expect([next.code, (await cluster.get(before.get("base")!)).spec.parameters]).toEqual([0, undefined]);
  });
}
