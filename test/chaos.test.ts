import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { check } from "../chaos/check/index.ts";
import { MIRROR, rulePlace } from "../chaos/check/meaning.ts";
import { GUARD_POLICY, isListed, POLICY_SETTLES_MS, VAULTS } from "../chaos/check/refuse.ts";
import { isRetained, VOLUME_CLAIMS } from "../chaos/check/retain.ts";
import { definitionOf } from "../chaos/check/timeline.ts";
import { FAULTS } from "../chaos/faults.ts";
import { CLAIM_SPEC, ensure, ensureDisk, ensureGuard, placeIn } from "../chaos/protections.ts";
import { protectionPlace, refTo, volumePlace } from "../chaos/protections.ts";
import { startRig } from "../chaos/rig.ts";
import { run } from "../chaos/run.ts";
import { bundleSabotaged, SABOTAGE } from "../chaos/sabotage.ts";
import { SCENES, serveV1 } from "../chaos/scenes.ts";
import { User } from "../chaos/user.ts";
import { MIRROR_SPEC, retainSpec, ruleSpec } from "../chaos/world.ts";
import { cleanup, cliPath, PATIENCE_MS, scratch, waitFor } from "./support/index.ts";

let rig;
beforeAll(async () => {
  rig = await startRig(await cliPath());
});
afterAll(async () => {
  await rig?.stop();
  await cleanup();
});

// A broken law is never bad luck, so neither test is tried again.
test("the laws hold through one fault of each kind", { timeout: 900_000, retry: 0 }, async () => {
  const signal = AbortSignal.timeout(600_000);
  const tally = await run(rig, { seed: "1", operations: 1000, faults: FAULTS.length, signal, hurry: true });
  const { violations, judged } = check(await rig.history());
  expect(violations).toEqual([]);
  expect(Object.keys(tally.faults)).toHaveLength(FAULTS.length);
  expect(judged["target released"]).toBeGreaterThan(0);
  expect(judged["source released"]).toBeGreaterThan(0);
  expect(judged["policy given back"]).toBeGreaterThan(0);
});

test(
  "the checker names each law that a sabotaged operator, or a rogue with its token, breaks",
  { retry: 0 },
  async () => {
    const { member, hub, operators } = rig;
    const { user, recorder, proxy } = member;
    const at = (resource, name) => ({ resource, namespace: "north", name: `broken-${name}` });
    const now = (place, plane = member) => plane.recorder.timeline.at(place);
    const make = async (place, content, plane = member) => {
      await waitFor(() => plane.user.create(place, content));
      await plane.recorder.caughtUp();
    };
    const remove = (place, by = user, plane = member) => waitFor(() => by.delete(now(place, plane)));
    const gone = (place) => waitFor(() => !now(place), { message: `${place.name} to go` });
    const app = async (name, finalizers = []) => {
      await make(at("apps", name), { labels: { ordered: "yes" }, finalizers });
      await waitFor(() => now(at("apps", name)).finalizers.includes("lastrites.dev/ordered"));
      return at("apps", name);
    };

    await operators.stop();
    const start = { member: await recorder.caughtUp(), hub: await hub.recorder.caughtUp() };
    const program = await bundleSabotaged(join(scratch().dir, "sabotaged.cjs"), Object.keys(SABOTAGE));
    await make(at("parts", "kept"), {
      annotations: { "lastrites.dev/keep": "true" },
      spec: { apps: ["broken-keeper"] },
    });
    await make(at("tasks", "freeing"), { labels: { app: "broken-forgotten" } });
    for (const resource of ["apps", "tasks", "parts", "grants", "sites"]) await serveV1(rig, resource, true);
    await make(rulePlace("ordered"), { spec: ruleSpec("ordered") });
    await make(MIRROR, { spec: MIRROR_SPEC });
    for (const name of ["copied", "held"]) await make(at("sources", name), { labels: { member: "here" } }, hub);
    await ensureGuard(member);
    await make(protectionPlace("hour"), { spec: retainSpec("hour", "3600s") });
    const disks = ["broken-early", "broken-rebound", "broken-terminating"];
    for (const name of disks) await ensureDisk(member, name, { hour: "yes" });
    operators.start(program, [proxy.kubeconfig], ["--no-leader-election"]);
    await rig.rest(PATIENCE_MS);

    const scenes = ["deleted", "changed", "collected", "misspelt", "shared", "oversized"];
    await Promise.all(Object.values(SCENES).map((play, index) => play(rig, scenes[index])));
    const doomed = ["deleted", "changed-narrowed", "changed-was-wait", "collected", "misspelt", "shared"];
    for (const name of doomed) await gone({ ...at("parts"), name: `scene-${name}-part` });
    await serveV1(rig, "sites", false);
    await make(rulePlace("await"), { spec: ruleSpec("await") });
    await waitFor(() => now(rulePlace("await")).readyMessage);

    await remove(await app("keeper"));
    await gone(at("apps", "keeper"));

    await remove(await app("contested", ["rival.example.com/mine"]));
    await gone(at("apps", "contested"));

    const [early, , terminating] = disks.map((name) => placeIn(VOLUME_CLAIMS, name));
    for (const claim of [early, terminating]) await remove(claim);
    await waitFor(() => now(early).terminating && user.drop(now(early), now(early).finalizers[0]));
    await gone(early);
    await waitFor(() => user.setPhase(now(volumePlace("broken-early")), "Released"));
    await waitFor(() => user.edit(now(terminating), { labels: { hour: "no" } }));
    const rescue = await ensure(member, placeIn(VOLUME_CLAIMS, "broken-rescue"), { spec: CLAIM_SPEC });
    await waitFor(() => user.edit(now(volumePlace("broken-rebound")), { spec: { claimRef: refTo(rescue) } }));
    for (const name of disks) await waitFor(() => !isRetained(now(volumePlace(name))));

    const needed = await app("needed");
    const lag = proxy.pauseWatches({ resource: "tasks" });
    await make(at("tasks", "unseen"), { labels: { app: needed.name } });
    await remove(needed);
    await gone(needed);
    lag.resume();

    await remove(await app("forgotten"));
    const held = async () =>
      await member.cluster.kubectl(["get", "deletionrule/ordered", "-o=jsonpath={.status.held}"]);
    await waitFor(async () => (await held()).includes("broken-freeing"));
    await remove(at("tasks", "freeing"));
    await waitFor(() => !isListed(now(GUARD_POLICY), now(definitionOf(VAULTS))));
    await rig.rest(1000);
    await operators.stop();

    await waitFor(() => performance.now() > now(GUARD_POLICY).time + POLICY_SETTLES_MS);
    await remove(definitionOf(VAULTS));
    await gone(placeIn(VAULTS, "lasting"));

    const [inMember, onHub] = [member, hub].map(({ cluster }) => new User(cluster, [], cluster.tokens.limited));
    await waitFor(() => onHub.edit(now(at("sources", "held"), hub), { finalizers: [] }));
    await remove(at("sources", "copied"), inMember);
    await Promise.all([inMember.close(), onHub.close()]);

    const { violations } = check(await rig.history());
    const found = violations.filter(
      // Which of the first test's Vaults went with their CRD depends on chance.
      ({ side, revision, object }) => !(revision <= start[side]) && !object?.includes("/vaults-"),
    );
    expect(found.map(({ law, side, object }) => `${law}: ${side} ${object}`).toSorted()).toEqual([
      ...disks.map((name) => `disk reclaimed early: member persistentvolumes/${name}`),
      "foreign finalizer lost: member apps/north/broken-contested",
      "protected object deleted: member customresourcedefinitions/vaults.chaos.example.com",
      "protected object deleted: member vaults/protected/lasting",
      "released early: hub sources/north/broken-held",
      "released early: member apps/north/broken-needed",
      "released early: member apps/north/scene-misspelt-app",
      "stuck: member apps/north/broken-forgotten",
      "stuck: member apps/north/scene-oversized-app",
      "stuck: member deletionrules/await",
      "wrongly deleted: member parts/north/broken-kept",
      ...doomed.map((name) => `wrongly deleted: member parts/north/scene-${name}-part`).toSorted(),
      "wrongly deleted: member sources/north/broken-copied",
    ]);
  },
);
